//! Keeps the audit log: what the site did and refused.

use serde_json::{Value, json};
use weft_stats::key::Digest;
use weft_stats::syntax::{canonical, to_base64};

use super::chain::{self, Log, Signed};
use super::database::json;
use super::handle::Home;
use super::identity::Identity;
use crate::error::{Result, error, require};
use crate::system::clock::{DAY_SECONDS, now};

/// For each caller. Anyone who may call `step` can cause these for free, so the rest are only counted.
pub const MAX_FREE_ENTRIES_A_DAY: i64 = 500;

impl Home {
    /// Fields of `details` that are null are left out.
    pub fn record(&self, event: &str, details: Value) -> Result<()> {
        self.append(&self.identity, event, details, None)
    }

    pub(super) fn record_as(&self, signer: &Identity, event: &str) -> Result<()> {
        self.append(signer, event, Value::Null, None)
    }

    /// For an event that costs its caller nothing.
    pub fn record_free(&self, event: &str, details: Value) -> Result<()> {
        let caller = self.caller.as_deref().unwrap_or_default();
        self.database.locally(|| {
            if self.free_entries_today(caller)? < MAX_FREE_ENTRIES_A_DAY {
                return self.append(&self.identity, event, details, Some(caller));
            }
            self.database.execute(
                "INSERT INTO unlisted VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET count = count + 1",
                (caller, event),
            )?;
            Ok(())
        })
    }

    /// Entries from a clock that was ahead don't count, or they would silence the log until that date.
    fn free_entries_today(&self, caller: &str) -> Result<i64> {
        self.database.value(
            "SELECT count(*) FROM log WHERE free_for = ?1 AND time BETWEEN ?2 - ?3 AND ?2 + ?3",
            (caller, now(), DAY_SECONDS),
        )
    }

    fn append(
        &self,
        signer: &Identity,
        event: &str,
        details: Value,
        free_for: Option<&str>,
    ) -> Result<()> {
        let database = &self.database;
        database.atomically(|| {
            let seq: i64 = database.state("log_length")?;
            let previous: Digest = database.state("log_head")?;
            let time = now();
            let header = json!({
                "seq": seq,
                "time": database.timestamp(time)?,
                "event": event,
                "previous": to_base64(&previous),
                "caller": self.caller,
            });
            let entry = entry_of(header, details);
            let head = chain::digest(&entry);
            let signature = to_base64(&signer.sign(&head));
            database.execute(
                "INSERT INTO log VALUES (?, ?, ?, ?, ?)",
                (seq, time, free_for, signature, canonical(&entry)),
            )?;
            database.execute(
                "UPDATE state SET log_length = ?, log_head = ?",
                (seq + 1, head),
            )?;
            Ok(())
        })
    }

    /// Gives an entry to each count of events that had none of their own.
    pub(super) fn record_unlisted(&self) -> Result<()> {
        let counts = self
            .database
            .rows("DELETE FROM unlisted RETURNING *", [], |row| {
                let caller: String = row.get("caller")?;
                let event: String = row.get("event")?;
                let count: i64 = row.get("count")?;
                let caller = (!caller.is_empty()).then_some(caller);
                Ok(json!({"caller": caller, "of": event, "count": count}))
            })?;
        for details in counts {
            self.record("unlisted", details)?;
        }
        Ok(())
    }

    /// The log so far, if it is whole.
    pub(super) fn checked_log(&self) -> Result<Log> {
        let query = "SELECT entry, signature FROM log ORDER BY seq";
        let entries = self.database.rows(query, [], |row| {
            Ok(Signed {
                entry: json(row, "entry")?,
                signature: row.get("signature")?,
            })
        })?;
        let log = Log::new(&self.identity.name, entries);
        let head = log
            .head(&self.identity.public())
            .map_err(|cause| error!(CorruptState, "the log is damaged: {}", cause.message))?;
        require!(
            head == self.database.state::<Digest>("log_head")?,
            CorruptState,
            "the log is damaged: its end is missing"
        );
        Ok(log)
    }
}

/// The fields of both that are not null.
fn entry_of(header: Value, details: Value) -> Value {
    let fields = [header, details].into_iter().flat_map(|part| match part {
        Value::Object(fields) => fields,
        _ => serde_json::Map::new(),
    });
    fields.filter(|(_, value)| !value.is_null()).collect()
}
