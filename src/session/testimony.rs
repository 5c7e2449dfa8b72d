//! What a site keeps of a session under an auditable charter. With the snapshot, it decides every byte that the site sent.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use weft_protocols::random::Seed;
use weft_stats::key::Digest;
use weft_stats::lineage::Lineage;

use super::envelope::Received;
use super::owner::Owner;
use super::witness::Heard;
use crate::error::Result;
use crate::home::{Heading, Home, Piece};

/// All that a session starts from, but for the home and any input.
#[derive(Serialize, Deserialize)]
pub struct Outset {
    pub protocol_version: u64,
    pub session: String,
    pub job: Value,
    pub max_bytes: usize,
    pub owner: Owner,
    pub lineage: Lineage,
    /// Of all the session's randomness but its noise. The key in its hello commits the site to it.
    pub seed: Seed,
}

#[derive(Serialize, Deserialize)]
pub struct Testimony {
    /// As JSON.
    outset: String,
    /// How many the home has. A turn that is taken again replaces its own.
    pieces: u32,
    /// It waits here until the session counts as an attempt, so that the budget bounds what the home keeps.
    unkept: Piece,
    is_paid: bool,
}

impl Testimony {
    pub fn new(outset: &Outset) -> Testimony {
        Testimony {
            outset: serde_json::json!(outset).to_string(),
            pieces: 0,
            unkept: Piece::default(),
            is_paid: false,
        }
    }

    /// Before the envelopes are opened, which happens in place.
    pub fn receive(&mut self, inbox: &[Received]) {
        for envelope in inbox {
            envelope.write_line(&mut self.unkept.envelopes);
        }
    }

    pub fn hear(&mut self, heard: &Heard) {
        self.unkept.answers += &heard.answers;
        self.is_paid |= heard.is_paid;
    }

    /// Before the turn's response leaves the site.
    pub fn keep(
        &mut self,
        home: &Home,
        session: &str,
        transcript: &Digest,
        is_finished: bool,
    ) -> Result<()> {
        if self.unkept.is_empty() || !home.has_attempted(transcript)? {
            return Ok(());
        }
        let piece = std::mem::take(&mut self.unkept);
        let heading = Heading {
            transcript: *transcript,
            session: session.into(),
            is_paid: self.is_paid,
            is_finished,
        };
        home.keep_evidence(&heading, &self.outset, self.pieces, &piece)?;
        self.pieces += 1;
        Ok(())
    }
}
