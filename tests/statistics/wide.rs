//! Four sites with every kind of column, and a study of every kind of statistic.

use serde_json::{Value, json};
use weft_stats::charter::Charter;
use weft_stats::linkage::LINK_VERSION;

use crate::clear::{Clear, Person, join};
use crate::support::*;

/// c lists only the dead, and d only those who had a stay.
pub fn columns() -> Value {
    json!({"columns": {
        "age": {"site": "a", "bounds": [20, 90]},
        "sampled": {"site": "a", "bounds": ["2000-01-01", "2004-12-31"]},
        "sex": {"site": "a", "levels": ["F", "M"]},
        "born": {"site": "b", "bounds": ["1920-01-01", "1979-12-31"]},
        "days": {"site": "b", "bounds": [0, 3000]},
        "marker": {"site": "b", "bounds": [0.1, 50]},
        "smoker": {"site": "b", "levels": ["never", "past", "now"]},
        "cause": {"site": "c", "levels": ["none", "heart", "other"], "absent": "none"},
        "died": {"site": "c", "levels": ["no", "yes"], "absent": "no"},
        "died_on": {"site": "c", "bounds": ["2000-01-01", "2012-12-31"], "absent": "2012-12-31"},
        "entered": {"site": "d", "bounds": [0, 2000], "absent": 0},
        "stays": {"site": "d", "bounds": [0, 12], "absent": 0},
    }})
}

pub fn statistics() -> Vec<Value> {
    let marker = json!({"column": "marker", "transform": "log"});
    let breaks = [0, 500, 1500, 3000];
    let follow_up = json!({"column": "died_on", "since": "sampled", "censor": "2009-12-31"});
    let exit = json!({"column": "died_on", "since": "born"});
    let entry = json!({"column": "sampled", "since": "born"});
    vec![
        json!({"type": "count"}),
        json!({"type": "table", "columns": [{"column": "smoker", "missing": true}, "died", "sex", {"column": "age", "breaks": [20, 55, 90]}]}),
        json!({"type": "histogram", "column": entry, "breaks": [10_000, 15_000, 20_000, 25_000]}),
        json!({"type": "moments", "columns": ["age", marker, "stays"]}),
        json!({"type": "moments", "columns": ["stays", "marker"], "by": "died", "weight": 3}),
        json!({"type": "survival", "time": "days", "event": "cause", "by": "sex", "entry": "entered", "breaks": breaks}),
        json!({"type": "survival", "time": follow_up, "by": "smoker", "breaks": breaks}),
        json!({"type": "survival", "time": exit, "entry": entry, "event": "died", "breaks": [12_000, 20_000, 26_000]}),
        json!({"type": "regression", "family": "linear", "outcome": marker, "terms": ["age", "sex", "cause", "stays"]}),
        json!({"type": "regression", "family": "logistic", "outcome": "died", "terms": ["age", "smoker"]}),
        json!({"type": "regression", "family": "poisson", "outcome": "stays", "exposure": "days", "terms": ["sex", "died"]}),
        json!({"type": "regression", "family": "hazard", "time": "days", "event": "died", "breaks": breaks, "terms": ["age", marker, "stays"]}),
    ]
}

fn date(year: u64, patient: usize, purpose: &str) -> String {
    format!(
        "{year}-{:02}-{:02}",
        1 + pick(patient, purpose, 12),
        1 + pick(patient, "day", 28)
    )
}

/// Each site lacks some patients and some values.
pub fn files(patients: usize) -> [String; 4] {
    let file = |header: &str, one_in: u64, row: &dyn Fn(usize) -> Vec<String>| {
        let line = |at: usize| {
            let gap = |(column, cell): (usize, String)| {
                if pick(at + column * patients, header, 25) == 0 {
                    "NA".into()
                } else {
                    cell
                }
            };
            format!(
                "p{at},{}\n",
                row(at)
                    .into_iter()
                    .enumerate()
                    .map(gap)
                    .collect::<Vec<_>>()
                    .join(",")
            )
        };
        let has = |&at: &usize| pick(at, &header.to_uppercase(), 30) < 29 / one_in;
        format!(
            "id,{header}\n{}",
            (0..patients).filter(has).map(line).collect::<String>()
        )
    };
    let level = |at: usize, levels: &[&str]| {
        levels[pick(at, levels[0], levels.len() as u64) as usize].to_owned()
    };
    let number = |at: usize, purpose: &str, bound: u64| pick(at, purpose, bound).to_string();
    [
        file("age,sampled,sex", 1, &|at| {
            vec![
                age(at).to_string(),
                date(2000 + pick(at, "year", 5), at, "a"),
                sex(at).into(),
            ]
        }),
        file("born,days,marker,smoker", 1, &|at| {
            vec![
                date(1925 + pick(at, "born", 50), at, "b"),
                number(at, "days", 3300),
                number(at, "marker", 60),
                level(at, &["never", "past", "now"]),
            ]
        }),
        file("cause,died,died_on", 2, &|at| {
            vec![
                level(at, &["heart", "other"]),
                "yes".into(),
                date(2003 + pick(at, "end", 11), at, "c"),
            ]
        }),
        file("entered,stays", 3, &|at| {
            vec![number(at, "entered", 1500), number(at, "stays", 15)]
        }),
    ]
}

/// With seeded noise.
pub fn sites(files: &[String], capacities: &[usize], fields: Value) -> (Sites, Charter) {
    let mut sites = Sites::new(
        capacities,
        json!({"privacy": {"epsilon": 100, "link_epsilon": 20}}),
    );
    sites.fix_seeds();
    // The sites have adopted a charter without columns, so they ask what the population is to be.
    let population = crate::clear::charter(capacities, fields.clone()).default_population();
    sites.amend(merged(&fields, json!({"population": population})));
    sites
        .names
        .iter()
        .zip(files)
        .for_each(|(site, file)| drop(sites.load(site, file, &[]).unwrap()));
    sites.fix_epochs();
    let charter = Charter::parse(&sites.charter.to_string()).unwrap();
    (sites, charter)
}

/// Runs it. Its release must be that of the clear study. Also gives its bytes and rounds.
pub fn run_as_in_the_clear(
    sites: &Sites,
    charter: &Charter,
    files: &[String],
    study: &Value,
) -> (Value, [u64; 2]) {
    let (release, [bytes, rounds]) = sites.run_study(study);
    assert_as_in_the_clear(&release, charter, &join(charter, files), study);
    (release, [bytes, rounds])
}

pub fn assert_as_in_the_clear(
    release: &Value,
    charter: &Charter,
    people: &[Person],
    study: &Value,
) {
    let content = &release["content"];
    let id = weft_stats::syntax::from_base64(content["id"].as_str().unwrap());
    let clear = Clear::new(charter, study);
    let opened = clear.run(&Vec::from_iter(people), &id.unwrap().try_into().unwrap());
    let in_the_clear = json!(clear.content(&opened).under_rules(&clear.engine.study));
    for field in ["statistics", "summaries"] {
        assert_eq!(in_the_clear[field], content[field]);
    }
}

/// `cost` is from a plan.
#[track_caller]
pub fn assert_bytes_planned(cost: &Value, bytes: u64) {
    let planned = cost["bytes"].as_f64().unwrap();
    assert!(
        (planned / bytes as f64 - 1.0).abs() < 0.005,
        "{planned} for {bytes}"
    );
}

#[test]
fn the_circuits_in_the_clear_give_the_very_release_that_the_protocol_gives_and_it_is_pinned() {
    let files = files(150);
    let all = statistics();
    let filters =
        json!([{"column": "sampled", "at_least": "2000-03-01"}, {"column": "stays", "below": 12}]);
    let ruled = [0, 1, 4, 8, 9].map(|at| all[at].clone());
    let cases = [
        (json!({}), 8, &all[..]),
        (json!({"min_count": 4, "band": 3}), 30, &ruled[..]),
    ];
    let mut overlaps = vec![];
    for (rules, epsilon, statistics) in cases {
        let (sites, charter) = sites(
            &files,
            &[150; 4],
            merged(&columns(), json!({"rules": rules})),
        );
        let study = json!({"epsilon": epsilon, "where": filters, "statistics": statistics});
        let (release, [bytes, rounds]) = run_as_in_the_clear(&sites, &charter, &files, &study);
        assert_pinned(&release["content"]);
        let of_last_model = release["content"]["statistics"][statistics.len() - 1].as_array();
        assert_eq!(of_last_model.unwrap().len() == 1, rules != json!({}));
        overlaps.push(release["content"]["overlaps"].clone());
        let plan = sites.plan(&study).unwrap();
        assert_bytes_planned(&plan, bytes);
        assert!(
            (plan["rounds"].as_f64().unwrap() / rounds as f64 - 1.0).abs() < 0.25,
            "{plan} for {rounds} rounds"
        );
        let page = sites
            .analyse("report", &release, &["--format=html"])
            .unwrap();
        assert_mentions(&page, &[">missing<", ">sex M, age 20 to &lt;55<"]);
        assert_eq!(sites.report(&release).len(), statistics.len());
    }
    // If they change, an unfinished linkage could get a second draw. So raise the version before pinning them anew.
    assert_eq!(
        (LINK_VERSION, &*digest(&json!(overlaps))),
        (7, "10c6832161a23794")
    );
}

fn digest(value: &Value) -> String {
    blake3::hash(value.to_string().as_bytes()).to_hex()[..16].into()
}

/// Fails if a release's values have changed and its id, which keys its noise, has not. An unfinished study could then
/// meet its old noise with new values, so raise `VALUES_VERSION`. Never change the values that an id has here.
#[track_caller]
fn assert_pinned(content: &Value) {
    const PINNED: [(&str, &str); 2] = [
        ("0bxzmRlBU-zG", "e1364325fcf5e0c7"),
        ("yMzZyk1Lk3ae", "5b9974ff55c1976b"),
    ];
    let id = &content["id"].as_str().unwrap()[..12];
    let values = digest(&json!([content["statistics"], content["summaries"]]));
    match PINNED.iter().find(|pinned| pinned.0 == id) {
        Some(pinned) => assert_eq!(
            pinned.1, values,
            "the values changed under the same noise key"
        ),
        None => panic!("the noise key is new; pin ({id:?}, {values:?}) in place of the old one"),
    }
}

/// The small cohorts above leave some branches of a fit untaken, so this pins a larger one.
#[test]
fn every_statistic_gives_the_values_that_this_version_is_known_for() {
    let charter = crate::clear::charter(&[1500; 4], columns());
    let mut statistics = statistics();
    // Both are in the population, so these have remainders.
    statistics.push(json!({"type": "moments", "columns": ["age", "marker"]}));
    let clear = Clear::new(&charter, &json!({"epsilon": 20, "statistics": statistics}));
    let opened = clear.run(&Vec::from_iter(&join(&charter, &files(1500))), &[0; 32]);
    assert_eq!(
        (weft::jobs::study::VALUES_VERSION, &*digest(&json!(opened))),
        (8, "e019e1fbbb516afd")
    );
}
