//! The snapshot's rows for the custodian's own use, under tokens in place of ids.
//!
//! Anyone can work out a patient's id, and so their place in a snapshot. The rows are therefore put in the order of
//! their tokens, which only this home can work out.

use weft_protocols::random::hash;
use weft_protocols::sets::Id;
use weft_stats::charter::Charter;
use weft_stats::key::Digest;
use zeroize::Zeroizing;

use super::handle::Home;
use super::parts::Part;
use crate::error::Result;
use crate::ingest::{Spill, doubles};

const BUCKETS: usize = 1 << u8::BITS;

pub struct Extracted {
    pub epoch: Digest,
    pub patients: usize,
    /// By their first bytes, each bucket in the snapshot's order.
    tokens: Vec<Vec<u128>>,
    /// For each bucket, one column after another.
    values: Spill,
}

fn bucket_of(token: u128) -> u8 {
    token.to_be_bytes()[0]
}

impl Home {
    /// Of the site's columns at these places. A patient keeps their token while the charter keeps its name, and the site its key.
    pub fn extract(&self, charter: &Charter, places: &[usize]) -> Result<Extracted> {
        let subject = hash("weft extract's charter", &[charter.name.as_bytes()]);
        let key = Zeroizing::new(self.identity.derive("weft extract's tokens", &subject));
        let mut tokens = vec![Vec::new(); BUCKETS];
        let mut values = Spill::new(BUCKETS, Some(&self.folder));
        // Of each patient. The snapshot's padding has none.
        let mut buckets = Vec::new();
        let info = self.with_snapshot(charter, |info| {
            self.read_part(info, Part::Ids, |piece| {
                let ids: &[Id] = piece.as_chunks().0;
                for id in ids.iter().take(info.patients as usize - buckets.len()) {
                    let keyed = blake3::keyed_hash(&key, id);
                    let token = u128::from_be_bytes(std::array::from_fn(|at| keyed.as_bytes()[at]));
                    buckets.push(bucket_of(token));
                    tokens[usize::from(bucket_of(token))].push(token);
                }
                Ok(())
            })?;
            places.iter().try_for_each(|&place| {
                let mut buckets = buckets.iter();
                self.read_part(info, Part::Column(place), |piece| {
                    let mut dealt = piece.chunks(size_of::<f64>()).zip(&mut buckets);
                    dealt.try_for_each(|(value, &bucket)| values.append(bucket.into(), value))
                })
            })
        })?;
        Ok(Extracted {
            epoch: info.epoch,
            patients: buckets.len(),
            tokens,
            values,
        })
    }
}

impl Extracted {
    /// Each patient's token and stored values, in the order of the tokens.
    pub fn for_each(&self, mut take: impl FnMut(u128, &[f64]) -> Result<()>) -> Result<()> {
        for (bucket, tokens) in self.tokens.iter().enumerate() {
            let values = Vec::from_iter(doubles(&self.values.whole(bucket)?));
            let mut rows = Vec::from_iter(tokens.iter().zip(0..));
            rows.sort_unstable();
            for (&token, row) in rows {
                let own = values.iter().skip(row).step_by(tokens.len());
                take(token, &Vec::from_iter(own.copied()))?;
            }
        }
        Ok(())
    }
}
