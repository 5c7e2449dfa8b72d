//! From floats to a point of the ball. Floats choose the point, but integers decide that it is inside.

use weft_protocols::random::Seed;
use weft_protocols::simd::vectorised;

use crate::CHUNK;
use crate::ball::Ball;
use crate::stream::Stream;

/// Adding it to a float leaves the nearest integer in the low bits, which unlike a cast is vectorised.
const TO_NEAREST: f64 = (3_u64 << 51) as f64;
/// Sums of products that run side by side.
const LANES: usize = 16;

/// Consecutive coordinates that are clipped together.
#[derive(Clone, Copy, Debug)]
pub struct Layer {
    pub length: usize,
    pub clip: f64,
}

/// The most that the norm of a clipped update can be.
pub fn total_clip(layers: &[Layer]) -> f64 {
    let squares = layers.iter().map(|layer| layer.clip * layer.clip);
    squares.sum::<f64>().sqrt()
}

/// What one step of the integers stands for.
pub fn step(ball: &Ball, layers: &[Layer]) -> f64 {
    total_clip(layers) / ball.usable_radius()
}

/// Each layer's part of `update`, which they must cover.
pub(crate) fn split<'a, T>(
    layers: &'a [Layer],
    mut update: &'a mut [T],
) -> impl Iterator<Item = (&'a Layer, &'a mut [T])> {
    let part = move |layer: &'a Layer| Some((layer, update.split_off_mut(..layer.length)?));
    layers.iter().map_while(part)
}

/// Clips each layer, and rounds without bias.
///
/// An update that is not finite gives zeros, after the same work: a refusal would show which model breaks on the data.
pub fn round(ball: &Ball, layers: &[Layer], mut update: Vec<f32>, seed: &Seed) -> Vec<i32> {
    let mut coins = Stream::new(seed, "rounding", 0);
    let step = step(ball, layers);
    let mut is_finite = true;
    for (layer, values) in split(layers, &mut update) {
        let norm = norm(values);
        is_finite &= norm.is_finite();
        let scale = (layer.clip / norm).min(1.0) / step;
        for chunk in values.chunks_mut(CHUNK) {
            let coins = bytemuck::cast_slice(coins.bytes(size_of::<u16>() * chunk.len()));
            round_in_place(bytemuck::cast_slice_mut(chunk), scale, coins);
        }
    }
    let mut rounded: Vec<i32> = bytemuck::cast_vec(update);
    let keep = -i32::from(is_finite & ball.contains(&rounded));
    rounded.iter_mut().for_each(|value| *value &= keep);
    rounded
}

/// The bits of each float become those of the integer nearest to scale·float + u, for u uniform within ±½.
fn round_in_place(words: &mut [u32], scale: f64, coins: &[i16]) {
    vectorised(
        #[inline(always)]
        || {
            for (word, &coin) in words.iter_mut().zip(coins) {
                let u = (f64::from(coin) + 0.5) / f64::from(1 << i16::BITS);
                let value = f64::from(f32::from_bits(*word)) * scale + u;
                *word = (value + TO_NEAREST).to_bits() as u32;
            }
        },
    );
}

pub fn norm(values: &[f32]) -> f64 {
    dot(values, values).sqrt()
}

pub(crate) fn dot(left: &[f32], right: &[f32]) -> f64 {
    vectorised(
        #[inline(always)]
        || {
            let mut sums = [0.0; LANES];
            let mut add = |left: &[f32], right: &[f32]| {
                for ((sum, &left), &right) in sums.iter_mut().zip(left).zip(right) {
                    *sum += f64::from(left) * f64::from(right);
                }
            };
            let (left_groups, left_rest) = left.as_chunks::<LANES>();
            let (right_groups, right_rest) = right.as_chunks::<LANES>();
            for (left, right) in left_groups.iter().zip(right_groups) {
                add(left, right);
            }
            add(left_rest, right_rest);
            sums.iter().sum()
        },
    )
}
