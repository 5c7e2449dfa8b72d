//! Walker's alias method in integers: a draw from a finite distribution costs one look-up and one comparison.

use num_bigint::BigInt;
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
    pub precision: usize,
    pub thresholds: Vec<BigInt>,
    pub aliases: Vec<usize>,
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
        let mut table = AliasTable {
            precision,
            thresholds: vec![BigInt::zero(); columns],
            aliases: (0..columns).collect(),
        };
        while let (Some(column), Some(&donor)) = (light.pop(), heavy.last()) {
            let gap = &full - &weights[column];
            table.thresholds[column] = weights[column].clone();
            table.aliases[column] = donor;
            weights[donor] -= gap;
            if weights[donor] < full {
                light.extend(heavy.pop());
            }
        }
        table
    }

    pub fn outcome_bits(&self) -> usize {
        self.aliases.len().ilog2() as usize
    }

    /// Each outcome's exact probability, in units of `2^-(precision + outcome_bits)`.
    pub fn weights(&self) -> Vec<BigInt> {
        let mut weights = self.thresholds.clone();
        for (threshold, &alias) in self.thresholds.iter().zip(&self.aliases) {
            weights[alias] += (BigInt::one() << self.precision) - threshold;
        }
        weights
    }

    /// The bits of one outcome. It takes the column's random bits first, then the number's.
    pub(super) fn draw(&self, builder: &mut Builder) -> Vec<Wire> {
        let column = builder.joint_random(self.outcome_bits());
        let number = Int::new(builder.joint_random(self.precision), false);
        let rows = self.thresholds.iter().zip(&self.aliases);
        let rows: Vec<BigInt> = rows
            .map(|(threshold, &alias)| (threshold << column.len()) + alias)
            .collect();
        let row = builder.lookup(&column, &rows, column.len() + self.precision);
        let (alias, threshold) = row.split_at(column.len());
        let keep = builder.less(&number, &Int::new(threshold.to_vec(), false));
        column
            .iter()
            .zip(alias)
            .map(|(&own, &other)| builder.mux(keep, own, other))
            .collect()
    }
}
