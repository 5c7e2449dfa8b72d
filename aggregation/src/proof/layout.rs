//! Where each section is among an upload's elements.

use std::iter::repeat_n;
use std::ops::Range;

use super::gram::{ENTRIES, FOLD, diagonal};
use super::projections::PROJECTIONS;
use super::range::Spelling;
use crate::Digest;
use crate::ball::Ball;
use crate::extension::DEGREE;
use crate::share::byte_range;

/// r, y·r and r².
const BLINDING_ELEMENTS: usize = 3 * DEGREE;

impl Ball {
    /// Of each number that [`Ball::ranged`] gives.
    pub(super) fn spellings(&self) -> impl Iterator<Item = Spelling> + use<> {
        let norms = repeat_n(self.squared_radius, 1 + self.lanes());
        let projections = repeat_n(2 * self.window, self.lanes() * PROJECTIONS);
        norms.chain(projections).map(|most| Spelling { most })
    }

    /// ‖x‖², each lane's part of it, and each ⟨Z, lane⟩ + W. From shares, and a share of W, it gives shares.
    pub(super) fn ranged(&self, gram: &[u64], projections: &[u64], window: u64) -> Vec<u64> {
        let field = self.field;
        let mut norms = vec![0; 1 + self.lanes()];
        for (place, squares) in diagonal(gram).enumerate() {
            for at in [0, 1 + place % self.lanes()] {
                norms[at] = field.add(norms[at], squares);
            }
        }
        let shifted = projections.iter().map(|&it| field.add(it, window));
        norms.into_iter().chain(shifted).collect()
    }

    pub(super) fn range_bits(&self) -> usize {
        self.spellings().map(Spelling::bits).sum()
    }

    /// That of the vector that the folds start from.
    pub(super) fn folded_length(&self) -> usize {
        self.length.div_ceil(FOLD) + self.range_bits()
    }
}

pub fn sections(ball: &Ball) -> Vec<Range<usize>> {
    let mut lengths = vec![ball.length, ENTRIES + ball.range_bits()];
    let mut folded = ball.folded_length();
    while folded > 1 {
        lengths.push(DEGREE * ENTRIES);
        folded = folded.div_ceil(FOLD);
    }
    lengths.push(BLINDING_ELEMENTS);
    let place = |end: &mut usize, length| {
        *end += length;
        Some(*end - length..*end)
    };
    lengths.into_iter().scan(0, place).collect()
}

/// Of the server's share.
pub fn upload_bytes(ball: &Ball) -> usize {
    ball.field.bytes() * sections(ball).iter().map(Range::len).sum::<usize>()
}

pub(super) fn digest(section: &[u8]) -> Digest {
    blake3::hash(section).into()
}

/// Whether `masked` is a server's share, and its sections have these digests.
pub fn matches(ball: &Ball, masked: &[u8], digests: &[Digest]) -> bool {
    let of_section = |places: Range<usize>| digest(&masked[byte_range(ball.field, &places)]);
    masked.len() == upload_bytes(ball)
        && ball.field.encodes_elements(masked)
        && Vec::from_iter(sections(ball).into_iter().map(of_section)) == digests
}
