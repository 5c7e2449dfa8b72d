//! Several hashed columns in one digest.
//!
//! With a stride of k, a ciphertext has x at every k-th coefficient and zeros between. Column c of a digest is at the
//! coefficients c, c + k, …. X^c times the ciphertext encrypts x at those places, under X^c·s, so it gives that column's
//! inner product. Digests are then k times fewer, and ciphertexts k times longer.

use serde::{Deserialize, Serialize};

use super::residues::DEGREE;

/// A power of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stride(usize);

impl Default for Stride {
    fn default() -> Stride {
        Stride::ONE
    }
}

impl Stride {
    pub const ONE: Stride = Stride(1);

    /// Each product costs its stride in work, so beyond these the work would outweigh any bytes.
    pub fn all() -> impl Iterator<Item = Stride> {
        (0..=6).map(|exponent| Stride(1 << exponent))
    }

    /// In a digest.
    pub fn columns(self) -> usize {
        self.0
    }

    /// Of a column, in one block.
    pub fn slots(self) -> usize {
        DEGREE / self.0
    }

    /// The coefficients that a column of so many slots takes. Only a whole block can be multiplied by X^c.
    pub fn length(self, slots: usize) -> usize {
        match self {
            Stride::ONE => slots,
            _ => slots.div_ceil(self.slots()) * DEGREE,
        }
    }

    /// The block that has some columns' values, of which each has at most [`Stride::slots`].
    pub fn interleave<T: Copy + Default>(self, columns: &[&[T]]) -> Vec<T> {
        let slots = columns.first().map_or(0, |column| column.len());
        let mut block = vec![T::default(); self.length(slots)];
        for (first, column) in columns.iter().enumerate() {
            for (place, &value) in block[first..].iter_mut().step_by(self.0).zip(*column) {
                *place = value;
            }
        }
        block
    }
}
