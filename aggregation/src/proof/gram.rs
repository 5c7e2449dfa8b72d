//! One round of the argument for a sum of squares.
//!
//! A vector v is cut into groups of `FOLD`. Its Gram matrix is G = Σ g·gᵀ over the groups, whose trace is ‖v‖². Folding
//! by c puts ⟨c, g⟩ in the place of each group, and leaves a sum of squares of cᵀGc. If G is false, so is that claim,
//! for all but 2 in p⁴ of the c.

use std::iter::once;

use weft_protocols::simd::vectorised;

use crate::extension::{Extended, Products, ZERO};
use crate::field::Field;

/// A larger one costs the prover more products, and a smaller one more rounds.
pub const FOLD: usize = 8;
/// Two folds leave one number of a block of so many.
pub const BLOCK: usize = FOLD * FOLD;
/// A Gram matrix is given by its lower triangle, row by row.
pub const ENTRIES: usize = FOLD * (FOLD + 1) / 2;
/// They stay in the processor's first cache while each entry is summed.
const GROUPS_AT_ONCE: usize = 128;

type Square = [[i64; FOLD]; FOLD];

fn entries() -> impl Iterator<Item = (usize, usize)> {
    (0..FOLD).flat_map(|row| (0..=row).map(move |column| (row, column)))
}

/// The last is padded with zeros.
#[inline(always)]
fn for_each_group<T: Copy + Default>(vector: &[T], mut take: impl FnMut(&[T; FOLD])) {
    let (groups, rest) = vector.as_chunks();
    groups.iter().for_each(&mut take);
    if !rest.is_empty() {
        let mut last = [T::default(); FOLD];
        last[..rest.len()].copy_from_slice(rest);
        take(&last);
    }
}

/// Σ g·hᵀ over pairs of groups. Within the ball no entry exceeds B, and outside it the proof is to fail anyway.
#[inline(always)]
fn add_products<'a>(sums: &mut Square, pairs: impl Iterator<Item = [&'a [i32; FOLD]; 2]> + Clone) {
    // Half of the rows at a time fit the processor's registers.
    for (half, sums) in sums
        .as_chunks_mut::<{ FOLD / 2 }>()
        .0
        .iter_mut()
        .enumerate()
    {
        let mut rows = *sums;
        for [left, right] in pairs.clone() {
            for (row, &value) in rows.iter_mut().zip(&left[half * FOLD / 2..]) {
                for (entry, &other) in row.iter_mut().zip(right) {
                    *entry = entry.wrapping_add(i64::from(value) * i64::from(other));
                }
            }
        }
        *sums = rows;
    }
}

fn residue(field: Field, entry: i64) -> u64 {
    entry.rem_euclid(field.modulus() as i64) as u64
}

pub fn of_integers(field: Field, vector: &[i32]) -> Vec<u64> {
    let (groups, rest) = vector.as_chunks();
    let mut gram = Square::default();
    vectorised(
        #[inline(always)]
        || add_products(&mut gram, groups.iter().map(|group| [group, group])),
    );
    for_each_group(rest, |last| add_products(&mut gram, once([last, last])));
    entries()
        .map(|(row, column)| residue(field, gram[row][column]))
        .collect()
}

/// That of whole blocks of integers once they are folded by c. Each entry is cᵀSc for a square S of sums of products of
/// integers, which cost far less than products in the extension.
pub fn of_folded_blocks(field: Field, blocks: &[i32], c: &[Extended]) -> Vec<Extended> {
    let (blocks, _) = blocks.as_chunks::<FOLD>().0.as_chunks::<FOLD>();
    let mut squares = [Square::default(); ENTRIES];
    vectorised(
        #[inline(always)]
        || {
            for part in blocks.chunks(GROUPS_AT_ONCE) {
                for (square, (row, column)) in squares.iter_mut().zip(entries()) {
                    add_products(
                        square,
                        part.iter().map(|block| [&block[row], &block[column]]),
                    );
                }
            }
        },
    );
    let weights = both_folds(field, c, c);
    let entry = |square: &Square| {
        let residues = square.as_flattened().iter().map(|&it| residue(field, it));
        weighted_sum(field, &weights, &Vec::from_iter(residues))
    };
    squares.iter().map(entry).collect()
}

pub fn of_extended(field: Field, vector: &[Extended]) -> Vec<Extended> {
    let mut gram = vec![ZERO; ENTRIES];
    for part in vector.chunks(FOLD * GROUPS_AT_ONCE) {
        for (entry, (row, column)) in gram.iter_mut().zip(entries()) {
            let mut sum = Products::default();
            for_each_group(part, |group| sum.add(&group[row], &group[column]));
            *entry = field.plus(*entry, sum.reduced(field));
        }
    }
    gram
}

/// Entry l is the sum of the squares in place l of each group.
pub fn diagonal<T: Copy>(gram: &[T]) -> impl Iterator<Item = T> {
    let is_square = |((row, column), &entry)| (row == column).then_some(entry);
    entries().zip(gram).filter_map(is_square)
}

pub fn trace(field: Field, gram: &[Extended]) -> Extended {
    diagonal(gram).fold(ZERO, |sum, entry| field.plus(sum, entry))
}

/// cᵀGc.
pub fn folded_claim(field: Field, gram: &[Extended], c: &[Extended]) -> Extended {
    let weight = |(row, column): (usize, usize)| {
        let product = field.times(c[row], c[column]);
        field.plus(product, if row == column { ZERO } else { product })
    };
    field.dot(&Vec::from_iter(entries().map(weight)), gram)
}

/// Appends the folding of a chunk of the prime field's elements.
pub fn fold_chunk(field: Field, chunk: &[u64], c: &[Extended], folded: &mut Vec<Extended>) {
    for_each_group(chunk, |group| folded.push(weighted_sum(field, c, group)));
}

/// Appends the folding of each whole block of a chunk by [`both_folds`]. Returns what is left over.
pub fn fold_blocks<'a>(
    field: Field,
    chunk: &'a [u64],
    both: &[Extended],
    folded: &mut Vec<Extended>,
) -> &'a [u64] {
    let (blocks, rest) = chunk.as_chunks::<BLOCK>();
    folded.extend(blocks.iter().map(|block| weighted_sum(field, both, block)));
    rest
}

#[inline(always)]
fn weighted_sum(field: Field, weights: &[Extended], elements: &[u64]) -> Extended {
    let mut sum = Products::default();
    for (weight, &element) in weights.iter().zip(elements) {
        sum.add_multiple(weight, element);
    }
    sum.reduced(field)
}

/// The weights that fold a block by `first` and then by `second`, at once.
pub fn both_folds(field: Field, first: &[Extended], second: &[Extended]) -> Vec<Extended> {
    let times_first = |&outer| first.iter().map(move |&inner| field.times(outer, inner));
    second.iter().flat_map(times_first).collect()
}

pub fn fold(field: Field, vector: &[Extended], c: &[Extended]) -> Vec<Extended> {
    let folded = |group| field.short_dot(c, group);
    vector.chunks(FOLD).map(folded).collect()
}
