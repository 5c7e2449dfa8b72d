//! Cross-site sums: additive shares, at the pair, of Σ over slots of a product with one factor from each site.
//!
//! After linkage each site holds its own factors in the clear, zero where it lacks the patient, so no triples are
//! needed. The pair keeps shares of a running product for each slot and multiplies in one factor a layer: one
//! transfer for each of its bits, carrying every product that it enters. A further site deals shares of its factors
//! to the pair, a seed to one and the masked values to the other. Nobody learns anything.

mod plan;

pub use plan::{Factor, Family, Plan};
use plan::{Operand, Target};
use weft_circuits::Party;

use crate::bits::{BitReader, BitWriter};
use crate::io::{Blobs, Io, Step, span};
use crate::pair::{Pair, Wires, Work};
use crate::random::{Seed, expand};
use crate::{Result, Site, codec, party_of};

/// The blob in which the caller stores this site's rows, one for each slot, as little-endian 32-bit integers.
pub const ROWS: &str = "sums/rows";
const TOTALS: &str = "sums/totals";

fn dealt_name(site: Site, chunk: usize) -> String {
    format!("sums/dealt/{site}/{chunk}")
}

/// Each direction leaves its own part of a layer's shares.
fn layer_name(depth: usize, chooser: Party) -> String {
    format!("sums/layer/{depth}/{}", chooser.index())
}

fn read_words<T: bytemuck::Pod>(blobs: &mut dyn Blobs, name: &str, words: &std::ops::Range<usize>) -> Result<Vec<T>> {
    let bytes = blobs.read(name, span(words, size_of::<T>()))?;
    Ok(bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect())
}

impl Plan {
    /// A further site's whole part.
    pub fn deal(&self, io: &mut Io) -> Result<()> {
        let me = io.me();
        if self.dealt[me].is_empty() {
            return Ok(());
        }
        io.stage("sums");
        let seed: Seed = io.step(|step| {
            let seed = step.random.array();
            step.send(0, &seed).map(|()| seed)
        })?;
        io.repeat(self.chunks(), |io, chunk| {
            io.step(|step| {
                let masks = self.masks(&seed, me, chunk);
                let (mut masks, mut shares) = (BitReader::new(&masks), BitWriter::default());
                for row in self.rows(step.blobs, me, chunk)?.chunks_exact(self.fields[me]) {
                    for dealt in &self.dealt[me] {
                        let (value, mask) = (dealt.factor.value(row) as u64, masks.take(dealt.bits));
                        shares.push(if dealt.additive { value.wrapping_sub(mask) } else { value ^ mask }, dealt.bits);
                    }
                }
                step.send(1, &shares.finish())
            })
        })
    }

    /// The pair's part. [`Plan::totals`] then has the shares.
    pub fn run(&self, io: &mut Io, pair: &Pair) -> Result<()> {
        io.stage("sums");
        let (me, dealers) = (pair.me, self.dealers());
        let from_dealers = |wanted: Party, bytes: &dyn Fn(Site) -> usize| -> Vec<(Site, usize)> {
            dealers.iter().filter(|_| me == wanted).map(|&site| (site, bytes(site))).collect()
        };
        let seeds: Vec<Seed> = io.gather(&from_dealers(Party::Garbler, &|_| size_of::<Seed>()), |step, seeds| {
            step.blobs.write(TOTALS, 0, &vec![0; 8 * self.totals])?;
            seeds.iter().map(|seed| codec::array(seed)).collect()
        })?;
        io.repeat(self.chunks(), |io, chunk| {
            let needs = from_dealers(Party::Evaluator, &|site| self.dealt_bytes(site, self.chunk(chunk).len()));
            io.gather(&needs, |step, masked| {
                let masks = seeds.iter().zip(&dealers).map(|(seed, &site)| self.masks(seed, site, chunk));
                for (shares, &site) in masks.chain(masked).zip(&dealers) {
                    step.blobs.write(&dealt_name(site, chunk), 0, &shares)?;
                }
                self.add_single_site_sums(step, me, chunk)
            })
        })?;
        (1..self.layers.len())
            .try_for_each(|depth| pair.exchange(io, &self.batches(depth), &Folding { plan: self, me, depth }))
    }

    /// This party's share of each sum, modulo its family's ring.
    pub fn totals(&self, blobs: &mut dyn Blobs) -> Result<Vec<u64>> {
        read_words(blobs, TOTALS, &(0..self.totals))
    }

    fn masks(&self, seed: &Seed, site: Site, chunk: usize) -> Vec<u8> {
        expand(seed, &[chunk], self.dealt_bytes(site, self.chunk(chunk).len()))
    }

    fn rows(&self, blobs: &mut dyn Blobs, site: Site, chunk: usize) -> Result<Vec<i32>> {
        read_words(blobs, ROWS, &span(&self.chunk(chunk), self.fields[site]))
    }

    fn add_single_site_sums(&self, step: &mut Step, me: Party, chunk: usize) -> Result<()> {
        if self.roots.len() == self.layers[0].columns {
            return Ok(());
        }
        let (operands, mut totals) = (Operands::read(self, step.blobs, me, chunk)?, self.totals(step.blobs)?);
        for (operand, target) in &self.roots {
            if let &Target::Total(at) = target {
                totals[at] = operands.shares(operand).fold(totals[at], u64::wrapping_add);
            }
        }
        step.blobs.write(TOTALS, 0, bytemuck::cast_slice(&totals))
    }
}

/// A party's shares of every factor, for one chunk of slots.
struct Operands<'a> {
    plan: &'a Plan,
    me: Party,
    slots: usize,
    rows: Vec<i32>,
    dealt: Vec<Vec<u64>>,
}

impl<'a> Operands<'a> {
    fn read(plan: &'a Plan, blobs: &mut dyn Blobs, me: Party, chunk: usize) -> Result<Self> {
        let slots = plan.chunk(chunk).len();
        let mut dealt = vec![vec![]; plan.dealt.len()];
        for site in plan.dealers() {
            let bytes = blobs.read(&dealt_name(site, chunk), 0..plan.dealt_bytes(site, slots))?;
            let mut reader = BitReader::new(&bytes);
            dealt[site] = (0..slots).flat_map(|_| &plan.dealt[site]).map(|dealt| reader.take(dealt.bits)).collect();
        }
        Ok(Operands { plan, me, slots, rows: plan.rows(blobs, me.index(), chunk)?, dealt })
    }

    /// One for each slot. A party's share of its own factor is the factor, and its peer's is zero.
    fn shares(&self, operand: &Operand) -> impl Iterator<Item = u64> {
        let site = operand.factor.site;
        (0..self.slots).map(move |slot| match party_of(site) {
            Some(owner) if owner == self.me => operand.factor.value(&self.rows[slot * self.plan.fields[site]..]) as u64,
            Some(_) => 0,
            None => self.dealt[site][slot * self.plan.dealt[site].len() + operand.dealt],
        })
    }
}

/// Makes one layer from the one before.
struct Folding<'a> {
    plan: &'a Plan,
    me: Party,
    depth: usize,
}

impl Folding<'_> {
    /// This party's shares of the layer before, slot after slot.
    fn parents(&self, blobs: &mut dyn Blobs, operands: &Operands, chunk: usize) -> Result<Vec<u64>> {
        let layer = &self.plan.layers[self.depth - 1];
        let mut parents = vec![0u64; operands.slots * layer.columns];
        for (operand, target) in self.plan.roots.iter().filter(|_| self.depth == 1) {
            if let &Target::Column(column) = target {
                parents[column..]
                    .iter_mut()
                    .step_by(layer.columns)
                    .zip(operands.shares(operand))
                    .for_each(|(parent, share)| *parent = share);
            }
        }
        for chooser in Party::BOTH.into_iter().filter(|chooser| !layer.folds[chooser.index()].is_empty()) {
            let part: Vec<u64> =
                read_words(blobs, &layer_name(self.depth - 1, chooser), &span(&self.plan.chunk(chunk), layer.columns))?;
            parents.iter_mut().zip(part).for_each(|(parent, part)| *parent = parent.wrapping_add(part));
        }
        Ok(parents)
    }
}

impl Work for Folding<'_> {
    fn choices(&self, step: &mut Step, chunk: usize) -> Result<Vec<u8>> {
        let (operands, mut choices) = (Operands::read(self.plan, step.blobs, self.me, chunk)?, BitWriter::default());
        for fold in &self.plan.layers[self.depth].folds[self.me.index()] {
            operands.shares(&fold.operand).for_each(|share| choices.push(share, fold.operand.factor.format.bits));
        }
        Ok(choices.finish())
    }

    fn run(&self, step: &mut Step, chunk: usize, wires: &mut Wires) -> Result<()> {
        let chooser = if wires.is_sender() { self.me.other() } else { self.me };
        let (layer, parent_columns) = (&self.plan.layers[self.depth], self.plan.layers[self.depth - 1].columns);
        let operands = Operands::read(self.plan, step.blobs, self.me, chunk)?;
        let parents = self.parents(step.blobs, &operands, chunk)?;
        let (mut columns, mut totals) = (vec![0u64; operands.slots * layer.columns], self.plan.totals(step.blobs)?);
        for fold in &layer.folds[chooser.index()] {
            let (format, shares) = (fold.operand.factor.format, operands.shares(&fold.operand).collect::<Vec<_>>());
            let mut numbers = wires.chosen(operands.slots * format.bits)?;
            for (number, share) in numbers.chunks_exact_mut(format.bits).zip(&shares) {
                number.iter_mut().enumerate().for_each(|(bit, wire)| *wire ^= wires.known(share >> bit & 1 == 1));
            }
            // A party that knows the factor multiplies its own share of the parent alone.
            let knows_factor = u64::from(fold.operand.factor.site == self.me.index());
            for (&ring, edges) in &fold.products {
                let vectors: Vec<u64> =
                    parents.chunks_exact(parent_columns).flat_map(|row| edges.iter().map(|edge| row[edge.0])).collect();
                let products = wires.multiply(ring, format, &numbers, &vectors, edges.len())?;
                for (slot, (products, vector)) in
                    products.chunks_exact(edges.len()).zip(vectors.chunks_exact(edges.len())).enumerate()
                {
                    for ((product, parent), &(_, target)) in products.iter().zip(vector).zip(edges) {
                        let sum = match target {
                            Target::Column(column) => &mut columns[slot * layer.columns + column],
                            Target::Total(at) => &mut totals[at],
                        };
                        *sum =
                            sum.wrapping_add(*product).wrapping_add(parent.wrapping_mul(shares[slot] * knows_factor));
                    }
                }
            }
        }
        let offset = 8 * self.plan.chunk(chunk).start * layer.columns;
        step.blobs.write(&layer_name(self.depth, chooser), offset, bytemuck::cast_slice(&columns))?;
        step.blobs.write(TOTALS, 0, bytemuck::cast_slice(&totals))
    }
}
