//! `weft approve`.

use std::io::IsTerminal;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::options::HomeOption;
use super::plan::TrainingForecast;
use super::terminal::{print, say};
use crate::error::{Error, Result, require};
use crate::home::{Home, Proposal};
use crate::system::documents;
use crate::training::Training;
use weft_protocols::PAIR;
use weft_stats::charter::Charter;
use weft_stats::study::{Study, words};

#[derive(clap::Args)]
pub struct Approve {
    #[command(flatten)]
    home: HomeOption,
    /// A study or a training
    #[arg(required_unless_present_any = ["link", "pending"])]
    study: Option<PathBuf>,
    /// Approve linking the sites, in place of a study
    #[arg(long, conflicts_with = "study")]
    link: bool,
    /// Approve the study that `weft status` lists under this id, in place of a file
    #[arg(long, value_name = "ID", conflicts_with_all = ["study", "link", "revoke"])]
    pending: Option<String>,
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
        if let Some(id) = &self.pending {
            let study = self.read(&home.pending_study(id)?, &charter)?;
            let description = words::describe(&study, &charter)?;
            return self.decide(Proposal::Study(&study), &description, &home, &charter);
        }
        let Some(path) = &self.study else {
            return self.decide(
                Proposal::Linkage,
                &describe_linkage(&charter)?,
                &home,
                &charter,
            );
        };
        let written = documents::read(path)?;
        let in_the_file = |cause: Error| cause.at(path.display());
        if Training::is_one(&written) {
            let training = Training::read(&written, &charter).map_err(in_the_file)?;
            let canonical = json!(training);
            let description = TrainingForecast::new(training, &charter)?.text();
            return self.decide(
                Proposal::Training(&canonical),
                &description,
                &home,
                &charter,
            );
        }
        let study = self.read(&written, &charter).map_err(in_the_file)?;
        if study
            .sites
            .as_ref()
            .is_some_and(|sites| !sites.contains(&home.identity.name))
        {
            return Ok("The study's `sites` leave this site out, so there is nothing to approve.");
        }
        self.decide(
            Proposal::Study(&study),
            &words::describe(&study, &charter)?,
            &home,
            &charter,
        )
    }

    fn decide(
        &self,
        proposal: Proposal,
        description: &str,
        home: &Home,
        charter: &Charter,
    ) -> Result<&'static str> {
        let spent = home.spent()?.epsilon;
        let total = &charter.privacy()?.total_epsilon;
        print(
            format!(
                "{description}This site has spent epsilon {spent} of its lifetime {total}.\n\n"
            )
            .as_bytes(),
        )?;
        if self.dry_run {
            return Ok("This was a dry run: nothing changed.");
        }
        if self.revoke {
            return revoke(proposal, home, charter);
        }
        if !self.yes {
            confirm()?;
        }
        approve(proposal, home, charter)
    }

    /// A study that is no longer allowed can still be revoked.
    fn read(&self, written: &Value, charter: &Charter) -> Result<Study> {
        let study = Study::new(written, charter)?;
        if !self.revoke {
            study.check_allowed(charter)?;
        }
        Ok(study)
    }
}

fn describe_linkage(charter: &Charter) -> Result<String> {
    let privacy = charter.privacy()?;
    let sets = if charter.sites.len() > PAIR.len() {
        "each set of sites that is linked, and "
    } else {
        ""
    };
    Ok(format!(
        "Linking shows, with noise, how many patients each two sites have in common.\n\
         It costs epsilon {} and delta {} for {sets}each combination of snapshots.\n",
        privacy.link_epsilon,
        privacy.link_cost().delta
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
