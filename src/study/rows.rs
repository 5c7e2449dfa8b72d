//! A site's snapshot as the rows that a study sums: filtered, clipped, binned and rounded.
//!
//! Only IEEE addition, multiplication, division and rounding are used, so the rows are the same on every platform.

use super::spec::Filter;
use super::sums::{HALF_STEPS, Role, roles};
use super::{Statistic, Study, Variable};
use crate::charter::Charter;
use crate::decimal::Decimal;

/// The value in each of the site's columns.
type Patient<'a> = &'a dyn Fn(usize) -> f64;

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

    fn value(&self, patient: Patient) -> Option<f64> {
        Some(patient(self.column).clamp(self.bounds[0], self.bounds[1])).filter(|value| !value.is_nan())
    }

    /// The level or the bin. A bin is [a, b), and the last is closed.
    fn cell(&self, patient: Patient) -> Option<usize> {
        let value = self.value(patient)?;
        let Some(&last) = self.breaks.last() else { return Some(value as usize) };
        let passed = self.breaks.partition_point(|&edge| edge <= value);
        (passed > 0 && value <= last).then(|| passed.min(self.cells) - 1)
    }

    fn steps(&self, patient: Patient) -> Option<i32> {
        let ([low, high], half) = (self.bounds, HALF_STEPS as f64);
        Some((((self.value(patient)? - low) / (high - low) * (2.0 * half)).round_ties_even() - half) as i32)
    }
}

struct Condition {
    reader: Reader,
    at_least: f64,
    above: f64,
    at_most: f64,
    below: f64,
    levels: Option<Vec<bool>>,
}

impl Condition {
    fn new(filter: &Filter, charter: &Charter, site: &str) -> Option<Condition> {
        let limit = |limit: &Option<Decimal>, none: f64| limit.as_ref().map_or(none, Decimal::to_f64);
        let [at_least, above] = [&filter.at_least, &filter.above].map(|low| limit(low, f64::NEG_INFINITY));
        let [at_most, below] = [&filter.at_most, &filter.below].map(|high| limit(high, f64::INFINITY));
        let known = &charter.columns[&filter.column.column].levels;
        let levels = filter
            .levels
            .as_ref()
            .map(|levels| known.iter().map(|level| levels.binary_search(level).is_ok()).collect());
        Some(Condition { reader: Reader::new(&filter.column, charter, site)?, at_least, above, at_most, below, levels })
    }

    fn holds(&self, patient: Patient) -> bool {
        self.reader.value(patient).is_some_and(|value| {
            let within = value >= self.at_least && value > self.above && value <= self.at_most && value < self.below;
            within && self.levels.as_ref().is_none_or(|wanted| wanted[value as usize])
        })
    }
}

pub struct RowMaker {
    conditions: Vec<Condition>,
    /// For each statistic that the site has a part in: whether it is moments, and the site's own variables.
    statistics: Vec<(bool, Vec<Reader>)>,
    absent: Vec<f64>,
    in_population: bool,
}

impl RowMaker {
    pub fn new(study: &Study, charter: &Charter, site: &str) -> RowMaker {
        let own_role = |(statistic, roles): (&Statistic, Vec<Role>)| {
            let role = roles.into_iter().find(|role| charter.site_names()[role.site] == site)?;
            let readers = role.variables.iter().filter_map(|(_, variable)| Reader::new(variable, charter, site));
            Some((statistic.is_moments(), readers.collect()))
        };
        RowMaker {
            conditions: study.filters.iter().filter_map(|filter| Condition::new(filter, charter, site)).collect(),
            statistics: study.statistics.iter().zip(roles(study, charter).0).filter_map(own_role).collect(),
            absent: charter.columns_of(site).iter().map(|(_, column)| column.absent().unwrap_or(f64::NAN)).collect(),
            in_population: study.population().iter().any(|member| member == site),
        }
    }

    /// Appends the row of a patient, or with none that of a patient whom the site doesn't have.
    pub fn push(&self, held: Option<impl Fn(usize) -> f64>, rows: &mut Vec<[u8; 4]>) {
        let patient: Patient = &|column| held.as_ref().map_or(self.absent[column], |value| value(column));
        let included =
            (held.is_some() || !self.in_population) && self.conditions.iter().all(|condition| condition.holds(patient));
        for (moments, readers) in &self.statistics {
            let gate = if *moments {
                readers.iter().all(|reader| reader.value(patient).is_some()).then_some(0)
            } else {
                readers.iter().try_fold(0, |key, reader| Some(key * reader.cells + reader.cell(patient)?))
            };
            rows.push(gate.filter(|_| included).map_or(-1, |key| key as i32).to_le_bytes());
            rows.extend(
                readers
                    .iter()
                    .filter(|_| *moments)
                    .map(|reader| reader.steps(patient).unwrap_or_default().to_le_bytes()),
            );
        }
    }
}
