//! Correlated oblivious transfer.
//!
//! The sender has a secret Δ. For each choice bit c of the chooser, the sender gets a random label q and the
//! chooser gets t = q ⊕ c·Δ. The sender learns nothing of c and the chooser nothing of Δ. Δ's lowest bit is 1, so
//! that the labels can serve as the wires of a garbled circuit.
//!
//! Set-up is [`base`] and then [`tree`], once a session; after it, [`extension`] costs 4 bytes a transfer.

pub mod base;
pub mod extension;
mod transpose;
pub mod tree;

/// The security parameter: base transfers, columns of the matrix, and bits of a label.
const COLUMNS: usize = 128;
/// Columns that share one correction. IKNP has 1; SoftSpoken trades more AES for fewer bytes.
const GROUP: usize = 4;
const GROUPS: usize = COLUMNS / GROUP;
const LEAVES: usize = 1 << GROUP;
