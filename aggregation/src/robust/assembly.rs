//! A program in the making, with the vectors that this site must store for it.

use num_bigint::BigInt;
use weft_circuits::{Order, Range};
use weft_protocols::machine::{Compiler, Input, Sorting, Source, Value, Vector};
use weft_protocols::ring::Ring;
use weft_protocols::{GARBLER, PAIR, Site};

use crate::field::Field;

pub struct Assembly {
    pub compiler: Compiler,
    pub given: Vec<(Vector, Vec<i64>)>,
    site: Site,
    field: Field,
    ring: Ring,
}

impl Assembly {
    pub fn new(site: Site, field: Field, ring: Ring) -> Assembly {
        Assembly {
            compiler: Compiler::new(ring),
            given: Vec::new(),
            site,
            field,
            ring,
        }
    }

    /// From this site's shares in the field, of integers within ±`bound`. Four bounds are less than the modulus.
    ///
    /// With the bound added, an integer is from 0 to p/2. The residues of its two shares that are nearest to zero add
    /// up to it, unless both are negative, and then to p less. So it takes one product of bits.
    pub fn lift(&mut self, shares: impl Iterator<Item = u64>, bound: u64) -> Value {
        let field = self.field;
        let shift = if self.site == GARBLER { bound } else { 0 };
        let centred = Vec::from_iter(shares.map(|share| field.centred(field.add(share, shift))));
        let [first_is_negative, second_is_negative] = PAIR.map(|site| {
            let input = self
                .compiler
                .input(Source::Owner(site), centred.len(), Range::new(0, 1));
            if site == self.site {
                let signs = centred.iter().map(|&it| i64::from(it < 0));
                self.given.push((input.vector, signs.collect()));
            }
            input.value
        });
        let unshifted = centred.into_iter().map(|it| it - shift as i64);
        let sum = self.shared(unshifted.collect(), self.ring.range());
        let wraps = self.compiler.times(&first_is_negative, &second_is_negative);
        let lost = self.scaled(&wraps, field.modulus());
        let lifted = self.compiler.add(&sum, &lost);
        self.compiler
            .within(&lifted, &Range::symmetric(bound.into()))
    }

    /// From this site's shares of integers in `range`.
    pub fn shared(&mut self, shares: Vec<i64>, range: Range) -> Value {
        let input = self.compiler.input(Source::Shared, shares.len(), range);
        self.give(input, shares)
    }

    pub fn public(&mut self, values: impl Iterator<Item = usize>) -> Value {
        let values = Vec::from_iter(values.map(|value| value as i64));
        let range = Range::new(0, values.iter().copied().fold(1, i64::max));
        let input = self.compiler.input(Source::Public, values.len(), range);
        self.give(input, values)
    }

    pub fn gather(&mut self, from: &Value, places: impl Iterator<Item = usize>) -> Value {
        let places = Vec::from_iter(places.map(|place| place as i64));
        let input = self.compiler.gather(from, places.len());
        self.give(input, places)
    }

    pub fn scaled(&mut self, value: &Value, by: u64) -> Value {
        let by = self.compiler.constant(&BigInt::from(by), 1);
        self.compiler.times(value, &by)
    }

    /// Of each row, in ascending order.
    pub fn sorted(&mut self, keys: &Value, width: usize) -> Value {
        self.compiler.sort(Sorting {
            keys,
            labels: None,
            width,
            order: Order::Ascending,
        })
    }

    /// For each row, the sum of those of its values that have these `ranks`, from 0.
    pub fn sum_of_ranks(
        &mut self,
        rows: &Value,
        width: usize,
        ranks: std::ops::Range<usize>,
    ) -> Value {
        let sorted = self.sorted(rows, width);
        let weights = self.public((0..width).map(|rank| usize::from(ranks.contains(&rank))));
        self.compiler.matrix_product(&sorted, &weights, width)
    }

    fn give(&mut self, input: Input, values: Vec<i64>) -> Value {
        self.given.push((input.vector, values));
        input.value
    }
}
