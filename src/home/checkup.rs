//! What `weft doctor` asks of a home, and a backup in part. None of it changes anything.

use serde_json::Value;
use weft_privacy::accounting::{Balance, Cost, Privacy};
use weft_stats::charter::Charter;

use super::chain::ROTATE;
use super::database::{FORMAT, json};
use super::folder::{self, SESSIONS};
use super::handle::Home;
use crate::error::{Result, error, require};
use crate::system::clock::now;
use crate::system::disk::try_writing;
use crate::system::locality::Locality;

pub struct Checkup<'a>(pub &'a Home);

impl Checkup<'_> {
    /// Otherwise most of its tables can't be read until it is migrated.
    pub fn has_current_format(&self) -> Result<bool> {
        Ok(self.0.database.format()? == FORMAT)
    }

    pub fn database(&self) -> Result<()> {
        let verdict: String = self.0.database.value("PRAGMA integrity_check(1)", [])?;
        require!(
            verdict == "ok",
            CorruptState,
            "the database is damaged: {verdict}"
        );
        Ok(())
    }

    pub fn localities(&self) -> [Locality; 3] {
        folder::localities(&self.0.folder)
    }

    /// That a turn could write all that it must.
    pub fn writing(&self) -> Result<()> {
        let Home {
            folder, database, ..
        } = self.0;
        database.atomically(|| Ok(()))?;
        let sessions = folder.join(SESSIONS);
        // A home makes that folder again by itself.
        for folder in [folder, &sessions].into_iter().filter(|it| it.exists()) {
            try_writing(folder).map_err(|cause| error!(Busy, "{}: {cause}", folder.display()))?;
        }
        Ok(())
    }

    pub fn log(&self) -> Result<()> {
        let home = self.0;
        home.database.consistently(|| home.checked_log()).map(drop)
    }

    /// Its seal and every signature. Returns how many debits it has.
    pub fn ledger(&self) -> Result<usize> {
        let ledger = self.0.ledger()?;
        for entry in &ledger {
            self.0.debit_of(&entry.id)?;
        }
        Ok(ledger.len())
    }

    /// Every part, against its digest.
    pub fn snapshot(&self, charter: &Charter) -> Result<()> {
        self.0.check_snapshot(charter)
    }

    /// Whether the totals cover a study at the charter's own ε and δ, whatever its noise.
    pub fn affords_a_study(&self, privacy: &Privacy) -> Result<bool> {
        let cost = Cost {
            epsilon: privacy.epsilon.clone(),
            delta: privacy.delta.clone(),
            ..Cost::default()
        };
        let charges = self.0.charges(&self.0.ledger()?)?;
        Ok(Balance::new(privacy, &charges).after(&[cost]).fits())
    }

    /// How far the log's last entry is in the future, or with a minus in the past.
    pub fn seconds_to_last_entry(&self) -> Result<i64> {
        let query = "SELECT time FROM log ORDER BY seq DESC LIMIT 1";
        let time: i64 = self.0.database.value(query, [])?;
        Ok(time.saturating_sub(now()))
    }

    /// Since an entry of the log.
    pub fn has_rotated_since(&self, entry: &Value) -> Result<bool> {
        let query = "SELECT 1 FROM log WHERE seq > ? AND entry ->> 'event' = ?";
        let seq = entry["seq"].as_i64();
        self.0.database.exists(query, (seq, ROTATE))
    }

    /// Its entry in the log.
    pub fn last_backup(&self) -> Result<Option<Value>> {
        let query =
            "SELECT entry FROM log WHERE entry ->> 'event' = 'backup' ORDER BY seq DESC LIMIT 1";
        self.0
            .database
            .optional(query, [], |row| json(row, "entry"))
    }
}
