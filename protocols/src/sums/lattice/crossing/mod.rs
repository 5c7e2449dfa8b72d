//! One sheet in each direction. Each party sends its ciphertexts a block at a time, and then its digests.
//!
//! Nothing that a party sends depends on what it receives, so the two streams cross. They go in stretches of blocks,
//! and a party takes its peer's a round's worth behind its own. That bounds what a turn does and what waits in a queue.

mod receiving;
mod sending;

use rayon::prelude::*;
use weft_circuits::Party;

use super::columns::BlockOfFactors;
use super::factors::Factors;
use super::sheet::{Messages, Sheet};
use crate::Result;
use crate::io::{Blob, Blobs, Chunks, Flow, Io, Resumable, Scope, Step};
use crate::lattice::{Blinding, Key, Rounded};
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
}

struct Schedule {
    /// Of blocks.
    stretches: Chunks,
    /// How many stretches a party sends before it takes one.
    lag: usize,
}
