//! A circuit on XOR shares, in layers of one round each.
//!
//! XOR is local. So is most of an AND: (x₀ ⊕ x₁)(y₀ ⊕ y₁) = x₀y₀ ⊕ x₁y₁ ⊕ x₀y₁ ⊕ x₁y₀. Only the last two terms need the
//! peer, and a term is dropped if a share in it must be zero. Terms that have a share in common make one
//! [`CrossProduct`], which costs one transfer however many they are.

use std::collections::{BTreeMap, HashMap};

use crate::builder::{Builder, Goal, Node, Wire};
use crate::circuit::{Operation, Party};

/// Where each party keeps its share of a wire.
pub type Register = usize;

/// What each party does with its own shares.
pub enum LocalGate {
    Xor {
        operands: Vec<Register>,
        result: Register,
    },
    And {
        operands: [Register; 2],
        result: Register,
    },
}

/// The chooser's share of `bit` times its peer's share of each factor. Shares of that are XORed into the results.
pub struct CrossProduct {
    pub chooser: Party,
    pub bit: Register,
    pub entries: Vec<Entry>,
}

pub struct Entry {
    pub factor: Register,
    pub result: Register,
}

#[derive(Default)]
pub struct Layer {
    /// In order, before the products.
    pub gates: Vec<LocalGate>,
    pub products: Vec<CrossProduct>,
    /// The registers that are needed once the peer's message has come, in order.
    pub live: Vec<Register>,
}

/// Its products and its live registers follow from sizes alone, whatever a table holds.
pub struct Layered {
    /// Both shares of it are zero.
    pub zero: Register,
    /// By party: a register in which its share is one and its peer's zero.
    pub ones: [Register; 2],
    /// By party. The peer's share of an input is zero.
    pub inputs: [Vec<Register>; 2],
    /// At least two. The last has no products.
    pub layers: Vec<Layer>,
    pub outputs: Vec<Register>,
    pub registers: usize,
    pub and_gates: usize,
}

impl Layered {
    /// `circuit` returns its outputs. The gadgets that it calls take their shallowest forms.
    pub fn build(circuit: impl FnOnce(&mut Builder) -> Vec<Wire>) -> Layered {
        Layered::lay_out(None, circuit)
    }

    /// As [`Layered::build`], but `chooser` chooses in every product of two single bits. That costs the same, and may
    /// spare the set-up of silent OT in the other direction.
    pub fn favouring(chooser: Party, circuit: impl FnOnce(&mut Builder) -> Vec<Wire>) -> Layered {
        Layered::lay_out(Some(chooser), circuit)
    }

    fn lay_out(
        favoured: Option<Party>,
        circuit: impl FnOnce(&mut Builder) -> Vec<Wire>,
    ) -> Layered {
        let mut builder = Builder::new(Goal::FewestRounds);
        let outputs = circuit(&mut builder);
        let mut layout = Layout::default();
        for (node, is_needed) in builder
            .nodes()
            .iter()
            .zip(needed(builder.nodes(), &outputs))
        {
            let place = is_needed.then(|| layout.add(node));
            layout.places.push(place.unwrap_or(ZERO));
        }
        layout.finish(&outputs, favoured)
    }
}

/// For each node, whether it is an input, a constant, or leads to an output.
fn needed(nodes: &[Node], outputs: &[Wire]) -> Vec<bool> {
    let mut needed = vec![false; nodes.len()];
    for output in outputs {
        needed[output.index()] = true;
    }
    for (index, node) in nodes.iter().enumerate().rev() {
        let operands: &[Wire] = match node {
            Node::Constant(_) | Node::Input(_) => {
                needed[index] = true;
                continue;
            }
            Node::Gate { left, right, .. } => &[*left, *right],
            Node::Parity(parity) => &parity.candidates,
        };
        if needed[index] {
            for operand in operands {
                needed[operand.index()] = true;
            }
        }
    }
    needed
}

/// A wire, as it is laid out.
#[derive(Clone, Copy)]
struct Place {
    register: Register,
    /// By party: whether its share can be other than zero.
    has_share: [bool; 2],
    /// The first layer that can use it.
    ready: usize,
}

const ZERO: Place = Place {
    register: 0,
    has_share: [false, false],
    ready: 0,
};
const ONES: [Place; 2] = [
    Place {
        register: 1,
        has_share: [true, false],
        ready: 0,
    },
    Place {
        register: 2,
        has_share: [false, true],
        ready: 0,
    },
];

/// One party's share of a wire.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Share {
    party: Party,
    register: Register,
}

/// A term of an AND that needs both parties.
struct CrossTerm {
    shares: [Share; 2],
    result: Register,
}

/// The layers in which a register is written and last read.
struct Lifetime {
    written: usize,
    read: usize,
}

impl Lifetime {
    fn extend_to(&mut self, layer: usize) {
        self.read = self.read.max(layer);
    }
}

#[derive(Default)]
struct Draft {
    gates: Vec<LocalGate>,
    terms: Vec<CrossTerm>,
}

#[derive(Default)]
struct Layout {
    /// By wire.
    places: Vec<Place>,
    /// By register.
    lifetimes: Vec<Lifetime>,
    inputs: [Vec<Register>; 2],
    drafts: Vec<Draft>,
    and_gates: usize,
}

impl Layout {
    fn add(&mut self, node: &Node) -> Place {
        match *node {
            Node::Constant(false) => self.allocate(ZERO.has_share, 0),
            Node::Constant(true) => ONES.map(|one| self.allocate(one.has_share, 0))[0],
            Node::Input(party) => {
                let input = self.allocate(ONES[party.index()].has_share, 0);
                self.inputs[party.index()].push(input.register);
                input
            }
            Node::Gate {
                operation: Operation::And,
                left,
                right,
            } => self.and(self.place(left), self.place(right)),
            Node::Gate {
                operation: Operation::Xor,
                left,
                right,
            } => {
                let operands = [
                    self.place_beside(left, right),
                    self.place_beside(right, left),
                ];
                self.xor(&operands, operands.map(|operand| operand.register).into())
            }
            Node::Parity(ref parity) => {
                let candidates =
                    Vec::from_iter(parity.candidates.iter().map(|&wire| self.place(wire)));
                let chosen = parity.chosen.iter().map(|&wire| self.place(wire).register);
                self.xor(&candidates, chosen.collect())
            }
        }
    }

    fn place(&self, wire: Wire) -> Place {
        self.places[wire.index()]
    }

    /// A party negates its own wire, so that the peer's share stays zero.
    fn place_beside(&self, wire: Wire, other: Wire) -> Place {
        let own = ONES
            .into_iter()
            .find(|one| one.has_share == self.place(other).has_share);
        own.filter(|_| wire == Wire::TRUE)
            .unwrap_or(self.place(wire))
    }

    fn allocate(&mut self, has_share: [bool; 2], layer: usize) -> Place {
        self.lifetimes.push(Lifetime {
            written: layer,
            read: layer,
        });
        self.drafts
            .resize_with(self.drafts.len().max(layer + 1), Draft::default);
        Place {
            register: self.lifetimes.len() - 1,
            has_share,
            ready: layer,
        }
    }

    /// The result of a gate, in the first layer that has all its operands.
    fn result_of(&mut self, operands: &[Place]) -> Place {
        let layer = operands
            .iter()
            .map(|operand| operand.ready)
            .max()
            .unwrap_or_default();
        for operand in operands {
            self.lifetimes[operand.register].extend_to(layer);
        }
        let has_share = |party: Party| {
            operands
                .iter()
                .any(|operand| operand.has_share[party.index()])
        };
        self.allocate(Party::BOTH.map(has_share), layer)
    }

    /// It is laid out as if all the candidates were chosen.
    fn xor(&mut self, candidates: &[Place], chosen: Vec<Register>) -> Place {
        let result = self.result_of(candidates);
        self.drafts[result.ready].gates.push(LocalGate::Xor {
            operands: chosen,
            result: result.register,
        });
        result
    }

    fn and(&mut self, left: Place, right: Place) -> Place {
        let result = self.result_of(&[left, right]);
        let draft = &mut self.drafts[result.ready];
        draft.gates.push(LocalGate::And {
            operands: [left.register, right.register],
            result: result.register,
        });
        let mut needs_peer = false;
        for party in Party::BOTH {
            if left.has_share[party.index()] && right.has_share[party.other().index()] {
                let shares = [
                    Share {
                        party,
                        register: left.register,
                    },
                    Share {
                        party: party.other(),
                        register: right.register,
                    },
                ];
                draft.terms.push(CrossTerm {
                    shares,
                    result: result.register,
                });
                needs_peer = true;
            }
        }
        self.and_gates += usize::from(needs_peer);
        Place {
            ready: result.ready + usize::from(needs_peer),
            ..result
        }
    }

    fn finish(mut self, outputs: &[Wire], favoured: Option<Party>) -> Layered {
        let outputs = Vec::from_iter(outputs.iter().map(|&wire| self.place(wire)));
        let last = outputs
            .iter()
            .map(|output| output.ready)
            .fold(1, usize::max);
        for output in &outputs {
            self.lifetimes[output.register].read = last;
        }
        self.drafts.resize_with(last + 1, Draft::default);
        let layer = |draft: Draft| Layer {
            gates: draft.gates,
            products: products(&draft.terms, favoured),
            live: vec![],
        };
        let mut layers: Vec<Layer> = self.drafts.into_iter().map(layer).collect();
        for (index, layer) in layers.iter().enumerate() {
            for product in &layer.products {
                self.lifetimes[product.bit].extend_to(index + 1);
            }
        }
        for (register, lifetime) in self.lifetimes.iter().enumerate() {
            for layer in &mut layers[lifetime.written..lifetime.read] {
                layer.live.push(register);
            }
        }
        Layered {
            zero: ZERO.register,
            ones: ONES.map(|one| one.register),
            inputs: self.inputs,
            layers,
            outputs: outputs.iter().map(|output| output.register).collect(),
            registers: self.lifetimes.len(),
            and_gates: self.and_gates,
        }
    }
}

/// Each term goes with whichever of its shares is in more terms, and on a tie with the favoured party's.
fn products(terms: &[CrossTerm], favoured: Option<Party>) -> Vec<CrossProduct> {
    let mut uses = HashMap::<Share, usize>::new();
    for share in terms.iter().flat_map(|term| term.shares) {
        *uses.entry(share).or_default() += 1;
    }
    let rank = |share: Share| (uses[&share], Some(share.party) == favoured);
    let mut by_bit = BTreeMap::<Share, Vec<Entry>>::new();
    for term in terms {
        let [left, right] = term.shares;
        let [bit, factor] = if rank(left) >= rank(right) {
            [left, right]
        } else {
            [right, left]
        };
        by_bit.entry(bit).or_default().push(Entry {
            factor: factor.register,
            result: term.result,
        });
    }
    let product = |(bit, entries): (Share, _)| CrossProduct {
        chooser: bit.party,
        bit: bit.register,
        entries,
    };
    by_bit.into_iter().map(product).collect()
}
