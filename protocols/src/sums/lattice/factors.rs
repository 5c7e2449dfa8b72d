//! All that a party's columns are made of, read a block at a time.

use std::collections::BTreeMap;
use std::ops::Range;

use super::columns::BlockOfFactors;
use super::sharing::Shares;
use crate::Result;
use crate::io::{Blobs, Chunks};
use crate::lattice::DEGREE;
use crate::sums::rows::Rows;

pub struct Factors<'a> {
    pub slots: usize,
    /// None at a site that is joined, since it has no factor of its own in these slots.
    pub rows: Option<&'a Rows>,
    pub kept: Shares<'a>,
    pub fresh: Shares<'a>,
}

impl Factors<'_> {
    /// The slots of each block after block 0.
    pub fn blocks(&self) -> Chunks {
        Chunks::new(self.slots, DEGREE)
    }

    /// `slots` are a block's.
    pub fn read(&self, blobs: &mut dyn Blobs, slots: Range<usize>) -> Result<BlockOfFactors> {
        let mut shares = BTreeMap::from_iter(self.kept.read(blobs, slots.clone())?);
        shares.extend(self.fresh.read(blobs, slots.clone())?);
        let rows = self.rows.map(|rows| rows.read(blobs, slots.clone()));
        Ok(BlockOfFactors {
            slots: slots.len(),
            rows: rows.transpose()?.unwrap_or_default(),
            fields: self.rows.map_or(0, |rows| rows.length),
            shares,
        })
    }
}
