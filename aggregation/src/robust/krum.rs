//! Multi-Krum. Of n updates, each scores the sum of its squared distances to the n − f − 2 nearest others, and the
//! n − f of the lowest scores are added up. Long updates are compared by their sketches.

use num_bigint::BigInt;
use weft_protocols::machine::Value;

use super::Inputs;
use super::assembly::Assembly;
use crate::ball::Ball;
use crate::stream::Stream;

pub const MAX_CLIENTS: usize = 32;
/// Of all clients together, which one site takes in one request.
pub const MAX_VALUES: usize = 1 << 23;
/// A squared distance between sketches has a relative standard deviation of at most √(2/this).
const SKETCH_WIDTH: usize = 1024;
/// An entry of a sketch is subgaussian, and exceeds so many radii with a probability under 2·e⁻¹²⁸.
const SKETCH_RADII: u64 = 16;

/// A score is at most n·width·(2·bound)², and its key n times that.
pub fn largest_key(ball: &Ball) -> BigInt {
    BigInt::from(2 * SKETCH_RADII * ball.radius()).pow(2) * SKETCH_WIDTH * MAX_CLIENTS.pow(2) * 2
}

pub fn sum(assembly: &mut Assembly, inputs: &Inputs, faulty: usize) -> Value {
    let Inputs { ball, shares, .. } = inputs;
    let clients = shares.len();
    let elements = shares.iter().flat_map(|share| &share.elements).copied();
    let updates = assembly.lift(elements, ball.radius());
    let compared = if ball.length <= SKETCH_WIDTH {
        updates.clone()
    } else {
        assembly.lift(sketches(inputs).into_iter(), SKETCH_RADII * ball.radius())
    };
    let distances = squared_distances(assembly, &compared, clients);
    // The nearest is the update itself.
    let scores = assembly.sum_of_ranks(&distances, clients, 1..clients - faulty - 1);
    let is_chosen = is_among_lowest(assembly, &scores, clients - faulty);
    assembly
        .compiler
        .matrix_product(&is_chosen, &updates, clients)
}

/// Each coordinate is added to a random entry, with a random sign. That is linear, so shares give shares.
fn sketches(
    Inputs {
        ball,
        shares,
        challenge,
        ..
    }: &Inputs,
) -> Vec<u64> {
    let field = ball.field;
    let mut stream = Stream::new(challenge, "sketch", 0);
    let words: &[u16] = bytemuck::cast_slice(stream.bytes(size_of::<u16>() * ball.length));
    let mut sketches = Vec::new();
    for share in *shares {
        let mut by_sign = [0; 2 * SKETCH_WIDTH];
        for (&word, &element) in words.iter().zip(&share.elements) {
            let sum = &mut by_sign[usize::from(word) % (2 * SKETCH_WIDTH)];
            *sum = field.add(*sum, element);
        }
        let (added, subtracted) = by_sign.split_at_mut(SKETCH_WIDTH);
        field.subtract_from(added, subtracted);
        sketches.extend_from_slice(added);
    }
    sketches
}

/// Between each two of `count` rows: ⟨a, a⟩ + ⟨b, b⟩ − 2·⟨a, b⟩.
fn squared_distances(assembly: &mut Assembly, rows: &Value, count: usize) -> Value {
    let width = rows.length / count;
    let transposed = (0..rows.length).map(|at| at % count * width + at / count);
    let columns = assembly.gather(rows, transposed);
    let products = assembly.compiler.matrix_product(rows, &columns, width);
    let pairs = 0..count * count;
    let of_first = assembly.gather(&products, pairs.clone().map(|at| at / count * (count + 1)));
    let of_second = assembly.gather(&products, pairs.map(|at| at % count * (count + 1)));
    let squares = assembly.compiler.add(&of_first, &of_second);
    let twice = assembly.scaled(&products, 2);
    assembly.compiler.subtract(&squares, &twice)
}

/// Exactly `count` of these bits are set, since of equal scores the earlier is lower.
fn is_among_lowest(assembly: &mut Assembly, scores: &Value, count: usize) -> Value {
    let spread = assembly.scaled(scores, scores.length as u64);
    let places = assembly.public(0..scores.length);
    let keys = assembly.compiler.add(&spread, &places);
    let sorted = assembly.sorted(&keys, keys.length);
    let first_left_out = assembly.gather(&sorted, count..count + 1);
    assembly.compiler.less(&keys, &first_left_out)
}
