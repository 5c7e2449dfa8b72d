//! The home's SQLite file: its transactions, and the shapes of query that the home uses.

use std::cell::{Cell, RefCell};
use std::path::Path;
use std::time::Duration;

use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{
    Connection, OpenFlags, OptionalExtension, Params, Row, Transaction, TransactionBehavior,
};
use serde::de::DeserializeOwned;

use super::{anchor, sealed_values};
use crate::error::{Result, require};
use crate::system::seal::Seal;

/// Of the tables in schema.sql, and those that `migration` adds.
pub const FORMAT: i64 = 2;
/// How long a command waits for another one's transaction before it answers `busy`.
pub const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

/// Opens a database that exists. SQLite gives its journal the file's own mode.
fn connect(path: &Path) -> Result<Connection> {
    let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    // A commit ends by deleting the journal, and only EXTRA waits until that is on disk.
    connection.execute_batch(
        "PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; PRAGMA temp_store = MEMORY",
    )?;
    Ok(connection)
}

pub struct Database {
    connection: Connection,
    /// Whether the home's anchor, if it has one, takes part in every write.
    pub is_guarded: bool,
    /// Of the values that the SQL function `seal` writes.
    seal: RefCell<Seal>,
    /// The [`Database::stamp_of_keys`] that this process works with.
    keys: Cell<Option<blake3::Hash>>,
}

impl Database {
    /// What is deleted from it is overwritten.
    pub fn open(path: &Path) -> Result<Database> {
        let database = Database {
            connection: connect(path)?,
            is_guarded: false,
            seal: RefCell::default(),
            keys: Cell::new(None),
        };
        database.use_seal(&Seal::default())?;
        database.batch("PRAGMA secure_delete = ON")?;
        Ok(database)
    }

    pub fn seal(&self) -> Seal {
        self.seal.borrow().clone()
    }

    pub fn use_seal(&self, seal: &Seal) -> Result<()> {
        sealed_values::define_unseal(&self.connection, seal)?;
        self.write_under(seal)
    }

    /// Values are still read under the seal before, so `seal(unseal(x))` moves one over.
    pub fn write_under(&self, seal: &Seal) -> Result<()> {
        self.seal.replace(seal.clone());
        sealed_values::define_seal(&self.connection, seal)
    }

    /// It changes with the site's key, and with the seal.
    fn stamp_of_keys(&self) -> Result<blake3::Hash> {
        let stored: Vec<u8> = self.value("SELECT seed FROM identity", [])?;
        Ok(blake3::hash(&stored))
    }

    /// From now on no transaction begins if another process has changed the keys. It would write under the old ones.
    pub fn hold_to_keys(&self) -> Result<()> {
        self.keys.set(Some(self.stamp_of_keys()?));
        Ok(())
    }

    pub fn release_keys(&self) {
        self.keys.set(None);
    }

    pub fn format(&self) -> Result<i64> {
        self.value("PRAGMA user_version", [])
    }

    pub fn set_format(&self, format: i64) -> Result<()> {
        Ok(self
            .connection
            .pragma_update(None, "user_version", format)?)
    }

    /// Runs `body` as one transaction that no other writer can interleave with, or as part of the one that is open.
    pub fn atomically<T>(&self, body: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.needs_guard() {
            return anchor::guarded(self, body);
        }
        self.locally(body)
    }

    fn needs_guard(&self) -> bool {
        self.is_guarded && self.connection.is_autocommit()
    }

    /// As [`Database::atomically`], for what must work while the anchor doesn't. It must not debit, or enter a round.
    pub fn locally<T>(&self, body: impl FnOnce() -> Result<T>) -> Result<T> {
        self.transaction(TransactionBehavior::Immediate, body)
    }

    /// For several reads that must see the same state.
    pub fn consistently<T>(&self, body: impl FnOnce() -> Result<T>) -> Result<T> {
        self.transaction(TransactionBehavior::Deferred, body)
    }

    fn transaction<T>(
        &self,
        behaviour: TransactionBehavior,
        body: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if !self.connection.is_autocommit() {
            return body();
        }
        let transaction = Transaction::new_unchecked(&self.connection, behaviour)?;
        if let Some(held) = self.keys.get() {
            require!(
                held == self.stamp_of_keys()?,
                Busy,
                "the home's keys were changed just now; nothing was lost"
            );
        }
        let result = body()?;
        transaction.commit()?;
        Ok(result)
    }

    /// Frees the pages that it has read, which wipes them.
    pub fn forget_pages(&self) -> Result<()> {
        self.batch("PRAGMA shrink_memory")
    }

    /// Returns how many rows changed.
    pub fn execute(&self, statement: &str, parameters: impl Params) -> Result<usize> {
        let execute = || Ok(self.connection.execute(statement, parameters)?);
        if self.needs_guard() {
            return anchor::guarded(self, execute);
        }
        execute()
    }

    pub fn batch(&self, statements: &str) -> Result<()> {
        Ok(self.connection.execute_batch(statements)?)
    }

    /// The statement is kept for the next call, so it must read no secret.
    pub fn exists(&self, query: &str, parameters: impl Params) -> Result<bool> {
        Ok(self.connection.prepare_cached(query)?.exists(parameters)?)
    }

    /// Of a query that must give exactly one row.
    pub fn one<T>(
        &self,
        query: &str,
        parameters: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<T> {
        Ok(self.connection.query_one(query, parameters, read)?)
    }

    /// Of a query that must give exactly one value.
    pub fn value<T: FromSql>(&self, query: &str, parameters: impl Params) -> Result<T> {
        self.one(query, parameters, |row| row.get(0))
    }

    pub fn optional<T>(
        &self,
        query: &str,
        parameters: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self
            .connection
            .query_one(query, parameters, read)
            .optional()?)
    }

    pub fn rows<T>(
        &self,
        query: &str,
        parameters: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let mut statement = self.connection.prepare(query)?;
        let rows = statement.query_map(parameters, read)?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    /// Of a query that gives one column.
    pub fn values<T: FromSql>(&self, query: &str, parameters: impl Params) -> Result<Vec<T>> {
        self.rows(query, parameters, |row| row.get(0))
    }

    /// Hands the blobs that a query gives to `take` one at a time, since together they may be large.
    pub fn blobs(
        &self,
        query: &str,
        parameters: impl Params,
        mut take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut statement = self.connection.prepare(query)?;
        let mut rows = statement.query(parameters)?;
        while let Some(row) = rows.next()? {
            take(row.get_ref(0)?.as_blob().map_err(rusqlite::Error::from)?)?;
        }
        Ok(())
    }

    /// A column of the one row of `state`.
    pub fn state<T: FromSql>(&self, column: &str) -> Result<T> {
        self.value(&format!("SELECT {column} FROM state"), [])
    }

    /// Seconds since 1970 in the form 2027-01-31T09:30:00Z.
    pub fn timestamp(&self, time: i64) -> Result<String> {
        self.value("SELECT strftime('%FT%TZ', ?, 'unixepoch')", [time])
    }
}

/// Reads a column of JSON.
pub fn json<T: DeserializeOwned>(row: &Row, column: &str) -> rusqlite::Result<T> {
    row.get(column).map(|Json(value)| value)
}

struct Json<T>(T);

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?)
            .map(Json)
            .map_err(FromSqlError::other)
    }
}
