//! An open home, whose format and key have been checked.

use std::path::{Path, PathBuf};

use weft_stats::key::Digest;

use super::database::{Database, FORMAT};
use super::folder::{DATABASE, JOURNAL, SESSIONS};
use super::identity::Identity;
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
    /// The database may be of an earlier format.
    pub(super) fn new(folder: &Path, database: Database) -> Result<Home> {
        check_format(database.format()?)?;
        Ok(Home {
            folder: folder.into(),
            identity: read_identity(&database)?,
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

fn check_format(found: i64) -> Result<()> {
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
    let (identity, key) = database.one("SELECT name, seed, key FROM identity", [], |row| {
        let identity = Identity::new(row.get("name")?, row.get("seed")?);
        let key: Digest = row.get("key")?;
        Ok((identity, key))
    })?;
    require!(
        identity.public().0 == key,
        CorruptState,
        "the site's key is damaged; restore the home from a backup"
    );
    Ok(identity)
}
