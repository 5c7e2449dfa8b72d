//! 128-bit blocks, and AES over batches of them.

use std::ops::{BitXor, BitXorAssign};

use aes::Aes128Enc;
use aes::cipher::{BlockCipherEncrypt, KeyInit};
use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

#[cfg(target_endian = "big")]
compile_error!("blocks and words are sent and stored in memory order, which must be little-endian");

/// Blocks for each call of AES: a multiple of the 8 and 30 that its x86 backends take at once.
pub const AES_BATCH: usize = 120;

#[derive(Clone, Copy, Default, PartialEq, Eq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C, align(16))]
pub struct Block(pub [u64; 2]);

impl Block {
    pub const BYTES: usize = 16;

    #[inline(always)]
    pub fn from_bytes(bytes: &[u8; 16]) -> Block {
        bytemuck::pod_read_unaligned(bytes)
    }

    pub fn to_bytes(self) -> [u8; 16] {
        bytemuck::cast(self)
    }

    #[inline(always)]
    pub fn bit(self, index: usize) -> bool {
        self.0[index / 64] >> (index % 64) & 1 == 1
    }

    /// The point-and-permute bit of a label.
    #[inline(always)]
    pub fn colour(self) -> bool {
        self.bit(0)
    }

    /// The same but for its colour.
    #[inline(always)]
    pub fn with_colour(self, colour: bool) -> Block {
        Block([self.0[0] & !1 | u64::from(colour), self.0[1]])
    }

    /// Of this label and this label ⊕ `delta`, the one whose colour is 0.
    #[inline(always)]
    pub fn of_colour_zero(self, delta: Block) -> Block {
        self ^ delta.times(self.colour())
    }

    /// σ: a linear map such that both σ(x) and σ(x) ⊕ x are permutations.
    #[inline(always)]
    pub fn sigma(self) -> Block {
        let Block([low, high]) = self;
        Block([high, high ^ low])
    }

    /// This block if `bit`, else zero, without a branch.
    #[inline(always)]
    pub fn times(self, bit: bool) -> Block {
        let mask = u64::from(bit).wrapping_neg();
        Block([self.0[0] & mask, self.0[1] & mask])
    }
}

impl BitXor for Block {
    type Output = Block;

    #[inline(always)]
    fn bitxor(self, other: Block) -> Block {
        Block([self.0[0] ^ other.0[0], self.0[1] ^ other.0[1]])
    }
}

impl BitXorAssign for Block {
    #[inline(always)]
    fn bitxor_assign(&mut self, other: Block) {
        *self = *self ^ other;
    }
}

/// The blocks in a message.
#[inline(always)]
pub fn blocks(bytes: &[u8]) -> impl Iterator<Item = Block> {
    bytes.as_chunks().0.iter().map(Block::from_bytes)
}

pub struct Aes(Aes128Enc);

impl Aes {
    pub fn new(key: Block) -> Aes {
        Aes(Aes128Enc::new(&key.to_bytes().into()))
    }

    /// Encrypts as many blocks as both slices have.
    pub fn encrypt(&self, input: &[Block], output: &mut [Block]) {
        let count = input.len().min(output.len());
        let input = aes::Block::cast_slice_from_core(bytemuck::cast_slice(&input[..count]));
        let output =
            aes::Block::cast_slice_from_core_mut(bytemuck::cast_slice_mut(&mut output[..count]));
        self.0
            .encrypt_blocks_b2b(input, output)
            .expect("the slices were cut to one length");
    }

    /// As `encrypt`, with each input added to its output.
    #[inline]
    pub fn compress(&self, input: &[Block], output: &mut [Block]) {
        self.encrypt(input, output);
        let outputs = bytemuck::cast_slice_mut::<Block, u64>(output).iter_mut();
        for (output, input) in outputs.zip(bytemuck::cast_slice::<Block, u64>(input)) {
            *output ^= input;
        }
    }
}
