//! Models that are fitted in a fixed number of Newton steps. docs/models.md has the method.
//!
//! Each step opens a noisy score, and most a noisy information matrix. So the coefficients are public, every site works
//! out its own part of the linear predictor, and the link function is one table read for each slot. What was opened
//! decides how the next step scales and clips, but never the integers' bounds, on which alone the noise depends.
//!
//! | Module | Holds |
//! |---|---|
//! | `bounds` | The clipping that enforces every sensitivity |
//! | [`schedule`] | What each step opens, and the scaling and the optimiser that follow from it |
//! | [`table`] | The link function as a table of integers |
//! | `design` | Which site has what |
//! | `suppression`, `rows` | What a site puts into a step |
//! | `sums` | A step's sums, with their sensitivity |
//! | `fit` | A model between two steps |
//!
//! The inference from a finished fit is in `estimates::model`.

mod bounds;
mod design;
mod fit;
mod products;
mod rows;
pub mod schedule;
mod sums;
mod suppression;
pub mod table;

pub use design::Design;
pub use fit::Fit;
