//! What a linkage, a release or a training costs, as all its sites sign it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use weft_privacy::accounting::{Cost, Privacy};
use weft_privacy::decimal::Decimal;
use weft_protocols::random::hash;
use weft_stats::key::{Digest, PublicKey};
use weft_stats::syntax::{canonical, from_base64};

use super::asker::Asker;

pub const LINKAGE: &str = "linkage";
pub const TRAINING: &str = "training";

#[derive(Clone, Serialize, Deserialize)]
pub struct Debit {
    pub id: Digest,
    pub cost: Cost,
    /// [`LINKAGE`], the canonical study, or JSON that has a training under [`TRAINING`].
    pub purpose: String,
    /// Whose allowance it counts against.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub analyst: Option<Asker>,
    /// Of every site that took part, by its first key.
    pub signatures: BTreeMap<PublicKey, String>,
}

impl Debit {
    pub fn new(id: Digest, cost: Cost, purpose: &str) -> Debit {
        Debit {
            id,
            cost,
            purpose: purpose.into(),
            analyst: None,
            signatures: BTreeMap::new(),
        }
    }

    pub fn for_linkage(id: Digest, privacy: &Privacy) -> Debit {
        Debit::new(id, privacy.link_cost(), LINKAGE)
    }

    pub fn is_linkage(&self) -> bool {
        self.purpose == LINKAGE
    }

    pub fn analyst_name(&self) -> Option<String> {
        self.analyst.as_ref().map(|analyst| analyst.name.clone())
    }

    /// Its name in the log and in messages, and its study or its training.
    pub fn subject(&self) -> (&'static str, Option<Value>) {
        if self.is_linkage() {
            return (LINKAGE, None);
        }
        let mut purpose: Option<Value> = serde_json::from_str(&self.purpose).ok();
        match purpose.as_mut().and_then(|it| it.get_mut(TRAINING)) {
            Some(training) => (TRAINING, Some(training.take())),
            None => ("study", purpose),
        }
    }

    /// What the sites sign.
    pub fn digest(&self) -> Digest {
        let cost = canonical(&self.cost);
        let analyst = self.analyst.as_ref().map(canonical);
        let mut parts = vec![&self.id, cost.as_bytes(), self.purpose.as_bytes()];
        parts.extend(analyst.as_ref().map(String::as_bytes));
        hash("weft debit", &parts)
    }

    /// No site signs one, but whoever has stolen its key could.
    pub fn is_refund(&self) -> bool {
        let Cost {
            epsilon,
            delta,
            rho,
            ..
        } = &self.cost;
        let mut amounts = [epsilon, delta].into_iter().chain(rho);
        amounts.any(|amount| *amount < Decimal::default())
    }

    pub fn is_signed(&self) -> bool {
        let digest = self.digest();
        self.signatures
            .iter()
            .all(|(key, text)| key.vouches_for(&digest, &from_base64(text).unwrap_or_default()))
    }
}
