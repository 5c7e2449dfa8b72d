//! The snapshot's rows, part by part. Each part has a digest of its own, so that a study reads only those that it uses.
//!
//! They are stored at the site's capacity, so the time that a turn takes to read them tells nothing of their true size.

use serde::{Deserialize, Serialize};
use weft_protocols::random::Random;
use weft_protocols::sets::Id;
use weft_stats::key::Digest;

use super::database::Database;
use super::handle::Home;
use crate::error::Result;
use crate::ingest::Snapshot;
use crate::system::random::fresh;

/// SQLite holds a value in memory whole, and more than once. So a part is cut into pieces, each of whole rows.
pub(super) const PIECE_BYTES: usize = 1 << 20;

/// Something that every row has.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Part {
    Ids,
    /// The first byte of each id.
    IdBytes,
    /// By its place among the site's, as little-endian doubles.
    Column(usize),
}

/// A part of one snapshot.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct KnownPart {
    pub(super) part: Part,
    pub(super) digest: Digest,
}

impl Part {
    /// In the order of their positions.
    pub(super) fn all(columns: usize) -> impl Iterator<Item = Part> {
        let of_ids = [Part::Ids, Part::IdBytes].into_iter();
        of_ids.chain((0..columns).map(Part::Column))
    }

    pub(super) fn row_bytes(self) -> usize {
        match self {
            Part::Ids => size_of::<Id>(),
            Part::IdBytes => 1,
            Part::Column(_) => size_of::<f64>(),
        }
    }

    pub(super) fn position(self) -> usize {
        match self {
            Part::Ids => 0,
            Part::IdBytes => 1,
            Part::Column(place) => 2 + place,
        }
    }
}

struct PartWriter<'a> {
    database: &'a Database,
    position: i64,
    pieces: i64,
    piece: Vec<u8>,
    hasher: blake3::Hasher,
}

impl<'a> PartWriter<'a> {
    fn new(database: &'a Database, part: Part) -> PartWriter<'a> {
        PartWriter {
            database,
            position: part.position() as i64,
            pieces: 0,
            piece: Vec::new(),
            hasher: blake3::Hasher::new(),
        }
    }

    fn write(&mut self, mut bytes: &[u8]) -> Result<()> {
        while let Some((now, later)) = bytes.split_at_checked(PIECE_BYTES - self.piece.len()) {
            self.piece.extend_from_slice(now);
            self.store_piece()?;
            bytes = later;
        }
        self.piece.extend_from_slice(bytes);
        Ok(())
    }

    fn store_piece(&mut self) -> Result<()> {
        self.database.execute(
            "INSERT INTO snapshot_parts VALUES (?, ?, seal(?))",
            (self.position, self.pieces, &self.piece),
        )?;
        self.hasher.update(&self.piece);
        self.pieces += 1;
        self.piece.clear();
        Ok(())
    }

    fn finish(mut self) -> Result<Digest> {
        self.store_piece()?;
        Ok(self.hasher.finalize().into())
    }
}

impl Home {
    /// Returns each part's digest. The padding is rows of zeros, whose random ids match nobody's.
    pub(super) fn store_parts(&self, snapshot: &Snapshot, capacity: usize) -> Result<Vec<Digest>> {
        let padding = capacity.saturating_sub(snapshot.patients());
        let mut digests = self.store_ids(snapshot, padding)?.to_vec();
        for (place, part) in snapshot.column_parts().enumerate() {
            let mut column = PartWriter::new(&self.database, Part::Column(place));
            snapshot.read(part, |bytes| column.write(bytes))?;
            column.write(&vec![0; padding * size_of::<f64>()])?;
            digests.push(column.finish()?);
        }
        Ok(digests)
    }

    fn store_ids(&self, snapshot: &Snapshot, padding: usize) -> Result<[Digest; 2]> {
        let mut ids = PartWriter::new(&self.database, Part::Ids);
        let mut id_bytes = PartWriter::new(&self.database, Part::IdBytes);
        let mut write = |bytes: &[u8]| {
            ids.write(bytes)?;
            let first_bytes = bytes.iter().step_by(size_of::<Id>());
            id_bytes.write(&Vec::from_iter(first_bytes.copied()))
        };
        snapshot.read(Snapshot::IDS, &mut write)?;
        let mut random = Random::new(fresh()?);
        let bytes = padding * size_of::<Id>();
        for start in (0..bytes).step_by(PIECE_BYTES) {
            write(&random.bytes(PIECE_BYTES.min(bytes - start)))?;
        }
        Ok([ids.finish()?, id_bytes.finish()?])
    }

    /// Hands a part to `take`, some rows at a time, and returns the digest of what it gave.
    pub(super) fn read_unchecked(
        &self,
        position: usize,
        mut take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<Digest> {
        let query = "SELECT unseal(data) FROM snapshot_parts WHERE position = ? ORDER BY piece";
        let mut hasher = blake3::Hasher::new();
        self.database.blobs(query, [position as i64], |piece| {
            hasher.update(piece);
            take(piece)
        })?;
        Ok(hasher.finalize().into())
    }
}
