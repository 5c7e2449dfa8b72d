//! One round of a training, and how the server asks the pair for it.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use weft_protocols::random::hash;
use weft_stats::key::Digest;

use super::plan::Plan;
use crate::error::{Result, require};

#[derive(Serialize, Deserialize)]
pub struct Round {
    pub plan: Plan,
    /// From 0.
    pub number: usize,
    /// Any text that names the model which the clients started from. All must give the same.
    pub model: String,
    /// The digest of the server's [`Setting`](super::Setting). All must have the same.
    pub setting: Digest,
}

/// Room for any hash, in hexadecimal.
const MAX_MODEL_BYTES: usize = 256;
/// In one message.
const MAX_CAUSES: usize = 5;

impl Round {
    pub fn new(plan: Plan, number: usize, model: String, setting: Digest) -> Result<Round> {
        let rounds = plan.training.rounds;
        require!(
            number < rounds,
            NotAllowed,
            "the training has {rounds} rounds, which count from 0, so there is no round {number}"
        );
        require!(
            model.len() <= MAX_MODEL_BYTES,
            BadRequest,
            "`model` has at most {MAX_MODEL_BYTES} bytes; give a hash"
        );
        Ok(Round {
            plan,
            number,
            model,
            setting,
        })
    }

    /// `causes` say why others were left out.
    pub fn check_enough(
        &self,
        uploads: usize,
        causes: impl IntoIterator<Item = String>,
    ) -> Result<()> {
        let least = self.plan.training.min_clients;
        let causes = causes.into_iter().take(MAX_CAUSES);
        require!(
            uploads >= least,
            NoData,
            "round {} has {uploads} good uploads, and `min_clients` is {least}{}",
            self.number,
            String::from_iter(causes.map(|cause| format!("; {cause}")))
        );
        self.plan.training.check_rule_takes(uploads)
    }

    pub(super) fn model_digest(&self) -> Digest {
        hash("weft model", &[self.model.as_bytes(), &self.setting])
    }
}

/// The `job` of `weft step`. Under a rule on shares, the second of the pair also gets each of the
/// server's shares, end to end in base64url, as its `input`.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    pub training: Value,
    pub round: usize,
    pub model: String,
    pub setting: Digest,
    /// The compute pair.
    pub sites: Vec<String>,
    /// In the order of the clients' names, each one's header and the server's share of its verdict, in base64url.
    pub uploads: Vec<String>,
}

impl Request {
    pub fn is_one(job: &Value) -> bool {
        job.get("training").is_some()
    }
}
