//! Noise drawn inside a circuit, within a computed total variation of the ideal distribution.
//!
//! A draw's random bits are the XOR of both parties', so neither learns it. It costs a few hundred ANDs for each of its
//! tables. docs/noise.md has the proofs.

mod alias;
mod distribution;
mod gaussian;
mod interval;
mod laplace;
mod sampler;

pub use alias::AliasTable;
pub use distribution::Noise;
pub use interval::{Interval, power_of_half, ratio};
pub use sampler::{DEFAULT_DISTANCE_BITS, MAX_DISTANCE_BITS, NoiseError, Sampler, Shape, Term};
