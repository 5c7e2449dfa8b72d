//! The compute pair's noisy overlap on each two of its snapshots, whichever linkage opened it.
//!
//! They are kept for good, like the openings, so a link that is dropped or a site that reloads takes none away.

use serde::{Deserialize, Serialize};
use weft_protocols::random::hash;
use weft_stats::key::Digest;

use super::handle::Home;
use crate::error::Result;

#[derive(Serialize, Deserialize)]
pub struct PairOverlap {
    /// The identity of the linkage that paid for it.
    pub linkage: Digest,
    /// The Laplace scale, as a release writes it.
    pub noise: String,
    /// Before the charter's rules.
    pub count: i64,
}

impl PairOverlap {
    fn checksum(&self, pair: &Digest) -> Digest {
        let count = self.count.to_le_bytes();
        hash(
            "weft stored overlap",
            &[pair, &self.linkage, self.noise.as_bytes(), &count],
        )
    }
}

impl Home {
    /// `pair` is the identity of a linkage of the pair alone. A damaged overlap counts as none.
    pub fn pair_overlap(&self, pair: &Digest) -> Result<Option<PairOverlap>> {
        let query = "SELECT linkage, noise, count, checksum FROM pair_overlaps WHERE pair = ?";
        let intact = self.database.optional(query, [pair], |row| {
            let overlap = PairOverlap {
                linkage: row.get("linkage")?,
                noise: row.get("noise")?,
                count: row.get("count")?,
            };
            let checksum: Digest = row.get("checksum")?;
            Ok((overlap.checksum(pair) == checksum).then_some(overlap))
        })?;
        Ok(intact.flatten())
    }

    /// The first one stays, so that the pair's figure does. Only one that the pair has paid for itself replaces it.
    pub fn keep_pair_overlap(&self, pair: &Digest, overlap: &PairOverlap) -> Result<()> {
        self.database.atomically(|| {
            if overlap.linkage == *pair || self.pair_overlap(pair)?.is_none() {
                self.database.execute(
                    "INSERT OR REPLACE INTO pair_overlaps VALUES (?, ?, ?, ?, ?)",
                    (
                        pair,
                        overlap.linkage,
                        &overlap.noise,
                        overlap.count,
                        overlap.checksum(pair),
                    ),
                )?;
            }
            Ok(())
        })
    }
}
