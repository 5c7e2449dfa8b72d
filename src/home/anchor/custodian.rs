//! Setting an anchor, checking it, catching up with it and removing it.

use serde_json::json;

use super::record::Record;
use super::store::Store;
use crate::error::{Result, error, require};
use crate::home::handle::Home;
use crate::system::command::Audience;

/// Stands in the log for the session and the peer that a debit came from.
const SOURCE: &str = "(anchor)";

/// Of a home that is not behind its anchor.
pub enum Standing {
    Unanchored,
    Level {
        version: u64,
    },
    /// The anchor lacks the home's last change.
    Ahead,
}

/// What a home that was behind has taken over.
pub struct CaughtUp {
    pub debits: usize,
}

impl Home {
    pub fn anchor_command(&self) -> Result<Option<String>> {
        Ok(self.store()?.map(|store| store.command))
    }

    fn store(&self) -> Result<Option<Store<'_>>> {
        Store::of(&self.database, Audience::Custodian)
    }

    /// An error if the home is behind, or the anchor can't tell. It changes neither.
    pub fn standing(&self) -> Result<Standing> {
        let Some(store) = self.store()? else {
            return Ok(Standing::Unanchored);
        };
        let record = store.confirm()?;
        Ok(if record.is_last_of(&self.database)? {
            Standing::Level {
                version: record.version,
            }
        } else {
            Standing::Ahead
        })
    }

    /// Makes `command` the home's anchor, and brings each of the two up to date with the other.
    pub fn anchor_to(&self, command: &str) -> Result<Option<CaughtUp>> {
        let database = &self.database;
        let store = Store {
            database,
            command: command.into(),
            audience: Audience::Custodian,
        };
        database.locally(|| {
            // A damaged ledger must not become the record.
            self.ledger()?;
            let held = store.get()?;
            require!(
                held.is_some() || self.store()?.is_none(),
                NotAllowed,
                "that anchor holds no record of this home; to start a new one, first run `weft anchor --remove`"
            );
            // A home that has no anchor may take up an old one again.
            if let Some((record, _)) = held.as_ref().zip(self.store()?) {
                record.check_is_not_retired()?;
            }
            let caught_up = match &held {
                Some(record) if !record.is_known_to(database)? => Some(self.catch_up(record)?),
                _ => None,
            };
            // The new token locks out every other copy of the home.
            database.batch("DELETE FROM anchor; INSERT INTO changes VALUES (randomblob(32))")?;
            database.execute("INSERT INTO anchor VALUES (?, 0)", [command])?;
            let version = held.map_or(1, |record| record.version + 1);
            let debits = caught_up.as_ref().map(|it| it.debits);
            self.record("anchor", json!({"version": version, "lost_debits": debits}))?;
            put_and_test(&store, version)?;
            Ok(caught_up)
        })
    }

    fn catch_up(&self, record: &Record) -> Result<CaughtUp> {
        let before = self.ledger()?.len();
        self.enter_lost(&record.debits, SOURCE, SOURCE)?;
        record.enter_rounds(&self.database)?;
        // They may have gone further than their files show.
        self.cancel_sessions()?;
        Ok(CaughtUp {
            debits: self.ledger()?.len() - before,
        })
    }

    /// Only if the anchor confirms that the home has lost nothing, unless the anchor itself `is_lost`.
    pub fn remove_anchor(&self, is_lost: bool) -> Result<()> {
        self.database.locally(|| {
            let store = self
                .store()?
                .ok_or_else(|| error!(BadRequest, "the home has no anchor"))?;
            match store.get() {
                Ok(None) | Err(_) if is_lost => {}
                Ok(Some(record)) if is_lost && record.is_retired => {}
                _ => store.retire(&store.confirm()?)?,
            }
            self.database.batch("DELETE FROM anchor")?;
            self.record("unanchor", json!({"lost": is_lost}))
        })
    }
}

/// So that a command which would protect nothing is found now, and not after a restore.
fn put_and_test(store: &Store, version: u64) -> Result<()> {
    store.put(version)?;
    require!(
        store.put(version).is_err(),
        BadRequest,
        "the anchor's command took version {version} twice, and must refuse one that it has had"
    );
    let held = store.get()?;
    require!(
        held.is_some_and(|record| record.version == version),
        BadRequest,
        "the anchor's command does not give back the record that it took"
    );
    Ok(())
}
