//! Integers modulo a prime of 4 to 7 bytes. An element is its least residue, as a `u64`.

use serde::{Deserialize, Serialize};
use weft_protocols::simd::vectorised;

use crate::CHUNK;

/// Its modulus is 2^bits − `gap`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    bytes: usize,
    gap: u64,
}

/// For each width, the largest prime that is 5 modulo 8, so that i⁴ − 2 is irreducible.
pub const FIELDS: [Field; 4] = [
    Field { bytes: 4, gap: 99 },
    Field { bytes: 5, gap: 195 },
    Field { bytes: 6, gap: 59 },
    Field { bytes: 7, gap: 27 },
];

/// A sum may have so many products, or their doubles, when it is reduced.
pub(crate) const MAX_PRODUCTS: usize = 1 << 12;

impl Field {
    pub fn bytes(self) -> usize {
        self.bytes
    }

    #[inline(always)]
    pub(crate) fn bits(self) -> u32 {
        8 * self.bytes as u32
    }

    #[inline(always)]
    pub fn modulus(self) -> u64 {
        (1 << self.bits()) - self.gap
    }

    #[inline(always)]
    pub fn add(self, left: u64, right: u64) -> u64 {
        self.of_integer((left + right) as i64 - self.modulus() as i64)
    }

    #[inline(always)]
    pub fn subtract(self, left: u64, right: u64) -> u64 {
        self.of_integer(left as i64 - right as i64)
    }

    /// Of a sum of at most `MAX_PRODUCTS` products, without a division: 2^bits is congruent to the gap.
    #[inline(always)]
    pub(crate) fn reduce(self, wide: u128) -> u64 {
        let bits = self.bits() % u64::BITS;
        let low_bits = (1 << bits) - 1;
        // Each line takes off all but 8 of the field's bits, so the last leaves less than twice the modulus.
        let once = (wide >> bits) * u128::from(self.gap) + u128::from(wide as u64 & low_bits);
        let twice = (once >> bits) as u64 * self.gap + (once as u64 & low_bits);
        self.subtract(twice, self.modulus())
    }

    /// For −p ≤ `integer` < p.
    #[inline(always)]
    pub fn of_integer(self, integer: i64) -> u64 {
        let if_negative = (integer >> (i64::BITS - 1)) & self.modulus() as i64;
        (integer + if_negative) as u64
    }

    /// The residue that is nearest to zero.
    #[inline(always)]
    pub fn centred(self, element: u64) -> i64 {
        let is_negative = element > self.modulus() / 2;
        element as i64 - i64::from(is_negative) * self.modulus() as i64
    }

    /// Appends each in little-endian order.
    pub fn encode(self, elements: &[u64], bytes: &mut Vec<u8>) {
        vectorised(
            #[inline(always)]
            || match self.bytes {
                4 => append_words::<4>(elements, bytes),
                5 => append_words::<5>(elements, bytes),
                6 => append_words::<6>(elements, bytes),
                _ => append_words::<7>(elements, bytes),
            },
        );
    }

    /// None unless the bytes are whole elements.
    pub fn decode(self, bytes: &[u8]) -> Option<Vec<u64>> {
        let words = self.words(bytes);
        (bytes.len().is_multiple_of(self.bytes) && self.has_all(&words)).then_some(words)
    }

    /// As [`Field::decode`] would find, without the memory.
    pub(crate) fn encodes_elements(self, bytes: &[u8]) -> bool {
        let mut chunks = bytes.chunks(self.bytes * CHUNK);
        chunks.all(|chunk| self.decode(chunk).is_some())
    }

    /// Integers of an element's width, which may be too large.
    pub(crate) fn words(self, bytes: &[u8]) -> Vec<u64> {
        vectorised(
            #[inline(always)]
            || match self.bytes {
                4 => words::<4>(bytes),
                5 => words::<5>(bytes),
                6 => words::<6>(bytes),
                _ => words::<7>(bytes),
            },
        )
    }

    pub(crate) fn has_all(self, words: &[u64]) -> bool {
        // Unlike `all`, this is vectorised: a word that is too large carries into the next byte.
        let carries = vectorised(
            #[inline(always)]
            || words.iter().fold(0, |all, word| all | (word + self.gap)),
        );
        carries >> self.bits() == 0
    }

    /// Element by element.
    pub(crate) fn add_to(self, sums: &mut [u64], addends: &[u64]) {
        vectorised(
            #[inline(always)]
            || {
                for (sum, &addend) in sums.iter_mut().zip(addends) {
                    *sum = self.add(*sum, addend);
                }
            },
        );
    }

    /// Element by element.
    pub(crate) fn subtract_from(self, values: &mut [u64], masks: &[u64]) {
        vectorised(
            #[inline(always)]
            || {
                for (value, &mask) in values.iter_mut().zip(masks) {
                    *value = self.subtract(*value, mask);
                }
            },
        );
    }
}

#[inline(always)]
fn words<const BYTES: usize>(bytes: &[u8]) -> Vec<u64> {
    let (encoded, _) = bytes.as_chunks::<BYTES>();
    let mut words = vec![0; encoded.len()];
    for (word, encoded) in words.iter_mut().zip(encoded) {
        let mut padded = [0; size_of::<u64>()];
        padded[..BYTES].copy_from_slice(encoded);
        *word = u64::from_le_bytes(padded);
    }
    words
}

#[inline(always)]
fn append_words<const BYTES: usize>(words: &[u64], bytes: &mut Vec<u8>) {
    let start = bytes.len();
    bytes.resize(start + BYTES * words.len(), 0);
    let (places, _) = bytes[start..].as_chunks_mut::<BYTES>();
    for (place, word) in places.iter_mut().zip(words) {
        place.copy_from_slice(&word.to_le_bytes()[..BYTES]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_sums_reduce_as_a_division_does() {
        for field in FIELDS {
            let p = u128::from(field.modulus());
            let largest = 2 * MAX_PRODUCTS as u128 * (p - 1).pow(2);
            let powers = (0..=largest.ilog2()).map(|bits| (1 << bits) - 1);
            for wide in powers.chain([p - 1, p, p * p - 1, p * p, largest]) {
                assert_eq!(u128::from(field.reduce(wide)), wide % p, "{wide}");
            }
        }
    }
}
