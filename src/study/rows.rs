//! A site's patients as the rows that a study sums: filtered, clipped, binned and rounded.
//!
//! Only IEEE arithmetic and a logarithm in software are used, so the rows are the same on every platform.

use super::blocks::Axis;
use super::fields::Field;
use super::spec::Filter;
use super::{HALF_STEPS, Study, Variable};
use crate::charter::Charter;
use crate::point::Point;
use crate::syntax::Label;

/// What a site has for one slot.
#[derive(Clone, Copy)]
pub struct Patient<'a> {
    /// One for each of the site's columns: a number, a level's index, or NaN.
    pub values: &'a [f64],
    /// The first byte of the id's hash, if the site has the patient.
    pub id: Option<u8>,
}

/// Appends a patient's row.
pub type RowMaker<'a> = Box<dyn Fn(Patient, &mut Vec<i32>) + 'a>;
type Read<'a, T> = Box<dyn Fn(Patient) -> T + 'a>;

/// The values of a patient whom the site doesn't have.
pub fn absent(site: &str, charter: &Charter) -> Vec<f64> {
    charter.columns_of(site).iter().map(|(_, column)| column.absent().unwrap_or(f64::NAN)).collect()
}

/// Makes the functions that read one site's patients.
#[derive(Clone, Copy)]
pub(super) struct Readers<'a> {
    pub study: &'a Study,
    pub charter: &'a Charter,
    pub site: &'a str,
}

impl Readers<'_> {
    fn column(self, name: &str) -> Option<usize> {
        self.charter.columns_of(self.site).iter().position(|(own, _)| *own == name)
    }

    /// Clipped, but not transformed. Of dates at two sites it is this site's part: one date, or minus the other.
    pub fn value(self, variable: &Variable) -> Read<'static, Option<f64>> {
        let (end, start) = (self.column(&variable.column), variable.since.as_ref().and_then(|name| self.column(name)));
        let bounds = variable.bounds.as_ref().filter(|_| !variable.spans_sites(self.charter));
        let [low, high] =
            bounds.map_or([f64::NEG_INFINITY, f64::INFINITY], |bounds| bounds.each_ref().map(Point::to_f64));
        let censor = variable.censor.as_ref().map(Point::to_f64);
        Box::new(move |patient| {
            let end = end.map_or(0.0, |at| match censor {
                Some(date) if patient.id.is_none() => date,
                Some(date) => date.min(patient.values[at]),
                None => patient.values[at],
            });
            Some((end - start.map_or(0.0, |at| patient.values[at])).clamp(low, high)).filter(|value| !value.is_nan())
        })
    }

    /// Transformed, and scaled to [−1, 1].
    pub fn scaled(self, variable: &Variable) -> Read<'static, f64> {
        let (value, [low, high], variable) = (self.value(variable), variable.limits(), variable.clone());
        Box::new(move |patient| {
            value(patient)
                .map_or(0.0, |value| ((variable.transformed(value) - low) / (high - low) * 2.0 - 1.0).clamp(-1.0, 1.0))
        })
    }

    /// A site that has only a part in the axis can tell only that the patient is in no cell.
    pub fn cell(self, axis: &Axis) -> Read<'static, Option<usize>> {
        let (variable, edges, cells) = (axis.variable(), axis.edges(), axis.cells(self.charter));
        let (value, missing) = (self.value(variable), variable.missing.as_ref().map(|_| cells - 1));
        match axis {
            Axis::Cut(time) => self.cut(time),
            _ if !self.charter.columns[&variable.column].levels.is_empty() => {
                Box::new(move |patient| value(patient).map(|level| level as usize).or(missing))
            }
            _ if edges.is_empty() || axis.is_joint(self.charter) => Box::new(move |patient| value(patient).map(|_| 0)),
            _ => Box::new(move |patient| {
                let Some(value) = value(patient) else { return missing };
                edges.partition_point(|&edge| edge <= value).checked_sub(1).filter(|cell| cell + 1 < edges.len())
            }),
        }
    }

    /// A time at its upper bound may have been clipped, so it doesn't show when the event was.
    fn cut(self, time: &Variable) -> Read<'static, Option<usize>> {
        let (value, column, censor) =
            (self.value(time), self.column(&time.column), time.censor.as_ref().map(Point::to_f64));
        let (last, longest) = (self.charter.columns[&time.column].limits()[1], time.limits()[1]);
        let whole = !time.spans_sites(self.charter);
        Box::new(move |patient| {
            let end = patient.values[column?];
            let censored = censor.is_some_and(|date| patient.id.is_none() || end.is_nan() || end > date);
            Some(usize::from(censored || end >= last || (whole && value(patient)? >= longest)))
        })
    }

    fn condition(self, filter: &Filter) -> Read<'static, bool> {
        if let Some(levels) = &filter.levels {
            let is_wanted = |label: String| levels.binary_search(&Label(label)).is_ok();
            let wanted: Vec<bool> = filter.column.labels(self.charter).into_iter().map(is_wanted).collect();
            let cell = self.cell(&Axis::Cells(filter.column.clone()));
            return Box::new(move |patient| cell(patient).is_some_and(|level| wanted[level]));
        }
        let limit = |limit: &Option<Point>, none: f64| limit.as_ref().map_or(none, Point::to_f64);
        let [at_least, above] = [&filter.at_least, &filter.above].map(|low| limit(low, f64::NEG_INFINITY));
        let [at_most, below] = [&filter.at_most, &filter.below].map(|high| limit(high, f64::INFINITY));
        let value = self.value(&filter.column);
        Box::new(move |patient| {
            value(patient).is_some_and(|it| it >= at_least && it > above && it <= at_most && it < below)
        })
    }

    /// Whether the patient is in the population, passes the filters, and is in a cell of each axis.
    pub fn included<'a>(self, required: impl IntoIterator<Item = &'a Axis>) -> Read<'static, bool> {
        let own = |variable: &Variable| variable.is_at(self.site, self.charter);
        let filters = self.study.filters.iter().filter(|filter| own(&filter.column));
        let conditions: Vec<_> = filters.map(|filter| self.condition(filter)).collect();
        let cells: Vec<_> =
            required.into_iter().filter(|axis| own(axis.variable())).map(|axis| self.cell(axis)).collect();
        let in_population = self.study.requires(self.site);
        Box::new(move |patient| {
            let passes =
                conditions.iter().all(|holds| holds(patient)) && cells.iter().all(|cell| cell(patient).is_some());
            passes && (patient.id.is_some() || !in_population)
        })
    }

    fn field(self, field: &Field) -> Read<'static, i32> {
        match field {
            Field::Gate { required, axes } => {
                let included = self.included(required);
                let axes: Vec<_> = axes.iter().map(|axis| (self.cell(axis), axis.cells(self.charter))).collect();
                Box::new(move |patient| {
                    let key = axes.iter().try_fold(0, |key, (cell, cells)| Some(key * cells + cell(patient)?));
                    key.filter(|_| included(patient)).map_or(-1, |key| key as i32)
                })
            }
            &Field::Power(ref variable, power) => {
                let scaled = self.scaled(variable);
                Box::new(move |patient| {
                    let steps = (scaled(patient) * HALF_STEPS as f64).round_ties_even() as i64;
                    let unit = HALF_STEPS.pow(power.saturating_sub(2) as u32);
                    (steps.pow(power as u32) + unit / 2).div_euclid(unit) as i32
                })
            }
            Field::Part(difference) => {
                let own = [Some(&difference.0), difference.1.as_ref()]
                    .map(|time| time.filter(|it| it.is_at(self.site, self.charter)));
                let (values, [low, high]) =
                    (own.map(|time| time.map(|it| self.value(it))), difference.limits(self.site, self.charter));
                let part = difference.part();
                Box::new(move |patient| {
                    part(values.each_ref().map(|value| value.as_ref()?(patient))).clamp(low, high) - low
                })
            }
        }
    }

    pub fn rows(self, fields: &[&Field]) -> RowMaker<'static> {
        let fields: Vec<_> = fields.iter().map(|field| self.field(field)).collect();
        Box::new(move |patient, row| row.extend(fields.iter().map(|field| field(patient))))
    }
}
