//! The studies that were refused for want of approval, kept so that the custodian can approve them without a file.
//!
//! Asking is free, so they are bounded. The bounds are for each analyst, so that none can push out another's.

use serde::Serialize;
use serde_json::Value;
use weft_protocols::random::hash;
use weft_stats::charter::Charter;
use weft_stats::study::Study;
use weft_stats::syntax::canonical;

use super::approvals::Proposal;
use super::asker::Asker;
use super::database::json;
use super::handle::Home;
use crate::error::{Code, Result, error};
use crate::system::clock::{DAY_SECONDS, now};

pub const MAX_PENDING_STUDIES: i64 = 32;
/// Four studies of the largest size.
pub const MAX_PENDING_BYTES: i64 = 1 << 20;
/// One that the custodian passes over leaves the list this long after it was last asked for.
const PENDING_SECONDS: i64 = 30 * DAY_SECONDS;
/// Short enough to type. It is keyed, so nobody can search for two studies with one id.
const ID_BYTES: usize = 6;

#[derive(Serialize)]
pub struct Pending {
    pub id: String,
    /// When it was last asked for.
    pub time: String,
    pub analyst: Option<String>,
    pub study: Value,
}

impl Home {
    /// As [`Home::check_approved`], but a study that is refused joins the list.
    pub fn check_approved_or_list(
        &self,
        charter: &Charter,
        study: &Study,
        analyst: Option<&Asker>,
    ) -> Result<()> {
        let verdict = self.check_approved(charter, Proposal::Study(study));
        if verdict
            .as_ref()
            .is_err_and(|it| it.code == Code::NotAllowed)
        {
            // The refusal stands even if the study can't be kept, as on a full disk.
            let _ = self.add_pending(charter, &canonical(study), analyst);
        }
        verdict
    }

    /// Under the adopted charter, oldest first. A study that two analysts asked for is there twice, with one id.
    pub fn pending(&self) -> Result<Vec<Pending>> {
        if !self.needs_approval()? {
            return Ok(Vec::new());
        }
        let query = "SELECT id, time, analyst, study FROM pending
                     WHERE charter = (SELECT charter FROM state) AND time > ? ORDER BY rowid";
        let rows = self
            .database
            .rows(query, [now() - PENDING_SECONDS], |row| {
                Ok((
                    row.get("id")?,
                    row.get("time")?,
                    row.get("analyst")?,
                    json(row, "study")?,
                ))
            })?;
        let pending = |(id, time, analyst, study)| {
            Ok(Pending {
                id,
                time: self.database.timestamp(time)?,
                analyst,
                study,
            })
        };
        rows.into_iter().map(pending).collect()
    }

    pub fn pending_study(&self, id: &str) -> Result<Value> {
        let listed = self.pending()?.into_iter().find(|pending| pending.id == id);
        listed.map(|pending| pending.study).ok_or_else(|| {
            error!(
                BadRequest,
                "no study with the id {id:?} awaits approval; `weft status` lists those that do"
            )
        })
    }

    /// `study` is in canonical form.
    pub(super) fn drop_pending(&self, study: &str) -> Result<()> {
        self.database
            .execute("DELETE FROM pending WHERE study = ?", [study])?;
        Ok(())
    }

    fn add_pending(&self, charter: &Charter, study: &str, analyst: Option<&Asker>) -> Result<()> {
        let charter = charter.digest();
        let subject = hash("weft pending study", &[&charter, study.as_bytes()]);
        let keyed = self.identity.derive("weft pending id", &subject);
        let id = String::from_iter(keyed[..ID_BYTES].iter().map(|byte| format!("{byte:02x}")));
        let analyst = analyst.map(|analyst| &analyst.name);
        let database = &self.database;
        database.atomically(|| {
            database.execute(
                "DELETE FROM pending WHERE charter != ? OR time <= ? OR (id = ? AND analyst IS ?)",
                (charter, now() - PENDING_SECONDS, &id, analyst),
            )?;
            database.execute(
                "INSERT INTO pending VALUES (?, ?, ?, ?, ?)",
                (&id, charter, analyst, now(), study),
            )?;
            database.execute(
                "DELETE FROM pending WHERE rowid IN (SELECT place FROM (
                     SELECT rowid AS place, count(*) OVER newer AS studies, sum(octet_length(study)) OVER newer AS bytes
                     FROM pending WHERE analyst IS ? WINDOW newer AS (ORDER BY rowid DESC)
                 ) WHERE studies > ? OR bytes > ?)",
                (analyst, MAX_PENDING_STUDIES, MAX_PENDING_BYTES),
            )?;
            Ok(())
        })
    }
}
