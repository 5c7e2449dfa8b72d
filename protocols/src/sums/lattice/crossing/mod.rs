//! One sheet in each direction. Each party sends its ciphertexts a block at a time, and then its digests.
//!
//! Nothing that a party sends depends on what it receives, so the two streams cross. They go in stretches of blocks,
//! and a party takes its peer's a round's worth behind its own. That bounds what a turn does and what waits in a queue.

use std::ops::Range;

use rayon::prelude::*;
use weft_circuits::Party;

use super::columns::BlockOfFactors;
use super::factors::Factors;
use super::sheet::{Digested, Encrypted, InnerProduct, Messages, Sheet};
use crate::Result;
use crate::io::{Blob, Blobs, Chunks, Flow, Io, Reader, Resumable, Scope, Step};
use crate::lattice::{
    Blinding, DEGREE, Digest, Fraction, Key, Packing, PublicBlock, Rounded, dot_shifted,
};
use crate::random::{Seed, hash};
use crate::sums::engine::Place;

/// The most blocks in a stretch. Unfinished digests are stored once a stretch, which then costs little.
const MAX_STRETCH_BLOCKS: usize = 64;

/// By the party that encrypts.
pub type Sheets = [Sheet; 2];

pub fn flows(sheets: &Sheets, place: Place) -> [Flow; 2] {
    Party::BOTH.map(|party| {
        let own = party.index();
        let peer = party.other().index();
        Flow::new(
            own,
            peer,
            sheets[own].ciphertext_bytes(place) + sheets[peer].digest_bytes(place),
        )
    })
}

pub struct Crossing<'a> {
    pub me: Party,
    pub sheets: &'a Sheets,
    pub place: Place,
    pub factors: &'a Factors<'a>,
    pub public_seed: &'a Seed,
    /// These sheets' own, which is the same in every pass.
    pub scope: Scope,
}

impl Crossing<'_> {
    /// Gives `keep` this party's rounded share of each product, sheet after sheet.
    pub fn run(
        &self,
        io: &mut Io,
        keep: impl FnOnce(&mut dyn Blobs, &[Rounded]) -> Result<()>,
    ) -> Resumable<()> {
        let peer = self.me.other().index();
        io.step("draw secrets", |step| self.draw_secrets(step))?;
        let Schedule { stretches, lag } = self.schedule(io.frame());
        io.for_each("blocks", 0..stretches.count() + lag, |io, tick| {
            if tick < stretches.count() {
                io.step("send", |step| self.send(step, stretches.get(tick)))?;
            }
            let Some(blocks) = tick.checked_sub(lag).map(|stretch| stretches.get(stretch)) else {
                return Ok(());
            };
            let bytes = blocks
                .clone()
                .map(|block| self.peers().block_bytes(self.place, block))
                .sum();
            io.receive("receive", peer, bytes, |step, sent: Vec<u8>| {
                self.take_blocks(step.blobs, blocks, &sent)
            })
        })?;
        io.receive(
            "digests",
            peer,
            self.own().digest_bytes(self.place),
            |step, sent: Vec<u8>| {
                let rounded = self.rounded_shares(step.blobs, &sent)?;
                keep(step.blobs, &rounded)
            },
        )
    }

    /// The sheet in which this party encrypts.
    fn own(&self) -> &Sheet {
        &self.sheets[self.me.index()]
    }

    /// The one in which it hashes.
    fn peers(&self) -> &Sheet {
        &self.sheets[self.me.other().index()]
    }

    /// With block 0.
    fn block_count(&self) -> usize {
        1 + self.factors.blocks().count()
    }

    fn schedule(&self, frame: usize) -> Schedule {
        let block_bytes = self
            .sheets
            .iter()
            .map(|sheet| sheet.block_bytes(self.place, 1))
            .fold(1, usize::max);
        // Half a frame, so that a turn overshoots by no more.
        let size = (frame / (2 * block_bytes)).clamp(1, MAX_STRETCH_BLOCKS);
        let stretches = Chunks::new(self.block_count(), size);
        Schedule {
            stretches,
            lag: stretches
                .count()
                .min(frame.div_ceil(size * block_bytes) + 1),
        }
    }

    /// None for block 0.
    fn read_block(&self, blobs: &mut dyn Blobs, block: usize) -> Result<Option<BlockOfFactors>> {
        let slots = block
            .checked_sub(1)
            .map(|before| self.factors.blocks().get(before));
        slots
            .map(|slots| self.factors.read(blobs, slots))
            .transpose()
    }

    fn draw_secrets(&self, step: &mut Step) -> Result<()> {
        if self.place == Place::First {
            self.seed(true)
                .write(step.blobs, 0, &[step.random.array()])?;
        }
        self.seed(false)
            .write(step.blobs, 0, &[step.random.array()])
    }

    fn seed(&self, is_kept: bool) -> Blob<Seed> {
        self.scope
            .blob(if is_kept { "kept seed" } else { "fresh seed" })
    }

    /// One for each message, and no two alike.
    fn seeds<T>(
        &self,
        blobs: &mut dyn Blobs,
        domain: &str,
        messages: &Messages<T>,
    ) -> Result<Vec<Seed>> {
        let kept = self.seed(true).get(blobs)?;
        let fresh = self.seed(false).get(blobs)?;
        let seed = |at: usize| {
            hash(
                domain,
                &[
                    if at < messages.kept { &kept } else { &fresh },
                    &(at as u64).to_le_bytes(),
                ],
            )
        };
        Ok((0..messages.all.len()).map(seed).collect())
    }

    fn keys(&self, blobs: &mut dyn Blobs) -> Result<Vec<Key>> {
        let seeds = self.seeds(blobs, "weft lattice key", &self.own().ciphertexts)?;
        Ok(seeds.into_par_iter().map(Key::new).collect())
    }

    fn blindings(&self, blobs: &mut dyn Blobs) -> Result<Vec<Blinding>> {
        let seeds = self.seeds(blobs, "weft lattice blinding", &self.peers().digests)?;
        Ok(seeds.into_iter().map(Blinding::new).collect())
    }

    /// Encrypts and hashes some blocks. After the last it sends the digests.
    fn send(&self, step: &mut Step, blocks: Range<usize>) -> Result<()> {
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
            let absorb = |Hashing {
                              digested, digest, ..
                          }: &mut Hashing| {
                let stride = self.peers().stride;
                let blocks = factors.map(|factors| digested.blocks(stride, factors));
                for (public, values) in publics
                    .of(self.me.other())
                    .iter()
                    .zip(blocks.iter().flatten())
                {
                    digest.absorb(public, values);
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

    /// ⟨b, y⟩ so far, for each product of the peer's sheet.
    fn hashers_shares(&self) -> Blob<Fraction> {
        self.scope
            .blob("shares")
            .with_width(self.peers().products().count())
    }

    /// Adds some blocks of the peer's ciphertexts to this party's shares.
    fn take_blocks(&self, blobs: &mut dyn Blobs, blocks: Range<usize>, sent: &[u8]) -> Result<()> {
        let sheet = self.peers();
        let blindings = self.blindings(blobs)?;
        let mut shares = match blocks.start {
            0 => vec![Fraction::default(); sheet.products().count()],
            _ => self.hashers_shares().read(blobs, 0..1)?,
        };
        let mut sent = Reader::new(sent);
        for block in blocks {
            let kept = self.scope.child("kept blocks").blob(block);
            let packing = |encrypted: &Encrypted| sheet.packing(encrypted, block);
            let ciphertexts = self.unpack(blobs, &kept, &mut sent, &sheet.ciphertexts, packing)?;
            let factors = self.read_block(blobs, block)?;
            let products = |(digested, blinding): (&Digested, &Blinding)| -> Vec<Fraction> {
                let hashed = match &factors {
                    None => vec![blinding.first_block()],
                    Some(factors) => digested.blocks(sheet.stride, factors),
                };
                let product = |(column, product): (usize, &InnerProduct)| {
                    let blocks = ciphertexts[product.ciphertext].chunks(DEGREE).zip(&hashed);
                    blocks.map(|(b, y)| dot_shifted(b, y, column)).sum()
                };
                digested.products().map(product).collect()
            };
            let digests = sheet.digests.all.par_iter().zip(&blindings);
            let needed = digests.filter(|(digested, _)| digested.products().next().is_some());
            let parts: Vec<Fraction> = needed.flat_map_iter(products).collect();
            for (share, part) in shares.iter_mut().zip(parts) {
                *share += part;
            }
        }
        sent.finish()?;
        self.hashers_shares().write(blobs, 0, &shares)
    }

    /// −⟨s, d⟩, for each product of this party's sheet.
    fn encrypters_shares(&self, blobs: &mut dyn Blobs, sent: &[u8]) -> Result<Vec<Fraction>> {
        let sheet = self.own();
        let keys = self.keys(blobs)?;
        let mut sent = Reader::new(sent);
        let digests = self.unpack(
            blobs,
            &self.scope.blob("kept digests"),
            &mut sent,
            &sheet.digests,
            |digested| digested.packing,
        )?;
        sent.finish()?;
        let products = |(digested, digest): (&Digested, &Vec<Fraction>)| -> Vec<Fraction> {
            let share = |(column, product): (usize, &InnerProduct)| {
                keys[product.ciphertext].share(digest, column)
            };
            digested.products().map(share).collect()
        };
        Ok(sheet
            .digests
            .all
            .par_iter()
            .zip(&digests)
            .flat_map_iter(products)
            .collect())
    }

    fn rounded_shares(&self, blobs: &mut dyn Blobs, digests: &[u8]) -> Result<Vec<Rounded>> {
        let mut rounded = Vec::new();
        for (encrypter, sheet) in Party::BOTH.into_iter().zip(self.sheets) {
            let shares = if encrypter == self.me {
                self.encrypters_shares(blobs, digests)?
            } else {
                self.hashers_shares().read(blobs, 0..1)?
            };
            let round =
                |((_, product), share)| Rounded::new(share, sheet.ring_of(product), self.me);
            rounded.extend(sheet.products().zip(shares).map(round));
        }
        Ok(rounded)
    }

    /// Every one of some messages of the peer's. The first pass stores the kept ones, and later passes read them back.
    fn unpack<T: Sync>(
        &self,
        blobs: &mut dyn Blobs,
        store: &Blob<u8>,
        sent: &mut Reader,
        messages: &Messages<T>,
        packing: impl Fn(&T) -> Packing,
    ) -> Result<Vec<Vec<Fraction>>> {
        let packings = Vec::from_iter(messages.all.iter().map(packing));
        let (of_kept, of_fresh) = packings.split_at(messages.kept);
        let kept_bytes = of_kept.iter().map(|packing| packing.bytes()).sum();
        let kept = match self.place {
            Place::First => {
                let kept = sent.bytes(kept_bytes)?;
                store.write(blobs, 0, kept)?;
                kept.to_vec()
            }
            Place::Later => store.read(blobs, 0..kept_bytes)?,
        };
        let mut kept = Reader::new(&kept);
        let kept = of_kept.iter().map(|packing| kept.bytes(packing.bytes()));
        let fresh = of_fresh.iter().map(|packing| sent.bytes(packing.bytes()));
        let packed = kept.chain(fresh).collect::<Result<Vec<_>>>()?;
        packings
            .into_par_iter()
            .zip(packed)
            .map(|(packing, bytes)| packing.unpack(bytes))
            .collect()
    }
}

struct Schedule {
    /// Of blocks.
    stretches: Chunks,
    /// How many stretches a party sends before it takes one.
    lag: usize,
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
