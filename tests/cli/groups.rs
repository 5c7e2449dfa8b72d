//! Groups as custodians and analysts meet them. `tests/statistics/groups.rs` checks what they release.

use serde_json::{Value, json};
use weft::home::Identity;
use weft_stats::charter::Charter;

use crate::support::*;

/// a, b and c have the same columns, and d lists the dead.
fn fields(overlap: Value) -> Value {
    json!({
        "population": ["wards"],
        "groups": {"wards": {"sites": ["a", "b", "c"], "overlap": overlap}},
        "columns": {
            "sex": {"site": "wards", "levels": ["F", "M"]},
            "died": {"site": "d", "levels": ["no", "yes"], "absent": "no"},
        },
    })
}

/// Each ward has 150 patients, of whom the even ones are women and every third is dead.
fn loaded(fields: Value, id_of_the_dead: &str) -> Sites {
    let mut sites = Sites::new(
        &[150; 4],
        merged(&fields, json!({"privacy": {"link_epsilon": 20}})),
    );
    sites.fix_seeds();
    sites.amend(json!({}));
    for (ward, site) in ["a", "b", "c"].into_iter().enumerate() {
        let rows =
            (150 * ward..150 * (ward + 1)).map(|at| format!("p{at},{}\n", ["F", "M"][at % 2]));
        sites
            .load(site, format!("id,sex\n{}", String::from_iter(rows)), &[])
            .unwrap();
    }
    let dead = (0..450)
        .step_by(3)
        .map(|at| format!("{id_of_the_dead}{at},yes\n"));
    sites
        .load("d", format!("id,died\n{}", String::from_iter(dead)), &[])
        .unwrap();
    sites.fix_epochs();
    sites
}

fn table(columns: &[&str]) -> Value {
    json!({"statistics": [{"type": "table", "columns": columns}]})
}

/// With sites s0, s1, … in one group.
fn large(sites: usize, capacity: usize, columns: Value) -> Value {
    let names = Vec::from_iter((0..sites).map(|at| format!("s{at}")));
    let pin = |(at, name): (usize, &String)| {
        let key = Identity::new(String::new(), [at as u8; 32]).public();
        (name.clone(), json!({"key": key, "capacity": capacity}))
    };
    json!({
        "name": "large", "ids": "text", "sites": serde_json::Map::from_iter(names.iter().enumerate().map(pin)),
        "groups": {"all": {"sites": names, "overlap": "none"}}, "columns": columns,
        "privacy": {"epsilon": 1, "delta": 1e-6, "total_epsilon": 10, "total_delta": 1e-4},
    })
}

#[test]
fn a_study_may_take_some_of_a_groups_sites_and_only_they_pay() {
    let sites = loaded(fields(json!("none")), "p");
    let by_site = merged(&table(&["site", "sex"]), json!({"sites": ["a", "b"]}));
    let release = sites.run_study(&by_site).0;
    let rows = &sites.report(&release)[0];
    assert_eq!(
        (&rows["n b F"]["estimate"], rows.contains_key("n c F")),
        (&json!(75), false)
    );
    assert_eq!(sites.spent(), [50.0, 50.0, 0.0, 0.0]);

    let by_name = merged(&table(&["sex"]), json!({"sites": ["wards"]}));
    let release = sites.run_study(&by_name).0;
    assert_eq!(release["content"]["study"]["sites"], json!(["a", "b", "c"]));
    assert_eq!(sites.report(&release)[0]["n M"]["estimate"], 225);
    assert_eq!(sites.spent(), [100.0, 100.0, 50.0, 0.0]);
}

#[test]
fn a_link_shows_the_groups_overlap_and_then_serves_a_study() {
    let sites = loaded(fields(json!("none")), "p");
    let overlaps = &sites.run_study(&json!({"link": true})).0["overlaps"];
    assert_eq!(
        (&overlaps[0]["sites"], &overlaps[0]["estimate"]),
        (&json!(["d", "wards"]), &json!(150))
    );
    let rows = &sites.ask(&table(&["site", "died"]))[0];
    assert_eq!(
        [&rows["n c no"]["estimate"], &rows["n c yes"]["estimate"]],
        [100, 50]
    );
    assert_eq!(sites.spent(), [70.0; 4]);
    refused(
        sites.analyse("plan", &table(&["a.site"]), &[]),
        &["no column", "wards.site"],
    );
}

#[test]
fn a_first_table_may_have_a_registrys_column() {
    let sites = loaded(fields(json!("none")), "p");
    let rows = &sites
        .ask(&json!({"statistics": [{"type": "characteristics", "columns": ["sex", "died"]}]}))[0];
    assert_eq!(
        [
            &rows["n sex F"]["estimate"],
            &rows["n died yes"]["estimate"]
        ],
        [225, 150]
    );
}

/// The dead p0 is at two wards, so the count of the dead whom no ward has is −1 before it is clamped.
#[test]
fn a_false_declaration_of_no_overlap_wraps_no_count() {
    for rules in [json!({}), json!({"min_count": 2})] {
        let sites = loaded(merged(&fields(json!("none")), json!({"rules": rules})), "p");
        sites.load("b", "id,sex\np0,F\n", &[]).unwrap();
        let by_ward = json!({"type": "table", "columns": [{"column": "site", "missing": true}]});
        let study = json!({"population": ["d"], "require_overlap": false, "statistics": [by_ward]});
        sites
            .load("d", "id,died\np0,yes\np3,yes\np6,yes\n", &[])
            .unwrap();
        sites.fix_epochs();
        let release = sites.run_study(&study).0;
        let values = &release["content"]["statistics"][0][0]["values"];
        assert_eq!([&values[0], &values[3]], ["3", "0"]);
    }
}

/// The same 100 patients are at all three wards and at d, so 300 are counted where the charter allows for 150.
#[test]
fn nor_does_it_wrap_the_count_of_a_group_that_is_in_the_population() {
    let rules = json!({"rules": {"min_count": 2}});
    let sites = loaded(merged(&fields(json!("none")), rules), "p");
    for site in &sites.names {
        let rows = String::from_iter((0..100).map(|at| format!("p{at},F,yes\n")));
        sites
            .load(site, format!("id,sex,died\n{rows}"), &[])
            .unwrap();
    }
    let study = merged(&count_study(), json!({"population": ["d", "wards"]}));
    let content = &sites.run_study(&study).0["content"];
    assert_eq!(content["statistics"][0][0]["values"], json!(["150"]));
    assert_eq!(content["overlaps"][0]["value"], "150");
}

#[test]
fn a_registry_with_other_ids_costs_no_study() {
    let sites = loaded(fields(json!("none")), "q");
    refused(
        sites.study(&table(&["died"])),
        &["no_data", "\"d\" and \"wards\""],
    );
    assert_eq!(sites.spent(), [20.0; 4]);
}

#[test]
fn the_rules_take_a_group_and_its_column_of_sites_by_either_name() {
    let rules = json!({"rules": {"never_together": [["wards.site", "died"]]}, "groups": {"wards": {"lists": "cohort"}}});
    let sites = Sites::new(&[5; 4], merged(&fields(json!("none")), rules));
    for name in ["site", "wards.site"] {
        refused(sites.plan(&table(&[name, "died"])), &["forbids"]);
    }
    sites.plan(&table(&["sex", "died"])).unwrap();
    let of_two_wards = merged(&table(&["died"]), json!({"sites": ["a", "b", "d"]}));
    refused(sites.plan(&of_two_wards), &["forbids"]);
    sites.plan(&table(&["site", "sex"])).unwrap();
}

#[test]
fn what_makes_no_sense_of_a_group_is_refused_with_its_cause() {
    let sites = Sites::new(&[5; 4], fields(json!(2)));
    let wards = |change: Value| json!({"groups": {"wards": change}});
    for (change, cause) in [
        (
            wards(json!({"overlap": "some"})),
            "the most sites that one patient is at",
        ),
        (
            wards(json!({"overlap": 4})),
            "from 1 to the group's 3 sites",
        ),
        (wards(json!({"sites": ["a", "a"]})), "twice"),
        (wards(json!({"sites": ["a", "z"]})), "no site \"z\""),
        (
            json!({"groups": {"more": {"sites": ["c"], "overlap": "none"}}}),
            "another group",
        ),
        (json!({"groups": {"more": {"sites": ["d"]}}}), "overlap"),
        (
            json!({"groups": {"d": {"sites": ["d"], "overlap": "none"}}}),
            "same name",
        ),
        (
            json!({"sites": {"a": {"lists": "cases"}}}),
            "goes on the group",
        ),
        (
            json!({"columns": {"sex": {"site": "a"}}}),
            "is in the group \"wards\"",
        ),
        (json!({"population": ["c"]}), "is in the group \"wards\""),
        (
            json!({"columns": {"wards.site": {"site": "wards", "levels": ["x"]}}}),
            "the group's own",
        ),
    ] {
        refused(sites.adopt("a", &merged(&sites.charter, change)), &[cause]);
    }
    let of_the_dead = merged(&table(&["sex"]), json!({"population": ["d"]}));
    refused(
        sites.plan(&of_the_dead),
        &["must have it in its `population`"],
    );
    let first_table = json!({"statistics": [{"type": "characteristics", "columns": ["sex"]}]});
    refused(
        sites.plan(&merged(&of_the_dead, first_table)),
        &["must have it in its `population`"],
    );
    refused(
        sites.plan(&merged(&of_the_dead, json!({"population": ["a"]}))),
        &["is in the group"],
    );
    refused(
        sites.session(
            "step",
            &json!({"link": true, "sites": ["a", "b"]}),
            &Value::Null,
        ),
        &["nothing to link"],
    );

    let parse = |charter: &Value| Charter::parse(&charter.to_string()).map_err(|it| it.message);
    parse(&large(64, 5, json!({}))).unwrap();
    refused(parse(&large(65, 5, json!({}))), &["up to 64"]);
    refused(
        parse(&merged(
            &large(7, 5, json!({})),
            json!({"groups": {"all": {"sites": ["s0", "s1"]}}}),
        )),
        &["counts as one"],
    );
}

#[test]
fn a_logistic_model_of_twelve_sites_takes_5_mb_at_any_size() {
    let terms = Vec::from_iter((0..10).map(|at| format!("x{at}")));
    let mut columns = json!({"y": {"site": "all", "levels": [0, 1]}});
    for term in &terms {
        columns[term] = json!({"site": "all", "bounds": [0, 1]});
    }
    let model = json!({"statistics": [{"type": "regression", "family": "logistic", "outcome": "y", "terms": terms}]});
    let sites = Sites::new(&[1; 2], json!({}));
    for capacity in [1000, 1_000_000] {
        sites.write(
            "charter.toml",
            toml::to_string(&large(12, capacity, columns.clone())).unwrap(),
        );
        let plan = sites.plan(&model).unwrap();
        assert!(
            plan["bytes"].as_u64().unwrap() <= 5_000_000,
            "{} at {capacity}",
            plan["bytes"]
        );
        assert_eq!(plan["link_epsilon"], 0.0);
    }
    refused(
        sites.analyse("plan", &model, &["--max-bytes=20000"]),
        &["at least 45056"],
    );
}
