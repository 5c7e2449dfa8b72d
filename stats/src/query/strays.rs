//! What each of the pair adds to its shares of Laplace draws, so that they are [purely](weft_privacy::pure) private.

use serde::{Deserialize, Serialize};
use weft_privacy::pure;
use weft_protocols::random::{Random, Seed, hash};
use weft_protocols::ring::Ring;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Strays {
    /// A draw has one with a chance of 2^-this.
    chance_bits: usize,
}

impl Strays {
    pub fn among(draws: usize) -> Strays {
        Strays {
            chance_bits: pure::stray_bits(draws),
        }
    }

    /// For each of a batch's draws: a uniform residue if it has a stray, and otherwise zero. The work is the same.
    pub fn draw(self, noise_key: &Seed, batch: usize, length: usize, ring: Ring) -> Vec<u8> {
        let batch = (batch as u64).to_le_bytes();
        let mut random = Random::new(hash("weft strays", &[noise_key, &batch]));
        let mut word = || u128::from_le_bytes(random.array());
        let stray = |_| {
            let has_one = word().trailing_zeros() as usize >= self.chance_bits;
            u128::from(has_one) * word()
        };
        ring.encode(&Vec::from_iter((0..length).map(stray)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strays_have_their_chance_and_fill_their_ring() {
        const DRAWS: usize = 1 << 17;
        let ring = Ring::new(9);
        let strays = |batch| Strays { chance_bits: 3 }.draw(&[1; 32], batch, DRAWS, ring);
        assert!(strays(0) == strays(0) && strays(0) != strays(1));
        let mut counts = [0u32; 1 << 9];
        for residue in ring.words::<u64>(&strays(0)) {
            counts[residue as usize] += 1;
        }
        // Each residue but zero is expected 32 times. χ² has a mean of 511 and a deviation of 32.
        let square = |&count: &u32| (f64::from(count) - 32.0).powi(2) / 32.0;
        let chi_squared: f64 = counts[1..].iter().map(square).sum();
        assert!((400.0..640.0).contains(&chi_squared), "{chi_squared}");
    }
}
