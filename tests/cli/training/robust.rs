//! The rules on shares, against the same rules in the clear.

use serde_json::{Value, json};
use weft_protocols::random::Random;

use super::federation::{Federation, LENGTH, mean_of, training};
use crate::support::{merged, refused};

/// A coordinate is rounded by less than this, at a bound of 1.
const STEP: f64 = 0.0007;

fn exact(clients: usize, length: usize, robust: Value) -> Federation {
    let fields = json!({"unit": "none", "min_clients": clients, "arrays": {"w": [length]}, "robust": robust});
    Federation::of_any_unit(clients, 1, training(fields))
}

/// Each has a norm of about 0.6 times its size.
fn updates(sizes: &[f32], length: usize) -> Vec<Vec<f32>> {
    let mut random = Random::new([3; 32]);
    let update = |size: &f32| {
        let value = |byte: u8| size * (f32::from(byte) / 127.5 - 1.0) / (length as f32).sqrt();
        random.bytes(length).into_iter().map(value).collect()
    };
    sizes.iter().map(update).collect()
}

fn assert_is(collected: &Value, wanted: impl Fn(usize) -> f32) {
    for (at, value) in mean_of(collected).into_iter().enumerate() {
        assert!(
            (value - f64::from(wanted(at))).abs() < STEP,
            "{at}: {value}, not {}",
            wanted(at)
        );
    }
}

#[test]
fn the_trimmed_mean_is_that_of_each_coordinates_middle_values() {
    let federation = exact(7, 200, json!({"rule": "trimmed_mean", "faulty": 2}));
    let mut updates = updates(&[1.0; 7], 200);
    // At the ends of the ball.
    for (client, end) in [(0, 9.0), (1, -9.0)] {
        updates[client].fill(0.0);
        updates[client][5] = end;
    }
    assert_is(&federation.collect_updates(0, &updates), |at| {
        let mut values = Vec::from_iter(updates.iter().map(|update| update[at]));
        values.sort_by(f32::total_cmp);
        values[2..5].iter().sum::<f32>() / 3.0
    });
}

#[test]
fn multi_krum_leaves_out_the_updates_that_are_furthest_from_their_neighbours() {
    // The longer are compared by their sketches.
    for length in [100, 3000] {
        let federation = exact(7, length, json!({"rule": "multi_krum", "faulty": 2}));
        let updates = updates(&[0.5, 1.5, 0.6, 0.4, 0.5, 0.6, 1.2], length);
        assert_is(&federation.collect_updates(0, &updates), |at| {
            [0, 2, 3, 4, 5]
                .map(|client| updates[client][at])
                .iter()
                .sum::<f32>()
                / 5.0
        });
    }
}

/// With other counts of neighbours, or with distances for their squares, another would be left out.
#[test]
fn multi_krum_scores_the_squared_distances_to_the_right_neighbours() {
    let federation = exact(6, 1, json!({"rule": "multi_krum", "faulty": 1}));
    let points = [0.43, -0.2, 0.45, -0.31, 0.87, 0.27];
    let collected = federation.collect_updates(0, &points.map(|it| vec![it]));
    assert_is(&collected, |_| {
        (points.iter().sum::<f32>() - points[3]) / 5.0
    });
    // Of equals it still keeps all but one.
    let collected = federation.collect_updates(1, &vec![vec![0.0]; 6]);
    assert_is(&collected, |_| 0.0);
}

#[test]
fn a_robust_sum_has_both_sites_noise_for_its_sensitivity_and_one_answer() {
    for (robust, radii, kept) in [
        (json!({"rule": "trimmed_mean", "faulty": 1}), 1.0, 3.0),
        (json!({"rule": "multi_krum", "faulty": 1}), 3.0, 4.0),
    ] {
        let fields = json!({"epsilon": 4, "rounds": 1, "min_clients": 5, "robust": robust});
        let federation = Federation::new(5, training(fields));
        let uploads = federation.uploads(0, 0.0);
        let collected = federation.collect(0, &uploads).unwrap();
        let variance = mean_of(&collected).iter().map(|it| it * it).sum::<f64>() / LENGTH as f64;
        let wanted = 2.0 * (super::MULTIPLIER_AT_4 * radii / kept).powi(2);
        assert!(
            (variance / wanted - 1.0).abs() < 0.12,
            "{variance}, not {wanted}"
        );
        assert_eq!(federation.collect(0, &uploads).unwrap(), collected);
    }
}

#[test]
fn a_rule_is_refused_past_its_limits() {
    let federation = Federation::new(5, training(json!({"min_clients": 5})));
    for (fields, parts) in [
        (
            json!({"robust": {"rule": "multi_krum", "faulty": 2}}),
            ["bad_request", "at least 7"],
        ),
        (
            json!({"robust": {"rule": "trimmed_mean", "faulty": 0}}),
            ["bad_request", "`faulty`"],
        ),
        (
            json!({"robust": {"rule": "trimmed_mean", "faulty": 1}, "arrays": {"w": [1000, 1000]}}),
            ["too_large", "`centred_clipping`"],
        ),
        (
            json!({"robust": {"rule": "trimmed_mean", "faulty": 1}, "adaptive_clip": {}}),
            ["bad_request", "votes"],
        ),
    ] {
        refused(
            federation.sites.plan(&merged(&federation.training, fields)),
            &parts,
        );
    }
}
