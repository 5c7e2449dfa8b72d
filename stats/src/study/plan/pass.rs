//! Sums that are computed and opened together. The first pass has all blocks, and each other is a model's step.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use num_rational::BigRational;
use serde::{Deserialize, Serialize};
use weft_circuits::noise::{Noise, Sampler};
use weft_protocols::sums::{self, Joint, Sums};

use super::batches::Batch;
use crate::error::{Result, require};
use crate::query::{NoiseCompiler, Noising, NoisyBatch, NoisyPass};

/// Values that a site lays out by slot, in one turn.
const MAX_ROW_VALUES: usize = 1 << 29;

#[derive(Serialize, Deserialize)]
pub struct Pass {
    /// The model's statistic.
    pub(super) model: Option<usize>,
    pub sums: sums::Plan,
    /// Whether `sums` is of the same series as the pass before.
    pub continues_series: bool,
    pub noising: Noising,
}

impl Pass {
    /// How many values it opens.
    pub fn length(&self) -> usize {
        self.noising.length()
    }
}

/// What the sites lay out for a pass.
pub struct Rows {
    /// For each site.
    pub lengths: Vec<usize>,
    pub joints: Vec<Joint>,
}

/// Makes each sampler once.
pub struct Samplers {
    /// All these draws together are within 2^-`distance_bits` of the ideal.
    draws: usize,
    distance_bits: usize,
    /// A study has one mechanism, so the parameter tells them apart.
    made: BTreeMap<BigRational, Sampler>,
}

impl Samplers {
    pub fn new(draws: usize, distance_bits: usize) -> Samplers {
        Samplers {
            draws,
            distance_bits,
            made: BTreeMap::new(),
        }
    }

    fn get(&mut self, noise: &Noise) -> Result<Sampler> {
        let sampler = match self.made.entry(noise.parameter().clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Sampler::new(noise, self.draws, self.distance_bits)?),
        };
        Ok(sampler.clone())
    }
}

/// A study's passes so far.
pub struct Passes {
    pub slots: usize,
    pub most_patients: usize,
    pub samplers: Samplers,
    pub compiler: NoiseCompiler,
    pub compiled: Vec<Pass>,
    /// What the sums of each were compiled from.
    pub descriptions: Vec<Sums>,
}

impl Passes {
    pub fn add(&mut self, model: Option<usize>, rows: Rows, batches: Vec<Batch>) -> Result<()> {
        self.add_series(model, vec![(rows, batches)], &[])
    }

    /// `lasting` has each site's fields that are the same in all these passes.
    pub fn add_series(
        &mut self,
        model: Option<usize>,
        passes: Vec<(Rows, Vec<Batch>)>,
        lasting: &[Vec<usize>],
    ) -> Result<()> {
        let passes = passes
            .into_iter()
            .map(|(rows, batches)| self.with_samplers(rows, batches));
        let passes = passes.collect::<Result<_>>()?;
        for (at, pass) in self.compiler.add(passes, lasting).into_iter().enumerate() {
            self.descriptions.push(pass.description);
            self.compiled.push(Pass {
                model,
                sums: pass.sums,
                continues_series: at > 0,
                noising: pass.noising,
            });
        }
        Ok(())
    }

    fn with_samplers(&mut self, rows: Rows, batches: Vec<Batch>) -> Result<NoisyPass> {
        let values = self.slots * rows.lengths.iter().max().unwrap_or(&0);
        require!(
            values <= MAX_ROW_VALUES,
            TooLarge,
            "the study would lay out {values} values at one site, and the limit is {MAX_ROW_VALUES}; split it"
        );
        let noisy = |batch: Batch| {
            Ok(NoisyBatch {
                kind: batch.kind,
                sums: batch.sums,
                patients: self.most_patients,
                sampler: self.samplers.get(batch.noise)?,
                disclosure: batch.disclosure,
            })
        };
        let batches = batches.into_iter().map(noisy).collect::<Result<_>>()?;
        Ok(NoisyPass {
            slots: self.slots,
            fields: rows.lengths,
            joints: rows.joints,
            batches,
        })
    }

    /// How many values they open.
    pub fn opened(&self) -> usize {
        self.compiled.iter().map(Pass::length).sum()
    }
}
