//! Where a party keeps its XOR shares of the joints' results.

use std::ops::Range;

use crate::Result;
use crate::bits::{BitReader, BitWriter};
use crate::io::{Blob, Blobs, Scope};
use crate::sums::packing::Columns;

pub struct JointResults<'a> {
    widths: &'a [usize],
    /// Of all results for one slot.
    bits: usize,
    /// A record of whole bytes for each slot.
    shares: Blob<u8>,
}

impl<'a> JointResults<'a> {
    pub(super) fn new(scope: &Scope, widths: &'a [usize]) -> JointResults<'a> {
        let bits: usize = widths.iter().sum();
        JointResults {
            widths,
            bits,
            shares: scope.blob("results").with_width(bits.div_ceil(8)),
        }
    }

    /// A column for each result.
    pub fn read(&self, blobs: &mut dyn Blobs, slots: Range<usize>) -> Result<Columns> {
        if self.widths.is_empty() {
            return Ok(Columns::default());
        }
        let records = self.shares.read(blobs, slots.clone())?;
        Ok(Columns::unpack(
            &records,
            &[self.widths, &[self.padding()]].concat(),
            slots,
        ))
    }

    /// One result's shares.
    pub(super) fn column(
        &self,
        blobs: &mut dyn Blobs,
        result: usize,
        slots: Range<usize>,
    ) -> Result<Vec<u64>> {
        let start = self.widths[..result].iter().sum();
        let records = self.shares.read(blobs, slots)?;
        let share = |record| BitReader::at(record, start).take(self.widths[result]);
        Ok(records
            .chunks_exact(self.bits.div_ceil(8))
            .map(share)
            .collect())
    }

    /// `packed` has all results of one slot after another, with no padding.
    pub(super) fn write(
        &self,
        blobs: &mut dyn Blobs,
        slots: Range<usize>,
        packed: &[u8],
    ) -> Result<()> {
        let mut reader = BitReader::new(packed);
        let mut records = BitWriter::default();
        for _ in slots.clone() {
            records.copy(&mut reader, self.bits);
            records.push(0, self.padding());
        }
        self.shares.write(blobs, slots.start, &records.finish())
    }

    fn padding(&self) -> usize {
        self.bits.next_multiple_of(8) - self.bits
    }
}
