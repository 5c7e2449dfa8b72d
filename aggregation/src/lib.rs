//! The arithmetic of a private sum of model updates. It has no I/O and no keys. docs/aggregation.md has the proofs.
//!
//! An update x is an integer vector in a [`Ball`]. It is shared as x = masked + e₀ + e₁, where each of the compute pair
//! expands its e from a seed, and the server holds the rest.
//!
//! | Module | Answers |
//! |---|---|
//! | [`field`], `extension`, `stream` | What are shares and challenges made of? |
//! | [`ball`], [`encoding`], [`rounding`] | Which integers stand for an update? |
//! | [`patients`], [`sparse`] | Which patients, and which coordinates, go into it? |
//! | [`share`] | What does each of the three hold? |
//! | [`proof`] | How do they see that x is in the ball, and nothing else? |
//! | [`noise`], [`sum`] | What does a site answer, and what does the server make of it? |
//! | [`robust`] | How does the pair leave out what faulty clients sent? |

pub mod ball;
pub mod encoding;
mod extension;
pub mod field;
pub mod noise;
pub mod patients;
pub mod proof;
pub mod robust;
pub mod rounding;
pub mod share;
pub mod sparse;
mod stream;
pub mod sum;

pub use ball::Ball;

pub type Digest = [u8; 32];

/// Long vectors are handled in chunks that stay in the processor's cache.
const CHUNK: usize = 1 << 13;
