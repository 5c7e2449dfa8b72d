//! The custodian's own switches, which no other site sees: a pause, and the approval of each study.

use serde_json::json;
use weft_protocols::random::hash;

use super::Home;
use crate::charter::Charter;
use crate::error::{Result, require};
use crate::identity::Digest;
use crate::study::Study;
use crate::syntax::{canonical, to_base64};

/// An approval is of one study under one charter, on any snapshot.
fn approval(charter: &Charter, study: &Study) -> Digest {
    hash("weft approval", &[&charter.digest(), canonical(study).as_bytes()])
}

impl Home {
    pub fn is_paused(&self) -> Result<bool> {
        self.state("paused")
    }

    pub fn set_paused(&self, paused: bool) -> Result<()> {
        self.atomically(|| {
            self.database.execute("UPDATE state SET paused = ?", [paused])?;
            self.record(if paused { "pause" } else { "resume" }, json!({}))
        })
    }

    pub fn needs_approval(&self) -> Result<bool> {
        self.state("needs_approval")
    }

    pub fn set_needs_approval(&self, required: bool) -> Result<()> {
        self.atomically(|| {
            self.database.execute("UPDATE state SET needs_approval = ?", [required])?;
            self.record("policy", json!({"approval_required": required}))
        })
    }

    pub fn set_approved(&self, charter: &Charter, study: &Study, approved: bool) -> Result<()> {
        self.atomically(|| {
            let (event, change) = match approved {
                true => ("approve", "INSERT OR REPLACE INTO approvals VALUES (?)"),
                false => ("revoke", "DELETE FROM approvals WHERE digest = ?"),
            };
            let changed = self.database.execute(change, [approval(charter, study)])?;
            require!(changed > 0, BadRequest, "that study is not approved under this charter");
            self.record(event, json!({"charter": to_base64(&charter.digest()), "study": study}))
        })
    }

    pub fn check_approved(&self, charter: &Charter, study: &Study) -> Result<()> {
        require!(
            !self.needs_approval()?
                || self
                    .database
                    .prepare("SELECT 1 FROM approvals WHERE digest = ?")?
                    .exists([approval(charter, study)])?,
            NotAllowed,
            "{:?} runs only studies that its custodian has approved; send them the file for `weft approve`",
            self.identity.name
        );
        Ok(())
    }
}
