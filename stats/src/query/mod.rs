//! Sums together with their sensitivity. Every sum that is opened takes this path:
//!
//! 1. A [`Query`] holds the products that are summed, and the bound on what one patient changes in them.
//! 2. A budget turns it into a [`NoisyQuery`], which has no other way to get its noise.
//! 3. A [`NoiseCompiler`] plans the sums, the draws of that noise, and the [`Noising`] that adds them up.
//! 4. What they open is a [`Part`] of a release.
//!
//! Queries are made in three files, each of which says where its bounds are enforced: `study/blocks/sums.rs`,
//! `study/model/passes.rs` and `linkage/overlaps.rs`.

mod bounded;
mod compiler;
mod kind;
mod noising;
mod part;
mod samplers;
mod strays;
mod window;

pub use bounded::{NoisyQuery, Query, SharedBudget, Sum, Weighted};
pub use compiler::{Compiled, NoiseCompiler, NoisyPass};
pub use kind::{HALF_STEPS, Kind, SQUARE_OFFSET};
pub use noising::{Disclosure, Extent, Noised, Noising, NoisyBatch, bounds_of_sums};
pub use part::Part;
pub use samplers::Samplers;
