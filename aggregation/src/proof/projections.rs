//! ⟨Z, x⟩ for public random vectors Z, each of whose entries is one random bit less another.
//!
//! A long x is dealt into lanes, coordinate by coordinate, and each lane is projected on the same vectors. One random
//! entry and one vector instruction then serve all lanes, for a proof that has more ranges.

use weft_protocols::random::Seed;
use weft_protocols::simd::vectorised;

use super::gram::FOLD;
use crate::ball::Ball;
use crate::field::Field;
use crate::stream::Stream;

/// A lane whose squared norm wraps round passes each at most half of the time.
pub const PROJECTIONS: usize = 80;
/// A random byte has a coordinate's entries in so many vectors.
const IN_A_BYTE: usize = 4;
const BYTE_VALUES: usize = 1 << u8::BITS;
/// From this length on, the lanes' ranges add under 2% to an upload.
const LEAST_DEALT: usize = 1 << 19;
/// Elements are summed in limbs of so many bits, of which a `u64` holds a whole lane.
const LIMB_BITS: u32 = 40;

impl Ball {
    pub(super) fn lanes(&self) -> usize {
        if self.length < LEAST_DEALT { 1 } else { FOLD }
    }
}

pub struct Projections {
    field: Field,
    lanes: usize,
    entries: Stream,
    /// For each limb, each four vectors, each value of their byte and each lane: the sum of those coordinates.
    by_byte: Vec<Vec<u64>>,
}

impl Projections {
    pub fn new(ball: &Ball, challenge: &Seed) -> Projections {
        let limbs = ball.field.bits().div_ceil(LIMB_BITS) as usize;
        let sums = PROJECTIONS / IN_A_BYTE * BYTE_VALUES * ball.lanes();
        Projections {
            field: ball.field,
            lanes: ball.lanes(),
            entries: Stream::new(challenge, "projections", 0),
            by_byte: vec![vec![0; sums]; limbs],
        }
    }

    /// Takes the next chunk of x. Only the last may end in the middle of the lanes.
    pub fn add(&mut self, mut chunk: Vec<u64>) {
        let places = chunk.len().div_ceil(self.lanes);
        chunk.resize(places * self.lanes, 0);
        let bytes = self.entries.bytes(PROJECTIONS / IN_A_BYTE * places);
        let add = match self.lanes {
            1 => add_by_byte::<1>,
            _ => add_by_byte::<FOLD>,
        };
        if let [_, high] = &mut self.by_byte[..] {
            let high_limbs = Vec::from_iter(chunk.iter().map(|element| element >> LIMB_BITS));
            add(high, bytes, &high_limbs);
            chunk
                .iter_mut()
                .for_each(|element| *element %= 1 << LIMB_BITS);
        }
        add(&mut self.by_byte[0], bytes, &chunk);
    }

    /// For each lane, those on each vector.
    pub fn finish(self) -> Vec<u64> {
        let field = self.field;
        let mut projections = Vec::new();
        for lane in 0..self.lanes {
            for four in 0..PROJECTIONS / IN_A_BYTE {
                let mut sums = [0_u128; u8::BITS as usize];
                for (limb, by_byte) in self.by_byte.iter().enumerate() {
                    let sum_of = |byte| by_byte[(four * BYTE_VALUES + byte) * self.lanes + lane];
                    for (sum, part) in sums.iter_mut().zip(by_bit(std::array::from_fn(sum_of))) {
                        *sum += u128::from(part) << (limb as u32 * LIMB_BITS);
                    }
                }
                let difference =
                    |bits: &[u128]| field.subtract(field.reduce(bits[0]), field.reduce(bits[1]));
                projections.extend(sums.chunks(2).map(difference));
            }
        }
        projections
    }
}

/// Adding up the coordinates by their byte takes one addition for four vectors.
fn add_by_byte<const LANES: usize>(by_byte: &mut [u64], bytes: &[u8], limbs: &[u64]) {
    let (groups, _) = limbs.as_chunks::<LANES>();
    let (tables, _) = by_byte
        .as_chunks_mut::<LANES>()
        .0
        .as_chunks_mut::<BYTE_VALUES>();
    vectorised(
        #[inline(always)]
        || {
            for (table, bytes) in tables.iter_mut().zip(bytes.chunks(groups.len())) {
                for (&byte, group) in bytes.iter().zip(groups) {
                    let sums = &mut table[usize::from(byte)];
                    *sums = std::array::from_fn(|lane| sums[lane] + group[lane]);
                }
            }
        },
    );
}

/// For each bit, the sum over the bytes that have it set.
fn by_bit(mut by_byte: [u64; BYTE_VALUES]) -> [u64; u8::BITS as usize] {
    let mut sums = [0; _];
    for (bit, sum) in sums.iter_mut().enumerate().rev() {
        let (clear, set) = by_byte[..2 << bit].split_at_mut(1 << bit);
        for (clear, set) in clear.iter_mut().zip(set) {
            *sum += *set;
            *clear += *set;
        }
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Prover and verifiers would agree on any linear map, so only this shows that it is the right one.
    #[test]
    fn they_are_the_plain_inner_products() {
        for ball in [100, LEAST_DEALT]
            .into_iter()
            .flat_map(|length| Ball::each(length, 72))
        {
            let (field, lanes) = (ball.field, ball.lanes());
            let x = Stream::new(&[1; 32], "x", 0).elements(field, 1001);
            let mut projections = Projections::new(&ball, &[2; 32]);
            projections.add(x.clone());
            let places = x.len().div_ceil(lanes);
            let mut entries = Stream::new(&[2; 32], "projections", 0);
            let bytes = entries.bytes(PROJECTIONS / IN_A_BYTE * places);
            for (at, sum) in projections.finish().into_iter().enumerate() {
                let (lane, vector) = (at / PROJECTIONS, at % PROJECTIONS);
                let term = |(&byte, &x): (&u8, &u64)| {
                    let bits = i128::from(byte >> (2 * (vector % IN_A_BYTE)));
                    ((bits & 1) - (bits >> 1 & 1)) * i128::from(x)
                };
                let of_lane = x[lane..].iter().step_by(lanes);
                let terms = bytes[vector / IN_A_BYTE * places..]
                    .iter()
                    .zip(of_lane)
                    .map(term);
                let wanted = terms.sum::<i128>().rem_euclid(field.modulus().into());
                assert_eq!(i128::from(sum), wanted);
            }
        }
    }
}
