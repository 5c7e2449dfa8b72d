//! Every bound that a model's sensitivities rest on, and the clipping that enforces it.
//!
//! Each check is on integers, so no float, and nothing that was opened, can loosen it.
//!
//! | Integer | Bound | Enforced by |
//! |---|---|---|
//! | The outcome y and its mean μ | From 0 to U = `MEAN_STEPS` | [`in_steps`] |
//! | The weight w | From 0 to V = `WEIGHT_STEPS` | [`in_steps`] |
//! | The baselines' features | None is negative, and they add up to at most R₀ | [`share_out`] |
//! | A site's other features | Their length is at most the site's radius | [`clip`] |

use std::hint::select_unpredictable;

use crate::matrix::dot;
use crate::study::family::FeatureNorms;
use crate::study::rows::rounded;

/// Rounding lengthens a vector of p entries by at most √p/2, which is under 1% of any site's radius. So the second of
/// these always fits, and the third is to spare.
const SHORTENINGS: [f64; 3] = [1.0, 0.99, 0.98];

/// How the length of a patient's features is shared. No site sees another's, so each has a radius of its own.
#[derive(Clone)]
pub struct Radii {
    /// R₀.
    pub baselines: i64,
    pub sites: Vec<i64>,
}

impl Radii {
    pub fn norms(&self) -> FeatureNorms {
        let square = |radius: &i64| u128::from(radius.unsigned_abs()).pow(2);
        FeatureNorms {
            whole: square(&self.baselines) + self.sites.iter().map(square).sum::<u128>(),
            baselines: square(&self.baselines),
        }
    }
}

/// A value as an integer from 0 to `steps`, which stands for `cap`.
pub fn in_steps(value: f64, cap: f64, steps: i64) -> i32 {
    rounded(value / cap * steps as f64).clamp(0, steps as i32)
}

/// Rounds a vector, shortened if need be, to integers whose length is at most `radius`. Only the check in integers
/// decides that: the result is the longest candidate that passes it, or else zero.
pub fn clip(vector: &[f64], radius: i64, clipped: &mut [i32]) {
    let scale = (radius as f64 / dot(vector, vector).sqrt()).min(1.0);
    clipped.fill(0);
    for shortening in SHORTENINGS.into_iter().rev() {
        let candidate = vector
            .iter()
            .map(|value| rounded(value * (scale * shortening)));
        let square = |value: i32| i128::from(i64::from(value).pow(2));
        let fits = candidate.clone().map(square).sum::<i128>() <= i128::from(radius).pow(2);
        for (kept, value) in clipped.iter_mut().zip(candidate) {
            *kept = select_unpredictable(fits, value, *kept);
        }
    }
}

/// Whole parts of `total` in proportion to `weights`. None is negative, and they add up to no more than it.
pub fn share_out(weights: &[f64], total: i64) -> impl Iterator<Item = i32> {
    let all_weight: f64 = weights.iter().sum();
    let mut weight_so_far = 0.0;
    let mut given = 0;
    weights.iter().map(move |weight| {
        weight_so_far += weight;
        let due = in_steps(weight_so_far, all_weight, total).max(given);
        due - std::mem::replace(&mut given, due)
    })
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Ordinary numbers, and those that a fit gone wrong could give.
    fn any_float() -> impl Strategy<Value = f64> {
        prop_oneof![4 => -600.0..600.0, 1 => proptest::num::f64::ANY]
    }

    fn clipped(vector: &[f64], radius: i64) -> Vec<i32> {
        let mut clipped = vec![i32::MAX; vector.len()];
        clip(vector, radius, &mut clipped);
        clipped
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn no_float_gets_past_a_bound(floats in vec(any_float(), 2..12), bound in 0i64..512) {
            let clipped = clipped(&floats, bound);
            let squared_length: i64 = clipped.iter().map(|&it| i64::from(it).pow(2)).sum();
            prop_assert!(squared_length <= bound * bound);

            let parts = Vec::from_iter(share_out(&floats, bound));
            prop_assert!(parts.iter().all(|&part| part >= 0));
            prop_assert!(i64::from(parts.iter().sum::<i32>()) <= bound);

            prop_assert!((0..=bound).contains(&in_steps(floats[0], floats[1], bound).into()));
        }

        #[test]
        fn clipping_keeps_a_vectors_direction(vector in vec(-600.0..600.0f64, 1..12)) {
            let radius = 200.0;
            let length = vector.iter().map(|it| it * it).sum::<f64>().sqrt();
            for (&clipped, value) in clipped(&vector, radius as i64).iter().zip(&vector) {
                let ideal = value * radius / length.max(radius);
                prop_assert!((f64::from(clipped) - ideal).abs() <= 0.5 + 0.011 * ideal.abs());
            }
        }
    }
}
