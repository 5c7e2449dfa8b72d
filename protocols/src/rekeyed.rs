//! AES under a new key for every block or two, which the [label hash](crate::label_hash) needs.
//!
//! A library schedules one key at a time, and each of its steps waits for the last. Here four keys lie side by side in
//! every 128 bits, one word of each, so one AES instruction does all their S-boxes. That takes intrinsics, and the only
//! `unsafe` is in calling them once the processor is known to have them.

#![allow(unsafe_code)]

use crate::block::{Aes, Block};

/// Replaces the block y at place i of each plane by AES(`keys[i]`, y) ⊕ y. Each plane is as long as `keys`.
pub fn compress(keys: &[Block], planes: &mut [&mut [Block]]) {
    #[cfg(target_arch = "x86_64")]
    if aes::hardware_accelerated() {
        if is_x86_feature_detected!("vaes") && is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has the features that the function asks for.
            return unsafe { vaes::compress(keys, planes) };
        }
        if is_x86_feature_detected!("aes") && is_x86_feature_detected!("ssse3") {
            // SAFETY: likewise.
            return unsafe { aes_ni::compress(keys, planes) };
        }
    }
    #[cfg(target_arch = "aarch64")]
    if aes::hardware_accelerated() && std::arch::is_aarch64_feature_detected!("aes") {
        // SAFETY: the processor has the features that the function asks for.
        return unsafe { neon::compress(keys, planes) };
    }
    portable(keys, planes);
}

fn portable(keys: &[Block], planes: &mut [&mut [Block]]) {
    for (at, &key) in keys.iter().enumerate() {
        let aes = Aes::new(key);
        for plane in planes.iter_mut() {
            let block = plane[at];
            aes.compress(&[block], &mut plane[at..=at]);
        }
    }
}

/// Defines `compress` over a `Vector` and the instructions that are in scope.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! side_by_side {
    ($features:literal) => {
        use crate::block::Block;

        /// Enough to hide the latency of an AES instruction.
        const VECTORS: usize = 8;
        const BLOCKS: usize = VECTORS * size_of::<Vector>() / Block::BYTES;
        const ROUND_CONSTANTS: [u32; 10] = [1, 2, 4, 8, 0x10, 0x20, 0x40, 0x80, 0x1b, 0x36];
        /// A shuffle that does RotWord to each word, and undoes the ShiftRows of the last round that follows it.
        const ROTATION: [u8; 16] = [1, 14, 11, 4, 5, 2, 15, 8, 9, 6, 3, 12, 13, 10, 7, 0];

        type Vectors = [Vector; VECTORS];

        #[target_feature(enable = $features)]
        pub fn compress(keys: &[Block], planes: &mut [&mut [Block]]) {
            let mut schedule = bytemuck::Zeroable::zeroed();
            for (index, keys) in keys.chunks(BLOCKS).enumerate() {
                expand(load(keys), &mut schedule);
                for plane in planes.iter_mut() {
                    let blocks = &mut plane[index * BLOCKS..][..keys.len()];
                    store(encrypt_and_add(&schedule, load(blocks)), blocks);
                }
            }
        }

        /// The key expansion of FIPS 197, on the four words of many keys.
        #[inline]
        #[target_feature(enable = $features)]
        fn expand(keys: Vectors, schedule: &mut [Vectors; 11]) {
            let rotation = bytemuck::cast([ROTATION; BLOCKS / VECTORS]);
            schedule[0] = keys;
            let mut words = transpose(keys);
            for (round_keys, constant) in schedule[1..].iter_mut().zip(ROUND_CONSTANTS) {
                let constant = bytemuck::cast([constant; size_of::<Vector>() / 4]);
                for words in words.as_chunks_mut::<4>().0 {
                    words[0] = xor(words[0], last_round(shuffle(words[3], rotation), constant));
                    words[1] = xor(words[1], words[0]);
                    words[2] = xor(words[2], words[1]);
                    words[3] = xor(words[3], words[2]);
                }
                *round_keys = transpose(words);
            }
        }

        /// Of each 4 × 4 words that lie at the same place in four vectors.
        #[inline]
        #[target_feature(enable = $features)]
        fn transpose(mut vectors: Vectors) -> Vectors {
            for four in vectors.as_chunks_mut::<4>().0 {
                let [a, b, c, d] = *four;
                let lows = [zip_low_32(a, b), zip_low_32(c, d)];
                let highs = [zip_high_32(a, b), zip_high_32(c, d)];
                *four = [
                    zip_low_64(lows[0], lows[1]),
                    zip_high_64(lows[0], lows[1]),
                    zip_low_64(highs[0], highs[1]),
                    zip_high_64(highs[0], highs[1]),
                ];
            }
            vectors
        }

        #[inline]
        #[target_feature(enable = $features)]
        fn encrypt_and_add(schedule: &[Vectors; 11], plain: Vectors) -> Vectors {
            let [first, middle @ .., last] = schedule;
            let mut states = plain;
            for at in 0..VECTORS {
                states[at] = xor(states[at], first[at]);
            }
            for round_keys in middle {
                for at in 0..VECTORS {
                    states[at] = round(states[at], round_keys[at]);
                }
            }
            for at in 0..VECTORS {
                states[at] = xor(last_round(states[at], last[at]), plain[at]);
            }
            states
        }

        /// Zeros make up for missing blocks.
        #[inline(always)]
        fn load(blocks: &[Block]) -> Vectors {
            if let Some(&all) = blocks.first_chunk::<BLOCKS>() {
                return bytemuck::cast(all);
            }
            let mut padded = [Block::default(); BLOCKS];
            padded[..blocks.len()].copy_from_slice(blocks);
            bytemuck::cast(padded)
        }

        #[inline(always)]
        fn store(vectors: Vectors, blocks: &mut [Block]) {
            if let Some(all) = blocks.first_chunk_mut::<BLOCKS>() {
                *all = bytemuck::cast(vectors);
                return;
            }
            let padded: [Block; BLOCKS] = bytemuck::cast(vectors);
            blocks.copy_from_slice(&padded[..blocks.len()]);
        }
    };
}

#[cfg(target_arch = "x86_64")]
mod vaes {
    use std::arch::x86_64::{
        __m256i as Vector, _mm256_aesenc_epi128 as round, _mm256_aesenclast_epi128 as last_round,
        _mm256_shuffle_epi8 as shuffle, _mm256_unpackhi_epi32 as zip_high_32,
        _mm256_unpackhi_epi64 as zip_high_64, _mm256_unpacklo_epi32 as zip_low_32,
        _mm256_unpacklo_epi64 as zip_low_64, _mm256_xor_si256 as xor,
    };

    side_by_side!("avx2,vaes");
}

#[cfg(target_arch = "x86_64")]
mod aes_ni {
    use std::arch::x86_64::{
        __m128i as Vector, _mm_aesenc_si128 as round, _mm_aesenclast_si128 as last_round,
        _mm_shuffle_epi8 as shuffle, _mm_unpackhi_epi32 as zip_high_32,
        _mm_unpackhi_epi64 as zip_high_64, _mm_unpacklo_epi32 as zip_low_32,
        _mm_unpacklo_epi64 as zip_low_64, _mm_xor_si128 as xor,
    };

    side_by_side!("aes,ssse3");
}

#[cfg(target_arch = "aarch64")]
mod neon {
    use std::arch::aarch64::{
        uint8x16_t as Vector, vaeseq_u8, vaesmcq_u8, vdupq_n_u8, veorq_u8 as xor,
        vqtbl1q_u8 as shuffle, vzip1q_u32, vzip1q_u64, vzip2q_u32, vzip2q_u64,
    };

    side_by_side!("aes,neon");

    /// Arm's instruction adds its key first, and so gets zero.
    #[inline]
    #[target_feature(enable = "aes,neon")]
    fn last_round(state: Vector, key: Vector) -> Vector {
        xor(vaeseq_u8(state, vdupq_n_u8(0)), key)
    }

    #[inline]
    #[target_feature(enable = "aes,neon")]
    fn round(state: Vector, key: Vector) -> Vector {
        xor(vaesmcq_u8(vaeseq_u8(state, vdupq_n_u8(0))), key)
    }

    macro_rules! on_bytes {
        ($name:ident, $zip:ident) => {
            #[inline]
            #[target_feature(enable = "neon")]
            fn $name(left: Vector, right: Vector) -> Vector {
                bytemuck::cast($zip(bytemuck::cast(left), bytemuck::cast(right)))
            }
        };
    }
    on_bytes!(zip_low_32, vzip1q_u32);
    on_bytes!(zip_high_32, vzip2q_u32);
    on_bytes!(zip_low_64, vzip1q_u64);
    on_bytes!(zip_high_64, vzip2q_u64);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::block::blocks;
    use crate::random::Random;

    fn assert_agrees_with_portable(path: impl Fn(&[Block], &mut [&mut [Block]])) {
        let mut random = Random::new([1; 32]);
        for count in 1..=49 {
            let mut draw = |count| Vec::from_iter(blocks(&random.bytes(Block::BYTES * count)));
            let keys = draw(count);
            let mut wanted = draw(3 * count);
            let mut found = wanted.clone();
            portable(&keys, &mut Vec::from_iter(wanted.chunks_mut(count)));
            path(&keys, &mut Vec::from_iter(found.chunks_mut(count)));
            assert!(found == wanted, "{count} keys");
        }
    }

    #[test]
    fn the_quickest_path_gives_the_portable_bytes() {
        assert_agrees_with_portable(compress);
    }

    #[test]
    #[cfg(target_arch = "x86_64")]
    fn the_path_without_vaes_gives_the_portable_bytes() {
        if is_x86_feature_detected!("aes") && is_x86_feature_detected!("ssse3") {
            // SAFETY: the processor has the features that the function asks for.
            assert_agrees_with_portable(|keys, planes| unsafe { aes_ni::compress(keys, planes) });
        }
    }
}
