//! What both ways to compute a joint start from: its terms, as the parties' input bits and as wires.

use serde::{Deserialize, Serialize};
use weft_circuits::{Builder, Format, Int, Party, Wire};

use super::results::JointResults;
use crate::bits::BitWriter;
use crate::sums::contributions::{Contributions, Operand, Sharing};
use crate::sums::description::{Function, Joint, SiteFactor};
use crate::sums::operands::{ChunkOfOperands, Operands};
use crate::{Error, Result};

#[derive(Debug, Serialize, Deserialize)]
struct Term {
    operand: Operand,
    /// A term with no fields is this or zero, so its operand is one bit.
    if_set: Option<i64>,
    format: Format,
}

impl Term {
    fn new(factor: &SiteFactor, given: &mut Contributions) -> Term {
        let if_set = factor.fields.is_empty().then(|| 1 - factor.offset);
        let indicator = SiteFactor::indicator(factor.site, factor.gate);
        let operand = if if_set.is_some() { &indicator } else { factor };
        Term {
            operand: given.operand(operand, Sharing::Xor),
            if_set,
            format: factor.format,
        }
    }

    /// A party's share of what its peer knows is zero, and takes no input.
    fn has_share(&self, party: Party) -> bool {
        self.operand.column.is_some() || self.operand.factor.site == party.index()
    }

    /// From its XOR shares, which are the parties' next inputs.
    fn on_wires(&self, builder: &mut Builder) -> Int {
        let mut bits = vec![Wire::FALSE; self.operand.factor.format.bits];
        for party in Party::BOTH.into_iter().filter(|&it| self.has_share(it)) {
            let share = builder.inputs(party, bits.len());
            bits = builder.xor_rows(&bits, &share);
        }
        if let Some(value) = self.if_set {
            let digit = |place| builder.and(bits[0], Wire::constant(value >> place & 1 == 1));
            bits = (0..self.format.bits).map(digit).collect();
        }
        Int::new(bits, self.format.signed)
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Planned {
    terms: Vec<Term>,
    pub function: Function,
}

impl Planned {
    pub fn new(joint: &Joint, given: &mut Contributions) -> Planned {
        Planned {
            terms: joint.terms.iter().map(|it| Term::new(it, given)).collect(),
            function: joint.function.clone(),
        }
    }

    pub fn check(&self, table: &[u32]) -> Result<()> {
        match self.function {
            Function::Read { index_bits, .. } if table.len() != 1 << index_bits => {
                Err(Error::State("a table does not have its planned size"))
            }
            _ => Ok(()),
        }
    }

    pub fn addends(&self, builder: &mut Builder) -> Vec<Int> {
        self.terms
            .iter()
            .map(|term| term.on_wires(builder))
            .collect()
    }

    /// The width of its last term.
    pub fn last_bits(&self) -> usize {
        self.terms.last().map_or(0, |term| term.format.bits)
    }

    pub fn inputs(&self, operands: &ChunkOfOperands, me: Party) -> Inputs {
        let held = self.terms.iter().filter(|term| term.has_share(me));
        let shares =
            |Term { operand, .. }: &Term| (operands.shares(operand), operand.factor.format.bits);
        Inputs(held.map(shares).collect())
    }
}

/// A party's shares of a joint's terms for one chunk, each with its width.
pub(super) struct Inputs(Vec<(Vec<u64>, usize)>);

impl Inputs {
    pub fn write(&self, slot: usize, bits: &mut BitWriter) {
        for (shares, width) in &self.0 {
            bits.push(shares[slot], *width);
        }
    }
}

/// All that one party needs for a run of the joints.
#[derive(Clone, Copy)]
pub(super) struct Joining<'a> {
    pub joints: &'a [Planned],
    pub operands: &'a Operands<'a>,
    pub table: &'a [u32],
    pub results: &'a JointResults<'a>,
}

/// For each range, whether the addends' sum is in it.
pub(super) fn within(builder: &mut Builder, addends: &[Int], ranges: &[[i64; 2]]) -> Vec<Wire> {
    let sum = builder.sum(addends);
    let reached = builder.at_least(&sum, ranges.as_flattened());
    reached
        .as_chunks()
        .0
        .iter()
        .map(|&[start, end]| builder.xor(start, end))
        .collect()
}

/// For each key, so many bits of the second term if the first equals it.
pub(super) fn select(builder: &mut Builder, terms: &[Int], keys: &[i64], bits: usize) -> Vec<Wire> {
    let ranges = Vec::from_iter(keys.iter().map(|&key| [key, key + 1]));
    let mut selected = Vec::new();
    for is_equal in within(builder, &terms[..1], &ranges) {
        let value = terms[1].low_bits(bits).into_iter();
        selected.extend(value.map(|bit| builder.and(is_equal, bit)));
    }
    selected
}
