//! Studies: what the analyst asks, how it is compiled, the protocol that answers it, and the signed release.

mod plan;
mod protocol;
mod release;
mod rows;
mod spec;
mod sums;
pub mod words;

pub use plan::{Mechanism, Plan};
pub use protocol::StudyJob;
pub use release::{Content, FORMAT, Part, Release};
pub use spec::{MAX_COLUMNS, MAX_FILTERS, MAX_STATISTICS, MAX_SUMS, Statistic, Study, Variable};
pub use sums::{HALF_STEPS, Kind, SQUARE_OFFSET, pairs};
