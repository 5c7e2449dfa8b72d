//! The released sums of powers and products, by column and group.

use std::rc::Rc;

use super::column::{Column, RawMoments};
use crate::estimates::noisy::Noisy;
use crate::estimates::released::Released;
use crate::study::{Cohort, Variable};

/// Fewer say next to nothing of a fourth moment.
const FEWEST_PATIENTS: f64 = 5.0;

pub struct Sums<'a> {
    pub released: &'a Released<'a>,
    pub variables: &'a [Variable],
    pub by: Option<&'a Variable>,
}

impl Sums<'_> {
    /// All who have a column and a group, if the release has them apart from the complete cases.
    pub fn own_cohort(&self, variable: &Variable) -> Option<Rc<Cohort>> {
        let is_apart = self.variables.len() > 1 && !self.released.is_format_1;
        is_apart.then(|| Rc::new(Cohort::having(self.by.into_iter().chain([variable]))))
    }

    /// The sum of a product over one group of a cohort. With no factor it is the count.
    pub fn sum(&self, cohort: &Rc<Cohort>, factors: &[&Variable], group: usize) -> Noisy {
        let addends = self.released.addends(cohort.block(self.by, factors));
        let each = addends.iter().map(|it| self.released.scaled(it, group));
        Noisy::sum(&Vec::from_iter(each))
    }

    /// Over all of a group who have the variable.
    pub fn column(&self, variable: &Variable, group: usize) -> Option<Column> {
        let own = self.own_cohort(variable);
        self.column_in(
            own.as_ref().unwrap_or(&self.released.cohort),
            variable,
            group,
        )
    }

    /// None if the patients are too few. A suppressed count always is, since its margin reaches zero.
    pub fn column_in(
        &self,
        cohort: &Rc<Cohort>,
        variable: &Variable,
        group: usize,
    ) -> Option<Column> {
        let count = self.sum(cohort, &[], group);
        if !count.tally().is_clear() || count.value < FEWEST_PATIENTS {
            return None;
        }
        let mean_of = |power: usize| &self.sum(cohort, &vec![variable; power], group) / &count;
        let moments = RawMoments {
            first: mean_of(1),
            second: mean_of(2),
            third: mean_of(3),
            fourth: mean_of(4),
        };
        Some(Column::new(count.value, moments, self.released.confidence))
    }
}
