//! A party's view of the whole [sequence](super::layout) of outputs. No output is stored: any range is made again from
//! the first expansion's base and, at the receiver, the corrections.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};

use rayon::prelude::*;

use super::expansion::{Expansion, Side};
use super::kept::{self, Expansions};
use super::layout::{Layout, Positions, Span, spans};
use crate::block::Block;
use crate::io::{Blob, Blobs};
use crate::ot::softspoken::SingleBatch;
use crate::random::hash;
use crate::{Error, Result};

pub enum Role {
    Sender {
        delta: Block,
    },
    /// A numbered blob for each expansion.
    Receiver {
        corrections: Blob<Block>,
    },
}

pub struct Sequence {
    layout: Layout,
    role: Role,
    first_base: SingleBatch,
    /// Nothing runs on rayon while this is locked, since a waiting thread could take up a task that needs the lock.
    recent: Arc<Mutex<Expansions>>,
}

/// A span, with all that it takes to make it.
struct Piece {
    expansion: Arc<Expansion>,
    side: Side,
    tree: usize,
    leaves: Range<usize>,
}

impl Sequence {
    pub fn new(layout: Layout, role: Role, first_base: SingleBatch) -> Sequence {
        let end = (layout.for_use().end as u64).to_le_bytes();
        let name = hash(
            "weft silent OT direction",
            &[&first_base.fingerprint(), &end],
        );
        Sequence {
            layout,
            role,
            first_base,
            recent: kept::expansions(name),
        }
    }

    pub fn nonce(&self) -> Block {
        self.first_base.nonce()
    }

    /// The receiver must hold the corrections of all earlier expansions.
    pub fn expansion(&self, blobs: &mut dyn Blobs, index: usize) -> Result<Arc<Expansion>> {
        self.recall(&mut *self.lock()?, blobs, index)
    }

    pub fn labels(&self, blobs: &mut dyn Blobs, positions: Positions) -> Result<Vec<Block>> {
        let mut labels = bytemuck::zeroed_vec(positions.len());
        self.fill_labels(blobs, positions.start, &mut labels)?;
        Ok(labels)
    }

    /// With those from the position `first` on.
    pub fn fill_labels(
        &self,
        blobs: &mut dyn Blobs,
        first: usize,
        labels: &mut [Block],
    ) -> Result<()> {
        self.on_all_cores(blobs, first, labels, Piece::labels)
    }

    /// At the receiver.
    pub fn choices(&self, blobs: &mut dyn Blobs, positions: Positions) -> Result<Vec<bool>> {
        let mut choices = vec![false; positions.len()];
        self.on_all_cores(blobs, positions.start, &mut choices, Piece::choices)?;
        Ok(choices)
    }

    fn on_all_cores<T: Send>(
        &self,
        blobs: &mut dyn Blobs,
        first: usize,
        outputs: &mut [T],
        fill: fn(&Piece, &mut [T]),
    ) -> Result<()> {
        let pieces = self.pieces(&mut *self.lock()?, blobs, first..first + outputs.len())?;
        let parts = with_their_parts(&pieces, outputs).into_par_iter();
        parts.for_each(|(piece, part)| fill(piece, part));
        Ok(())
    }

    fn lock(&self) -> Result<MutexGuard<'_, Expansions>> {
        self.recent
            .lock()
            .map_err(|_| Error::State("a thread failed"))
    }

    fn pieces(
        &self,
        recent: &mut Expansions,
        blobs: &mut dyn Blobs,
        positions: Positions,
    ) -> Result<Vec<Piece>> {
        let piece = |Span {
                         expansion: index,
                         tree,
                         leaves,
                     }| {
            let expansion = self.recall(recent, blobs, index)?;
            let side = match &self.role {
                &Role::Sender { delta } => Side::Sender { delta },
                Role::Receiver { corrections } => {
                    let width = expansion.parameters().corrections_of_a_tree();
                    let by_tree = corrections.numbered(index).with_width(width);
                    Side::Receiver {
                        corrections: by_tree.read(blobs, tree..tree + 1)?,
                    }
                }
            };
            Ok(Piece {
                expansion,
                side,
                tree,
                leaves,
            })
        };
        spans(positions).map(piece).collect()
    }

    fn recall(
        &self,
        recent: &mut Expansions,
        blobs: &mut dyn Blobs,
        index: usize,
    ) -> Result<Arc<Expansion>> {
        if let Some(expansion) = recent.get(index) {
            return Ok(expansion);
        }
        let expansion = self.derive(recent, blobs, index)?;
        Ok(recent.insert(index, Arc::new(expansion)))
    }

    fn derive(
        &self,
        recent: &mut Expansions,
        blobs: &mut dyn Blobs,
        index: usize,
    ) -> Result<Expansion> {
        let parameters = self.layout.parameters(index);
        let base = match self.layout.base(index) {
            None => self.first_base.labels(blobs)?,
            Some(positions) => {
                let mut base = bytemuck::zeroed_vec(positions.len());
                for (piece, part) in
                    with_their_parts(&self.pieces(recent, blobs, positions)?, &mut base)
                {
                    piece.labels(part);
                }
                base
            }
        };
        Ok(Expansion::new(parameters, self.nonce(), index, base))
    }
}

impl Piece {
    fn labels(&self, part: &mut [Block]) {
        self.cut(part, |whole| {
            self.expansion.labels(&self.side, self.tree, whole)
        });
    }

    fn choices(&self, part: &mut [bool]) {
        self.cut(part, |whole| self.expansion.choices(self.tree, whole));
    }

    /// Fills `part` with this piece of what `fill` gives for a whole tree.
    fn cut<T: Copy + Default>(&self, part: &mut [T], fill: impl Fn(&mut [T])) {
        let leaves = self.expansion.parameters().leaves();
        if part.len() == leaves {
            return fill(part);
        }
        let mut whole = vec![T::default(); leaves];
        fill(&mut whole);
        part.copy_from_slice(&whole[self.leaves.clone()]);
    }
}

fn with_their_parts<'a, T>(
    pieces: &'a [Piece],
    mut outputs: &'a mut [T],
) -> Vec<(&'a Piece, &'a mut [T])> {
    let with_part = |piece: &'a Piece| Some((piece, outputs.split_off_mut(..piece.leaves.len())?));
    pieces.iter().map_while(with_part).collect()
}
