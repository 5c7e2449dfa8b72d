//! A file under one visible, fixed name until it is complete. SQLite needs a name, and so do some file systems.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, PersistError};

use super::paths::{DRAFT, folder_of, ignore_missing, sync_folder, was_named};
use crate::error::{Result, unusable};

/// SQLite's, while the draft is a database.
const JOURNAL: &str = "weft.partial-journal";

/// For its owner alone. A folder has one at a time.
pub struct Draft {
    file: NamedTempFile,
    folder: PathBuf,
    target: PathBuf,
    /// Last, so that it is released only once the file is gone.
    _lock: File,
}

/// What is locked while a folder has a draft. Not the draft itself, since SQLite has its own locks on that.
#[cfg(not(windows))]
fn open_lock(folder: &Path) -> io::Result<File> {
    File::open(folder)
}

#[cfg(windows)]
fn open_lock(folder: &Path) -> io::Result<File> {
    use std::os::windows::fs::OpenOptionsExt;
    const FILE_FLAG_DELETE_ON_CLOSE: u32 = 0x0400_0000;
    let path = folder.join("weft.lock");
    File::options()
        .write(true)
        .create(true)
        .truncate(false)
        .custom_flags(FILE_FLAG_DELETE_ON_CLOSE)
        .open(path)
}

/// The caller holds the lock. The journal goes first, so that none is left without its draft.
fn remove(folder: &Path) -> io::Result<()> {
    [JOURNAL, DRAFT]
        .iter()
        .try_for_each(|name| std::fs::remove_file(folder.join(name)).or_else(ignore_missing))
}

impl Draft {
    /// Waits for any other draft in the target's folder.
    pub fn beside(target: &Path) -> Result<Draft> {
        let folder = folder_of(target)?;
        let start = || {
            let lock = open_lock(&folder)?;
            // Some network file systems can't lock a folder, and must still take a backup.
            lock.lock().ok();
            remove(&folder)?;
            let file = tempfile::Builder::new()
                .prefix(DRAFT)
                .rand_bytes(0)
                .tempfile_in(&folder)?;
            Ok(Draft {
                file,
                folder: folder.clone(),
                target: target.into(),
                _lock: lock,
            })
        };
        start().map_err(unusable(target))
    }

    /// Removes the draft of a process that was killed. If that fails it stays in sight, and stops no command.
    pub fn remove_abandoned(folder: &Path) {
        if folder.join(DRAFT).exists()
            && let Ok(lock) = open_lock(folder)
            && lock.try_lock().is_ok()
        {
            remove(folder).ok();
        }
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    pub fn file(&mut self) -> &mut File {
        self.file.as_file_mut()
    }

    /// Writes the content, in place of any file of the target's name.
    pub fn replace(mut self, content: &[u8]) -> Result<()> {
        self.write_all(content).map_err(unusable(&self.target))?;
        self.finish(|file, target| file.persist(target)).map(drop)
    }

    /// False if the target exists, which is then left as it is.
    pub fn create(self) -> Result<bool> {
        self.finish(|file, target| file.persist_noclobber(target))
    }

    fn finish(
        self,
        rename: fn(NamedTempFile, &Path) -> std::result::Result<File, PersistError>,
    ) -> Result<bool> {
        self.file
            .as_file()
            .sync_all()
            .map_err(unusable(&self.target))?;
        let renamed = rename(self.file, &self.target).map_err(io::Error::from);
        was_named(
            renamed.and_then(|_| sync_folder(&self.folder)),
            &self.target,
        )
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
