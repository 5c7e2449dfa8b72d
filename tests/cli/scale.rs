//! Large capacities, and columns that a study doesn't use.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use weft_stats::charter::{Charter, Excerpt};

use crate::support::*;

const LARGEST: usize = 10_000_000;

#[test]
fn any_one_model_is_planned_at_the_largest_capacities_with_its_time() {
    let terms = Vec::from_iter((0..28).map(|at| format!("x{at}")));
    let mut columns = json!({"y": {"site": "b", "levels": [0, 1]}});
    for name in &terms {
        columns[name] = json!({"site": "a", "bounds": [0, 9]});
    }
    columns["group"] = json!({"site": "a", "levels": Vec::from_iter(0..12)});
    let sites = Sites::new(&[LARGEST; 2], json!({"columns": columns}));
    let terms = [terms, vec!["group".into()]].concat();
    let model = json!({"type": "regression", "family": "logistic", "outcome": "y", "terms": terms});
    let plan = sites.plan(&json!({"statistics": [model]})).unwrap();
    for cost in [&plan, &plan["once_linked"]] {
        let number = |field: &str| cost[field].as_f64().unwrap();
        let expected = number("rounds") / 10.0 + number("bytes") / 1e6;
        assert!((number("relay_seconds") - expected).abs() < 1e-6);
    }
}

#[test]
fn three_sites_that_are_too_large_together_are_refused_before_they_load() {
    let sites = Sites::new(&[LARGEST; 3], json!({}));
    let too_large = ["too_large", "three or more sites", "26000000"];
    refused(sites.plan(&count_study()), &too_large);
    refused(sites.study(&count_study()), &too_large);
    refused(sites.study(&json!({"link": true})), &too_large);
    let for_slots = json!({"purpose": "test", "reveal": "slots"});
    let ids = json!({"a": {"ids": ["p1"]}, "b": {"ids": ["p1"]}, "c": {"ids": ["p1"]}});
    refused(sites.session("psi", &for_slots, &ids), &too_large);
    let of_the_pair = merged(&count_study(), json!({"sites": ["a", "b"]}));
    sites.plan(&of_the_pair).unwrap();
}

#[test]
fn a_linked_study_reads_neither_the_ids_nor_the_columns_that_it_does_not_use() {
    let sites = two_sites(0..12, 4..16, small_charter(json!({})));
    sites.study(&json!({"link": true})).unwrap();
    // The ids, and age.
    sites.execute("a", "DELETE FROM snapshot_parts WHERE position IN (0, 2)");
    assert_pooled(&sites, &sites.release(&table_study()), 4..12);
    let of_age = json!({"statistics": [{"type": "moments", "columns": ["age"]}]});
    refused(sites.study(&of_age), &["corrupt_state", "load it again"]);
}

#[test]
fn a_linked_session_links_its_own_ids_again_after_two_loads_and_then_erases_them() {
    let sites = two_sites(0..12, 4..16, small_charter(json!({})));
    sites.study(&json!({"link": true})).unwrap();
    let old_ids = || {
        let files = std::fs::read_dir(sites.path("a/sessions")).unwrap();
        let paths = files.map(|file| file.unwrap().path());
        paths
            .filter(|it| it.extension().unwrap() == "parts")
            .count()
    };
    let meddling = |site: &str, request: &Value| {
        if site == "a" && request["turn"] == 1 {
            reload(&sites, "a", 0..5);
            reload(&sites, "a", 0..6);
            assert_eq!(old_ids(), 1);
        }
        sites.call(site, "step", request)
    };
    let outcome = sites.study_through(&table_study(), meddling).unwrap();
    assert_pooled(&sites, &outcome.common(), 4..12);
    assert_eq!(old_ids(), 0);
}

/// Each bit of `choice` decides something of the charter.
fn ruled_charter(sites: &Sites, choice: usize) -> Charter {
    let bit = |at: usize| choice >> at & 1 == 1;
    let mut charter = sites.charter.clone();
    for (at, name) in ["p", "q", "r", "s"].into_iter().enumerate() {
        charter["columns"][name] = json!({"site": "b", "bounds": [0, 9]});
        if bit(at) {
            charter["columns"][name]["absent"] = json!(0);
        }
    }
    charter["columns"]["x"] = json!({"site": "a", "levels": [0, 1]});
    charter["sites"]["a"]["lists"] = json!("cohort");
    if bit(4) {
        charter["sites"]["b"]["lists"] = json!("cohort");
    }
    charter["rules"] = match [bit(5), bit(6)] {
        [false, false] => json!({"never_together": [["x", "s"]]}),
        [false, true] => json!({"only_together": [["x", "p"], ["b"]]}),
        [true, false] => json!({"only_together": [["x", "p", "q"]]}),
        [true, true] => json!({"only_together": [["x", "p", "q", "r", "s"]]}),
    };
    Charter::parse(&charter.to_string()).unwrap()
}

#[test]
fn an_excerpt_has_the_digest_and_the_rules_of_its_charter() {
    let sites = Sites::new(&[1, 1], json!({}));
    let mut verdicts = BTreeSet::new();
    for whole in (0..1 << 7).map(|choice| ruled_charter(&sites, choice)) {
        for used in [&[][..], &["x"], &["p"], &["x", "p"], &["x", "r"]] {
            let names = used.iter().map(|name| name.to_string()).collect();
            let excerpt = Excerpt::new(&whole, &names).charter().unwrap();
            assert_eq!(excerpt.digest(), whole.digest());
            assert_eq!(excerpt.default_population(), whole.default_population());
            for population in [&["a"][..], &["b"], &["a", "b"]] {
                let verdict = |charter: &Charter| {
                    let checked = charter.check_rules(used, population);
                    checked.map_err(|refusal| refusal.message)
                };
                assert_eq!(verdict(&excerpt), verdict(&whole));
                verdicts.insert(verdict(&whole).is_ok());
            }
        }
    }
    assert_eq!(verdicts.len(), 2);
}
