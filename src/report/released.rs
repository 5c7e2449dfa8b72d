//! One statistic's released sums, found by what they are sums of.

use std::collections::BTreeMap;

use serde_json::Value;
use weft_protocols::machine::Coarsening;

use super::noisy::{Noisy, Tally};
use super::spread::Spread;
use super::{Options, Row};
use crate::charter::Charter;
use crate::study::blocks::{self, Block, Cohort};
use crate::study::{Content, HALF_STEPS, Kind, Part, Question, SQUARE_OFFSET, Variable};

pub struct Released<'a> {
    pub content: &'a Content,
    pub charter: &'a Charter,
    pub options: &'a Options,
    pub cohort: std::rc::Rc<Cohort>,
    /// Each with the number of the sums before it.
    blocks: BTreeMap<Block, (usize, &'a Part, Vec<Tally>)>,
    /// A source of error that no sum has.
    pub spare_source: usize,
}

impl<'a> Released<'a> {
    /// None if the parts are not those of the question.
    pub fn new(
        content: &'a Content,
        charter: &'a Charter,
        options: &'a Options,
        question: &Question,
        parts: &'a [Part],
    ) -> Option<Self> {
        let cohort = Cohort::of(question);
        let mut released = Released { content, charter, options, cohort, blocks: BTreeMap::new(), spare_source: 0 };
        for (at, block) in blocks::of(question).into_iter().enumerate() {
            let part =
                parts.get(at).filter(|part| part.kind == block.kind() && part.values.len() == block.length(charter))?;
            let tallies = released.read(part);
            released.blocks.insert(block, (released.spare_source, part, tallies));
            released.spare_source += part.values.len();
        }
        Some(released)
    }

    /// The noisy counts that a released one can stand for.
    fn before_coarsening(&self, count: f64) -> [f64; 2] {
        let Coarsening { min_count, band } = self.charter.rules.coarsening();
        let (least, band) = (f64::from(min_count), f64::from(band));
        if count == 0.0 { [0.0, least.max(band) - 1.0] } else { [count.max(least), count + band - 1.0] }
    }

    fn read(&self, part: &Part) -> Vec<Tally> {
        let spread = Spread::new(self.content.mechanism, &part.noise);
        let (variance, below_zero) = (spread.nominal_variance(), spread.below_zero());
        let tally = |value: f64| match self.before_coarsening(value) {
            _ if part.kind != Kind::Counts => Tally { value, variance, slack: 0.0 },
            [0.0, 0.0] => Tally { value: below_zero, variance, slack: 0.0 },
            [0.0, most] => Tally { value: (most + below_zero) / 2.0, variance, slack: (most - below_zero) / 2.0 },
            [low, high] => Tally {
                value: (low + high) / 2.0,
                variance: variance + (high - low) * (high - low + 2.0) / 12.0,
                slack: 0.0,
            },
        };
        part.values.iter().map(|value| tally(value.to_f64())).collect()
    }

    pub fn tallies(&self, block: &Block) -> &[Tally] {
        &self.blocks[block].2
    }

    pub fn noisy(&self, block: &Block, cell: usize) -> Noisy {
        let (start, _, tallies) = &self.blocks[block];
        tallies[cell].noisy(start + cell)
    }

    /// The sum over one cell of a product of numbers, each scaled to [−1, 1]. Even powers need the cell's count.
    pub fn sum(&self, block: &Block, cell: usize) -> Noisy {
        let (sum, unit) = (self.noisy(block, cell), (HALF_STEPS as f64).powi(-(block.factors.len().min(2) as i32)));
        if !matches!(block.kind(), Kind::Squares | Kind::Fourths) {
            return sum.times(unit);
        }
        let count = self.noisy(&Block { factors: vec![], ..block.clone() }, cell);
        Noisy::combine([(unit, &sum), (unit * SQUARE_OFFSET as f64, &count)])
    }

    /// A row for each cell of a table, whose interval is of the exact count.
    pub fn counts(&self, variables: &[&Variable]) -> Vec<Row> {
        let part = self.blocks[&self.cohort.block(variables.iter().copied(), &[])].1;
        let reach = Spread::new(self.content.mechanism, &part.noise).reach();
        let (most, suppresses) =
            (self.content.study.most_patients(self.charter) as f64, self.charter.rules.coarsening().min_count > 0);
        let row = |(of, count): (Vec<String>, f64)| {
            let [low, high] = self.before_coarsening(count);
            let [estimate, low, high] =
                [count, (low - reach).max(0.0), (high + reach).min(most)].map(|it| Value::from(it as i64));
            let row = Row { estimate, low, high, ..Row::blank("n", of) };
            if suppresses && count == 0.0 {
                Row { estimate: Value::Null, note: Some("suppressed"), ..row }
            } else {
                row
            }
        };
        self.labels(variables).into_iter().zip(part.values.iter().map(|value| value.to_f64())).map(row).collect()
    }

    /// For each cell of a table, one label for each variable.
    pub fn labels(&self, variables: &[&Variable]) -> Vec<Vec<String>> {
        let labels: Vec<Vec<String>> = variables.iter().map(|variable| variable.labels(self.charter)).collect();
        let name = |cell: Vec<usize>| cell.iter().zip(&labels).map(|(&at, labels)| labels[at].clone()).collect();
        blocks::cells(&labels.iter().map(Vec::len).collect::<Vec<_>>()).map(name).collect()
    }
}
