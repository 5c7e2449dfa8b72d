//! The hash that turns a label into pads, with an AES key for each label (Guo, Katz, Wang, Weng and Yu).
//!
//! Let M(k, y) = AES(k, y) ⊕ y, and S a public random start. Label number i has the hash H(x, i) = M(S ⊕ i, σ(x)).
//! Without Δ, H(x ⊕ Δ, i) looks random even to somebody who has x. An AES call of an attacker's bears on one label
//! alone, so more labels don't help it.
//!
//! A pad of one block is H(x, i). Block j of a longer one is M(H(x, i), S ⊕ i ⊕ 2^64·j), so a guess at that key is
//! also tested against one label alone. docs/ot.md has the bound.

use crate::block::{AES_BATCH, Aes, Block};
use crate::rekeyed::compress;
use crate::simd::vectorised;

/// Labels that are hashed together, in the fastest cache.
const BATCH: usize = 128;
/// A pad of this many blocks keeps AES busy by itself. Shorter ones are made side by side.
const MIN_BLOCKS_ALONE: usize = 30;

/// It counts its labels, so no key serves two. Both parties must therefore hash in the same order.
pub struct LabelHash {
    start: Block,
    /// The next label's number.
    next: u64,
    keys: [Block; BATCH],
}

impl LabelHash {
    /// `start` is random, and this hash's alone.
    pub fn new(start: Block) -> LabelHash {
        LabelHash {
            start,
            next: 0,
            keys: [Block::default(); BATCH],
        }
    }

    /// Fills `pads` with an equal number of blocks for each label.
    pub fn held(&mut self, labels: &[Block], pads: &mut [Block]) {
        self.fill(labels, [Block::default()], [pads]);
    }

    /// Of each label's pad of `each` blocks, only the block at `place`.
    pub fn held_at(&mut self, labels: &[Block], each: usize, place: usize) -> Vec<Block> {
        let numbers = (self.next..).take(labels.len());
        let mut blocks = Vec::from_iter(numbers.map(|number| self.counter(number, place)));
        let mut hashes = labels.to_vec();
        self.held(labels, &mut hashes);
        if each == 1 {
            return hashes;
        }
        compress(&hashes, &mut [&mut blocks]);
        blocks
    }

    /// As `held`, for each label in `own` and for that label ⊕ `delta` in `other`, under the same number.
    pub fn both(&mut self, labels: &[Block], delta: Block, own: &mut [Block], other: &mut [Block]) {
        self.fill(labels, [Block::default(), delta], [own, other]);
    }

    /// The pads of each label ⊕ each offset.
    fn fill<const N: usize>(
        &mut self,
        labels: &[Block],
        offsets: [Block; N],
        pads: [&mut [Block]; N],
    ) {
        let first = self.next;
        match pads[0].len().checked_div(labels.len()) {
            None | Some(0) => {}
            Some(1) => self.hash(labels, offsets, pads),
            Some(each) => {
                let mut hashes = [(); N].map(|()| labels.to_vec());
                self.hash(labels, offsets, hashes.each_mut().map(|keys| &mut keys[..]));
                for (keys, pads) in hashes.iter().zip(pads) {
                    if each < MIN_BLOCKS_ALONE {
                        self.stretch_side_by_side(first, keys, each, pads);
                    } else {
                        self.stretch_one_by_one(first, keys, each, pads);
                    }
                }
            }
        }
    }

    /// H of each label ⊕ each offset, under the next numbers.
    fn hash<const N: usize>(
        &mut self,
        labels: &[Block],
        offsets: [Block; N],
        mut hashes: [&mut [Block]; N],
    ) {
        for (index, labels) in labels.chunks(BATCH).enumerate() {
            let keys = &mut self.keys[..labels.len()];
            let mut planes = hashes
                .each_mut()
                .map(|hashes| &mut hashes[index * BATCH..][..labels.len()]);
            let start = self.start;
            let first = self.next;
            vectorised(
                #[inline(always)]
                || {
                    for (at, key) in keys.iter_mut().enumerate() {
                        *key = start ^ Block([first.wrapping_add(at as u64), 0]);
                    }
                    for (plane, offset) in planes.iter_mut().zip(offsets) {
                        for (input, &label) in plane.iter_mut().zip(labels) {
                            *input = (label ^ offset).sigma();
                        }
                    }
                },
            );
            compress(keys, &mut planes);
            self.next += labels.len() as u64;
        }
    }

    /// `keys` are the hashes of the labels from number `first` on.
    fn stretch_side_by_side(&self, first: u64, keys: &[Block], each: usize, pads: &mut [Block]) {
        const AT_ONCE: usize = 32;
        let mut planes = vec![[Block::default(); AT_ONCE]; each];
        let batches = keys.chunks(AT_ONCE).zip(pads.chunks_mut(AT_ONCE * each));
        for (first, (keys, pads)) in (first..).step_by(AT_ONCE).zip(batches) {
            let mut planes = Vec::from_iter(planes.iter_mut().map(|all| &mut all[..keys.len()]));
            for (place, plane) in planes.iter_mut().enumerate() {
                for (number, block) in (first..).zip(plane.iter_mut()) {
                    *block = self.counter(number, place);
                }
            }
            compress(keys, &mut planes);
            for (place, plane) in planes.iter().enumerate() {
                for (pad, &block) in pads.chunks_exact_mut(each).zip(plane.iter()) {
                    pad[place] = block;
                }
            }
        }
    }

    fn stretch_one_by_one(&self, first: u64, keys: &[Block], each: usize, pads: &mut [Block]) {
        let mut counters = [Block::default(); AES_BATCH];
        for (number, (&key, pad)) in (first..).zip(keys.iter().zip(pads.chunks_exact_mut(each))) {
            let aes = Aes::new(key);
            for (index, blocks) in pad.chunks_mut(AES_BATCH).enumerate() {
                let counters = &mut counters[..blocks.len()];
                for (place, counter) in (index * AES_BATCH..).zip(counters.iter_mut()) {
                    *counter = self.counter(number, place);
                }
                aes.compress(counters, blocks);
            }
        }
    }

    /// What a label's hash encrypts, for one block of a long pad.
    #[inline(always)]
    fn counter(&self, number: u64, place: usize) -> Block {
        self.start ^ Block([number, place as u64])
    }
}
