//! Making a home, and opening one.

use std::path::Path;

use serde_json::json;
use weft_stats::key::check_name;
use zeroize::Zeroizing;

use super::database::Database;
use super::folder::{self, DATABASE, SESSIONS};
use super::handle::Home;
use super::identity::Identity;
use super::migration::add_tables_of_format_2;
use super::sealing::{Keyring, lock_new};
use crate::error::{Result, error, require};
use crate::system::command::Audience;
use crate::system::files::Draft;
use crate::system::random::fresh;

const SCHEMA: &str = include_str!("schema.sql");

impl Home {
    /// Makes the home, or opens it if it already belongs to `name`. The database appears whole, so one that is there
    /// and can't be read is damaged, and is never replaced.
    pub fn init(folder: &Path, name: &str) -> Result<Home> {
        Home::init_under(folder, name, None)
    }

    /// With a key command, no secret of a new home is ever on its disk in the clear.
    pub fn init_under(folder: &Path, name: &str, key_command: Option<&str>) -> Result<Home> {
        check_name("site", name)?;
        folder::check_local(&folder::localities(folder))?;
        folder::make_private(folder)?;
        if !folder::was_home(folder) {
            let draft = Draft::beside(&folder.join(DATABASE))?;
            let lock =
                |database: &Database| key_command.map_or(Ok(()), |it| lock_new(database, it));
            Home::write_new(folder, draft.path(), name, lock)?;
            // If another `init` was first, its database stays.
            draft.create()?;
        }
        let home = Home::open(folder)?;
        let owner = &home.identity.name;
        require!(
            owner == name,
            BadRequest,
            "{} is already the home of {owner:?}",
            folder.display()
        );
        require!(
            key_command.is_none() || home.is_sealed(),
            BadRequest,
            "{} is already a home; seal it with `weft seal --set`",
            folder.display()
        );
        Ok(home)
    }

    /// The tables, a fresh key, an empty ledger and the log's first entry.
    pub(super) fn write_new(
        folder: &Path,
        file: &Path,
        name: &str,
        lock: impl FnOnce(&Database) -> Result<()>,
    ) -> Result<Home> {
        let seed = Zeroizing::new(fresh()?);
        let key = Identity::new(name.into(), *seed).public();
        let database = Database::open(file)?;
        database.batch("BEGIN")?;
        database.batch(SCHEMA)?;
        add_tables_of_format_2(&database)?;
        lock(&database)?;
        database.execute(
            "INSERT INTO identity VALUES (?, seal(?), ?)",
            (name, &*seed, key.0),
        )?;
        let home = Home::new(folder, database)?;
        home.seal_ledger()?;
        home.record("init", json!({"site": name, "key": key}))?;
        home.database.batch("COMMIT")?;
        Ok(home)
    }

    /// Brings a home of an earlier format up to date, and erases the sessions that have expired.
    pub fn open(folder: &Path) -> Result<Home> {
        Home::open_with(folder, &mut Keyring::new(Audience::Custodian))
    }

    pub(super) fn open_with(folder: &Path, keyring: &mut Keyring) -> Result<Home> {
        Draft::remove_abandoned(folder);
        Home::open_unchanged_with(folder, keyring)?.bring_up_to_date()
    }

    pub(super) fn bring_up_to_date(mut self) -> Result<Home> {
        // A home must open while its anchor is out of reach.
        self.database.is_guarded = false;
        folder::check_local(&folder::localities(&self.folder))?;
        self.migrate()?;
        let sessions = self.folder.join(SESSIONS);
        if !sessions.exists() {
            // The cause has the path, which a caller of `step` is not to know.
            folder::make_private(&sessions)
                .map_err(|_| error!(Busy, "the home's folder of sessions can't be made"))?;
        }
        self.erase_expired_sessions()?;
        // The disk may still be full, and the marks then stay.
        self.log_deferred().ok();
        self.database.is_guarded = true;
        Ok(self)
    }

    /// Writes nothing, so it works on a full disk. Only the identity, the switches and the log are alike in all formats.
    pub fn open_unchanged(folder: &Path) -> Result<Home> {
        Home::open_unchanged_with(folder, &mut Keyring::new(Audience::Custodian))
    }

    fn open_unchanged_with(folder: &Path, keyring: &mut Keyring) -> Result<Home> {
        folder::check(folder)?;
        Home::unlock(folder, Database::open(&folder.join(DATABASE))?, keyring)
    }
}
