//! The releases that this site has signed. One is found by what it answers, whichever version of weft made it.

use serde_json::{Value, json};
use weft_stats::charter::Charter;
use weft_stats::key::Digest;
use weft_stats::study::{Release, Subject};
use weft_stats::syntax::{self, from_base64, to_base64};

use super::charters::StoredCharter;
use super::handle::Home;
use crate::error::{Result, error};

pub struct Stored {
    pub id: Digest,
    pub release: Value,
    /// The text of the charter that it verifies against.
    pub charter: String,
}

/// If every site of its study signed it.
fn verified_id(release: &Value, charter: &Charter) -> Option<Digest> {
    let content = Release::verify(release, charter).ok()?;
    from_base64(&content.id)?.try_into().ok()
}

fn answers(release: &Value, subject: &Subject) -> bool {
    Subject::of(&release["content"]) == *subject
}

impl Home {
    pub fn releases(&self) -> Result<Vec<Digest>> {
        self.database.values("SELECT id FROM releases", [])
    }

    /// A damaged release counts as none. A peer sends it again, or it is put together again at no cost.
    pub fn release(&self, id: &Digest) -> Result<Option<Stored>> {
        let query = "SELECT charter, json FROM releases WHERE id = ?";
        let intact = self.database.optional(query, [id], |row| {
            let charter: Digest = row.get("charter")?;
            let json: Vec<u8> = row.get("json")?;
            Ok(self.intact_release(id, &charter, &json))
        })?;
        Ok(intact.flatten())
    }

    fn intact_release(&self, id: &Digest, charter: &Digest, json: &[u8]) -> Option<Stored> {
        let StoredCharter { charter, text } = self.stored_charter(charter).ok()?;
        let release = syntax::parse_json(&String::from_utf8_lossy(json)).ok()?;
        (verified_id(&release, &charter)? == *id).then_some(Stored {
            id: *id,
            release,
            charter: text,
        })
    }

    pub fn release_on(&self, subject: &Subject) -> Result<Option<Stored>> {
        let ids = self.database.values(
            "SELECT id FROM releases WHERE question = ? AND epochs = ? ORDER BY rowid",
            (subject.question, &subject.epochs),
        )?;
        for id in ids {
            if let Some(stored) = self.release(&id)?
                && answers(&stored.release, subject)
            {
                return Ok(Some(stored));
            }
        }
        Ok(None)
    }

    /// Whether it holds a release that answers [`Subject::question`], on any snapshots.
    pub fn has_answered(&self, question: &Digest) -> Result<bool> {
        self.database
            .exists("SELECT 1 FROM releases WHERE question = ?", [question])
    }

    /// Checks a release that `session` made or was sent, and keeps it.
    pub fn keep_release(
        &self,
        subject: &Subject,
        charter: &Charter,
        release: &Value,
        session: &str,
    ) -> Result<()> {
        let Some(id) = verified_id(release, charter).filter(|_| answers(release, subject)) else {
            return Err(error!(
                CorruptState,
                "the sites did not all sign this study's release"
            ));
        };
        self.database.atomically(|| {
            if self.release(&id)?.is_some() {
                return Ok(());
            }
            let json = release.to_string().into_bytes();
            self.database.execute(
                "INSERT OR REPLACE INTO releases VALUES (?, ?, ?, ?, ?)",
                (
                    id,
                    charter.digest(),
                    subject.question,
                    &subject.epochs,
                    json,
                ),
            )?;
            self.record("release", json!({"id": to_base64(&id), "session": session}))
        })
    }
}
