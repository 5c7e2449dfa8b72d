//! An anchor keeps, outside the home, a record of all that the home must never forget: its debits and its rounds.
//!
//! The triggers in `tables.sql` give each change to those a random token, and a `record` has the last one. A home that
//! lacks its anchor's token has been restored, rolled back or copied. A home that has it and later ones is merely
//! ahead, as after a crash. The `guard` lets nothing come of a change until the `store` holds it, and the `custodian`
//! enters what a home has lost.

mod custodian;
mod guard;
mod record;
mod restored;
mod store;

pub use custodian::{CaughtUp, Standing};
pub(super) use guard::guarded;
pub(super) use restored::forget_command;

pub(super) const TABLES: &str = include_str!("tables.sql");
