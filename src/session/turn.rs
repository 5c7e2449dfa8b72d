//! One request: find its session, tell a repeat from the next turn, take that turn, and commit it.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};
use serde_json::json;
use weft_protocols::codec;
use weft_protocols::random::Random;
use weft_stats::key::Digest;
use weft_stats::syntax::to_base64;

use super::job::{Job, PROTOCOL_VERSION};
use super::live::Live;
use super::request::{Parsed, Reply, Response, Status};
use super::spools::Spooled;
use super::store::{Record, Store};
use crate::error::{Error, Result, error, require};
use crate::home::Home;
use crate::system::random::fresh;

/// Of a text that the caller chose, so that it can't fill the log.
const MAX_LOGGED_CHARACTERS: usize = 400;
/// A response of this length or more goes into a spool, since SQLite would write it twice.
const MIN_SPOOLED_BYTES: usize = 64 << 10;

/// Answers one request. A refusal goes into the log.
pub fn respond<J: Job>(home: &Home, request: &[u8]) -> Result<Reply> {
    let request = Parsed::parse(request, J::MAX_JOB_BYTES)
        .inspect_err(|error| refuse::<J>(home, None, error))?;
    let session = request.session.clone();
    Turn::<J>::open(home, request)
        .and_then(Turn::answer)
        .inspect_err(|error| refuse::<J>(home, Some(&session), error))
}

/// Logs a refusal. It stands even if it can't be recorded, as on a full disk.
pub fn refuse<J: Job>(home: &Home, session: Option<&str>, error: &Error) {
    let message = J::PUBLIC_ERRORS.then(|| for_the_log(&error.message));
    let details =
        json!({"command": J::COMMAND, "session": session, "code": error.code, "message": message});
    let _ = home.record_free("refusal", details);
}

fn for_the_log(text: &str) -> String {
    text.chars().take(MAX_LOGGED_CHARACTERS).collect()
}

/// The last turn that was answered.
#[derive(Serialize, Deserialize)]
struct Last {
    version: u64,
    turn: u64,
    request: Digest,
    /// None if the response is in its record.
    spooled: Option<Spooled>,
    failed: bool,
    ended: bool,
}

impl Last {
    fn is_repeated_by(&self, request: &Parsed) -> bool {
        request.turn == self.turn && request.digest() == self.request
    }

    fn check_is_followed_by(&self, request: &Parsed) -> Result<()> {
        require!(
            !self.ended,
            TurnConflict,
            "the session ended with turn {}",
            self.turn
        );
        require!(
            request.turn == self.turn + 1,
            TurnConflict,
            "turn {} has been answered; repeat it exactly or send the next",
            self.turn
        );
        require!(
            request.job.is_none() && request.input.is_none() && request.max_bytes.is_none(),
            BadRequest,
            "`job`, `input` and `max_bytes` go in turn 0 only"
        );
        Ok(())
    }
}

fn unknown<J: Job>(request: &Parsed) -> Error {
    error!(
        UnknownSession,
        "`{}` has no session {:?} here; it may have expired",
        J::COMMAND,
        request.session
    )
}

/// A request, with its session's file locked.
struct Turn<'a, J> {
    home: &'a Home,
    store: Store,
    request: Parsed,
    job: PhantomData<J>,
}

impl<'a, J: Job> Turn<'a, J> {
    fn open(home: &'a Home, request: Parsed) -> Result<Self> {
        require!(
            !home.is_paused()?,
            NotAllowed,
            "the custodian of {:?} has paused it",
            home.identity.name
        );
        let path = match home.find_session(J::COMMAND, &request.session)? {
            Some(path) => path,
            None if request.turn == 0 => home.make_session(J::COMMAND, &request.session)?,
            None => return Err(unknown::<J>(&request)),
        };
        Ok(Turn {
            home,
            store: Store::open(&path)?,
            request,
            job: PhantomData,
        })
    }

    fn answer(mut self) -> Result<Reply> {
        match self.last()? {
            None if self.request.turn == 0 => self.take_first(),
            None => Err(unknown::<J>(&self.request)),
            Some(last) if last.is_repeated_by(&self.request) => self.repeat(&last),
            Some(last) => {
                last.check_is_followed_by(&self.request)?;
                self.take_next()
            }
        }
    }

    /// A session that another version of the protocol stored is unknown.
    fn last(&mut self) -> Result<Option<Last>> {
        let Some(bytes) = self.store.record(Record::Last)? else {
            return Ok(None);
        };
        match codec::decode::<Last>(&bytes) {
            Ok(last) if last.version == PROTOCOL_VERSION => Ok(Some(last)),
            _ => Err(unknown::<J>(&self.request)),
        }
    }

    fn repeat(&mut self, last: &Last) -> Result<Reply> {
        let json = match &last.spooled {
            Some(spooled) => self.store.spools.read(last.turn, spooled)?,
            None => self.store.required(Record::Response)?,
        };
        // The first answer may have been cut short before the file was scrubbed.
        if last.ended {
            self.close()?;
        }
        Ok(Reply {
            json,
            failed: last.failed,
        })
    }

    /// Its outbox has only the hellos, even if the peers' have come already.
    fn take_first(&mut self) -> Result<Reply> {
        let mut begun = Live::begin::<J>(
            self.home,
            &mut self.store,
            &self.request,
            &mut Random::new(fresh()?),
        )?;
        begun
            .live
            .receive(&mut self.store, &mut self.request.inbox)?;
        // Only now, so that a refused inbox leaves no start in the log.
        self.log_purpose(&begun.digest)?;
        let response = begun.live.response(&mut self.store, begun.hellos)?;
        self.commit(&begun.live, response)
    }

    fn take_next(&mut self) -> Result<Reply> {
        let mut random = Random::new(fresh()?);
        let mut live = Live::load(&mut self.store)?;
        live.receive(&mut self.store, &mut self.request.inbox)?;
        if let Some(ending) =
            live.advance::<J>(self.home, &mut self.store, &self.request.session)?
        {
            refuse::<J>(self.home, Some(&self.request.session), &ending);
        }
        let outbox = live.outbox(&mut self.store, &self.home.identity, &mut random)?;
        let response = live.response(&mut self.store, outbox)?;
        self.commit(&live, response)
    }

    /// Only a kernel job has one. A study is logged when it is paid for.
    fn log_purpose(&self, digest: &Digest) -> Result<()> {
        let Some(purpose) = self
            .request
            .job
            .as_ref()
            .and_then(|job| job["purpose"].as_str())
        else {
            return Ok(());
        };
        let details = json!({
            "command": J::COMMAND,
            "session": self.request.session,
            "purpose": for_the_log(purpose),
            "job": to_base64(digest),
        });
        self.home.record("kernel", details)
    }

    fn commit(&mut self, live: &Live, response: Response) -> Result<Reply> {
        let ended = response.status != Some(Status::Running);
        let reply = Reply::from(response);
        if ended {
            self.store.clear()?;
            self.remember(&reply, ended)?;
            self.close()?;
        } else {
            live.save(&mut self.store)?;
            self.remember(&reply, ended)?;
            self.home
                .update_session(J::COMMAND, &self.request.session, true)?;
            self.store.commit()?;
        }
        Ok(reply)
    }

    /// Stores what a repeat of this request needs. A last response may hold a private result, so it is never spooled.
    fn remember(&mut self, reply: &Reply, ended: bool) -> Result<()> {
        let turn = self.request.turn;
        let spooled = if ended || reply.json.len() < MIN_SPOOLED_BYTES {
            self.store.set_record(Record::Response, &reply.json)?;
            None
        } else {
            Some(self.store.spools.write(turn, &reply.json)?)
        };
        let last = Last {
            version: PROTOCOL_VERSION,
            turn,
            request: self.request.digest(),
            spooled,
            failed: reply.failed,
            ended,
        };
        self.store.set_record(Record::Last, &codec::encode(&last)?)
    }

    fn close(&mut self) -> Result<()> {
        self.store.commit()?;
        self.store.scrub()?;
        weft_protocols::ot::forget_expansions();
        self.home
            .update_session(J::COMMAND, &self.request.session, false)
    }
}
