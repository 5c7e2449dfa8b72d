//! The field of p⁴ elements, as polynomials in i with i⁴ = 2. A challenge is one of its 2¹²⁷ elements or more.

use crate::field::{Field, MAX_PRODUCTS};

pub const DEGREE: usize = 4;

/// Its coefficients, from the constant one.
pub type Extended = [u64; DEGREE];

pub const ZERO: Extended = [0; DEGREE];

pub fn embed(element: u64) -> Extended {
    [element, 0, 0, 0]
}

/// Each `DEGREE` elements make one.
pub fn grouped(elements: &[u64]) -> &[Extended] {
    elements.as_chunks().0
}

/// A sum of products that has yet to be reduced.
#[derive(Clone, Copy, Default)]
pub struct Products([u128; DEGREE]);

impl Products {
    /// It has room for so many.
    pub const MOST: usize = MAX_PRODUCTS / DEGREE;

    #[inline(always)]
    pub fn add(&mut self, left: &Extended, right: &Extended) {
        for (power, sum) in self.0.iter_mut().enumerate() {
            for (at, &left) in left.iter().enumerate() {
                let right = if at <= power {
                    right[power - at]
                } else {
                    2 * right[DEGREE + power - at]
                };
                *sum += u128::from(left) * u128::from(right);
            }
        }
    }

    /// The same for a `right` of the prime field.
    #[inline(always)]
    pub fn add_multiple(&mut self, left: &Extended, right: u64) {
        for (sum, &left) in self.0.iter_mut().zip(left) {
            *sum += u128::from(left) * u128::from(right);
        }
    }

    #[inline(always)]
    pub fn reduced(self, field: Field) -> Extended {
        let [a, b, c, d] = self.0;
        [
            field.reduce(a),
            field.reduce(b),
            field.reduce(c),
            field.reduce(d),
        ]
    }
}

impl Field {
    pub(crate) fn plus(self, left: Extended, right: Extended) -> Extended {
        std::array::from_fn(|at| self.add(left[at], right[at]))
    }

    pub(crate) fn minus(self, left: Extended, right: Extended) -> Extended {
        std::array::from_fn(|at| self.subtract(left[at], right[at]))
    }

    pub(crate) fn times(self, left: Extended, right: Extended) -> Extended {
        self.short_dot(&[left], &[right])
    }

    pub(crate) fn dot(self, left: &[Extended], right: &[Extended]) -> Extended {
        let parts = left
            .chunks(Products::MOST)
            .zip(right.chunks(Products::MOST));
        parts.fold(ZERO, |sum, (left, right)| {
            self.plus(sum, self.short_dot(left, right))
        })
    }

    /// Of at most [`Products::MOST`] pairs.
    #[inline(always)]
    pub(crate) fn short_dot(self, left: &[Extended], right: &[Extended]) -> Extended {
        let mut sum = Products::default();
        for (left, right) in left.iter().zip(right) {
            sum.add(left, right);
        }
        sum.reduced(self)
    }
}

#[cfg(test)]
mod tests {
    use num_bigint::BigUint;

    use super::*;
    use crate::field::FIELDS;

    fn power(field: Field, base: Extended, exponent: &BigUint) -> Extended {
        (0..exponent.bits()).rev().fold(embed(1), |power, bit| {
            let square = field.times(power, power);
            match exponent.bit(bit) {
                true => field.times(square, base),
                false => square,
            }
        })
    }

    /// By Miller and Rabin, for a p that is 5 modulo 8. These bases decide it below 2⁶⁴.
    fn is_prime(p: u64) -> bool {
        let passes = |base: u64| {
            let root = BigUint::from(base).modpow(&(p / 4).into(), &p.into());
            root == 1_u8.into() || root == (p - 1).into() || root.pow(2) % p == (p - 1).into()
        };
        [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37]
            .into_iter()
            .all(passes)
    }

    /// Rabin's test: i⁴ − 2 is irreducible if i^(p⁴) = i and i^(p²) − i, here −2i, is invertible.
    #[test]
    fn each_is_a_field() {
        let i = [0, 1, 0, 0];
        for field in FIELDS {
            let p = field.modulus();
            assert!(is_prime(p));
            let p = BigUint::from(p);
            assert_eq!(power(field, i, &p.pow(2)), field.minus(ZERO, i));
            let dense = [field.modulus() - 1, 2, 3, field.modulus() / 3];
            assert_eq!(power(field, dense, &(p.pow(4) - 1_u8)), embed(1));
        }
    }
}
