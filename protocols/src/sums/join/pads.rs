//! The pads of a series. Bits 128·b to 128·b + 127 of a slot's pad are AES of its number, under a site's b-th key.
//!
//! The site draws its keys afresh whenever a series starts. Each use of a pad has its own bits, which the plan fixes.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};
use weft_circuits::layered::Layered;
use weft_circuits::{AES_BITS, AES_DIAGONAL, Builder, Party, Wire};

use crate::bits::{BitReader, BitWriter};
use crate::block::{Aes, Block};
use crate::boolean::{Rounds, Schedule, Task, Work, built, evaluation};
use crate::io::{Blob, Blobs, Flow, Io, Message, Resumable, Scope, Traffic};
use crate::pair::{Demand, Transfers};
use crate::{EVALUATOR, GARBLER, PAIR, Result, Site, party_of};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct PadKey {
    key: Block,
    /// It is added to each input. If all keys had the same inputs, one guess would be tried against them all.
    offset: Block,
}

/// How many bits of each site's pads are given out so far.
pub struct PadBits(Vec<usize>);

impl PadBits {
    pub fn new(sites: usize) -> PadBits {
        PadBits(vec![0; sites])
    }

    /// No two calls give the same bit.
    pub fn take(&mut self, site: Site, count: usize) -> Range<usize> {
        let start = self.0[site];
        self.0[site] += count;
        start..start + count
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Pads {
    anchor: Party,
    /// By site.
    keys: Vec<usize>,
    /// A task for each key of each site.
    schedule: Schedule,
    pub and_gates: u64,
}

impl Pads {
    /// For an anchor with this many slots.
    pub fn plan(anchor: Party, slots: usize, bits: PadBits) -> Pads {
        let keys = Vec::from_iter(bits.0.iter().map(|bits| bits.div_ceil(AES_BITS)));
        let circuits = Vec::from_iter(each_key(&keys).map(|(site, _)| circuit(anchor, site)));
        let and_gates: usize = circuits.iter().map(|circuit| circuit.and_gates).sum();
        let task = |circuit| Task::new(slots, &evaluation(circuit));
        Pads {
            anchor,
            keys,
            schedule: Schedule::new(circuits.into_iter().map(task).collect()),
            and_gates: (slots * and_gates) as u64,
        }
    }

    pub fn demand(&self) -> Demand {
        self.schedule.demand()
    }

    /// Without the set-up of transfers.
    pub fn traffic(&self) -> Traffic {
        let shares = |(site, keys)| PAIR.map(|to| Flow::new(site, to, Vec::<PadKey>::length(keys)));
        let mut traffic = Traffic::default();
        traffic.prelude(self.dealers().into_iter().flat_map(shares));
        traffic.then(&self.schedule.traffic())
    }

    /// Every site's first part. A further site also deals its keys to the pair.
    pub fn draw_keys(&self, io: &mut Io, store: &PadStore) -> Resumable<()> {
        let me = io.me();
        if self.keys[me] == 0 {
            return Ok(());
        }
        io.step("draw keys", |step| {
            let length = Vec::<PadKey>::length(self.keys[me]);
            let keys = step.random.bytes(length);
            if party_of(me).is_none() {
                let masks = step.random.bytes(length);
                let masked = keys.iter().zip(&masks).map(|(key, mask)| key ^ mask);
                step.send(EVALUATOR, &Vec::from_iter(masked))?;
                step.send(GARBLER, &masks)?;
            }
            let keys: Vec<PadKey> = bytemuck::pod_collect_to_vec(&keys);
            store.keys(me).write(step.blobs, 0, &keys)
        })
    }

    /// Gives a party its shares of the pads of the anchor's `slots`.
    pub fn evaluate(
        &self,
        io: &mut Io,
        transfers: Transfers,
        store: &PadStore,
        slots: &Blob<u32>,
    ) -> Resumable<()> {
        let dealers = self.dealers();
        io.gather("accept keys", &dealers, |step, shares: Vec<Vec<PadKey>>| {
            let mut each = dealers.iter().zip(shares);
            each.try_for_each(|(&(site, _), shares)| store.keys(site).write(step.blobs, 0, &shares))
        })?;
        let work = Encrypting {
            anchor: self.anchor,
            me: transfers.me(),
            tasks: each_key(&self.keys).collect(),
            store,
            slots,
        };
        io.within("pads", |io| self.schedule.run(io, transfers, &work))
    }

    /// The further sites that have keys, and how many.
    fn dealers(&self) -> Vec<(Site, usize)> {
        let counts = self.keys.iter().copied().enumerate().skip(PAIR.len());
        counts.filter(|&(_, count)| count > 0).collect()
    }
}

/// Each site with the number of each of its keys.
fn each_key(counts: &[usize]) -> impl Iterator<Item = (Site, usize)> {
    let of_site = |(site, &count): (Site, &usize)| (0..count).map(move |key| (site, key));
    counts.iter().enumerate().flat_map(of_site)
}

/// Where a site keeps keys and pads between the passes of a series.
pub struct PadStore(Scope);

impl PadStore {
    pub fn new(scope: &Scope) -> PadStore {
        PadStore(scope.child("pad store"))
    }

    /// The [`join_pads`] of the site that has the keys.
    pub(super) fn own(
        &self,
        blobs: &mut dyn Blobs,
        me: Site,
        bits: &Range<usize>,
        slots: Range<usize>,
    ) -> Result<Vec<u8>> {
        let keys = self.keys(me).read(blobs, 0..keys_behind(bits).end)?;
        Ok(join_pads(&keys, bits, slots))
    }

    /// A party's shares of those of the anchor's slots, of which there are so many.
    pub(super) fn shares(
        &self,
        blobs: &mut dyn Blobs,
        site: Site,
        bits: &Range<usize>,
        slots: usize,
    ) -> Result<Vec<u8>> {
        let blocks = keys_behind(bits).map(|key| self.blocks(site, key).read(blobs, 0..slots));
        Ok(pack(&blocks.collect::<Result<Vec<_>>>()?, bits))
    }

    /// The site's own, or a party's shares of a further site's.
    fn keys(&self, site: Site) -> Blob<PadKey> {
        self.0.child(site).blob("keys")
    }

    /// A party's shares, for each of the anchor's slots.
    fn blocks(&self, site: Site, key: usize) -> Blob<Block> {
        self.0.child(site).blob(key)
    }
}

/// Some bits of the pads of some slots, one slot after another. `keys` must reach the last of those bits.
pub fn join_pads(keys: &[PadKey], bits: &Range<usize>, slots: Range<usize>) -> Vec<u8> {
    let inputs = Vec::from_iter(slots.map(|slot| input_block(slot as u32)));
    let encrypt = |&PadKey { key, offset }: &PadKey| {
        let inputs = Vec::from_iter(inputs.iter().map(|&input| input ^ offset));
        let mut blocks = inputs.clone();
        Aes::new(key).encrypt(&inputs, &mut blocks);
        blocks
    };
    pack(
        &Vec::from_iter(keys[keys_behind(bits)].iter().map(encrypt)),
        bits,
    )
}

fn keys_behind(bits: &Range<usize>) -> Range<usize> {
    bits.start / AES_BITS..bits.end.div_ceil(AES_BITS)
}

/// `by_key` has every slot's block, for each of the keys behind `bits`.
fn pack(by_key: &[Vec<Block>], bits: &Range<usize>) -> Vec<u8> {
    let mut packed = BitWriter::default();
    for slot in 0..by_key.first().map_or(0, Vec::len) {
        for (key, blocks) in keys_behind(bits).zip(by_key) {
            let start = bits.start.max(key * AES_BITS);
            let end = bits.end.min((key + 1) * AES_BITS);
            let block = blocks[slot].to_bytes();
            packed.copy(&mut BitReader::at(&block, start % AES_BITS), end - start);
        }
    }
    packed.finish()
}

/// The slot's four bytes are on the diagonal, and the others zero.
fn input_block(slot: u32) -> Block {
    let mut block = [0; Block::BYTES];
    for (place, byte) in AES_DIAGONAL.into_iter().zip(slot.to_le_bytes()) {
        block[place] = byte;
    }
    Block::from_bytes(&block)
}

/// A party has its own key, and a share of a further site's.
fn has_key(party: Party, site: Site) -> bool {
    site != party.other().index()
}

fn circuit(anchor: Party, site: Site) -> Arc<Layered> {
    let holders = Party::BOTH.map(|party| has_key(party, site));
    built::layered(&("pad", anchor.index(), holders), || {
        Layered::build(|builder| pad_block(builder, anchor, site))
    })
}

/// A party's inputs are its share of the [`PadKey`], if it has one, and at the anchor the slot.
fn pad_block(builder: &mut Builder, anchor: Party, site: Site) -> Vec<Wire> {
    let mut key = [Wire::FALSE; AES_BITS];
    let mut block = [Wire::FALSE; AES_BITS];
    for party in Party::BOTH.into_iter().filter(|&it| has_key(it, site)) {
        add_inputs(builder, party, &mut key);
        add_inputs(builder, party, &mut block);
    }
    for byte in AES_DIAGONAL {
        add_inputs(builder, anchor, &mut block[8 * byte..][..8]);
    }
    builder.aes(&key, &block)
}

/// XORs the party's next inputs into some wires.
fn add_inputs(builder: &mut Builder, party: Party, wires: &mut [Wire]) {
    let inputs = builder.inputs(party, wires.len());
    wires.copy_from_slice(&builder.xor_rows(wires, &inputs));
}

struct Encrypting<'a> {
    anchor: Party,
    me: Party,
    /// For each, the site and the number of its key.
    tasks: Vec<(Site, usize)>,
    store: &'a PadStore,
    slots: &'a Blob<u32>,
}

impl Work for Encrypting<'_> {
    fn rounds(&self, task: usize) -> Rounds {
        let (site, _) = self.tasks[task];
        evaluation(circuit(self.anchor, site))
    }

    fn inputs(&self, blobs: &mut dyn Blobs, task: usize, rows: Range<usize>) -> Result<Vec<u8>> {
        let (site, key) = self.tasks[task];
        let mut keys = vec![];
        if has_key(self.me, site) {
            keys = self.store.keys(site).read(blobs, key..key + 1)?;
        }
        let key: &[u8] = bytemuck::cast_slice(&keys);
        if self.me != self.anchor {
            return Ok(key.repeat(rows.len()));
        }
        let slots = self.slots.read(blobs, rows)?.into_iter();
        Ok(slots
            .flat_map(|slot| key.iter().copied().chain(slot.to_le_bytes()))
            .collect())
    }

    fn store(
        &self,
        blobs: &mut dyn Blobs,
        task: usize,
        rows: Range<usize>,
        shares: &[u8],
    ) -> Result<()> {
        let (site, key) = self.tasks[task];
        let blocks: Vec<Block> = bytemuck::pod_collect_to_vec(shares);
        self.store
            .blocks(site, key)
            .write(blobs, rows.start, &blocks)
    }
}
