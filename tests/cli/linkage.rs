use serde_json::{Value, json};
mod new_columns;

use weft_stats::charter::Charter;
use weft_stats::linkage::LinkPlan;

use crate::support::*;

/// Site i lacks some patients, has no value for some, and repeats some rows. The last site lists only deaths.
fn consortium(count: usize, fields: Value) -> Sites {
    let names: Vec<String> = ('a'..).take(count).map(String::from).collect();
    let mut columns =
        json!({"died": {"site": names[count - 1], "levels": ["no", "yes"], "absent": "no"}});
    names[..count - 1]
        .iter()
        .for_each(|name| columns[format!("x{name}")] = json!({"site": name, "levels": ["0", "1"]}));
    let sites = Sites::new(
        &vec![300; count],
        merged(&json!({"columns": columns}), fields),
    );
    for name in &names[..count - 1] {
        let row = |at: usize| match held(name, at) {
            None => String::new(),
            Some(None) if at.is_multiple_of(2) => format!("p{at},NA\n"),
            Some(None) => format!("p{at},0\np{at},1\n"),
            Some(Some(value)) => format!("p{at},{value}\n").repeat(1 + at % 3),
        };
        sites
            .load(
                name,
                format!("id,x{name}\n{}", (0..300).map(row).collect::<String>()),
                &[],
            )
            .unwrap();
    }
    sites
        .load(
            &names[count - 1],
            (0..400)
                .step_by(3)
                .fold("id,died\n".to_owned(), |file, at| {
                    file + &format!("p{at},yes\n")
                }),
            &[],
        )
        .unwrap();
    sites
}

/// Whether the site has the patient, and then their value.
fn held(site: &str, patient: usize) -> Option<Option<u64>> {
    let kind = pick(patient, &format!("kind {site}"), 12);
    (kind > 0).then(|| (kind > 1).then(|| pick(patient, site, 2)))
}

fn died(patient: usize) -> &'static str {
    if patient.is_multiple_of(3) {
        "yes"
    } else {
        "no"
    }
}

#[test]
fn a_table_equals_the_pooled_join_for_two_three_and_five_sites() {
    for (count, fields) in [
        (2, json!({})),
        (3, json!({})),
        (5, json!({"compute": ["e", "c"]})),
    ] {
        let sites = consortium(
            count,
            merged(&json!({"privacy": {"link_epsilon": 2}}), fields),
        );
        let cohorts = &sites.names[..count - 1];
        let columns: Vec<String> = cohorts
            .iter()
            .map(|name| format!("x{name}"))
            .chain(["died".into()])
            .collect();
        let cell = |at: usize| {
            let values: Option<Vec<String>> = cohorts
                .iter()
                .map(|name| Some(held(name, at)??.to_string()))
                .collect();
            Some(format!("{} {}", values?.join(" "), died(at)))
        };
        assert_counts(
            &sites.ask(&json!({"statistics": [{"type": "table", "columns": columns}]}))[0],
            (0..300).filter_map(cell),
        );

        // Here the other cohorts give only their presence.
        let study = json!({"where": [{"column": "xa", "in": [1]}], "statistics": [{"type": "table", "columns": ["died"]}]});
        let included = |&at: &usize| {
            held("a", at) == Some(Some(1)) && cohorts.iter().all(|name| held(name, at).is_some())
        };
        assert_counts(
            &sites.ask(&study)[0],
            (0..300).filter(included).map(|at| died(at).into()),
        );
    }
}

#[test]
fn population_decides_who_is_covered() {
    let sites = consortium(3, json!({}));
    let deaths = |population: Value| {
        sites.ask(&json!({"population": population, "statistics": [{"type": "table", "columns": ["died"]}]})).remove(0)
    };
    let at_a = || (0..300).filter(|&at| held("a", at).is_some());
    assert_counts(&deaths(json!(["a"])), at_a().map(|at| died(at).into()));
    assert_counts(
        &deaths(json!(["a", "c"])),
        at_a()
            .filter(|&at| died(at) == "yes")
            .map(|at| died(at).into()),
    );
    // A site outside the population still has to have the column that a statistic uses.
    let rows = sites
        .ask(&json!({"population": ["c"], "statistics": [{"type": "table", "columns": ["xb"]}]}));
    assert_counts(
        &rows[0],
        (0..300)
            .step_by(3)
            .filter_map(|at| Some(held("b", at)??.to_string())),
    );
}

#[test]
fn moments_span_further_sites_and_absent_values() {
    let columns = json!({"x": {"site": "a", "bounds": [0, 10]}, "y": {"site": "c", "bounds": [-5, 5]}, "stays": {"site": "d", "bounds": [0, 4], "absent": 0}});
    let sites = Sites::new(
        &[900; 4],
        json!({"columns": columns, "privacy": {"epsilon": 100, "link_epsilon": 2}}),
    );
    let values = |at: usize| {
        [
            (at % 11) as f64,
            (at % 11) as f64 / 2.0 - (at % 5) as f64,
            if at % 11 > 6 {
                (at % 4 + 1) as f64
            } else {
                0.0
            },
        ]
    };
    for (site, header, column) in [
        ("a", "x", 0),
        ("b", "other", 0),
        ("c", "y", 1),
        ("d", "stays", 2),
    ] {
        let rows = (0..900)
            .filter(|&at| site != "d" || values(at)[2] > 0.0)
            .map(|at| format!("p{at},{}\n", values(at)[column]));
        sites
            .load(
                site,
                format!("id,{header}\n{}", rows.collect::<String>()),
                &[],
            )
            .unwrap();
    }
    let release = sites
        .study(&json!({"statistics": [{"type": "moments", "columns": ["x", "y", "stays"]}]}))
        .unwrap()
        .common();
    // A part with `stays` can change by its whole width, so it takes ∛4 shares of ε. Higher powers take a quarter.
    let wide = 4f64.cbrt();
    let parts = &release["content"]["statistics"][0];
    let counts = 1.0;
    let powers = 2.5 * (2.0 + wide);
    let products = 1.0 + 2.0 * wide;
    // Over the complete cases, and then each column with its own count.
    let shares = (counts + powers + products) + (3.0 * counts + powers);
    for (part, sensitivity, share) in [(1, 2047.0, 1.0), (3, 4094.0, wide)] {
        let scale: f64 = parts[part]["noise"].as_str().unwrap().parse().unwrap();
        assert!(
            (0.0..0.01).contains(&(scale - sensitivity * shares / share / 100.0)),
            "{scale}"
        );
    }
    let rows = &sites.report(&release)[0];
    let mean =
        |value: &dyn Fn([f64; 3]) -> f64| (0..900).map(|at| value(values(at))).sum::<f64>() / 900.0;
    let covariance =
        |i: usize, j: usize| mean(&|v| v[i] * v[j]) - mean(&|v| v[i]) * mean(&|v| v[j]);
    let correlation = |i, j| covariance(i, j) / (covariance(i, i) * covariance(j, j)).sqrt();
    for (key, truth) in [
        ("mean stays", mean(&|v| v[2])),
        ("mean y", mean(&|v| v[1])),
        ("cor x y", correlation(0, 1)),
        ("cor y stays", correlation(1, 2)),
        ("cor x stays", correlation(0, 2)),
    ] {
        assert!(
            (rows[key]["estimate"].as_f64().unwrap() - truth).abs() < 0.02,
            "{} for {truth}",
            rows[key]
        );
    }
}

#[test]
fn a_column_with_absent_has_the_sensitivity_of_a_replacement() {
    let sites = consortium(3, json!({"privacy": {"epsilon": 1}}));
    let scale = |study: Value| {
        sites.study(&study).unwrap().common()["content"]["statistics"][0][0]["noise"].clone()
    };
    let deaths = json!({"statistics": [{"type": "table", "columns": ["died"]}]});
    assert_eq!(scale(deaths.clone()), "2");
    assert_eq!(
        scale(merged(&deaths, json!({"population": ["a", "c"]}))),
        "1"
    );
    assert_eq!(
        scale(
            json!({"where": [{"column": "died", "in": ["no"]}], "statistics": [{"type": "count"}]})
        ),
        "1"
    );
}

fn links(outcome: &Outcome) -> bool {
    outcome
        .chatter
        .iter()
        .any(|response| response["progress"]["stage"] == "link")
}

#[test]
fn linkage_runs_and_is_charged_once_for_each_combination_of_snapshots() {
    let mut sites = two_sites(0..100, 50..150, json!({}));
    let at = |epsilon: u32| merged(&table_study(), json!({"epsilon": epsilon}));
    assert!(links(&sites.study(&at(50)).unwrap()) && !links(&sites.study(&at(49)).unwrap()));
    sites.amend(json!({"privacy": {"total_epsilon": 4000}}));
    assert!(!links(&sites.study(&at(48)).unwrap()));
    assert_eq!(sites.spent(), [147.5; 2]);
    sites
        .load("b", format!("id,smoker,bmi\np3,{},20\n", smoker(3)), &[])
        .unwrap();
    let outcome = sites.study(&at(50)).unwrap();
    assert!(links(&outcome) && sites.spent() == [198.0; 2]);
    assert_pooled(&sites, &outcome.common(), 3..4);
}

#[test]
fn a_linkage_finished_at_only_some_sites_is_redone_for_free() {
    let sites = two_sites(0..100, 50..150, json!({}));
    let linked = |site: &str| {
        sites
            .database(site)
            .query_one("SELECT count(*) FROM link", [], |row| row.get::<_, bool>(0))
            .unwrap()
    };
    let until_a_has_linked = |site: &str, request: &Value| {
        if linked("a") {
            Err("aborted".into())
        } else {
            sites.call(site, "step", request)
        }
    };
    refused(
        sites.relay(|_| json!({"job": table_study()}), until_a_has_linked),
        &["aborted"],
    );
    assert!(linked("a") && !linked("b"));
    let outcome = sites.study(&table_study()).unwrap();
    assert!(links(&outcome) && sites.spent() == [50.5; 2]);
    assert_pooled(&sites, &outcome.common(), 50..100);

    // Two links that are each complete, but not the same one, don't count either.
    sites
        .database("b")
        .execute_batch("CREATE TABLE earlier AS SELECT * FROM link; DELETE FROM link")
        .unwrap();
    sites
        .study(&merged(&table_study(), json!({"epsilon": 49})))
        .unwrap();
    sites
        .database("b")
        .execute_batch("DELETE FROM link; INSERT INTO link SELECT * FROM earlier")
        .unwrap();
    let outcome = sites
        .study(&merged(&table_study(), json!({"epsilon": 48})))
        .unwrap();
    assert!(links(&outcome));
    assert_pooled(&sites, &outcome.common(), 50..100);
}

/// What site b has decrypted so far, read from its session's file.
fn decrypted_by_b(sites: &Sites) -> Option<Vec<u8>> {
    sites.session_blob("b", "run/link/align/decrypted")
}

#[test]
fn an_aborted_linkage_draws_the_same_dummies_when_it_is_retried() {
    let sites = consortium(3, json!({"privacy": {"link_epsilon": 0.5}}));
    let study = json!({"statistics": [{"type": "count"}]});
    let duplicates = || {
        let until_b_has_counted = |site: &str, request: &Value| {
            decrypted_by_b(&sites).map_or_else(
                || sites.call(site, "step", request),
                |_| Err("aborted".into()),
            )
        };
        refused(
            sites.relay(|_| json!({"job": study}), until_b_has_counted),
            &["aborted"],
        );
        let points = decrypted_by_b(&sites).unwrap();
        sites
            .database("b")
            .execute("UPDATE sessions SET expires = 0", [])
            .unwrap();
        sites.status("b");
        points.len() / 32
            - points
                .chunks(32)
                .collect::<std::collections::HashSet<_>>()
                .len()
    };
    let first = duplicates();
    // The first dummies' noise alone, of scale 8, would repeat three times about once in 16,000 runs if it were fresh.
    assert!(first > 60 && (0..3).all(|_| duplicates() == first));
    assert_eq!(sites.spent(), [0.5; 3]);
}

#[test]
fn dummies_have_the_laplace_distribution_for_the_sensitivity() {
    for (count, scale) in [(3, 8.0f64), (5, 8.0)] {
        let dummies = LinkPlan::dummies(
            &Charter::parse(&Sites::new(&vec![1; count], json!({})).charter.to_string()).unwrap(),
        )
        .unwrap();
        let centre = dummies.linkage().most_dummies as f64 / 2.0;
        let draws: Vec<usize> = (0..1200 / (count - 1))
            .flat_map(|key| {
                dummies
                    .draw(&blake3::hash(&key.to_le_bytes()).into())
                    .unwrap()
            })
            .collect();
        let q = (-1.0 / scale).exp();
        let squares = draws.iter().map(|&draw| (draw as f64 - centre).powi(2));
        let variance = squares.sum::<f64>() / 1200.0;
        // The ratio's standard error is 0.065.
        assert!(
            (variance / (2.0 * q / (1.0 - q).powi(2)) - 1.0).abs() < 0.26,
            "{variance}"
        );
        let cut = (count - 1) as f64 * 2.0 * q.powf(centre + 1.0) / (1.0 + q);
        assert!((1.0 + 0.5f64.exp()) * cut < 1e-6 * 15.0 / 16.0);
    }
}
