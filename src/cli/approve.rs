//! `weft approve`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use super::options::HomeOption;
use super::terminal::{print, say};
use crate::error::{Result, require};
use crate::home::{Home, Proposal};
use crate::system::documents;
use weft_protocols::PAIR;
use weft_stats::charter::Charter;
use weft_stats::study::{Study, words};

#[derive(clap::Args)]
pub struct Approve {
    #[command(flatten)]
    home: HomeOption,
    #[arg(required_unless_present = "link")]
    study: Option<PathBuf>,
    /// Approve linking the sites, in place of a study
    #[arg(long, conflicts_with = "study")]
    link: bool,
    /// Only show it
    #[arg(long, conflicts_with = "revoke")]
    dry_run: bool,
    /// Withdraw the approval
    #[arg(long)]
    revoke: bool,
    /// Don't ask, even at a terminal
    #[arg(long, short)]
    yes: bool,
}

impl Approve {
    /// Returns the line that says what came of it.
    pub fn run(self) -> Result<&'static str> {
        let home = self.home.open()?;
        let charter = home.charter()?;
        // Under a charter without a budget there is nothing to approve, whatever the study says.
        charter.privacy()?;
        let study = match &self.study {
            Some(path) => Some(self.read(path, &charter)?),
            None => None,
        };
        let sites = study.as_ref().and_then(|study| study.sites.as_ref());
        if sites.is_some_and(|sites| !sites.contains(&home.identity.name)) {
            return Ok("The study's `sites` leave this site out, so there is nothing to approve.");
        }
        let proposal = study.as_ref().map_or(Proposal::Linkage, Proposal::Study);
        print(describe(proposal, &home, &charter)?.as_bytes())?;
        if self.dry_run {
            return Ok("This was a dry run: nothing changed.");
        }
        if self.revoke {
            return revoke(proposal, &home, &charter);
        }
        if !self.yes {
            confirm()?;
        }
        approve(proposal, &home, &charter)
    }

    /// A study that is no longer allowed can still be revoked.
    fn read(&self, path: &Path, charter: &Charter) -> Result<Study> {
        let study = Study::new(&documents::read(path)?, charter)
            .map_err(|cause| cause.at(path.display()))?;
        if !self.revoke {
            study
                .check_allowed(charter)
                .map_err(|cause| cause.at(path.display()))?;
        }
        Ok(study)
    }
}

fn describe(proposal: Proposal, home: &Home, charter: &Charter) -> Result<String> {
    let privacy = charter.privacy()?;
    let description = match proposal {
        Proposal::Study(study) => words::describe(study, charter)?,
        Proposal::Linkage => {
            let sets = if charter.sites.len() > PAIR.len() {
                "each set of sites that is linked, and "
            } else {
                ""
            };
            format!(
                "Linking shows, with noise, how many patients each two sites have in common.\n\
                 It costs epsilon {} and delta {} for {sets}each combination of snapshots.\n",
                privacy.link_epsilon, privacy.delta
            )
        }
    };
    Ok(format!(
        "{description}This site has spent epsilon {} of its lifetime {}.\n\n",
        home.spent()?.epsilon,
        privacy.total_epsilon
    ))
}

/// Asks only at a terminal.
fn confirm() -> Result<()> {
    let stdin = std::io::stdin();
    if !stdin.is_terminal() {
        return Ok(());
    }
    say("Approve it? [y/N]");
    let answer = stdin.lines().next().and_then(|line| line.ok());
    require!(
        answer.is_some_and(|answer| matches!(answer.trim(), "y" | "Y" | "yes")),
        NotAllowed,
        "it was not approved"
    );
    Ok(())
}

fn approve(proposal: Proposal, home: &Home, charter: &Charter) -> Result<&'static str> {
    home.approve(charter, proposal)?;
    Ok(if home.needs_approval()? {
        "Approved under this charter, for this snapshot and later ones."
    } else {
        "Noted, and it may be retried. This site runs any study until `weft policy --approval required`."
    })
}

fn revoke(proposal: Proposal, home: &Home, charter: &Charter) -> Result<&'static str> {
    home.revoke(charter, proposal)?;
    Ok(if home.needs_approval()? {
        "The approval is withdrawn."
    } else {
        "Noted, but this site runs any study until `weft policy --approval required`."
    })
}
