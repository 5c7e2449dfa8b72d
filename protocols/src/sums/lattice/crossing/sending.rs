//! A party's messages: ciphertexts of its own sheet's columns, and digests of those of its peer's sheet.

use std::ops::Range;

use rayon::prelude::*;
use weft_circuits::Party;

use super::Crossing;
use crate::Result;
use crate::io::{Blob, Blobs, Step};
use crate::lattice::{DEGREE, Digest, Key, PublicBlock, Stride};
use crate::sums::lattice::columns::BlockOfFactors;
use crate::sums::lattice::sheet::{Digested, Encrypted};

impl Crossing<'_> {
    /// Encrypts and hashes some blocks. After the last it sends the digests.
    pub(super) fn send(&self, step: &mut Step, blocks: Range<usize>) -> Result<()> {
        let keys = self.keys(step.blobs)?;
        let encrypted = Vec::from_iter(self.own().ciphertexts.sent(self.place));
        let mut digests = self.resume_digests(step.blobs, blocks.start)?;
        for block in blocks.clone() {
            let factors = self.read_block(step.blobs, block)?;
            let factors = factors.as_ref();
            let publics = self.public_blocks(block, factors);
            let encrypt = |&(at, encrypted): &(usize, &Encrypted)| {
                self.encrypt(&keys[at], encrypted, factors, publics.of(self.me))
            };
            let absorb = |hashing: &mut Hashing| {
                if let Some(factors) = factors {
                    hashing.absorb(self.peers().stride, factors, publics.of(self.me.other()));
                }
            };
            let (ciphertexts, ()) = rayon::join(
                || encrypted.par_iter().map(encrypt).collect::<Vec<_>>(),
                || digests.par_iter_mut().for_each(absorb),
            );
            step.send(self.me.other().index(), &ciphertexts.concat())?;
        }
        if blocks.end == self.block_count() {
            self.send_digests(step, digests)
        } else {
            self.suspend_digests(step.blobs, &digests)
        }
    }

    /// The a_j for a block of slots.
    fn public_blocks(&self, block: usize, factors: Option<&BlockOfFactors>) -> PublicBlocks {
        let slots = factors.map_or(1, |factors| factors.slots);
        let [first, second] = self.sheets.each_ref().map(|sheet| {
            let start = sheet.polynomials(block).start;
            start..start + slots.div_ceil(sheet.stride.slots())
        });
        let make = |indices: Range<usize>| {
            let each = indices.into_par_iter();
            each.map(|index| PublicBlock::new(self.public_seed, index))
                .collect()
        };
        PublicBlocks {
            second: (second != first).then(|| make(second)),
            first: make(first),
        }
    }

    /// A block of slots of one column. Block 0 has no factors.
    fn encrypt(
        &self,
        key: &Key,
        Encrypted { column, widths }: &Encrypted,
        factors: Option<&BlockOfFactors>,
        publics: &[PublicBlock],
    ) -> Vec<u8> {
        let Some(factors) = factors else {
            return key.encrypt(&publics[0], *widths, &[]);
        };
        let stride = self.own().stride;
        let values = factors.values(column);
        let blocks = publics.par_iter().zip(values.par_chunks(stride.slots()));
        let encrypt =
            |(public, values)| key.encrypt(public, *widths, &stride.interleave(&[values]));
        blocks.map(encrypt).collect::<Vec<_>>().concat()
    }

    fn unfinished(&self) -> Blob<[u32; 4]> {
        self.scope.blob("unfinished digests").with_width(DEGREE)
    }

    /// As they were before this block.
    fn resume_digests(&self, blobs: &mut dyn Blobs, block: usize) -> Result<Vec<Hashing<'_>>> {
        let mut digests = Vec::new();
        for (record, (place, digested)) in self.peers().digests.sent(self.place).enumerate() {
            let digest = match block {
                0 => Digest::default(),
                _ => Digest::resume(&self.unfinished().read(blobs, record..record + 1)?),
            };
            digests.push(Hashing {
                place,
                digested,
                digest,
            });
        }
        Ok(digests)
    }

    fn suspend_digests(&self, blobs: &mut dyn Blobs, digests: &[Hashing]) -> Result<()> {
        let mut records = digests.iter().enumerate();
        records.try_for_each(|(record, hashing)| {
            self.unfinished()
                .write(blobs, record, &hashing.digest.suspend())
        })
    }

    fn send_digests(&self, step: &mut Step, digests: Vec<Hashing>) -> Result<()> {
        let blindings = self.blindings(step.blobs)?;
        let first = PublicBlock::new(self.public_seed, 0);
        let finish = |it: Hashing| {
            it.digest
                .finish(&first, &blindings[it.place], it.digested.packing)
        };
        let digests: Vec<Vec<u8>> = digests.into_par_iter().map(finish).collect();
        step.send(self.me.other().index(), &digests.concat())
    }
}

/// By the party that encrypts. The second's are the first's unless their strides differ.
struct PublicBlocks {
    first: Vec<PublicBlock>,
    second: Option<Vec<PublicBlock>>,
}

impl PublicBlocks {
    fn of(&self, encrypter: Party) -> &[PublicBlock] {
        let second = self
            .second
            .as_ref()
            .filter(|_| encrypter == Party::Evaluator);
        second.unwrap_or(&self.first)
    }
}

/// A digest that is being made.
struct Hashing<'a> {
    /// In its sheet.
    place: usize,
    digested: &'a Digested,
    digest: Digest,
}

impl Hashing<'_> {
    fn absorb(&mut self, stride: Stride, factors: &BlockOfFactors, publics: &[PublicBlock]) {
        for (public, values) in publics.iter().zip(self.digested.blocks(stride, factors)) {
            self.digest.absorb(public, &values);
        }
    }
}
