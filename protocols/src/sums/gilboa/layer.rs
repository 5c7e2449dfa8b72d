//! A level of the tree as one exchange.
//!
//! With shares p₀ + p₁ of a parent, p·f = p₀·f + p₁·f. Each term is one direction, whose sender has that share. A
//! factor's bits go on wires once for each direction, and carry every parent that it multiplies.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use weft_circuits::{Format, Party};

use super::order::{Holder, needs_transfers};
use super::tree::{Level, Node, Target};
use crate::io::Chunks;
use crate::pair::{EvenBatches, Size};
use crate::product::Multiplication;
use crate::ring::Ring;
use crate::sums::contributions::{Contributions, Operand, Sharing};
use crate::sums::description::Factor;

/// Where the pair gets XOR shares of a factor.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Multiplier {
    Site(Operand),
    Joint { result: usize },
}

/// One product by a fold's factor.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Edge {
    /// The parent's column.
    pub parent: usize,
    pub target: Target,
}

/// One factor times some parents, in one direction.
#[derive(Debug, Serialize, Deserialize)]
pub struct Fold {
    pub multiplier: Multiplier,
    pub format: Format,
    edges: BTreeMap<Ring, Vec<Edge>>,
}

impl Fold {
    /// One multiplication for each ring, with an entry for each of its edges.
    pub fn multiplications(&self) -> impl Iterator<Item = (Multiplication, &[Edge])> {
        self.edges.iter().map(|(&ring, edges)| {
            (
                Multiplication {
                    ring,
                    format: self.format,
                    width: edges.len(),
                },
                &edges[..],
            )
        })
    }

    fn size(&self, slots: usize) -> Size {
        Size {
            transfers: slots * self.format.bits,
            answer_bytes: self
                .multiplications()
                .map(|(shape, _)| shape.bytes(slots))
                .sum(),
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Layer {
    /// The running products that it keeps for each slot.
    pub columns: usize,
    /// By receiver.
    folds: [Vec<Fold>; 2],
}

impl Layer {
    pub fn plan(level: &Level, given: &mut Contributions) -> Layer {
        let mut by_factor = BTreeMap::<&Factor, Vec<&Node>>::new();
        for node in &level.nodes {
            by_factor.entry(node.factor).or_default().push(node);
        }
        let mut folds = [vec![], vec![]];
        for (factor, nodes) in by_factor {
            let multiplier = match *factor {
                Factor::Site(ref factor) => Multiplier::Site(given.operand(factor, Sharing::Xor)),
                Factor::Joint { result, .. } => Multiplier::Joint { result },
            };
            for receiver in Party::BOTH {
                let edges = edges_by_ring(&nodes, receiver);
                if !edges.is_empty() {
                    folds[receiver.index()].push(Fold {
                        multiplier: multiplier.clone(),
                        format: factor.format(),
                        edges,
                    });
                }
            }
        }
        Layer {
            columns: level.columns(),
            folds,
        }
    }

    pub fn folds(&self, receiver: Party) -> &[Fold] {
        &self.folds[receiver.index()]
    }

    pub fn size(&self, slots: usize, receiver: Party) -> Size {
        self.folds(receiver)
            .iter()
            .map(|fold| fold.size(slots))
            .sum()
    }

    pub fn batches(&self, chunks: Chunks) -> EvenBatches {
        EvenBatches::new(chunks, |slots, receiver| self.size(slots, receiver))
    }
}

/// Those of some nodes that need transfers in one direction.
fn edges_by_ring(nodes: &[&Node], receiver: Party) -> BTreeMap<Ring, Vec<Edge>> {
    let mut edges = BTreeMap::<Ring, Vec<Edge>>::new();
    for node in nodes {
        if needs_transfers(receiver, node.parent.holder, Holder::of(node.factor)) {
            edges.entry(node.ring).or_default().push(Edge {
                parent: node.parent.column,
                target: node.target,
            });
        }
    }
    edges
}
