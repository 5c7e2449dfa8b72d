//! A site's home: one SQLite file of what lasts, and a folder of sessions. Only its owner may enter it.
//!
//! [`Home`] is defined in `handle`, and each other module gives it the methods for one thing that a home keeps.

mod allowances;
mod anchor;
mod approvals;
mod asker;
mod attempts;
mod backup;
mod budget;
mod chain;
mod charters;
mod checkup;
mod database;
mod debit;
mod deferred;
mod extract;
mod folder;
mod handle;
mod held;
mod identity;
mod joined;
mod kept;
mod kept_vector;
mod ledger;
mod link;
mod log;
mod marks;
mod migration;
mod old_ids;
mod open;
mod openings;
mod oversight;
mod pair_overlaps;
mod parts;
mod pending;
mod releases;
mod rotation;
mod rounds;
mod sealed_values;
mod sealing;
mod sessions;
mod snapshot;
mod switches;

pub use allowances::Account;
pub use anchor::{CaughtUp, Standing};
pub use approvals::Proposal;
pub use asker::Asker;
pub use attempts::MAX_RECOMPUTATIONS;
pub use budget::MAX_DEBITS;
pub use chain::Log;
pub use checkup::Checkup;
pub use database::BUSY_TIMEOUT;
pub use debit::{Debit, LINKAGE, TRAINING};
pub use extract::Extracted;
pub use folder::check_local;
pub use handle::Home;
pub use held::HeldHome;
pub use identity::{EpochSecret, Identity, endorsed};
pub use kept::{Claim, MAX_KEPT_BYTES, MAX_KEPT_VECTORS};
pub use kept_vector::{Description, KeptVector};
pub use link::Link;
pub use log::MAX_FREE_ENTRIES_A_DAY;
pub use openings::Opening;
pub use pair_overlaps::PairOverlap;
pub use parts::Part;
pub use pending::{MAX_PENDING_BYTES, MAX_PENDING_STUDIES, Pending};
pub use releases::Stored;
pub use rounds::{Accepted, Remembered};
pub use sealing::KEY_COMMAND;
pub use sessions::{
    MAX_OPEN_SESSIONS, MAX_SESSION_BYTES, MAX_UNDEBITED_BYTES, PAGES, Phase, SESSION_SECONDS,
};
pub use snapshot::SnapshotInfo;
