//! Walker's alias method in integers: a draw from a finite distribution costs one look-up and one comparison.

use num_bigint::{BigInt, BigUint};
use num_rational::BigRational;
use num_traits::{One, Zero};
use serde::{Deserialize, Serialize};

use super::interval::Interval;
use crate::builder::{Builder, Wire};
use crate::integer::Int;

/// A draw picks a column and a number below `2^precision`. Below the column's threshold the outcome is the column,
/// otherwise its alias. The number of columns is a power of two.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct AliasTable {
    precision: usize,
    outcome_bits: usize,
    /// Each column's [row](AliasTable::rows), in as many words as any needs. A session decodes its plan in every turn,
    /// and a study may have hundreds of tables.
    words: Vec<u64>,
}

impl AliasTable {
    /// The table for `probabilities`, which sum to one, and a bound on its total variation from them.
    ///
    /// Every outcome but the first is rounded down, so the first one's excess is the whole distance.
    pub(super) fn new(probabilities: &[Interval], precision: usize) -> (AliasTable, BigRational) {
        let bits = precision + probabilities.len().ilog2() as usize;
        let mut weights: Vec<BigInt> = probabilities.iter().map(|p| p.floor(bits)).collect();
        weights[0] = (BigInt::one() << bits) - weights[1..].iter().sum::<BigInt>();
        let distance =
            BigRational::new(weights[0].clone(), BigInt::one() << bits) - probabilities[0].lower();
        (AliasTable::arrange(weights, precision), distance)
    }

    /// Walker's method: fills each light column up to `2^precision` from a heavy one, which becomes its alias.
    fn arrange(mut weights: Vec<BigInt>, precision: usize) -> AliasTable {
        let columns = weights.len();
        let full = BigInt::one() << precision;
        let (mut light, mut heavy): (Vec<usize>, Vec<usize>) =
            (0..columns).partition(|&at| weights[at] < full);
        let mut thresholds = vec![BigInt::zero(); columns];
        let mut aliases = Vec::from_iter(0..columns);
        while let (Some(column), Some(&donor)) = (light.pop(), heavy.last()) {
            let gap = &full - &weights[column];
            thresholds[column] = weights[column].clone();
            aliases[column] = donor;
            weights[donor] -= gap;
            if weights[donor] < full {
                light.extend(heavy.pop());
            }
        }
        AliasTable::pack(precision, thresholds, aliases)
    }

    fn pack(precision: usize, thresholds: Vec<BigInt>, aliases: Vec<usize>) -> AliasTable {
        let mut table = AliasTable {
            precision,
            outcome_bits: aliases.len().ilog2() as usize,
            words: vec![],
        };
        let row_words = table.row_words();
        for (threshold, alias) in thresholds.into_iter().zip(aliases) {
            let row: BigInt = (threshold << table.outcome_bits) + alias;
            let words = row.iter_u64_digits().chain(std::iter::repeat(0));
            table.words.extend(words.take(row_words));
        }
        table
    }

    pub fn outcome_bits(&self) -> usize {
        self.outcome_bits
    }

    pub fn columns(&self) -> usize {
        1 << self.outcome_bits
    }

    pub fn thresholds(&self) -> Vec<BigInt> {
        self.rows().map(|row| row >> self.outcome_bits).collect()
    }

    pub fn aliases(&self) -> Vec<usize> {
        let lowest_words = self.words.iter().step_by(self.row_words());
        let alias = |word| (word % self.columns() as u64) as usize;
        lowest_words.map(alias).collect()
    }

    /// Each outcome's exact probability, in units of `2^-(precision + outcome_bits)`.
    pub fn weights(&self) -> Vec<BigInt> {
        let mut weights = self.thresholds();
        for (threshold, alias) in self.thresholds().into_iter().zip(self.aliases()) {
            weights[alias] += (BigInt::one() << self.precision) - threshold;
        }
        weights
    }

    /// The bits of one outcome. It takes the column's random bits first, then the number's.
    pub(super) fn draw(&self, builder: &mut Builder) -> Vec<Wire> {
        let column = builder.joint_random(self.outcome_bits);
        let number = Int::new(builder.joint_random(self.precision), false);
        let row = builder.lookup(&column, &Vec::from_iter(self.rows()), self.row_bits());
        let (alias, threshold) = row.split_at(column.len());
        let keep = builder.less(&number, &Int::new(threshold.to_vec(), false));
        column
            .iter()
            .zip(alias)
            .map(|(&own, &other)| builder.mux(keep, own, other))
            .collect()
    }

    /// For each column, its alias in the lowest bits, and above them its threshold.
    fn rows(&self) -> impl Iterator<Item = BigInt> {
        self.words.chunks(self.row_words()).map(|words| {
            let halves = words
                .iter()
                .flat_map(|&word| [word as u32, (word >> u32::BITS) as u32]);
            BigUint::new(halves.collect()).into()
        })
    }

    pub fn row_bits(&self) -> usize {
        self.outcome_bits + self.precision
    }

    fn row_words(&self) -> usize {
        self.row_bits().div_ceil(u64::BITS as usize)
    }
}
