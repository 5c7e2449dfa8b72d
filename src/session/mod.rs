//! One loop for every protocol: a request comes in, the session advances, and the response goes out.
//!
//! The new state and the response are committed together before the response is printed. So a repeated request gets
//! the same answer, a refused one changes nothing, and no state ever answers two different inboxes.

pub mod channel;
mod check;
pub mod envelope;
mod hello;
mod input;
mod job;
mod live;
mod owner;
pub mod replay;
mod request;
mod signed;
mod sizes;
mod store;
mod testimony;
mod turn;
mod witness;

pub use check::{Readiness, check_job};
pub use input::Input;
pub use job::{Context, Job, PROTOCOL_VERSION, Start, Started};
pub use request::{
    DEFAULT_MAX_BYTES, MAX_REQUEST_BYTES, MAX_RESULT_BYTES, MIN_MAX_BYTES, Reply, Request,
    Response, Status, Unparsed,
};
pub use signed::{Nonce, Signature};
pub use sizes::{check_max_bytes, estimate, frame};
pub use store::{SESSION_IN_USE, Store};
pub use testimony::Outset;
pub use turn::{refuse, respond, respond_to};
pub use witness::{Carried, Witness};
