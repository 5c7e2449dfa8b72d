//! For each bin, shares of its id's slot: that in the cell if the cell's check is zero, and otherwise the spare.

use std::ops::Range;

use weft_circuits::layered::Layered;
use weft_circuits::{Builder, Party, Wire};

use super::packed::unpack;
use super::sizes::{SMALL, Sizes};
use crate::Result;
use crate::bits::BitWriter;
use crate::boolean::{Rounds, Schedule, Task, Work, evaluation};
use crate::io::{Blob, Blobs};

pub fn schedule(sizes: Sizes) -> Schedule {
    Schedule::new(vec![Task::new(sizes.bins, &rounds(sizes))])
}

/// The small site chooses in all the other transfers, so this way only that direction needs many.
fn rounds(sizes: Sizes) -> Rounds {
    evaluation(Layered::favouring(SMALL, |builder| {
        let slot = shared(builder, sizes.slot_bits());
        let check = shared(builder, sizes.check_bits());
        let spare = shared(builder, sizes.slot_bits());
        let is_unmatched = builder.any(&check);
        let select = |(spare, slot)| builder.mux(is_unmatched, spare, slot);
        spare.into_iter().zip(slot).map(select).collect()
    }))
}

/// The next bits of which each party puts in its shares.
fn shared(builder: &mut Builder, bits: usize) -> Vec<Wire> {
    let [first, second] = Party::BOTH.map(|party| builder.inputs(party, bits));
    let shares = first.into_iter().zip(second);
    shares
        .map(|(first, second)| builder.xor(first, second))
        .collect()
}

/// Each blob has one site's share for each bin.
pub struct Selection<'a> {
    pub sizes: Sizes,
    pub cells: &'a Blob<u128>,
    pub spares: &'a Blob<u32>,
    pub selected: &'a Blob<u32>,
}

impl Work for Selection<'_> {
    fn rounds(&self, _: usize) -> Rounds {
        rounds(self.sizes)
    }

    fn inputs(&self, blobs: &mut dyn Blobs, _: usize, bins: Range<usize>) -> Result<Vec<u8>> {
        let cells = self.cells.read(blobs, bins.clone())?;
        let spares = self.spares.read(blobs, bins)?;
        let cell_bits = self.sizes.cell_bits();
        let slot_bits = self.sizes.slot_bits();
        let mut bits = BitWriter::default();
        for (cell, spare) in cells.into_iter().zip(spares) {
            bits.push_wide(cell, cell_bits);
            bits.push(spare.into(), slot_bits);
        }
        Ok(bits.finish())
    }

    fn store(
        &self,
        blobs: &mut dyn Blobs,
        _: usize,
        bins: Range<usize>,
        shares: &[u8],
    ) -> Result<()> {
        let shares = unpack(shares, self.sizes.slot_bits()).take(bins.len());
        self.selected
            .write(blobs, bins.start, &Vec::from_iter(shares))
    }
}
