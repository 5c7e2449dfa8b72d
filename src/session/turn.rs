//! One request: find its session, tell a repeat from the next turn, take that turn, and commit it.

use std::marker::PhantomData;

use serde_json::json;
use weft_protocols::random::Random;
use weft_stats::key::Digest;
use weft_stats::syntax::to_base64;

use super::check;
use super::job::Job;
use super::live::Live;
use super::request::{Parsed, Reply, Unparsed};
use super::store::{Last, Record, Store};
use crate::error::{Error, Result, error, require};
use crate::home::{Home, Phase};
use crate::system::random::fresh;

/// Of a text that the caller chose, so that it can't fill the log.
const MAX_LOGGED_CHARACTERS: usize = 400;

/// Answers one request. A refusal goes into the log.
pub fn respond<J: Job>(home: &Home, request: &[u8]) -> Result<Reply> {
    let request = Unparsed::read(request).inspect_err(|error| refuse::<J>(home, None, error))?;
    respond_to::<J>(home, request)
}

/// As [`respond`], for a request that has been read.
pub fn respond_to<J: Job>(home: &Home, request: Unparsed) -> Result<Reply> {
    let request = Parsed::new(request, J::MAX_JOB_BYTES)
        .inspect_err(|error| refuse::<J>(home, None, error))?;
    if check::is_check(&request) {
        return check::answer(home).inspect_err(|error| refuse::<J>(home, None, error));
    }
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

impl Last {
    fn is_repeated_by(&self, request: &Parsed) -> bool {
        request.turn == self.turn && request.digest() == self.request
    }

    fn check_is_followed_by(&self, request: &Parsed) -> Result<()> {
        require!(
            !self.has_ended(),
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
        "`{}` has no session {:?} here; it may have expired, or its files be damaged or gone",
        J::COMMAND,
        request.session
    )
}

/// A request, with its session's file locked.
struct Turn<'a, J> {
    home: &'a Home,
    store: Store,
    request: Parsed<'a>,
    job: PhantomData<J>,
}

impl<'a, J: Job> Turn<'a, J> {
    fn open(home: &'a Home, request: Parsed<'a>) -> Result<Self> {
        home.check_unpaused()?;
        let path = match home.find_session(J::COMMAND, &request.session)? {
            Some(path) => path,
            None if request.turn == 0 => home.make_session(J::COMMAND, &request.session)?,
            None => return Err(unknown::<J>(&request)),
        };
        Ok(Turn {
            home,
            store: Store::open(&path, home.seal_of_session(&path))?,
            request,
            job: PhantomData,
        })
    }

    fn answer(mut self) -> Result<Reply> {
        match self.store.last() {
            None if self.request.turn == 0 => self.take_first(),
            None => Err(unknown::<J>(&self.request)),
            Some(last) if last.is_repeated_by(&self.request) => self.repeat(&last),
            Some(last) => {
                last.check_is_followed_by(&self.request)?;
                self.take_next()
            }
        }
    }

    fn repeat(&mut self, last: &Last) -> Result<Reply> {
        let reply = Reply {
            json: self.store.repeat()?,
            status: last.status,
        };
        // The first answer may have been cut short before this.
        if last.has_ended() {
            self.close()?;
        }
        Ok(reply)
    }

    /// Its outbox has only the hellos, even if the peers' have come already.
    fn take_first(&mut self) -> Result<Reply> {
        let mut begun = Live::begin::<J>(self.home, &mut self.store, &self.request)?;
        begun
            .live
            .receive(&mut self.store, &mut self.request.inbox)?;
        begun.live.follow_peers(self.home)?;
        // Only now, so that a refused inbox leaves no start in the log.
        self.log_purpose(&begun.digest)?;
        let reply = begun.live.reply(&mut self.store, begun.hellos)?;
        self.commit(&begun.live, reply)
    }

    fn take_next(&mut self) -> Result<Reply> {
        let mut random = Random::new(fresh()?);
        let mut live = Live::load(&mut self.store)?;
        live.owner.check::<J>(&self.request, self.home)?;
        live.receive(&mut self.store, &mut self.request.inbox)?;
        live.follow_peers(self.home)?;
        if let Some(ending) =
            live.advance_on_record::<J>(self.home, &mut self.store, &self.request.session)?
        {
            refuse::<J>(self.home, Some(&self.request.session), &ending);
        }
        let outbox = live.outbox(&mut self.store, &self.home.identity, &mut random)?;
        let reply = live.reply(&mut self.store, outbox)?;
        self.commit(&live, reply)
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

    /// With what a repeat of this request needs.
    fn commit(&mut self, live: &Live, reply: Reply) -> Result<Reply> {
        let last = Last {
            turn: self.request.turn,
            request: self.request.digest(),
            status: reply.status,
        };
        if last.has_ended() {
            self.store.end(last, &reply.json)?;
            self.close()?;
        } else {
            live.save(&mut self.store)?;
            self.store.set_record(Record::Response, &reply.json)?;
            // So that the session is listed with its full size.
            self.store.flush()?;
            self.home
                .update_session(J::COMMAND, &self.request.session, self.phase(live)?)?;
            self.store.commit(last)?;
        }
        Ok(reply)
    }

    fn phase<'l>(&self, live: &'l Live) -> Result<Phase<'l>> {
        let session = &self.request.session;
        let is_undebited = match self.request.turn {
            0 => J::SERVES_ANALYSTS,
            _ => self
                .home
                .is_undebited(J::COMMAND, session, live.channels.transcript())?,
        };
        let analyst = live.owner.analyst.as_ref().map(|it| it.name.as_str());
        Ok(match is_undebited {
            true => Phase::Undebited { analyst },
            false => Phase::Open,
        })
    }

    fn close(&mut self) -> Result<()> {
        weft_protocols::ot::forget_expansions();
        self.home
            .update_session(J::COMMAND, &self.request.session, Phase::Ended)
    }
}
