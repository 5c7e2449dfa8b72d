//! What is refused in a charter's clients, a training and an update.

use serde_json::json;

use super::federation::{Federation, LENGTH, training};
use crate::support::{merged, refused};

#[test]
fn a_bad_training_is_refused_by_its_field() {
    let federation = Federation::new(2, training(json!({})));
    for (fields, parts) in [
        (json!({"unit": "ward"}), ["bad_request", "unit"]),
        (json!({"rounds": 0}), ["bad_request", "`rounds`"]),
        (json!({"epsilon": 51}), ["not_allowed", "allows 50"]),
        (json!({"epsilon": 0}), ["bad_request", "`epsilon`"]),
        (json!({"clip": 0}), ["bad_request", "`clip`"]),
        (
            json!({"clip": "wide"}),
            ["bad_request", "one for each array"],
        ),
        (json!({"clip": {"v": 1}}), ["bad_request", "[\"w\"]"]),
        (
            json!({"min_clients": 3}),
            ["bad_request", "the 2 [clients]"],
        ),
        (json!({"arrays": {"w": [0]}}), ["bad_request", "\"w\""]),
        (
            json!({"arrays": {"w": [u64::MAX, 2]}}),
            ["too_large", "parameters"],
        ),
        (json!({"name": "a\nb"}), ["bad_request", "printable"]),
        (json!({"noise": 0}), ["bad_request", "noise"]),
    ] {
        refused(federation.sites.plan(&training(fields)), &parts);
    }
}

#[test]
fn the_widest_noise_and_the_longest_update_can_be_planned() {
    let federation = Federation::new(2, training(json!({})));
    let fields = json!({"epsilon": 0.001, "rounds": 100_000, "arrays": {"w": [10_000_000]}});
    let plan = federation.sites.plan(&training(fields)).unwrap();
    assert_eq!(plan["upload_bytes"].as_u64().unwrap() / 10_000_000, 6);
}

#[test]
fn a_million_parameters_take_just_over_four_bytes_each() {
    let federation = Federation::new(
        2,
        training(json!({"epsilon": 4, "rounds": 100, "arrays": {"w": [1000, 1000]}})),
    );
    let upload = federation
        .contribute(0, 0, "", &vec![0.0; 1_000_000])
        .unwrap();
    assert_eq!(
        federation.sites.plan(&federation.training).unwrap()["upload_bytes"],
        upload.len()
    );
    assert!(upload.len() < 4_100_000);
}

#[test]
fn an_update_of_another_shape_is_refused_and_costs_nothing() {
    let federation = Federation::new(2, training(json!({})));
    let given = |home, line: &str, floats: usize| {
        let stdin = [line.as_bytes(), b"\n", &vec![0; 4 * floats]].concat();
        federation.contribute_raw(home, 0, "", &stdin)
    };
    let right = r#"{"w": [100, 100]}"#;
    refused(
        given("c0", r#"{"w": [10000]}"#, LENGTH),
        &["\"w\" has the shape [10000]", "[100, 100]"],
    );
    refused(given("c0", "{}", 0), &["\"w\" is missing in the update"]);
    refused(
        given("c0", right, LENGTH - 1),
        &["bad_request", "the update has fewer floats"],
    );
    refused(
        given("c0", right, LENGTH + 1),
        &["the update has more floats"],
    );
    refused(
        given("a", right, LENGTH),
        &["not one of the charter's [clients]"],
    );
    assert_eq!(
        federation.sites.status("c0")["budget"]["spent_epsilon"],
        0.0
    );
}

#[test]
fn a_client_has_a_name_and_a_key_of_its_own() {
    let federation = Federation::new(2, training(json!({})));
    let charter = &federation.sites.charter;
    let adopt = |home, clients| {
        federation
            .sites
            .adopt(home, &merged(charter, json!({"clients": clients})))
    };
    let other = json!({"key": federation.sites.init("other")});
    refused(
        adopt("a", json!({"c1": charter["clients"]["c0"]})),
        &["clients.c1", "same key"],
    );
    refused(adopt("a", json!({"b": other})), &["clients.b", "same name"]);
    refused(adopt("c0", json!({"c0": other})), &["peer_not_recognized"]);
}
