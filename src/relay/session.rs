//! One session: round after round, each site gets the envelopes addressed to it, until all are done.

use std::collections::BTreeMap;

use serde_json::Value;
use serde_json::value::RawValue;
use weft_protocols::io::Progress;
use weft_stats::key::Digest;
use weft_stats::syntax::to_base64;

use super::answer::Answer;
use super::failure::{Cause, Failure, Remedy};
use super::position::{Position, Standing};
use super::retries::{MAX_SESSIONS, rest_after};
use super::round::call_sites;
use super::signer::Signer;
use super::transport::Transport;
use crate::error::{Error, error, require};
use crate::session::channel::announced;
use crate::session::envelope::Envelope;
use crate::session::{Request, Status};

/// What goes in turn 0, and what its answers must announce.
#[derive(Default)]
pub struct FirstTurn<'a> {
    /// Parties bring their own job, input and charter.
    pub job: Option<&'a Value>,
    pub inputs: &'a [Value],
    pub charter: Option<Digest>,
    pub max_bytes: Option<usize>,
    /// It signs the later turns too.
    pub signer: Option<&'a Signer>,
}

pub struct Outcome {
    /// In the order of the sites. That of a party, which keeps it, is `null`.
    pub results: Vec<Box<RawValue>>,
    /// Decoded bodies, in all directions.
    pub bytes: u64,
    pub rounds: u64,
}

/// As many as it takes.
pub fn run_sessions(
    sites: &mut [Transport],
    first_turn: &FirstTurn,
    after_round: &mut impl FnMut(&Position),
) -> Result<Outcome, Failure> {
    let mut run_one = || {
        let position = Position::start(sites)?;
        Session::new(sites, first_turn, position).run(after_round)
    };
    for started in 1..MAX_SESSIONS {
        match run_one() {
            Err(failure) if failure.remedy() == Remedy::NewSession => {
                std::thread::sleep(rest_after(started)?);
            }
            outcome => return outcome,
        }
    }
    run_one()
}

/// For `after_round`.
pub fn showing(mut show: impl FnMut(&Progress)) -> impl FnMut(&Position) {
    move |position| {
        if let Some(progress) = position.progress() {
            show(&progress);
        }
    }
}

pub struct Session<'a> {
    sites: &'a mut [Transport],
    first_turn: &'a FirstTurn<'a>,
    position: Position,
}

impl<'a> Session<'a> {
    pub fn new(
        sites: &'a mut [Transport],
        first_turn: &'a FirstTurn<'a>,
        position: Position,
    ) -> Self {
        Session {
            sites,
            first_turn,
            position,
        }
    }

    pub fn run(mut self, after_round: &mut impl FnMut(&Position)) -> Result<Outcome, Failure> {
        while !self.position.is_at_the_end() {
            self.round()?;
            after_round(&self.position);
        }
        let standings = self.position.standings.into_iter();
        Ok(Outcome {
            results: standings.filter_map(|site| site.result).collect(),
            bytes: self.position.bytes,
            rounds: self.position.turn,
        })
    }

    fn round(&mut self) -> Result<(), Failure> {
        let requests = self.take_requests();
        let answers = call_sites(self.sites, requests)?;
        if !answers.iter().any(|(&at, it)| self.advances(at, it)) {
            let message = format!("the session stalled in round {}", self.position.turn);
            return Err(Failure::new(Cause::Stall, message));
        }
        for (at, answer) in answers {
            self.accept(at, answer)
                .map_err(|cause| Failure::from(cause).at_site(&self.sites[at].name))?;
        }
        self.position.turn += 1;
        Ok(())
    }

    fn take_requests(&mut self) -> BTreeMap<usize, Request> {
        let first_turn = (self.position.turn == 0).then_some(self.first_turn);
        let unsigned = |at: usize, site: &mut Standing| Request {
            session: self.position.session.clone(),
            turn: self.position.turn,
            job: first_turn.and_then(|first| first.job).cloned(),
            input: first_turn.and_then(|first| first.inputs.get(at)).cloned(),
            inbox: std::mem::take(&mut site.inbox),
            max_bytes: first_turn.and_then(|first| first.max_bytes),
            analyst: None,
        };
        let request = |at: usize, site: &mut Standing| {
            let mut request = unsigned(at, site);
            let signer = self.first_turn.signer;
            request.analyst = signer.map(|signer| signer.sign(&request, &site.nonce));
            request
        };
        self.position
            .standings
            .iter_mut()
            .enumerate()
            .filter(|(_, site)| site.result.is_none())
            .map(|(at, site)| (at, request(at, site)))
            .collect()
    }

    fn advances(&self, at: usize, answer: &Answer) -> bool {
        answer.status == Status::Done
            || !answer.outbox.is_empty()
            || answer.progress != self.position.standings[at].progress
    }

    fn accept(&mut self, at: usize, answer: Answer) -> Result<(), Error> {
        for envelope in answer.outbox {
            if self.position.turn == 0 && self.first_turn.charter.is_some() {
                self.read_hello(at, &envelope)?;
            }
            self.check_sender(at, &envelope)?;
            let recipient = self.recipient(&envelope)?;
            // Base64 has four characters for three bytes.
            self.position.bytes += envelope.body.len() as u64 * 3 / 4;
            self.position.standings[recipient].inbox.push(envelope);
        }
        let site = &mut self.position.standings[at];
        site.progress = answer.progress;
        if answer.status == Status::Done {
            site.result = Some(answer.result.unwrap_or_default());
        }
        Ok(())
    }

    fn read_hello(&mut self, at: usize, envelope: &Envelope) -> Result<(), Error> {
        let hello = announced(envelope);
        // Sites that agree with each other would otherwise spend budget on a release that fails to verify here.
        require!(
            hello.map(|hello| hello.charter) == self.first_turn.charter,
            CharterMismatch,
            "it has adopted a different charter from this one"
        );
        let site = &mut self.position.standings[at];
        site.epoch = hello.map(|hello| to_base64(&hello.epoch));
        site.nonce = hello.map(|hello| hello.nonce).unwrap_or_default();
        Ok(())
    }

    fn check_sender(&self, at: usize, envelope: &Envelope) -> Result<(), Error> {
        let sender = &envelope.header.from;
        require!(
            *sender == self.sites[at].name,
            BadRequest,
            "the site given under this name is {sender:?}"
        );
        Ok(())
    }

    fn recipient(&self, envelope: &Envelope) -> Result<usize, Error> {
        let name = &envelope.header.to;
        let place = self.sites.iter().position(|site| site.name == *name);
        place.ok_or_else(|| {
            error!(
                BadRequest,
                "it writes to {name:?}; give every site of the charter"
            )
        })
    }
}
