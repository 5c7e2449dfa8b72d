//! `weft link`, and the refusal of a study whose sites have nobody in common.

use std::ops::Range;

use serde_json::{Value, json};

use crate::support::*;

/// At a `link_epsilon` of 1 an overlap's noise has scale 1, so four deviations are 5.4 patients.
fn seeded(at_a: Range<usize>, at_b: Range<usize>, fields: Value) -> Sites {
    let charter = merged(&json!({"privacy": {"link_epsilon": 1}}), fields);
    let mut sites = two_sites(at_a, at_b, charter);
    sites.fix_seeds();
    sites.amend(json!({}));
    sites.fix_epochs();
    sites
}

fn link(sites: &Sites, format: &str) -> Result<String, String> {
    let charter = sites.path("charter.toml");
    let [a, b] = ["a", "b"].map(|site| sites.local(site));
    weft_text(&["link", &charter, &a, &b, "--format", format])
}

fn overlap(sites: &Sites) -> Value {
    parse_json(link(sites, "json").unwrap())["overlaps"][0].take()
}

#[test]
fn link_shows_the_overlap_once_and_every_release_and_report_keeps_it() {
    let sites = seeded(0..100, 40..160, json!({}));
    let shown = overlap(&sites);
    let [low, estimate, high] =
        ["low", "estimate", "high"].map(|field| shown[field].as_i64().unwrap());
    assert_eq!(shown["sites"], json!(["a", "b"]));
    assert!((low..=high).contains(&60), "{shown}");
    assert_eq!(high - low, 6);
    assert_eq!(overlap(&sites), shown);
    assert_eq!(sites.spent(), [1.0; 2]);
    assert!(link(&sites, "text").unwrap().contains("a and b"));

    let release = sites.release(&table_study());
    assert_eq!(
        release["content"]["overlaps"],
        json!([{"sites": ["a", "b"], "noise": "1", "value": estimate.to_string()}])
    );
    assert_eq!(sites.spent(), [51.0; 2]);
    let report = sites.analyse("report", &release, &["--format=json"]);
    assert_eq!(parse_json(report.unwrap())["overlaps"], json!([shown]));
}

#[test]
fn a_study_across_sites_with_nobody_in_common_is_refused_before_its_own_debit() {
    let sites = seeded(0..100, 100..200, json!({}));
    refused(
        sites.study(&table_study()),
        &["no_data", "\"a\" and \"b\"", "require_overlap"],
    );
    assert_eq!(sites.spent(), [1.0; 2]);

    let within_a =
        json!({"population": ["a"], "statistics": [{"type": "table", "columns": ["sex"]}]});
    assert_counts(&sites.ask(&within_a)[0], (0..100).map(|at| sex(at).into()));
    let anyway = merged(&table_study(), json!({"require_overlap": false}));
    assert_pooled(&sites, &sites.release(&anyway), 0..0);
}

#[test]
fn an_overlap_that_the_noise_would_hide_is_not_called_missing() {
    // Four deviations are 11.2 patients, over a tenth of the capacity of 110.
    let sites = seeded(0..100, 100..200, json!({"privacy": {"link_epsilon": 0.5}}));
    assert_pooled(&sites, &sites.release(&table_study()), 0..0);
}

#[test]
fn the_charters_rules_coarsen_an_overlap_like_any_count() {
    let mut sites = seeded(0..100, 45..160, json!({"rules": {"band": 10}}));
    assert_eq!(overlap(&sites)["estimate"], 50);
    sites.amend(json!({"rules": {"min_count": 80}}));
    assert_eq!(overlap(&sites)["estimate"], Value::Null);
    assert_eq!(sites.spent(), [1.0; 2]);
    // Running the study would tell the analyst that the suppressed overlap is not near zero.
    refused(sites.study(&table_study()), &["no_data"]);
}

#[test]
fn a_site_that_approves_each_study_approves_linking_too() {
    let sites = seeded(0..100, 40..160, json!({}));
    sites
        .run("b", &["policy", "--approval", "required"])
        .unwrap();
    refused(
        link(&sites, "json"),
        &["not_allowed", "weft approve --link"],
    );
    assert_eq!(sites.spent(), [0.0; 2]);
    sites.run("b", &["approve", "--link"]).unwrap();
    link(&sites, "json").unwrap();
    refused(sites.study(&table_study()), &["not_allowed"]);
}
