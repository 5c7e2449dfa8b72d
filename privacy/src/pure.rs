//! Laplace noise with δ = 0.
//!
//! A circuit's draws are bounded, so by themselves they leave one neighbour a result that the other can't give. Each of
//! the pair therefore adds a *stray* to its share of a draw, with a tiny chance β: a uniform residue of the share's ring.
//! Every result then has a probability of at least β/2^t, and that outweighs the sampler's distance τ once
//!
//! τ·(1 + 3·scale) ≤ β/2^t.
//!
//! docs/noise.md has the proof.

use num_bigint::BigInt;
use num_rational::BigRational;
use weft_circuits::Range;
use weft_circuits::noise::{Noise, NoiseError, Sampler};

/// All of a release's draws, strays included, are within 2^-this of ideal Laplace noise.
pub const DISTANCE_BITS: usize = 40;
/// That distance has the strays of each of the pair, and the samplers' own.
const PARTS_BITS: usize = 2;
/// No draw is this many scales from zero: a sampler of precision w stops below 2·ln 2·w of them, and w < 2^9.
const REACH_IN_SCALES: u32 = 1 << 10;

/// β is 2^-this, for each of so many draws.
pub fn stray_bits(draws: usize) -> usize {
    DISTANCE_BITS + PARTS_BITS + draws.next_power_of_two().ilog2() as usize
}

/// The t of a ring for draws that reach so far. From any of `sums`, its residues lead past both of their ends by a
/// whole reach. No narrower window in which such sums are opened has more bits.
pub fn ring_bits(sums: &Range, reach: &BigInt) -> usize {
    let wide = Range::symmetric(&sums.high - &sums.low + reach);
    wide.signed_bits().max(sums.format().bits)
}

/// τ must be at most 2^-this, for one of so many draws that goes to a sum within `sums`.
pub fn distance_bits(scale: &BigRational, sums: &Range, draws: usize) -> usize {
    let scales = |count: u32| (scale * BigInt::from(count)).ceil().to_integer();
    let growth: BigInt = scales(3) + 1;
    stray_bits(draws) + ring_bits(sums, &scales(REACH_IN_SCALES)) + growth.bits() as usize
}

/// Each of its draws is within 2^-`distance_bits` of the ideal.
pub fn sampler(scale: &BigRational, distance_bits: usize) -> Result<Sampler, NoiseError> {
    let noise = Noise::Laplace {
        scale: scale.clone(),
    };
    Sampler::new(&noise, 1, distance_bits)
}
