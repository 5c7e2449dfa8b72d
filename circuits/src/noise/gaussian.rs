//! The discrete Gaussian, P(k) ∝ exp(−k²/2v), with no rejection.
//!
//! A narrow one is a table of magnitudes and a sign. A wide one is x + 8·X′, with x of parameter v₁ and X′ of
//! v₂ = (v − v₁)/64. That sum is P(k) ∝ exp(−k²/2v)·Σ_y exp(−(y − c_k)²/2v₃), where v₃ = v₁v₂/v, and by Poisson
//! summation the second factor is constant to within 1 ± η, η = 2·Σ_{n≥1} exp(−2π²v₃n²). docs/noise.md has the rest.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{One, Zero};

use super::alias::AliasTable;
use super::interval::{GUARD_BITS, Interval, power_of_half, ratio};
use crate::builder::{Builder, Goal};
use crate::integer::Int;

/// Each level multiplies the terms above it by 2^this, and so their variance by the gain.
const LEVEL_SHIFT: usize = 3;
const LEVEL_GAIN: u64 = 1 << (2 * LEVEL_SHIFT);

/// A variance as a top term and some levels below it.
pub(super) struct Split {
    pub levels: usize,
    top_variance: BigRational,
}

impl Split {
    pub fn new(variance: &BigRational, precision: usize) -> Split {
        let v1 = level_variance(precision);
        let mut v = variance.clone();
        let mut levels = 0;
        while v >= &v1 * ratio(2, 1) {
            v = (&v - &v1) / ratio(LEVEL_GAIN, 1);
            levels += 1;
        }
        Split {
            levels,
            top_variance: v,
        }
    }

    /// The top term's table and, if there are levels, theirs; and a bound on the distance of a draw.
    pub fn tables(&self, precision: usize) -> (Vec<AliasTable>, BigRational) {
        let (top, mut distance) = magnitudes(&self.top_variance, precision);
        let mut tables = vec![top];
        if self.levels > 0 {
            let (table, of_term) = level_magnitudes(precision);
            tables.push(table);
            // η/(1 − η) is below three times the first term of η's series, which v₁ makes at most 2^-precision.
            let of_sum = power_of_half(precision) * ratio(3, 1);
            distance += (of_term + of_sum) * ratio(self.levels as u64, 1);
        }
        (tables, distance)
    }
}

/// v₁. With v ≥ 2·v₁, v₃ is at least v₁/128, and exp(−2π²·v₁/128) < 2^-precision since 128·ln 2/2π² < 4.5.
fn level_variance(precision: usize) -> BigRational {
    ratio(9 * precision as u64, 2)
}

/// [`magnitudes`] for v₁. All of a study's samplers have the same, so a process makes it once.
fn level_magnitudes(precision: usize) -> (AliasTable, BigRational) {
    static MADE: Mutex<BTreeMap<usize, (AliasTable, BigRational)>> = Mutex::new(BTreeMap::new());
    let mut made = MADE.lock().unwrap_or_else(PoisonError::into_inner);
    made.entry(precision)
        .or_insert_with(|| magnitudes(&level_variance(precision), precision))
        .clone()
}

/// A table of |X|, cut where the tail is negligible, and its distance from the uncut distribution.
fn magnitudes(variance: &BigRational, precision: usize) -> (AliasTable, BigRational) {
    let working = precision + GUARD_BITS;
    let decay = |square: u64| Interval::exp_neg(&(ratio(square, 2) / variance), working);
    let columns = columns(variance, precision);
    // The discrete Gaussian is subgaussian: P(|X| ≥ n) ≤ 2·exp(−n²/2v).
    let tail = decay(columns * columns).upper() * ratio(2, 1);

    // From k − 1 to k, the mass falls by exp(−(2k − 1)/2v).
    let step_ratio = decay(2);
    let mut step = decay(1);
    let mut masses = vec![Interval::integer(1, working)];
    let mut total = masses[0].clone();
    let mut both_signs = Interval::integer(2, working);
    for _ in 1..columns {
        both_signs = both_signs.times(&step);
        step = step.times(&step_ratio);
        total = total.plus(&both_signs);
        masses.push(both_signs.clone());
    }
    let probabilities: Vec<Interval> = masses.iter().map(|mass| mass.over(&total)).collect();
    let (table, rounding) = AliasTable::new(&probabilities, precision);
    (table, rounding + tail)
}

/// The least power of two n with 2·exp(−n²/2v) ≤ 2^-precision.
fn columns(variance: &BigRational, precision: usize) -> u64 {
    let above_ln_2 = ratio(7, 10);
    let least_exponent = above_ln_2 * ratio(precision as u64 + 1, 1);
    let mut columns = 1;
    while ratio(columns * columns, 2) / variance < least_exponent {
        columns *= 2;
    }
    columns
}

/// The table of each term, from the most significant.
fn terms(tables: &[AliasTable], levels: usize) -> impl Iterator<Item = &AliasTable> {
    (0..=levels).map(|level| &tables[level.min(1)])
}

/// For each table, how far each of its terms is shifted in a draw.
pub(super) fn shifts(levels: usize) -> [Vec<usize>; 2] {
    let of_levels = (0..levels).map(|level| level * LEVEL_SHIFT);
    [vec![levels * LEVEL_SHIFT], of_levels.collect()]
}

/// Numbers that add up to one draw.
pub(super) fn addends(tables: &[AliasTable], levels: usize, builder: &mut Builder) -> Vec<Int> {
    let mut addends: Vec<Int> = Vec::new();
    for table in terms(tables, levels) {
        let magnitude = Int::new(table.draw(builder), false);
        let negative = builder.joint_random(1)[0];
        for addend in &mut addends {
            *addend = addend.shift_left(LEVEL_SHIFT);
        }
        match builder.goal() {
            Goal::FewestGates => {
                let higher = addends.pop().unwrap_or(Int::constant(&BigInt::zero()));
                addends.push(builder.add_or_subtract(negative, &higher, &magnitude));
            }
            // −m is m's complement plus one. No carry runs until all the terms are there.
            Goal::FewestRounds => {
                addends.push(builder.complement_if(negative, &magnitude));
                addends.push(Int::from_bit(negative));
            }
        }
    }
    addends
}

/// The largest absolute value of a draw.
pub(super) fn reach(tables: &[AliasTable], levels: usize) -> BigInt {
    terms(tables, levels).fold(BigInt::zero(), |sum, table| {
        (sum << LEVEL_SHIFT) + table.columns() - BigInt::one()
    })
}
