//! The list of a home's sessions, by which their files are found and erased.

use std::path::PathBuf;

use rusqlite::OptionalExtension;
use weft_protocols::random::hash;

use super::{Home, now};
use crate::error::{Result, error};

/// How long a session lasts from its turn 0.
pub const SESSION_SECONDS: i64 = 24 * 60 * 60;
/// For each command. Past it the oldest is dropped, so that abandoned sessions can't fill the disk.
pub const MAX_OPEN_SESSIONS: i64 = 256;
/// An open session is also dropped once those that began after it hold this much.
const MAX_OPEN_BYTES: u64 = 8 << 30;
/// These keep only their last response.
const MAX_ENDED_SESSIONS: i64 = 4096;

/// Hashed, since file systems may ignore case or reserve names.
pub(super) fn file_name(command: &str, session: &str) -> String {
    format!("{:032x}.db", u128::from_le_bytes(hash("weft session file", &[command.as_bytes(), session.as_bytes()])))
}

impl Home {
    fn session_path(&self, file: &str) -> PathBuf {
        self.folder.join("sessions").join(file)
    }

    pub fn find_session(&self, command: &str, session: &str) -> Result<Option<PathBuf>> {
        let file = file_name(command, session);
        let listed =
            self.database.query_one("SELECT 1 FROM sessions WHERE file = ?", [&file], |_| Ok(())).optional()?;
        Ok(listed.map(|()| self.session_path(&file)).filter(|path| path.exists()))
    }

    /// Lists a session before its file exists, so that no file is ever left unlisted.
    pub fn begin_session(&self, command: &str, session: &str) -> Result<PathBuf> {
        let file = file_name(command, session);
        // A backup may leave the folder out.
        std::fs::create_dir_all(self.session_path(""))
            .map_err(|cause| error!(CorruptState, "no folder for sessions: {cause}"))?;
        self.database.execute(
            "INSERT OR REPLACE INTO sessions VALUES (?, ?, ?, 1)",
            (&file, command, now() + SESSION_SECONDS),
        )?;
        for (open, most) in [(true, MAX_OPEN_SESSIONS), (false, MAX_ENDED_SESSIONS)] {
            self.erase(
                "SELECT file FROM sessions WHERE command = ? AND open = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?",
                (command, open, most),
            )?;
        }
        let mut open =
            self.database.prepare("SELECT file FROM sessions WHERE command = ? AND open ORDER BY rowid DESC")?;
        let newest_first: Vec<String> =
            open.query_map([command], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?;
        let mut newer_bytes = 0;
        for file in newest_first {
            if newer_bytes > MAX_OPEN_BYTES {
                self.erase("SELECT ?", [&file])?;
            }
            newer_bytes += self.session_path(&file).metadata().map_or(0, |file| file.len());
        }
        Ok(self.session_path(&file))
    }

    pub fn end_session(&self, command: &str, session: &str) -> Result<()> {
        self.database.execute("UPDATE sessions SET open = 0 WHERE file = ?", [file_name(command, session)])?;
        Ok(())
    }

    pub fn erase_session(&self, command: &str, session: &str) -> Result<()> {
        self.erase("SELECT ?", [file_name(command, session)])
    }

    /// Erases every session, open or ended.
    pub fn cancel_sessions(&self) -> Result<()> {
        self.erase("SELECT file FROM sessions", [])
    }

    pub fn open_sessions(&self) -> Result<i64> {
        Ok(self.database.query_one("SELECT count(*) FROM sessions WHERE open", [], |row| row.get(0))?)
    }

    pub(super) fn erase_expired_sessions(&self) -> Result<()> {
        self.erase("SELECT file FROM sessions WHERE expires <= ?", [now()])
    }

    fn erase(&self, query: &str, parameters: impl rusqlite::Params) -> Result<()> {
        let files: Vec<String> =
            self.database.prepare(query)?.query_map(parameters, |row| row.get(0))?.collect::<rusqlite::Result<_>>()?;
        for file in files {
            for name in [&format!("{file}-journal"), &file] {
                match std::fs::remove_file(self.session_path(name)) {
                    Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => {
                        return Err(error!(CorruptState, "an old session can't be erased: {cause}"));
                    }
                    _ => {}
                }
            }
            self.database.execute("DELETE FROM sessions WHERE file = ?", [file])?;
        }
        Ok(())
    }
}
