//! A whole ledger, set against the totals.
//!
//! A *period* is a run of debits under one kind of accounting. The charter's accounting applies only to the open period,
//! within what the closed ones have left. So no switch of accounting makes an earlier debit cheaper.

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::Zero;

use super::tally::{Loss, Tally};
use super::{Accounting, Cost, Privacy, Spent};

/// A debit's cost, and the accounting that was in force when it was entered.
#[derive(Clone, Debug)]
pub struct Charge {
    pub cost: Cost,
    pub accounting: Accounting,
}

/// It fits if either tally does.
pub struct Balance {
    by_sum: Tally,
    by_filter: Option<Tally>,
    has_switched: bool,
}

impl Balance {
    /// `ledger` is oldest first.
    pub fn new(privacy: &Privacy, ledger: &[Charge]) -> Balance {
        let is_other = |charge: &Charge| charge.accounting != privacy.accounting;
        let start_of_open = ledger.iter().rposition(is_other).map_or(0, |last| last + 1);
        let (closed, open) = ledger.split_at(start_of_open);

        let total_delta = privacy.total_delta.exact();
        let carried = carried_over(closed, total_delta);
        let limit = Loss {
            epsilon: privacy.total_epsilon.exact().clone(),
            delta: total_delta - set_aside(privacy.accounting, total_delta, &carried),
        };
        let by_sum = Tally::of_sums(carried, limit);
        let by_filter = match privacy.accounting {
            Accounting::Basic => None,
            Accounting::Renyi => by_sum.filter_for_rest(),
        };
        let opening = Balance {
            by_sum,
            by_filter,
            has_switched: !closed.is_empty(),
        };
        opening.after(&Vec::from_iter(open.iter().map(|it| it.cost.clone())))
    }

    pub fn after(&self, costs: &[Cost]) -> Balance {
        Balance {
            by_sum: self.by_sum.after(costs),
            by_filter: self.by_filter.as_ref().map(|tally| tally.after(costs)),
            has_switched: self.has_switched,
        }
    }

    pub fn fits(&self) -> bool {
        self.tallies().any(Tally::fits)
    }

    /// The least of the tallies that fit, or of all if none does.
    pub fn spent(&self) -> Spent {
        let fits = self.fits();
        let candidates = self.tallies().filter(|tally| tally.fits() == fits);
        candidates.map(Tally::spent).min().unwrap_or_default()
    }

    /// How many times all of `costs` can still be added.
    pub fn room_for(&self, costs: &[Cost]) -> usize {
        let rooms = self.tallies().map(|tally| tally.room_for(costs));
        rooms.max().unwrap_or_default()
    }

    /// Why `costs` can't be added. Each sentence has the figures of one way to add them up.
    pub fn shortfall(&self, costs: &[Cost]) -> String {
        let by_sum = self.by_sum.describe(costs);
        let figures = match &self.by_filter {
            None => by_sum,
            Some(filter) => format!(
                "{}, by the Rényi filter. By plain sums it {by_sum}. Each test has half of `total_delta`",
                filter.describe(costs)
            ),
        };
        if !self.has_switched {
            return figures;
        }
        format!(
            "{figures}. Debits from before `accounting` changed count by plain sums, and each earlier period of \
             Rényi accounting has used half of the delta that was left"
        )
    }

    fn tallies(&self) -> impl Iterator<Item = &Tally> {
        std::iter::once(&self.by_sum).chain(&self.by_filter)
    }
}

/// What closed periods have used: their plain sums, and what each set aside.
fn carried_over(closed: &[Charge], total_delta: &BigRational) -> Loss {
    let mut carried = Loss::default();
    for period in closed.chunk_by(|a, b| a.accounting == b.accounting) {
        carried.delta += set_aside(period[0].accounting, total_delta, &carried);
        carried = carried.plus(&Loss::by_sum(period.iter().map(|it| &it.cost)));
    }
    carried
}

/// The δ that a period keeps from each of its tallies for the other. Under Rényi accounting that is half of what is left.
/// It is never given back, since the analyst could have chosen the filter after seeing the period's first results.
fn set_aside(accounting: Accounting, total_delta: &BigRational, carried: &Loss) -> BigRational {
    let left = (total_delta - &carried.delta).max(BigRational::zero());
    match accounting {
        Accounting::Basic => BigRational::zero(),
        Accounting::Renyi => left / BigInt::from(2),
    }
}
