//! The samplers of one release or linkage.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use num_rational::BigRational;
use weft_circuits::Range;
use weft_circuits::noise::{Noise, Sampler};
use weft_privacy::pure;

use super::strays::Strays;
use crate::error::Result;

/// How a batch of sums gets its noise.
pub struct Source {
    pub sampler: Sampler,
    /// Laplace noise has them, and so needs no δ.
    pub strays: Option<Strays>,
}

/// Makes each sampler once.
pub struct Samplers {
    /// All these draws together are within 2^-`distance_bits` of the ideal.
    draws: usize,
    distance_bits: usize,
    /// By parameter and distance. A release has one mechanism.
    made: BTreeMap<(BigRational, usize), Sampler>,
}

impl Samplers {
    pub fn new(draws: usize, distance_bits: usize) -> Samplers {
        Samplers {
            draws,
            distance_bits,
            made: BTreeMap::new(),
        }
    }

    /// `sums` is their range without noise.
    pub fn source(&mut self, noise: &Noise, sums: &Range) -> Result<Source> {
        let (bits, strays) = match noise {
            Noise::Laplace { scale } => (
                pure::distance_bits(scale, sums, self.draws),
                Some(Strays::among(self.draws)),
            ),
            Noise::Gaussian { .. } => (self.distance_bits, None),
        };
        let sampler = match self.made.entry((noise.parameter().clone(), bits)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(match noise {
                Noise::Laplace { scale } => pure::sampler(scale, bits)?,
                Noise::Gaussian { .. } => Sampler::new(noise, self.draws, bits)?,
            }),
        };
        Ok(Source {
            sampler: sampler.clone(),
            strays,
        })
    }
}
