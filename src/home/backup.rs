//! A backup is the home's database without its sessions.

use std::path::Path;

use serde_json::json;

use super::{DATABASE, Home, connect, make_folder};
use crate::error::{Result, error, require, unusable};
use crate::files::Draft;

impl Home {
    /// It is consistent even while sessions run.
    pub fn back_up(&self, path: &Path) -> Result<()> {
        let draft = Draft::beside(path)?;
        let name = draft.path().to_str().ok_or_else(|| error!(BadRequest, "the backup's path must be UTF-8"))?;
        self.record("backup", json!({}))?;
        self.database.execute("VACUUM INTO ?", [name])?;
        Home::of(&self.folder, connect(draft.path())?)?.check_and_clear()?;
        require!(draft.create()?, BadRequest, "{} exists; name a new file", path.display());
        Ok(())
    }

    /// The site comes back paused, since approvals and a charter that were since withdrawn come back with it.
    pub fn restore(folder: &Path, backup: &Path) -> Result<Home> {
        let (path, mut source) = (folder.join(DATABASE), std::fs::File::open(backup).map_err(unusable(backup))?);
        let taken = || error!(BadRequest, "{} is there; a restore overwrites nothing, so move it away", path.display());
        if path.exists() {
            return Err(taken());
        }
        make_folder(folder)?;
        let mut draft = Draft::beside(&path)?;
        std::io::copy(&mut source, &mut draft).map_err(unusable(backup))?;
        let prepare = || {
            let home = Home::of(folder, connect(draft.path())?)?;
            home.check_and_clear()?;
            home.record("restore", json!({}))?;
            home.set_paused(true)
        };
        prepare().map_err(|cause| cause.at(backup.display()))?;
        // What the lost database left behind would be taken for this one's.
        for left in
            [std::fs::remove_dir_all(folder.join("sessions")), std::fs::remove_file(folder.join("site.db-journal"))]
        {
            left.or_else(crate::files::ignore_missing).map_err(unusable(folder))?;
        }
        if draft.create()? { Home::open(folder) } else { Err(taken()) }
    }

    fn check_and_clear(&self) -> Result<()> {
        let verdict: String = self.database.query_row("PRAGMA integrity_check", [], |row| row.get(0))?;
        require!(verdict == "ok", CorruptState, "the database is damaged: {verdict}");
        self.ledger()?.iter().try_for_each(|entry| self.debit_of(&entry.id).map(drop))?;
        if let Some((charter, info)) = self.adopted()?.zip(self.snapshot_info()?)
            && info.fits(&charter, &self.identity.name)
        {
            self.snapshot(&charter)?;
        }
        self.check_log()?;
        Ok(self.database.execute_batch("DELETE FROM sessions; DELETE FROM reservations")?)
    }
}
