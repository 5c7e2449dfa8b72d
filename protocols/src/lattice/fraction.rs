//! Numbers modulo q as fractions of q. That is how they are sent, and where inner products are taken.

use std::num::Wrapping;

use serde::{Deserialize, Serialize};

use crate::bits::{BitReader, BitWriter};
use crate::ring::Word;
use crate::{Error, Result};

/// A real number modulo 1, in units of 2^−128.
pub type Fraction = Wrapping<u128>;

pub(super) const FRACTION_BITS: usize = u128::BITS as usize;

/// Over as many entries as both have.
pub fn dot(fractions: &[Fraction], integers: &[i64]) -> Fraction {
    let product = |(fraction, &integer): (&Fraction, &i64)| {
        fraction * Wrapping(i128::from(integer).cast_unsigned())
    };
    fractions.iter().zip(integers).map(product).sum()
}

/// ⟨X^`shift`·f, y⟩ for two blocks. The coefficients that pass X^N come round negated.
pub fn dot_shifted(fractions: &[Fraction], integers: &[i64], shift: usize) -> Fraction {
    let (moved, wrapped) = fractions.split_at(fractions.len() - shift);
    dot(moved, &integers[shift..]) - dot(wrapped, integers)
}

/// How some fractions are sent: each is rounded to the nearest multiple of 2^−`bits`, and they lie end to end.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Packing {
    pub(super) values: usize,
    bits: usize,
    /// The lowest so many of those are sent.
    sent_bits: usize,
}

impl Packing {
    pub(super) fn new(values: usize, bits: usize) -> Packing {
        Packing {
            values,
            bits,
            sent_bits: bits,
        }
    }

    /// Each fraction then comes modulo 2^−`bits`, and so does its product with an integer.
    pub fn without_top(self, bits: usize) -> Packing {
        Packing {
            sent_bits: self.bits - bits,
            ..self
        }
    }

    pub fn bytes(self) -> usize {
        (self.values * self.sent_bits).div_ceil(8)
    }

    pub(super) fn pack(self, fractions: impl Iterator<Item = Fraction>) -> Vec<u8> {
        let dropped = FRACTION_BITS - self.bits;
        let half = Wrapping(1 << (dropped - 1));
        let mut writer = BitWriter::default();
        for fraction in fractions.take(self.values) {
            ((fraction + half).0 >> dropped).write(&mut writer, self.sent_bits);
        }
        writer.finish()
    }

    /// Refuses any other length, and a last byte whose spare bits are not zero.
    pub fn unpack(self, bytes: &[u8]) -> Result<Vec<Fraction>> {
        if bytes.len() != self.bytes() {
            return Err(Error::Peer("a lattice message has the wrong length"));
        }
        let dropped = FRACTION_BITS - self.bits;
        let mut reader = BitReader::new(bytes);
        let next = |_| Wrapping(u128::read(&mut reader, self.sent_bits) << dropped);
        let fractions = (0..self.values).map(next).collect();
        if reader.take(u8::BITS as usize) != 0 {
            return Err(Error::Peer("a lattice message has spare bits set"));
        }
        Ok(fractions)
    }
}
