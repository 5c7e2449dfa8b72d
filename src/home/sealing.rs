//! A sealed home's secrets are encrypted under a random key. That is stored as an age file, for the secret key that the
//! custodian's command prints.

use std::path::Path;
use std::time::Duration;

use serde_json::json;
use weft_protocols::random::Seed;
use zeroize::Zeroizing;

use super::database::Database;
use super::folder::{self, DATABASE};
use super::handle::Home;
use super::sealed_values::COLUMNS;
use crate::error::{Code, Result, error, require};
use crate::system::age::{self, Identities};
use crate::system::command::{self, Audience, Limits};
use crate::system::random::fresh;
use crate::system::seal::Seal;

/// One row if the home is sealed.
pub(super) const TABLE: &str = "CREATE TABLE seal (command TEXT NOT NULL, key BLOB NOT NULL)";
/// The first format that has it.
const SINCE_FORMAT: i64 = 2;

/// Every error of the command has these words.
pub const KEY_COMMAND: &str = "key command";

const LIMITS: Limits = Limits {
    time: Duration::from_secs(30),
    stdout_bytes: 1 << 16,
};

/// What a sealed home stores in the clear.
pub(super) struct Lock {
    command: String,
    /// An age file.
    key: Vec<u8>,
}

impl Lock {
    pub fn of(database: &Database) -> Result<Option<Lock>> {
        if database.format()? < SINCE_FORMAT {
            return Ok(None);
        }
        database.optional("SELECT command, key FROM seal", [], |row| {
            Ok(Lock {
                command: row.get("command")?,
                key: row.get("key")?,
            })
        })
    }

    /// Around a new key, for each that `command` gave.
    fn new(command: &str, identities: &Identities) -> Result<(Lock, Seal)> {
        let secret: Zeroizing<Seed> = Zeroizing::new(fresh()?);
        let mut key = Vec::new();
        age::encrypt(&identities.recipients(), &secret[..], &mut key)?;
        let command = command.into();
        let lock = Lock { command, key };
        // A command that makes a new key each time, or works only once, would lock the home for good.
        let seal = lock.open(Audience::Custodian);
        Ok((
            lock,
            seal.map_err(|cause| cause.at("nothing was sealed, since in a second run"))?,
        ))
    }

    pub fn with_command(self, command: &str) -> Lock {
        let command = command.into();
        Lock { command, ..self }
    }

    pub fn open(&self, audience: Audience) -> Result<Seal> {
        self.open_with(&ask(&self.command, audience)?)
    }

    fn open_with(&self, identities: &Identities) -> Result<Seal> {
        let damaged = || error!(CorruptState, "the key of the home's seal is damaged");
        let mut secret = Zeroizing::new(Vec::new());
        match age::decrypt(identities, &self.key[..], &mut *secret) {
            Ok(()) => Ok(Seal::new(secret[..].try_into().map_err(|_| damaged())?)),
            Err(cause) if cause.code == Code::NotAllowed => Err(error!(
                NotAllowed,
                "the home is sealed under another key than the one that its {KEY_COMMAND} prints"
            )),
            Err(_) => Err(damaged()),
        }
    }

    /// The table is made anew, since that of a backup could be built to keep its own command.
    pub fn store(lock: Option<&Lock>, database: &Database) -> Result<()> {
        database.batch("DROP TABLE seal")?;
        database.batch(TABLE)?;
        if let Some(Lock { command, key }) = lock {
            database.execute("INSERT INTO seal VALUES (?, ?)", (command, key))?;
        }
        Ok(())
    }
}

/// No error has anything of what the command printed on stdout.
fn ask(line: &str, audience: Audience) -> Result<Identities> {
    let printed = command::run(line, Vec::new(), LIMITS).map_err(|failure| {
        error!(
            Busy,
            "the home's {KEY_COMMAND} {}",
            failure.told_to(audience)
        )
    })?;
    let printed = Zeroizing::new(printed);
    Identities::parse(
        &String::from_utf8_lossy(&printed),
        &format!("the {KEY_COMMAND}'s output"),
    )
}

/// Runs a home's key command, and remembers what it opened. So a stream asks once, and not in every turn.
pub struct Keyring {
    audience: Audience,
    opened: Option<(Vec<u8>, Seal)>,
}

impl Keyring {
    pub fn new(audience: Audience) -> Keyring {
        Keyring {
            audience,
            opened: None,
        }
    }

    /// The database's seal, which has no key unless the home is sealed. No lock is held while the command runs.
    pub(super) fn seal_of(&mut self, database: &Database) -> Result<Seal> {
        let Some(lock) = Lock::of(database)? else {
            self.opened = None;
            return Ok(Seal::default());
        };
        if let Some((_, seal)) = self.opened.as_ref().filter(|(key, _)| *key == lock.key) {
            return Ok(seal.clone());
        }
        let seal = lock.open(self.audience)?;
        self.opened = Some((lock.key, seal.clone()));
        Ok(seal)
    }

    /// Whether the database is still locked as it was when its seal was given.
    pub(super) fn is_current(&self, database: &Database) -> Result<bool> {
        let stored = Lock::of(database)?.map(|lock| lock.key);
        Ok(stored.as_ref() == self.opened.as_ref().map(|(key, _)| key))
    }
}

/// Locks a database that has no secret yet.
pub(super) fn lock_new(database: &Database, command: &str) -> Result<()> {
    let (lock, seal) = Lock::new(command, &ask(command, Audience::Custodian)?)?;
    Lock::store(Some(&lock), database)?;
    database.use_seal(&seal)
}

impl Home {
    pub fn is_sealed(&self) -> bool {
        self.database.seal().has_key()
    }

    /// For the files of one session.
    pub fn seal_of_session(&self, path: &Path) -> Seal {
        let name = path.file_stem().unwrap_or_default();
        self.database.seal().of(&name.to_string_lossy())
    }

    /// Seals the home under a new key. If `command` gives the key that it has, its stored command need not work.
    pub fn seal(folder: &Path, command: &str) -> Result<()> {
        folder::check(folder)?;
        let identities = ask(command, Audience::Custodian)?;
        let database = Database::open(&folder.join(DATABASE))?;
        let mut keyring = Keyring::new(Audience::Custodian);
        if let Some(lock) = Lock::of(&database)?
            && let Ok(seal) = lock.open_with(&identities)
        {
            keyring.opened = Some((lock.key, seal));
        }
        let home = Home::unlock(folder, database, &mut keyring)?.bring_up_to_date()?;
        let (lock, seal) = Lock::new(command, &identities)?;
        let recipients = Vec::from_iter(identities.recipients().iter().map(ToString::to_string));
        home.database.atomically(|| {
            home.move_under(Some(&lock), &seal)?;
            home.record("seal", json!({"recipients": recipients}))
        })
    }

    pub fn unseal(&self) -> Result<()> {
        require!(self.is_sealed(), BadRequest, "the home is not sealed");
        self.database.atomically(|| {
            self.move_under(None, &Seal::default())?;
            self.record("unseal", json!({}))
        })
    }

    /// One value at a time, since together they may be large. Sessions are under the old seal, so they go.
    fn move_under(&self, lock: Option<&Lock>, seal: &Seal) -> Result<()> {
        let database = &self.database;
        self.cancel_sessions()?;
        Lock::store(lock, database)?;
        database.write_under(seal)?;
        for (table, columns) in COLUMNS {
            let rows: Vec<i64> = database.values(&format!("SELECT rowid FROM {table}"), [])?;
            for column in columns {
                let update =
                    format!("UPDATE {table} SET {column} = seal(unseal({column})) WHERE rowid = ?");
                for row in &rows {
                    database.execute(&update, [row])?;
                }
            }
        }
        database.use_seal(seal)?;
        database.hold_to_keys()
    }
}
