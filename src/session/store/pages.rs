//! The file of a session's pages, and the room in it.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::file::{Checksum, SessionFile, checksum, damaged};
use crate::error::Result;
use crate::system::seal::Seal;

/// Where a page is.
#[derive(Serialize, Deserialize)]
pub struct Extent {
    offset: u64,
    /// Without its seal.
    pub length: usize,
    checksum: Checksum,
    #[serde(skip)]
    seen: Seen,
}

/// What this turn has done with an extent. The session is locked, so what was right once stays right.
#[derive(Clone, Copy, Default, PartialEq)]
enum Seen {
    #[default]
    Nothing,
    Checked,
    Written,
}

/// The order of the fields puts the shortest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Gap {
    length: u64,
    offset: u64,
}

pub struct Pages {
    file: SessionFile,
    seal: Seal,
    gaps: BTreeSet<Gap>,
    /// Of the last extent.
    end: u64,
    /// The same when the turn began, until the turn's pages are to be kept.
    end_to_restore: Option<u64>,
}

impl Pages {
    pub fn open(path: &Path, seal: Seal) -> Result<Pages> {
        Ok(Pages {
            file: SessionFile::open(path)?,
            seal,
            gaps: BTreeSet::new(),
            end: 0,
            end_to_restore: None,
        })
    }

    /// Begins a turn. Nothing is written over the extents of the last, since this one may not finish.
    pub fn reserve<'a>(&mut self, extents: impl Iterator<Item = &'a Extent>) {
        let mut extents = Vec::from_iter(extents);
        extents.sort_unstable_by_key(|extent| extent.offset);
        for extent in extents {
            self.add_gap(self.end, extent.offset - self.end);
            self.end = extent.offset + self.room_of(extent);
        }
        self.end_to_restore = Some(self.end);
    }

    /// `bytes` has the extent's length.
    pub fn read(&self, extent: &mut Extent, bytes: &mut [u8]) -> Result<()> {
        if !self.seal.has_key() {
            return self.read_stored(extent, bytes);
        }
        let mut closed = vec![0; self.room_of(extent) as usize];
        self.read_stored(extent, &mut closed)?;
        bytes.copy_from_slice(&self.seal.open(closed).ok_or_else(damaged)?);
        Ok(())
    }

    fn room_of(&self, extent: &Extent) -> u64 {
        (extent.length + self.seal.overhead()) as u64
    }

    fn read_stored(&self, extent: &mut Extent, bytes: &mut [u8]) -> Result<()> {
        self.file.read(extent.offset, bytes)?;
        if extent.seen == Seen::Nothing {
            if checksum(bytes) != extent.checksum {
                return Err(damaged());
            }
            extent.seen = Seen::Checked;
        }
        Ok(())
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<Extent> {
        let stored = self.seal.close(bytes)?;
        let offset = self.take_room(stored.len() as u64);
        self.file.write(offset, &stored)?;
        Ok(Extent {
            offset,
            length: bytes.len(),
            checksum: checksum(&stored),
            seen: Seen::Written,
        })
    }

    /// If an earlier turn wrote it, its room is free only from the next.
    pub fn release(&mut self, extent: Extent) {
        if extent.seen == Seen::Written {
            self.add_gap(extent.offset, self.room_of(&extent));
        }
    }

    /// From now on the head may point to what this turn wrote.
    pub fn keep(&mut self) {
        self.end_to_restore = None;
    }

    pub fn erase(&mut self) -> Result<()> {
        self.keep();
        self.file.cut(0)?;
        self.file.sync()
    }

    /// In the shortest gap that fits, or at the end.
    fn take_room(&mut self, length: u64) -> u64 {
        let Some(&gap) = self.gaps.range(Gap { length, offset: 0 }..).next() else {
            self.end += length;
            return self.end - length;
        };
        self.gaps.remove(&gap);
        self.add_gap(gap.offset + length, gap.length - length);
        gap.offset
    }

    fn add_gap(&mut self, offset: u64, length: u64) {
        if length > 0 {
            self.gaps.insert(Gap { length, offset });
        }
    }
}

/// A turn that is refused gives back the room that it took, and a refused turn 0 leaves none of the site's data.
impl Drop for Pages {
    fn drop(&mut self) {
        if let Some(end) = self.end_to_restore.filter(|&end| end < self.end) {
            // If this fails, the rest goes with the session.
            let _ = self.file.cut(end);
        }
    }
}
