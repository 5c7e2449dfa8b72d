//! Means, variances and correlations from noisy sums. docs/studies.md gives the method and its limits.
//!
//! All work is on values scaled to [−1, 1]. An interval adds the sampling margin and the noise margin in
//! quadrature, and then the most that rounding the values could have moved the estimate.

use super::Row;
use super::spread::{Spread, Z};
use crate::decimal::Decimal;
use crate::study::{HALF_STEPS, Kind, Mechanism, Part, SQUARE_OFFSET, Variable, pairs};

const STEPS: f64 = HALF_STEPS as f64;
/// The most that rounding moves a value.
const ROUNDING: f64 = 0.5 / STEPS;
const FEWEST_PATIENTS: f64 = 5.0;

/// A noisy sum and its 95% margin.
#[derive(Clone, Copy)]
struct Noisy {
    value: f64,
    margin: f64,
}

/// A function of noisy sums, with its margin by the delta method.
fn derive<const N: usize>(sums: [Noisy; N], function: impl Fn([f64; N]) -> f64) -> Noisy {
    let values = sums.map(|sum| sum.value);
    let effect = |at: usize| {
        let [below, above] = [-1e-3, 1e-3].map(|step| {
            function(std::array::from_fn(|index| {
                values[index] + if index == at { step * sums[at].margin } else { 0.0 }
            }))
        });
        (above - below) / 2e-3
    };
    Noisy { value: function(values), margin: (0..N).map(effect).fold(0.0, f64::hypot) }
}

fn variance([n, sum, squares]: [f64; 3]) -> f64 {
    (squares + n * SQUARE_OFFSET as f64 / STEPS.powi(2) - sum * sum / n) / (n - 1.0)
}

/// Student's 97.5% point, by its Cornish–Fisher series; within 0.3% from four degrees of freedom.
fn student(freedom: f64) -> f64 {
    let terms = [
        (Z.powi(3) + Z) / 4.0,
        (5.0 * Z.powi(5) + 16.0 * Z.powi(3) + 3.0 * Z) / 96.0,
        (3.0 * Z.powi(7) + 19.0 * Z.powi(5) + 17.0 * Z.powi(3) - 15.0 * Z) / 384.0,
    ];
    Z + terms.iter().rev().fold(0.0, |sum, term| (sum + term) / freedom)
}

/// The most that E(x − mean)⁴ can be for values in [−1, 1], since the release has no fourth powers.
fn fourth_moment_bound(mean: f64, variance: f64) -> f64 {
    let (room, skew) = (1.0 - mean * mean, mean * mean);
    (variance * (1.0 + mean.abs()).powi(2)).min((room + 3.0 * skew) * variance + room * skew)
}

struct Column {
    mean: [f64; 3],
    variance: [f64; 3],
    /// How many standard deviations a value can be from the mean. None unless the variance stands clear of the
    /// noise and the rounding, as a correlation needs.
    reach: Option<f64>,
}

impl Column {
    fn new(n: Noisy, sum: Noisy, squares: Noisy) -> Column {
        let (mean, spread) = (derive([n, sum], |[n, sum]| sum / n), derive([n, sum, squares], variance));
        let (count, t, most) = (n.value, student(n.value - 1.0), n.value / (n.value - 1.0));
        let (centre, estimate) = (mean.value.clamp(-1.0, 1.0), spread.value.clamp(0.0, most));
        // Noise may have shrunk the variance, so sampling margins use one that is half its margin larger.
        let ample = (estimate + spread.margin / 2.0).min(most);
        // Wilson's interval, generalised: a mean is judged with the variance that it has if unseen values at the
        // bound are what moves it there.
        let plausible_mean = |candidate: f64| {
            let (shift, room) =
                ((candidate - centre).abs(), if candidate > centre { 1.0 - centre } else { 1.0 + centre });
            let variance = (1.0 - shift / room).max(0.0) * (ample + shift * room);
            shift <= mean.margin.hypot(t * (variance / count).sqrt()) + ROUNDING
        };

        // The variances v that are within their own margin of the estimate.
        let plausible = |v: f64| {
            let sampling = ((fourth_moment_bound(centre, v) - v * v).max(0.0) + 2.0 * v * v / (count - 1.0)) / count;
            (v - estimate).abs() <= spread.margin.hypot(t * sampling.sqrt()) + ROUNDING * (2.0 * v.sqrt() + ROUNDING)
        };
        let varies = spread.value > spread.margin + (8.0 * ROUNDING).powi(2);
        Column {
            mean: invert(centre, [-1.0, 1.0], plausible_mean),
            variance: invert(estimate, [0.0, most], plausible),
            reach: varies.then(|| (1.0 + centre.abs()) / (estimate - spread.margin / 2.0).max(estimate / 2.0).sqrt()),
        }
    }
}

/// The estimate, and the ends of the stretch around it, within `limits`, that is `plausible`.
fn invert(estimate: f64, limits: [f64; 2], plausible: impl Fn(f64) -> bool) -> [f64; 3] {
    let [low, high] = limits.map(|limit| {
        let halve = |[inside, outside]: [f64; 2], _| {
            let middle = (inside + outside) / 2.0;
            if plausible(middle) { [middle, outside] } else { [inside, middle] }
        };
        (0..60).fold([estimate, limit], halve)[1]
    });
    [estimate, low, high]
}

/// For standardised values the estimate's influence is ψ = xy − ρ(x² + y²)/2. With e = y − ρx, that is
/// x·e + ρ(x − y)(x + y)/2, or the same with x and y exchanged, or their average. The reaches bound each of those.
fn correlation(sums: [Noisy; 6], [x_reach, y_reach]: [f64; 2]) -> [f64; 3] {
    let noisy = derive(sums, |[n, x, y, xx, yy, xy]| {
        (xy - x * y / n) / (n - 1.0) / (variance([n, x, xx]) * variance([n, y, yy])).sqrt()
    });
    let (estimate, count, average) = (noisy.value.clamp(-1.0, 1.0), sums[0].value, (x_reach + y_reach) / 2.0);
    invert(estimate, [-1.0, 1.0], |rho| {
        let residual = (1.0 - rho * rho).sqrt();
        let one_sided = x_reach.min(y_reach) * residual + rho.abs() * average * (2.0 - 2.0 * rho.abs()).sqrt();
        let sampling = student(count - 1.0) * one_sided.min(average * residual) / count.sqrt();
        (rho - estimate).abs() <= noisy.margin.hypot(sampling)
    })
}

/// None if the parts are not those of these variables.
pub fn rows(variables: &[Variable], parts: &[Part], mechanism: Mechanism) -> Option<Vec<Row>> {
    let get = |kind: Kind, at: usize| {
        let part = parts.iter().find(|part| part.kind == kind)?;
        let unit = STEPS.powi(match kind {
            Kind::Counts => 0,
            Kind::Sums => 1,
            Kind::Squares | Kind::Products => 2,
        });
        Some(Noisy {
            value: part.values.get(at)?.to_f64() / unit,
            margin: Spread::new(mechanism, &part.noise).margin() / unit,
        })
    };
    let n = get(Kind::Counts, 0)?;
    // A ratio means little unless its denominator stands clear of its own noise.
    let enough = n.value >= FEWEST_PATIENTS.max(2.0 * n.margin);
    let (mut rows, mut reaches) = (Vec::new(), Vec::new());
    for (at, variable) in variables.iter().enumerate() {
        let (sum, squares) = (get(Kind::Sums, at)?, get(Kind::Squares, at)?);
        let (column, [low, high]) =
            (enough.then(|| Column::new(n, sum, squares)), variable.bounds.as_ref()?.each_ref().map(Decimal::to_f64));
        let (half, of) = ((high - low) / 2.0, || vec![variable.column.clone()]);
        rows.push(Row::new(
            "mean",
            of(),
            column.as_ref().map(|column| column.mean.map(|mean| low + half * (mean + 1.0))),
        ));
        rows.push(Row::new(
            "var",
            of(),
            column.as_ref().map(|column| column.variance.map(|variance| variance * half * half)),
        ));
        reaches.push(column.and_then(|column| column.reach));
    }
    for (at, [x, y]) in pairs(variables.len()).enumerate() {
        let sums = [
            n,
            get(Kind::Sums, x)?,
            get(Kind::Sums, y)?,
            get(Kind::Squares, x)?,
            get(Kind::Squares, y)?,
            get(Kind::Products, at)?,
        ];
        let of = vec![variables[x].column.clone(), variables[y].column.clone()];
        rows.push(Row::new("cor", of, reaches[x].zip(reaches[y]).map(|reaches| correlation(sums, reaches.into()))));
    }
    Some(rows)
}
