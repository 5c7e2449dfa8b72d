//! Takes one site through a session again, and compares what it should have sent with what its peers have of it.
//!
//! No byte of a protocol depends on when its inputs arrive. So the turns need not be those of the session.

use std::collections::VecDeque;

use weft_protocols::Site;
use weft_stats::key::Digest;

use super::envelope::Received;
use super::job::{Job, PROTOCOL_VERSION};
use super::live::Live;
use super::store::Store;
use super::testimony::Outset;
use super::witness::{Carried, Witness};
use crate::error::{Result, error, require};
use crate::home::Home;

/// A loop may pause for a turn in which no byte is used or sent, but not for two.
const IDLE_TURNS: usize = 2;

/// In the order in which they came.
pub type Envelopes<'a> = Box<dyn Iterator<Item = Result<Received>> + 'a>;

/// What a site has disclosed of one session.
pub struct Account<'a> {
    pub transcript: Digest,
    pub outset: &'a Outset,
    /// Its home's, a line each.
    pub answers: &'a str,
    pub received: Envelopes<'a>,
}

/// How what one peer has from the site compares.
pub enum Comparison {
    /// The peer has disclosed nothing of the session.
    Absent,
    /// As far as it goes. It `is_whole` unless the site's record leads to more.
    Same { bytes: u64, is_whole: bool },
    /// Under the site's own signature. The stage is that which the replay had come to.
    Differs { byte: u64, stage: String },
    /// The peer has more than the site's record leads to.
    Longer { bytes: u64 },
    /// The peer has an envelope that the site did not send there.
    Forged,
}

pub struct Replayed {
    /// By the peers' names.
    pub comparisons: Vec<(String, Comparison)>,
    pub carried: Carried,
}

/// One peer's envelopes, as far as they have been compared.
struct Stream<'a> {
    peer: Site,
    envelopes: Option<Envelopes<'a>>,
    /// Read from them, and not yet compared.
    ahead: VecDeque<u8>,
    compared: u64,
    /// The replay has made bytes past their end.
    falls_short: bool,
    /// Once it is certain.
    verdict: Option<Comparison>,
}

impl Stream<'_> {
    /// False at their end.
    fn read_ahead(&mut self, live: &mut Live) -> Result<bool> {
        let name = live.channels.own_name().to_owned();
        while self.ahead.is_empty() && self.verdict.is_none() {
            let Some(mut envelope) = self
                .envelopes
                .as_mut()
                .and_then(Iterator::next)
                .transpose()?
            else {
                return Ok(false);
            };
            if envelope.header.from == name {
                match live.channels.read_sent(self.peer, &mut envelope) {
                    Some(bytes) => self.ahead.extend(bytes),
                    None => self.verdict = Some(Comparison::Forged),
                }
            }
        }
        Ok(self.verdict.is_none())
    }

    fn compare(&mut self, live: &mut Live, mut due: &[u8]) -> Result<()> {
        while !due.is_empty() && self.read_ahead(live)? {
            let (now, later) = due.split_at(due.len().min(self.ahead.len()));
            let sent = self.ahead.drain(..now.len());
            if let Some(at) = sent.zip(now).position(|(sent, due)| sent != *due) {
                self.verdict = Some(Comparison::Differs {
                    byte: self.compared + at as u64,
                    stage: live.runner.progress().stage,
                });
            }
            self.compared += now.len() as u64;
            due = later;
        }
        self.falls_short |= !due.is_empty();
        Ok(())
    }

    fn finish(mut self, live: &mut Live) -> Result<Comparison> {
        let bytes = self.compared;
        let has_more = self.read_ahead(live)?;
        Ok(match self.verdict {
            Some(verdict) => verdict,
            None if self.envelopes.is_none() => Comparison::Absent,
            None if has_more => Comparison::Longer { bytes },
            None => Comparison::Same {
                bytes,
                is_whole: !self.falls_short,
            },
        })
    }
}

struct Replay<'a> {
    home: &'a Home,
    session: &'a str,
    store: Store,
    live: Live,
    witness: Witness,
    streams: Vec<Stream<'a>>,
    /// The record has ended or the protocol has failed, as it then did in the session.
    has_stopped: bool,
}

impl Replay<'_> {
    fn run_until_it_waits<J: Job>(&mut self) -> Result<()> {
        let Replay {
            home,
            session,
            store,
            live,
            witness,
            streams,
            has_stopped,
        } = self;
        let mut idle_turns = 0;
        while idle_turns < IDLE_TURNS {
            let before = live.runner.progress().done;
            *has_stopped =
                *has_stopped || live.advance::<J>(home, store, session, witness).is_err();
            for stream in streams.iter_mut() {
                let due = live.runner.take(store.blobs(), stream.peer)?;
                stream.compare(live, &due)?;
            }
            let is_idle = live.runner.progress().done == before;
            idle_turns = if is_idle { idle_turns + 1 } else { 0 };
        }
        Ok(())
    }
}

/// `home` stands in for the site's, with its snapshot and the session's charter. `held_by` gives all that a peer received
/// in the session. An error says that the site's account is not of this session.
pub fn replay<'a, J: Job>(
    home: &'a Home,
    account: Account<'a>,
    mut held_by: impl FnMut(&str) -> Result<Option<Envelopes<'a>>>,
) -> Result<Replayed> {
    let outset = account.outset;
    require!(
        outset.protocol_version == PROTOCOL_VERSION,
        JobMismatch,
        "it ran under protocol {}, and this weft has {PROTOCOL_VERSION}; use the one that the sites had",
        outset.protocol_version
    );
    let path = home.make_session(J::COMMAND, &outset.session)?;
    let mut store = Store::open(&path, home.seal_of_session(&path))?;
    let mut live = Live::start::<J>(home, &mut store, &home.charter()?, outset, None)?.live;
    live.testimony = None;
    let stream = |peer| {
        Ok(Stream {
            peer,
            envelopes: held_by(live.channels.name_of(peer))?,
            ahead: VecDeque::new(),
            compared: 0,
            falls_short: false,
            verdict: None,
        })
    };
    let streams = live.runner.peers().into_iter().map(stream);
    let mut replay = Replay {
        streams: streams.collect::<Result<_>>()?,
        home,
        session: &outset.session,
        store,
        live,
        witness: Witness::replaying(account.answers),
        has_stopped: false,
    };
    let unopened = || {
        error!(
            BadRequest,
            "it has not disclosed what its hello committed it to"
        )
    };
    for envelope in account.received {
        let received = replay.live.receive(&mut replay.store, &mut [envelope?]);
        match replay.live.channels.transcript() {
            Some(transcript) if transcript != account.transcript => return Err(unopened()),
            _ => received?,
        }
        replay.run_until_it_waits::<J>()?;
    }
    replay.live.channels.transcript().ok_or_else(unopened)?;

    let mut live = replay.live;
    let finish = |stream: Stream| {
        let peer = live.channels.name_of(stream.peer).to_owned();
        Ok((peer, stream.finish(&mut live)?))
    };
    let comparisons = replay.streams.into_iter().map(finish);
    Ok(Replayed {
        comparisons: comparisons.collect::<Result<_>>()?,
        carried: replay.witness.into_carried(),
    })
}
