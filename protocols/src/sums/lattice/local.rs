//! What a party does with its columns alone.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use weft_circuits::Party;

use super::columns::Column;
use super::expansion::{Expansion, Terms};
use super::factors::Factors;
use crate::Result;
use crate::io::Blobs;
use crate::sums::totals::{Term, Totals};

#[derive(Debug, Serialize, Deserialize)]
pub struct Local {
    /// Terms in which the other party has no factor.
    sums: Vec<(Column, Vec<Term>)>,
}

impl Local {
    pub fn new(expansion: &Expansion, terms: &Terms, party: Party) -> Local {
        let sums = terms.local[party.index()].iter();
        let sums = sums.map(|(&number, terms)| (expansion.column(number), terms.clone()));
        Local {
            sums: sums.collect(),
        }
    }

    pub fn add_up(&self, blobs: &mut dyn Blobs, factors: &Factors, totals: &Totals) -> Result<()> {
        if self.sums.is_empty() {
            return Ok(());
        }
        let mut shares = totals.read(blobs)?;
        for slots in factors.blocks().iter() {
            let block = factors.read(blobs, slots)?;
            let sum = |(column, _): &(Column, _)| {
                block.values(column).into_iter().fold(0, u64::wrapping_add)
            };
            let sums: Vec<u64> = self.sums.par_iter().map(sum).collect();
            for ((_, terms), sum) in self.sums.iter().zip(sums) {
                terms.iter().for_each(|term| term.add(&mut shares, sum));
            }
        }
        totals.set(blobs, &shares)
    }
}
