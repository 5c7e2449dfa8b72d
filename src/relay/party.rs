//! One site's side of a kernel job, as an untrusted relay may see it.
//!
//! The job and the input come from the site's own code, and the result and the messages of errors go back to it alone.
//! The relay gets envelopes, progress and error codes. It can't have the job run twice, which would draw fresh noise
//! to average away, or replace shares that a peer has kept.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use weft_protocols::random::hash;
use weft_stats::key::Digest;
use weft_stats::syntax::{canonical, from_base64, to_base64};

use super::answer::{self, Answer, Reply};
use super::failure::Failure;
use super::retries::{MAX_SESSIONS, REPEAT_RESTS};
use crate::error::{Error, error, require};
use crate::home::HeldHome;
use crate::jobs::kernel::{ComputeJob, PsiJob, TriplesJob};
use crate::session::{Request, Status, Unparsed, refuse, respond_to};
use crate::system::random::fresh;

/// So many random bytes that no two parties ever share a scope.
const SCOPE_BYTES: usize = 18;
/// The first turn reads the input and the last one the result, in a time that follows their sizes. This is enough for
/// a relay's first repeats in each session, or for one long outage, and keeps it from averaging those times at will.
const MAX_FIRST_AND_LAST_TURNS: usize = (MAX_SESSIONS as usize + 1) * (REPEAT_RESTS.len() + 1);

pub struct Party {
    folder: PathBuf,
    home: HeldHome,
    task: Task,
    state: State,
    /// Of the last request, in full.
    failure: Option<Failure>,
    /// Until it is reported.
    result: Option<Box<RawValue>>,
    has_news: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Task {
    command: Command,
    job: Box<RawValue>,
    input: Option<Box<RawValue>>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Command {
    Psi,
    Triples,
    Compute,
}

/// All that the guards remember. The party's owner keeps it from one process to the next.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
struct State {
    /// It keeps a relay from having this party finish another job's session.
    scope: String,
    sessions_started: u32,
    first_and_last_turns: usize,
    current: Option<Current>,
    is_done: bool,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Current {
    session: String,
    hellos: Digest,
}

/// For the party's owner.
pub struct Report {
    pub state: String,
    pub failure: Option<Failure>,
    pub result: Option<Box<RawValue>>,
}

impl Party {
    /// `task` is JSON with `command`, `job` and `input`. `state` is from the last report, if there was one.
    pub fn new(folder: PathBuf, task: &[u8], state: Option<&str>) -> Result<Party, Error> {
        let task = serde_json::from_slice(task)
            .map_err(|cause| error!(BadRequest, "malformed party: {cause}"))?;
        Ok(Party {
            folder,
            home: HeldHome::default(),
            task,
            state: state.map_or_else(State::new, State::decode)?,
            failure: None,
            result: None,
            // Its owner may hold the error of an earlier process.
            has_news: true,
        })
    }

    /// What the relay may have.
    pub(super) fn answer(&mut self, request: &[u8]) -> Reply {
        let earlier_state = self.state.clone();
        let reply = self.take_turn(request);
        let failure = reply.as_ref().err().cloned();
        self.has_news |= self.state != earlier_state || self.failure != failure;
        self.failure = failure;
        // A message may describe the input.
        reply.map_err(|failure| Failure::new(failure.cause, "the site has the details".into()))
    }

    /// None if nothing has changed since the last one.
    pub(super) fn take_report(&mut self) -> Option<Report> {
        std::mem::take(&mut self.has_news).then(|| Report {
            state: self.state.encode(),
            failure: self.failure.clone(),
            result: self.result.take(),
        })
    }

    fn take_turn(&mut self, json: &[u8]) -> Reply {
        let request = Unparsed::read(json)
            .and_then(|request| self.state.admit(&request).map(|()| request))
            .and_then(|request| self.state.count(&request).map(|()| request))
            .inspect_err(|error| self.log_refusal(error))?;
        let session_begun = (request.turn == 0).then(|| request.session.clone());
        let mut answer = self.respond(request)?;
        if let Some(session) = session_begun {
            self.state.enter(session, &answer)?;
        }
        let result = answer.result.take();
        if answer.status == Status::Done && !self.state.is_done {
            self.state.is_done = true;
            self.result = result;
        }
        Ok(answer)
    }

    /// Of a request that reaches no session. It stands even if the home can't be opened to log it.
    fn log_refusal(&mut self, error: &Error) {
        let _ = self.home.with(&self.folder, |home| {
            match self.task.command {
                Command::Psi => refuse::<PsiJob>(home, None, error),
                Command::Triples => refuse::<TriplesJob>(home, None, error),
                Command::Compute => refuse::<ComputeJob>(home, None, error),
            }
            Ok(())
        });
    }

    fn respond(&mut self, request: Unparsed) -> Reply {
        let task = (request.turn == 0).then_some(&self.task);
        let request = Request {
            job: task.map(|task| &*task.job),
            input: task.and_then(|task| task.input.as_deref()),
            ..request
        };
        let response = self.home.with(&self.folder, |home| {
            home.scope.clone_from(&self.state.scope);
            match self.task.command {
                Command::Psi => respond_to::<PsiJob>(home, request),
                Command::Triples => respond_to::<TriplesJob>(home, request),
                Command::Compute => respond_to::<ComputeJob>(home, request),
            }
        })?;
        answer::read(&response.json)
            .map_err(|cause| error!(CorruptState, "the stored response is damaged: {cause}"))?
    }
}

impl State {
    fn new() -> Result<State, Error> {
        Ok(State {
            scope: to_base64(&fresh::<SCOPE_BYTES>()?),
            sessions_started: 0,
            first_and_last_turns: 0,
            current: None,
            is_done: false,
        })
    }

    fn encode(&self) -> String {
        to_base64(canonical(self).as_bytes())
    }

    fn decode(text: &str) -> Result<State, Error> {
        from_base64(text)
            .and_then(|json| serde_json::from_slice(&json).ok())
            .ok_or_else(|| error!(BadRequest, "this is not a `state` that a party reported"))
    }

    fn current(&self, session: &str) -> Option<&Current> {
        self.current.as_ref().filter(|it| it.session == session)
    }

    fn admit(&self, request: &Unparsed) -> Result<(), Error> {
        require!(
            request.job.is_none() && request.input.is_none(),
            NotAllowed,
            "the site supplies its own job and input"
        );
        let is_current = self.current(&request.session).is_some();
        if request.turn > 0 {
            require!(
                is_current,
                UnknownSession,
                "this is not the party's current session"
            );
            return Ok(());
        }
        require!(
            !self.is_done,
            NotAllowed,
            "this party has finished, and runs only once"
        );
        require!(
            is_current || self.sessions_started < MAX_SESSIONS,
            NotAllowed,
            "a party starts at most {MAX_SESSIONS} sessions"
        );
        Ok(())
    }

    fn count(&mut self, request: &Unparsed) -> Result<(), Error> {
        if request.turn > 0 && !self.is_done {
            return Ok(());
        }
        require!(
            self.first_and_last_turns < MAX_FIRST_AND_LAST_TURNS,
            NotAllowed,
            "a party takes at most {MAX_FIRST_AND_LAST_TURNS} first turns and repeats of its last"
        );
        self.first_and_last_turns += 1;
        Ok(())
    }

    /// Counts the session that turn 0 has started, unless that turn was a repeat.
    fn enter(&mut self, session: String, answer: &Answer) -> Result<(), Error> {
        let hellos = hash("weft party hellos", &[canonical(&answer.outbox).as_bytes()]);
        match self.current(&session) {
            None => {
                self.sessions_started += 1;
                self.current = Some(Current { session, hellos });
                Ok(())
            }
            Some(current) if current.hellos == hellos => Ok(()),
            // Going on under the old name would be a session that was never counted.
            Some(_) => {
                self.current = None;
                Err(error!(
                    UnknownSession,
                    "the home had dropped this session, and began it again"
                ))
            }
        }
    }
}
