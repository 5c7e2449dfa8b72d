//! What the pair answers for a round, and signs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use weft_privacy::decimal::Decimal;
use weft_protocols::random::hash;
use weft_stats::charter::Charter;
use weft_stats::key::Digest;
use weft_stats::syntax::{canonical, from_base64, to_base64, typed};

use super::document::Training;
use super::round::Round;
use crate::error::{Result, require};

const FORMAT: u64 = 1;

/// That this round was answered for these clients, and that the whole training costs its ε and this δ.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Record {
    format: u64,
    charter: String,
    pub training: Training,
    pub delta: Decimal,
    pub round: usize,
    model: String,
    pub accepted: Vec<String>,
    /// A hash of their signed headers, which fix their updates.
    uploads: String,
}

impl Record {
    pub fn new(charter: &Charter, round: &Round, accepted: Vec<String>, list: &Digest) -> Record {
        Record {
            format: FORMAT,
            charter: to_base64(&charter.digest()),
            training: round.plan.training.clone(),
            delta: round.plan.debit().cost.delta,
            round: round.number,
            model: round.model.clone(),
            accepted,
            uploads: to_base64(list),
        }
    }

    /// What the pair signs.
    pub fn digest(&self) -> Digest {
        digest(&json!(self))
    }
}

fn digest(content: &Value) -> Digest {
    hash("weft training receipt", &[canonical(content).as_bytes()])
}

/// One site's result.
#[derive(Serialize, Deserialize)]
pub struct Answer {
    /// Each of the request's clients that is not in the sum, and why.
    pub rejected: BTreeMap<String, String>,
    /// Of the [`Record`].
    pub signature: String,
    /// Of the site's masks and its noise, or under a rule on shares the whole noisy sum. It is in base64url.
    pub sum: String,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Receipt {
    /// A [`Record`]. It is signed as it stands.
    pub content: Value,
    pub signatures: BTreeMap<String, String>,
}

impl Receipt {
    /// Whether a document is meant as one.
    pub fn is_one(document: &Value) -> bool {
        document["content"].get("training").is_some()
    }

    /// The record, if exactly the compute pair signed it.
    pub fn verify(&self, charter: &Charter) -> Result<Record> {
        require!(
            self.content["charter"] == to_base64(&charter.digest()),
            CharterMismatch,
            "the receipt was made under another charter"
        );
        let pair = charter.of_pair()?;
        let digest = digest(&self.content);
        let is_valid = |(site, text): (&String, &String)| {
            pair.sites[site]
                .key
                .vouches_for(&digest, &from_base64(text).unwrap_or_default())
        };
        require!(
            self.signatures.keys().eq(pair.sites.keys()) && self.signatures.iter().all(is_valid),
            BadRequest,
            "the compute pair did not sign this receipt as it stands"
        );
        let format = &self.content["format"];
        require!(
            *format == FORMAT,
            BadRequest,
            "the receipt has format {format}, and this weft reads format {FORMAT}"
        );
        Ok(typed(&self.content)?)
    }
}
