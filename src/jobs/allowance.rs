//! The job `{"allowance": true}`: each site tells an analyst what they have spent there, and what is left. It is free.
//!
//! It is a session, so that the question can't be replayed later, and so that a restored site catches up before it answers.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use weft_protocols::io::{Io, Resumable};
use weft_protocols::random::hash;
use weft_stats::charter::{Charter, Excerpt};
use weft_stats::syntax::canonical;

use super::admission::Admission;
use super::flag::FlagJob;
use crate::error::{Result, error, require};
use crate::home::Account;
use crate::session::{Context, Start, Started};

pub const ALLOWANCE: FlagJob = FlagJob("allowance");

/// One site's answer.
#[derive(Serialize, Deserialize)]
pub struct Statement {
    pub site: String,
    #[serde(flatten)]
    pub account: Account,
    /// By everyone, under the charter's accounting.
    pub site_spent_epsilon: f64,
    pub site_spent_delta: f64,
    pub total_epsilon: f64,
    pub total_delta: f64,
}

#[derive(Serialize, Deserialize)]
pub struct AllowanceJob {
    charter: Excerpt,
    /// Those that take part, unless all do.
    sites: Option<Vec<String>>,
}

impl AllowanceJob {
    pub fn start(start: Start) -> Result<Started<Self>> {
        let charter = &*start.charter.for_job(start.job)?;
        charter.site(&start.home.identity.name)?;
        require!(
            start.analyst.is_some(),
            NotAllowed,
            "the charter has no [analysts], so only a custodian's `weft status` shows what is spent"
        );
        charter.privacy()?;
        let sites = charter.subset();
        let snapshot = start.home.snapshot_info()?;
        Ok(Started {
            is_auditable: false,
            digest: hash("weft allowance", &[canonical(&sites).as_bytes()]),
            // With it the session counts as unpaid, and displaces no study.
            epoch: snapshot.map(|info| info.epoch).unwrap_or_default(),
            sites: sites.clone(),
            job: AllowanceJob {
                charter: Excerpt::new(charter, &BTreeSet::new()),
                sites,
            },
        })
    }

    pub fn run(&self, io: &mut Io, context: &Context) -> Resumable<String> {
        let whole = self.charter.charter()?;
        let charter = &*whole.among(self.sites.as_deref())?;
        // Offers for nothing still compare the ledgers.
        let admission = Admission {
            context,
            charter,
            counts_at_once: false,
            debits: Vec::new(),
        };
        admission.offers(io, || Ok(()), |_| Ok(()))?;
        io.step(
            "statement",
            |_| Ok(statement(context, charter)?.to_string()),
        )
    }
}

fn statement(context: &Context, charter: &Charter) -> Result<Value> {
    let home = context.home;
    let is_own = |account: &Account| context.analyst.is_some_and(|it| it.name == account.analyst);
    let account = home.accounts(charter)?.into_iter().find(is_own);
    let privacy = charter.privacy()?;
    let spent = home.spent()?;
    Ok(json!(Statement {
        site: home.identity.name.clone(),
        account: account.ok_or_else(|| error!(CorruptState, "the session has lost its analyst"))?,
        site_spent_epsilon: spent.epsilon.to_f64(),
        site_spent_delta: spent.delta.to_f64(),
        total_epsilon: privacy.total_epsilon.to_f64(),
        total_delta: privacy.total_delta.to_f64(),
    }))
}
