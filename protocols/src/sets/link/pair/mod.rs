//! Linkage of two sites from oblivious transfer: circuit-PSI whose payload is the slot. There are exactly as many slots
//! as the two capacities add up to, and neither site learns anything of the overlap.
//!
//! 1. The *large* site deals the slots in random order: one to each of its ids, and the rest as *spares*.
//! 2. The *small* site puts each of its ids in a bin of its own ([`bins`]). The large site puts each of its ids in all
//!    three bins that it could be in ([`entries`]).
//! 3. For each bin they get shares of the slot that the large site has for its id, if any ([`lookup`]), and of a spare
//!    ([`spares`]).
//! 4. A circuit selects one of the two ([`selection`]), which is opened to the small site ([`opening`]).
//!
//! So the small site sees distinct uniform slots, and the large site only masks. docs/pair-linkage.md has the argument
//! and the costs.

mod bins;
mod choice;
mod entries;
mod lookup;
mod opening;
mod packed;
mod run;
mod selection;
mod sizes;
mod spares;

use serde::{Deserialize, Serialize};

use sizes::Sizes;

use super::linked::Linked;
use crate::io::{Io, Journalled, Resumable, Step, Traffic};
use crate::sets::Ids;
use crate::{Result, Site};

/// The public parameters of a linkage of any two of a session's sites.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PairLinkage {
    /// The small site, and then the large one.
    sites: [Site; 2],
    capacities: [usize; 2],
}

impl PairLinkage {
    /// `capacities` are in the order of `sites`. If they are equal, the first site is taken as the small one.
    pub fn new(mut sites: [Site; 2], mut capacities: [usize; 2]) -> PairLinkage {
        if capacities[0] > capacities[1] {
            sites.reverse();
            capacities.reverse();
        }
        PairLinkage { sites, capacities }
    }

    pub fn sites(&self) -> [Site; 2] {
        self.sites
    }

    pub fn slots(&self) -> usize {
        self.sizes().slots()
    }

    /// With the set-up of its own transfers. It suits a [`Lane`](crate::io::Lane).
    pub fn traffic(&self) -> Traffic {
        run::traffic(self.sizes()).renumbered(self.sites)
    }

    /// Links the stored ids, and calls `keep` in the last step, in which all sites have their own numbers. Any site but
    /// the two gets None at once.
    pub fn run<T: Journalled>(
        &self,
        io: &mut Io,
        ids: &Ids,
        keep: impl FnOnce(&mut Step, Linked) -> Result<T>,
    ) -> Resumable<Option<T>> {
        io.stage("link");
        let capacity = self.capacities[usize::from(io.me() != self.sites[0])];
        let align = |io: &mut Io| run::align(io, self.sizes(), ids);
        let Some(aligned) = io.between("align", self.sites, align)? else {
            return Ok(None);
        };
        let kept = io.step("aligned", |step| {
            let slots = aligned.slots.read(step.blobs, 0..capacity)?;
            let linked = Linked {
                digest: aligned.digest,
                slots: ids.by_row(step.blobs, &slots)?,
            };
            keep(step, linked)
        });
        kept.map(Some)
    }

    fn sizes(&self) -> Sizes {
        let [small, large] = self.capacities;
        Sizes::new(small, large)
    }
}
