//! The Gaussian noise that sums over a secret Poisson sample need.
//!
//! A patient who is sampled with probability q turns N(0, 1) into (1 − q)·N(0, 1) + q·N(μ, 1), at worst. The losses of
//! that pair bound those of adding a patient, and of the pair the other way round those of removing one.
//!
//! Both normals are replaced by Gaussians on the integers, which have finitely many losses that matter. Adding
//! continuous noise of variance 2 gives the normals back, within a factor of 1 ± 2⁻⁵⁵, so the integers lose no less.

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{One, Signed, ToPrimitive, Zero};
use weft_circuits::noise::{Interval, power_of_half, ratio};

use super::losses::{Atom, LOSS_PLACES, Losses, MASS_PLACES};

/// Of the Gaussians on the integers. A larger one is slower, and this one widens the noise by 0.1%.
const SIGMA: i64 = 32;
const SMOOTHING_VARIANCE: i64 = 2;
/// Beyond so many σ, less than one unit of mass is left.
const REACH: i64 = 14;
/// Binary places of a loss's logarithms, and of a mass's exponential.
const LOSS_PRECISION: usize = 88;
const MASS_PRECISION: usize = MASS_PLACES + 24;
/// Taking 2^-this off ε, and that share off δ, covers the smoothing's factor in a million rounds.
const SMOOTHING_BITS: usize = 30;
/// Tails that are cut off take about 2^-this of δ.
const TAIL_BITS: usize = 12;

/// The search stops when it has confirmed a μ whose ε is this close, or after so many tries.
const CLOSE_ENOUGH: f64 = 0.998;
const MAX_TRIES: usize = 16;
const MAX_MU: f64 = 32.0;

pub struct Sampled {
    pub rate: BigRational,
    pub rounds: usize,
}

impl Sampled {
    /// A ρ = μ²/2 for each round, such that all are (ε, δ)-private. `unsampled` is known to be one.
    ///
    /// Floats only propose a μ. Each is used only if integers confirm it.
    pub fn largest_rho(
        &self,
        epsilon: &BigRational,
        delta: &BigRational,
        unsampled: BigRational,
    ) -> Option<BigRational> {
        let epsilon = epsilon - power_of_half(SMOOTHING_BITS);
        let delta = delta * (BigRational::one() - power_of_half(SMOOTHING_BITS));
        let negligible =
            (&delta * (BigInt::one() << (MASS_PLACES - TAIL_BITS))).to_integer() / self.rounds;
        let (wanted, rough_delta) = (epsilon.to_f64()?, delta.to_f64()?);

        let mut search = Search::new(libm::sqrt(2.0 * unsampled.to_f64()?), self.rate.to_f64()?);
        let mut best = unsampled;
        for _ in 0..MAX_TRIES {
            let shift = BigRational::from_float((search.mu * SIGMA as f64) as f32)?;
            let both = self.losses(&shift, negligible.to_u128()?);
            let holds = both.iter().all(|losses| losses.delta(&epsilon) <= delta);
            let guesses = both.iter().map(|losses| losses.guess_epsilon(rough_delta));
            let used = guesses.fold(0.0, f64::max) / wanted;
            if holds {
                let variance = BigInt::from(SIGMA.pow(2) + SMOOTHING_VARIANCE);
                best = best.max(shift.pow(2) / (variance * 2));
            }
            if holds && used > CLOSE_ENOUGH || !search.go_on(holds, used) {
                break;
            }
        }
        Some(best)
    }

    /// Over all rounds: of adding a patient, and of removing one.
    fn losses(&self, shift: &BigRational, negligible: u128) -> [Losses; 2] {
        let rate = Interval::of(&self.rate, MASS_PRECISION);
        let rest = Interval::of(&(BigRational::one() - &self.rate), MASS_PRECISION);
        let last = REACH * SIGMA + shift.ceil().to_integer().to_i64().unwrap_or_default();
        let points =
            Vec::from_iter((-REACH * SIGMA..=last).map(|it| BigRational::from(BigInt::from(it))));
        let without = probabilities(points.iter().cloned());
        let moved = probabilities(points.iter().map(|point| point - shift));
        let (mut adding, mut removing) = (Vec::new(), Vec::new());
        for ((point, without), moved) in points.iter().zip(without).zip(moved) {
            let loss = self.loss(
                &((point * BigInt::from(2) - shift) * shift / BigInt::from(2 * SIGMA.pow(2))),
            );
            let with = rest.times(&without).plus(&rate.times(&moved));
            adding.push(Atom {
                loss: loss + 2,
                mass: mass(&with),
            });
            removing.push(Atom {
                loss: 1 - loss,
                mass: mass(&without),
            });
        }
        [adding, removing].map(|atoms| Losses::new(&atoms, 1, negligible).repeated(self.rounds))
    }

    /// ln(1 − q + q·e^g), rounded down from a value that is off by far less than a unit.
    fn loss(&self, unsampled: &BigRational) -> i64 {
        let rest = BigRational::one() - &self.rate;
        let small = Interval::exp_neg(&unsampled.abs(), LOSS_PRECISION).lower();
        let (outside, inside) = if unsampled.is_positive() {
            (unsampled.clone(), &self.rate + rest * small)
        } else {
            (BigRational::zero(), rest + &self.rate * small)
        };
        let loss = outside - Interval::ln(&inside.recip(), LOSS_PRECISION).lower();
        let units = (loss * (BigInt::one() << LOSS_PLACES)).floor();
        units.to_integer().to_i64().unwrap_or(i64::MAX / 4)
    }
}

/// Of the Gaussian at these distances from its centre. Leaving out the far ones only raises them.
fn probabilities(distances: impl Iterator<Item = BigRational>) -> Vec<Interval> {
    let weight = |distance: BigRational| {
        Interval::exp_neg(
            &(distance.pow(2) * ratio(1, 2 * SIGMA.pow(2) as u64)),
            MASS_PRECISION,
        )
    };
    let weights = Vec::from_iter(distances.map(weight));
    let total = weights
        .iter()
        .fold(Interval::integer(0, MASS_PRECISION), |sum, it| sum.plus(it));
    weights.iter().map(|weight| weight.over(&total)).collect()
}

/// Rounded up. The interval is far narrower than a unit.
fn mass(probability: &Interval) -> u128 {
    probability
        .floor(MASS_PLACES)
        .to_u128()
        .unwrap_or(1 << MASS_PLACES)
        + 2
}

/// The secant method on the logarithms of μ and of ε, which halves its bracket where that would leave it.
struct Search {
    mu: f64,
    holds: f64,
    fails: f64,
    last: Option<(f64, f64)>,
}

impl Search {
    /// It starts where the central limit puts it: q²·(e^μ² − 1) is the square of the μ without sampling.
    fn new(unsampled_mu: f64, rate: f64) -> Search {
        let mu = libm::sqrt(libm::log1p((unsampled_mu / rate) * (unsampled_mu / rate)));
        Search {
            mu: mu.max(unsampled_mu).min(MAX_MU),
            holds: unsampled_mu,
            fails: MAX_MU,
            last: None,
        }
    }

    /// After a try that used this share of ε. False if no μ is left to try.
    fn go_on(&mut self, holds: bool, used: f64) -> bool {
        *(if holds {
            &mut self.holds
        } else {
            &mut self.fails
        }) = self.mu;
        let now = (libm::log(self.mu), libm::log(used));
        let slope = self
            .last
            .replace(now)
            .map_or(1.5, |last| (now.1 - last.1) / (now.0 - last.0));
        let aim = libm::log((1.0 + CLOSE_ENOUGH) / 2.0);
        let secant = libm::exp(now.0 + (aim - now.1) / slope);
        let is_inside = self.holds < secant && secant < self.fails;
        self.mu = if is_inside {
            secant
        } else {
            libm::sqrt(self.holds * self.fails)
        };
        self.holds < CLOSE_ENOUGH.sqrt() * self.fails
    }
}
