//! The blocks that each statistic needs, in the order of its release.

use std::rc::Rc;

use weft_protocols::machine::Coarsening;

use super::block::Block;
use super::bundle::Bundle;
use super::characteristics::Described;
use super::grids;
use super::shape::Shape;
use crate::indices::pairs;
use crate::study::family::Method;
use crate::study::resolved::{Question, Regression, ResolvedStudy, Survival};
use crate::study::variables::{Axis, Cohort, Terms, Variable};

/// A variance's interval needs the fourth moment.
const HIGHEST_POWER: usize = 4;

/// A statistic's parts. A model's steps follow them.
pub fn bundles(question: &Question, study: &ResolvedStudy) -> Vec<Bundle> {
    let mut blocks = of(question);
    if let Some(model) = question.model()
        && study.suppresses()
    {
        blocks.extend(counts_by_level(model, &question.cohort()));
        return vec![Bundle(blocks)];
    }
    if let Question::Moments { columns, by } = question
        && columns.len() > 1
    {
        // A column's own mean and variance don't wait for the other columns.
        let alone = |column: &Variable| Question::Moments {
            columns: vec![column.clone()],
            by: by.clone(),
        };
        let complete = question.cohort();
        let takes_remainders = takes_remainders(&complete, study);
        for own in columns.iter().flat_map(|column| of(&alone(column))) {
            let is_remainder = takes_remainders && own.cohort != complete;
            blocks.push(match is_remainder {
                true => own.remainder(&complete),
                false => own,
            });
        }
    }
    blocks.extend(fine(question, study));
    for counts in behind_distributions(question, study) {
        if !blocks.contains(&counts) {
            blocks.push(counts);
        }
    }
    blocks.into_iter().map(Bundle::from).collect()
}

/// Whether a column's own sums are released as the complete cases' and a remainder. No patient is then in both, so both
/// can spend the same budget.
///
/// That fails if a lost record can move a patient from one to the other. And a remainder is often small, so `min_count`
/// and `band` would hide it.
fn takes_remainders(complete: &Cohort, study: &ResolvedStudy) -> bool {
    study.coarsening == Coarsening::NONE && complete.variables().all(|it| study.scope.is_fixed(it))
}

/// The patients behind each distribution of a number, by group. None unless the charter has a floor for them.
///
/// The sum of the bins wouldn't do, since each is clamped at zero.
pub fn behind_distributions(question: &Question, study: &ResolvedStudy) -> Vec<Block> {
    if study.min_distribution == 0 {
        return vec![];
    }
    let cohort = &question.cohort();
    match question {
        Question::Table { columns } if columns.iter().any(Variable::is_binned) => {
            vec![cohort.block([], &[])]
        }
        Question::Histogram { .. } => vec![cohort.block([], &[])],
        Question::Regression(it) if it.glm().is_none() => vec![cohort.block([], &[])],
        Question::Moments { by, .. } => vec![cohort.block(by, &[])],
        Question::Survival(survival) => vec![cohort.block(&survival.by, &[])],
        Question::Characteristics { columns, by } => {
            let numbers = columns.iter().filter(|it| !it.is_categorical());
            numbers
                .map(|it| Described::new(it, by.as_ref()).cohort().block(by, &[]))
                .collect()
        }
        Question::Count | Question::Table { .. } | Question::Regression(_) => vec![],
    }
}

/// The counts in finer bins than the study's own, which only quantiles use.
pub fn fine(question: &Question, study: &ResolvedStudy) -> Vec<Block> {
    let cohort = &question.cohort();
    match question {
        Question::Histogram { column } => {
            Vec::from_iter(grids::fine(column, 1, 1, study).map(|it| cohort.block([&it], &[])))
        }
        Question::Characteristics { columns, by } => {
            let of_column = |column| {
                let described = Described::new(column, by.as_ref());
                Some(described.counts(&described.fine_cells(study)?))
            };
            columns.iter().filter_map(of_column).collect()
        }
        Question::Survival(survival) => {
            let groups = survival.by.as_ref().map_or(1, Variable::levels);
            let time = grids::fine(&survival.time, 1, groups, study);
            Vec::from_iter(time.map(|time| events(survival, time, cohort)))
        }
        _ => vec![],
    }
}

/// The blocks over a statistic's complete cases, to which [`bundles`] adds. A model's own sums are not blocks; its one
/// block is its number of patients.
pub fn of(question: &Question) -> Vec<Block> {
    let cohort = &question.cohort();
    match question {
        Question::Count | Question::Table { .. } | Question::Histogram { .. } => {
            vec![cohort.block(question.variables(), &[])]
        }
        Question::Moments { columns, by } => moments(columns, by.as_ref(), cohort),
        Question::Characteristics { columns, by } => {
            let of_columns = columns
                .iter()
                .flat_map(|it| Described::new(it, by.as_ref()).blocks());
            [cohort.block(by, &[])]
                .into_iter()
                .chain(of_columns)
                .collect()
        }
        Question::Survival(survival) => {
            let entries = entries(survival, cohort);
            [exits(survival, cohort)]
                .into_iter()
                .chain(entries)
                .collect()
        }
        Question::Regression(regression) => match regression.method() {
            Method::LeastSquares { outcome } => gram_matrix(&regression.terms, &outcome, cohort),
            Method::Steps(_) => vec![cohort.block([], &[])],
        },
    }
}

/// The count, each power of each column, and the product of each pair.
pub(super) fn moments(
    columns: &[Variable],
    by: Option<&Variable>,
    cohort: &Rc<Cohort>,
) -> Vec<Block> {
    let mut blocks = vec![cohort.block(by, &[])];
    for power in 1..=HIGHEST_POWER {
        blocks.extend(columns.iter().map(|it| cohort.block(by, &vec![it; power])));
    }
    let product = |[a, b]: [usize; 2]| cohort.block(by, &[&columns[a], &columns[b]]);
    blocks.extend(pairs(columns.len()).map(product));
    blocks
}

fn exits(survival: &Survival, cohort: &Rc<Cohort>) -> Block {
    let mut block = cohort.block(&survival.by, &[]);
    block.axes.push(Axis::Time(survival.time.clone()));
    block.axes.push(Axis::Cut(survival.time.clone()));
    block.axes.extend(survival.event.clone().map(Axis::Cells));
    block.shape = Shape::Exits {
        intervals: survival.time.levels(),
        has_event: survival.event.is_some(),
        causes: survival.causes(),
    };
    block
}

/// In the intervals of `time`, which is the curves' own with more breaks.
fn events(survival: &Survival, time: Variable, cohort: &Rc<Cohort>) -> Block {
    let mut block = exits(survival, cohort);
    block.shape = Shape::Events {
        intervals: time.levels(),
        has_event: survival.event.is_some(),
    };
    block.axes[usize::from(survival.by.is_some())] = Axis::Time(time);
    block
}

fn entries(survival: &Survival, cohort: &Rc<Cohort>) -> Option<Block> {
    let entry = survival.entry.as_ref()?.cut_at(survival.time.breaks());
    let mut block = cohort.block(&survival.by, &[]);
    block.axes.push(Axis::Entry(entry));
    block.shape = Shape::Entries {
        intervals: survival.time.levels(),
    };
    Some(block)
}

/// The block that holds the sum of the product of some variables, each a number or an indicator of a level.
pub fn product<'a>(
    cohort: &Rc<Cohort>,
    variables: impl IntoIterator<Item = &'a Variable>,
) -> Block {
    let (mut by, factors): (Vec<&Variable>, Vec<&Variable>) =
        variables.into_iter().partition(|it| it.is_categorical());
    by.sort();
    by.dedup();
    cohort.block(by, &factors)
}

/// Of 1, the terms and the outcome: the squares, then the products of pairs. An indicator's square is its product with 1.
fn gram_matrix(terms: &Terms, outcome: &Variable, cohort: &Rc<Cohort>) -> Vec<Block> {
    let mut variables = terms.variables();
    variables.push(outcome);
    let numbers = variables.iter().filter(|it| !it.is_categorical());
    let mut blocks = vec![product(cohort, [])];
    blocks.extend(numbers.map(|&number| product(cohort, [number, number])));
    blocks.extend(variables.iter().map(|&it| product(cohort, [it])));
    let of_pair = |[a, b]: [usize; 2]| product(cohort, [variables[a], variables[b]]);
    blocks.extend(pairs(variables.len()).map(of_pair));
    blocks
}

fn counts_by_level(model: &Regression, cohort: &Rc<Cohort>) -> Vec<Block> {
    let counts = |axis| Block {
        axes: vec![axis],
        ..cohort.block([], &[])
    };
    let levels = model.counted_levels().into_iter();
    levels.map(|levels| counts(levels.axis)).collect()
}
