//! weft's statistics: charters, studies, the sums that answer them, and estimates from a release. It has no I/O.
//!
//! Imports point down this list: [`rehearsal`], [`estimates`], [`study`], [`linkage`], [`query`], [`charter`], and the rest.

pub mod charter;
pub mod error;
pub mod estimates;
pub mod formula;
pub mod holders;
pub mod indices;
pub mod key;
pub mod lineage;
pub mod linkage;
pub mod matrix;
pub mod point;
pub mod query;
pub mod rehearsal;
pub mod study;
pub mod syntax;
