//! What the custodian has approved: studies, trainings, and linking without a study.

use serde_json::{Value, json};
use weft_protocols::random::hash;
use weft_stats::charter::Charter;
use weft_stats::key::Digest;
use weft_stats::study::Study;
use weft_stats::syntax::{canonical, to_base64};

use super::debit::{LINKAGE, TRAINING};
use super::handle::Home;
use crate::error::{Result, require};

#[derive(Clone, Copy)]
pub enum Proposal<'a> {
    Study(&'a Study),
    /// In canonical form.
    Training(&'a Value),
    Linkage,
}

impl Proposal<'_> {
    /// As its debits have it.
    pub fn purpose(self) -> String {
        match self {
            Proposal::Study(study) => canonical(study),
            Proposal::Training(training) => canonical(&json!({TRAINING: training})),
            Proposal::Linkage => LINKAGE.into(),
        }
    }

    fn digest(self) -> Digest {
        hash("weft approval", &[self.purpose().as_bytes()])
    }

    /// As the table has them.
    fn sites(self) -> Option<String> {
        match self {
            Proposal::Study(study) => study.sites.as_ref().map(canonical),
            // No set of sites is empty, so this approves no linkage.
            Proposal::Training(_) => Some("[]".into()),
            Proposal::Linkage => None,
        }
    }

    /// For the log.
    fn details(self, charter: &Charter) -> Value {
        let charter = to_base64(&charter.digest());
        match self {
            Proposal::Study(study) => json!({"charter": charter, "study": study}),
            Proposal::Training(training) => json!({"charter": charter, TRAINING: training}),
            Proposal::Linkage => json!({"charter": charter, "link": true}),
        }
    }
}

impl Home {
    /// For one charter and any snapshot. It also starts the count of recomputations afresh.
    pub fn approve(&self, charter: &Charter, proposal: Proposal) -> Result<()> {
        self.database.atomically(|| {
            self.database.execute(
                "INSERT OR REPLACE INTO approvals VALUES (?, ?, ?)",
                (proposal.digest(), charter.digest(), proposal.sites()),
            )?;
            self.forgive_attempts(&proposal.purpose())?;
            self.drop_pending(&proposal.purpose())?;
            self.record("approve", proposal.details(charter))
        })
    }

    /// Under every charter, since open sessions keep theirs.
    pub fn revoke(&self, charter: &Charter, proposal: Proposal) -> Result<()> {
        let subject = match proposal {
            Proposal::Study(_) => "that study",
            Proposal::Training(_) => "that training",
            Proposal::Linkage => "linking",
        };
        self.database.atomically(|| {
            let withdrawn = self
                .database
                .execute("DELETE FROM approvals WHERE study = ?", [proposal.digest()])?;
            require!(withdrawn > 0, BadRequest, "{subject} is not approved");
            self.record("revoke", proposal.details(charter))
        })
    }

    pub fn check_approved(&self, charter: &Charter, proposal: Proposal) -> Result<()> {
        if !self.needs_approval()? {
            return Ok(());
        }
        let is_approved = self.database.exists(
            "SELECT 1 FROM approvals WHERE study = ? AND charter = ?",
            [proposal.digest(), charter.digest()],
        )?;
        let kind = match proposal {
            Proposal::Training(_) => "trainings",
            _ => "studies",
        };
        require!(
            is_approved,
            NotAllowed,
            "{:?} runs only {kind} that its custodian has approved; send them the file for `weft approve`",
            self.identity.name
        );
        Ok(())
    }

    /// The approval of linking covers any set of sites. That of a study covers its own, since it would link them.
    pub fn check_link_approved(&self, charter: &Charter) -> Result<()> {
        let query = "SELECT 1 FROM approvals WHERE charter = ? AND (study = ? OR sites IS ?)";
        let sites = charter.subset().as_ref().map(canonical);
        let wanted = (charter.digest(), Proposal::Linkage.digest(), sites);
        require!(
            !self.needs_approval()? || self.database.exists(query, wanted)?,
            NotAllowed,
            "{:?} links only once its custodian has approved a study of the same sites, or run `weft approve --link`",
            self.identity.name
        );
        Ok(())
    }
}
