//! Turns operations on bounded vectors into the machine's instructions, carrying the bounds along.
//!
//! A value whose exact range leaves the ring is taken modulo the ring. [`Compiler::bits_needed`] tells the caller,
//! who refuses the program unless it asked for that.

use num_bigint::BigInt;
use num_traits::Zero;
use weft_circuits::noise::Sampler;
use weft_circuits::{Format, Range, Rounding};

use super::emit::{Emitter, Value};
use super::gadget::{Coarsening, Gadget};
use super::program::{Held, Local, Op, Program, Recipients, Shape, Stretch, Vector};
use crate::ring::Ring;
use crate::{Site, party_of};

/// Wide enough to count the elements of all inputs.
const COUNTING: Ring = Ring::new(48);
/// Wide enough for an index into any vector.
const INDICES: Ring = Ring::new(32);
const ALARM: Ring = Ring::new(1);

#[derive(Clone, Copy)]
pub enum Source {
    Public,
    Owner(Site),
    Shared,
}

/// Operands of elementwise operations have one length, or length 1.
pub struct Compiler {
    emit: Emitter,
    ring: Ring,
    bits_needed: usize,
    /// How many elements of checked inputs are beyond their bounds.
    violations: Option<Vector>,
}

impl Compiler {
    pub fn new(ring: Ring) -> Compiler {
        Compiler {
            emit: Emitter::default(),
            ring,
            bits_needed: 0,
            violations: None,
        }
    }

    /// The smallest ring in which no value so far would wrap.
    pub fn bits_needed(&self) -> usize {
        self.bits_needed
    }

    /// The gates of all circuits so far, each counted once. Compiling takes time in proportion.
    pub fn gates(&self) -> usize {
        self.emit.gates
    }

    pub fn program(&self) -> &Program {
        &self.emit.program
    }

    pub fn finish(mut self, outputs: Vec<(Vector, Recipients)>) -> Program {
        let alarm = self.violations.map(|vector| {
            let count = Value {
                vector,
                length: 1,
                range: Range::new(0, COUNTING.range().high),
            };
            self.emit.garble(
                Gadget::Outside(Range::new(0, 0)),
                &[&count],
                1,
                Format::BIT,
                ALARM,
            )
        });
        let mut program = Program {
            alarm,
            outputs,
            ..self.emit.program
        };
        program.choose_methods();
        program
    }

    /// The caller stores it: in the clear if public or owned, otherwise as this party's share. `range` is trusted.
    pub fn input(&mut self, source: Source, length: usize, range: Range) -> Value {
        let (op, held) = match source {
            Source::Public => (Op::Given, Held::Public),
            Source::Shared => (Op::Given, Held::Shared),
            Source::Owner(site) => match party_of(site) {
                Some(party) => (Op::Given, Held::By(party)),
                None => (Op::Dealt(site), Held::Shared),
            },
        };
        let vector = self.emit.leaf(op, length, self.ring, held);
        self.value(vector, range)
    }

    /// A shared input whose range the protocol checks before it gives any output.
    pub fn checked_input(&mut self, length: usize, range: Range) -> Value {
        let whole = self.input(Source::Shared, length, self.ring.range());
        if !whole.range.within(&range) {
            let outside = self.emit.garble(
                Gadget::Outside(range.clone()),
                &[&whole],
                length,
                Format::BIT,
                COUNTING,
            );
            let count = self.emit.local(Local::Sum(outside), 1, &[outside]);
            self.violations = Some(
                self.violations
                    .map_or(count, |so_far| self.emit.add(so_far, count)),
            );
        }
        self.value(whole.vector, range)
    }

    /// Shares of uniform values that nobody knows.
    pub fn random(&mut self, length: usize) -> Value {
        let vector = self
            .emit
            .leaf(Op::Local(Local::Random), length, self.ring, Held::Shared);
        self.value(vector, self.ring.range())
    }

    pub fn add(&mut self, a: &Value, b: &Value) -> Value {
        let [left, right] = self.align([a, b]);
        let vector = self.emit.add(left.vector, right.vector);
        self.value(vector, a.range.plus(&b.range))
    }

    pub fn subtract(&mut self, a: &Value, b: &Value) -> Value {
        let difference = self.difference(a, b);
        self.value(difference.vector, a.range.minus(&b.range))
    }

    pub fn sum(&mut self, a: &Value) -> Value {
        let vector = self.emit.local(Local::Sum(a.vector), 1, &[a.vector]);
        self.value(vector, a.range.map(|end| end * a.length))
    }

    /// The elements at `count` public indices. The caller stores those in the second vector, and checks them.
    pub fn gather(&mut self, a: &Value, count: usize) -> (Value, Vector) {
        let indices = self.emit.leaf(Op::Given, count, INDICES, Held::Public);
        let vector = self.emit.local(
            Local::Gather {
                from: a.vector,
                indices,
            },
            count,
            &[a.vector],
        );
        (self.value(vector, a.range.clone()), indices)
    }

    /// `a·b / 2^shift`, rounded.
    pub fn multiply(&mut self, a: &Value, b: &Value, shift: usize, rounding: Rounding) -> Value {
        let [a, b] = self.align([a, b]);
        let is_square = a.vector == b.vector;
        let mut exact = a.range.times(&b.range);
        if is_square {
            exact.low = exact.low.max(BigInt::zero());
        }
        let shape = Shape::elementwise(a.length);
        if shift == 0 {
            let vector = self.emit.product(&a, &b, shape, self.ring);
            return self.value(vector, exact);
        }
        // The product gets a ring of its own, so only the shifted result has to fit.
        let ring = Ring::new(exact.signed_bits().min(self.ring.bits() + shift));
        let wide_a = self.widen(&a, ring);
        let wide_b = if is_square {
            wide_a.clone()
        } else {
            self.widen(&b, ring)
        };
        let product = Value {
            vector: self.emit.product(&wide_a, &wide_b, shape, ring),
            length: a.length,
            range: wrapped(&exact, ring),
        };
        self.apply(
            Gadget::Truncate(shift, rounding),
            &[&product],
            exact.map(|end| rounding.apply(end, shift)),
        )
    }

    /// `a` has rows of `inner` entries and `b` has `inner` rows; all lie row after row.
    pub fn matrix_product(&mut self, a: &Value, b: &Value, inner: usize) -> Value {
        let vector = self
            .emit
            .product(a, b, Shape::matrices(inner, b.length / inner), self.ring);
        self.value(vector, a.range.times(&b.range).map(|end| end * inner))
    }

    pub fn truncate(&mut self, a: &Value, shift: usize, rounding: Rounding) -> Value {
        self.apply(
            Gadget::Truncate(shift, rounding),
            &[a],
            a.range.map(|end| rounding.apply(end, shift)),
        )
    }

    pub fn less(&mut self, a: &Value, b: &Value) -> Value {
        if a.range.minus(&b.range).within(&self.ring.range()) {
            let difference = self.difference(a, b);
            return self.apply(Gadget::Negative, &[&difference], zero_or_one());
        }
        let [a, b] = self.align([a, b]);
        self.apply(Gadget::Less, &[&a, &b], zero_or_one())
    }

    pub fn equal(&mut self, a: &Value, b: &Value) -> Value {
        let difference = self.difference(a, b);
        self.apply(Gadget::Zero, &[&difference], zero_or_one())
    }

    /// `yes` where `condition` is not zero, else `no`.
    pub fn select(&mut self, condition: &Value, yes: &Value, no: &Value) -> Value {
        if !condition.range.within(&zero_or_one()) {
            let is_zero = self.apply(Gadget::Zero, &[condition], zero_or_one());
            return self.select(&is_zero, no, yes);
        }
        // no + bit·(yes − no)
        let [bit, yes, no] = self.align([condition, yes, no]);
        let difference = self.difference(&yes, &no);
        let change =
            self.emit
                .product(&bit, &difference, Shape::elementwise(bit.length), self.ring);
        let vector = self.emit.add(no.vector, change);
        self.value(vector, yes.range.union(&no.range))
    }

    pub fn clamp(&mut self, a: &Value, range: Range) -> Value {
        let result = a
            .range
            .map(|end| end.clamp(&range.low, &range.high).clone());
        self.apply(Gadget::Clamp(result.clone()), &[a], result)
    }

    /// `table` has one entry for each value of the index's range.
    pub fn lookup(&mut self, index: &Value, table: Vec<BigInt>) -> Value {
        let range = Range::spanning(&table);
        self.apply(
            Gadget::Lookup {
                first: index.range.low.clone(),
                table,
            },
            &[index],
            range,
        )
    }

    /// Adds a fresh draw to each element.
    pub fn add_noise(&mut self, a: &Value, sampler: Sampler) -> Value {
        let range = sampler.range();
        let format = wrapped(&range, self.ring).format();
        let noise = self
            .emit
            .garble(Gadget::Noise(sampler), &[], a.length, format, self.ring);
        let vector = self.emit.add(a.vector, noise);
        self.value(vector, a.range.plus(&range))
    }

    /// Shares that the caller stores, in a ring of their own. `range` is trusted.
    pub fn shares_in(&mut self, ring: Ring, length: usize, range: Range) -> Value {
        Value {
            vector: self.emit.leaf(Op::Given, length, ring, Held::Shared),
            length,
            range,
        }
    }

    /// Shares in `ring` of each sum plus its noise, clamped to the sums' range and coarsened.
    pub fn privatise(
        &mut self,
        sums: &Value,
        noise: &Value,
        coarsening: Coarsening,
        ring: Ring,
    ) -> Vector {
        let gadget = Gadget::Privatise(sums.range.clone(), coarsening);
        let format = sums.range.format();
        self.emit
            .garble(gadget, &[sums, noise], sums.length, format, ring)
    }

    /// As [`Compiler::privatise`] without coarsening, but a result is zero where its count is. `counts` has one for each
    /// sum, from earlier results whose range is from 0 to `most`.
    pub fn privatise_if(
        &mut self,
        sums: &Value,
        noise: &Value,
        counts: Vec<Stretch>,
        most: usize,
        ring: Ring,
    ) -> Vector {
        let length = sums.length;
        let sources = Vec::from_iter(counts.iter().map(|(vector, _)| *vector));
        let counts = Value {
            vector: self
                .emit
                .local(Local::Concatenate(counts), length, &sources),
            length,
            range: Range::new(0, most),
        };
        let gadget = Gadget::PrivatiseIf(sums.range.clone());
        let format = sums.range.format();
        self.emit
            .garble(gadget, &[sums, noise, &counts], length, format, ring)
    }

    /// Every value that the program names passes through here, with its range before any wrapping.
    fn value(&mut self, vector: Vector, exact: Range) -> Value {
        self.bits_needed = self.bits_needed.max(exact.signed_bits());
        Value {
            vector,
            length: self.program().length(vector),
            range: wrapped(&exact, self.ring),
        }
    }

    /// Repeats each value of length 1 to the length of the others.
    fn align<const N: usize>(&mut self, values: [&Value; N]) -> [Value; N] {
        let length = values
            .iter()
            .map(|value| value.length)
            .max()
            .unwrap_or_default();
        values.map(|value| {
            if value.length == length {
                return value.clone();
            }
            let vector = self
                .emit
                .local(Local::Repeat(value.vector), length, &[value.vector]);
            Value {
                vector,
                length,
                range: value.range.clone(),
            }
        })
    }

    /// `a − b` modulo the ring, as a step on the way to something that doesn't depend on whether it wraps.
    fn difference(&mut self, a: &Value, b: &Value) -> Value {
        let [a, b] = self.align([a, b]);
        Value {
            vector: self.emit.subtract(a.vector, b.vector),
            length: a.length,
            range: wrapped(&a.range.minus(&b.range), self.ring),
        }
    }

    fn apply(&mut self, gadget: Gadget, operands: &[&Value], exact: Range) -> Value {
        let format = wrapped(&exact, self.ring).format();
        let vector = self
            .emit
            .garble(gadget, operands, operands[0].length, format, self.ring);
        self.value(vector, exact)
    }

    /// Shares don't carry over to a wider ring, though a value in the clear does.
    fn widen(&mut self, a: &Value, ring: Ring) -> Value {
        if ring <= self.ring || self.emit.held(a.vector) != Held::Shared {
            return a.clone();
        }
        Value {
            vector: self
                .emit
                .garble(Gadget::Identity, &[a], a.length, a.range.format(), ring),
            ..a.clone()
        }
    }
}

fn zero_or_one() -> Range {
    Range::new(0, 1)
}

/// The range of a value once it is taken modulo `ring`.
fn wrapped(exact: &Range, ring: Ring) -> Range {
    if exact.signed_bits() <= ring.bits() {
        exact.clone()
    } else {
        ring.range()
    }
}
