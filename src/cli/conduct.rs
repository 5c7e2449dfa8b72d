//! `weft disclose` and `weft replay`: the check of a site's conduct.

use std::path::PathBuf;

use super::options::{Format, HomeOption};
use super::terminal::print;
use crate::audit::{self, Conduct, Finding, Report};
use crate::error::Result;
use crate::system::age::{Identities, Recipient};
use crate::system::documents::read_charter;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write the evidence of the site's sessions since its last load: their envelopes, and an opening with its data
    Disclose {
        #[command(flatten)]
        home: HomeOption,
        folder: PathBuf,
        /// Encrypt the opening to this public key of age; several as a list or repeated
        #[arg(long, value_name = "KEY", value_delimiter = ',')]
        recipient: Vec<String>,
    },
    /// Replay each site that has an opening in a folder, against its peers' envelopes, and name any that deviated
    Replay {
        charter: PathBuf,
        folder: PathBuf,
        /// For encrypted openings, the file of a recipient's secret key
        #[arg(long, value_name = "FILE")]
        identity: Option<PathBuf>,
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
}

impl Command {
    /// False unless every site that was replayed is found to have followed the protocol.
    pub fn run(self) -> Result<bool> {
        match self {
            Command::Disclose {
                home,
                folder,
                recipient,
            } => {
                let recipients = Recipient::parse_all(&recipient)?;
                let sessions = audit::disclose(&home.open()?, &folder, &recipients)?;
                let form = match recipients[..] {
                    [] => "unencrypted",
                    _ => "encrypted to each recipient",
                };
                let said = format!(
                    "Sessions disclosed: {sessions}. The opening holds the patients' data and the secret of their noise, \
                     {form}. Any auditor may have the envelopes.\n"
                );
                print(said.as_bytes()).map(|()| true)
            }
            Command::Replay {
                charter,
                folder,
                identity,
                format,
            } => {
                let identities = identity.as_deref().map(Identities::read).transpose()?;
                let report = audit::audit(&read_charter(&charter)?, &folder, identities.as_ref())?;
                format.print(&report, text)?;
                Ok(report.all_followed())
            }
        }
    }
}

fn word(conduct: Conduct) -> &'static str {
    match conduct {
        Conduct::Followed => "followed",
        Conduct::Unconfirmed => "unconfirmed",
        Conduct::Deviated => "deviated",
    }
}

fn text(report: &Report) -> String {
    let mut lines = Vec::new();
    for (name, site) in &report.sites {
        lines.push(format!("{name}: {}", word(site.conduct)));
        for it in &site.snapshots {
            lines.push(format!(
                "  epoch {}, committed to as {}",
                it.epoch, it.commitment
            ));
        }
        let line =
            |it: &Finding| format!("  {:11}  {:?}: {}", word(it.conduct), it.session, it.reason);
        lines.extend(site.sessions.iter().map(line));
    }
    // A site wrote some of this, and must not be able to make it pass for another line.
    let printable = |line: &String| line.replace(char::is_control, "\u{fffd}") + "\n";
    lines.iter().map(printable).collect()
}
