//! The ids of a snapshot that was replaced while sessions were open on it.
//!
//! Most sessions are linked already and never need their ids, so none copies them before it does. A `load` therefore
//! leaves the old ones in a file beside each open session, which goes when the session ends.

use std::io::{self, Write};
use std::path::Path;

use weft_stats::key::Digest;

use super::handle::Home;
use super::parts::Part;
use super::sessions::OLD_IDS;
use crate::error::{Result, unusable};
use crate::system::files::Draft;

impl Home {
    /// Under the home's lock. A session that has such a file already is on a still earlier snapshot.
    pub(super) fn leave_ids_to_sessions(&self) -> Result<()> {
        let open: Vec<String> = self
            .database
            .values("SELECT file FROM sessions WHERE open", [])?;
        let paths = open
            .iter()
            .map(|file| self.session_path(file).with_extension(OLD_IDS));
        let paths = Vec::from_iter(paths.filter(|path| !path.exists()));
        if paths.is_empty() {
            return Ok(());
        }
        let mut draft = Draft::beside(&self.folder.join(OLD_IDS))?;
        self.read_unchecked(Part::Ids, |piece| {
            draft.write_all(piece).map_err(unusable(&self.folder))
        })?;
        for path in &paths {
            link_or_copy(draft.path(), path).map_err(unusable(path))?;
        }
        Ok(())
    }

    /// If the session was left the ids that have this digest.
    pub(super) fn old_ids(&self, command: &str, session: &str, digest: &Digest) -> Option<Vec<u8>> {
        let path = self.session_path(&self.file_name(command, session));
        let ids = std::fs::read(path.with_extension(OLD_IDS)).ok()?;
        (blake3::hash(&ids) == *digest).then_some(ids)
    }
}

/// Sessions share one copy, where the file system allows it.
fn link_or_copy(source: &Path, target: &Path) -> io::Result<()> {
    std::fs::hard_link(source, target).or_else(|_| std::fs::copy(source, target).map(drop))
}
