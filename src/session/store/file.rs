//! One of a session's files, with errors that tell a relay what to do.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::{Duration, Instant};

use crate::error::{Error, Result, error};
use crate::home::BUSY_TIMEOUT;

/// Short beside a turn.
const LOCK_INTERVAL: Duration = Duration::from_millis(1);

/// A relay tells this `busy` from the others by its message, since the session is sound and only needs waiting for.
pub const SESSION_IN_USE: &str = "another process is using this session";

/// 128 bits of BLAKE3.
pub type Checksum = u128;

pub fn checksum(bytes: &[u8]) -> Checksum {
    let hash = blake3::hash(bytes);
    Checksum::from_le_bytes(std::array::from_fn(|at| hash.as_bytes()[at]))
}

pub fn damaged() -> Error {
    error!(
        UnknownSession,
        "the session's files are damaged, as by a power cut; start a new session"
    )
}

fn erased() -> Error {
    error!(UnknownSession, "the session's files are gone")
}

/// No cause has the file's path, which a caller of `step` is not to know.
fn failure(cause: io::Error) -> Error {
    match cause.kind() {
        ErrorKind::NotFound => erased(),
        ErrorKind::UnexpectedEof => damaged(),
        _ => error!(
            Busy,
            "the site's disk is full, failing or read-only; nothing was lost: {cause}"
        ),
    }
}

pub struct SessionFile(File);

impl SessionFile {
    /// Only the home makes one.
    pub fn open(path: &Path) -> Result<SessionFile> {
        let mut options = File::options();
        #[cfg(windows)]
        std::os::windows::fs::OpenOptionsExt::share_mode(&mut options, windows::SHARE_MODE);
        let file = options.read(true).write(true).open(path);
        file.map(SessionFile).map_err(failure)
    }

    /// Until it is dropped.
    pub fn lock(&self) -> Result<()> {
        let deadline = Instant::now() + BUSY_TIMEOUT;
        loop {
            match self.0.try_lock() {
                Ok(()) => return Ok(()),
                Err(TryLockError::Error(cause)) => return Err(failure(cause)),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                    std::thread::sleep(LOCK_INTERVAL);
                }
                Err(TryLockError::WouldBlock) => {
                    return Err(error!(Busy, "{SESSION_IN_USE}"));
                }
            }
        }
    }

    pub fn length(&self) -> Result<u64> {
        Ok(self.0.metadata().map_err(failure)?.len())
    }

    pub fn cut(&self, length: u64) -> Result<()> {
        self.0.set_len(length).map_err(failure)
    }

    /// Waits until its content is on disk.
    pub fn sync(&self) -> Result<()> {
        self.0.sync_data().map_err(failure)
    }
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::{FileExt, MetadataExt};

    use super::{Path, Result, SessionFile, erased, failure};

    impl SessionFile {
        pub fn read(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
            self.0.read_exact_at(bytes, offset).map_err(failure)
        }

        pub fn write(&self, offset: u64, bytes: &[u8]) -> Result<()> {
            self.0.write_all_at(bytes, offset).map_err(failure)
        }

        /// That the name under which it was opened is still its own.
        pub fn check_is_at(&self, path: &Path) -> Result<()> {
            let own = self.0.metadata().map_err(failure)?;
            let named = path.metadata().map_err(failure)?;
            let is_same = own.dev() == named.dev() && own.ino() == named.ino();
            is_same.then_some(()).ok_or_else(erased)
        }
    }
}

#[cfg(windows)]
mod windows {
    use std::io::{Read, Seek, SeekFrom, Write};

    use super::{Path, Result, SessionFile, failure};

    const FILE_SHARE_READ: u32 = 1;
    const FILE_SHARE_WRITE: u32 = 2;
    /// Rust's default also lets others delete or rename the file.
    pub const SHARE_MODE: u32 = FILE_SHARE_READ | FILE_SHARE_WRITE;

    impl SessionFile {
        pub fn read(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
            let mut file = &self.0;
            file.seek(SeekFrom::Start(offset)).map_err(failure)?;
            file.read_exact(bytes).map_err(failure)
        }

        pub fn write(&self, offset: u64, bytes: &[u8]) -> Result<()> {
            let mut file = &self.0;
            file.seek(SeekFrom::Start(offset)).map_err(failure)?;
            file.write_all(bytes).map_err(failure)
        }

        /// Under [`SHARE_MODE`] no other file can take its name.
        pub fn check_is_at(&self, path: &Path) -> Result<()> {
            path.metadata().map(drop).map_err(failure)
        }
    }
}
