//! Where a party keeps its shares of the sites' contributions, and how it reads them back.

use std::ops::Range;

use weft_circuits::Party;

use super::contributions::{Contributions, Operand};
use super::packing::{Columns, bytes_holding};
use super::rows::Rows;
use crate::io::{Blob, Blobs, Scope};
use crate::random::{Seed, expand_part};
use crate::{Result, Site};

/// A party's shares of every operand.
pub struct Operands<'a> {
    pub given: &'a Contributions,
    pub me: Party,
    rows: &'a Rows,
    scope: Scope,
}

impl<'a> Operands<'a> {
    pub fn new(scope: &Scope, given: &'a Contributions, me: Party, rows: &'a Rows) -> Operands<'a> {
        Operands {
            given,
            me,
            rows,
            scope: scope.child("given"),
        }
    }

    /// At the garbler, of a site that has dealt. Its expansion is the shares.
    pub fn seed_from(&self, site: Site) -> Blob<Seed> {
        self.scope.child(site).blob("seed")
    }

    /// In any other case.
    pub fn shares_from(&self, site: Site) -> Blob<u8> {
        self.scope.child(site).blob("shares")
    }

    pub fn read(&self, blobs: &mut dyn Blobs, slots: Range<usize>) -> Result<ChunkOfOperands> {
        let mut given = Vec::from_iter(self.given.sites.iter().map(|_| Columns::default()));
        for site in self.given.givers() {
            given[site] = self.read_given(blobs, site, slots.clone())?;
        }
        let me = self.me.index();
        let is_known = self.given.extent.is_known(me);
        Ok(ChunkOfOperands {
            me,
            slots: slots.len(),
            row_length: self.rows.length,
            rows: if is_known {
                self.rows.read(blobs, slots)?
            } else {
                vec![]
            },
            given,
        })
    }

    /// A column for each factor that the site gives.
    fn read_given(
        &self,
        blobs: &mut dyn Blobs,
        site: Site,
        slots: Range<usize>,
    ) -> Result<Columns> {
        let contribution = &self.given.sites[site];
        let bytes = bytes_holding(contribution.bits(), &slots);
        let packed = if self.me == Party::Garbler && !self.given.extent.is_joined(site) {
            expand_part(&self.seed_from(site).get(blobs)?, &[], bytes)
        } else {
            self.shares_from(site).read(blobs, bytes)?
        };
        let widths = Vec::from_iter(contribution.widths());
        Ok(Columns::unpack(&packed, &widths, slots))
    }
}

/// Those shares for some slots.
pub struct ChunkOfOperands {
    me: Site,
    pub slots: usize,
    row_length: usize,
    rows: Vec<i32>,
    /// By site.
    given: Vec<Columns>,
}

impl ChunkOfOperands {
    /// One for each slot.
    pub fn shares(&self, Operand { factor, column }: &Operand) -> Vec<u64> {
        match column {
            Some(column) => self.given[factor.site].column(*column),
            None if factor.site == self.me => self
                .rows
                .chunks_exact(self.row_length)
                .map(|row| factor.value(row).cast_unsigned())
                .collect(),
            None => vec![0; self.slots],
        }
    }
}
