//! The integer vectors that an update may be, and the field that they are shared in.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use weft_protocols::simd::vectorised;

use crate::CHUNK;
use crate::field::{FIELDS, Field};
use crate::proof::PROJECTIONS;

/// With p at least so many squared windows, a vector whose squared norm wraps round passes a projection at most half
/// of the time.
const SQUARED_WINDOWS_IN_A_MODULUS: u64 = 32;
/// Random rounding adds at most a quarter to each expected square. It exceeds that by so many radii with a
/// probability under e⁻³².
const ROUNDING_MARGIN_RADII: u64 = 12;
/// Rounding may take one such part of the squared radius, which shortens updates by under 7%.
const ROUNDING_PARTS: u64 = 8;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Ball {
    pub field: Field,
    pub length: usize,
    /// B: the most that an update's squares add up to.
    pub squared_radius: u64,
    /// W: the most that a projection may be, either way.
    pub(crate) window: u64,
}

impl Ball {
    /// Those that are fine enough for so many coordinates, from the narrowest field on. An honest proof fails with a
    /// probability under 2^-`failure_bits`.
    pub fn each(length: usize, failure_bits: usize) -> impl Iterator<Item = Ball> {
        let in_field = move |field| Ball::new(field, length, failure_bits);
        FIELDS.into_iter().map(in_field).filter(Ball::is_fine)
    }

    /// A smaller one, such that so many of its points add up to a point of this one. None if that is too coarse.
    pub fn part(&self, parts: usize) -> Option<Ball> {
        let radius = self.squared_radius.isqrt() / parts as u64;
        let part = Ball {
            squared_radius: if parts == 1 {
                self.squared_radius
            } else {
                radius.pow(2)
            },
            ..*self
        };
        part.is_fine().then_some(part)
    }

    fn is_fine(&self) -> bool {
        self.rounding_allowance() <= self.squared_radius / ROUNDING_PARTS
    }

    /// A projection leaves the window with a probability under 2·exp(−W²/B), and ln 2 < 0.7.
    fn new(field: Field, length: usize, failure_bits: usize) -> Ball {
        let window = (field.modulus() / SQUARED_WINDOWS_IN_A_MODULUS).isqrt();
        let bits_of_all_tails = u64::from((2 * PROJECTIONS).next_power_of_two().ilog2());
        let bits_of_a_tail = failure_bits as u64 + bits_of_all_tails;
        Ball {
            field,
            length,
            squared_radius: 10 * window.pow(2) / (7 * bits_of_a_tail),
            window,
        }
    }

    fn rounding_allowance(&self) -> u64 {
        (self.length as u64).div_ceil(4) + ROUNDING_MARGIN_RADII * self.radius()
    }

    /// Rounded up.
    pub fn radius(&self) -> u64 {
        self.squared_radius.isqrt() + 1
    }

    /// The norm that an update at its clipping bound has before rounding.
    pub fn usable_radius(&self) -> f64 {
        ((self.squared_radius - self.rounding_allowance()) as f64).sqrt()
    }

    pub fn contains(&self, vector: &[i32]) -> bool {
        // One coordinate of this size is outside already, and a chunk of them can't overflow.
        let outside = self.radius() as u32;
        let squares = |chunk: &[i32]| {
            vectorised(
                #[inline(always)]
                || {
                    let square = |value: &i32| u64::from(value.unsigned_abs().min(outside)).pow(2);
                    u128::from(chunk.iter().map(square).sum::<u64>())
                },
            )
        };
        vector.chunks(CHUNK).map(squares).sum::<u128>() <= self.squared_radius.into()
    }

    pub(crate) fn chunks(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let length = self.length;
        (0..length)
            .step_by(CHUNK)
            .map(move |start| start..length.min(start + CHUNK))
    }
}
