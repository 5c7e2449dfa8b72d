//! Those who may ask the sites for anything, and how much of the budget each may spend.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use weft_privacy::accounting::Spent;
use weft_privacy::decimal::Decimal;

use super::document::Charter;
use crate::error::{Result, require};
use crate::key::{PublicKey, check_name};

const MAX_ANALYSTS: usize = 100;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Analyst {
    pub key: PublicKey,
    /// Without one, only the totals bind this analyst.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowance: Option<Allowance>,
}

/// The most that one analyst's debits may add up to, by plain sums under either accounting.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Allowance {
    pub epsilon: Decimal,
    /// Without it, only `total_delta` binds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delta: Option<Decimal>,
}

impl Allowance {
    pub fn covers(&self, spent: &Spent) -> bool {
        let covers_delta = |delta: &Decimal| spent.delta <= *delta;
        spent.epsilon <= self.epsilon && self.delta.as_ref().is_none_or(covers_delta)
    }

    /// What is left of it, which is never below zero.
    pub fn less(&self, spent: &Spent) -> Allowance {
        let left = |most: &Decimal, used: &Decimal| {
            Decimal::from_exact(most.exact() - used.min(most).exact())
        };
        Allowance {
            epsilon: left(&self.epsilon, &spent.epsilon),
            delta: self.delta.as_ref().map(|delta| left(delta, &spent.delta)),
        }
    }

    fn is_negative(&self) -> bool {
        !self.covers(&Spent::default())
    }
}

impl Charter {
    /// The name under which it pins an analyst's `key`.
    pub fn analyst_with(&self, key: &PublicKey) -> Option<&str> {
        let pinned = self.analysts.iter().find(|(_, it)| it.key == *key);
        pinned.map(|(name, _)| name.as_str())
    }

    pub(super) fn check_analysts(&self) -> Result<()> {
        require!(
            self.analysts.len() <= MAX_ANALYSTS,
            TooLarge,
            "a charter has at most {MAX_ANALYSTS} analysts"
        );
        let mut keys = BTreeSet::from_iter(self.sites.values().map(|site| site.key));
        keys.extend(self.clients.values().map(|client| client.key));
        for (name, analyst) in &self.analysts {
            check_name("analyst", name)?;
            require!(
                keys.insert(analyst.key),
                BadRequest,
                "analysts.{name}: a site, a client or another analyst has the same key"
            );
            require!(
                !analyst
                    .allowance
                    .as_ref()
                    .is_some_and(Allowance::is_negative),
                BadRequest,
                "analysts.{name}: an allowance can't be negative"
            );
        }
        Ok(())
    }
}
