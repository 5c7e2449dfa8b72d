//! Compiles a study from public parameters alone: its sums, its noise and its traffic. Every site gets the same.
//!
//! `queries` gives each sum its noise, `batches` orders those of the first pass, `pass` compiles one pass, and `whole`
//! puts them together.

mod alignment;
mod batches;
mod draft;
mod pass;
mod queries;
mod whole;

pub use pass::{MAX_ROW_VALUES, Pass};
pub use queries::Queries;
pub use whole::Plan;
