//! A study for a caller who holds every site's records, and both keys of the noise.
//!
//! It runs a plan's own rows, sums and samplers without any cryptography, so the same keys give the very release that
//! the sites would. It protects nothing, and is for made-up data or the caller's own. No code that can open a site's
//! home may call it.

mod engine;
mod noise;
mod summer;

pub use engine::ClearStudy;
pub use noise::NoiseKeys;
pub use summer::{Person, Summer};
