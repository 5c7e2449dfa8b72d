//! A backup is the home's database, without the files of its sessions. With recipients it is encrypted to them.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use serde_json::json;
use weft_stats::syntax::from_base64;

use super::anchor;
use super::checkup::Checkup;
use super::database::{Database, FORMAT};
use super::folder::{self, DATABASE, JOURNAL, SESSIONS};
use super::handle::{Home, check_format};
use super::marks;
use super::sealing::Lock;
use crate::error::{Code, Result, error, require, unusable};
use crate::system::age::{self, Identities, Recipient};
use crate::system::command::Audience;
use crate::system::files::{Draft, ignore_missing, write_new};

impl Home {
    /// It is consistent even while sessions run, and needs no room on the home's disk. False if the log will lack it.
    pub fn back_up(&self, path: &Path, recipients: &[Recipient]) -> Result<bool> {
        let taken = || error!(BadRequest, "{} exists; name a new file", path.display());
        if path.symlink_metadata().is_ok() {
            return Err(taken());
        }
        let is_logged = self.log_backup(recipients)?;
        self.check_whole()?;
        if !self.copy_database(path, recipients)? {
            return Err(taken());
        }
        Ok(is_logged)
    }

    /// Now, or once the disk has room. False if it takes not even a mark.
    fn log_backup(&self, recipients: &[Recipient]) -> Result<bool> {
        let keys = Vec::from_iter(recipients.iter().map(Recipient::to_string));
        let details = json!({"recipients": (!keys.is_empty()).then_some(keys)});
        let logged = self
            .log_deferred()
            .and_then(|()| self.record("backup", details));
        match logged {
            Ok(()) => Ok(true),
            Err(cause) if cause.code == Code::Busy => Ok(marks::leave_backup(&self.folder).is_ok()),
            Err(cause) => Err(cause),
        }
    }

    /// False if the target exists. SQLite can't write to a file without a name, so the bytes are copied while a read
    /// keeps all writers out.
    fn copy_database(&self, target: &Path, recipients: &[Recipient]) -> Result<bool> {
        // Closing any handle on the database would drop that read's lock, so this one outlives it.
        let path = self.folder.join(DATABASE);
        let mut source = File::open(&path).map_err(unusable(&path))?;
        self.database.consistently(|| {
            // The transaction takes its lock at its first read.
            self.database.state::<i64>("log_length")?;
            write_new(target, |file| {
                if recipients.is_empty() {
                    return io::copy(&mut source, file)
                        .map(drop)
                        .map_err(unusable(target));
                }
                age::encrypt(recipients, &mut source, file)
                    .map_err(|cause| cause.at(target.display()))
            })
        })
    }

    /// The site comes back paused, since approvals and a charter that were since withdrawn come back with it.
    pub fn restore(
        folder: &Path,
        backup: &Path,
        identities: Option<&Identities>,
        key_command: Option<&str>,
    ) -> Result<Home> {
        let path = folder.join(DATABASE);
        let source = File::open(backup).map_err(unusable(backup))?;
        let taken = || {
            error!(
                BadRequest,
                "{} is there; a restore overwrites nothing, so move it away",
                path.display()
            )
        };
        if path.exists() {
            return Err(taken());
        }
        folder::check_local(&folder::localities(folder))?;
        folder::make_private(folder)?;
        let mut draft = Draft::beside(&path)?;
        // Another restore may have finished while this one waited, and its sessions and journal must stay.
        if path.exists() {
            return Err(taken());
        }
        unpack(source, identities, &mut draft)
            .and_then(|()| Home::prepare_copy(folder, &draft, key_command))
            .map_err(|cause| cause.at(backup.display()))?;
        remove_leftovers(folder).map_err(unusable(folder))?;
        if !draft.create()? {
            return Err(taken());
        }
        Home::open(folder)
    }

    /// Makes the copy of a backup fit to become the home's database.
    fn prepare_copy(folder: &Path, draft: &Draft, key_command: Option<&str>) -> Result<()> {
        let database = Database::open(draft.path())?;
        check_format(database.format()?)?;
        let lock = lock_of_backup(&database, key_command)?;
        if let Some(lock) = &lock {
            database.use_seal(&lock.open(Audience::Custodian)?)?;
        }
        let home = Home::new(folder, database)?;
        home.migrate()?;
        anchor::forget_command(&home.database)?;
        Lock::store(lock.as_ref(), &home.database)?;
        if home.is_sealed() {
            home.take_settings_from_log()?;
        }
        home.check_whole()?;
        home.database
            .batch("DELETE FROM sessions; DELETE FROM reservations")?;
        home.record("restore", json!({}))?;
        home.set_paused(true)
    }

    /// The log is signed, and these are not. Without the key of a seal, one could still give a backup another charter.
    fn take_settings_from_log(&self) -> Result<()> {
        let log = self.checked_log()?;
        let entries = || log.entries.iter().map(|signed| &signed.entry);
        let last = |event: &str| entries().rfind(|entry| entry["event"] == event);
        let charter = last("adopt").and_then(|entry| from_base64(entry["charter"].as_str()?));
        self.database
            .execute("UPDATE state SET charter = ?", [charter])?;
        if last("policy").is_some_and(|entry| entry["approval_required"] == true)
            && !self.needs_approval()?
        {
            self.set_needs_approval(true)?;
        }
        Ok(())
    }

    fn check_whole(&self) -> Result<()> {
        Checkup(self).database()?;
        Checkup(self).log()?;
        if self.database.format()? != FORMAT {
            // The other tables of an earlier format can be read only once it is migrated, as a restore does.
            return Ok(());
        }
        Checkup(self).ledger()?;
        if let Some((charter, info)) = self.adopted()?.zip(self.snapshot_info()?)
            && info.fits(&charter, &self.identity.name)
        {
            self.check_snapshot(&charter)?;
        }
        Ok(())
    }
}

/// A backup may be anybody's, so its own key command is never run.
fn lock_of_backup(database: &Database, key_command: Option<&str>) -> Result<Option<Lock>> {
    match (Lock::of(database)?, key_command) {
        (Some(lock), Some(command)) => Ok(Some(lock.with_command(command))),
        (None, None) => Ok(None),
        (Some(_), None) => Err(error!(
            BadRequest,
            "it is of a sealed home; name the command that prints its key with `--key-command`"
        )),
        (None, Some(_)) => Err(error!(
            BadRequest,
            "it is not of a sealed home; restore it without `--key-command`, and then run `weft seal --set`"
        )),
    }
}

/// Writes the database that a backup holds. The backup may be a pipe.
fn unpack(mut backup: File, identities: Option<&Identities>, out: &mut impl Write) -> Result<()> {
    let failed = |cause: io::Error| error!(BadRequest, "{cause}");
    let mut start = Vec::new();
    let mut limited = Read::take(&mut backup, age::VERSION_LINE.len() as u64);
    limited.read_to_end(&mut start).map_err(failed)?;
    require!(
        !start.starts_with(age::ARMOR_START.as_bytes()),
        BadRequest,
        "it is in age's armor; pipe `age -d` of it to `weft restore /dev/stdin`"
    );
    let mut whole = BufReader::new(start.as_slice().chain(backup));
    if start != age::VERSION_LINE.as_bytes() {
        return io::copy(&mut whole, out).map(drop).map_err(failed);
    }
    age::decrypt(age::needed(identities)?, whole, out)
}

/// What a lost database left behind would be taken for the restored one's.
fn remove_leftovers(folder: &Path) -> io::Result<()> {
    std::fs::remove_dir_all(folder.join(SESSIONS)).or_else(ignore_missing)?;
    std::fs::remove_file(folder.join(JOURNAL)).or_else(ignore_missing)
}
