//! The one message that this site ever sends to open each pass of a release or a linkage.
//!
//! They are kept for good, like the debits: a session that began before a `load` may still try to open a pass again.

use weft_protocols::random::hash;
use weft_stats::key::Digest;

use super::handle::Home;
use crate::error::Result;

/// Names one set of noisy sums.
#[derive(Clone, Copy)]
pub struct Opening {
    /// Of the release or the linkage.
    pub id: Digest,
    pub pass: u8,
}

impl Opening {
    pub fn checksum(&self, message: &[u8]) -> Digest {
        hash("weft stored opening", &[&self.id, &[self.pass], message])
    }
}

impl Home {
    /// A damaged message counts as none, so that it never goes into a release.
    pub fn opening_message(&self, opening: &Opening) -> Result<Option<Vec<u8>>> {
        let query = "SELECT message, checksum FROM openings WHERE id = ? AND pass = ?";
        let intact = self
            .database
            .optional(query, (opening.id, opening.pass), |row| {
                let message: Vec<u8> = row.get("message")?;
                let checksum: Digest = row.get("checksum")?;
                Ok((opening.checksum(&message) == checksum).then_some(message))
            })?;
        Ok(intact.flatten())
    }

    pub fn has_settled(&self, opening: &Opening) -> Result<bool> {
        Ok(self.opening_message(opening)?.is_some())
    }

    /// Stores `message`, durably, unless there is one already. Returns the one that is stored.
    pub fn settle_opening(&self, opening: &Opening, message: Vec<u8>) -> Result<Vec<u8>> {
        self.database.atomically(|| {
            if let Some(first) = self.opening_message(opening)? {
                return Ok(first);
            }
            let checksum = opening.checksum(&message);
            self.database.execute(
                "INSERT OR REPLACE INTO openings VALUES (?, ?, ?, ?)",
                (opening.id, opening.pass, checksum, &message),
            )?;
            Ok(message)
        })
    }
}
