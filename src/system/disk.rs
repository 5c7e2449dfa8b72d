//! What the disk under a folder can do.

use std::io::{self, Write};
use std::path::Path;

/// That a file can be made there, locked, written and synced. It leaves nothing behind.
pub fn try_writing(folder: &Path) -> io::Result<()> {
    let mut file = tempfile::tempfile_in(folder)?;
    file.try_lock()?;
    file.write_all(b"weft")?;
    file.sync_data()
}

/// For this user. None if the platform doesn't say.
#[cfg(unix)]
pub fn free_bytes(folder: &Path) -> Option<u64> {
    let disk = rustix::fs::statvfs(folder).ok()?;
    Some(disk.f_bavail.saturating_mul(disk.f_frsize))
}

#[cfg(not(unix))]
pub fn free_bytes(_: &Path) -> Option<u64> {
    None
}
