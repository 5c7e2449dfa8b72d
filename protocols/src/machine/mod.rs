//! A machine for vectors of additive shares held by the pair. `compute`, `triples` and a study's noise run on it.
//!
//! Linear steps are local, products come from correlated transfers, and everything else is a circuit, garbled or on
//! XOR shares, and exact for every value of the ring. A site learns the outputs opened to it and, if the program checks bounds, whether all of
//! them held. All steps of one depth share their rounds.
//!
//! A [`Compiler`] makes a [`Program`], and a [`Machine`] runs it at one site. [`Draws`] is the program of a study's noise.

mod compile;
mod cost;
mod draws;
mod emit;
mod gadget;
mod layer;
mod layer_work;
mod local;
mod memory;
mod method;
mod program;
mod residues;
mod run;

pub use compile::{Compiler, Source};
pub use draws::{Draws, Wanted};
pub use emit::Value;
pub use gadget::Coarsening;
pub use program::{Program, Recipients, Stretch, Vector};
pub use run::{Bounds, Machine};
