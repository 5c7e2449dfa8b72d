//! The two ways to add costs up: plain sums, and the Rényi filter.

use std::collections::BTreeMap;

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{One, Signed, Zero};

use super::{Cost, Spent, delta_limits, epsilon_limits};
use crate::calibrate::{self, Guarantee, RenyiBound};
use crate::decimal::{Decimal, MAX_PLACES};

/// The filter's ε is irrational, and is shown rounded up to this many places.
const FILTER_EPSILON_PLACES: i32 = 12;

#[derive(Clone, Default)]
pub struct Loss {
    pub epsilon: BigRational,
    pub delta: BigRational,
}

impl Loss {
    pub fn by_sum<'a>(costs: impl IntoIterator<Item = &'a Cost>) -> Loss {
        let mut loss = Loss::default();
        for cost in costs {
            loss.epsilon += cost.epsilon.exact();
            loss.delta += cost.least_delta();
        }
        loss
    }

    pub fn plus(&self, other: &Loss) -> Loss {
        Loss {
            epsilon: &self.epsilon + &other.epsilon,
            delta: &self.delta + &other.delta,
        }
    }

    fn minus(&self, other: &Loss) -> Loss {
        Loss {
            epsilon: &self.epsilon - &other.epsilon,
            delta: &self.delta - &other.delta,
        }
    }
}

/// It adds up Rényi divergences at one order α.
#[derive(Clone)]
struct Filter {
    order: BigRational,
    /// A Gaussian sampler's distance is charged at this ε.
    total_epsilon: Decimal,
}

impl Filter {
    fn loss(&self, costs: &[Cost]) -> Loss {
        let mut loss = Loss::default();
        let mut pure_divergences = BTreeMap::new();
        for cost in costs {
            if let Some(rho) = &cost.rho
                && let Some(sampler_delta) = cost.sampler_delta(&self.total_epsilon)
            {
                loss.epsilon += &self.order * rho.exact();
                loss.delta += sampler_delta;
            } else {
                let divergence = || calibrate::pure_divergence(cost.epsilon.exact(), &self.order);
                loss.epsilon += &*pure_divergences
                    .entry(&cost.epsilon)
                    .or_insert_with(divergence);
                loss.delta += cost.least_delta();
            }
        }
        loss
    }
}

/// A loss so far, by one way of adding up, and the most that it may come to.
#[derive(Clone)]
pub struct Tally {
    /// None for plain sums.
    filter: Option<Filter>,
    loss: Loss,
    limit: Loss,
}

impl Tally {
    pub fn of_sums(start: Loss, limit: Loss) -> Tally {
        Tally {
            filter: None,
            loss: start,
            limit,
        }
    }

    /// A filter for what is left of this one: all of its ε, and half of its δ for the conversion to (ε, δ). That
    /// conversion adds c = ε − α·ρ to the divergences. None if what is left allows no study.
    ///
    /// The order α is fixed before the filter's first debit, which keeps it valid when studies are chosen adaptively.
    pub fn filter_for_rest(&self) -> Option<Tally> {
        let left = self.limit.minus(&self.loss);
        let allows_a_study = left.epsilon >= *epsilon_limits().start().exact()
            && &left.delta * BigInt::from(2) >= *delta_limits().start.exact();
        if !allows_a_study {
            return None;
        }
        let half = BigRational::one() / BigInt::from(2);
        let target = Guarantee {
            epsilon: left.epsilon,
            delta: left.delta.min(half) / BigInt::from(2),
        };
        let RenyiBound { order, rho } = target.renyi_bound();
        let conversion = Loss {
            epsilon: target.epsilon - &order * rho,
            delta: target.delta,
        };
        Some(Tally {
            filter: Some(Filter {
                order,
                total_epsilon: Decimal::from_exact(self.limit.epsilon.clone()),
            }),
            loss: self.loss.plus(&conversion),
            limit: self.limit.clone(),
        })
    }

    pub fn after(&self, costs: &[Cost]) -> Tally {
        Tally {
            loss: self.loss.plus(&self.price(costs)),
            ..self.clone()
        }
    }

    pub fn fits(&self) -> bool {
        self.loss.epsilon <= self.limit.epsilon && self.loss.delta <= self.limit.delta
    }

    /// How many times all of `costs` can still be added.
    pub fn room_for(&self, costs: &[Cost]) -> usize {
        if !self.fits() {
            return 0;
        }
        let times = |left: BigRational, price: BigRational| {
            let times = price.is_positive().then(|| (left / price).to_integer());
            times
                .and_then(|it| it.try_into().ok())
                .unwrap_or(usize::MAX)
        };
        let left = self.limit.minus(&self.loss);
        let price = self.price(costs);
        times(left.epsilon, price.epsilon).min(times(left.delta, price.delta))
    }

    pub fn spent(&self) -> Spent {
        let places = match self.filter {
            Some(_) => FILTER_EPSILON_PLACES,
            None => MAX_PLACES,
        };
        let epsilon = self.loss.epsilon.clone().max(BigRational::zero());
        Spent {
            epsilon: Decimal::at_least(&epsilon, places),
            delta: Decimal::at_least(&self.loss.delta, MAX_PLACES),
        }
    }

    /// The figures now and after `costs`, as the end of a sentence about a site.
    pub fn describe(&self, costs: &[Cost]) -> String {
        let before = self.spent();
        let after = self.after(costs).spent();
        format!(
            "has spent epsilon {} of {} and delta {:e} of {:e}, and this would bring it to {} and {:e}",
            before.epsilon,
            Decimal::from_exact(self.limit.epsilon.clone()),
            before.delta.to_f64(),
            Decimal::at_least(&self.limit.delta, MAX_PLACES).to_f64(),
            after.epsilon,
            after.delta.to_f64()
        )
    }

    fn price(&self, costs: &[Cost]) -> Loss {
        match &self.filter {
            Some(filter) => filter.loss(costs),
            None => Loss::by_sum(costs),
        }
    }
}
