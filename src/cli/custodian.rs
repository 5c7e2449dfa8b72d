//! The commands of a site's custodian.

use std::path::{Path, PathBuf};

use super::extract::Extract;
use super::load::Load;
use super::options::{Format, HomeOption};
use super::status::Status;
use super::terminal::{print, say};
use crate::error::Result;
use crate::home::Home;
use crate::system::documents::read_text;
use weft_stats::charter::Charter;
use weft_stats::syntax::{self, to_base64};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a site's home and key, and print the public key
    Init {
        #[command(flatten)]
        home: HomeOption,
        /// The site's name in the charter
        #[arg(long)]
        name: String,
        /// Seal the home under the key that this command prints, as `weft seal --set` does
        #[arg(long, value_name = "LINE")]
        key_command: Option<String>,
    },
    /// Accept a charter, and show what changed
    Adopt {
        #[command(flatten)]
        home: HomeOption,
        charter: PathBuf,
    },
    /// Freeze a table, or the columns that recipes make of several, as the site's snapshot
    Load(Box<Load>),
    /// Write the site's own snapshot as CSV, with keyed hashes for ids
    Extract(Extract),
    /// Show the site's charter, snapshot, budget and releases
    Status {
        #[command(flatten)]
        home: HomeOption,
        #[arg(long, value_enum, default_value_t)]
        format: Format,
        /// Print the adopted charter instead, in full, as JSON
        #[arg(long, conflicts_with = "format")]
        charter: bool,
    },
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Command::Init {
                home,
                name,
                key_command,
            } => init(&home.folder()?, &name, key_command.as_deref()),
            Command::Adopt { home, charter } => adopt(&home.open()?, &charter),
            Command::Load(load) => load.run(),
            Command::Extract(extract) => extract.run(),
            Command::Status {
                home,
                charter: true,
                ..
            } => print((syntax::canonical(&home.open()?.charter()?) + "\n").as_bytes()),
            Command::Status { home, format, .. } => {
                format.print(&Status::new(&home.open()?)?, Status::text)
            }
        }
    }
}

fn init(folder: &Path, name: &str, key_command: Option<&str>) -> Result<()> {
    let key = Home::init_under(folder, name, key_command)?
        .identity
        .public();
    say(&format!(
        "The home of {name} is {}. Its key, for the charter:",
        folder.display()
    ));
    print(format!("{key}\n").as_bytes())
}

/// These checks are not in [`Charter::parse`], which must read every charter that a home or a release has stored.
fn check_unambiguous(text: &str, before: Option<&Charter>) -> Result<()> {
    let charter = Charter::parse(text)?;
    syntax::refuse_blanks(&syntax::parse(text)?, &[])?;
    charter.check_lists()?;
    if let Some(before) = before {
        charter.check_population_since(before)?;
    }
    Ok(())
}

fn adopt(home: &Home, path: &Path) -> Result<()> {
    // A damaged charter must not keep a good one out.
    let before = home.adopted().ok().flatten();
    let proposed = read_text(path)?;
    let charter = check_unambiguous(&proposed, before.as_ref())
        .and_then(|()| home.adopt(&proposed))
        .map_err(|cause| cause.at(path.display()))?;
    let digest = to_base64(&charter.digest());
    let changes = before.map_or(String::new(), |before| changes(&charter, &before));
    let fit = fit_of_snapshot(home, &charter);
    print(format!("Adopted {} ({digest}).\n{changes}{fit}\n", charter.name).as_bytes())
}

fn changes(charter: &Charter, before: &Charter) -> String {
    let changes = charter.changes_since(before);
    if changes.is_empty() {
        return "Nothing changed.\n".into();
    }
    changes
        .iter()
        .map(|change| format!("  {change}\n"))
        .collect()
}

fn fit_of_snapshot(home: &Home, charter: &Charter) -> &'static str {
    if charter.clients.contains_key(&home.identity.name) {
        return "This home is a client, and needs no snapshot.";
    }
    match home.snapshot_info() {
        Ok(Some(info)) if info.fits(charter, &home.identity.name) => "The snapshot still fits.",
        Ok(Some(_)) => "The snapshot no longer fits: run `weft load` before the next study.",
        Ok(None) | Err(_) => "There is no snapshot yet: run `weft load` before a study.",
    }
}
