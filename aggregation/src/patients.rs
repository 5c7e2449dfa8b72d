//! Poisson sampling of a client's patients, each of whose gradients is then a point of a smaller ball.

use weft_protocols::random::Seed;

use crate::stream::Stream;

/// Each patient is taken with the probability `chance`/2⁶⁴, or for certain.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub struct Sampling {
    pub chance: Option<u64>,
}

impl Sampling {
    /// Of so many patients, a sample has more than this with a probability under 2^-`failure_bits`.
    ///
    /// By Bernstein, a sum of bits exceeds its mean m by √(2mL) + 2L/3 with a probability under e^−L, and ln 2 < 0.7.
    pub fn largest_sample(self, patients: usize, failure_bits: usize) -> usize {
        let Some(chance) = self.chance else {
            return patients;
        };
        let mean = ((patients as u128 * u128::from(chance)) >> u64::BITS) as usize + 1;
        let nats = (7 * failure_bits).div_ceil(10);
        patients.min(mean + (2 * mean * nats).isqrt() + 1 + (2 * nats).div_ceil(3))
    }

    /// Their places, in order.
    pub fn sample(self, patients: usize, seed: &Seed) -> Vec<usize> {
        let mut stream = Stream::new(seed, "sample", 0);
        let coins: &[u64] = bytemuck::cast_slice(stream.bytes(size_of::<u64>() * patients));
        let is_taken = |&place: &usize| self.chance.is_none_or(|chance| coins[place] < chance);
        (0..patients).filter(is_taken).collect()
    }
}
