//! An open home, whose format and key have been checked.

use std::path::{Path, PathBuf};

use weft_stats::key::Digest;

use super::database::{Database, FORMAT};
use super::folder::{DATABASE, JOURNAL, SESSIONS};
use super::identity::Identity;
use super::rotation::with_lineage;
use super::sealing::Keyring;
use crate::error::{Result, require};

pub struct Home {
    pub folder: PathBuf,
    pub(super) database: Database,
    pub identity: Identity,
    /// Who is asking, for the log.
    pub caller: Option<String>,
    /// Sessions of one name in different scopes are different sessions.
    pub scope: String,
}

impl Home {
    /// With the key of its seal, if it has one.
    pub(super) fn unlock(folder: &Path, database: Database, keyring: &mut Keyring) -> Result<Home> {
        check_format(database.format()?)?;
        let seal = keyring.seal_of(&database)?;
        // Defining its functions again would cost a held database its prepared statements.
        if seal != database.seal() {
            database.use_seal(&seal)?;
        }
        Home::checked(folder, database, |database| {
            require!(
                keyring.is_current(database)?,
                Busy,
                "the home's seal was changed just now; nothing was lost"
            );
            Ok(())
        })
    }

    /// The database has its seal already, and may be of an earlier format.
    pub(super) fn new(folder: &Path, database: Database) -> Result<Home> {
        Home::checked(folder, database, |database| {
            check_format(database.format()?)
        })
    }

    fn checked(
        folder: &Path,
        database: Database,
        check: impl FnOnce(&Database) -> Result<()>,
    ) -> Result<Home> {
        let identity = database.consistently(|| {
            check(&database)?;
            database.hold_to_keys()?;
            read_identity(&database)
        })?;
        Ok(Home {
            folder: folder.into(),
            identity,
            database,
            caller: None,
            scope: String::new(),
        })
    }

    /// Whether a path without links is in a home, or would make its folder look like one.
    pub fn owns(path: &Path) -> bool {
        let is_home =
            |folder: &Path| folder.join(DATABASE).is_file() && folder.join(SESSIONS).is_dir();
        path.ends_with(DATABASE) || path.ends_with(JOURNAL) || path.ancestors().any(is_home)
    }
}

pub(super) fn check_format(found: i64) -> Result<()> {
    require!(
        found > 0,
        CorruptState,
        "the home's database is empty or is not weft's; restore it from a backup"
    );
    require!(
        found <= FORMAT,
        CorruptState,
        "the home has format {found}, and this weft reads up to {FORMAT}"
    );
    Ok(())
}

pub(super) fn read_identity(database: &Database) -> Result<Identity> {
    let query = "SELECT name, unseal(seed) AS seed, key FROM identity";
    let (identity, key) = database.one(query, [], |row| {
        let identity = Identity::new(row.get("name")?, row.get("seed")?);
        let key: Digest = row.get("key")?;
        Ok((identity, key))
    })?;
    require!(
        identity.public().0 == key,
        CorruptState,
        "the site's key is damaged; restore the home from a backup"
    );
    with_lineage(identity, database)
}
