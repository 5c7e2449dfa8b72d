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
