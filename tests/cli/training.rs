//! Rounds of a training, between clients, a server and the compute pair.
//!
//! The noise is fresh and can't be seeded, so each bound on it is at least seven standard deviations wide.

mod audit;
mod documents;
pub mod federation;
mod hostile;
mod methods;
mod robust;

use federation::{Federation, LENGTH, assert_near, mean_of, training};
use serde_json::{Value, json};

use crate::support::{assert_mentions, merged, refused};

/// The noise multiplier of one Gaussian sum at ε = 4 and δ = 10⁻⁶, from dp-accounting's `get_sigma_gaussian`.
const MULTIPLIER_AT_4: f64 = 1.193519;

#[test]
fn a_round_gives_the_mean_of_the_clipped_updates_of_those_who_came() {
    let federation = Federation::new(4, training(json!({})));
    // Their norms are 0.5, 1 and 300.
    let uploads = [(0, 0.005), (1, -0.01), (3, 3.0)]
        .map(|(client, value)| federation.upload(client, 0, value));
    let collected = federation.collect(0, &uploads).unwrap();
    assert_eq!(collected["accepted"], json!(["c0", "c1", "c3"]));
    assert_eq!(collected["rejected"], json!({}));
    assert_near(&federation, &collected, (0.005 - 0.01 + 0.01) / 3.0);
}

#[test]
fn each_of_the_pair_adds_all_the_noise_that_the_rounds_need() {
    let federation = Federation::new(2, training(json!({"epsilon": 4, "rounds": 9, "clip": 2})));
    let plan = federation.sites.plan(&federation.training).unwrap();
    let multiplier = plan["noise_multiplier"].as_f64().unwrap() / (3.0 * MULTIPLIER_AT_4);
    assert!((1.0..1.001).contains(&multiplier), "{multiplier}");

    let mean_in = |round| {
        mean_of(
            &federation
                .collect(round, &federation.uploads(round, 0.0))
                .unwrap(),
        )
    };
    let [first, second] = [0, 1].map(mean_in);
    let product = |left: &[f64], right: &[f64]| {
        left.iter().zip(right).map(|(x, y)| x * y).sum::<f64>() / LENGTH as f64
    };
    // Two sites' noise on a sum of two, whose clip is 2. Room for rounding adds under 1%.
    let variance = 2.0 * (3.0 * MULTIPLIER_AT_4).powi(2);
    assert!((product(&first, &first) / variance - 1.0).abs() < 0.12);
    assert!((product(&first, &second) / variance).abs() < 0.08);
    let planned = plan["means"][0]["noise_sd"].as_f64().unwrap();
    assert!((planned / variance.sqrt() - 1.0).abs() < 0.01);
}

#[test]
fn an_update_with_nan_counts_as_zeros() {
    let federation = Federation::new(2, training(json!({})));
    let mut broken = vec![0.01; LENGTH];
    broken[7] = f32::NAN;
    let uploads = [
        federation.contribute(0, 0, "", &broken).unwrap(),
        federation.upload(1, 0, 0.01),
    ];
    assert_eq!(uploads[0].len(), uploads[1].len());
    let collected = federation.collect(0, &uploads).unwrap();
    assert_eq!(collected["accepted"], json!(["c0", "c1"]));
    assert_near(&federation, &collected, 0.005);
}

#[test]
fn a_training_is_paid_once_stops_at_its_cap_and_has_receipts() {
    let federation = Federation::new(2, training(json!({})));
    let sites = &federation.sites;
    let collect = |round| {
        federation
            .collect(round, &federation.uploads(round, 0.0))
            .unwrap()
    };
    let receipts = [0, 1, 2].map(|round| collect(round)["receipt"].clone());
    refused(
        federation.contribute(0, 3, "", &[0.0; LENGTH]),
        &["not_allowed", "no round 3"],
    );
    let beyond = merged(
        &federation.request(2, &federation.uploads(2, 0.0)),
        json!({"round": 3}),
    );
    refused(sites.study(&beyond), &["not_allowed", "no round 3"]);

    for home in ["a", "b", "c0"] {
        let status = sites.status(home);
        assert_eq!(status["budget"]["spent_epsilon"], 50.0);
        assert_eq!(status["trainings"][0]["last_round"], 2);
        assert_eq!(status["unfinished"], json!([]));
        assert_eq!(sites.logged(home, "training").len(), 1);
        sites.analyse("audit", &sites.log(home), &[]).unwrap();
    }
    assert_eq!(sites.logged("a", "round").len(), 3);
    assert_mentions(
        &sites.run("b", &["status"]).unwrap(),
        &["after 3 of 3 rounds"],
    );

    let verify = |receipt: &Value| sites.analyse("verify", receipt, &[]);
    assert_mentions(
        &verify(&receipts[2]).unwrap(),
        &["round 2", "2 clients", "epsilon 50"],
    );
    refused(
        verify(&merged(&receipts[2], json!({"content": {"round": 1}}))),
        &["did not sign"],
    );
    refused(
        verify(&merged(&receipts[2], json!({"signatures": {"b": null}}))),
        &["did not sign"],
    );
}

#[test]
fn a_client_keeps_its_own_budget() {
    let mut federation = Federation::new(2, training(json!({})));
    federation.amend(json!({"privacy": {"total_epsilon": 60}}));
    federation.upload(0, 0, 0.0);
    federation.training["name"] = json!("another");
    refused(
        federation.contribute(0, 0, "", &[0.0; LENGTH]),
        &["budget_exhausted"],
    );
    federation.upload(1, 0, 0.0);
}

#[test]
fn clients_and_sites_may_each_require_approval() {
    let federation = Federation::new(2, training(json!({})));
    let sites = &federation.sites;
    let file = sites.write("approved.json", federation.training.to_string());
    for home in ["b", "c0"] {
        sites.run(home, &["policy", "--approval=required"]).unwrap();
    }
    refused(
        federation.contribute(0, 0, "", &[0.0; LENGTH]),
        &["not_allowed", "trainings", "weft approve"],
    );
    assert_mentions(
        &sites.run("c0", &["approve", &file]).unwrap(),
        &["3 rounds", "epsilon 50", "Approved"],
    );
    let uploads = federation.uploads(0, 0.0);
    refused(
        federation.collect(0, &uploads),
        &["not_allowed", "weft approve"],
    );
    assert_eq!(sites.spent(), [0.0, 0.0]);

    sites.run("b", &["approve", &file]).unwrap();
    federation.collect(0, &uploads).unwrap();
    refused(
        sites.call(
            "b",
            "step",
            &json!({"session": "s", "turn": 0, "job": {"link": true}}),
        ),
        &["not_allowed", "links only"],
    );
    sites.run("c0", &["pause"]).unwrap();
    refused(federation.contribute(0, 1, "", &[0.0; LENGTH]), &["paused"]);
}

#[test]
fn too_few_uploads_cost_the_sites_nothing() {
    let federation = Federation::new(2, training(json!({})));
    let mut uploads = federation.uploads(0, 0.0);
    let mut request = federation.request(0, &uploads);
    request["uploads"].as_array_mut().unwrap().pop();
    refused(
        federation.sites.study(&request),
        &["no_data", "`min_clients` is 2"],
    );
    uploads[1].truncate(100);
    refused(
        federation.collect(0, &uploads),
        &["no_data", "c1: it is cut short"],
    );
    assert_eq!(federation.sites.spent(), [0.0, 0.0]);
}

#[test]
fn a_further_site_takes_no_part() {
    let federation = Federation::with_sites(3, 2, training(json!({})));
    let uploads = federation.uploads(0, 0.01);
    assert_near(&federation, &federation.collect(0, &uploads).unwrap(), 0.01);
    assert_eq!(federation.sites.spent(), [50.0, 50.0, 0.0]);
}
