//! Means, variances, correlations and principal components. docs/estimates.md gives the methods and their limits.
//!
//! All work is on values scaled to [−1, 1]. An interval adds the sampling margin and the noise margin in
//! quadrature, and then the most that rounding the values could have moved the estimate.

use super::inference::{difference, invert, student};
use super::noisy::{Noisy, Z};
use super::released::Released;
use super::{Estimate, Row, TOO_FEW};
use crate::matrix::{Matrix, dot};
use crate::study::blocks::pairs;
use crate::study::{HALF_STEPS, Variable};

/// The most that rounding moves a value.
pub const ROUNDING: f64 = 0.5 / HALF_STEPS as f64;
const FEWEST_PATIENTS: f64 = 5.0;
/// Components after these have their variance but no loadings.
const LOADED_COMPONENTS: usize = 3;
const FLAT: &str = "a variance is within the noise or the rounding of zero";

/// The most that E(x − mean)⁴ can be for values in [−1, 1].
fn fourth_moment_bound(mean: f64, variance: f64) -> f64 {
    let (room, skew) = (1.0 - mean * mean, mean * mean);
    (variance * (1.0 + mean.abs()).powi(2)).min((room + 3.0 * skew) * variance + room * skew)
}

struct Column {
    mean: Noisy,
    /// With the divisor n.
    variance: Noisy,
    mean_interval: [f64; 3],
    variance_interval: [f64; 3],
    /// An upper estimate. None unless the variance stands clear of the noise and the rounding.
    kurtosis: Option<f64>,
}

impl Column {
    /// From the means of the first four powers.
    fn new(count: f64, [mean, second, third, fourth]: [Noisy; 4]) -> Column {
        let square = &mean * &mean;
        let variance = &second - &square;
        let fourth = Noisy::combine([
            (1.0, &fourth),
            (-4.0, &(&mean * &third)),
            (6.0, &(&square * &second)),
            (-3.0, &(&square * &square)),
        ]);
        let (t, most) = (student(count - 1.0), count / (count - 1.0));
        let (centre, estimate) = (mean.value.clamp(-1.0, 1.0), (variance.value * most).clamp(0.0, most));
        let (mean_noise, variance_noise) = (mean.margin(), variance.margin() * most);
        // Noise may have shrunk these, so sampling margins use ones that are half their margin larger.
        let ample = (estimate + variance_noise / 2.0).min(most);
        let fourth = (fourth.value.max(0.0) + fourth.margin() / 2.0).max(estimate * estimate);
        // Wilson's interval, generalised: a value is judged with the spread that there is if unseen patients far out
        // are what moves it there.
        let plausible_mean = |candidate: f64| {
            let (shift, room) =
                ((candidate - centre).abs(), if candidate > centre { 1.0 - centre } else { 1.0 + centre });
            let variance = (1.0 - shift / room).max(0.0) * (ample + shift * room);
            shift <= mean_noise.hypot(t * (variance / count).sqrt()) + ROUNDING
        };
        let plausible_variance = |v: f64| {
            let moved = if v > estimate {
                fourth + (v - estimate) * (1.0 + centre.abs()).powi(2) / 3.0
            } else {
                fourth * v / estimate
            };
            let sampling =
                ((moved.min(fourth_moment_bound(centre, v)) - v * v).max(0.0) + 2.0 * v * v / (count - 1.0)) / count;
            (v - estimate).abs() <= variance_noise.hypot(t * sampling.sqrt()) + ROUNDING * (2.0 * v.sqrt() + ROUNDING)
        };
        let varies = estimate > 1.5 * variance_noise + (8.0 * ROUNDING).powi(2);
        Column {
            mean_interval: invert(centre, [-1.0, 1.0], plausible_mean),
            variance_interval: invert(estimate, [0.0, most], plausible_variance),
            kurtosis: varies.then(|| fourth.min(fourth_moment_bound(centre, estimate)) / (estimate * estimate)),
            mean,
            variance,
        }
    }
}

/// A release has no mixed fourth moments, so the sampling variance is the larger of two models' that have the columns'
/// kurtosis: an elliptical one, and one in which rare large values occur together.
fn correlation(noisy: &Noisy, count: f64, [x, y]: [f64; 2]) -> [f64; 3] {
    let (estimate, noise, t) = (noisy.value.clamp(-1.0, 1.0), noisy.margin(), student(count - 1.0));
    invert(estimate, [-1.0, 1.0], |rho| {
        let (normal, size) = ((1.0 - rho * rho).powi(2), rho.abs());
        let together =
            normal + (x.min(y) - 1.0).max(0.0) * size * (1.0 - size) * (2.0 - size) / 2.0 * f64::from(x.min(y) > 3.0);
        let variance = together.max(normal * (x * y).sqrt() / 3.0);
        (rho - estimate).abs() <= noise.hypot(t * (variance / count).sqrt())
    })
}

/// One group's columns, and the correlation of each pair that varies.
struct Group {
    count: f64,
    columns: Vec<Column>,
    correlations: Vec<Option<Noisy>>,
}

impl Group {
    fn new(released: &Released, variables: &[Variable], by: Option<&Variable>, level: usize) -> Option<Group> {
        let sum = |factors: &[&Variable]| released.sum(&released.cohort.block(by, factors), level);
        let count = Some(sum(&[])).filter(|count| count.tally().is_clear() && count.value >= FEWEST_PATIENTS)?;
        let mean = |factors: &[&Variable]| &sum(factors) / &count;
        let columns: Vec<Column> = variables
            .iter()
            .map(|variable| Column::new(count.value, [1, 2, 3, 4].map(|power| mean(&vec![variable; power]))))
            .collect();
        let correlation = |[a, b]: [usize; 2]| {
            let (x, y) = (&columns[a], &columns[b]);
            let covariance = || &mean(&[&variables[a], &variables[b]]) - &(&x.mean * &y.mean);
            x.kurtosis.and(y.kurtosis).map(|_| &covariance() / &(&x.variance * &y.variance).sqrt())
        };
        Some(Group { count: count.value, correlations: pairs(columns.len()).map(correlation).collect(), columns })
    }

    /// Of the correlation matrix, with the errors of normal theory times the columns' kurtosis.
    fn components(&self, variables: &[Variable]) -> Option<Vec<Row>> {
        let (size, entries): (_, Vec<&Noisy>) =
            (variables.len(), self.correlations.iter().map(Option::as_ref).collect::<Option<_>>()?);
        let mut matrix = Matrix::identity(size);
        pairs(size)
            .zip(&entries)
            .for_each(|([a, b], entry)| (matrix[[a, b]], matrix[[b, a]]) = (entry.value, entry.value));
        let kurtosis =
            (self.columns.iter().filter_map(|column| column.kurtosis).sum::<f64>() / (3 * size) as f64).max(1.0);
        // Of something whose slope in the matrix is (u·vᵀ + v·uᵀ)/2.
        let margin = |u: &[f64], v: &[f64]| {
            let noise =
                Noisy::combine(pairs(size).zip(&entries).map(|([a, b], &entry)| (u[a] * v[b] + u[b] * v[a], entry)));
            let (ru, rv) = (matrix.apply(u), matrix.apply(v));
            let pulled = Matrix::new(size, |a, b| {
                (u[a] * rv[b] + v[a] * ru[b] - (u[a] * rv[a] + v[a] * ru[a]) * matrix[[a, b]]) / 2.0
            });
            let flipped = pulled.transposed();
            noise.margin_with(
                2.0 * kurtosis * (0..size).map(|at| dot(pulled.row(at), flipped.row(at))).sum::<f64>().max(0.0)
                    / self.count,
            )
        };
        let eigen = matrix.eigen();
        let (values, vectors) = (&eigen.values, eigen.vectors.transposed());
        let margins: Vec<f64> = (0..size).map(|at| margin(vectors.row(at), vectors.row(at))).collect();
        let mut rows = Vec::new();
        for (at, &value) in values.iter().enumerate() {
            let apart =
                (0..size).all(|other| other == at || (value - values[other]).abs() > margins[at] + margins[other]);
            let given = |interval: [f64; 3]| {
                if apart { Ok(interval) } else { Err("it can't be told from a neighbouring component") }
            };
            let (name, vector) = ((at + 1).to_string(), vectors.row(at));
            let interval = [0.0, -1.0, 1.0].map(|side| (value + side * margins[at]).clamp(0.0, size as f64));
            rows.push(Row::new("component_variance", vec![name.clone()], given(interval)));
            let sign =
                vector.iter().find(|loading| loading.abs() >= 0.5 / (size as f64).sqrt()).map_or(1.0, |it| it.signum());
            let resolvent = (at < LOADED_COMPONENTS)
                .then(|| eigen.map(|other| if other == value { 0.0 } else { 1.0 / (value - other) }));
            for (resolvent, (row, variable)) in
                resolvent.iter().flat_map(|it| variables.iter().enumerate().map(move |one| (it, one)))
            {
                let margin = margin(resolvent.row(row), vector);
                // The second term is for the curve of the sphere on which loadings lie.
                let interval = [0.0, -1.0, 1.0]
                    .map(|side| (sign * vector[row] + side * (margin + margin * margin / Z + 1e-9)).clamp(-1.0, 1.0));
                rows.push(Row::new("loading", vec![name.clone(), variable.column.clone()], given(interval)));
            }
        }
        Some(rows)
    }
}

pub fn rows(released: &Released, variables: &[Variable], by: Option<&Variable>) -> Vec<Row> {
    let (mut rows, labels) = (released.counts(by.as_slice()), released.labels(by.as_slice()));
    let groups: Vec<Option<Group>> =
        (0..labels.len()).map(|level| Group::new(released, variables, by, level)).collect();
    for (level, (group, label)) in groups.iter().zip(&labels).enumerate() {
        let of =
            |columns: &[usize]| columns.iter().map(|&at| variables[at].column.clone()).chain(label.clone()).collect();
        let group = group.as_ref().ok_or(TOO_FEW);
        for (at, [middle, half]) in variables.iter().map(Variable::scale).enumerate() {
            let mean = |group: &Group| group.columns[at].mean_interval.map(|mean| middle + half * mean);
            rows.push(Row::new("mean", of(&[at]), group.map(mean)));
            rows.push(Row::new(
                "var",
                of(&[at]),
                group.map(|it| it.columns[at].variance_interval.map(|it| it * half * half)),
            ));
            if level > 0 {
                let first = groups[0].as_ref().ok_or(TOO_FEW);
                rows.push(Row::tested(
                    "mean_difference",
                    of(&[at]),
                    group.and_then(|own| Ok(difference(mean(own), mean(first?)))),
                ));
            }
        }
        for (at, pair) in pairs(variables.len()).enumerate() {
            let estimate = |group: &Group| -> Estimate {
                let noisy = group.correlations[at].as_ref().ok_or(FLAT)?;
                Ok(correlation(noisy, group.count, pair.map(|at| group.columns[at].kurtosis.unwrap_or(3.0))))
            };
            rows.push(Row::new("cor", of(&pair), group.and_then(estimate)));
        }
        if by.is_none() && variables.len() > 2 {
            let none = |reason| vec![Row::new("component_variance", vec!["1".into()], Err(reason))];
            rows.extend(group.and_then(|group| group.components(variables).ok_or(FLAT)).unwrap_or_else(none));
        }
    }
    rows
}
