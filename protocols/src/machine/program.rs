//! The machine's instructions: vectors of shares, each made from earlier ones.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use weft_circuits::layered::Layered;
use weft_circuits::{Builder, Circuit, Format, Int, Party, Wire};

use super::gadget::Gadget;
use crate::Site;
use crate::boolean::built;
use crate::boolean::{Rounds, Task, conversion, evaluation};
use crate::random::{Seed, expand};
use crate::ring::Ring;

/// A vector, named by its place in the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Vector(pub(super) usize);

impl Vector {
    /// A party's random bits for one element's noise.
    pub(super) fn random_bits(self, noise_key: &Seed, element: usize, bits: usize) -> Vec<u8> {
        expand(noise_key, &[self.0, element], bits.div_ceil(8))
    }
}

/// Some elements of a vector.
pub type Stretch = (Vector, std::ops::Range<usize>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Held {
    Public,
    /// One party has the value, and the other's share is zero.
    By(Party),
    Shared,
}

impl Held {
    /// Whether `party`'s share can be other than zero. The garbler takes a public value as its share.
    pub fn has_share(self, party: Party) -> bool {
        match self {
            Held::Public => party == Party::Garbler,
            Held::By(holder) => party == holder,
            Held::Shared => true,
        }
    }

    /// How a value made from two others is held.
    pub fn with(self, other: Held) -> Held {
        match (self, other) {
            (Held::Public, held) | (held, Held::Public) => held,
            _ if self == other => self,
            _ => Held::Shared,
        }
    }
}

/// Element t of the left vector multiplies row `t % period` of the right, which has `width` entries, and is added
/// to row `t / group` of the result.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Shape {
    pub period: usize,
    pub group: usize,
    pub width: usize,
}

impl Shape {
    pub fn elementwise(length: usize) -> Shape {
        Shape {
            period: length,
            group: 1,
            width: 1,
        }
    }

    /// The left matrix has `inner` columns, and the right one `inner` rows and `width` columns.
    pub fn matrices(inner: usize, width: usize) -> Shape {
        Shape {
            period: inner,
            group: inner,
            width,
        }
    }

    pub fn result_length(self, left_length: usize) -> usize {
        left_length / self.group * self.width
    }
}

/// The evaluator's share of the left, in `format`, times the garbler's share of the right.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct CrossProduct {
    pub left: Vector,
    pub format: Format,
    pub right: Vector,
    pub shape: Shape,
}

/// A circuit's operand. Its shares are cut to the format that holds the value, so a small value costs few gates in any
/// ring.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Operand {
    pub vector: Vector,
    pub held: Held,
    pub format: Format,
}

impl Operand {
    pub fn input_bits(self, party: Party) -> usize {
        if self.held.has_share(party) {
            self.format.bits
        } else {
            0
        }
    }
}

/// A function of some operands, element by element.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Function {
    pub gadget: Gadget,
    pub operands: Vec<Operand>,
    pub result: Format,
}

impl Function {
    pub fn circuit(&self) -> Circuit {
        let mut builder = Builder::default();
        let outputs = self.build(&mut builder);
        builder.finish(&outputs)
    }

    pub fn layered(&self) -> Arc<Layered> {
        built::layered(self, || Layered::build(|builder| self.build(builder)))
    }

    /// A party's inputs are its share of each operand, then any random bits.
    fn build(&self, builder: &mut Builder) -> Vec<Wire> {
        let recombine = |operand: &Operand| {
            let [left, right] = Party::BOTH
                .map(|party| Int::new(builder.inputs(party, operand.input_bits(party)), false));
            builder.add(&left, &right).wrap(operand.format)
        };
        let operands = Vec::from_iter(self.operands.iter().map(recombine));
        let result = self.gadget.build(builder, &operands, self.result);
        result.low_bits(self.result.bits)
    }
}

/// A function with what its circuit costs for one element, so that a turn builds only the circuits that it runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Garbled {
    pub function: Function,
    pub and_gates: usize,
    pub transfers: usize,
}

/// The same for a function that runs on XOR shares.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct OnShares {
    pub function: Function,
    pub and_gates: usize,
    /// By party.
    pub input_bits: [usize; 2],
    pub task: Task,
}

impl OnShares {
    /// For a result of `length` elements in `ring`.
    pub fn new(function: &Function, ring: Ring, length: usize) -> OnShares {
        let circuit = function.layered();
        OnShares {
            function: function.clone(),
            and_gates: circuit.and_gates,
            input_bits: circuit.inputs.each_ref().map(Vec::len),
            task: Task::new(length, &to_residues(circuit, function.result, ring, length)),
        }
    }

    pub fn rounds(&self, ring: Ring, length: usize) -> Rounds {
        to_residues(self.function.layered(), self.function.result, ring, length)
    }
}

/// The circuit, and then the conversion of its result.
fn to_residues(circuit: Arc<Layered>, result: Format, ring: Ring, length: usize) -> Rounds {
    let mut rounds = evaluation(circuit);
    rounds.extend(conversion(result, ring, length));
    rounds
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Op {
    /// The caller stores it before the run.
    Given,
    /// A further site deals it.
    Dealt(Site),
    Local(Local),
    CrossProduct(CrossProduct),
    Garbled(Garbled),
    OnShares(OnShares),
}

/// What a party does alone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Local {
    Random,
    Add(Vector, Vector),
    Subtract(Vector, Vector),
    Sum(Vector),
    Repeat(Vector),
    Gather {
        from: Vector,
        indices: Vector,
    },
    Transpose {
        from: Vector,
        rows: usize,
    },
    /// Each party multiplies what it holds of the two.
    OwnProduct {
        left: Vector,
        right: Vector,
        shape: Shape,
    },
    /// Stretches of shared vectors of one ring, end to end.
    Concatenate(Vec<Stretch>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Node {
    pub op: Op,
    pub length: usize,
    pub ring: Ring,
    pub held: Held,
    /// How many exchanges come before it is ready.
    pub depth: usize,
}

impl Node {
    pub fn bytes(&self) -> usize {
        self.length * self.ring.bytes()
    }

    /// What its circuit computes, if it has one.
    pub fn function(&self) -> Option<&Function> {
        match &self.op {
            Op::Garbled(Garbled { function, .. }) | Op::OnShares(OnShares { function, .. }) => {
                Some(function)
            }
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Recipients {
    /// The pair keeps fresh shares.
    Shares,
    Sites(Vec<Site>),
}

impl Recipients {
    /// The sites that see the values.
    pub(super) fn sites(&self) -> &[Site] {
        match self {
            Recipients::Shares => &[],
            Recipients::Sites(sites) => sites,
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Program {
    pub(super) nodes: Vec<Node>,
    /// One bit that every site sees first. If it is set, a declared bound was false and there is no output.
    pub(super) alarm: Option<Vector>,
    pub(super) outputs: Vec<(Vector, Recipients)>,
}

impl Program {
    pub fn outputs(&self) -> &[(Vector, Recipients)] {
        &self.outputs
    }

    pub fn ring(&self, vector: Vector) -> Ring {
        self.node(vector).ring
    }

    pub fn length(&self, vector: Vector) -> usize {
        self.node(vector).length
    }

    pub(super) fn node(&self, vector: Vector) -> &Node {
        &self.nodes[vector.0]
    }

    pub(super) fn vectors(&self) -> impl Iterator<Item = (Vector, &Node)> {
        self.nodes
            .iter()
            .enumerate()
            .map(|(at, node)| (Vector(at), node))
    }

    /// Each vector that a further site deals, with that site.
    pub(super) fn dealt(&self) -> impl Iterator<Item = (Vector, Site)> {
        self.vectors().filter_map(|(vector, node)| match node.op {
            Op::Dealt(site) => Some((vector, site)),
            _ => None,
        })
    }

    pub(super) fn depth(&self) -> usize {
        self.nodes
            .iter()
            .map(|node| node.depth)
            .max()
            .unwrap_or_default()
    }
}
