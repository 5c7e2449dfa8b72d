//! All that follows from the two capacities.

use std::ops::Range;

use weft_circuits::Party;

use crate::io::Chunks;
use crate::pair::Demand;
use crate::sets::cuckoo::{self, CHOICES};

/// The site of the smaller capacity, which puts its ids in bins.
pub const SMALL: Party = Party::Garbler;
/// The other, which deals the slots.
pub const LARGE: Party = Party::Evaluator;

/// A run can go wrong by chance in five ways. Each has a chance below 2^-43, so together they stay below 2^-40.
const FAILURE_BITS: usize = 43;
/// The entries that a part should have: its store fits a round, and its padding is 2.4%.
const ENTRIES_IN_A_PART: usize = 1 << 17;
/// A part overflows with a chance below e^-37, which is 2^-53.4. Capacities up to 10^7 have under 2^9 parts.
const OVERFLOW_EXPONENT: usize = 37;
/// Bins in a step that does little for each: a megabyte of labels.
pub const BINS_IN_A_STEP: usize = 1 << 16;

#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    /// The small site's capacity.
    pub small: usize,
    pub large: usize,
    pub bins: usize,
}

/// Some neighbouring bins, with a store of their own.
pub struct Part {
    pub index: usize,
    pub bins: Range<usize>,
    /// The public bound on the large site's entries in them.
    pub entries: usize,
}

impl Sizes {
    /// There are enough bins that one fits in a part.
    pub fn new(small: usize, large: usize) -> Sizes {
        let least_parts = (CHOICES * large).div_ceil(ENTRIES_IN_A_PART);
        Sizes {
            small,
            large,
            bins: cuckoo::bins_for(small).max(least_parts),
        }
    }

    pub fn slots(self) -> usize {
        self.small + self.large
    }

    pub fn slot_bits(self) -> usize {
        bits_to_number(self.slots())
    }

    /// Each bin has one check that could pass by chance.
    pub fn check_bits(self) -> usize {
        FAILURE_BITS + bits_to_number(self.bins)
    }

    /// A slot, and the check above it.
    pub fn cell_bits(self) -> usize {
        self.slot_bits() + self.check_bits()
    }

    /// Of a fingerprint, as the PRF takes it. Each entry could by chance agree in them with its bin's occupant.
    pub fn input_bits(self) -> usize {
        FAILURE_BITS + bits_to_number(self.parts().map(|part| part.entries).sum())
    }

    pub fn bins_in_a_part(self) -> usize {
        ENTRIES_IN_A_PART * self.bins / (CHOICES * self.large).max(1)
    }

    pub fn parts(self) -> impl Iterator<Item = Part> {
        let ranges = Chunks::new(self.bins, self.bins_in_a_part()).iter();
        ranges.enumerate().map(move |(index, bins)| Part {
            index,
            entries: self.most_entries(bins.len()),
            bins,
        })
    }

    pub fn bins_in_steps(self) -> Chunks {
        Chunks::new(self.bins, BINS_IN_A_STEP)
    }

    /// Bernstein's inequality: a count of mean μ passes μ + √(2μt) + 2t/3 with a chance below e^-t.
    fn most_entries(self, bins: usize) -> usize {
        let all = CHOICES * self.large;
        let mean = (all * bins).div_ceil(self.bins);
        let spread = (2 * mean * OVERFLOW_EXPONENT).isqrt() + 1;
        all.min(mean + spread + (2 * OVERFLOW_EXPONENT).div_ceil(3))
    }
}

/// ⌈log₂ count⌉.
pub fn bits_to_number(count: usize) -> usize {
    count.next_power_of_two().ilog2() as usize
}

/// So many random transfers in which the small site chooses.
pub fn chosen_by_small(transfers: usize) -> Demand {
    Demand::random(|chooser| if chooser == SMALL { transfers } else { 0 })
}

/// What the small site sends and then the large one, in one round trip.
#[derive(Clone, Copy)]
pub struct RoundTrip {
    pub requests: usize,
    pub answers: usize,
}
