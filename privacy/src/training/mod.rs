//! The price of a training: a fixed number of sums, each with the same Gaussian noise.
//!
//! The privacy loss of T such sums is exactly that of one with √T times the sensitivity, also if each depends on those
//! before. So the exact curve prices the whole plan. Sums over a secret sample have no such curve, so `sampled`
//! composes their `losses` number by number.

mod losses;
mod sampled;

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::One;
use serde::{Deserialize, Serialize};
use weft_circuits::noise::{Noise, power_of_half, ratio};

use self::sampled::Sampled;
use crate::accounting::{Cost, Privacy};
use crate::calibrate::gaussian_of_variance;
use crate::decimal::{Decimal, MAX_PLACES};

/// The s² of the exact calibration. It is more than a study's, so that η < 1.5·10⁻¹⁷ and the same share of δ pays for
/// 2^46 draws.
const ROUNDING_VARIANCE: u64 = 2;
/// The sampler's distance and that rounding take under 2^-this of δ.
const DISCRETE_SHARE_BITS: usize = 8;
/// With sampling the distance is so many bits smaller, to fit that share.
const SAMPLED_DISTANCE_BITS: usize = 8;

#[derive(Serialize, Deserialize)]
pub struct Price {
    pub cost: Cost,
    /// All rounds together are within 2^-this of ideal ones.
    pub distance_bits: usize,
    rounds: usize,
    /// The chance that a round reads the data in which neighbours differ, if that is secret and less than 1.
    rate: Option<BigRational>,
    /// Of one round, without the gain from sampling.
    unsampled_rho: Rho,
}

impl Price {
    /// None if the exact curve can't be confirmed. There is at least one round, and a rate is at least 10⁻⁶.
    pub fn new(
        privacy: &Privacy,
        epsilon: &Decimal,
        rounds: usize,
        rate: Option<BigRational>,
    ) -> Option<Price> {
        let rho = privacy.guarantee(epsilon).exact_rho()?;
        // Nearer to 1 it gains nothing.
        let rate = rate.filter(|rate| *rate <= ratio(999, 1000));
        let mut distance_bits = privacy.distance_bits(epsilon);
        let mut cost = Cost {
            epsilon: epsilon.clone(),
            delta: privacy.delta.clone(),
            accounting: Some(privacy.accounting),
            ..Cost::default()
        };
        if rate.is_some() {
            // It is only (ε, δ)-private: its Rényi divergences are not those of a Gaussian.
            distance_bits += SAMPLED_DISTANCE_BITS;
        } else {
            cost.rho = Some(Decimal::at_least(&rho, MAX_PLACES));
            cost.distance_bits = Some(distance_bits);
        }
        Some(Price {
            cost,
            distance_bits,
            rounds,
            rate,
            unsampled_rho: Rho(rho / BigInt::from(rounds)),
        })
    }

    /// Whether [`Price::rho`] takes a search, of about a second.
    pub fn is_sampled(&self) -> bool {
        self.rate.is_some()
    }

    pub fn rho(&self) -> Rho {
        let search = |rate: &BigRational| {
            let Cost { epsilon, delta, .. } = &self.cost;
            let ideal_delta =
                delta.exact() * (BigRational::one() - power_of_half(DISCRETE_SHARE_BITS));
            let sampled = Sampled {
                rate: rate.clone(),
                rounds: self.rounds,
            };
            sampled.largest_rho(epsilon.exact(), &ideal_delta, self.unsampled_rho.0.clone())
        };
        self.rate
            .as_ref()
            .and_then(search)
            .map_or_else(|| self.unsampled_rho.clone(), Rho)
    }

    /// At most [`Price::rho`].
    pub fn least_rho(&self) -> &Rho {
        &self.unsampled_rho
    }
}

/// The μ²/2 that each round may have.
#[derive(Clone, Serialize, Deserialize)]
pub struct Rho(BigRational);

impl Rho {
    /// For each coordinate: σ² = sensitivity²/2ρ + s².
    pub fn noise(&self, squared_sensitivity: u128) -> Noise {
        let continuous = (&self.0 * BigInt::from(2)).recip() * BigInt::from(squared_sensitivity);
        gaussian_of_variance(&(continuous + BigInt::from(ROUNDING_VARIANCE)))
    }
}
