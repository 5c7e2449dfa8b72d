//! What the Newton steps need of a family.
//!
//! A patient has an outcome y, an exposure tⱼ to each baseline αⱼ, and features x with slopes β. Their linear predictor is
//! η = ln(Σ tⱼ·e^αⱼ) + x·β, and the link function gives their mean μ and weight w from it. With h their features for
//! the baselines and the slopes, they add (y − μ)·h to the score and w·h·hᵀ to the information.
//!
//! No method here enforces a bound. Whatever they return, `model/bounds.rs` clips y, μ, w and h.

use super::link_function::{LinkFunction, Totals};
use crate::study::rows::{self, Patient, Read};
use crate::study::variables::{Axis, Variable};

pub trait Glm: Send + Sync {
    fn link_function(&self) -> &'static dyn LinkFunction;

    /// The variable that `read_outcome` reads, at its site.
    fn outcome(&self) -> &Variable;

    /// y, in its own units.
    fn read_outcome(&self) -> Read<f64>;

    /// The most that y can be.
    fn greatest_outcome(&self) -> f64;

    /// A site rounds y to this many steps between 0 and its cap. Fewer make a cheaper product. It divides
    /// [`MEAN_STEPS`](crate::query::MEAN_STEPS).
    fn outcome_steps(&self) -> i64;

    /// Whether that rounding can move y. It leaves a whole number alone.
    fn rounds_outcome(&self) -> bool;

    /// The cap on y and μ from the next step on. A lower one means less noise, and more bias in a heavy tail.
    fn outcome_cap(&self, spread: &OutcomeSpread) -> f64;

    /// The outcome's levels, if `min_count` can suppress their counts.
    fn outcome_levels(&self) -> Option<CountedLevels>;

    /// The variable that `read_exposure` reads, at its site, if it reads one. If not, every outcome counts.
    fn exposure(&self) -> Option<&Variable>;

    fn read_exposure(&self) -> ReadExposure;

    /// The most that a patient's exposures add up to, in their own units.
    fn greatest_exposure(&self) -> f64;

    /// Whether a patient with no exposure at all is still in the fit.
    fn counts_unexposed(&self) -> bool;

    /// The sensitivity's claim: the most that the squared length of one patient's score can be, for y and μ in [0, 1].
    fn squared_score_bound(&self, norms: FeatureNorms) -> u128;

    /// The outcomes' variance over what the weights imply. Sampling variances are multiplied by it.
    fn dispersion(&self, totals: &Totals) -> f64;
}

/// Fills in a patient's tⱼ, one for each baseline, as shares of the greatest exposure. Returns the baseline under which
/// their outcome counts. With none, they count as having had no event.
pub type ReadExposure = Box<dyn Fn(Patient, &mut [f64]) -> Option<usize> + Send + Sync>;

/// To a model's only baseline, its intercept.
pub(super) fn single_exposure(
    share: impl Fn(Patient) -> f64 + Send + Sync + 'static,
) -> ReadExposure {
    Box::new(move |patient, by_baseline| {
        by_baseline.fill(share(patient));
        Some(0)
    })
}

/// The most that the squared length of h can be, as `model/bounds.rs` enforces it.
#[derive(Clone, Copy)]
pub struct FeatureNorms {
    /// R², of all of it.
    pub whole: u128,
    /// R₀², of the baselines' part, which has no negative entry.
    pub baselines: u128,
}

/// What the steps so far have shown, for each patient.
pub struct OutcomeSpread {
    pub mean_weight: f64,
    /// The mean of (y − μ)², and the standard deviation of its noise.
    pub variance: f64,
    pub variance_noise: f64,
    /// The cap, in standard deviations of y, at which the score's noise would be as large as is tolerated.
    pub affordable_deviations: f64,
}

/// A way to split the patients whose counts `min_count` can suppress.
#[derive(Clone)]
pub struct CountedLevels {
    pub axis: Axis,
    /// The cell of those whose follow-up ended without the event.
    pub censored: Option<usize>,
}

/// 1 for a patient in the second level or bin, and otherwise 0.
pub(super) fn read_second_level(variable: &Variable) -> Read<f64> {
    let cell = rows::cell(&Axis::Cells(variable.clone()), variable.site());
    Box::new(move |patient| f64::from(cell(patient) == Some(1)))
}
