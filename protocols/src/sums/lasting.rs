//! A message or a share that was kept for other values would give wrong sums unnoticed. So in the first pass of a
//! series each site stores a hash of its lasting fields, and later passes compare theirs.

use serde::{Deserialize, Serialize};

use super::description::Series;
use super::engine::Place;
use super::rows::Rows;
use crate::io::{Blobs, Io, Resumable};
use crate::{Error, Result};

/// Each site's fields that are the same in every pass.
#[derive(Debug, Serialize, Deserialize)]
pub struct Lasting(Vec<Vec<usize>>);

impl Lasting {
    pub fn of(series: Series) -> Lasting {
        Lasting(series.lasting.to_vec())
    }

    pub fn check(&self, io: &mut Io, rows: &Rows, place: Place) -> Resumable<()> {
        let Some(fields) = self.0.get(io.me()).filter(|fields| !fields.is_empty()) else {
            return Ok(());
        };
        let stored = io.scope().blob::<[u8; 32]>("lasting fields");
        io.step("check lasting fields", |step| {
            let hash = hash(step.blobs, rows, fields)?;
            match place {
                Place::First => stored.write(step.blobs, 0, &[hash.into()]),
                Place::Later if hash == stored.get(step.blobs)? => Ok(()),
                Place::Later => Err(Error::State(
                    "a field that lasts through a series has changed",
                )),
            }
        })
    }
}

fn hash(blobs: &mut dyn Blobs, rows: &Rows, fields: &[usize]) -> Result<blake3::Hash> {
    let mut hasher = blake3::Hasher::new();
    let mut lasting = Vec::new();
    for chunk in rows.chunks().iter() {
        lasting.clear();
        for row in rows.read(blobs, chunk)?.chunks_exact(rows.length) {
            lasting.extend(fields.iter().map(|&field| row[field]));
        }
        hasher.update(bytemuck::cast_slice(&lasting));
    }
    Ok(hasher.finalize())
}
