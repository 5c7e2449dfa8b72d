//! A bundle's sums, as products of quantities, and their sensitivity.
//!
//! | The sensitivity assumes | Which is enforced by |
//! |---|---|
//! | A patient is in at most one cell | A site's gate, which is one integer, and a joint axis's cells, which don't overlap |
//! | A cell goes into at most one sum | `Shape::target` |
//! | A patient adds at most the kind's contribution | `powers`, of an integer that is clamped |
//! | A lost record can't change a patient who stays, unless [`Scope::may_replace`] | The gates, and the bit across sites |
//! | A complete case adds nothing to a remainder | `difference`, of two sums to which they add the same |

use std::collections::BTreeMap;

use weft_circuits::Format;
use weft_privacy::sensitivity::{CellChange, Sensitivity};
use weft_protocols::Site;
use weft_protocols::sums::{Joint, Product};

use super::block::{Block, Target};
use super::bundle::Bundle;
use super::powers::{Monomial, Numbers};
use super::selectors::{self, Selector};
use super::statistics::bundles;
use crate::indices::place_along;
use crate::query::{Query, Sum};
use crate::study::joint::Reader;
use crate::study::quantities::{Layout, PassJoints};
use crate::study::resolved::ResolvedStudy;
use crate::study::rows::RowMaker;
use crate::study::variables::{Axis, Scope, Variable};

/// All blocks of a study.
pub struct BlockSums<'a> {
    scope: &'a Scope,
    layout: Layout,
    joints: PassJoints,
    /// Of each sorted bundle that some statistic needs.
    sums: BTreeMap<Bundle, Vec<Sum>>,
}

impl<'a> BlockSums<'a> {
    pub fn new(study: &'a ResolvedStudy) -> BlockSums<'a> {
        let scope = &study.scope;
        let needed = study
            .statistics
            .iter()
            .flat_map(|it| bundles(&it.question, study));
        let mut sums: BTreeMap<_, _> = needed.map(|it| (it.sorted(), vec![])).collect();
        let reader = Reader::default();
        let mut numbers = Numbers::default();
        let mut layout = Layout::new(scope.sites);
        let mut over_cohort = |block: &Block| {
            let selectors = selectors::of(block, scope, &reader);
            let summand = numbers.summand(block, &reader);
            products(block, &selectors, &summand, &mut layout)
        };
        for (bundle, sums) in &mut sums {
            for block in bundle.blocks() {
                let all = over_cohort(block);
                sums.extend(match block.left_out() {
                    Some(left_out) => difference(all, over_cohort(&left_out)),
                    None => all,
                });
            }
        }
        BlockSums {
            scope,
            joints: layout.end_pass(),
            layout,
            sums,
        }
    }

    /// One for each sorted bundle, in order.
    pub fn queries(&self) -> impl Iterator<Item = (&Bundle, Query)> {
        self.sums.iter().map(|(bundle, sums)| {
            let blocks = bundle.blocks().iter();
            let sensitivity = blocks.map(|block| sensitivity(block, self.scope)).sum();
            (bundle, Query::new(bundle.kind(), sums.clone(), sensitivity))
        })
    }

    /// Of the fields of each site's rows.
    pub fn formats(&self) -> Vec<Vec<Format>> {
        self.layout.formats()
    }

    pub fn joints(&self) -> &[Joint] {
        &self.joints.joints
    }

    /// What the joints look up.
    pub fn table(&self) -> &[u32] {
        &self.joints.table
    }

    pub fn rows(&self, site: Site) -> RowMaker {
        self.layout.rows(site)
    }
}

/// For each cell, the summand times every selector's bit for that cell.
fn products(
    block: &Block,
    selectors: &[Selector],
    summand: &[Monomial],
    layout: &mut Layout,
) -> Vec<Sum> {
    let sides = block.sides();
    let mut sums = vec![vec![]; block.length()];
    for Target { cell, sum } in block.targets() {
        let bits = selectors
            .iter()
            .map(|it| &it.bits[place_along(&it.axes, &sides, &cell)]);
        for Monomial { times, factors } in summand {
            let factors = Vec::from_iter(bits.clone().chain(factors));
            sums[sum].push(layout.product(*times, &factors));
        }
    }
    sums
}

fn difference(mut sums: Vec<Sum>, taken: Vec<Sum>) -> Vec<Sum> {
    let negated = |product: Product| Product {
        times: -product.times,
        ..product
    };
    for (sum, taken) in sums.iter_mut().zip(taken) {
        sum.extend(taken.into_iter().map(negated));
    }
    sums
}

/// A patient may come or go, move to another cell, or stay in theirs with another value.
fn sensitivity(block: &Block, scope: &Scope) -> Sensitivity {
    let may_replace = |variable: &Variable| scope.may_replace(variable, &block.cohort);
    let change = CellChange {
        moves: block.axes.iter().map(Axis::variable).any(may_replace),
        changes_value: block.factors.iter().any(may_replace),
    };
    Sensitivity::of_table(block.kind().contribution(), change).times(scope.copies())
}
