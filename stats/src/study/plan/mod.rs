//! Compiles a study from public parameters alone: its sums, its noise and its traffic. Every site gets the same.
//!
//! `queries` gives each sum its noise, `batches` orders those of the first pass, `draft` lists the passes, `pass`
//! compiles them, and `whole` puts it all together.

mod alignment;
mod batches;
mod draft;
mod pass;
mod queries;
mod remainders;
mod whole;

pub(super) use batches::Batch;
pub(super) use draft::{Draft, Placement, Rows};
pub use pass::{MAX_ROW_VALUES, Pass};
pub use queries::Queries;
pub use whole::Plan;
