//! From (ε, δ) to noise parameters, in exact arithmetic with every rounding on the safe side.
//!
//! A sampler within total variation τ of an (ε, δ′)-private mechanism is (ε, δ′ + (1 + e^ε)·τ)-private. At most a
//! sixteenth of δ pays for τ; the rest is δ′, which only the Gaussian uses. docs/noise.md has the proofs.

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::One;
use weft_circuits::noise::{
    DEFAULT_DISTANCE_BITS, Interval, MAX_DISTANCE_BITS, Noise, power_of_half, ratio,
};

use crate::curve;

/// Binary places of logarithms and exponentials. Each is rounded to its safe side, so this only affects tightness.
const PRECISION: usize = 96;
/// Significant digits kept in a noise parameter, so that it can be written as a decimal.
const DIGITS: u32 = 6;
/// The sampler's distance gets 2^-this of δ.
const SAMPLER_SHARE_BITS: usize = 4;

/// The exact curve is that of continuous noise. Discrete noise is continuous noise that is then rounded at random, and
/// the rounding has a variance s² of so many halves.
const ROUNDING_VARIANCE_HALVES: u64 = 3;
/// Each draw's rounding multiplies δ by 1 + η, where η = 2·Σ exp(−2π²s²n²) < 2.8·10⁻¹³. So 2^-this of δ pays for 2^32
/// draws, far more than a release can have.
const ROUNDING_SHARE_BITS: usize = 9;

/// The orders α that are tried have α − 1 from this, over `OCTAVES` doublings. That holds the best for any guarantee
/// that a charter can state.
const LEAST_EXCESS_RECIPROCAL: u64 = 64;
const OCTAVES: u64 = 40;
/// Enough to come within 1% of the best ρ.
const STEPS_PER_OCTAVE: u64 = 8;

/// A privacy guarantee, with 0 < ε ≤ 1000 and δ < 1. Its methods are for a δ above 0.
#[derive(Clone, Debug)]
pub struct Guarantee {
    pub epsilon: BigRational,
    pub delta: BigRational,
}

/// A Rényi divergence of at most `order`·`rho`, at that order.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RenyiBound {
    pub rho: BigRational,
    pub order: BigRational,
}

impl Guarantee {
    /// A `b` with (1 + e^ε)·2^-b ≤ δ/16.
    pub fn distance_bits(&self) -> usize {
        let delta_bits = self.delta.recip().ceil().to_integer().bits() as usize;
        growth_bits(&self.epsilon) + delta_bits + SAMPLER_SHARE_BITS
    }

    /// A release's noise is within 2^-this of the ideal, or closer.
    pub(crate) fn release_distance_bits(&self) -> usize {
        self.distance_bits().max(DEFAULT_DISTANCE_BITS)
    }

    /// A ρ such that a release meets the guarantee if its parts' `exact_gaussian` noises add up to it.
    pub(crate) fn exact_rho(&self) -> Option<BigRational> {
        let sampler_delta = distance_cost(&self.epsilon, self.release_distance_bits());
        let discrete_delta = &self.delta - sampler_delta;
        let continuous_delta =
            discrete_delta * (BigRational::one() - power_of_half(ROUNDING_SHARE_BITS));
        let mu = curve::largest_mu(&self.epsilon, &continuous_delta)?;
        Some(mu.pow(2) / BigInt::from(2))
    }

    /// A ρ such that ρ-zCDP implies (ε, 15δ/16)-privacy.
    pub fn rho(&self) -> BigRational {
        self.renyi_bound().rho
    }

    /// A bound that implies (ε, δ′)-privacy, for δ′ = 15δ/16.
    ///
    /// By Canonne, Kamath and Steinke, any order α > 1 will do, with
    /// ρ = (ε + ln(α/(α − 1)) − (ln(1/δ′) − ln α)/(α − 1))/α. The search over α only makes ρ larger.
    pub(crate) fn renyi_bound(&self) -> RenyiBound {
        let shares = 1 << SAMPLER_SHARE_BITS;
        let inverse_delta = self.delta.recip() * ratio(shares, shares - 1);
        let ln_inverse_delta = Interval::ln(&inverse_delta, PRECISION).upper();
        let ln = |x: &BigRational| Interval::ln(x, PRECISION).lower();
        let bound_at = |step: u64| {
            let excess = order_excess(step);
            let order = &excess + BigInt::one();
            let tail = (&ln_inverse_delta - ln(&order)) / &excess;
            let rho = (&self.epsilon + ln(&(&order / &excess)) - tail) / &order;
            RenyiBound { rho, order }
        };
        let best_octave = (0..OCTAVES)
            .map(|octave| octave * STEPS_PER_OCTAVE)
            .max_by_key(|&step| bound_at(step))
            .unwrap_or_default();
        let nearby =
            best_octave.saturating_sub(STEPS_PER_OCTAVE - 1)..best_octave + STEPS_PER_OCTAVE;
        nearby.map(bound_at).max().unwrap_or_default()
    }
}

/// α − 1 at a step of the search.
fn order_excess(step: u64) -> BigRational {
    let octave = step / STEPS_PER_OCTAVE;
    let mantissa = STEPS_PER_OCTAVE + step % STEPS_PER_OCTAVE;
    ratio(
        mantissa << octave,
        STEPS_PER_OCTAVE * LEAST_EXCESS_RECIPROCAL,
    )
}

/// A `b` with 1 + e^ε ≤ 2^b.
fn growth_bits(epsilon: &BigRational) -> usize {
    let above_log2_e = ratio(14_427, 10_000);
    usize::try_from((epsilon * above_log2_e).ceil().to_integer()).unwrap_or(usize::MAX / 2) + 1
}

/// At least (1 + e^ε)·2^-bits, or 1: the δ that noise within 2^-bits of the ideal adds to a guarantee of ε.
pub(crate) fn distance_cost(epsilon: &BigRational, bits: usize) -> BigRational {
    let bits = bits.min(MAX_DISTANCE_BITS);
    power_of_half(bits.saturating_sub(growth_bits(epsilon)))
}

/// At least the Rényi divergence of any ε-private mechanism at an order α > 1. Randomised response has the most:
/// ε − ln((1 + e^-ε)/(1 + e^-(2α − 1)ε))/(α − 1).
pub(crate) fn pure_divergence(epsilon: &BigRational, order: &BigRational) -> BigRational {
    let one = BigRational::one();
    let excess = order - BigInt::one();
    let numerator = &one + Interval::exp_neg(epsilon, PRECISION).lower();
    let denominator = &one + Interval::exp_neg(&((order + &excess) * epsilon), PRECISION).upper();
    epsilon - Interval::ln(&(numerator / denominator).max(one), PRECISION).lower() / excess
}

/// Noise that makes a vector of that L1 sensitivity ε-private: scale = sensitivity/ε.
pub fn laplace(sensitivity: &BigRational, epsilon: &BigRational) -> Noise {
    let scale = sensitivity / epsilon;
    Noise::Laplace {
        scale: round_up(|unit| (&scale / unit).ceil().to_integer()),
    }
}

/// Noise that makes a vector of that squared L2 sensitivity ρ-zCDP: σ² = sensitivity²/2ρ.
pub fn gaussian(squared_sensitivity: &BigRational, rho: &BigRational) -> Noise {
    gaussian_of_variance(&(squared_sensitivity / (rho * ratio(2, 1))))
}

/// Noise that is a rounding of continuous noise with μ²/2 = ρ: σ² = sensitivity²/2ρ + s². It is ρ-zCDP too.
pub(crate) fn exact_gaussian(squared_sensitivity: &BigRational, rho: &BigRational) -> Noise {
    let continuous = squared_sensitivity / (rho * ratio(2, 1));
    gaussian_of_variance(&(continuous + ratio(ROUNDING_VARIANCE_HALVES, 2)))
}

pub(crate) fn gaussian_of_variance(variance: &BigRational) -> Noise {
    Noise::Gaussian {
        sigma: round_up(|unit| (variance / (unit * unit)).to_integer().sqrt() + 1),
    }
}

/// A positive number rounded up to `DIGITS` digits. `in_units` gives it in any unit, rounded up.
fn round_up(in_units: impl Fn(&BigRational) -> BigInt) -> BigRational {
    let mut unit = BigRational::one();
    while in_units(&unit) < BigInt::from(10).pow(DIGITS - 1) {
        unit /= BigInt::from(10);
    }
    &unit * in_units(&unit)
}
