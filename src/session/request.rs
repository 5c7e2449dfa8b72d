//! One turn's request and response, as JSON.

use std::io::BufWriter;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use weft_protocols::io::Progress;
use weft_stats::key::{Digest, check_name};
use weft_stats::syntax::parse_json;

use super::envelope::{Envelope, Received, splice};
use super::input::Input;
use super::signed::Signature;
use crate::error::{Error, Result, error, require};

pub const DEFAULT_MAX_BYTES: usize = 4 << 20;
pub const MIN_MAX_BYTES: usize = 16 << 10;
pub const MAX_REQUEST_BYTES: usize = 1 << 30;
/// With its outbox, a response then stays within the size of a request.
pub const MAX_RESULT_BYTES: usize = 900_000_000;
/// Enough for BLAKE3 to fill its vectors several times over.
const HASHED_AT_ONCE: usize = 64 << 10;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Request<Json = Value, Inbox = Vec<Envelope>> {
    #[schemars(pattern("^[A-Za-z0-9_-]{1,64}$"))]
    pub session: String,
    pub turn: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<Json>,
    #[schemars(with = "Option<Vec<Envelope>>")]
    pub inbox: Inbox,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_bytes: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub analyst: Option<Signature>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Running,
    Done,
}

/// Either `error`, or `status` and what goes with it.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("oneOf" = [{"required": ["error"]}, {"required": ["status", "outbox"]}]))]
pub struct Response {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outbox: Option<Vec<Envelope>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<ProgressFields>")]
    pub progress: Option<Progress>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Value>")]
    pub result: Option<Box<RawValue>>,
}

/// The bytes that a site has sent or used, of those that it will.
#[derive(JsonSchema)]
#[schemars(rename = "Progress")]
#[expect(dead_code, reason = "it only describes a type of another crate")]
struct ProgressFields {
    stage: String,
    done: u64,
    total: u64,
}

/// A request whose job and input are still text.
pub type Unparsed<'a> = Request<&'a RawValue, Option<Vec<Received>>>;

/// A request as a site takes it.
pub struct Parsed<'a> {
    pub session: String,
    pub turn: u64,
    pub job: Option<Value>,
    pub input: Option<Input<'a>>,
    pub inbox: Vec<Received>,
    pub max_bytes: Option<usize>,
    pub analyst: Option<Signature>,
}

impl Request {
    /// On one line.
    pub fn into_json(mut self) -> Vec<u8> {
        let inbox = std::mem::take(&mut self.inbox);
        // Its types can't fail to serialise, and nothing that follows the inbox has a bracket.
        let json = serde_json::to_vec(&self).unwrap_or_default();
        let list = json
            .iter()
            .rposition(|&byte| byte == b'[')
            .unwrap_or_default();
        splice(&json, list, &inbox)
    }
}

impl<'a> Unparsed<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Unparsed<'a>> {
        let mut reader = serde_json::Deserializer::from_slice(bytes);
        let request = serde_path_to_error::deserialize(&mut reader).map_err(|cause| {
            if cause.inner().is_data() && cause.path().to_string().starts_with("inbox[") {
                error!(BadEnvelope, "malformed envelope: {cause}")
            } else {
                error!(BadRequest, "malformed request: {cause}")
            }
        })?;
        reader
            .end()
            .map_err(|cause| error!(BadRequest, "malformed request: {cause}"))?;
        Ok(request)
    }
}

impl<'a> Parsed<'a> {
    /// Sizes are checked on the text, before it is built into values that take many times the memory. The inbox
    /// comes out sorted, since its order means nothing.
    pub fn new(request: Unparsed<'a>, max_job_bytes: usize) -> Result<Parsed<'a>> {
        check_name("session", &request.session)?;
        // An input that is one string takes no more than its text.
        let built = request.input.iter().filter(|it| !it.get().starts_with('"'));
        let job_bytes: usize = request
            .job
            .iter()
            .chain(built)
            .map(|json| json.get().len())
            .sum();
        require!(
            job_bytes <= max_job_bytes,
            TooLarge,
            "`job` and `input` take at most {max_job_bytes} bytes"
        );
        let mut inbox = request.inbox.unwrap_or_default();
        inbox.sort_by(|left, right| left.header.cmp(&right.header));
        Ok(Parsed {
            session: request.session,
            turn: request.turn,
            job: request.job.map(|job| parse_json(job.get())).transpose()?,
            input: request.input.map(|it| Input::parse(it.get())).transpose()?,
            inbox,
            max_bytes: request.max_bytes,
            analyst: request.analyst,
        })
    }

    /// The same for two requests that mean the same.
    pub fn digest(&self) -> Digest {
        let mut hasher = blake3::Hasher::new();
        let max_bytes = self
            .max_bytes
            .or((self.turn == 0).then_some(DEFAULT_MAX_BYTES));
        let inbox: Vec<Digest> = self.inbox.iter().map(Received::digest).collect();
        let mut writer = BufWriter::with_capacity(HASHED_AT_ONCE, &mut hasher);
        // Neither these types nor a hasher can fail.
        let input = self.input.as_ref().unwrap_or(&Input::Null);
        let _ = input.write_meaning(&mut writer);
        // With the signature, so that only the signed request gets its response again.
        let fields = (self.turn, &self.job, max_bytes, inbox, &self.analyst);
        let _ = serde_json::to_writer(writer, &fields);
        hasher.finalize().into()
    }
}

impl Response {
    /// On one line.
    pub fn into_json(mut self) -> Vec<u8> {
        let outbox = self.outbox.as_mut().map(std::mem::take);
        // Its types can't fail to serialise, and only the status comes before the outbox.
        let json = serde_json::to_vec(&self).unwrap_or_default();
        let Some(outbox) = outbox.filter(|outbox| !outbox.is_empty()) else {
            return json;
        };
        let list = json
            .iter()
            .position(|&byte| byte == b'[')
            .unwrap_or_default();
        splice(&json, list, &outbox)
    }

    pub fn failure(error: Error) -> Response {
        Response {
            error: Some(error),
            ..Response::default()
        }
    }
}

/// A response as JSON on one line.
pub struct Reply {
    pub json: Vec<u8>,
    /// None for an error.
    pub status: Option<Status>,
}

impl Reply {
    /// Adds a `result` that is JSON already, and that may be too long to read through again.
    pub(super) fn with_result(mut self, result: &[u8]) -> Reply {
        const KEY: &[u8] = br#","result":"#;
        self.json
            .reserve_exact(KEY.len() + result.len() + "\n".len());
        self.json.pop();
        self.json.extend(KEY);
        self.json.extend(result);
        self.json.push(b'}');
        self
    }
}

impl From<Response> for Reply {
    fn from(response: Response) -> Reply {
        Reply {
            status: response.status,
            json: response.into_json(),
        }
    }
}
