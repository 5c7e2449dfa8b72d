//! A backup may be anybody's, so it must not be able to make weft run a command.

use super::TABLES;
use crate::error::{Result, require};
use crate::home::database::Database;

/// Leaves only whether the backup had an anchor. Its own triggers could put a command back, so all are made anew.
pub fn forget_command(database: &Database) -> Result<()> {
    let had_anchor = database.exists("SELECT 1 FROM anchor", [])?;
    // `%w` quotes a name.
    let drops = r#"SELECT format('DROP %s IF EXISTS "%w"', type, name) FROM sqlite_schema
                   WHERE type IN ('trigger', 'view')"#;
    for drop in database.values::<String>(drops, [])? {
        database.execute(&drop, [])?;
    }
    // One whose row in the schema was edited can outlive that.
    let others = "SELECT 1 FROM sqlite_schema WHERE type IS NOT 'table' AND type IS NOT 'index'";
    require!(
        !database.exists(others, [])?,
        CorruptState,
        "its schema was changed by hand"
    );
    database.batch("DROP TABLE anchor")?;
    database.batch(TABLES)?;
    if had_anchor {
        database.batch("INSERT INTO anchor VALUES ('', 0)")?;
    }
    Ok(())
}
