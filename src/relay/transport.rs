//! How the relay reaches one site.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::answer::Reply;
use super::client::{self, Courier};
use super::command::{Invocation, SiteCommand};
use super::failure::{Cause, Failure};
use super::party::Party;
use super::retries::Allowance;
use super::watch::{Notice, Watch};
use crate::error::Code;
use crate::render::visible;

pub struct Transport {
    pub name: String,
    route: Route,
    watch: Watch,
    has_answered: bool,
    /// The home of the analyst in whose name the site is called.
    pub(super) analyst: Option<PathBuf>,
}

enum Route {
    Command(SiteCommand),
    Client(Courier),
    Party(Box<Party>),
}

/// One attempt at a turn.
pub struct Call<'a> {
    /// JSON, with no line end.
    pub request: &'a Arc<Vec<u8>>,
    pub is_first: bool,
    /// How many sites the client is asked to call at the same time.
    pub client_batch: usize,
}

impl Transport {
    /// The command is the analyst's own. It must end in `weft step --stream` somewhere.
    pub fn command(name: &str, invocation: Invocation, watch: Watch) -> Transport {
        let command = SiteCommand::new(invocation, true);
        Transport::new(name, Route::Command(command), watch)
    }

    /// A home on this machine, served by the binary `weft`: in a stream, or with a new process for each request.
    pub fn local(name: &str, weft: &Path, command: &str, home: &Path, streams: bool) -> Transport {
        let invocation = Invocation::weft(weft, command, home, streams);
        let command = SiteCommand::new(invocation, streams);
        Transport::new(name, Route::Command(command), Watch::default())
    }

    /// A site that only the client can reach.
    pub fn client(name: &str, courier: Courier, watch: Watch) -> Transport {
        Transport::new(name, Route::Client(courier), watch)
    }

    /// One of the client's own parties, which takes its turns in this process.
    pub fn party(name: &str, party: Party) -> Transport {
        Transport::new(name, Route::Party(Box::new(party)), Watch::default())
    }

    fn new(name: &str, route: Route, watch: Watch) -> Transport {
        Transport {
            name: name.into(),
            route,
            watch,
            has_answered: false,
            analyst: None,
        }
    }

    /// The home is opened only under a charter that has analysts.
    pub fn for_analyst(mut self, home: Option<PathBuf>) -> Transport {
        self.analyst = home;
        self
    }

    pub(super) fn lower_turn_limit(&mut self, limit: Duration) {
        self.watch.turn_limit = self.watch.turn_limit.min(limit);
    }

    pub(super) fn goes_through_client(&self) -> bool {
        matches!(self.route, Route::Client(_))
    }

    pub(super) fn call(&mut self, call: &Call) -> Reply {
        let name = self.name.as_str();
        let reply = match &mut self.route {
            Route::Command(command) => command.call(name, call, self.watch),
            Route::Client(courier) => courier.call(name, call, self.watch.turn_limit),
            Route::Party(party) => client::ask_party(party, Some(name), call.request),
        };
        match &reply {
            // The turn may just be a long one, which must get its time in the end.
            Err(failure) if failure.cause == Cause::Overdue => {
                self.watch.turn_limit = self.watch.turn_limit.saturating_mul(2);
            }
            Err(failure) if failure.code() == Code::Unreachable => {}
            _ => self.has_answered = true,
        }
        reply.map_err(|failure| failure.at_site(name))
    }

    /// Only a site that has answered can have an outage. Otherwise its command is more likely wrong.
    pub(super) fn allowance(&self, failure: &Failure) -> Allowance {
        let is_outage = self.has_answered && failure.code() != Code::BadEnvelope;
        Allowance {
            has_first_repeats: failure.cause != Cause::Overdue,
            retry_for: if is_outage {
                self.watch.retry_for
            } else {
                Duration::ZERO
            },
        }
    }

    pub(super) fn announce_outage(&self, failure: &Failure) {
        let seconds = self.watch.retry_for.as_secs_f64();
        let line = format!(
            "Trying {} again for up to {seconds} seconds: {}",
            self.name, failure.message
        );
        (self.watch.notify)(Notice::Recovery(&visible(&line)));
    }
}
