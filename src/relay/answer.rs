//! A site's response, as a relay reads it.

use serde::Deserialize;
use serde::de::{Error as _, IntoDeserializer};
use serde_json::value::RawValue;
use weft_protocols::io::Progress;
use weft_stats::key::check_name;

use super::failure::{Cause, Failure};
use crate::error::Code;
use crate::session::envelope::Envelope;
use crate::session::{Response, SESSION_IN_USE, Status};

/// What a site gives for a turn that it took.
pub struct Answer {
    pub status: Status,
    pub outbox: Vec<Envelope>,
    pub progress: Option<Progress>,
    pub result: Option<Box<RawValue>>,
}

/// What comes of one call to a site.
pub type Reply = Result<Answer, Failure>;

/// Unlike a [`Response`], it may have a code that this version doesn't know.
#[derive(Deserialize)]
struct Fields {
    error: Option<Refusal>,
    status: Option<Status>,
    outbox: Option<Vec<Envelope>>,
    progress: Option<Progress>,
    result: Option<Box<RawValue>>,
}

#[derive(Deserialize)]
struct Refusal {
    code: String,
    message: String,
}

/// An error means that the text is no response at all.
pub fn read(json: &[u8]) -> serde_json::Result<Reply> {
    let fields: Fields = serde_json::from_slice(json)?;
    if let Some(refusal) = fields.error {
        let cause = match cause(refusal.code)? {
            Cause::Known(Code::Busy) if refusal.message == SESSION_IN_USE => Cause::StillWorking,
            other => other,
        };
        return Ok(Err(Failure::new(cause, refusal.message)));
    }
    let status = fields
        .status
        .ok_or_else(|| serde_json::Error::missing_field("status"))?;
    Ok(Ok(Answer {
        status,
        outbox: fields.outbox.unwrap_or_default(),
        progress: fields.progress,
        result: fields.result,
    }))
}

fn cause(code: String) -> serde_json::Result<Cause> {
    // The R package's server says this when its binary gave no answer.
    if code == "no_response" {
        return Ok(Cause::Known(Code::Unreachable));
    }
    // Clients make a class of a code, so it must be a plain word.
    check_name("code", &code).map_err(serde_json::Error::custom)?;
    let known: serde_json::Result<Code> = Code::deserialize(code.as_str().into_deserializer());
    Ok(known.map_or(Cause::Foreign(code), Cause::Known))
}

impl From<Answer> for Response {
    fn from(answer: Answer) -> Response {
        Response {
            error: None,
            status: Some(answer.status),
            outbox: Some(answer.outbox),
            progress: answer.progress,
            result: answer.result,
        }
    }
}
