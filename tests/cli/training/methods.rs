//! Units, and what a client does to its update. Exact sums show it without noise.

use serde_json::{Value, json};

use super::MULTIPLIER_AT_4;
use super::federation::{Federation, mean_of, training};
use crate::support::{assert_mentions, merged, refused};

fn exact(fields: Value) -> Federation {
    let usual = json!({"unit": "none", "min_clients": 3, "clip": 10, "arrays": {"w": [4]}});
    Federation::of_any_unit(3, 1, training(merged(&usual, fields)))
}

#[track_caller]
fn assert_mean(federation: &Federation, round: usize, update: [f32; 4], wanted: [f64; 4]) {
    let mean = mean_of(&federation.collect_updates(round, &vec![update.to_vec(); 3]));
    assert!(
        mean.iter()
            .zip(wanted)
            .all(|(got, wanted)| (got - wanted).abs() < 0.01),
        "{mean:?}"
    );
}

#[test]
fn the_unit_none_gives_exact_sums_and_says_so() {
    let federation = exact(json!({}));
    assert_mean(&federation, 0, [1.0, -2.0, 0.5, 0.0], [1.0, -2.0, 0.5, 0.0]);
    let sites = &federation.sites;
    assert_eq!(sites.spent(), [0.0, 0.0]);
    assert_mentions(&sites.run("c0", &["status"]).unwrap(), &["exact sums"]);
    let plan = sites.analyse("plan", &federation.training, &[]).unwrap();
    assert_mentions(&plan, &["NO DIFFERENTIAL PRIVACY"]);
}

#[test]
fn the_charter_decides_the_units_and_the_fewest_clients() {
    let mut federation = Federation::new(3, training(json!({"min_clients": 3})));
    let plan = |federation: &Federation, fields| {
        federation.sites.plan(&merged(&federation.training, fields))
    };
    for unit in ["none", "patient"] {
        refused(
            plan(&federation, json!({"unit": unit})),
            &["not_allowed", "[trainings]"],
        );
    }
    for (trainings, part) in [
        (json!({"units": ["none"]}), "`min_clients` of at least 3"),
        (json!({"units": ["patient"]}), "`overlap`"),
        (
            json!({"units": ["patient"], "overlap": "link"}),
            "`overlap`",
        ),
        (json!({"units": ["patient"], "overlap": 2}), "`capacity`"),
    ] {
        let charter = merged(&federation.sites.charter, json!({"trainings": trainings}));
        refused(
            federation.sites.adopt("c0", &charter),
            &["bad_request", part],
        );
    }
    federation.amend(json!({"trainings": {"units": ["none"], "min_clients": 3}}));
    refused(
        plan(&federation, json!({})),
        &["not_allowed", "[trainings]"],
    );
    refused(
        plan(&federation, json!({"unit": "none", "min_clients": 2})),
        &["not_allowed", "at least 3"],
    );
    let median = json!({"unit": "none", "robust": {"rule": "trimmed_mean", "faulty": 1}});
    refused(plan(&federation, median), &["not_allowed", "at least 5"]);
    refused(
        plan(&federation, json!({"unit": "none", "epsilon": 1})),
        &["no `epsilon`"],
    );
}

#[test]
fn what_does_not_go_with_a_unit_is_refused() {
    let federation = Federation::of_any_unit(3, 1_000_000, training(json!({"min_clients": 3})));
    for (fields, part) in [
        (json!({"sampling": 0.1}), "`rounds_per_client`"),
        (
            json!({"unit": "patient", "sampling": 0}),
            "`sampling` must be",
        ),
        (
            json!({"unit": "patient", "sampling": 0.5}),
            "lower `sampling`",
        ),
        (
            json!({"unit": "patient", "sparsify": {"top_k": 1}}),
            "one patient could",
        ),
        (
            json!({"unit": "patient", "robust": {"rule": "trust"}}),
            "one patient could",
        ),
        (json!({"sparsify": {"top_k": 1, "percentile": 5}}), "either"),
        (json!({"adaptive_clip": {"quantile": 1}}), "`quantile`"),
        (json!({"rounds_per_client": 4}), "`rounds_per_client`"),
    ] {
        refused(
            federation.sites.plan(&merged(&federation.training, fields)),
            &[part],
        );
    }
}

#[test]
fn a_delta_that_no_sampler_meets_is_refused_before_any_debit() {
    let fields = json!({"unit": "patient", "sampling": 0.1, "min_clients": 3});
    let mut federation = Federation::of_any_unit(3, 10, training(fields));
    federation
        .amend(json!({"privacy": {"accounting": "renyi", "total_epsilon": 100, "delta": 1e-40}}));
    refused(
        federation.sites.plan(&federation.training),
        &["no noise is known"],
    );
}

#[test]
fn a_cap_on_rounds_and_a_patients_copies_set_the_noise() {
    let fields = json!({"epsilon": 4, "rounds": 100, "rounds_per_client": 4, "min_clients": 3});
    let mut federation = Federation::of_any_unit(3, 10, training(fields));
    let in_multipliers = |federation: &Federation| {
        let noise_sd = federation.sites.plan(&federation.training).unwrap()["noise_sd"].as_f64();
        noise_sd.unwrap() / MULTIPLIER_AT_4 / 2_f64.sqrt()
    };
    // Room for rounding adds a little.
    assert!((1.0..1.01).contains(&(in_multipliers(&federation) / 2.0)));
    federation.amend(json!({"trainings": {"overlap": 3}}));
    assert!((1.0..1.01).contains(&(in_multipliers(&federation) / 2.0)));
    // A patient moves a sum three times as far, in three times as many rounds.
    federation.training["unit"] = json!("patient");
    assert!((1.0..1.07).contains(&(in_multipliers(&federation) / 3.0 / 12_f64.sqrt())));
}

#[test]
fn only_the_largest_coordinates_go_up_and_small_means_become_zero() {
    let update = [3.0, -4.0, 1.0, 2.0];
    assert_mean(
        &exact(json!({"sparsify": {"top_k": 1}})),
        0,
        update,
        [0.0, -4.0, 0.0, 0.0],
    );
    assert_mean(
        &exact(json!({"sparsify": {"percentile": 25}})),
        0,
        update,
        [3.0, -4.0, 0.0, 2.0],
    );
    assert_mean(
        &exact(json!({"threshold": 2.5})),
        0,
        update,
        [3.0, -4.0, 0.0, 0.0],
    );
}

#[test]
fn error_feedback_sends_later_what_was_left_out() {
    let federation = exact(json!({"rounds": 5, "sparsify": {"top_k": 1, "error_feedback": true}}));
    let update = [3.0, -4.0, 1.0, 0.0];
    assert_mean(&federation, 0, update, [0.0, -4.0, 0.0, 0.0]);
    // An upload that was lost and is made again counts once.
    federation.contribute(0, 1, "", &update).unwrap();
    assert_mean(&federation, 1, update, [6.0, 0.0, 0.0, 0.0]);
    assert_mean(&federation, 2, [f32::NAN, 0.0, 0.0, f32::NAN], [0.0; 4]);
    assert_mean(&federation, 4, [0.0; 4], [0.0, -4.0, 0.0, 0.0]);
    let kept = |row: &rusqlite::Row| row.get::<_, i64>(0);
    let residuals =
        federation
            .sites
            .database("c0")
            .query_one("SELECT count(*) FROM residuals", [], kept);
    assert_eq!(residuals.unwrap(), 0);
}

#[test]
fn a_client_holds_its_upload_for_the_trainings_seconds() {
    let federation = exact(json!({"seconds": 1}));
    let began = std::time::Instant::now();
    federation.contribute(0, 0, "", &[0.0; 4]).unwrap();
    assert!(began.elapsed().as_secs() >= 1);
}
