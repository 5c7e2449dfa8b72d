//! A training's documents and messages, and the work of a client and of the server. docs/aggregation.md has the protocol.
//!
//! In a round, each `client` makes one upload, which starts with a signed `header`. The server's `collection` checks them,
//! and hands the headers to the compute pair, whose session is [`crate::jobs::round`]. From the pair's answers it
//! gets the mean, and a `receipt`.

mod client;
mod collection;
mod document;
mod floats;
mod header;
mod methods;
mod plan;
mod receipt;
mod round;
mod seeds;
mod setting;

pub use client::{Asked, Contribution, Message};
pub use collection::{Collected, Collection};
pub use document::{MAX_PARAMETERS, MAX_ROUNDS, Shapes, Training};
pub use floats::ArrayReader;
pub use header::Header;
pub use methods::Robust;
pub use plan::Plan;
pub use receipt::{Answer, Receipt, Record};
pub use round::{Request, Round};
pub use seeds::open_seed;
pub use setting::Setting;
