//! `weft load`.

use std::path::PathBuf;

use serde::Serialize;

use super::data::{Dialect, open};
use super::options::{Format, HomeOption};
use super::terminal::say;
use crate::error::{Result, error};
use crate::home::Home;
use crate::ingest::{self, IdColumns, Snapshot, Summary};
use crate::render::text::aligned;
use weft_stats::charter::Charter;

#[derive(clap::Args)]
pub struct Load {
    #[command(flatten)]
    home: HomeOption,
    /// The file, or - for stdin
    #[arg(required_unless_present = "list_columns")]
    file: Option<PathBuf>,
    /// The column that identifies a patient; several, in the same order at every site, as a list or repeated.
    /// If the charter has `id_parts`, only PART=COLUMN for a part that has another name in the file
    #[arg(long, value_delimiter = ',', value_name = "COLUMN")]
    id: Vec<String>,
    /// A placeholder for an unknown id, whose rows are left out; several as a list or repeated
    #[arg(
        long,
        value_delimiter = ',',
        value_name = "VALUE",
        allow_negative_numbers = true
    )]
    missing_id: Vec<String>,
    /// An id that looks like a placeholder but is one patient's; several as a list or repeated
    #[arg(
        long,
        value_delimiter = ',',
        value_name = "VALUE",
        allow_negative_numbers = true
    )]
    real_id: Vec<String>,
    #[command(flatten)]
    dialect: Dialect,
    /// Show what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Name the columns that a file must have, and load nothing
    #[arg(long, conflicts_with = "file")]
    list_columns: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct Loaded {
    #[serde(flatten)]
    summary: Summary,
    /// Against the snapshot that was there; true if there was none.
    changed: bool,
    dry_run: bool,
}

#[derive(Serialize)]
struct Needed<'a> {
    id: Vec<&'a str>,
    columns: Vec<&'a str>,
}

impl Load {
    pub fn run(self) -> Result<()> {
        let home = self.home.open()?;
        let charter = home.charter()?;
        let site = &home.identity.name;
        let options = self.options(&home);
        let id_columns = IdColumns::new(&charter, &options)?;
        let Some(path) = &self.file else {
            let needed = Needed::new(&charter, site, &id_columns);
            return self.format.print(&needed, Needed::text);
        };
        let (snapshot, summary) = ingest::read(&charter, site, open(path)?, &options)
            .map_err(|cause| cause.at(path.display()))?;
        let loaded = Loaded {
            summary,
            changed: is_changed(&home, &charter, &snapshot),
            dry_run: self.dry_run,
        };
        if !self.dry_run {
            freeze(&home, &charter, &snapshot, &id_columns)?;
        }
        self.format.print(&loaded, Loaded::text)
    }

    fn options(&self, home: &Home) -> ingest::Options {
        ingest::Options {
            id: self.id.clone(),
            missing_id: self.missing_id.clone(),
            real_id: self.real_id.clone(),
            scratch: Some(home.folder.clone()),
            ..self.dialect.options()
        }
    }
}

/// A damaged snapshot counts as none, so that it can be replaced.
fn is_changed(home: &Home, charter: &Charter, snapshot: &Snapshot) -> bool {
    let Ok(Some(old)) = home.snapshot_info() else {
        return true;
    };
    old.digest != snapshot.digest() || !old.fits(charter, &home.identity.name)
}

fn freeze(home: &Home, charter: &Charter, snapshot: &Snapshot, ids: &IdColumns) -> Result<()> {
    let id_width = u8::try_from(ids.width())
        .map_err(|_| error!(TooLarge, "an id has at most {} columns", u8::MAX))?;
    home.freeze(charter, snapshot, id_width)?;
    if home.open_sessions()? > 0 {
        say(
            "Open sessions keep their copy of the old data until they end; `weft cancel` erases them now.",
        );
    }
    Ok(())
}

impl<'a> Needed<'a> {
    fn new(charter: &'a Charter, site: &str, id_columns: &'a IdColumns) -> Needed<'a> {
        let columns = charter
            .columns_of(site)
            .into_iter()
            .map(|(name, _)| name)
            .collect();
        Needed {
            id: id_columns.headers(),
            columns,
        }
    }

    fn text(&self) -> String {
        format!(
            "id: {}\ncolumns: {}\n",
            self.id.join(", "),
            self.columns.join(", ")
        )
    }
}

impl Loaded {
    fn text(&self) -> String {
        let Summary {
            rows,
            patients,
            merged,
            left_out,
            ..
        } = self.summary;
        let table = self.table();
        let change = if self.changed {
            "The data has changed."
        } else {
            "The data is unchanged."
        };
        let outcome = if self.dry_run {
            "This was a dry run: nothing was stored."
        } else {
            "It is frozen under a new epoch, so the next study links again."
        };
        format!(
            "{patients} patients from {rows} rows: {merged} rows merged, {left_out} left out for a blank id.\n\
             {table}{change} {outcome}\n"
        )
    }

    fn table(&self) -> String {
        let mut rows = vec![vec!["column".into(), "clipped".into(), "missing".into()]];
        for column in &self.summary.columns {
            rows.push(vec![
                column.name.clone(),
                column.clipped.to_string(),
                column.missing.to_string(),
            ]);
        }
        let text_columns = 1;
        aligned(&rows, text_columns)
    }
}
