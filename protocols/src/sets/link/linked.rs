//! What a linkage leaves at a site.

use crate::random::Seed;

pub struct Linked {
    /// Names the run that made the slots. Sites whose digests differ don't hold the same link.
    pub digest: Seed,
    /// The slot of each id that was stored.
    pub slots: Vec<u32>,
}
