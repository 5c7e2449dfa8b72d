//! What each analyst has spent, and whether that is within their allowance.
//!
//! An allowance adds up by plain sums, so it doesn't matter in which order, or under which accounting, debits arrive.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use weft_privacy::accounting::{Cost, Spent};
use weft_privacy::decimal::Decimal;
use weft_stats::charter::{Allowance, Charter};

use super::asker::Asker;
use super::handle::Home;
use super::ledger::Entry;
use crate::error::{Result, require};

/// A cost, and the analyst whom it counts against.
pub(super) type Expense<'a> = (&'a Cost, Option<&'a Asker>);

/// One analyst's figures at one site, to be shown. Those of an allowance are None where the charter sets none.
#[derive(Serialize, Deserialize)]
pub struct Account {
    pub analyst: String,
    pub spent_epsilon: f64,
    pub spent_delta: f64,
    pub allowance_epsilon: Option<f64>,
    pub allowance_delta: Option<f64>,
    pub left_epsilon: Option<f64>,
    pub left_delta: Option<f64>,
}

impl Account {
    fn new(analyst: &str, spent: &Spent, allowance: Option<&Allowance>) -> Account {
        let left = allowance.map(|allowance| allowance.less(spent));
        let epsilon = |of: &Allowance| of.epsilon.to_f64();
        let delta = |of: &Allowance| of.delta.as_ref().map(Decimal::to_f64);
        Account {
            analyst: analyst.into(),
            spent_epsilon: spent.epsilon.to_f64(),
            spent_delta: spent.delta.to_f64(),
            allowance_epsilon: allowance.map(epsilon),
            allowance_delta: allowance.and_then(delta),
            left_epsilon: left.as_ref().map(epsilon),
            left_delta: left.as_ref().and_then(delta),
        }
    }
}

impl Entry {
    pub(super) fn expense(&self) -> Expense<'_> {
        (&self.cost, self.analyst.as_ref())
    }
}

fn spent_by<'a>(analyst: &Asker, expenses: impl IntoIterator<Item = Expense<'a>>) -> Spent {
    let own = expenses
        .into_iter()
        .filter(|(_, payer)| payer.is_some_and(|payer| payer.is(analyst)));
    Spent::by_sum(&Vec::from_iter(own.map(|(cost, _)| cost.clone())))
}

impl Home {
    /// That of each analyst of `charter`, and then of those who have spent and whom it no longer pins.
    pub fn accounts(&self, charter: &Charter) -> Result<Vec<Account>> {
        let ledger = self.ledger()?;
        let mut accounts = Vec::new();
        let mut pinned = Vec::new();
        for (analyst, allowance) in Asker::all(charter) {
            let spent = spent_by(&analyst, ledger.iter().map(Entry::expense));
            accounts.push(Account::new(&analyst.name, &spent, allowance));
            pinned.push(analyst);
        }
        let mut former: BTreeMap<&str, Vec<Cost>> = BTreeMap::new();
        for (cost, payer) in ledger.iter().map(Entry::expense) {
            if let Some(payer) = payer.filter(|payer| !pinned.iter().any(|it| it.is(payer))) {
                former.entry(&payer.name).or_default().push(cost.clone());
            }
        }
        let account =
            |(name, costs): (&str, Vec<Cost>)| Account::new(name, &Spent::by_sum(&costs), None);
        accounts.extend(former.into_iter().map(account));
        Ok(accounts)
    }

    /// Whether the allowances of `payers` cover their part of the ledger and of `new`. Nobody else's is looked at, so
    /// one that was lowered below its spending stops only its own analyst.
    pub(super) fn check_allowances(
        &self,
        charter: &Charter,
        payers: &[&Asker],
        ledger: &[Entry],
        new: &[Expense],
    ) -> Result<()> {
        for (analyst, allowance) in Asker::all(charter) {
            let pays = payers.iter().any(|payer| payer.is(&analyst));
            let Some(allowance) = allowance.filter(|_| pays) else {
                continue;
            };
            let earlier = || ledger.iter().map(Entry::expense);
            let after = spent_by(&analyst, earlier().chain(new.iter().copied()));
            require!(
                allowance.covers(&after),
                BudgetExhausted,
                "at {:?} the analyst {:?} {}",
                self.identity.name,
                analyst.name,
                shortfall(allowance, &spent_by(&analyst, earlier()), &after)
            );
        }
        Ok(())
    }
}

/// As the end of a sentence about an analyst.
fn shortfall(allowance: &Allowance, before: &Spent, after: &Spent) -> String {
    match &allowance.delta {
        Some(delta) if after.epsilon <= allowance.epsilon => format!(
            "has spent delta {:e} of an allowance of {:e}, and this would bring it to {:e}",
            before.delta.to_f64(),
            delta.to_f64(),
            after.delta.to_f64()
        ),
        _ => format!(
            "has spent epsilon {} of an allowance of {}, and this would bring it to {}",
            before.epsilon, allowance.epsilon, after.epsilon
        ),
    }
}
