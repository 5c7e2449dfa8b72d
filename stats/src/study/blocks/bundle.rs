//! The parts of a release. Each is a bundle of blocks that get the same noise, and have one sensitivity between them.

use std::rc::Rc;

use super::block::Block;
use crate::query::Kind;
use crate::study::variables::Cohort;

/// One block, or a model's count and then its counts by level. A patient can be in all of them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bundle(pub(super) Vec<Block>);

impl From<Block> for Bundle {
    fn from(block: Block) -> Bundle {
        Bundle(vec![block])
    }
}

impl Bundle {
    /// Never none, and all of one kind.
    pub fn blocks(&self) -> &[Block] {
        &self.0
    }

    pub fn kind(&self) -> Kind {
        self.0[0].kind()
    }

    /// That of all its blocks.
    pub fn cohort(&self) -> &Rc<Cohort> {
        &self.0[0].cohort
    }

    /// The complete cases that it leaves out, if it is a remainder.
    pub fn except(&self) -> Option<&Rc<Cohort>> {
        self.0[0].except.as_ref()
    }

    /// The number of sums.
    pub fn length(&self) -> usize {
        self.0.iter().map(Block::length).sum()
    }

    /// The same sums in a fixed order, by which two statistics find that they share them.
    pub fn sorted(&self) -> Bundle {
        Bundle(self.0.iter().map(Block::sorted).collect())
    }

    /// For each of its sums, the place of that sum in [`Bundle::sorted`].
    pub fn places(&self) -> Vec<usize> {
        let mut places = vec![];
        for block in &self.0 {
            let start = places.len();
            places.extend(block.places().into_iter().map(|place| start + place));
        }
        places
    }
}
