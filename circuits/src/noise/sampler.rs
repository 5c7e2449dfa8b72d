//! A circuit's worth of tables for one distribution, with a bound on how far they are from it.

use num_bigint::BigInt;
use num_rational::BigRational;
use serde::{Deserialize, Serialize};

use super::alias::AliasTable;
use super::distribution::Noise;
use super::interval::power_of_half;
use super::{gaussian, laplace};
use crate::builder::Builder;
use crate::circuit::Party;
use crate::integer::Int;
use crate::range::Range;

/// A sampler's distance has fewer than `2^PARTS_BITS` parts of `2^-precision` each.
const PARTS_BITS: usize = 7;
const MAX_SCALE_BITS: usize = 56;
pub const DEFAULT_DISTANCE_BITS: usize = 64;
pub const MAX_DISTANCE_BITS: usize = 300;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoiseError {
    #[error("the noise's scale must be between 2^-{MAX_SCALE_BITS} and 2^{MAX_SCALE_BITS}")]
    Scale,
    #[error(
        "the noise can't be drawn that close to the ideal distribution; the limit is 2^-{MAX_DISTANCE_BITS}"
    )]
    Distance,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Shape {
    /// Each table gives some digits: the sign first, then the magnitude's from the least significant.
    Laplace,
    /// The first table gives the top term; the second gives one more term at each of `levels` levels.
    Gaussian { levels: usize },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sampler {
    pub shape: Shape,
    pub tables: Vec<AliasTable>,
    /// An upper bound on the total variation between one draw and the ideal distribution.
    pub distance: BigRational,
}

/// Σ 2^shift·x over the `shifts`, where each x is a draw of its own from `sampler`.
pub struct Term {
    pub sampler: Sampler,
    pub shifts: Vec<usize>,
}

impl Sampler {
    /// A sampler of which `draws` draws together are within `2^-distance_bits` of `noise`.
    pub fn new(noise: &Noise, draws: usize, distance_bits: usize) -> Result<Sampler, NoiseError> {
        let smallest = power_of_half(MAX_SCALE_BITS);
        if *noise.parameter() < smallest || *noise.parameter() > smallest.recip() {
            return Err(NoiseError::Scale);
        }
        if distance_bits > MAX_DISTANCE_BITS {
            return Err(NoiseError::Distance);
        }
        let bits_of_a_draw = distance_bits + draws.next_power_of_two().ilog2() as usize;
        let sampler = Sampler::with_precision(noise, bits_of_a_draw + PARTS_BITS);
        if sampler.distance > power_of_half(bits_of_a_draw) {
            return Err(NoiseError::Distance);
        }
        Ok(sampler)
    }

    fn with_precision(noise: &Noise, precision: usize) -> Sampler {
        let (shape, (tables, distance)) = match noise {
            Noise::Laplace { scale } => (Shape::Laplace, laplace::tables(scale, precision)),
            Noise::Gaussian { sigma } => {
                let split = gaussian::Split::new(&(sigma * sigma), precision);
                (
                    Shape::Gaussian {
                        levels: split.levels,
                    },
                    split.tables(precision),
                )
            }
        };
        Sampler {
            shape,
            tables,
            distance,
        }
    }

    /// Every value that a draw can take.
    pub fn range(&self) -> Range {
        match self.shape {
            Shape::Laplace => {
                let reach = laplace::reach(&self.tables);
                Range::new(-&reach, reach - 1)
            }
            Shape::Gaussian { levels } => Range::symmetric(gaussian::reach(&self.tables, levels)),
        }
    }

    /// One draw, from random bits to which both parties contribute.
    pub fn draw(&self, builder: &mut Builder) -> Int {
        let addends = match self.shape {
            Shape::Laplace => vec![laplace::draw(&self.tables, builder)],
            Shape::Gaussian { levels } => gaussian::addends(&self.tables, levels, builder),
        };
        builder.sum(&addends).wrap(self.range().format())
    }

    /// The parts that a draw is the sum of. Gaussians of one precision differ only in the first.
    pub fn terms(&self) -> Vec<Term> {
        let Shape::Gaussian { levels } = self.shape else {
            return vec![Term {
                sampler: self.clone(),
                shifts: vec![0],
            }];
        };
        let term = |(table, shifts): (&AliasTable, _)| Term {
            sampler: Sampler {
                shape: Shape::Gaussian { levels: 0 },
                tables: vec![table.clone()],
                // A part is no further from its ideal than the bound on the whole.
                distance: self.distance.clone(),
            },
            shifts,
        };
        let shifts = gaussian::shifts(levels);
        self.tables.iter().zip(shifts).map(term).collect()
    }

    /// Draws by a party that may know them, from its own random bits.
    pub fn draw_alone(
        &self,
        count: usize,
        random_bits: impl FnOnce(usize) -> Vec<bool>,
    ) -> Vec<BigInt> {
        let format = self.range().format();
        let mut builder = Builder::default();
        let draw = self.draw(&mut builder);
        let circuit = builder.finish(&draw.low_bits(format.bits));
        let bits = random_bits(count * circuit.input_bits(Party::Garbler));
        let draws = circuit.run_clear(count, [&bits, &vec![false; bits.len()]]);
        draws
            .chunks(format.bits)
            .map(|draw| format.decode(draw))
            .collect()
    }
}
