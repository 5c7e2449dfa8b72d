//! Vector oblivious linear evaluation over GF(2^128), from random correlated transfers.
//!
//! For each entry the receiver gets a random u of some bits and a value t, and the sender k = t ⊕ u·Δ. An entry takes one
//! transfer for each bit of u, and no message: u = Σ rᵢ·Xⁱ over their choices, and t and k are such sums of their labels.
//!
//! The field is POLYVAL's, modulo X^128 + X^127 + X^126 + X^121 + 1. Bit i of a number stands for Xⁱ.

use std::ops::Range;

use polyval::Polyval;
use polyval::universal_hash::UniversalHash;
use rayon::prelude::*;

use crate::Result;
use crate::block::Block;
use crate::io::{Blobs, Chunks};
use crate::pair::RandomTransfers;

/// X^128, reduced.
const OVERFLOW: u128 = 1 << 127 | 1 << 126 | 1 << 121 | 1;
/// Entries whose labels are read together: a few megabytes.
const ENTRIES_AT_ONCE: usize = 2048;

/// One party's side. Entries are read by their places, like the transfers that they are made of.
pub struct Vole {
    transfers: RandomTransfers,
    bits: usize,
}

/// The receiver's side of an entry.
pub struct Entry {
    pub u: u128,
    pub t: u128,
}

/// The sender's Δ.
pub struct Delta(Polyval);

impl Delta {
    /// POLYVAL divides each product by X^128, so its key is Δ·X^128.
    fn new(delta: Block) -> Delta {
        let key = (0..u128::BITS).fold(element(delta), |key, _| times_x(key));
        Delta(Polyval::new(&key.to_le_bytes().into()))
    }

    pub fn times(&self, factor: u128) -> u128 {
        let mut product = self.0.clone();
        product.update(&[factor.to_le_bytes().into()]);
        u128::from_le_bytes(product.finalize().into())
    }
}

impl Vole {
    /// `transfers` has `bits` for each entry. `bits` is from 1 to 128.
    pub fn new(transfers: RandomTransfers, bits: usize) -> Vole {
        Vole { transfers, bits }
    }

    pub fn received(&self, blobs: &mut dyn Blobs, entries: Range<usize>) -> Result<Vec<Entry>> {
        let mut received = Vec::with_capacity(entries.len());
        for places in self.places(entries) {
            let labels = self.transfers.received(blobs, places)?.labels;
            received.par_extend(labels.par_chunks(self.bits).map(entry));
        }
        Ok(received)
    }

    /// Each k.
    pub fn sent(&self, blobs: &mut dyn Blobs, entries: Range<usize>) -> Result<Vec<u128>> {
        let mut sent = Vec::with_capacity(entries.len());
        for places in self.places(entries) {
            let labels = self.transfers.sent(blobs, places)?.labels;
            sent.par_extend(labels.par_chunks(self.bits).map(combine));
        }
        Ok(sent)
    }

    /// At the sender.
    pub fn delta(&self, blobs: &mut dyn Blobs) -> Result<Delta> {
        Ok(Delta::new(self.transfers.sent(blobs, 0..0)?.delta))
    }

    fn places(&self, entries: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let place = move |entry: usize| (entries.start + entry) * self.bits;
        let chunks = Chunks::new(entries.len(), ENTRIES_AT_ONCE).iter();
        chunks.map(move |chunk| place(chunk.start)..place(chunk.end))
    }
}

fn element(block: Block) -> u128 {
    u128::from_le_bytes(block.to_bytes())
}

fn times_x(value: u128) -> u128 {
    value << 1 ^ (OVERFLOW & (value >> 127).wrapping_neg())
}

/// Σ labelᵢ·Xⁱ.
fn combine(labels: &[Block]) -> u128 {
    let horner = |sum, &label| times_x(sum) ^ element(label);
    labels.iter().rfold(0, horner)
}

fn entry(labels: &[Block]) -> Entry {
    let with_choice = |u: u128, label: &Block| u << 1 | u128::from(label.colour());
    Entry {
        u: labels.iter().rfold(0, with_choice),
        t: combine(labels),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sets::known_answers::{self, wide};

    #[test]
    fn an_entry_has_its_known_answer() {
        let case = known_answers::of("vole");
        let [delta, u, k, t] = ["delta", "u", "k", "t"].map(|field| wide(&case[field]));
        let block = |value: u128| Block::from_bytes(&value.to_le_bytes());
        let sent = case["sent"].as_array().unwrap().iter();
        let sent = Vec::from_iter(sent.map(|label| block(wide(label))));
        let chosen = |(bit, &label): (usize, &Block)| label ^ block(delta).times(u >> bit & 1 == 1);
        let received = entry(&Vec::from_iter(sent.iter().enumerate().map(chosen)));
        assert_eq!([received.u, received.t, combine(&sent)], [u, t, k]);
        assert_eq!(Delta::new(block(delta)).times(u), t ^ k);
    }
}
