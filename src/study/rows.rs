//! A site's snapshot as the rows that a study sums: filtered, clipped, binned and rounded.
//!
//! Only IEEE addition, multiplication, division and rounding are used, so the rows are the same on every platform.

use super::spec::Filter;
use super::sums::{HALF_STEPS, Role, roles};
use super::{Study, Variable};
use crate::charter::Charter;
use crate::data::Snapshot;
use crate::decimal::Decimal;

/// A variable with its parameters as floats.
struct Reader {
    /// Among the site's columns.
    column: usize,
    bounds: [f64; 2],
    breaks: Vec<f64>,
    cells: usize,
}

impl Reader {
    fn new(variable: &Variable, charter: &Charter, site: &str) -> Option<Reader> {
        let columns = charter.columns_of(site);
        let column = columns.iter().position(|(name, _)| *name == variable.column)?;
        let bounds = variable
            .bounds
            .as_ref()
            .map_or(columns[column].1.limits(), |bounds| bounds.each_ref().map(Decimal::to_f64));
        Some(Reader {
            column,
            bounds,
            breaks: variable.breaks.iter().map(Decimal::to_f64).collect(),
            cells: variable.labels(charter).len(),
        })
    }

    fn value(&self, patient: &[f64]) -> Option<f64> {
        Some(patient[self.column].clamp(self.bounds[0], self.bounds[1])).filter(|value| !value.is_nan())
    }

    /// The level or the bin. A bin is [a, b), and the last is closed.
    fn cell(&self, patient: &[f64]) -> Option<usize> {
        let value = self.value(patient)?;
        let Some(&last) = self.breaks.last() else { return Some(value as usize) };
        let passed = self.breaks.partition_point(|&edge| edge <= value);
        (passed > 0 && value <= last).then(|| passed.min(self.cells) - 1)
    }

    fn steps(&self, patient: &[f64]) -> Option<i32> {
        let ([low, high], half) = (self.bounds, HALF_STEPS as f64);
        Some((((self.value(patient)? - low) / (high - low) * (2.0 * half)).round_ties_even() - half) as i32)
    }
}

fn condition(filter: &Filter, charter: &Charter) -> impl Fn(f64) -> bool + use<> {
    let limit = |limit: &Option<Decimal>, none: f64| limit.as_ref().map_or(none, Decimal::to_f64);
    let [at_least, above] = [&filter.at_least, &filter.above].map(|low| limit(low, f64::NEG_INFINITY));
    let [at_most, below] = [&filter.at_most, &filter.below].map(|high| limit(high, f64::INFINITY));
    let known = &charter.columns[&filter.column.column].levels;
    let wanted: Option<Vec<bool>> =
        filter.levels.as_ref().map(|levels| known.iter().map(|level| levels.binary_search(level).is_ok()).collect());
    move |value| {
        value >= at_least
            && value > above
            && value <= at_most
            && value < below
            && wanted.as_ref().is_none_or(|wanted| wanted[value as usize])
    }
}

/// One row for each patient, and then the row of a patient whom the site doesn't have.
pub fn rows(study: &Study, charter: &Charter, site: &str, snapshot: &Snapshot) -> Vec<i32> {
    let reader = |variable: &Variable| Reader::new(variable, charter, site);
    let filters: Vec<_> =
        study.filters.iter().filter_map(|filter| Some((reader(&filter.column)?, condition(filter, charter)))).collect();
    let own_role = |roles: Vec<Role>| {
        let role = roles.into_iter().find(|role| charter.site_names()[role.site] == site)?;
        Some(role.variables.iter().filter_map(|(_, variable)| reader(variable)).collect::<Vec<_>>())
    };
    let statistics = study.statistics.iter().zip(roles(study, charter).0);
    let statistics: Vec<(bool, Vec<Reader>)> =
        statistics.filter_map(|(statistic, roles)| Some((statistic.is_moments(), own_role(roles)?))).collect();

    let mut rows = Vec::new();
    let mut push_row = |patient: &[f64], eligible: bool| {
        let included = eligible && filters.iter().all(|(reader, holds)| reader.value(patient).is_some_and(holds));
        for (moments, readers) in &statistics {
            let gate = if *moments {
                readers.iter().all(|reader| reader.value(patient).is_some()).then_some(0)
            } else {
                readers.iter().try_fold(0, |key, reader| Some(key * reader.cells + reader.cell(patient)?))
            };
            rows.push(gate.filter(|_| included).map_or(-1, |key| key as i32));
            rows.extend(readers.iter().filter(|_| *moments).map(|reader| reader.steps(patient).unwrap_or_default()));
        }
    };
    let mut patient = vec![0.0; snapshot.columns.len()];
    for at in 0..snapshot.ids.len() {
        patient.iter_mut().zip(&snapshot.columns).for_each(|(value, column)| *value = column[at]);
        push_row(&patient, true);
    }
    let absent: Vec<f64> =
        charter.columns_of(site).iter().map(|(_, column)| column.absent().unwrap_or(f64::NAN)).collect();
    push_row(&absent, !study.population().iter().any(|member| member == site));
    rows
}
