//! `weft load`.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::attrition;
use super::data::{Dialect, is_stdin};
use super::options::{Format, HomeOption};
use super::terminal::say;
use crate::error::{Result, error, require};
use crate::home::Home;
use crate::ingest::events::{self, NeededTable, Needs};
use crate::ingest::{self, Catalog, Input, Reducer, Snapshot, Summary};
use crate::render::text::aligned;
use weft_stats::charter::Charter;

#[derive(clap::Args)]
pub struct Load {
    #[command(flatten)]
    home: HomeOption,
    /// A file of delimited text, also as .gz; a .parquet file or a folder of them; a .sqlite database; or - for stdin.
    /// For a site with recipes, the folder or the database that has its tables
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
    /// The tables are those of the OMOP Common Data Model, 5.3 or 5.4
    #[arg(long)]
    omop: bool,
    /// The table or view to read, if an SQLite database has several
    #[arg(long, value_name = "NAME", conflicts_with = "omop")]
    table: Option<String>,
    /// A column of the charter that has another name in the file; repeat it for several
    #[arg(long, value_name = "COLUMN=HEADER")]
    rename: Vec<String>,
    /// A value that stands for one of a column's levels, or without LEVEL for a missing value; repeat it for several
    #[arg(long, value_name = "COLUMN:VALUE=LEVEL")]
    recode: Vec<String>,
    #[command(flatten)]
    dialect: Dialect,
    /// A NUL byte ends the table on stdin, so that a writer that dies halfway loads nothing. Recipes always need one
    #[arg(long)]
    nul_ended: bool,
    /// Show what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Take only the charter's new columns, for the patients who are frozen already. Their links stay
    #[arg(long, conflicts_with = "dry_run")]
    add_columns: bool,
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
    #[serde(skip)]
    can_link: bool,
    /// With `--add-columns`: the frozen patients whom the file lacks.
    #[serde(skip_serializing_if = "Option::is_none")]
    not_in_file: Option<usize>,
}

#[derive(Serialize)]
struct Needed {
    id: Vec<String>,
    columns: Vec<String>,
    /// For a site with recipes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tables: Vec<NeededTable>,
}

impl Load {
    pub fn run(self) -> Result<()> {
        let home = self.home.open()?;
        let charter = home.charter()?;
        let site = &home.identity.name;
        let options = self.options(&home);
        let has_tables = self.omop || !charter.recipes_of(site).is_empty();
        let reducer = (!has_tables)
            .then(|| Reducer::new(&charter, site, &options))
            .transpose()?;
        let needed = match &reducer {
            Some(reducer) => Needed::of_one_table(reducer),
            None => Needed::of_tables(&charter, site, &options)?,
        };
        let Some(path) = &self.file else {
            return self.format.print(&needed, Needed::text);
        };
        if !self.dry_run {
            // Before the file is read, which may take long.
            home.check_disclosed()?;
        }
        let (snapshot, summary) = match reducer {
            Some(reducer) => self.input(path)?.blamed(|input| reducer.read(input))?,
            None => events::read(&charter, site, self.catalog(path)?, &options)?,
        };
        let mut loaded = Loaded {
            summary,
            changed: is_changed(&home, &charter, &snapshot),
            dry_run: self.dry_run,
            can_link: charter.can_link(),
            not_in_file: None,
        };
        let id_width = u8::try_from(needed.id.len())
            .map_err(|_| error!(TooLarge, "an id has at most {} columns", u8::MAX))?;
        if self.add_columns {
            loaded.not_in_file = Some(home.add_columns(&charter, &snapshot, id_width)?);
        } else if !self.dry_run {
            freeze(&home, &charter, &snapshot, id_width)?;
        }
        self.format.print(&loaded, Loaded::text)
    }

    fn input(&self, path: &Path) -> Result<Input<'static>> {
        if !is_stdin(path) {
            require!(!self.nul_ended, BadRequest, "`--nul-ended` is for stdin");
            return Input::file(path, self.table.as_deref());
        }
        require!(
            self.table.is_none(),
            BadRequest,
            "`--table` is for an SQLite file, not for stdin"
        );
        Ok(match self.nul_ended {
            true => Input::nul_ended(std::io::stdin(), "-"),
            false => Input::text(std::io::stdin(), "-"),
        })
    }

    fn catalog(&self, path: &Path) -> Result<Catalog<'static>> {
        require!(
            self.table.is_none(),
            BadRequest,
            "the site's recipes name their tables, so leave `--table` out"
        );
        if is_stdin(path) {
            return Ok(Catalog::stream(std::io::stdin()));
        }
        Catalog::open(path)
    }

    fn options(&self, home: &Home) -> ingest::Options {
        ingest::Options {
            id: self.id.clone(),
            missing_id: self.missing_id.clone(),
            real_id: self.real_id.clone(),
            rename: self.rename.clone(),
            recode: self.recode.clone(),
            is_omop: self.omop,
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

fn freeze(home: &Home, charter: &Charter, snapshot: &Snapshot, id_width: u8) -> Result<()> {
    home.freeze(charter, snapshot, id_width)?;
    if home.open_sessions()? > 0 {
        say(
            "Open sessions keep their copy of the old data until they end; `weft cancel` erases them now.",
        );
    }
    Ok(())
}

impl Needed {
    fn of_one_table(reducer: &Reducer) -> Needed {
        let owned = |headers: Vec<&str>| headers.into_iter().map(String::from).collect();
        Needed {
            id: owned(reducer.id_columns().headers()),
            columns: owned(reducer.headers()),
            tables: Vec::new(),
        }
    }

    fn of_tables(charter: &Charter, site: &str, options: &ingest::Options) -> Result<Needed> {
        let Needs { id, tables } = events::needs(charter, site, options)?;
        let columns = charter.columns_of(site).into_iter();
        Ok(Needed {
            id,
            columns: columns.map(|(name, _)| name.into()).collect(),
            tables,
        })
    }

    fn text(&self) -> String {
        let mut text = format!(
            "id: {}\ncolumns: {}\n",
            self.id.join(", "),
            self.columns.join(", ")
        );
        for table in &self.tables {
            let optional = if table.optional { " (optional)" } else { "" };
            text += &format!(
                "table {}{optional}: {}\n",
                table.name,
                table.columns.join(", ")
            );
        }
        text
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
        let events = self
            .summary
            .events
            .as_ref()
            .map_or(String::new(), attrition::text);
        let change = if self.changed {
            "The data has changed."
        } else {
            "The data is unchanged."
        };
        let added = self.not_in_file.map(|count| {
            format!("The frozen patients have the new columns and keep their links; the file lacks {count} of them.")
        });
        let outcome = if let Some(added) = &added {
            added
        } else if self.dry_run {
            "This was a dry run: nothing was stored."
        } else if self.can_link {
            "It is frozen under a new epoch, so the next study links again."
        } else {
            "It is frozen under a new epoch."
        };
        format!(
            "{patients} patients from {rows} rows: {merged} rows merged, {left_out} left out for a blank id.\n\
             {events}{table}{change} {outcome}\n"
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
