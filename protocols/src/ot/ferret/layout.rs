//! Which expansion gives which transfer.
//!
//! The outputs of a direction's expansions form one sequence: those of a small expansion, and then of any number of
//! large ones. The sequence starts with the base transfers of the large ones, in order, and the rest is for use. A
//! large expansion gives the base of 20 others, so any transfer is a few expansions away from the first.
//!
//! The small expansion gives no more than one base, since a large one's outputs cost under a third as much.

use std::ops::Range;

use super::parameters::{LARGE, Parameters, SMALL};
use crate::ot::source::ALIGNMENT;

/// Counted along the whole sequence.
pub type Positions = Range<usize>;

/// What is set aside for a large expansion's base, and the most that the small expansion gives. It is whole trees.
const BASE_ROOM: usize = LARGE.base().next_multiple_of(LARGE.leaves());

// Each expansion's base lies in earlier expansions.
const _: () = assert!(BASE_ROOM <= SMALL.outputs() && BASE_ROOM < LARGE.outputs());
const _: () = assert!(ALIGNMENT == LARGE.leaves());

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    large_expansions: usize,
    for_use: usize,
}

/// Some outputs of one tree.
#[derive(Debug, PartialEq, Eq)]
pub struct Span {
    pub expansion: usize,
    pub tree: usize,
    pub leaves: Range<usize>,
}

impl Layout {
    pub fn new(for_use: usize) -> Layout {
        let lacking = for_use.saturating_sub(BASE_ROOM);
        Layout {
            large_expansions: lacking.div_ceil(LARGE.outputs() - BASE_ROOM),
            // The check of an expansion needs a tree.
            for_use: for_use.max(1),
        }
    }

    pub fn expansions(self) -> usize {
        1 + self.large_expansions
    }

    /// The first expansion and the last have only the trees that are needed.
    pub fn parameters(self, expansion: usize) -> Parameters {
        if expansion == 0 && self.large_expansions > 0 {
            return SMALL.cut_to(self.parameters(1).base());
        }
        full_size(expansion).cut_to(self.for_use().end - first_position(expansion))
    }

    /// Of all expansions.
    pub fn corrections(self) -> usize {
        let small = self.parameters(0).corrections();
        match self.large_expansions {
            0 => small,
            last => small + (last - 1) * LARGE.corrections() + self.parameters(last).corrections(),
        }
    }

    /// None for the first expansion, whose base comes from outside.
    pub fn base(self, expansion: usize) -> Option<Positions> {
        let start = expansion.checked_sub(1)? * BASE_ROOM;
        Some(start..start + self.parameters(expansion).base())
    }

    pub fn for_use(self) -> Positions {
        let start = self.large_expansions * BASE_ROOM;
        start..start.saturating_add(self.for_use)
    }
}

/// `positions`, tree by tree.
pub fn spans(mut positions: Positions) -> impl Iterator<Item = Span> {
    std::iter::from_fn(move || {
        if positions.is_empty() {
            return None;
        }
        let expansion = expansion_at(positions.start);
        let output = positions.start - first_position(expansion);
        let leaves = full_size(expansion).leaves();
        let first_leaf = output % leaves;
        let count = positions.len().min(leaves - first_leaf);
        positions.start += count;
        Some(Span {
            expansion,
            tree: output / leaves,
            leaves: first_leaf..first_leaf + count,
        })
    })
}

fn full_size(expansion: usize) -> Parameters {
    if expansion == 0 { SMALL } else { LARGE }
}

fn first_position(expansion: usize) -> usize {
    match expansion.checked_sub(1) {
        None => 0,
        Some(large) => BASE_ROOM + large * LARGE.outputs(),
    }
}

fn expansion_at(position: usize) -> usize {
    match position.checked_sub(BASE_ROOM) {
        None => 0,
        Some(past_small) => 1 + past_small / LARGE.outputs(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GAIN: usize = 6_225_920 - 296_960;
    const COUNTS: [usize; 9] = [
        1,
        512,
        513,
        296_960,
        296_961,
        296_960 + GAIN,
        296_961 + GAIN,
        200_000_000,
        100_000_000_000,
    ];

    #[test]
    fn no_output_is_both_a_base_and_for_use_and_none_is_a_base_twice() {
        for layout in COUNTS.map(Layout::new) {
            let mut free = 0;
            for expansion in 1..layout.expansions() {
                let base = layout.base(expansion).unwrap();
                assert!(free <= base.start && expansion_at(base.end - 1) < expansion);
                let last = spans(base.end - 1..base.end).next().unwrap();
                assert!(last.tree < layout.parameters(last.expansion).trees);
                free = base.end;
            }
            assert!(free <= layout.for_use().start);
        }
    }

    #[test]
    fn the_last_transfer_is_in_the_last_tree_that_is_sent() {
        for count in COUNTS {
            let layout = Layout::new(count);
            let Range { start, end } = layout.for_use();
            assert_eq!(end - start, count);
            let last = spans(end - 1..end).next().unwrap();
            assert_eq!(last.expansion + 1, layout.expansions());
            assert_eq!(last.tree + 1, layout.parameters(last.expansion).trees);
            let each = (0..layout.expansions()).map(|at| layout.parameters(at).corrections());
            assert_eq!(layout.corrections(), each.sum::<usize>());
        }
    }

    #[test]
    fn spans_follow_trees_across_expansions() {
        let span = |expansion, tree, leaves| Span {
            expansion,
            tree,
            leaves,
        };
        assert_eq!(
            Vec::from_iter(spans(296_950..299_012)),
            [
                span(0, 579, 502..512),
                span(1, 0, 0..2048),
                span(1, 1, 0..4)
            ]
        );
    }
}
