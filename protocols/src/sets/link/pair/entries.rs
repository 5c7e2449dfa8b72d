//! The large site's ids, each with its slot in each of its three bins, sorted into parts.

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::sizes::{Part, Sizes};
use crate::io::{Blob, Blobs, Chunks, Io, Resumable, Scope, Step};
use crate::random::Seed;
use crate::sets::Ids;
use crate::sets::cuckoo::{self, Fingerprint};
use crate::{Error, Result};

/// Enough that each of the most parts gets about a page of the session's file from a step.
const IDS_IN_A_STEP: usize = 1 << 19;

/// An id in a bin.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Key {
    pub fingerprint: Fingerprint,
    pub bin: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Entry {
    pub key: Key,
    pub slot: u32,
}

pub struct Entries {
    sizes: Sizes,
    /// Numbered by part.
    entries: Blob<Entry>,
    /// One record: how many each part has.
    counts: Blob<u32>,
}

impl Entries {
    pub fn new(scope: &Scope, sizes: Sizes) -> Entries {
        Entries {
            sizes,
            entries: scope.blob("entries"),
            counts: scope.blob("counts").with_width(sizes.parts().count()),
        }
    }

    /// `slots` has one for each stored id.
    pub fn sort(&self, io: &mut Io, ids: &Ids, slots: &Blob<u32>, seed: &Seed) -> Resumable<()> {
        let parts = self.sizes.parts().count();
        io.step("empty parts", |step| {
            self.counts.write(step.blobs, 0, &vec![0; parts])
        })?;
        let chunks = Chunks::new(self.sizes.large, IDS_IN_A_STEP);
        io.for_each("sort", chunks.iter(), |io, chunk| {
            io.step("append", |step| {
                let ids = ids.padded.read(step.blobs, chunk.clone())?;
                let hash = |id| cuckoo::hash_id(seed, id, self.sizes.bins);
                let hashed: Vec<_> = ids.par_iter().map(hash).collect();
                let slots = slots.read(step.blobs, chunk)?;
                let bins_in_a_part = self.sizes.bins_in_a_part();
                let mut by_part = vec![Vec::new(); parts];
                for ((fingerprint, choices), slot) in hashed.into_iter().zip(slots) {
                    for bin in choices {
                        let key = Key { fingerprint, bin };
                        by_part[bin as usize / bins_in_a_part].push(Entry { key, slot });
                    }
                }
                self.append(step.blobs, &by_part)
            })
        })
    }

    /// Padded to the part's bound with random ids, so that the work on them doesn't show how many there are.
    pub fn of_part(&self, step: &mut Step, part: &Part) -> Result<Vec<Entry>> {
        let count = self.counts.read(step.blobs, 0..1)?[part.index] as usize;
        if count > part.entries {
            // Chance is by far the less likely cause.
            return Err(Error::Peer("its seed puts too many ids in some bins"));
        }
        let stored = self.entries.numbered(part.index);
        let mut entries = stored.read(step.blobs, 0..count)?;
        entries.resize_with(part.entries, || Entry {
            key: Key {
                fingerprint: step.random.array(),
                bin: part.bins.start as u32,
            },
            slot: 0,
        });
        Ok(entries)
    }

    fn append(&self, blobs: &mut dyn Blobs, by_part: &[Vec<Entry>]) -> Result<()> {
        let mut counts = self.counts.read(blobs, 0..1)?;
        for (part, (entries, count)) in by_part.iter().zip(&mut counts).enumerate() {
            let stored = self.entries.numbered(part);
            stored.write(blobs, *count as usize, entries)?;
            *count += entries.len() as u32;
        }
        self.counts.write(blobs, 0, &counts)
    }
}
