//! What a training may do besides a plain mean, and which of that goes together.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use weft_aggregation::robust::Rule;
use weft_privacy::decimal::Decimal;
use weft_stats::charter::{MAX_CLIENTS, Unit};

use super::document::Training;
use crate::error::{Result, require};

/// A day.
const MAX_SECONDS: u64 = 86_400;

/// Each round's bound is the last one times exp(−rate·(the share of updates that it left whole − quantile)).
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AdaptiveClip {
    pub quantile: Decimal,
    pub rate: Decimal,
}

impl Default for AdaptiveClip {
    fn default() -> AdaptiveClip {
        AdaptiveClip {
            quantile: Decimal::new(5, -1),
            rate: Decimal::new(2, -1),
        }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "rule", rename_all = "snake_case", deny_unknown_fields)]
pub enum Robust {
    /// Each update is weighted by its cosine with the server's reference.
    Trust {},
    /// What is clipped is each update's difference from the server's reference, such as the last mean.
    CentredClipping {},
    TrimmedMean {
        faulty: usize,
    },
    MultiKrum {
        faulty: usize,
    },
}

/// A client sends only the largest coordinates of its update, and zeros for the others.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sparsify {
    #[serde(skip_serializing_if = "Option::is_none")]
    top_k: Option<usize>,
    /// It keeps those above this percentile of their magnitudes.
    #[serde(skip_serializing_if = "Option::is_none")]
    percentile: Option<Decimal>,
    /// It adds what it left out to its next update.
    #[serde(default)]
    pub error_feedback: bool,
}

impl Sparsify {
    pub fn kept(&self, parameters: usize) -> usize {
        let below =
            |percentile: &Decimal| (percentile.to_f64() * parameters as f64 / 100.0) as usize;
        let dropped = self.percentile.as_ref().map_or(0, below);
        self.top_k
            .unwrap_or(parameters.saturating_sub(dropped).max(1))
    }

    fn check(&self, parameters: usize) -> Result<()> {
        let is_valid = match (self.top_k, &self.percentile) {
            (Some(count), None) => (1..=parameters).contains(&count),
            (None, Some(percentile)) => {
                (Decimal::default()..Decimal::new(100, 0)).contains(percentile)
            }
            _ => false,
        };
        require!(
            is_valid,
            BadRequest,
            "`sparsify` has either a `top_k` from 1 to the {parameters} parameters, or a `percentile` from 0 to below 100"
        );
        Ok(())
    }
}

fn is_a_share(number: &Decimal) -> bool {
    Decimal::default() < *number && *number < Decimal::new(1, 0)
}

impl Training {
    /// That which the pair works out on shares.
    pub fn rule(&self) -> Option<Rule> {
        match self.robust? {
            Robust::TrimmedMean { faulty } => Some(Rule::TrimmedMean(faulty)),
            Robust::MultiKrum { faulty } => Some(Rule::MultiKrum(faulty)),
            Robust::Trust {} | Robust::CentredClipping {} => None,
        }
    }

    pub(super) fn check_methods(&self) -> Result<()> {
        self.check_sampling()?;
        self.check_adaptive_clip()?;
        self.check_rule()?;
        if let Some(sparsify) = &self.sparsify {
            sparsify.check(self.parameters())?;
        }
        require!(
            self.unit != Unit::Patient || self.robust.is_none() && self.sparsify.is_none(),
            BadRequest,
            "the unit `patient` takes no `robust` or `sparsify`, under which one patient could change a whole update"
        );
        require!(
            self.threshold.iter().all(|it| *it >= Decimal::default()),
            BadRequest,
            "`threshold` can't be negative"
        );
        require!(
            self.seconds <= Some(MAX_SECONDS),
            BadRequest,
            "`seconds` is at most {MAX_SECONDS}"
        );
        Ok(())
    }

    fn check_sampling(&self) -> Result<()> {
        let Some(sampling) = &self.sampling else {
            return Ok(());
        };
        require!(
            self.unit == Unit::Patient,
            BadRequest,
            "`sampling` is for the unit `patient`. The server picks the clients, so for them use `rounds_per_client`"
        );
        require!(
            (Decimal::new(1, -6)..=Decimal::new(1, 0)).contains(sampling),
            BadRequest,
            "`sampling` must be from 1e-6 to 1"
        );
        Ok(())
    }

    fn check_adaptive_clip(&self) -> Result<()> {
        let Some(AdaptiveClip { quantile, rate }) = &self.adaptive_clip else {
            return Ok(());
        };
        require!(
            is_a_share(quantile) && (is_a_share(rate) || *rate == Decimal::new(1, 0)),
            BadRequest,
            "in `adaptive_clip`, `quantile` must be between 0 and 1, and `rate` above 0 and at most 1"
        );
        require!(
            !matches!(self.robust, Some(Robust::TrimmedMean { .. })),
            BadRequest,
            "a trimmed mean would trim the votes of `adaptive_clip` too, so they don't go together"
        );
        Ok(())
    }

    fn check_rule(&self) -> Result<()> {
        let Some(rule @ (Rule::TrimmedMean(faulty) | Rule::MultiKrum(faulty))) = self.rule() else {
            return Ok(());
        };
        require!(
            (1..=MAX_CLIENTS).contains(&faulty),
            BadRequest,
            "in `robust`, `faulty` must be from 1 to {MAX_CLIENTS}"
        );
        require!(
            self.min_clients >= rule.least_clients(),
            BadRequest,
            "for {faulty} faulty clients, that rule needs a `min_clients` of at least {}",
            rule.least_clients()
        );
        self.check_rule_takes(self.min_clients)
    }

    /// In one round.
    pub fn most_clients(&self) -> usize {
        self.rule()
            .map_or(MAX_CLIENTS, |rule| rule.most_clients(self.length()))
    }

    pub(super) fn check_rule_takes(&self, clients: usize) -> Result<()> {
        let most = self.most_clients();
        require!(
            clients <= most,
            TooLarge,
            "with {} parameters that rule takes at most {most} clients in a round, not {clients}; `centred_clipping` and `trust` have no such limit",
            self.parameters()
        );
        Ok(())
    }
}
