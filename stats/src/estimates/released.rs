//! One statistic's released sums, found by what they are sums of.

use std::collections::BTreeMap;
use std::rc::Rc;

use weft_privacy::decimal::Decimal;

use super::coarsening::{CountNoise, NoisyCounts};
use super::distributions::Confidence;
use super::noisy::Noisy;
use super::quantile::Bins;
use super::spread::Spread;
use super::tally::Tally;
use crate::error::{Error, Result, error};
use crate::query::{HALF_STEPS, Kind, SQUARE_OFFSET};
use crate::study::blocks::{self, Block, Bundle, Shape};
use crate::study::{Axis, Cohort, Content, ResolvedStudy};

/// The most that rounding moves a value that is scaled to [−1, 1].
pub const ROUNDING: f64 = 0.5 / HALF_STEPS as f64;

/// One block's stretch of a part.
pub struct Sums<'a> {
    /// The number of the statistic's sums before these.
    start: usize,
    pub values: &'a [Decimal],
    pub spread: Spread,
    pub tallies: Vec<Tally>,
}

pub fn misfit() -> Error {
    error!(BadRequest, "the release's numbers don't fit its study")
}

pub struct Released<'a> {
    pub content: &'a Content,
    /// Among the study's statistics.
    pub index: usize,
    pub study: &'a ResolvedStudy,
    /// Of the intervals that the reader wants.
    pub confidence: Confidence,
    /// The statistic's complete cases.
    pub cohort: Rc<Cohort>,
    /// Format 1 has complete cases alone, and opened the sums over a cell even if its count was suppressed.
    pub is_format_1: bool,
    /// Its sums are numbered from zero as sources of error. So other sources may be numbered from here on.
    pub sum_count: usize,
    /// Its [`blocks::fine`]. Format 1 has none.
    pub fine: Vec<Block>,
    blocks: BTreeMap<Block, Sums<'a>>,
}

impl<'a> Released<'a> {
    /// Those of the statistic at an index. `study` is the content's.
    pub fn new(
        content: &'a Content,
        study: &'a ResolvedStudy,
        index: usize,
        confidence: Confidence,
    ) -> Result<Self> {
        Released::read(content, study, index, confidence).ok_or_else(misfit)
    }

    /// None if the parts are not those of the question.
    fn read(
        content: &'a Content,
        study: &'a ResolvedStudy,
        index: usize,
        confidence: Confidence,
    ) -> Option<Self> {
        let question = &study.statistics.get(index)?.question;
        let parts = content.statistics.get(index)?;
        let mut released = Released {
            content,
            index,
            study,
            confidence,
            cohort: question.cohort(),
            is_format_1: content.format == 1,
            sum_count: 0,
            fine: vec![],
            blocks: BTreeMap::new(),
        };
        let bundles = if released.is_format_1 {
            blocks::of(question).into_iter().map(Bundle::from).collect()
        } else {
            released.fine = blocks::fine(question, study);
            blocks::bundles(question, study)
        };
        for (at, bundle) in bundles.iter().enumerate() {
            let part = parts.get(at)?;
            if part.kind != bundle.kind() || part.values.len() != bundle.length() {
                return None;
            }
            let spread = Spread::new(content.mechanism, &part.noise);
            let mut rest = &part.values[..];
            for block in bundle.blocks() {
                released.insert(block, rest.split_off(..block.length())?, spread);
            }
        }
        Some(released)
    }

    fn insert(&mut self, block: &Block, values: &'a [Decimal], spread: Spread) {
        let numbers = values.iter().map(Decimal::to_f64);
        let tallies = if block.kind() == Kind::Counts {
            let noise = CountNoise::new(spread);
            let tally = |count| self.noisy_counts(count).tally(noise);
            numbers.map(tally).collect()
        } else {
            let variance = spread.nominal_variance();
            let tally = |value| Tally {
                value,
                variance,
                slack: 0.0,
            };
            numbers.map(tally).collect()
        };
        let sums = Sums {
            start: self.sum_count,
            values,
            spread,
            tallies,
        };
        self.blocks.insert(block.clone(), sums);
        self.sum_count += values.len();
    }

    pub fn noisy_counts(&self, shown: f64) -> NoisyCounts {
        NoisyCounts::shown_as(shown, self.study.coarsening)
    }

    pub fn sums(&self, block: &Block) -> &Sums<'a> {
        &self.blocks[block]
    }

    /// The released blocks that add up to this one: itself, or the complete cases' and a remainder.
    pub fn addends(&self, block: Block) -> Vec<Block> {
        let remainder = block.remainder(&self.cohort);
        match remainder.left_out() {
            Some(left_out) if self.blocks.contains_key(&remainder) => vec![left_out, remainder],
            _ => vec![block],
        }
    }

    /// One group's counts in the bins of a table's last axis, or its events in each interval.
    pub fn bins<'b>(&'b self, block: &'b Block, group: usize) -> Bins<'b> {
        let (breaks, each) = match block.shape {
            Shape::Table => {
                let cells = &block.axes[block.axes.len() - 1];
                (cells.variable().breaks(), cells.cells())
            }
            shape => {
                let time = block.axes.iter().find(|it| matches!(it, Axis::Time(_)));
                (
                    time.map_or(&[][..], |it| it.variable().breaks()),
                    shape.sums_per_group(),
                )
            }
        };
        // Any level for missing values follows the bins.
        let counts = &self.blocks[block].tallies[group * each..][..breaks.len() - 1];
        Bins { breaks, counts }
    }

    /// Whether `min_count` kept the sums over a cell shut.
    pub fn is_shut(&self, block: &Block, cell: usize) -> bool {
        let shuts = self.study.suppresses() && !self.is_format_1;
        shuts && self.blocks[&block.counts()].values[cell] == Decimal::default()
    }

    /// One sum, in the whole numbers of the release.
    pub fn noisy(&self, block: &Block, cell: usize) -> Noisy {
        let sums = &self.blocks[block];
        let kind = block.kind();
        let mut tally = sums.tallies[cell];
        if kind != Kind::Counts && self.is_shut(block, cell) {
            // The zero stands for whatever the patients of a suppressed cell can add up to.
            tally.slack = self.noisy_counts(0.0).most * kind.contribution().magnitude() as f64;
        }
        Noisy::released(tally, sums.start + cell)
    }

    /// The sum over one cell of a product of numbers, each scaled to [−1, 1].
    pub fn scaled(&self, block: &Block, cell: usize) -> Noisy {
        let sum = self.noisy(block, cell);
        // Cubes and fourth powers are in the steps of a square.
        let unit = (HALF_STEPS as f64).powi(-(block.factors.len().min(2) as i32));
        if !matches!(block.kind(), Kind::Squares | Kind::Fourths) {
            return sum.times(unit);
        }
        // An even power is summed less an offset for each patient.
        let count = self.noisy(&block.counts(), cell);
        Noisy::combine([(unit, &sum), (unit * SQUARE_OFFSET as f64, &count)])
    }
}
