//! One round of the argument for a sum of squares.
//!
//! A vector v is cut into groups of `FOLD`. Its Gram matrix is G = Σ g·gᵀ over the groups, whose trace is ‖v‖². Folding
//! by c puts ⟨c, g⟩ in the place of each group, and leaves a sum of squares of cᵀGc. If G is false, so is that claim,
//! for all but 2 in p⁴ of the c.

use weft_protocols::simd::vectorised;

use crate::extension::{Extended, Products, ZERO};
use crate::field::Field;

/// A larger one costs the prover more products, and a smaller one more rounds.
pub const FOLD: usize = 8;
/// A Gram matrix is given by its lower triangle, row by row.
pub const ENTRIES: usize = FOLD * (FOLD + 1) / 2;
/// They stay in the processor's first cache while each entry is summed.
const GROUPS_AT_ONCE: usize = 128;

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

/// Within the ball no entry exceeds B, and outside it the proof is to fail anyway.
pub fn of_integers(field: Field, vector: &[i32]) -> Vec<u64> {
    let mut gram = [[0_i64; FOLD]; FOLD];
    vectorised(
        #[inline(always)]
        || {
            for_each_group(
                vector,
                #[inline(always)]
                |group| {
                    for (row, &value) in gram.iter_mut().zip(group) {
                        for (entry, &other) in row.iter_mut().zip(group) {
                            *entry = entry.wrapping_add(i64::from(value) * i64::from(other));
                        }
                    }
                },
            );
        },
    );
    let residue = |entry: i64| entry.rem_euclid(field.modulus() as i64) as u64;
    entries()
        .map(|(row, column)| residue(gram[row][column]))
        .collect()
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

#[inline(always)]
pub fn weighted_sum(field: Field, weights: &[Extended], elements: &[u64]) -> Extended {
    let mut sum = Products::default();
    for (weight, &element) in weights.iter().zip(elements) {
        sum.add_multiple(weight, element);
    }
    sum.reduced(field)
}

/// The weights that fold a group of groups by `first` and then by `second`, at once.
pub fn both_folds(field: Field, first: &[Extended], second: &[Extended]) -> Vec<Extended> {
    let times_first = |&outer| first.iter().map(move |&inner| field.times(outer, inner));
    second.iter().flat_map(times_first).collect()
}

pub fn fold(field: Field, vector: &[Extended], c: &[Extended]) -> Vec<Extended> {
    let folded = |group| field.short_dot(c, group);
    vector.chunks(FOLD).map(folded).collect()
}
