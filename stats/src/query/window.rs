//! The ring in which a noisy sum is opened, and the integers that its residues stand for.

use num_bigint::BigInt;
use serde::{Deserialize, Serialize};
use weft_circuits::Range;
use weft_protocols::ring::Ring;

/// No engine takes sums in a wider ring.
const MAX_RING: Ring = Ring::new(64);

/// As many consecutive integers as its ring has residues.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Window {
    pub ring: Ring,
    least: i128,
}

impl Window {
    /// For values that a circuit has clamped to `range`.
    pub fn of_clamped(range: &Range) -> Window {
        let ring = Ring::new(range.signed_bits());
        Window {
            ring,
            least: -(1 << (ring.bits() - 1)),
        }
    }

    /// The narrowest that has every sum plus every draw, if there is one. A residue then stands for one noisy sum, and
    /// shows just what that does.
    pub fn of_noisy(sums: &Range, noise: &Range) -> Option<Window> {
        let noisy = sums.plus(noise);
        let span: BigInt = &noisy.high - &noisy.low;
        let ring = Ring::new(sums.format().bits.max(span.bits() as usize));
        let least = i128::try_from(noisy.low).ok()?;
        (ring <= MAX_RING).then_some(Window { ring, least })
    }

    /// Its integer that is congruent to `residue`.
    pub fn lift(self, residue: i64) -> i128 {
        self.least + (i128::from(residue) - self.least).rem_euclid(1 << self.ring.bits())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_noisy_sum_comes_back_from_its_residue() {
        let sums = Range::new(0, 128);
        // 256 values fill a ring of 8 bits, and one more needs another bit.
        for (most_noise, bits) in [(63, 8), (64, 9)] {
            let window = Window::of_noisy(&sums, &Range::new(-64, most_noise)).unwrap();
            assert_eq!(window.ring.bits(), bits);
            for noisy in -64..=128 + most_noise {
                let residue = window.ring.encode(&[i64::cast_unsigned(noisy)]);
                let signed = window.ring.decode::<u64>(&residue)[0].cast_signed();
                assert_eq!(window.lift(signed), i128::from(noisy));
            }
        }
    }

    #[test]
    fn a_tail_may_fill_the_widest_ring_and_no_more() {
        let noise = Range::new(i64::MIN, i64::MAX - 5);
        let window = Window::of_noisy(&Range::new(-2, 3), &noise).unwrap();
        let least = i128::from(i64::MIN) - 2;
        assert_eq!(window.lift(least as i64), least);
        assert_eq!(window.lift(i64::MAX - 2), i128::from(i64::MAX - 2));
        assert!(Window::of_noisy(&Range::new(-2, 4), &noise).is_none());
    }
}
