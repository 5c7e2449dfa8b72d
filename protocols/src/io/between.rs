//! A two-party protocol between any two sites, while the others go on.

use super::halt::{Halt, Resumable};
use super::steps::{Io, Seat};
use crate::{Error, Site};

impl Io<'_> {
    /// Runs `protocol` in a scope of its own, as if `sites` were sites 0 and 1 and there were no other. Any other site
    /// gets None at once. [`Traffic::renumbered`](super::Traffic::renumbered) gives what it then sends.
    pub fn between<T>(
        &mut self,
        name: &str,
        sites: [Site; 2],
        protocol: impl FnOnce(&mut Self) -> Resumable<T>,
    ) -> Resumable<Option<T>> {
        let outer = self.seat;
        if sites[0] == sites[1] || sites.iter().any(|&site| site >= outer.sites) {
            return Err(Error::State("a protocol is not between two of the sites").into());
        }
        let Some(me) = sites.iter().position(|&site| site == outer.me) else {
            return Ok(None);
        };
        // A site's streams with itself are never used, so only the peer's need to move.
        let peer = 1 - me;
        self.strand.streams.swap(peer, sites[peer]);
        self.seat = Seat {
            me,
            sites: sites.len(),
            ..outer
        };
        let mut outcome = self.within(name, protocol);
        self.seat = outer;
        self.strand.streams.swap(peer, sites[peer]);
        if let Err(Halt::Waiting(waiting)) = &mut outcome {
            for need in &mut waiting.needs {
                need.from = sites[need.from];
            }
        }
        outcome.map(Some)
    }
}
