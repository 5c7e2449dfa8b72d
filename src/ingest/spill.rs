//! Lists of bytes that may together be larger than memory.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::error::{Result, unusable};
use crate::system::seal::Seal;

/// What stays in memory. A list's buffer may have as much again to spare.
const MAX_BUFFERED_BYTES: usize = 64 << 20;

#[derive(Default)]
struct List {
    /// Its bytes are those of these stretches of the file, and then those of the buffer.
    written: Vec<Stretch>,
    buffer: Vec<u8>,
}

struct Stretch {
    start: u64,
    length: usize,
}

/// Its file has no name, and a key that only this process has, so nothing is left however that ends. Small lists never
/// need one.
pub struct Spill {
    /// Without it, everything stays in memory.
    folder: Option<PathBuf>,
    file: Option<(File, Seal)>,
    lists: Vec<List>,
    buffered: usize,
}

impl Spill {
    pub fn new(lists: usize, folder: Option<&Path>) -> Spill {
        Spill {
            folder: folder.map(Path::to_owned),
            file: None,
            lists: (0..lists).map(|_| List::default()).collect(),
            buffered: 0,
        }
    }

    pub fn append(&mut self, list: usize, bytes: &[u8]) -> Result<()> {
        self.lists[list].buffer.extend_from_slice(bytes);
        self.buffered += bytes.len();
        if self.buffered > MAX_BUFFERED_BYTES
            && let Some(folder) = self.folder.clone()
        {
            self.write_buffers(&folder).map_err(unusable(&folder))?;
        }
        Ok(())
    }

    /// Hands a list to `take` in order. What one call appended is never cut in two.
    pub fn read(&self, list: usize, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let List { written, buffer } = &self.lists[list];
        if let Some(((file, seal), folder)) = self.file.as_ref().zip(self.folder.as_ref()) {
            for stretch in written {
                take(&stretch.read(file, seal).map_err(unusable(folder))?)?;
            }
        }
        take(buffer)
    }

    /// In bytes.
    pub fn length(&self, list: usize) -> usize {
        let List { written, buffer } = &self.lists[list];
        written.iter().map(|stretch| stretch.length).sum::<usize>() + buffer.len()
    }

    pub fn whole(&self, list: usize) -> Result<Vec<u8>> {
        let mut whole = Vec::with_capacity(self.length(list));
        self.read(list, |bytes| {
            whole.extend_from_slice(bytes);
            Ok(())
        })?;
        Ok(whole)
    }

    fn write_buffers(&mut self, folder: &Path) -> io::Result<()> {
        let (file, seal) = match &mut self.file {
            Some(file) => file,
            None => {
                let seal = Seal::fleeting().map_err(io::Error::other)?;
                self.file.insert((tempfile::tempfile_in(folder)?, seal))
            }
        };
        for list in self.lists.iter_mut().filter(|it| !it.buffer.is_empty()) {
            let start = file.seek(SeekFrom::End(0))?;
            let buffer = std::mem::take(&mut list.buffer);
            file.write_all(&seal.close(&buffer).map_err(io::Error::other)?)?;
            list.written.push(Stretch {
                start,
                length: buffer.len(),
            });
        }
        self.buffered = 0;
        Ok(())
    }
}

impl Stretch {
    fn read(&self, mut file: &File, seal: &Seal) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.length + seal.overhead()];
        file.seek(SeekFrom::Start(self.start))?;
        file.read_exact(&mut bytes)?;
        seal.open(bytes)
            .ok_or_else(|| io::Error::other("a temporary file is damaged"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_come_back_whole_from_the_file_and_from_memory() {
        let folder = tempfile::tempdir().unwrap();
        let mut spill = Spill::new(3, Some(folder.path()));
        let mut expected = [vec![], vec![], vec![]];
        for at in 0..9 {
            let bytes = vec![at as u8; MAX_BUFFERED_BYTES / 4 + at];
            spill.append(at % 2, &bytes).unwrap();
            expected[at % 2].extend_from_slice(&bytes);
            assert!(spill.buffered <= MAX_BUFFERED_BYTES);
        }
        assert_eq!(spill.lists[0].written.len(), 2);
        for (list, expected) in expected.iter().enumerate() {
            assert!(spill.whole(list).unwrap() == *expected);
        }
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }
}
