//! A join gives the pair XOR shares of a large site's fields in just the slots of a small one, the *anchor*.
//!
//! The large site sends the anchor its fields for every slot, under a pad that is AES of the slot's number. The anchor
//! picks out its own slots, and the pair evaluates that AES on shares for them alone. So the large site pays only its
//! fields' bits for a slot. Nobody learns anything; docs/join.md has the argument.

mod pads;
mod records;

pub use pads::{PadBits, PadKey, PadStore, Pads, join_pads};
pub use records::Records;
