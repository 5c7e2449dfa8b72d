//! The sessions of `weft step`: a linkage alone, or a study, which links first if it must.
//!
//! A study is admitted against the budget, summed, given noise, opened and signed. Its identity covers all that decides
//! its values, and each party's noise bits are a keyed function of that identity. So a retry gives the same release.
//!
//! `studying` is the place to start reading. Only `linking`, `passes` and `opening` send anything that depends on
//! patients, and each takes the [`Paid`](super::admission::Paid) that covers it.

mod drawing;
mod holdings;
mod job;
mod linking;
mod manifest;
mod opening;
mod overlaps;
mod passes;
mod question;
mod session;
mod signing;
mod studying;
mod terms;
pub mod traffic;

pub use job::{LINK, StudyJob};
pub use question::VALUES_VERSION;
