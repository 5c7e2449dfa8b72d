//! Transposes a bit matrix of 128 columns, by swapping ever smaller squares in whole vectors.

use super::COLUMNS;
use crate::block::Block;
use crate::simd::vectorised;

/// Blocks of each column in a tile: one cache line.
const TILE: usize = 4;
type Line = [u64; 2 * TILE];

/// The first `rows` rows of `matrix`, which lies column after column.
pub fn transpose(matrix: &[Block], rows: usize) -> Vec<Block> {
    vectorised(
        #[inline(always)]
        || portable(matrix, rows),
    )
}

#[inline(always)]
fn portable(matrix: &[Block], rows: usize) -> Vec<Block> {
    let height = matrix.len() / COLUMNS;
    let mut transposed: Vec<Block> = bytemuck::zeroed_vec(rows.next_multiple_of(COLUMNS * TILE));
    let mut tile = [Line::default(); COLUMNS];
    for (index, output) in transposed.chunks_exact_mut(COLUMNS * TILE).enumerate() {
        for (line, column) in tile.iter_mut().zip(matrix.chunks_exact(height)) {
            let rest = &column[index * TILE..];
            match rest.first_chunk::<TILE>() {
                Some(blocks) => *line = bytemuck::cast(*blocks),
                None => line[..2 * rest.len()].copy_from_slice(bytemuck::cast_slice(rest)),
            }
        }
        swap_squares::<32>(&mut tile);
        swap_squares::<16>(&mut tile);
        swap_squares::<8>(&mut tile);
        swap_squares::<4>(&mut tile);
        swap_squares::<2>(&mut tile);
        swap_squares::<1>(&mut tile);
        for bit in 0..64 {
            for word in 0..2 * TILE {
                output[64 * word + bit] = Block([tile[bit][word], tile[64 + bit][word]]);
            }
        }
    }
    transposed.truncate(rows);
    transposed
}

/// In every square of side `2·SIDE`, exchanges the two off-diagonal squares of side `SIDE`.
#[inline(always)]
fn swap_squares<const SIDE: usize>(tile: &mut [Line; COLUMNS]) {
    let low_halves = u64::MAX / ((1 << SIDE) + 1);
    for lines in tile.chunks_exact_mut(2 * SIDE) {
        let (upper, lower) = lines.split_at_mut(SIDE);
        for (upper, lower) in upper.as_flattened_mut().iter_mut().zip(lower.as_flattened_mut()) {
            let change = (*upper >> SIDE ^ *lower) & low_halves;
            *upper ^= change << SIDE;
            *lower ^= change;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::block::blocks;
    use crate::random::Random;

    #[test]
    fn both_paths_agree_with_the_definition() {
        for rows in [1usize, 128, 129, 511, 1000] {
            let height = rows.div_ceil(COLUMNS) + 1;
            let matrix: Vec<Block> = blocks(&Random::new([7; 32]).bytes(COLUMNS * height * 16)).collect();
            let transposed = transpose(&matrix, rows);
            assert!(transposed == portable(&matrix, rows) && transposed.len() == rows);
            for (row, column) in (0..rows).flat_map(|row| (0..COLUMNS).map(move |column| (row, column))) {
                assert_eq!(transposed[row].bit(column), matrix[column * height + row / 128].bit(row % 128));
            }
        }
    }
}
