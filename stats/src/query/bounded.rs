//! Sums that can't be parted from their sensitivity, or from the noise that was calibrated to it.

use num_rational::BigRational;
use weft_circuits::noise::Noise;
use weft_privacy::allocation::{Allocation, Demand, Mechanism, split_by_cases};
use weft_privacy::budget::Budget;
use weft_privacy::calibrate::Guarantee;
use weft_privacy::sensitivity::{Contribution, Sensitivity};
use weft_protocols::sums::Product;

use super::kind::Kind;

/// Products that are added up over all slots.
pub type Sum = Vec<Product>;

/// Sums of one kind, and how far one patient can move them all together.
pub struct Query {
    kind: Kind,
    /// What one patient can add to one sum.
    contribution: Contribution,
    sums: Vec<Sum>,
    sensitivity: Sensitivity,
}

impl Query {
    pub(crate) fn new(kind: Kind, sums: Vec<Sum>, sensitivity: Sensitivity) -> Query {
        Query {
            kind,
            contribution: kind.contribution(),
            sums,
            sensitivity,
        }
    }

    /// The same, where 1 of its kind is so many steps of the integers.
    pub(crate) fn in_steps(mut self, steps: i64) -> Query {
        self.contribution.low *= steps;
        self.contribution.high *= steps;
        self
    }

    /// With the noise that spends all of `budget`.
    pub fn with_budget(self, budget: &Budget) -> NoisyQuery {
        NoisyQuery {
            noise: budget.noise(self.sensitivity),
            query: self,
        }
    }
}

/// A query, and the noise that each of its sums gets.
pub struct NoisyQuery {
    query: Query,
    noise: Noise,
}

impl NoisyQuery {
    pub fn kind(&self) -> Kind {
        self.query.kind
    }

    pub fn contribution(&self) -> Contribution {
        self.query.contribution
    }

    pub fn sums(&self) -> &[Sum] {
        &self.query.sums
    }

    pub fn noise(&self) -> &Noise {
        &self.noise
    }
}

/// A query, and how much the variance of its noise counts in a release's error.
pub struct Weighted {
    pub query: Query,
    pub weight: BigRational,
}

impl Weighted {
    fn demand(&self) -> Demand {
        Demand {
            sensitivity: self.query.sensitivity,
            magnitude: self.query.contribution.magnitude(),
            weight: self.weight.clone(),
        }
    }

    /// See [`split_by_cases`].
    pub fn by_cases(
        budget: &Budget,
        queries: Vec<Weighted>,
        cases: &[Vec<usize>],
    ) -> Vec<NoisyQuery> {
        let demands: Vec<Demand> = queries.iter().map(Weighted::demand).collect();
        with_noises(queries, split_by_cases(budget, &demands, cases))
    }
}

fn with_noises(queries: Vec<Weighted>, noises: Vec<Noise>) -> Vec<NoisyQuery> {
    let noisy = |(Weighted { query, .. }, noise)| NoisyQuery { query, noise };
    queries.into_iter().zip(noises).map(noisy).collect()
}

/// Queries that meet one guarantee together, with whatever spends the `reserved` budgets.
pub struct SharedBudget {
    pub mechanism: Mechanism,
    /// What Gaussian noise adds up to.
    pub rho: BigRational,
    pub queries: Vec<NoisyQuery>,
    /// For each query.
    pub spent: Vec<Budget>,
    /// For each reservation.
    pub reserved: Vec<Budget>,
}

impl SharedBudget {
    /// See [`Allocation::new`].
    pub fn new(
        guarantee: &Guarantee,
        queries: Vec<Weighted>,
        reservations: &[BigRational],
    ) -> SharedBudget {
        let demands: Vec<Demand> = queries.iter().map(Weighted::demand).collect();
        let allocation = Allocation::new(guarantee, &demands, reservations);
        SharedBudget {
            mechanism: allocation.mechanism,
            rho: allocation.rho,
            queries: with_noises(queries, allocation.noises),
            spent: allocation.spent,
            reserved: allocation.reserved,
        }
    }
}
