//! Gates, bytes and rounds, pinned so that a regression shows without a clock.

use serde_json::{Value, json};

use crate::support::*;

#[derive(Debug, PartialEq)]
struct Cost {
    and_gates: u64,
    bytes: u64,
    rounds: u64,
}

/// Of one step on a thousand shared values: its gates as planned, and its traffic as relayed.
fn cost_of_step(ring: usize, step: Value) -> Cost {
    const LENGTH: usize = 1000;
    let sites = Sites::new(&[1, 1], json!({}));
    let shared = json!({"length": LENGTH, "shared": true});
    let job = json!({
        "purpose": "test",
        "ring": ring,
        "modular": true,
        "inputs": {"x": shared, "y": shared},
        "steps": [merged(&step, json!({"let": "z"}))],
        "outputs": {"z": "shares"},
    });
    let zeros = json!({"x": vec![0; LENGTH], "y": vec![0; LENGTH]});
    let inputs = json!({"a": zeros, "b": zeros});
    let outcome = sites.session("compute", &job, &inputs).unwrap();
    Cost {
        and_gates: sites.plan(&job).unwrap()["and_gates"].as_u64().unwrap(),
        bytes: outcome.bytes() as u64,
        rounds: outcome.rounds as u64,
    }
}

#[test]
fn products_cost_what_they_did() {
    let product = json!({"op": "mul", "args": ["x", "y"]});
    let narrow = Cost {
        and_gates: 0,
        bytes: 1_024_032,
        rounds: 5,
    };
    assert_eq!(cost_of_step(63, product.clone()), narrow);
    let wide = Cost {
        and_gates: 0,
        bytes: 1_359_248,
        rounds: 9,
    };
    assert_eq!(cost_of_step(127, product), wide);
}

#[test]
fn truncation_and_comparison_cost_what_they_did() {
    assert_eq!(
        cost_of_step(127, json!({"op": "truncate", "args": ["x"], "shift": 16})),
        Cost {
            and_gates: 248_000,
            bytes: 467_565,
            rounds: 15
        }
    );
    assert_eq!(
        cost_of_step(63, json!({"op": "less", "args": ["x", "y"]})),
        Cost {
            and_gates: 355_000,
            bytes: 527_667,
            rounds: 14
        }
    );
}

#[test]
fn noise_costs_what_it_did() {
    assert_eq!(
        cost_of_step(63, json!({"op": "laplace", "args": ["x"], "scale": 1})),
        Cost {
            and_gates: 332_000,
            bytes: 568_054,
            rounds: 17
        }
    );
    assert_eq!(
        cost_of_step(63, json!({"op": "gaussian", "args": ["x"], "sigma": 1400})),
        Cost {
            and_gates: 1_299_000,
            bytes: 1_030_268,
            rounds: 24
        }
    );
}

/// `traffic` is the plan itself, or its part for sites that have linked.
fn planned(plan: &Value, traffic: &Value) -> Cost {
    Cost {
        and_gates: plan["and_gates"].as_u64().unwrap(),
        bytes: traffic["bytes"].as_u64().unwrap(),
        rounds: traffic["rounds"].as_u64().unwrap(),
    }
}

#[test]
fn studies_cost_what_they_did() {
    let names = Vec::from_iter((0..10).map(|at| format!("x{at}")));
    let mut columns =
        json!({"y": {"site": "b", "levels": [0, 1]}, "t": {"site": "b", "bounds": [0, 5000]}});
    for (at, name) in names.iter().enumerate() {
        let site = if at < 5 { "a" } else { "b" };
        columns[name] = json!({"site": site, "bounds": [0, 1]});
    }
    let charter = json!({"columns": columns, "privacy": {"epsilon": 1}});
    let sites = Sites::new(&[10_000; 2], charter);
    let plan = |statistic: Value| sites.plan(&json!({"statistics": [statistic]})).unwrap();

    let count = plan(json!({"type": "count"}));
    assert_eq!(
        planned(&count, &count),
        Cost {
            and_gates: 163,
            bytes: 1_972_055,
            rounds: 34
        }
    );
    let moments = plan(json!({"type": "moments", "columns": names}));
    assert_eq!(
        planned(&moments, &moments["once_linked"]),
        Cost {
            and_gates: 426_479,
            bytes: 4_847_516,
            rounds: 29
        }
    );
    let model =
        plan(json!({"type": "regression", "family": "logistic", "outcome": "y", "terms": names}));
    assert_eq!(
        planned(&model, &model["once_linked"]),
        Cost {
            and_gates: 33_382_141,
            bytes: 28_006_258,
            rounds: 168
        }
    );
    let cox = plan(
        json!({"type": "regression", "family": "cox", "time": "t", "event": "y", "terms": names}),
    );
    assert_eq!(
        planned(&cox, &cox["once_linked"]),
        Cost {
            and_gates: 43_321_447,
            bytes: 45_317_974,
            rounds: 187
        }
    );
}

#[test]
fn a_method_costs_at_most_twice_a_logistic_model_for_each_linear_predictor() {
    let terms = Vec::from_iter((0..10).map(|at| format!("x{at}"))).join(" + ");
    let levels =
        |site: &str, count: usize| json!({"site": site, "levels": Vec::from_iter(0..count)});
    let mut columns = json!({"y": levels("b", 2), "grade": levels("b", 4), "drug": levels("a", 2), "ward": levels("a", 20)});
    for at in 0..11 {
        columns[format!("x{at}")] =
            json!({"site": if at < 5 { "a" } else { "b" }, "bounds": [0, 1]});
    }
    let sites = Sites::new(
        &[10_000; 2],
        json!({"columns": columns, "privacy": {"epsilon": 1}}),
    );
    let bytes = |family: &str, formula: &str, more: Value| {
        let model = json!({"type": "regression", "family": family, "formula": formula.replace('.', &terms)});
        let plan = sites
            .plan(&json!({"statistics": [merged(&model, more)]}))
            .unwrap();
        plan["once_linked"]["bytes"].as_u64().unwrap()
    };
    let logistic = bytes("logistic", "y ~ .", json!({}));
    for (family, formula, more, predictors) in [
        ("poisson", "y ~ .", json!({}), 1),
        ("ordinal", "grade ~ .", json!({}), 1),
        ("multinomial", "grade ~ .", json!({}), 3),
        ("logistic", "y ~ .", json!({"weights": "x10"}), 1),
        (
            "logistic",
            "y ~ drug",
            json!({"weights": {"propensity": format!("drug ~ {terms}")}}),
            2,
        ),
        ("logistic", "y ~ .", json!({"cluster": "ward"}), 1),
        ("logistic", "y ~ . + (1 | ward)", json!({}), 1),
        ("logistic", "y ~ .", json!({"impute": "x0"}), 2),
    ] {
        let own = bytes(family, formula, more.clone());
        assert!(
            own <= 2 * predictors * logistic,
            "{own} for {family} {formula} {more}"
        );
    }
}

#[test]
fn a_small_study_takes_the_rounds_that_it_did() {
    let sites = two_sites(0..9, 0..9, json!({}));
    let rounds_at = |epsilon: u32| {
        let study = merged(&table_study(), json!({"epsilon": epsilon}));
        sites.study(&study).unwrap().rounds
    };
    assert_eq!(rounds_at(50), 32, "with linkage");
    assert_eq!(rounds_at(49), 12, "once linked");
    assert_eq!(rounds_at(49), 3, "replayed");
}
