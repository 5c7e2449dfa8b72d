//! What a site keeps of its sessions under an auditable charter, until it has disclosed that and loads again.

use serde::{Deserialize, Serialize};
use serde_json::json;
use weft_stats::key::Digest;

use super::handle::Home;
use super::snapshot::SnapshotInfo;
use crate::error::{Result, require};

/// Once a home has this much, it reserves nothing more, and so begins no further attempt.
const MAX_EVIDENCE_BYTES: i64 = 16 << 30;

#[derive(Clone, Serialize, Deserialize)]
pub struct Heading {
    /// It names the session at all its sites.
    pub transcript: Digest,
    pub session: String,
    /// Whether this site had every peer's receipt. Each of them then has evidence of it too.
    pub is_paid: bool,
    /// Whether this site came to its result.
    pub is_finished: bool,
}

/// Of some turns. Both have a line of JSON for each.
#[derive(Default, Serialize, Deserialize)]
pub struct Piece {
    /// Those that the site received. They are sealed, and so no secret.
    pub envelopes: String,
    /// Those that its home gave.
    pub answers: String,
}

impl Piece {
    pub fn is_empty(&self) -> bool {
        self.envelopes.is_empty() && self.answers.is_empty()
    }
}

/// The home's evidence, while nothing can change it.
pub struct Evidence<'a> {
    home: &'a Home,
    /// Oldest first.
    pub sessions: Vec<Heading>,
    /// None if it is damaged.
    pub snapshot: Option<SnapshotInfo>,
    /// The place of this disclosure in the site's log.
    pub number: i64,
}

impl Evidence<'_> {
    pub fn envelopes(&self, of: &Heading, take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let query = "SELECT envelopes FROM witnessed_pieces WHERE transcript = ? ORDER BY piece";
        self.home.database.blobs(query, [of.transcript], take)
    }

    pub fn outset(&self, of: &Heading) -> Result<String> {
        self.text(
            "SELECT unseal(outset) FROM witnessed WHERE transcript = ?",
            of,
        )
    }

    pub fn answers(&self, of: &Heading) -> Result<String> {
        let query =
            "SELECT unseal(answers) FROM witnessed_pieces WHERE transcript = ? ORDER BY piece";
        self.text(query, of)
    }

    fn text(&self, query: &str, of: &Heading) -> Result<String> {
        let pieces: Vec<Vec<u8>> = self.home.database.values(query, [of.transcript])?;
        Ok(String::from_utf8_lossy(&pieces.concat()).into())
    }

    /// As it was adopted.
    pub fn charter(&self, digest: &Digest) -> Result<String> {
        Ok(self.home.stored_charter(digest)?.text)
    }

    /// Hands `take` each piece of the snapshot as it is stored, with the position of its part.
    pub fn parts(&self, mut take: impl FnMut(usize, &[u8]) -> Result<()>) -> Result<()> {
        let parts = self.snapshot.as_ref().map_or(0, |it| it.part_digests.len());
        (0..parts).try_for_each(|position| {
            let take = |piece: &[u8]| take(position, piece);
            self.home.read_unchecked(position, take).map(drop)
        })
    }
}

impl Home {
    pub fn has_attempted(&self, transcript: &Digest) -> Result<bool> {
        let query = "SELECT 1 FROM attempts WHERE transcript = ?";
        self.database.exists(query, [transcript])
    }

    pub(super) fn check_room_for_evidence(&self) -> Result<()> {
        let query =
            "SELECT coalesce(sum(length(envelopes) + length(answers)), 0) FROM witnessed_pieces";
        require!(
            self.database.value::<i64>(query, [])? < MAX_EVIDENCE_BYTES,
            NotAllowed,
            "{:?} holds {MAX_EVIDENCE_BYTES} bytes of evidence; its custodian makes room with `weft disclose` and `weft load`",
            self.identity.name
        );
        Ok(())
    }

    /// In place of any piece with that number.
    pub fn keep_evidence(
        &self,
        heading: &Heading,
        outset: &str,
        number: u32,
        piece: &Piece,
    ) -> Result<()> {
        let Heading {
            transcript,
            session,
            is_paid,
            is_finished,
        } = heading;
        self.database.locally(|| {
            self.database.execute(
                "INSERT INTO witnessed VALUES (?1, ?2, seal(?3), ?4, ?5, 0)
                 ON CONFLICT DO UPDATE SET is_paid = ?4, is_finished = ?5, is_disclosed = 0",
                (transcript, session, outset.as_bytes(), is_paid, is_finished),
            )?;
            self.database.execute(
                "INSERT OR REPLACE INTO witnessed_pieces VALUES (?, ?, ?, seal(?))",
                (
                    transcript,
                    number,
                    piece.envelopes.as_bytes(),
                    piece.answers.as_bytes(),
                ),
            )?;
            Ok(())
        })
    }

    /// `write` returns the digests of the files that it has made, for the log.
    pub fn disclose(&self, write: impl FnOnce(&Evidence) -> Result<Vec<String>>) -> Result<usize> {
        let database = &self.database;
        database.locally(|| {
            let query = "SELECT transcript, session, is_paid, is_finished FROM witnessed ORDER BY rowid";
            let sessions = database.rows(query, [], |row| {
                Ok(Heading {
                    transcript: row.get("transcript")?,
                    session: row.get("session")?,
                    is_paid: row.get("is_paid")?,
                    is_finished: row.get("is_finished")?,
                })
            })?;
            let count = sessions.len();
            require!(
                count > 0,
                NoData,
                "no session has computed anything under an `auditable` charter since the last `load`"
            );
            let files = write(&Evidence {
                home: self,
                sessions,
                snapshot: self.snapshot_info().ok().flatten(),
                number: database.state("log_length")?,
            })?;
            database.batch("UPDATE witnessed SET is_disclosed = 1")?;
            self.record("disclose", json!({"sessions": count, "files": files}))?;
            Ok(count)
        })
    }

    pub fn undisclosed_sessions(&self) -> Result<i64> {
        let query = "SELECT count(*) FROM witnessed WHERE NOT is_disclosed";
        self.database.value(query, [])
    }

    pub fn check_disclosed(&self) -> Result<()> {
        let count = self.undisclosed_sessions()?;
        require!(
            count == 0,
            NotAllowed,
            "a new snapshot would erase the evidence of {count} sessions; first save it with `weft disclose`"
        );
        Ok(())
    }

    /// Before the snapshot that it is about is replaced. No open session may go on with that one unseen.
    pub(super) fn clear_evidence(&self) -> Result<()> {
        self.check_disclosed()?;
        self.database
            .batch("DELETE FROM witnessed; DELETE FROM witnessed_pieces")?;
        let query = "SELECT 1 FROM snapshot WHERE json_valid(schema) AND schema ->> 'auditable'";
        if self.database.exists(query, [])? && self.open_sessions()? > 0 {
            self.cancel_sessions()?;
        }
        Ok(())
    }
}
