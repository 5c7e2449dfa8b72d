//! Protocols on sets of ids: [`psi`] reveals the intersection, and [`link`] aligns the sets without revealing it.

mod cuckoo;
mod ids;
#[cfg(test)]
mod known_answers;
pub mod link;
mod okvs;
pub mod psi;
mod vole;

pub use ids::{Id, Ids};
