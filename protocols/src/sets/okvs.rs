//! An oblivious key-value store: a table from which each key decodes to its value. If the values look random, the
//! table is uniform and says nothing of the keys. It takes 1.25 cells a key, each as wide as a value.
//!
//! A key picks a band of 128 cells and a subset of it, whose XOR is the value. The equations are dependent with a
//! chance below 2^-68 for each cell, which docs/pair-linkage.md proves.

use std::borrow::Cow;

use bytemuck::Pod;
use rayon::prelude::*;

use crate::bits::{BitReader, BitWriter};
use crate::io::{Message, Reader};
use crate::random::{Random, Seed};
use crate::{Error, Result};

const BAND: usize = u128::BITS as usize;
/// Keys that are hashed together, on all cores.
const KEYS_AT_ONCE: usize = 1 << 15;

/// The public values that fix a store's length.
#[derive(Clone, Copy)]
pub struct Shape {
    pub keys: usize,
    /// Of a value: from 1 to 128.
    pub bits: usize,
}

impl Shape {
    fn cells(self) -> usize {
        self.keys + self.keys / 4 + BAND
    }

    fn bytes_of_cells(self) -> usize {
        (self.cells() * self.bits).div_ceil(8)
    }
}

pub struct Okvs {
    salt: Seed,
    bits: usize,
    cells: Vec<u128>,
}

/// Bit i of `subset` stands for cell `first` + i.
struct Band {
    first: usize,
    subset: u128,
}

/// The XOR of the cells in `subset` is `value`. Bit 0 of the subset stands for the equation's first cell, and is set.
#[derive(Clone, Copy, Default)]
struct Equation {
    subset: u128,
    value: u128,
}

impl Equation {
    /// The default, which says nothing.
    fn is_empty(self) -> bool {
        self.subset == 0
    }
}

impl Okvs {
    /// It keeps the low `bits` bits of each key's value. `keys` must be distinct.
    pub fn new<K: Pod + Sync>(
        random: &mut Random,
        keys: &[K],
        values: &[u128],
        bits: usize,
    ) -> Result<Okvs> {
        let salt = random.array();
        let shape = Shape {
            keys: keys.len(),
            bits,
        };
        let cells = shape.cells();
        let mut equations = vec![Equation::default(); cells];
        for (keys, values) in keys.chunks(KEYS_AT_ONCE).zip(values.chunks(KEYS_AT_ONCE)) {
            let bands: Vec<Band> = keys.par_iter().map(|key| band(&salt, key, cells)).collect();
            for (band, &value) in bands.into_iter().zip(values) {
                eliminate(&mut equations, band, value)?;
            }
        }
        Ok(Okvs {
            salt,
            bits,
            cells: solve(random, &equations, bits),
        })
    }

    /// Anything at all, for a key that it lacks.
    pub fn get<K: Pod>(&self, key: &K) -> u128 {
        let Band { first, subset } = band(&self.salt, key, self.cells.len());
        xor_of(subset, &self.cells[first..])
    }
}

impl Message for Okvs {
    type Shape = Shape;

    fn length(shape: Shape) -> usize {
        size_of::<Seed>() + shape.bytes_of_cells()
    }

    fn encode(&self) -> Cow<'_, [u8]> {
        let mut writer = BitWriter::default();
        writer.extend(&self.salt, 8 * self.salt.len());
        for &cell in &self.cells {
            writer.push_wide(cell, self.bits);
        }
        writer.finish().into()
    }

    fn read(reader: &mut Reader, shape: Shape) -> Result<Okvs> {
        let salt = reader.value()?;
        let mut packed = BitReader::new(reader.bytes(shape.bytes_of_cells())?);
        let cells = (0..shape.cells()).map(|_| packed.take_wide(shape.bits));
        Ok(Okvs {
            salt,
            bits: shape.bits,
            cells: cells.collect(),
        })
    }
}

fn band<K: Pod>(salt: &Seed, key: &K, cells: usize) -> Band {
    let digest = blake3::keyed_hash(salt, bytemuck::bytes_of(key));
    let [start, subset] = bytemuck::cast::<[u8; 32], [u128; 2]>(digest.into());
    Band {
        first: (start % (cells - BAND + 1) as u128) as usize,
        subset,
    }
}

fn xor_of(subset: u128, band: &[u128]) -> u128 {
    let mut sum = 0;
    for (mut half, cells) in [subset as u64, (subset >> 64) as u64]
        .into_iter()
        .zip(band.chunks(BAND / 2))
    {
        while half != 0 {
            sum ^= cells[half.trailing_zeros() as usize];
            half &= half - 1;
        }
    }
    sum
}

/// Gaussian elimination of one more equation. `equations` has, for each cell, the one that starts there.
fn eliminate(equations: &mut [Equation], band: Band, value: u128) -> Result<()> {
    let mut first = band.first;
    let mut equation = Equation {
        subset: band.subset,
        value,
    };
    while !equation.is_empty() {
        first += equation.subset.trailing_zeros() as usize;
        equation.subset >>= equation.subset.trailing_zeros();
        if equations[first].is_empty() {
            equations[first] = equation;
            return Ok(());
        }
        equation.subset ^= equations[first].subset;
        equation.value ^= equations[first].value;
    }
    // Chance is by far the less likely cause.
    Err(Error::State("a key is in a store twice"))
}

/// Back substitution. A cell at which no equation starts is random.
fn solve(random: &mut Random, equations: &[Equation], bits: usize) -> Vec<u128> {
    let mask = u128::MAX >> (u128::BITS as usize - bits);
    let mut cells = vec![0; equations.len()];
    for (at, equation) in equations.iter().enumerate().rev() {
        let cell = if equation.is_empty() {
            u128::from_le_bytes(random.array())
        } else {
            equation.value ^ xor_of(equation.subset ^ 1, &cells[at..])
        };
        cells[at] = cell & mask;
    }
    cells
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sets::known_answers::{self, array, bytes, size, wide};

    #[test]
    fn a_key_decodes_to_its_known_answer() {
        let case = known_answers::of("store");
        let shape = Shape {
            keys: size(&case["keys"]),
            bits: size(&case["bits"]),
        };
        let store = Okvs::decode(bytes(&case["message"]), shape).unwrap();
        assert_eq!(store.get(&array::<20>(&case["key"])), wide(&case["value"]));
        assert_eq!(store.encode(), bytes(&case["message"]));
    }

    #[test]
    fn every_key_gives_its_value_at_any_width() {
        let mut random = Random::new([1; 32]);
        for (count, bits) in [(1, 1), (3, 64), (500, 65), (40_000, 92), (500, 128)] {
            let keys = Vec::from_iter(0..count as u32);
            let values = keys
                .iter()
                .map(|_| u128::from_le_bytes(random.array()) >> (128 - bits));
            let values = Vec::from_iter(values);
            let sent = Okvs::new(&mut random, &keys, &values, bits).unwrap();
            let store = Okvs::decode(sent.encode().into(), Shape { keys: count, bits }).unwrap();
            assert!(keys.iter().map(|key| store.get(key)).eq(values));
        }
    }

    /// With zeros for values, only the free cells can make the table random.
    #[test]
    fn free_cells_are_random() {
        let keys = Vec::from_iter(0..1000u32);
        let store = Okvs::new(&mut Random::new([1; 32]), &keys, &[0; 1000], 64).unwrap();
        assert!(!store.cells.contains(&0));
    }
}
