//! Blobs as pages, so that a turn touches only what it moves.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use serde::{Deserialize, Serialize};
use weft_protocols::io::Blobs;

use super::pages::{Extent, Pages};
use crate::error::{Error, Result, error};

const PAGE: usize = 64 << 10;
/// It holds what a turn moves at the default `max_bytes`.
const CACHE_BYTES: usize = 16 << 20;

/// The blobs by their names.
pub type Index = BTreeMap<String, Blob>;

#[derive(Default, Serialize, Deserialize)]
pub struct Blob {
    /// The number of pages before these.
    discarded: usize,
    pages: VecDeque<Page>,
}

impl Blob {
    fn page(&mut self, number: usize) -> Option<&mut Page> {
        self.pages.get_mut(number.checked_sub(self.discarded)?)
    }
}

/// In the file, in memory, or in both. One that is written and discarded within a turn never reaches the file.
#[derive(Default, Serialize, Deserialize)]
struct Page {
    /// None once it has changed.
    extent: Option<Extent>,
    /// Empty unless it is in memory.
    #[serde(skip)]
    bytes: Vec<u8>,
}

impl Page {
    fn length(&self) -> usize {
        let extent = self.extent.as_ref();
        extent.map_or(self.bytes.len(), |extent| extent.length)
    }

    fn load(&mut self, file: &Pages) -> Result<()> {
        if let Some(extent) = self.extent.as_mut().filter(|_| self.bytes.is_empty()) {
            let mut bytes = vec![0; extent.length];
            file.read(extent, &mut bytes)?;
            self.bytes = bytes;
        }
        Ok(())
    }

    /// A whole page goes from the file straight to its reader.
    fn read(&mut self, file: &Pages, offset: usize, bytes: &mut [u8]) -> Result<()> {
        match &mut self.extent {
            Some(extent) if self.bytes.is_empty() && bytes.len() == extent.length => {
                file.read(extent, bytes)
            }
            _ => {
                self.load(file)?;
                bytes.copy_from_slice(&self.bytes[offset..][..bytes.len()]);
                Ok(())
            }
        }
    }

    /// Overwrites or appends. `offset` is not past the end.
    fn write(&mut self, file: &mut Pages, offset: usize, bytes: &[u8]) -> Result<()> {
        if offset > 0 || bytes.len() < self.length() {
            self.load(file)?;
        }
        self.release(file);
        let (over, beyond) = bytes.split_at(bytes.len().min(self.bytes.len() - offset));
        self.bytes[offset..][..over.len()].copy_from_slice(over);
        self.bytes.extend_from_slice(beyond);
        Ok(())
    }

    fn release(&mut self, file: &mut Pages) {
        if let Some(extent) = self.extent.take() {
            file.release(extent);
        }
    }
}

pub struct Paged {
    file: Pages,
    index: Index,
    /// Of all pages in memory.
    cached_bytes: usize,
}

impl Paged {
    pub fn new(mut file: Pages, index: Index) -> Paged {
        let pages = index.values().flat_map(|blob| &blob.pages);
        file.reserve(pages.filter_map(|page| page.extent.as_ref()));
        Paged {
            file,
            index,
            cached_bytes: 0,
        }
    }

    pub fn whole(&mut self, name: &str) -> Result<Option<Vec<u8>>> {
        let Some(blob) = self.index.get(name) else {
            return Ok(None);
        };
        let mut bytes = vec![0; blob.pages.iter().map(Page::length).sum()];
        self.read(name, 0, &mut bytes)?;
        Ok(Some(bytes))
    }

    /// For a blob that this turn won't read, which therefore goes straight to the file.
    pub fn replace(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        self.discard(name, usize::MAX)?;
        let store = |part| {
            Ok(Page {
                extent: Some(self.file.write(part)?),
                bytes: Vec::new(),
            })
        };
        let blob = Blob {
            discarded: 0,
            pages: bytes.chunks(PAGE).map(store).collect::<Result<_>>()?,
        };
        self.index.insert(name.into(), blob);
        Ok(())
    }

    /// Ends the turn, with every page in the file.
    pub fn save(&mut self) -> Result<&Index> {
        self.flush()?;
        self.file.keep();
        Ok(&self.index)
    }

    pub fn erase(&mut self) -> Result<()> {
        self.index.clear();
        self.cached_bytes = 0;
        self.file.erase()
    }

    pub fn flush(&mut self) -> Result<()> {
        for page in self.index.values_mut().flat_map(|blob| &mut blob.pages) {
            if page.extent.is_none() {
                page.extent = Some(self.file.write(&page.bytes)?);
            }
            page.bytes = Vec::new();
        }
        self.cached_bytes = 0;
        Ok(())
    }

    /// Gives `act` a page that has at least `length` bytes.
    fn with_page(
        &mut self,
        name: &str,
        number: usize,
        length: usize,
        act: impl FnOnce(&mut Page, &mut Pages) -> Result<()>,
    ) -> Result<()> {
        let page = self.index.get_mut(name).and_then(|blob| blob.page(number));
        let page = page
            .filter(|page| page.length() >= length)
            .ok_or_else(|| lacking(name))?;
        let cached_before = page.bytes.len();
        let outcome = act(page, &mut self.file);
        self.cached_bytes += page.bytes.len() - cached_before;
        outcome?;
        if self.cached_bytes >= CACHE_BYTES {
            self.flush()?;
        }
        Ok(())
    }

    /// If it is the one after the blob's last.
    fn add_page(&mut self, name: &str, number: usize) {
        let blob = self.index.entry(name.into()).or_default();
        if number == blob.discarded + blob.pages.len() {
            blob.pages.push_back(Page::default());
        }
    }
}

/// Each page that `range` touches, with the part of it.
fn parts(range: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
    let touched = if range.is_empty() {
        0..0
    } else {
        range.start / PAGE..range.end.div_ceil(PAGE)
    };
    touched.map(move |page| {
        (
            page,
            range.start.saturating_sub(page * PAGE)..PAGE.min(range.end - page * PAGE),
        )
    })
}

fn lacking(name: &str) -> Error {
    error!(CorruptState, "the session's file lacks part of {name}")
}

impl Blobs for Paged {
    fn read(&mut self, name: &str, offset: usize, bytes: &mut [u8]) -> weft_protocols::Result<()> {
        for (number, part) in parts(offset..offset + bytes.len()) {
            let bytes = &mut bytes[number * PAGE + part.start - offset..][..part.len()];
            self.with_page(name, number, part.end, |page, file| {
                page.read(file, part.start, bytes)
            })?;
        }
        Ok(())
    }

    fn write(&mut self, name: &str, offset: usize, bytes: &[u8]) -> weft_protocols::Result<()> {
        for (number, part) in parts(offset..offset + bytes.len()) {
            let bytes = &bytes[number * PAGE + part.start - offset..][..part.len()];
            self.add_page(name, number);
            self.with_page(name, number, part.start, |page, file| {
                page.write(file, part.start, bytes)
            })?;
        }
        Ok(())
    }

    fn discard(&mut self, name: &str, end: usize) -> weft_protocols::Result<()> {
        let Some(blob) = self.index.get_mut(name) else {
            return Ok(());
        };
        let count = (end / PAGE).saturating_sub(blob.discarded);
        for mut page in blob.pages.drain(..count.min(blob.pages.len())) {
            page.release(&mut self.file);
            self.cached_bytes -= page.bytes.len();
            blob.discarded += 1;
        }
        if end == usize::MAX {
            self.index.remove(name);
        }
        Ok(())
    }
}
