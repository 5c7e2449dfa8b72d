//! The sums of one product of numbers, over the patients in each cell of a table.

use std::rc::Rc;

use super::shape::Shape;
use crate::indices::{cells, place_along};
use crate::query::Kind;
use crate::study::variables::{Axis, Cohort, Variable};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Block {
    /// The last varies fastest.
    pub axes: Vec<Axis>,
    /// Sorted. With none, the block counts patients. More than two are all the same.
    pub factors: Vec<Variable>,
    pub shape: Shape,
    /// Late, since it takes longest to compare.
    pub cohort: Rc<Cohort>,
    /// A *remainder* leaves out these complete cases, all of whom are in `cohort`.
    pub except: Option<Rc<Cohort>>,
}

/// A cell of a block's table, and the sum that it goes into.
pub(super) struct Target {
    pub cell: Vec<usize>,
    pub sum: usize,
}

impl Cohort {
    /// The table of these patients `by` some levels or bins.
    pub fn block<'a>(
        self: &Rc<Self>,
        by: impl IntoIterator<Item = &'a Variable>,
        factors: &[&Variable],
    ) -> Block {
        let mut factors: Vec<Variable> = factors.iter().copied().cloned().collect();
        factors.sort();
        Block {
            axes: by.into_iter().cloned().map(Axis::Cells).collect(),
            factors,
            shape: Shape::Table,
            cohort: self.clone(),
            except: None,
        }
    }
}

impl Block {
    pub fn kind(&self) -> Kind {
        match &self.factors[..] {
            [] => Kind::Counts,
            [_] => Kind::Sums,
            [x, y] if x == y => Kind::Squares,
            [_, _] => Kind::Products,
            [_, _, _] => Kind::Cubes,
            _ => Kind::Fourths,
        }
    }

    /// The number of patients in each of its cells.
    pub fn counts(&self) -> Block {
        Block {
            factors: vec![],
            ..self.clone()
        }
    }

    /// The same sums over those of its patients who are not `complete` cases.
    pub fn remainder(&self, complete: &Rc<Cohort>) -> Block {
        Block {
            except: Some(complete.clone()),
            ..self.clone()
        }
    }

    /// For a remainder, the same sums over the complete cases that it leaves out.
    pub fn left_out(&self) -> Option<Block> {
        Some(Block {
            cohort: self.except.clone()?,
            except: None,
            ..self.clone()
        })
    }

    pub(super) fn sides(&self) -> Vec<usize> {
        self.axes.iter().map(Axis::cells).collect()
    }

    fn leading_axes(&self) -> usize {
        self.axes.len() - self.shape.trailing_axes()
    }

    /// It saturates, since a study's size is checked with it.
    pub fn groups(&self) -> usize {
        let leading = self.axes[..self.leading_axes()].iter();
        leading.map(Axis::cells).fold(1, usize::saturating_mul)
    }

    /// The number of sums.
    pub fn length(&self) -> usize {
        self.groups().saturating_mul(self.shape.sums_per_group())
    }

    /// Every cell that counts, once.
    pub(super) fn targets(&self) -> Vec<Target> {
        let sides = self.sides();
        let leading: Vec<usize> = (0..self.leading_axes()).collect();
        let target = |cell: Vec<usize>| {
            let group = place_along(&leading, &sides, &cell);
            let within = self.shape.target(&cell[leading.len()..])?;
            let sum = group * self.shape.sums_per_group() + within;
            Some(Target { cell, sum })
        };
        cells(&sides).filter_map(target).collect()
    }

    /// The same sums with their axes in a fixed order, by which two statistics find that they share them.
    pub(super) fn sorted(&self) -> Block {
        let mut sorted = self.clone();
        if self.shape == Shape::Table {
            sorted.axes.sort();
        }
        sorted
    }

    /// For each of its sums, the place of that sum in [`Block::sorted`].
    pub(super) fn places(&self) -> Vec<usize> {
        if self.shape != Shape::Table {
            return (0..self.length()).collect();
        }
        let sides = self.sides();
        let mut order: Vec<usize> = (0..self.axes.len()).collect();
        order.sort_by_key(|&axis| &self.axes[axis]);
        cells(&sides)
            .map(|cell| place_along(&order, &sides, &cell))
            .collect()
    }
}
