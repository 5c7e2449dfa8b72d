//! Values on the way to an operation's result. They have rings of their own, and never raise the program's.

use weft_circuits::{Range, Rounding};

use super::compile::{Compiler, Value, WIDEST};
use super::gadget::Gadget;
use super::graph::Expression;
use super::record::zero_or_one;
use crate::ring::Ring;

impl Compiler {
    /// How many vectors it has recorded, intermediate ones included.
    pub fn vectors(&self) -> usize {
        self.graph.vertices.len()
    }

    /// The result of an operation, which is in `range`. Its steps wrap only in the widest ring.
    pub(super) fn compound(
        &mut self,
        range: &Range,
        steps: impl FnOnce(&mut Compiler) -> Value,
    ) -> Value {
        let result = self.in_ring(WIDEST, steps);
        let same = Expression::Same(result.id);
        let vertex = self.exact(same, result.length, self.held(&[&result]), range);
        self.name(vertex, range)
    }

    /// Records steps as a modular program in `ring` would.
    pub(super) fn in_ring<T>(&mut self, ring: Ring, steps: impl FnOnce(&mut Compiler) -> T) -> T {
        let outer = std::mem::replace(&mut self.ring, ring);
        let bits_needed = self.bits_needed;
        let result = steps(self);
        self.ring = outer;
        self.bits_needed = bits_needed;
        result
    }

    /// `a`, which is known to be congruent to a value in `range`.
    pub fn within(&mut self, a: &Value, range: &Range) -> Value {
        self.push(self.modular(Expression::Same(a.id), a.length, self.held(&[a]), range))
    }

    pub fn times(&mut self, a: &Value, b: &Value) -> Value {
        self.multiply(a, b, 0, Rounding::Floor)
    }

    pub(super) fn is_negative(&mut self, a: &Value) -> Value {
        self.apply(Gadget::Negative, &[a], zero_or_one())
    }

    /// ⌊a·2^up / 2^down⌋.
    pub(super) fn shifted(&mut self, a: &Value, up: usize, down: usize) -> Value {
        if up <= down {
            return self.truncate(a, down - up, Rounding::Floor);
        }
        let shift = up - down;
        let range = a.range.map(|end| end << shift);
        let doubled = Expression::Doubled { from: a.id, shift };
        self.push(self.modular(doubled, a.length, self.held(&[a]), &range))
    }
}
