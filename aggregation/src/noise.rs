//! Discrete Gaussian noise that one site draws alone, from the very tables that circuits use.

use num_bigint::{BigInt, Sign};
use weft_circuits::Range;
use weft_circuits::noise::{AliasTable, Noise, NoiseError, Sampler};
use weft_protocols::random::Seed;

use crate::stream::Stream;

/// A draw takes one word of random bits for each term: a column, a sign, and the head of a uniform number. The
/// number's tail is drawn only if the head ties with the threshold's.
struct Table {
    column_bits: usize,
    tail_bits: usize,
    columns: Vec<Column>,
    threshold_tails: Vec<BigInt>,
}

#[derive(Clone, Copy)]
struct Column {
    threshold_head: u32,
    alias: u32,
}

impl Table {
    fn new(table: &AliasTable) -> Table {
        let column_bits = table.outcome_bits();
        let head_bits = u32::BITS as usize - 1 - column_bits;
        let tail_bits = table.row_bits() - column_bits - head_bits;
        let thresholds = table.thresholds();
        let head = |threshold: &BigInt| threshold >> tail_bits;
        let column = |(threshold, alias)| Column {
            threshold_head: head(threshold).iter_u32_digits().next().unwrap_or(0),
            alias: alias as u32,
        };
        let tail = |threshold| threshold - (head(threshold) << tail_bits);
        Table {
            column_bits,
            tail_bits,
            columns: thresholds.iter().zip(table.aliases()).map(column).collect(),
            threshold_tails: thresholds.iter().map(tail).collect(),
        }
    }

    /// `tail` gives so many uniform bits.
    #[inline]
    fn draw(&self, word: u32, tail: impl FnOnce(usize) -> BigInt) -> i64 {
        let place = word % (1 << self.column_bits);
        let sign = 1 - 2 * i64::from(word >> self.column_bits & 1);
        let head = word >> (self.column_bits + 1);
        let column = self.columns[place as usize];
        let mut is_kept = head < column.threshold_head;
        if head == column.threshold_head {
            is_kept = tail(self.tail_bits) < self.threshold_tails[place as usize];
        }
        sign * i64::from(std::hint::select_unpredictable(
            is_kept,
            place,
            column.alias,
        ))
    }
}

fn uniform(stream: &mut Stream, bits: usize) -> BigInt {
    let bytes = bits.div_ceil(8);
    BigInt::from_bytes_le(Sign::Plus, stream.bytes(bytes)) >> (8 * bytes - bits)
}

pub struct Dealer {
    /// Each table, and how far each of its terms is shifted.
    terms: Vec<(Table, Vec<usize>)>,
    /// Of any draw.
    pub(crate) range: Range,
}

impl Dealer {
    /// So many `draws` together are within 2^-`distance_bits` of `noise`, a Gaussian whose σ is below 2^52. There are at
    /// least 32 such bits.
    pub fn new(noise: &Noise, draws: usize, distance_bits: usize) -> Result<Dealer, NoiseError> {
        let sampler = Sampler::new(noise, draws, distance_bits)?;
        let terms = sampler
            .terms()
            .into_iter()
            .map(|term| (Table::new(&term.sampler.tables[0]), term.shifts));
        Ok(Dealer {
            terms: terms.collect(),
            range: sampler.range(),
        })
    }

    /// Each `place` has its own draws.
    pub fn draw(&self, seed: &Seed, place: usize, count: usize) -> Vec<i64> {
        let mut words = Stream::new(seed, "noise", place);
        let mut tails = Stream::new(seed, "noise tails", place);
        let mut draws = vec![0; count];
        for (table, shifts) in &self.terms {
            for shift in shifts {
                let words: &[u32] = bytemuck::cast_slice(words.bytes(size_of::<u32>() * count));
                for (draw, &word) in draws.iter_mut().zip(words) {
                    *draw += table.draw(word, |bits| uniform(&mut tails, bits)) << shift;
                }
            }
        }
        draws
    }
}

#[cfg(test)]
mod tests {
    use weft_circuits::noise::ratio;

    use super::*;

    /// No sample is large enough to see a tie go wrong.
    #[test]
    fn a_column_is_kept_exactly_below_its_threshold() {
        let noise = Noise::Gaussian { sigma: ratio(9, 1) };
        let exact = &Sampler::new(&noise, 1, 64).unwrap().tables[0];
        let table = Table::new(exact);
        let outcome = |place: usize, number: BigInt| {
            let head = &number >> table.tail_bits;
            let tail = number - (&head << table.tail_bits);
            let word = u32::try_from(head).unwrap() << (table.column_bits + 1) | place as u32;
            table.draw(word, |_| tail) as usize
        };
        let mut mixed = 0;
        for (place, threshold) in exact.thresholds().into_iter().enumerate() {
            assert_eq!(outcome(place, threshold.clone()), exact.aliases()[place]);
            if threshold.sign() == Sign::Plus {
                assert_eq!(outcome(place, threshold - 1), place);
                mixed += 1;
            }
        }
        assert!(mixed > 50);
    }
}
