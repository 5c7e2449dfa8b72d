//! A home whose database stays open from one turn to the next, since opening it is much of the work of a short turn.

use std::path::Path;
use std::time::SystemTime;

use super::database::Database;
use super::folder::{self, DATABASE};
use super::handle::Home;
use super::sealing::Keyring;
use crate::error::Result;
use crate::system::command::Audience;

/// Windows can't move a database that is open, so there an idle stream would stand in the way of a restore.
const CAN_HOLD: bool = cfg!(unix);

/// Tells that a file has been neither changed nor replaced.
#[derive(PartialEq)]
struct Stamp {
    length: u64,
    modified: SystemTime,
    #[cfg(unix)]
    inode: u64,
    /// A snapshot of a file system has the same inodes.
    #[cfg(unix)]
    device: u64,
}

impl Stamp {
    fn of(path: &Path) -> Option<Stamp> {
        let file = path.metadata().ok()?;
        Some(Stamp {
            length: file.len(),
            modified: file.modified().ok()?,
            #[cfg(unix)]
            inode: std::os::unix::fs::MetadataExt::ino(&file),
            #[cfg(unix)]
            device: std::os::unix::fs::MetadataExt::dev(&file),
        })
    }
}

/// Between turns it has no page of the database in memory, and no key but that of a seal.
pub struct HeldHome {
    held: Option<(Database, Stamp)>,
    keyring: Keyring,
}

impl Default for HeldHome {
    fn default() -> HeldHome {
        HeldHome {
            held: None,
            keyring: Keyring::new(Audience::Anyone),
        }
    }
}

impl HeldHome {
    /// Gives `turn` the home as [`Home::open`] would, after all its checks. `folder` is the same in every call.
    pub fn with<T>(
        &mut self,
        folder: &Path,
        turn: impl FnOnce(&mut Home) -> Result<T>,
    ) -> Result<T> {
        let file = folder.join(DATABASE);
        let stamp = Stamp::of(&file);
        let mut home = match self.held.take() {
            Some((database, held)) if stamp.as_ref() == Some(&held) => {
                folder::check(folder)?;
                database.release_keys();
                Home::unlock(folder, database, &mut self.keyring)?.bring_up_to_date()?
            }
            _ => Home::open_with(folder, &mut self.keyring)?,
        };
        let outcome = turn(&mut home);
        // A connection that has written has more buffers than its pages.
        if CAN_HOLD && stamp == Stamp::of(&file) && home.database.forget_pages().is_ok() {
            self.held = stamp.map(|stamp| (home.database, stamp));
        }
        outcome
    }
}
