//! Files that appear whole or not at all, and leave no hidden copy if the process is killed.

mod draft;
mod paths;
mod unnamed;

use std::fs::File;
use std::path::Path;

use crate::error::Result;
pub use draft::Draft;
#[cfg(unix)]
pub use paths::PRIVATE_FILE;
pub use paths::{folder_of, ignore_missing, sync_folder, touch};
use unnamed::Unnamed;

/// Has `write` fill a new file for its owner alone. False if the target exists, which is then left as it is.
pub fn write_new(target: &Path, write: impl FnOnce(&mut File) -> Result<()>) -> Result<bool> {
    if let Some(mut unnamed) = Unnamed::beside(target)? {
        write(&mut unnamed.file)?;
        return unnamed.create();
    }
    let mut draft = Draft::beside(target)?;
    write(draft.file())?;
    draft.create()
}
