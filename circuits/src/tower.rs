//! The fields of 2, 4, 16 and 256 elements, each built on the one before.
//!
//! An element is a₀ + a₁·y, with its low and high halves in the smaller field, and y² = y + ν. ν is the element of that
//! field whose top bit alone is set. An inverse in the largest takes 36 ANDs, four deep.

use crate::builder::{Builder, Wire};

/// `base`^`exponent` in the largest field. Constant wires fold, so no gate is made.
pub fn power(base: u8, exponent: usize) -> u8 {
    let wires = |byte: u8| Vec::from_iter((0..8).map(|bit| Wire::constant(byte >> bit & 1 == 1)));
    let mut builder = Builder::default();
    let product = (0..exponent).fold(wires(1), |product, _| {
        builder.field_product(&product, &wires(base))
    });
    let bits = product.iter().rev();
    bits.fold(0, |byte, &wire| byte << 1 | u8::from(wire == Wire::TRUE))
}

fn halves(a: &[Wire]) -> (&[Wire], &[Wire]) {
    a.split_at(a.len() / 2)
}

impl Builder {
    /// (a₀ + a₁ + a₁·y)/n, with the norm n = a₀·a₁ + a₀² + ν·a₁². Zero gives zero.
    pub(crate) fn field_inverse(&mut self, a: &[Wire]) -> Vec<Wire> {
        if a.len() <= 2 {
            return self.field_square(a);
        }
        let (low, high) = halves(a);
        let cross = self.field_product(low, high);
        let square = self.field_square(a);
        let norm = self.xor_rows(&cross, halves(&square).0);
        let inverse = self.field_inverse(&norm);

        // Both products take the same wires, which on XOR shares saves half their transfers.
        let inverse = self.spread(&inverse);
        let sum = self.xor_rows(low, high);
        [&sum, high]
            .map(|half| self.times_spread(half, &inverse))
            .concat()
    }

    /// a₀² + ν·a₁² + a₁²·y. It needs no AND.
    fn field_square(&mut self, a: &[Wire]) -> Vec<Wire> {
        if a.len() == 1 {
            return a.to_vec();
        }
        let (low, high) = halves(a);
        let low = self.field_square(low);
        let high = self.field_square(high);
        let reduced = self.times_nu(&high);
        [self.xor_rows(&low, &reduced), high].concat()
    }

    fn field_product(&mut self, a: &[Wire], b: &[Wire]) -> Vec<Wire> {
        let b = self.spread(b);
        self.times_spread(a, &b)
    }

    fn times_nu(&mut self, a: &[Wire]) -> Vec<Wire> {
        let nu = (1..=a.len()).map(|place| Wire::constant(place == a.len()));
        self.field_product(a, &Vec::from_iter(nu))
    }

    /// The bits that Karatsuba's method multiplies: those of a₀, of a₁ and of a₀ + a₁.
    fn spread(&mut self, a: &[Wire]) -> Vec<Wire> {
        if a.len() == 1 {
            return a.to_vec();
        }
        let (low, high) = halves(a);
        let sum = self.xor_rows(low, high);
        [low, high, &sum].map(|part| self.spread(part)).concat()
    }

    fn times_spread(&mut self, a: &[Wire], spread: &[Wire]) -> Vec<Wire> {
        let bits = self.spread(a).into_iter().zip(spread);
        let products = Vec::from_iter(bits.map(|(a, &b)| self.and(a, b)));
        self.recombine(&products)
    }

    /// With l = a₀·b₀, h = a₁·b₁ and m = (a₀ + a₁)(b₀ + b₁), the product is l + ν·h + (l + m)·y.
    fn recombine(&mut self, products: &[Wire]) -> Vec<Wire> {
        if products.len() == 1 {
            return products.to_vec();
        }
        let third = products.len() / 3;
        let [low, high, middle] =
            [0, 1, 2].map(|at| self.recombine(&products[at * third..][..third]));
        let reduced = self.times_nu(&high);
        [self.xor_rows(&low, &reduced), self.xor_rows(&low, &middle)].concat()
    }
}
