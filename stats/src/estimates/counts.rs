//! The rows that show released counts. Their intervals are of the exact count, with no sampling error.

use super::interval::Interval;
use super::note::Note;
use super::released::Released;
use super::row::Row;
use super::term::Term;
use crate::indices::cells;
use crate::study::Variable;
use crate::study::blocks::Block;
use crate::study::summary::Count;

/// A row for each cell of the table of complete cases by some variables.
pub fn by(released: &Released, variables: &[&Variable]) -> Vec<Row> {
    let block = released.cohort.block(variables.iter().copied(), &[]);
    of_block(released, &block, cell_labels(variables))
}

/// The same for any block of counts, given the `of` of each cell.
pub fn of_block(released: &Released, block: &Block, labels: Vec<Vec<String>>) -> Vec<Row> {
    let addends = released.addends(block.clone());
    let addends = Vec::from_iter(addends.iter().map(|it| released.sums(it)));
    let reaches = addends
        .iter()
        .map(|it| it.spread.reach(released.confidence));
    let reach = reaches.reduce(f64::hypot).unwrap_or_default().ceil();
    let capacity = released.study.scope.most_patients() as f64;
    let of_cell = |(cell, of): (usize, Vec<String>)| {
        let total: f64 = addends.iter().map(|it| it.values[cell].to_f64()).sum();
        let count = total.min(capacity);
        let interval = released.noisy_counts(count).exact_count(reach, capacity);
        row(released, Term::Count, of, interval)
    };
    let cells = (0..block.length()).zip(labels);
    cells.map(of_cell).collect()
}

/// One in a model's summary, such as its events. It is shown under the same rules.
pub fn of_model(released: &Released, term: Term, of: Vec<String>, count: Count) -> Row {
    if !(count.value.is_finite() && count.noise >= 0.0) {
        return Row::withheld(term, of, Note::NotFinite);
    }
    let shown = released
        .study
        .coarsening
        .apply(count.value.max(0.0).round() as i64) as f64;
    let reach = (released.confidence.z() * count.noise).round();
    let interval = released
        .noisy_counts(shown)
        .exact_count(reach, f64::INFINITY);
    row(released, term, of, interval)
}

fn row(released: &Released, term: Term, of: Vec<String>, count: Interval) -> Row {
    let row = Row::count(term, of, count);
    if released.study.suppresses() && count.estimate == 0.0 {
        row.without_estimate(Note::Suppressed)
    } else {
        row
    }
}

/// For each cell of a table, one label for each variable.
pub fn cell_labels(variables: &[&Variable]) -> Vec<Vec<String>> {
    let levels: Vec<Vec<String>> = variables.iter().map(|it| it.labels()).collect();
    let sides: Vec<usize> = levels.iter().map(Vec::len).collect();
    let of_cell = |cell: Vec<usize>| {
        let each = cell.into_iter().zip(&levels);
        each.map(|(at, levels)| levels[at].clone()).collect()
    };
    cells(&sides).map(of_cell).collect()
}
