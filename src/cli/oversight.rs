//! The commands by which a custodian stays in charge, and an auditor checks.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::anchor::Anchor;
use super::approve::Approve;
use super::kept::{Forget, Listing};
use super::options::{Format, HomeOption};
use super::output::Output;
use super::terminal::{pretty, print};
use crate::error::{Result, error};
use crate::home::{Home, Log, Stored};
use crate::system::age::{Identities, Recipient};
use crate::system::documents;
use weft_stats::syntax::{self, to_base64};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show a study in plain words, and approve it
    Approve(Approve),
    /// Set whether each study needs `weft approve`
    Policy {
        #[command(flatten)]
        home: HomeOption,
        #[arg(long, value_enum)]
        approval: Approval,
    },
    /// Refuse every request until `weft resume`
    Pause(HomeOption),
    /// Answer requests again
    Resume(HomeOption),
    /// Erase all of the site's sessions now, and the data that they hold
    Cancel(HomeOption),
    /// List the vectors that programs have kept here
    Kept {
        #[command(flatten)]
        home: HomeOption,
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// Erase kept vectors at this site
    Forget(Forget),
    /// Print the signed record of what the site did and refused
    Log {
        #[command(flatten)]
        home: HomeOption,
        /// json is what `weft audit` checks
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// Check that a site's log is whole and signed by its key in the charter
    Audit { charter: PathBuf, log: PathBuf },
    /// Print a stored release
    Export(Export),
    /// Copy the site's key, data, ledger, releases and log to a new file
    Backup {
        #[command(flatten)]
        home: HomeOption,
        file: PathBuf,
        /// Encrypt it to this public key of age; several as a list or repeated, any of which can restore it
        #[arg(long, value_name = "KEY", value_delimiter = ',')]
        recipient: Vec<String>,
    },
    /// Make a home from a backup
    Restore {
        #[command(flatten)]
        home: HomeOption,
        file: PathBuf,
        /// For an encrypted backup, the file of a recipient's secret key
        #[arg(long, value_name = "FILE")]
        identity: Option<PathBuf>,
        /// For a backup of a sealed home, the command that prints its key
        #[arg(long, value_name = "LINE")]
        key_command: Option<String>,
    },
    /// Keep a record of the site's debits and rounds outside the home, so that a restore or a rollback forgets none
    Anchor(Anchor),
}

#[derive(clap::Args)]
pub struct Export {
    #[command(flatten)]
    home: HomeOption,
    /// Its id as `weft status` shows it, or the start of that
    #[arg(allow_hyphen_values = true)]
    id: String,
    /// Print the charter that it verifies against instead
    #[arg(long)]
    charter: bool,
    /// Where to save it [default: stdout]
    #[arg(long)]
    out: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Approval {
    Required,
    None,
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Command::Approve(approve) => print_line(approve.run()?),
            Command::Policy { home, approval } => set_policy(&home.open()?, approval),
            Command::Pause(home) => pause(&home.folder()?),
            Command::Resume(home) => resume(&home.open()?),
            Command::Cancel(home) => home.open()?.cancel_sessions(),
            Command::Kept { home, format } => {
                format.print(&Listing::new(&home.open()?)?, Listing::text)
            }
            Command::Forget(forget) => forget.run(),
            Command::Log { home, format } => format.print(&home.open()?.export_log()?, log_text),
            Command::Audit { charter, log } => audit(&charter, &log),
            Command::Anchor(anchor) => anchor.run(),
            Command::Export(export) => export.run(),
            Command::Backup {
                home,
                file,
                recipient,
            } => back_up(&home.folder()?, &file, &recipient),
            Command::Restore {
                home,
                file,
                identity,
                key_command,
            } => restore(
                &home.folder()?,
                &file,
                identity.as_deref(),
                key_command.as_deref(),
            ),
        }
    }
}

fn print_line(line: &str) -> Result<()> {
    print(format!("{line}\n").as_bytes())
}

fn set_policy(home: &Home, approval: Approval) -> Result<()> {
    home.set_needs_approval(approval == Approval::Required)?;
    print_line(match approval {
        Approval::Required => "Each study needs `weft approve`.",
        Approval::None => "Studies need no approval.",
    })
}

fn pause(folder: &Path) -> Result<()> {
    let is_logged = Home::pause(folder).map_err(|cause| cause.at(folder.display()))?;
    print_line(if is_logged {
        "Paused until `weft resume`."
    } else {
        "Paused until `weft resume`. The log can't be written now, and will get its entry when it can."
    })
}

fn resume(home: &Home) -> Result<()> {
    // A restored site learns here that it is behind its anchor, and not from a study that fails.
    home.standing()?;
    home.set_paused(false)?;
    print_line("The site answers again.")
}

fn back_up(folder: &Path, file: &Path, keys: &[String]) -> Result<()> {
    let recipients = Recipient::parse_all(keys)?;
    let home = Home::open_unchanged(folder).map_err(|cause| cause.at(folder.display()))?;
    let is_logged = home.back_up(file, &recipients)?;
    print_line(match (recipients.is_empty(), home.is_sealed()) {
        (true, false) => {
            "Backed up. The file holds the site's secret key and its patients' data, unencrypted."
        }
        (true, true) => {
            "Backed up, sealed as the home is. Only the key that its command prints now can restore it."
        }
        (false, false) => {
            "Backed up, and encrypted to each recipient. Only one of their secret keys can restore it."
        }
        (false, true) => {
            "Backed up, and encrypted to each recipient. A restore needs one of their secret keys, and that of the seal."
        }
    })?;
    if !is_logged {
        print_line("The home's disk takes no file at all, so the log will lack this backup.")?;
    }
    Ok(())
}

fn restore(
    folder: &Path,
    file: &Path,
    identity: Option<&Path>,
    key_command: Option<&str>,
) -> Result<()> {
    let identities = identity.map(Identities::read).transpose()?;
    let home = Home::restore(folder, file, identities.as_ref(), key_command)?;
    let catching_up = match home.anchor_command()? {
        Some(_) => {
            "Before that, name its anchor again with `weft anchor --set`, which takes over what it has spent since the backup."
        }
        None => "Its next study takes over from its peers what it has spent since the backup.",
    };
    print_line(&format!(
        "Restored {}, paused. Check `weft status`, adopt any newer charter, and run `weft resume`.\n{catching_up}",
        home.identity.name
    ))
}

impl Export {
    fn run(self) -> Result<()> {
        let stored = find_release(&self.home.open()?, &self.id)?;
        let text = if self.charter {
            stored.charter
        } else {
            pretty(&stored.release)
        };
        match self.out {
            Some(path) => Output::new(&path)?.replace(text.as_bytes()),
            None => print(text.as_bytes()),
        }
    }
}

/// The one whose id has this `start`.
fn find_release(home: &Home, start: &str) -> Result<Stored> {
    let mut ids = home.releases()?;
    ids.retain(|id| to_base64(id).starts_with(start));
    let [id] = &ids[..] else {
        return Err(error!(
            BadRequest,
            "{} stored releases have an id that starts {start:?}; see `weft status`",
            ids.len()
        ));
    };
    home.release(id)?
        .ok_or_else(|| error!(CorruptState, "that release is damaged; run its study again"))
}

fn audit(charter_path: &Path, log_path: &Path) -> Result<()> {
    let charter = documents::read_charter(charter_path)?;
    let log: Log = syntax::typed(&documents::read(log_path)?)?;
    log.verify(&charter.key_of(&log.site)?)
        .map_err(|cause| cause.at(log_path.display()))?;
    print(log_text(&log).as_bytes())?;
    print_line(&format!(
        "All {} entries are signed by {}, and none is missing.",
        log.entries.len(),
        log.site
    ))
}

fn log_text(log: &Log) -> String {
    log.entries
        .iter()
        .map(|signed| entry_text(&signed.entry) + "\n")
        .collect()
}

/// Details are shown as JSON, so that what a caller wrote can't pass for another line.
fn entry_text(entry: &Value) -> String {
    const NOT_DETAILS: [&str; 4] = ["seq", "time", "event", "previous"];
    let time = entry["time"].as_str().unwrap_or_default();
    let event = entry["event"].as_str().unwrap_or_default();
    let mut line = format!("{time}  {event:7}");
    for (key, value) in entry.as_object().into_iter().flatten() {
        if !NOT_DETAILS.contains(&key.as_str()) {
            line += &format!("  {key}={value}");
        }
    }
    line.trim_end().replace(char::is_control, "\u{fffd}")
}
