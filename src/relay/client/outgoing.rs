//! A message to the client: a line of JSON, then a line that is its body. R reads a line much faster than a count of
//! bytes.

use std::io::Write;

use serde::Serialize;
use serde_json::{Value, json};
use weft_protocols::io::Progress;

use crate::error::{Result, error};
use crate::relay::failure::{Cause, Failure};
use crate::relay::watch::Notice;
use crate::render::visible;

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event<'a> {
    /// The body is for the site. The client gets `batch` of these before it has to answer any.
    Request {
        site: &'a str,
        batch: usize,
        /// It counts the site's requests from 1.
        call: u64,
    },
    /// The body is the party's response, for a relay.
    Response,
    /// The body is the party's result, when it has just got one.
    Party {
        site: Option<&'a str>,
        state: &'a str,
        error: Option<ErrorFields<'a>>,
    },
    Progress(&'a Progress),
    Stderr {
        text: &'a str,
    },
    Waiting {
        text: &'a str,
    },
    Recovery {
        text: &'a str,
    },
    /// The body is what the relay was for.
    Done,
    Error(ErrorFields<'a>),
}

#[derive(Serialize)]
pub struct ErrorFields<'a> {
    code: Value,
    /// Fit to show.
    message: String,
    site: Option<&'a str>,
    stalled: bool,
}

impl<'a> From<&'a Failure> for ErrorFields<'a> {
    fn from(failure: &'a Failure) -> Self {
        ErrorFields {
            code: match &failure.cause {
                Cause::Foreign(code) => json!(code),
                _ => json!(failure.code()),
            },
            message: visible(&failure.message).into(),
            site: failure.site.as_deref(),
            stalled: failure.cause == Cause::Stall,
        }
    }
}

/// `body` has no line end.
pub fn send(event: &Event, body: &[u8]) -> Result<()> {
    // An event can't fail to serialise.
    let header = serde_json::to_vec(event).unwrap_or_default();
    let mut stdout = std::io::stdout().lock();
    [&header[..], b"\n", body, b"\n"]
        .into_iter()
        .try_for_each(|part| stdout.write_all(part))
        .and_then(|()| stdout.flush())
        .map_err(|cause| error!(BadRequest, "stdout: {cause}"))
}

pub fn send_progress(progress: &Progress) {
    // A client that has gone is noticed on stdin.
    let _ = send(&Event::Progress(progress), b"");
}

pub fn send_notice(notice: Notice) {
    let event = match notice {
        Notice::Stderr(text) => Event::Stderr { text },
        Notice::Waiting(text) => Event::Waiting { text },
        Notice::Recovery(text) => Event::Recovery { text },
    };
    // As for progress.
    let _ = send(&event, b"");
}

pub fn send_done(value: &Value) -> Result<()> {
    // The client may save it in a file, which people read.
    send(&Event::Done, visible(&value.to_string()).as_bytes())
}

pub fn send_failure(failure: &Failure) -> Result<()> {
    send(&Event::Error(failure.into()), b"")
}
