//! Pausing, resuming and exporting the log. Each first logs what a full disk held back.

use std::path::Path;

use serde_json::{Value, json};

use super::chain::{EXPORT, Log};
use super::handle::Home;
use super::marks;
use super::sealing::KEY_COMMAND;
use crate::error::{Code, Result};

impl Home {
    /// It works on a full disk too, and is then false: the log gets its entry later.
    pub fn pause(folder: &Path) -> Result<bool> {
        match Home::open_unchanged(folder).and_then(|home| home.set_paused(true)) {
            Ok(()) => Ok(true),
            // A stream may still have the key of a seal that this process is refused.
            Err(cause) if cause.code == Code::Busy || cause.message.contains(KEY_COMMAND) => {
                marks::leave_pause(folder).map(|()| false)
            }
            Err(cause) => Err(cause),
        }
    }

    pub fn set_paused(&self, paused: bool) -> Result<()> {
        self.log_deferred()?;
        self.write_paused(paused, json!({}))
    }

    pub fn export_log(&self) -> Result<Log> {
        self.log_deferred()?;
        self.database.locally(|| {
            self.record_unlisted()?;
            self.record(EXPORT, Value::Null)?;
            self.checked_log()
        })
    }
}
