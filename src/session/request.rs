//! One turn's request and response, as JSON.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use weft_protocols::io::Progress;

use super::envelope::Envelope;
use crate::error::{Error, Result, error, require};
use crate::identity::{Digest, check_name};

pub const DEFAULT_MAX_BYTES: usize = 4 << 20;
pub const MIN_MAX_BYTES: usize = 16 << 10;
pub const MAX_REQUEST_BYTES: usize = 1 << 30;
/// A response is one value in the session's file, which holds up to 10^9 bytes.
pub const MAX_RESULT_BYTES: usize = 900_000_000;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request<Inbox = Vec<Envelope>> {
    pub session: String,
    pub turn: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<Value>,
    #[serde(default)]
    pub inbox: Inbox,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_bytes: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Running,
    Done,
}

/// Either `error`, or `status` and what goes with it.
#[derive(Default, Serialize, Deserialize)]
pub struct Response {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outbox: Option<Vec<Envelope>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<Progress>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Box<RawValue>>,
}

impl Request {
    /// The inbox comes out sorted, since its order means nothing.
    pub fn parse(bytes: &[u8]) -> Result<Request> {
        let mut reader = serde_json::Deserializer::from_slice(bytes);
        let Request { session, turn, job, input, inbox, max_bytes }: Request<Option<Vec<Value>>> =
            serde_path_to_error::deserialize(&mut reader)
                .map_err(|cause| error!(BadRequest, "malformed request: {cause}"))?;
        reader.end().map_err(|cause| error!(BadRequest, "malformed request: {cause}"))?;
        check_name("session", &session)?;
        let envelope =
            |value| serde_json::from_value(value).map_err(|cause| error!(BadEnvelope, "malformed envelope: {cause}"));
        let mut inbox: Vec<Envelope> = inbox.unwrap_or_default().into_iter().map(envelope).collect::<Result<_>>()?;
        inbox.sort();
        Ok(Request { session, turn, job, input, inbox, max_bytes })
    }

    /// The same for two requests that mean the same.
    pub fn digest(&self) -> Digest {
        let mut hasher = blake3::Hasher::new();
        let max_bytes = self.max_bytes.or((self.turn == 0).then_some(DEFAULT_MAX_BYTES));
        let inbox: Vec<_> = self
            .inbox
            .iter()
            .map(|one| (&one.header, *blake3::hash(one.body.as_bytes()).as_bytes(), &one.sig))
            .collect();
        // Neither these types nor a hasher can fail.
        let _ = serde_json::to_writer(
            std::io::BufWriter::new(&mut hasher),
            &(self.turn, &self.job, &self.input, max_bytes, inbox),
        );
        hasher.finalize().into()
    }

    pub fn check_inbox(&self, max_bytes: usize) -> Result<()> {
        if let Some(pair) = self.inbox.windows(2).find(|pair| pair[0].header == pair[1].header) {
            return Err(pair[0].header.refuse("is repeated"));
        }
        let bytes = 1 + self.inbox.iter().map(|envelope| envelope.json_bytes() + 1).sum::<usize>();
        require!(bytes <= max_bytes, TooLarge, "the inbox has {bytes} bytes, and `max_bytes` is {max_bytes}");
        Ok(())
    }
}

impl Response {
    pub fn failure(error: Error) -> Response {
        Response { error: Some(error), ..Response::default() }
    }
}
