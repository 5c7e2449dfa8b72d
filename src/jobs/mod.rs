//! What a session can do: a study or a linkage for the analyst, and the kernel commands for the site itself.

mod admission;
pub mod allowance;
mod flag;
pub mod kernel;
pub mod round;
pub mod step;
pub mod study;
