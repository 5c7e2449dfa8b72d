//! A site's home: one SQLite file of what lasts, and a folder of sessions. Only its owner may enter it.

mod ledger;
mod records;
mod sessions;

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

pub use ledger::{Cost, Debit};
pub use records::SnapshotInfo;
use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior};
pub use sessions::{MAX_OPEN_SESSIONS, SESSION_SECONDS};

use crate::charter::Charter;
use crate::error::{Result, error, require, unusable};
use crate::identity::{Identity, check_name, fresh};

const FORMAT: i64 = 1;
const SCHEMA: &str = "
    CREATE TABLE identity (name TEXT NOT NULL, seed BLOB NOT NULL);
    CREATE TABLE charter (text TEXT NOT NULL);
    CREATE TABLE snapshot (epoch BLOB NOT NULL, schema TEXT NOT NULL, patients INTEGER NOT NULL, id_columns INTEGER NOT NULL, digest BLOB NOT NULL);
    CREATE TABLE snapshot_parts (position INTEGER PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE link (id BLOB NOT NULL, digest BLOB NOT NULL, slots BLOB NOT NULL, checksum BLOB NOT NULL);
    CREATE TABLE releases (id BLOB PRIMARY KEY, json TEXT NOT NULL);
    CREATE TABLE debits (id BLOB PRIMARY KEY, epsilon TEXT NOT NULL, delta TEXT NOT NULL, purpose TEXT NOT NULL, time INTEGER NOT NULL);
    CREATE TABLE reservations (id BLOB NOT NULL, epsilon TEXT NOT NULL, delta TEXT NOT NULL, session TEXT NOT NULL, expires INTEGER NOT NULL);
    CREATE TABLE sessions (file TEXT PRIMARY KEY, command TEXT NOT NULL, expires INTEGER NOT NULL, open INTEGER NOT NULL);
    CREATE INDEX sessions_by_expiry ON sessions (expires);
    CREATE INDEX sessions_by_command ON sessions (command, open);
";

pub struct Home {
    folder: PathBuf,
    database: Connection,
    pub identity: Identity,
}

pub fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs() as i64)
}

/// Opens a database, creating its file for the owner alone. SQLite gives its journal the same mode.
pub fn connect(path: &Path) -> Result<Connection> {
    if !path.exists() {
        let mut options = std::fs::File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        options
            .append(true)
            .create(true)
            .open(path)
            .map_err(|cause| error!(CorruptState, "{}: {cause}", path.display()))?;
    }
    let database = Connection::open(path)?;
    database.busy_timeout(Duration::from_secs(30))?;
    // A commit ends by deleting the journal, and only EXTRA waits until that is on disk.
    database.execute_batch("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; PRAGMA temp_store = MEMORY")?;
    Ok(database)
}

impl Home {
    /// Makes the home, or opens it if it already belongs to `name`.
    pub fn init(folder: &Path, name: &str) -> Result<Home> {
        check_name("site", name)?;
        #[cfg(unix)]
        if let Ok(found) = folder.metadata() {
            let sticky = std::os::unix::fs::MetadataExt::mode(&found) & 0o1000 != 0;
            require!(!sticky, BadRequest, "{} is shared with other users; name a folder of its own", folder.display());
        }
        std::fs::create_dir_all(folder.join("sessions")).map_err(unusable(folder))?;
        #[cfg(unix)]
        for folder in [folder, &folder.join("sessions")] {
            std::fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))
                .map_err(unusable(folder))?;
        }
        let database = connect(&folder.join("site.db"))?;
        let transaction = Transaction::new_unchecked(&database, TransactionBehavior::Immediate)?;
        if format(&database)? == 0 {
            database.execute_batch(SCHEMA)?;
            database.pragma_update(None, "user_version", FORMAT)?;
            database.execute("INSERT INTO identity VALUES (?, ?)", (name, fresh::<32>()?))?;
        }
        transaction.commit()?;
        let home = Home::open(folder)?;
        require!(
            home.identity.name == name,
            BadRequest,
            "{} is already the home of {:?}",
            folder.display(),
            home.identity.name
        );
        Ok(home)
    }

    pub fn open(folder: &Path) -> Result<Home> {
        let path = folder.join("site.db");
        require!(path.exists(), BadRequest, "{} is not a home; run `weft init` first", folder.display());
        #[cfg(unix)]
        {
            let mode = std::os::unix::fs::MetadataExt::mode(&folder.metadata().map_err(unusable(folder))?);
            require!(mode & 0o077 == 0, NotAllowed, "others can enter {}; run `chmod 700` on it", folder.display());
        }
        let database = connect(&path)?;
        database.execute_batch("PRAGMA secure_delete = ON")?;
        let found = format(&database)?;
        require!(found == FORMAT, CorruptState, "the home has format {found}, and this weft reads format {FORMAT}");
        let identity = database
            .query_one("SELECT name, seed FROM identity", [], |row| Ok(Identity::new(row.get(0)?, row.get(1)?)))?;
        let home = Home { folder: folder.into(), database, identity };
        home.erase_expired_sessions()?;
        Ok(home)
    }

    /// Runs `body` as one transaction that no other writer can interleave with.
    fn atomically<T>(&self, body: impl FnOnce() -> Result<T>) -> Result<T> {
        let transaction = Transaction::new_unchecked(&self.database, TransactionBehavior::Immediate)?;
        let result = body()?;
        transaction.commit()?;
        Ok(result)
    }

    pub fn adopted(&self) -> Result<Option<Charter>> {
        let text: Option<String> =
            self.database.query_one("SELECT text FROM charter", [], |row| row.get(0)).optional()?;
        text.map(|text| {
            Charter::parse(&text).map_err(|cause| error!(CorruptState, "the adopted charter: {}", cause.message))
        })
        .transpose()
    }

    pub fn charter(&self) -> Result<Charter> {
        self.adopted()?.ok_or_else(|| error!(NotAllowed, "this site has adopted no charter; run `weft adopt`"))
    }

    pub fn adopt(&self, text: &str) -> Result<Charter> {
        let (charter, name) = (Charter::parse(text)?, &self.identity.name);
        charter.site(name)?;
        let (pinned, own) = (charter.sites[name].key, self.identity.public());
        require!(
            pinned == own,
            PeerNotRecognized,
            "the charter pins the key {pinned} for {name:?}, but this home's key is {own}"
        );
        self.atomically(|| {
            self.database.execute("DELETE FROM charter", [])?;
            Ok(self.database.execute("INSERT INTO charter VALUES (?)", [text])?)
        })?;
        Ok(charter)
    }
}

fn format(database: &Connection) -> Result<i64> {
    Ok(database.pragma_query_value(None, "user_version", |row| row.get(0))?)
}
