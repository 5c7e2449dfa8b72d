//! The public sparse matrix A. Each row has ten taps into the secret: one in each eighth, and two anywhere. So no row
//! can cancel to nothing.
//!
//! AES in counter mode, from 0, gives 24 bytes for each row. So any rows can be made without the others, and every
//! address is public.

use std::ops::BitXorAssign;

use bytemuck::{Pod, Zeroable};

use super::parameters::{LARGE, SMALL};
use crate::block::{AES_BATCH, Aes, Block};

const PARTS: usize = 8;
/// Rows whose taps are drawn together. They make whole batches of AES, and stay in the fastest cache.
const ROWS_AT_ONCE: usize = BLOCKS_AT_ONCE * Block::BYTES / size_of::<Taps>();
const BLOCKS_AT_ONCE: usize = 3 * AES_BATCH;

/// One row's. Each is taken modulo the length of what it points into.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Taps {
    in_parts: [u16; PARTS],
    anywhere: [u32; 2],
}

const _: () = assert!(LARGE.secret / PARTS <= 1 << u16::BITS);

pub struct Code(Aes);

impl Code {
    pub fn new(key: Block) -> Code {
        Code(Aes::new(key))
    }

    /// Adds rows of A·`secret` to `outputs`, which are one tree's and start at `first_row`.
    pub fn add_rows<T: Copy + BitXorAssign>(
        &self,
        secret: &[T],
        first_row: usize,
        outputs: &mut [T],
    ) {
        let blocks_for = |rows: usize| rows * size_of::<Taps>() / Block::BYTES;
        let mut counters = [Block::default(); BLOCKS_AT_ONCE];
        let mut stream = [Block::default(); BLOCKS_AT_ONCE];
        for (index, outputs) in outputs.chunks_mut(ROWS_AT_ONCE).enumerate() {
            let counters = &mut counters[..blocks_for(outputs.len())];
            let first = blocks_for(first_row + index * ROWS_AT_ONCE) as u64;
            for (counter, number) in counters.iter_mut().zip(first..) {
                counter.0[0] = number;
            }
            self.0.encrypt(counters, &mut stream);
            let rows = bytemuck::cast_slice(&stream);
            if secret.len() == SMALL.secret {
                add_taps::<T, { SMALL.secret }>(secret, rows, outputs);
            } else {
                add_taps::<T, { LARGE.secret }>(secret, rows, outputs);
            }
        }
    }
}

/// With the length known, a tap takes a mask and a load, and no bounds check.
fn add_taps<T: Copy + BitXorAssign, const LENGTH: usize>(
    secret: &[T],
    rows: &[Taps],
    outputs: &mut [T],
) {
    let secret = &secret[..LENGTH];
    let part_length = LENGTH / PARTS;
    for (output, taps) in outputs.iter_mut().zip(rows) {
        let mut sum = *output;
        for (part, tap) in taps.in_parts.into_iter().enumerate() {
            sum ^= secret[part * part_length + usize::from(tap) % part_length];
        }
        for tap in taps.anywhere {
            sum ^= secret[tap as usize % LENGTH];
        }
        *output = sum;
    }
}
