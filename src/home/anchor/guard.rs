//! The anchor's part in every transaction of an open home.

use super::store::Store;
use crate::error::Result;
use crate::home::database::Database;
use crate::system::command::Audience;

/// Runs `body` as one transaction, whose caller gets no result until the anchor holds all that it has seen or changed.
///
/// The commit comes before the anchor's update, so a crash between them leaves the home ahead and never behind.
pub fn guarded<T>(database: &Database, body: impl FnOnce() -> Result<T>) -> Result<T> {
    let (result, is_due) = database.locally(|| {
        // Another process may have committed a change, and then died or failed to reach the anchor.
        settle(database)?;
        let result = body()?;
        // Before the commit, so that a home which is behind stays as it is.
        let confirmed = due(database)?.map(|store| store.confirm()).transpose()?;
        Ok((result, confirmed.is_some()))
    })?;
    if is_due {
        database.locally(|| settle(database))?;
    }
    Ok(result)
}

fn due(database: &Database) -> Result<Option<Store<'_>>> {
    if database.exists("SELECT 1 FROM anchor WHERE due", [])? {
        Store::of(database, Audience::Anyone)
    } else {
        Ok(None)
    }
}

/// The caller has the home locked, so that updates reach the anchor in order.
fn settle(database: &Database) -> Result<()> {
    let Some(store) = due(database)? else {
        return Ok(());
    };
    let record = store.confirm()?;
    if !record.is_last_of(database)? {
        store.put(record.version + 1)?;
    }
    database.batch("UPDATE anchor SET due = 0")
}
