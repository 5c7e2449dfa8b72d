//! Where a run keeps its last position, so that it outlives the process.
//!
//! Two files take turns, so a kill in mid-write leaves the position before. That is still good, since no request of a round
//! leaves before its position is written. Nothing is synced: what a power cut damages fails its checksum, and costs
//! only a new session.

use std::fs::{DirBuilder, File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::home::SESSION_SECONDS;
use crate::system::files::touch;

const EXTENSIONS: [&str; 2] = ["weft-even", "weft-odd"];
/// No site keeps a session for longer.
const LIFETIME: Duration = Duration::from_secs(SESSION_SECONDS as u64);

pub struct Checkpoint {
    /// Without an extension.
    path: PathBuf,
    /// The first is locked.
    files: [File; 2],
    /// How many values it has had. The last is in the file of this parity.
    generation: u64,
}

impl Checkpoint {
    /// Also returns its last value that is whole. It fails while another process has it.
    pub fn open(folder: &Path, name: u128) -> io::Result<(Checkpoint, Option<Vec<u8>>)> {
        make_folder(folder)?;
        remove_expired(folder)?;
        let path = folder.join(format!("{name:032x}"));
        let [even, odd] = EXTENSIONS.map(|extension| open_file(&path.with_extension(extension)));
        let mut files = [even?, odd?];
        files[0].try_lock().map_err(|cause| match cause {
            TryLockError::WouldBlock => io::Error::other("another run of the same job is using it"),
            TryLockError::Error(cause) => cause,
        })?;
        let last = files.iter_mut().filter_map(read_value).max();
        let (generation, value) = last.unzip();
        let checkpoint = Checkpoint {
            path,
            files,
            generation: generation.unwrap_or_default(),
        };
        Ok((checkpoint, value))
    }

    pub fn is_empty(&self) -> bool {
        self.generation == 0
    }

    /// A file has a checksum, the generation, the value's length, and the value, which is `parts` one after another.
    pub fn write(&mut self, parts: &[Vec<u8>]) -> io::Result<()> {
        let generation = self.generation.wrapping_add(1);
        let length: u64 = parts.iter().map(|part| part.len() as u64).sum();
        let sum = checksum(generation, parts.iter().map(Vec::as_slice));
        let header = [&sum[..], &generation.to_le_bytes(), &length.to_le_bytes()].concat();
        // In place, since some file systems wait for the disk when a file is truncated or replaced.
        let file = &mut self.files[(generation % 2) as usize];
        file.rewind()?;
        file.write_all(&header)?;
        parts.iter().try_for_each(|part| file.write_all(part))?;
        self.generation = generation;
        Ok(())
    }

    pub fn remove(self) {
        for extension in EXTENSIONS {
            // If this fails, it goes when it expires.
            let _ = std::fs::remove_file(self.path.with_extension(extension));
        }
    }
}

fn checksum<'a>(generation: u64, parts: impl IntoIterator<Item = &'a [u8]>) -> [u8; 32] {
    let mut hasher = blake3::Hasher::new();
    hasher.update(&generation.to_le_bytes());
    for part in parts {
        hasher.update(part);
    }
    hasher.finalize().into()
}

/// With its generation. None if the file is empty, torn or damaged.
fn read_value(file: &mut File) -> Option<(u64, Vec<u8>)> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).ok()?;
    let (&sum, rest) = bytes.split_first_chunk()?;
    let (&generation, rest) = rest.split_first_chunk()?;
    let (&length, rest) = rest.split_first_chunk()?;
    let generation = u64::from_le_bytes(generation);
    let value = rest.get(..u64::from_le_bytes(length).try_into().ok()?)?;
    (checksum(generation, [value]) == sum).then(|| (generation, value.to_vec()))
}

/// For its owner alone, since whoever knows a session's name and may call its sites can end it.
pub fn make_folder(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

fn open_file(path: &Path) -> io::Result<File> {
    touch(path)?;
    File::options().read(true).write(true).open(path)
}

fn remove_expired(folder: &Path) -> io::Result<()> {
    for entry in folder.read_dir()? {
        let path = entry?.path();
        let is_checkpoint = path
            .extension()
            .is_some_and(|extension| EXTENSIONS.iter().any(|own| extension == *own));
        if is_checkpoint && age_of(&path).is_some_and(|age| age > LIFETIME) {
            // Another run may have been first.
            let _ = std::fs::remove_file(path);
        }
    }
    Ok(())
}

fn age_of(path: &Path) -> Option<Duration> {
    path.metadata().ok()?.modified().ok()?.elapsed().ok()
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    fn value_in(folder: &Path) -> Option<Vec<u8>> {
        Checkpoint::open(folder, 7).unwrap().1
    }

    /// Returns the file that has the second value.
    fn write_two_values(folder: &Path) -> PathBuf {
        let (mut checkpoint, _) = Checkpoint::open(folder, 7).unwrap();
        checkpoint.write(&[b"first".into()]).unwrap();
        checkpoint.write(&[b"sec".into(), b"ond".into()]).unwrap();
        checkpoint.path.with_extension(EXTENSIONS[0])
    }

    #[test]
    fn any_cut_or_change_of_the_last_value_leaves_the_one_before() {
        let folder = tempfile::tempdir().unwrap();
        let last = write_two_values(folder.path());
        assert_eq!(value_in(folder.path()).unwrap(), b"second");
        let whole = std::fs::read(&last).unwrap();
        for at in 0..whole.len() {
            let mut changed = whole.clone();
            changed[at] ^= 0x80;
            for damaged in [&changed, &whole[..at]] {
                std::fs::write(&last, damaged).unwrap();
                assert_eq!(value_in(folder.path()).unwrap(), b"first");
            }
        }
    }

    #[test]
    fn only_checkpoints_expire() {
        let folder = tempfile::tempdir().unwrap();
        write_two_values(folder.path());
        let other = folder.path().join("notes.txt");
        touch(&other).unwrap();
        for entry in folder.path().read_dir().unwrap() {
            let file = open_file(&entry.unwrap().path()).unwrap();
            file.set_modified(SystemTime::now() - 2 * LIFETIME).unwrap();
        }
        assert_eq!(value_in(folder.path()), None);
        assert!(other.exists());
    }
}
