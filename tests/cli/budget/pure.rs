//! Releases and charters with δ = 0.

use serde_json::{Value, json};

use crate::support::*;
use crate::training::federation::{Federation, training};

fn without_delta() -> Value {
    json!({"privacy": {"delta": 0, "total_delta": 0}})
}

fn spent_delta(sites: &Sites) -> Value {
    sites.status("a")["budget"]["spent_delta"].clone()
}

#[test]
fn a_release_with_laplace_noise_costs_no_delta_under_any_charter() {
    let sites = two_sites(0..12, 0..12, small_charter(json!({})));
    let content = sites.release(&table_study())["content"].take();
    assert_eq!([&content["mechanism"], &content["delta"]], ["laplace", "0"]);
    // It is all the linkage's.
    assert_eq!(spent_delta(&sites), 1e-6);
}

#[test]
fn a_charter_without_delta_links_two_sites_and_never_takes_gaussian_noise() {
    for accounting in ["basic", "renyi"] {
        let privacy = json!({"accounting": accounting, "link_epsilon": 45, "total_epsilon": 100});
        let fields = merged(&without_delta(), json!({"privacy": privacy}));
        let mut sites = two_sites(0..12, 2..14, small_charter(json!({})));
        let many = merged(&many_counts(30), json!({"epsilon": 1}));
        assert_eq!(sites.plan(&many).unwrap()["mechanism"], "gaussian");

        sites.amend(fields);
        assert_pooled(&sites, &sites.release(&table_study()), 2..12);
        assert_eq!(sites.release(&many)["content"]["mechanism"], "laplace");
        assert_eq!(sites.spent(), [96.0; 2]);
        assert_eq!(spent_delta(&sites), 0.0);
    }
}

#[test]
fn it_refuses_what_needs_a_delta_before_anything_is_paid() {
    let needs_delta = ["not_allowed", "`delta` above 0"];
    let mut sites = two_sites(0..12, 0..12, small_charter(without_delta()));
    let model = json!({"type": "regression", "family": "logistic", "formula": "smoker ~ age"});
    refused(sites.study(&json!({"statistics": [model]})), &needs_delta);

    let third = json!({"key": sites.init("c"), "capacity": 16});
    sites.names.push("c".into());
    sites.amend(json!({"sites": {"c": third}, "population": ["a", "b"]}));
    reload(&sites, "c", 0..12);
    refused(sites.study(&count_study()), &needs_delta);
    assert_eq!(sites.spent(), [0.0; 3]);

    let mut federation = Federation::new(2, training(json!({})));
    federation.amend(without_delta());
    refused(federation.sites.plan(&federation.training), &needs_delta);
}
