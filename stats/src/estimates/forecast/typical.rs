//! The invented release.

use crate::query::{HALF_STEPS, Kind, NoisyQuery, Part, SQUARE_OFFSET};
use crate::study::blocks::{Block, Bundle, Shape, bundles};
use crate::study::{Content, Queries, Question, ResolvedStudy, Statistic};

/// Of those who are followed up. The rest are censored at the last break.
const SHARE_WITH_EVENT: f64 = 0.5;

/// The study with a count in the place of each regression in steps.
pub(super) fn without_models(study: &ResolvedStudy) -> ResolvedStudy {
    let mut counted = study.clone();
    for statistic in &mut counted.statistics {
        if statistic.question.model().is_some() {
            statistic.question = Question::Count;
        }
    }
    counted
}

/// It has the study's own noise, but of a regression in steps only the count.
pub fn typical_release(study: &ResolvedStudy, patients: f64) -> Content {
    let queries = Queries::new(study);
    let query = |bundle: &Bundle| &queries.bundles[&bundle.sorted()];
    let of_bundle = |bundle: &Bundle| {
        let blocks = bundle.blocks().iter();
        let sums = blocks.flat_map(|block| typical_sums(block, patients));
        rounded_part(query(bundle), sums)
    };
    let as_count = |bundle: &Bundle| rounded_part(query(bundle), [patients]);
    let of_statistic = |statistic: &Statistic| {
        let bundles = bundles(&statistic.question, study);
        match statistic.question.model() {
            Some(_) => bundles.iter().take(1).map(as_count).collect(),
            None => bundles.iter().map(of_bundle).collect(),
        }
    };
    let statistics = study.statistics.iter().map(of_statistic).collect();
    Content::unsigned(&without_models(study), queries.mechanism, statistics)
}

fn rounded_part(query: &NoisyQuery, sums: impl IntoIterator<Item = f64>) -> Part {
    let values = sums.into_iter().map(|sum| sum.round() as i64);
    Part::new(query.kind(), query.noise(), values)
}

/// Nobody lacks a value, so a remainder is empty.
fn typical_sums(block: &Block, patients: f64) -> Vec<f64> {
    let patients = if block.except.is_some() {
        0.0
    } else {
        patients
    };
    let total = patients * mean_contribution(block.kind());
    let groups = block.groups() as f64;
    let sum = |at: usize| total * share(block.shape, at % block.shape.sums_per_group()) / groups;
    (0..block.length()).map(sum).collect()
}

/// For x uniform on [−1, 1], x² has the mean 1/3, x⁴ has 1/5, and odd powers and products have 0.
fn mean_contribution(kind: Kind) -> f64 {
    let square_of_one = (HALF_STEPS * HALF_STEPS) as f64;
    match kind {
        Kind::Counts => 1.0,
        Kind::Squares => square_of_one / 3.0 - SQUARE_OFFSET as f64,
        Kind::Fourths => square_of_one / 5.0 - SQUARE_OFFSET as f64,
        _ => 0.0,
    }
}

/// The share of a group's patients who are in one of its sums. All enter at the start.
fn share(shape: Shape, at: usize) -> f64 {
    match shape {
        Shape::Table => 1.0,
        Shape::Exits { intervals, .. } if at == intervals => 1.0 - SHARE_WITH_EVENT,
        Shape::Exits {
            intervals, causes, ..
        } if at > intervals => SHARE_WITH_EVENT / (intervals * causes) as f64,
        Shape::Events { intervals, .. } => SHARE_WITH_EVENT / intervals as f64,
        Shape::Exits { .. } | Shape::Entries { .. } => 0.0,
    }
}
