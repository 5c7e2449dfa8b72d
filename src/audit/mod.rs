//! The check of a site's conduct. docs/conduct.md says what it shows.
//!
//! A site discloses two files: the envelopes that it received, and the opening of what it committed to. An auditor who
//! has one site's opening, and its peers' envelopes, replays that site.

mod disclosure;
mod envelopes;
mod lines;
mod opening;
mod verdict;

pub use disclosure::disclose;
pub use opening::audit;
pub use verdict::{Conduct, Finding, Report};
