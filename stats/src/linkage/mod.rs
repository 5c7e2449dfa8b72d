//! What a linkage shows, and the noise on it. docs/linkage.md has the argument.
//!
//! With three or more sites, half of `link_epsilon` hides the histogram that the second site of the pair sees while the
//! ids are aligned. The other half pays for the overlaps, which everybody sees. Two sites see no histogram, so all of it
//! pays for their overlap. Nor do two holders whose sites are aligned apart.

mod alignment;
mod dummies;
mod overlaps;
mod plan;

pub use alignment::Alignment;
pub use dummies::{Dummies, MAX_POOLED_SLOTS};
pub use overlaps::Overlaps;
pub use plan::{LINK_VERSION, LinkPlan, PATIENTS_TOKEN_BYTES, patients_token};
