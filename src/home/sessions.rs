//! The list of a home's sessions, by which their files are found, capped and erased.

use std::path::{Path, PathBuf};

use weft_protocols::random::hash;
use weft_stats::key::Digest;

use super::folder::SESSIONS;
use super::handle::Home;
use crate::error::{Result, error};
use crate::system::clock::{DAY_SECONDS, now};
use crate::system::files::{ignore_missing, sync_folder, touch};

/// How long a session lasts from its turn 0.
pub const SESSION_SECONDS: i64 = DAY_SECONDS;
/// A session that expires later than this from now began while the clock was ahead, and would keep its copy of the
/// patients until that date. Twice its life leaves room for a clock that was merely set back a little.
const MAX_SECONDS_LEFT: i64 = 2 * SESSION_SECONDS;
/// For each command, and for the undebited sessions of each analyst. Past it the oldest is dropped, so that abandoned sessions can't fill the disk.
pub const MAX_OPEN_SESSIONS: i64 = 256;
/// These keep only their last response.
const MAX_ENDED_SESSIONS: i64 = 4096;
/// An open or an ended session is also dropped once those like it that began after it hold this much.
pub const MAX_SESSION_BYTES: i64 = 8 << 30;
/// A session's size is listed again when it has grown by this much.
const SIZE_STEP: i64 = 16 << 20;

// Caps go by what a session is listed under, which for these is not its command. So they displace only each other.
/// Until its turn 0 is answered. Its caller need not even be an analyst.
const UNANSWERED: &str = "unanswered";
/// Followed by the name of its analyst, if it has one.
const UNDEBITED: &str = "undebited ";
/// What those of one analyst may hold together. They cost nothing, and to lose one costs only its first few rounds.
pub const MAX_UNDEBITED_BYTES: i64 = 64 << 20;
/// The uploads of one round may be past that cap, so the newest few are spared for the time that their debits may take.
const SPARED_SESSIONS: i64 = 4;
const SPARED_SECONDS: i64 = 60 * 60;
/// As [`SIZE_STEP`], under their smaller cap.
const UNDEBITED_SIZE_STEP: i64 = 64 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase<'a> {
    /// Open, and not one of a debit's few attempts, so that anybody who may call could begin many.
    Undebited {
        analyst: Option<&'a str>,
    },
    Open,
    Ended,
}

/// The extension of a session's second file, which has its blobs.
pub const PAGES: &str = "pages";
/// Of the file with the parts of its snapshot, if that has been replaced.
pub(super) const OLD_PARTS: &str = "parts";
/// Of its first file, by which it is listed.
const HEAD: &str = "db";
/// Of files that earlier versions kept beside that.
const EARLIER: [&str; 3] = ["db-journal", "even", "odd"];

/// The head is last, so that whoever finds it finds both.
fn files_of(session: &Path) -> impl Iterator<Item = PathBuf> {
    [PAGES, HEAD]
        .into_iter()
        .map(|extension| session.with_extension(extension))
}

/// Syncing a file doesn't put its name on disk, so `folder` is synced here.
fn make_files(folder: &Path, session: &Path) -> Result<()> {
    files_of(session)
        .try_for_each(|path| touch(&path))
        .and_then(|()| sync_folder(folder))
        .map_err(|cause| error!(Busy, "a session's file can't be made: {cause}"))
}

fn remove_files(session: &Path) -> Result<()> {
    [HEAD, PAGES, OLD_PARTS]
        .into_iter()
        .chain(EARLIER)
        .map(|extension| session.with_extension(extension))
        .try_for_each(|path| std::fs::remove_file(path).or_else(ignore_missing))
        .map_err(|cause| error!(Busy, "an old session can't be erased: {cause}"))
}

fn bytes_of(session: &Path) -> i64 {
    let sizes = files_of(session).map(|path| path.metadata().map_or(0, |file| file.len()));
    sizes.sum::<u64>() as i64
}

impl Home {
    /// Hashed, since file systems may ignore case or reserve names.
    pub(super) fn file_name(&self, command: &str, session: &str) -> String {
        let name = hash(
            "weft session file",
            &[command, &self.scope, session].map(str::as_bytes),
        );
        format!("{:032x}.{HEAD}", u128::from_le_bytes(name))
    }

    pub(super) fn session_path(&self, file: &str) -> PathBuf {
        self.folder.join(SESSIONS).join(file)
    }

    pub fn find_session(&self, command: &str, session: &str) -> Result<Option<PathBuf>> {
        let file = self.file_name(command, session);
        let path = self.session_path(&file);
        let is_listed = self
            .database
            .exists("SELECT 1 FROM sessions WHERE file = ?", [&file])?;
        Ok((is_listed && path.exists()).then_some(path))
    }

    /// Makes a session's empty files. A request that is refused displaces no session that was
    /// answered. Files are made and erased under the home's lock, so none that holds anything is left unlisted.
    pub fn make_session(&self, command: &str, session: &str) -> Result<PathBuf> {
        let file = self.file_name(command, session);
        let path = self.session_path(&file);
        self.database.atomically(|| {
            self.database.execute(
                "INSERT OR IGNORE INTO sessions VALUES (?, ?, ?, 0, 0)",
                (&file, UNANSWERED, now() + SESSION_SECONDS),
            )?;
            self.drop_oldest(UNANSWERED, false)?;
            make_files(&self.folder.join(SESSIONS), &path)
        })?;
        Ok(path)
    }

    /// Of a session that goes on after a later turn. A debit covers it once it has counted as one of that debit's few
    /// attempts, which go by their `transcript`.
    pub fn is_undebited(
        &self,
        command: &str,
        session: &str,
        transcript: Option<Digest>,
    ) -> Result<bool> {
        self.database.exists(
            "SELECT 1 FROM sessions WHERE file = ? AND command GLOB ? || '*'
             AND NOT EXISTS (SELECT 1 FROM attempts WHERE transcript = ?)",
            (self.file_name(command, session), UNDEBITED, transcript),
        )
    }

    /// Lists a session's phase and how large it is, and enforces the caps.
    pub fn update_session(&self, command: &str, session: &str, phase: Phase) -> Result<()> {
        const STALE: &str = "WHERE file = ?1 AND (open != ?2 OR ?3 - bytes >= ?4 OR command != ?5)";
        let file = self.file_name(command, session);
        let bytes = bytes_of(&self.session_path(&file));
        let open = phase != Phase::Ended;
        let (command, size_step) = match phase {
            Phase::Undebited { analyst } => (
                [UNDEBITED, analyst.unwrap_or_default()].concat(),
                UNDEBITED_SIZE_STEP,
            ),
            Phase::Open | Phase::Ended => (command.into(), SIZE_STEP),
        };
        let parameters = (&file, open, bytes, size_step, &command);
        // Most turns change nothing, and a read takes no lock that would hold up other sessions.
        let query = format!("SELECT 1 FROM sessions {STALE}");
        if !self.database.exists(&query, parameters)? {
            return Ok(());
        }
        let update = format!("UPDATE sessions SET open = ?2, bytes = ?3, command = ?5 {STALE}");
        self.database.execute(&update, parameters)?;
        if !open {
            // If this fails, the file goes when the session expires.
            std::fs::remove_file(self.session_path(&file).with_extension(OLD_PARTS)).ok();
        }
        self.drop_oldest(&command, open)?;
        self.drop_undebited()
    }

    fn drop_undebited(&self) -> Result<()> {
        let expiry_of_the_spared = now() - SPARED_SECONDS + SESSION_SECONDS;
        self.erase(
            "SELECT file FROM (
                SELECT file, expires, row_number() OVER newest AS place, sum(bytes) OVER newest AS held_bytes
                FROM sessions WHERE command GLOB ? || '*' WINDOW newest AS (PARTITION BY command ORDER BY rowid DESC)
             ) WHERE held_bytes > ? AND (place > ? OR expires < ?)",
            (UNDEBITED, MAX_UNDEBITED_BYTES, SPARED_SESSIONS, expiry_of_the_spared),
        )
    }

    fn drop_oldest(&self, command: &str, open: bool) -> Result<()> {
        let most = if open {
            MAX_OPEN_SESSIONS
        } else {
            MAX_ENDED_SESSIONS
        };
        self.erase(
            "SELECT file FROM (
                SELECT file, row_number() OVER newest AS place, sum(bytes) OVER newest - bytes AS newer_bytes
                FROM sessions WHERE command = ? AND open = ? WINDOW newest AS (ORDER BY rowid DESC)
             ) WHERE place > ? OR newer_bytes > ?",
            (command, open, most, MAX_SESSION_BYTES),
        )
    }

    /// Erases every session, open or ended.
    pub fn cancel_sessions(&self) -> Result<()> {
        self.erase("SELECT file FROM sessions", [])?;
        self.database
            .locally(|| self.record("cancel", serde_json::Value::Null))
    }

    pub fn open_sessions(&self) -> Result<i64> {
        self.database
            .value("SELECT count(*) FROM sessions WHERE open", [])
    }

    pub(super) fn erase_expired_sessions(&self) -> Result<()> {
        let query = "SELECT file FROM sessions WHERE expires <= ?1 OR expires > ?1 + ?2";
        self.erase(query, [now(), MAX_SECONDS_LEFT])?;
        self.drop_undebited()
    }

    /// Erases the sessions whose files `query` gives.
    fn erase(&self, query: &str, parameters: impl rusqlite::Params + Copy) -> Result<()> {
        if !self.database.exists(query, parameters)? {
            return Ok(());
        }
        self.database.locally(|| {
            let files: Vec<String> = self.database.values(query, parameters)?;
            // The files go first, which frees the room that unlisting them needs on a full disk.
            for file in &files {
                remove_files(&self.session_path(file))?;
            }
            for file in &files {
                self.database
                    .execute("DELETE FROM sessions WHERE file = ?", [file])?;
            }
            Ok(())
        })
    }
}
