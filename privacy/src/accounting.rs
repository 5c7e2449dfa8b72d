//! What releases cost together, and whether that fits a lifetime budget. docs/budget.md has the argument.
//!
//! This file has the charter's terms and what one debit costs. `tally` adds costs up in one way, and `balance` sets a
//! whole ledger against the totals.

mod balance;
mod tally;

use num_bigint::BigInt;
use num_rational::BigRational;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::allocation::Mechanism;
use crate::calibrate::{self, Guarantee};
use crate::decimal::{self, Decimal};
use crate::pure;
pub use balance::{Balance, Charge};
use tally::{Loss, Tally};

/// Under Rényi accounting the samplers' distances add up over a whole ledger, so each is 2^this times smaller.
const LEDGER_DISTANCE_BITS: usize = 16;
/// Under Rényi accounting so many linkages cost one `delta`. Three or more sites then need about 40% more dummies.
const LINKAGES_PER_DELTA: u32 = 1000;

/// The ε that a release or a linkage may have. Below, the noise hides everything; above, nothing.
pub fn epsilon_limits() -> std::ops::RangeInclusive<Decimal> {
    Decimal::new(1, -3)..=Decimal::new(100, 0)
}

/// The δ that it may have, unless that is zero. It pays for the sampler's distance from the ideal.
pub fn delta_limits() -> std::ops::Range<Decimal> {
    Decimal::new(1, -40)..Decimal::new(1, 0)
}

pub fn default_link_epsilon() -> Decimal {
    Decimal::new(5, -1)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Accounting {
    /// Epsilons add up, and so do deltas.
    #[default]
    Basic,
    /// A Rényi filter, which allows more releases when they are many and small.
    Renyi,
}

impl Accounting {
    fn is_basic(&self) -> bool {
        *self == Accounting::Basic
    }
}

// The default allows nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Privacy {
    pub epsilon: Decimal,
    pub delta: Decimal,
    pub total_epsilon: Decimal,
    pub total_delta: Decimal,
    #[serde(default = "default_link_epsilon")]
    pub link_epsilon: Decimal,
    #[serde(default, skip_serializing_if = "Accounting::is_basic")]
    pub accounting: Accounting,
}

/// One release or linkage is (`epsilon`, `delta`)-private. The rest lets the Rényi filter charge it less.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cost {
    pub epsilon: Decimal,
    pub delta: Decimal,
    /// With ideal noise it is ρ-zCDP, or without this purely ε-private.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rho: Option<Decimal>,
    /// Its noise is within 2^-this of the ideal. Neither a linkage nor what has no δ needs that claim.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub distance_bits: Option<usize>,
    /// That under which it was agreed. Version 0.1.0 didn't sign it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accounting: Option<Accounting>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spent {
    pub epsilon: Decimal,
    pub delta: Decimal,
}

impl Spent {
    /// By plain sums, under either accounting.
    pub fn by_sum(costs: &[Cost]) -> Spent {
        Tally::of_sums(Loss::by_sum(costs), Loss::default()).spent()
    }
}

impl Cost {
    /// The δ that its distance from ideal noise adds to a guarantee of `epsilon`, if that is within its own.
    fn sampler_delta(&self, epsilon: &Decimal) -> Option<BigRational> {
        let delta = calibrate::distance_cost(epsilon.exact(), self.distance_bits?);
        (delta <= *self.delta.exact()).then_some(delta)
    }

    /// The δ that goes with its ε. The Laplace noise of version 0.1.0 needs only what its sampler's distance costs.
    pub fn least_delta(&self) -> BigRational {
        self.sampler_delta(&self.epsilon)
            .filter(|_| self.rho.is_none())
            .unwrap_or_else(|| self.delta.exact().clone())
    }

    /// The same, rounded up to a decimal.
    pub fn shown_delta(&self) -> Decimal {
        Decimal::at_least(&self.least_delta(), decimal::MAX_PLACES)
    }
}

impl Privacy {
    /// Whether it allows only what has δ = 0.
    pub fn is_pure(&self) -> bool {
        self.delta == Decimal::default()
    }

    /// The δ of a release.
    pub fn delta_of(&self, mechanism: Mechanism) -> Decimal {
        match mechanism {
            Mechanism::Laplace => Decimal::default(),
            Mechanism::Gaussian => self.delta.clone(),
        }
    }

    /// How close to ideal a release's noise is drawn.
    pub fn distance_bits_of(&self, mechanism: Mechanism, epsilon: &Decimal) -> usize {
        match mechanism {
            Mechanism::Laplace => pure::DISTANCE_BITS,
            Mechanism::Gaussian => self.distance_bits(epsilon),
        }
    }

    /// The guarantee that a ledger of just `costs` shows, and whether it is within the totals.
    pub fn account(&self, costs: &[Cost]) -> (Spent, bool) {
        let balance = Balance::new(self, &[]).after(costs);
        (balance.spent(), balance.fits())
    }

    /// What a linkage costs. The Rényi filter charges its δ in full, so there it is run for a far smaller one.
    pub fn link_cost(&self) -> Cost {
        let delta = match self.accounting {
            Accounting::Basic => self.delta.exact().clone(),
            Accounting::Renyi => self.delta.exact() / BigInt::from(LINKAGES_PER_DELTA),
        };
        Cost {
            epsilon: self.link_epsilon.clone(),
            delta: Decimal::at_least(&delta, decimal::MAX_PLACES),
            accounting: Some(self.accounting),
            ..Cost::default()
        }
    }

    /// What a release of this ε must meet.
    pub fn guarantee(&self, epsilon: &Decimal) -> Guarantee {
        Guarantee {
            epsilon: epsilon.exact().clone(),
            delta: self.delta.exact().clone(),
        }
    }

    /// How close to ideal Gaussian noise is drawn. The Rényi filter charges that distance at the lifetime ε.
    pub fn distance_bits(&self, epsilon: &Decimal) -> usize {
        let for_filter = match self.accounting {
            Accounting::Basic => 0,
            Accounting::Renyi => {
                let lifetime = self.guarantee(epsilon.max(&self.total_epsilon));
                lifetime.distance_bits() + LEDGER_DISTANCE_BITS
            }
        };
        for_filter.max(self.guarantee(epsilon).release_distance_bits())
    }
}
