//! What the pair does before its first pass: set up the transfers of all passes, and draw the noise of all.
//!
//! A session that computes any pass draws everything, from random bits that follow from what was paid for. So a pass has
//! the same noise whichever others were opened earlier. The shares are new in each session, and those of a pass that
//! isn't computed never leave it.

use weft_protocols::io::{Io, Resumable, Scope, Traffic};
use weft_protocols::machine::Draws;
use weft_protocols::pair::{Demand, Sources, Transfers};

use super::session::Session;
use crate::jobs::admission::Paid;

/// Where a party keeps its shares of the draws.
pub fn scope() -> Scope {
    Scope::new("draws")
}

pub struct Drawing<'a> {
    draws: &'a Draws,
    /// Of each pass.
    demands: Vec<Demand>,
}

impl<'a> Drawing<'a> {
    pub fn new(draws: &'a Draws, demands: impl IntoIterator<Item = Demand>) -> Drawing<'a> {
        Drawing {
            draws,
            demands: demands.into_iter().collect(),
        }
    }

    /// Of the passes too.
    pub fn sources(&self) -> Sources {
        self.demand().sources()
    }

    pub fn traffic(&self) -> Traffic {
        let sources = self.sources();
        self.demand()
            .set_up_traffic(sources)
            .then(&self.draws.program().sharing_traffic(sources))
    }

    /// Returns each pass's transfers. A further site has none.
    pub fn run(&self, io: &mut Io, session: &Session, paid: &Paid) -> Resumable<Vec<Transfers>> {
        let demand = self.demand();
        let Some(transfers) = Transfers::set_up(io, demand.sources(), demand)? else {
            return Ok(vec![]);
        };
        let (for_draws, for_passes) = transfers.split(self.draws.program().demand())?;
        let noise_key = session.secret.noise_key(&paid.id());
        io.within("draws", |io| {
            self.draws.run(io, for_draws, &scope(), &noise_key)
        })?;
        Ok(for_passes.divide(self.demands.iter().copied())?)
    }

    fn demand(&self) -> Demand {
        self.draws.program().demand() + self.demands.iter().copied().sum()
    }
}
