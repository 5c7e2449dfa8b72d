//! The custodian's command, through which a record is read and replaced.

use std::time::Duration;

use super::record::Record;
use crate::error::{Result, error, require};
use crate::home::database::Database;
use crate::home::handle::read_identity;
use crate::system::command::{self, Audience, Limits};

/// The home is locked meanwhile, so the time is well under what another command waits for it. A full ledger fits.
const LIMITS: Limits = Limits {
    time: Duration::from_secs(10),
    stdout_bytes: 1 << 30,
};

pub struct Store<'a> {
    pub database: &'a Database,
    pub command: String,
    pub audience: Audience,
}

impl<'a> Store<'a> {
    /// None if the home has no anchor.
    pub fn of(database: &'a Database, audience: Audience) -> Result<Option<Store<'a>>> {
        database.optional("SELECT command FROM anchor", [], |row| {
            Ok(Store {
                database,
                command: row.get(0)?,
                audience,
            })
        })
    }

    /// None if it has never held one.
    pub fn get(&self) -> Result<Option<Record>> {
        let line = self.ask("get\n".into())?;
        if line.trim_ascii().is_empty() {
            return Ok(None);
        }
        Record::parse(&line, &read_identity(self.database)?.first_key()).map(Some)
    }

    /// Its record, if the home has lost nothing of it.
    pub fn confirm(&self) -> Result<Record> {
        let record = self
            .get()?
            .ok_or_else(|| error!(CorruptState, "the anchor has lost its record of this home"))?;
        record.check_is_not_retired()?;
        require!(
            record.is_known_to(self.database)?,
            CorruptState,
            "the home is behind its anchor, so it was restored, rolled back or copied; \
             its custodian can go on with `weft anchor --catch-up`"
        );
        Ok(record)
    }

    /// Stores the home's state. The command refuses a version that it has had, so of two copies of a home one fails.
    pub fn put(&self, version: u64) -> Result<()> {
        self.put_record(&Record::of(self.database, version)?)
    }

    /// Or it would go on confirming a home that is rolled back to now, whatever that has spent since.
    pub fn retire(&self, last: &Record) -> Result<()> {
        let mut record = Record::of(self.database, last.version + 1)?;
        record.is_retired = true;
        self.put_record(&record)
    }

    fn put_record(&self, record: &Record) -> Result<()> {
        let line = record.line(&read_identity(self.database)?);
        self.ask(format!("put {}\n{line}", record.version))
            .map(drop)
    }

    fn ask(&self, request: String) -> Result<Vec<u8>> {
        require!(
            !self.command.is_empty(),
            NotAllowed,
            "the home was restored, and waits for its anchor; its custodian names that again with `weft anchor --set`"
        );
        command::run(&self.command, request.into(), LIMITS).map_err(|failure| {
            let cause = failure.told_to(self.audience);
            error!(Busy, "the anchor's command {cause}")
        })
    }
}
