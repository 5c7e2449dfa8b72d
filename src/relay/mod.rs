//! The analyst's orchestrator: it carries envelopes between sites until all are done. It is trusted with nothing.
//!
//! From the top: [`jobs`] checks what comes back, `run` picks the sites, `resume` goes on with a run that broke off,
//! `session` is the loop, `round` calls all sites once, and a [`Transport`] reaches one of them.

mod answer;
mod check;
mod checkpoint;
pub mod client;
mod command;
mod failure;
pub mod jobs;
mod party;
mod position;
mod resume;
mod retries;
mod round;
mod run;
mod session;
mod signer;
mod transport;
mod watch;

pub use check::check_each;
pub use command::{Invocation, exit_with_commands};
pub use failure::{Cause, Failure};
pub use party::Party;
pub use resume::Runs;
pub use run::{Relay, relay_parties};
pub use session::Outcome;
pub use signer::Signer;
pub use transport::Transport;
pub use watch::{Notice, PATIENCE, RETRY_FOR, TURN_LIMIT, Watch};
