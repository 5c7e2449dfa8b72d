//! The small site's ids, each in a bin of its own.

use rayon::prelude::*;

use super::sizes::Sizes;
use crate::io::{Blob, Blobs, Chunks, Scope, Step};
use crate::random::Seed;
use crate::sets::Ids;
use crate::sets::cuckoo::{self, Choices, EMPTY, Fingerprint};
use crate::{Error, Result};

/// Distinct ids need a second seed with a chance below 2^-43, so more than this many mean that they are not distinct.
const MAX_SEEDS: usize = 4;
/// Two megabytes.
const IDS_IN_A_READ: usize = 1 << 16;

pub struct Bins {
    sizes: Sizes,
    /// For each bin, the place of its id among the stored ones, or [`EMPTY`].
    pub occupants: Blob<u32>,
    /// Of each bin's id. An empty bin has zeros, which match nothing.
    pub fingerprints: Blob<Fingerprint>,
}

impl Bins {
    pub fn new(scope: &Scope, sizes: Sizes) -> Bins {
        Bins {
            sizes,
            occupants: scope.blob("occupants"),
            fingerprints: scope.blob("fingerprints"),
        }
    }

    /// Returns the seed under which every id has a bin.
    pub fn fill(&self, step: &mut Step, ids: &Ids) -> Result<Seed> {
        for _ in 0..MAX_SEEDS {
            let seed = step.random.array();
            let (fingerprints, choices) = self.hash_all(step.blobs, ids, &seed)?;
            if let Some(occupants) = cuckoo::place(&choices, self.sizes.bins) {
                self.store(step.blobs, &occupants, &fingerprints)?;
                return Ok(seed);
            }
        }
        Err(Error::State("an id is stored several times"))
    }

    /// From a slot for each bin, that of each stored id. They must be slots of the table, and distinct.
    pub fn slots_of_ids(&self, blobs: &mut dyn Blobs, of_bins: &[u32]) -> Result<Vec<u32>> {
        let occupants = self.occupants.read(blobs, 0..self.sizes.bins)?;
        let mut slots = vec![0; self.sizes.small];
        let mut is_taken = vec![false; self.sizes.slots()];
        for (occupant, &slot) in occupants.into_iter().zip(of_bins) {
            if occupant == EMPTY {
                continue;
            }
            match is_taken.get_mut(slot as usize) {
                None => return Err(Error::Peer("a slot is beyond the table")),
                Some(true) => return Err(Error::Peer("two ids have one slot")),
                Some(is_taken) => *is_taken = true,
            }
            slots[occupant as usize] = slot;
        }
        Ok(slots)
    }

    fn hash_all(
        &self,
        blobs: &mut dyn Blobs,
        ids: &Ids,
        seed: &Seed,
    ) -> Result<(Vec<Fingerprint>, Vec<Choices>)> {
        let Sizes { small, bins, .. } = self.sizes;
        let mut hashed = (Vec::with_capacity(small), Vec::with_capacity(small));
        for chunk in Chunks::new(small, IDS_IN_A_READ).iter() {
            let ids = ids.padded.read(blobs, chunk)?;
            hashed.par_extend(ids.par_iter().map(|id| cuckoo::hash_id(seed, id, bins)));
        }
        Ok(hashed)
    }

    fn store(
        &self,
        blobs: &mut dyn Blobs,
        occupants: &[u32],
        fingerprints: &[Fingerprint],
    ) -> Result<()> {
        let of_occupant = |&id: &u32| fingerprints.get(id as usize).copied().unwrap_or_default();
        for bins in self.sizes.bins_in_steps().iter() {
            let of_bins = Vec::from_iter(occupants[bins.clone()].iter().map(of_occupant));
            self.fingerprints.write(blobs, bins.start, &of_bins)?;
        }
        self.occupants.write(blobs, 0, occupants)
    }
}
