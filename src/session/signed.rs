//! An analyst's signature of one request.
//!
//! Every turn is signed. After turn 0 the signature covers the nonce of the site's hello, so it is good for one turn of
//! one session at one site. A replayed turn 0 gets a hello with a new nonce, and no further.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use weft_protocols::random::hash;
use weft_stats::key::{Digest, PublicKey};
use weft_stats::syntax::{canonical, from_base64, to_base64};

use super::envelope::Header;
use super::input::Input;
use super::request::{Parsed, Request};
use crate::error::{Result, error, require};
use crate::home::Identity;

/// That of the site's hello. Turn 0 comes before it, and has zeros.
pub type Nonce = [u8; 32];

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Signature {
    pub key: PublicKey,
    /// The digest of the analyst's charter.
    pub charter: String,
    pub sig: String,
}

/// What a signature covers of a request.
struct Covered<'a> {
    session: &'a str,
    turn: u64,
    job: Option<&'a Value>,
    /// No job of an analyst takes an input of another kind.
    input: Option<&'a str>,
    max_bytes: Option<usize>,
    /// The sites' own signatures bind the bodies to these, so a damaged body is still a `bad_envelope`.
    inbox: Vec<&'a Header>,
}

impl Covered<'_> {
    fn digest(&self, charter: &Digest, nonce: &Nonce) -> Digest {
        let mut headers = Vec::from_iter(self.inbox.iter().map(|header| header.digest()));
        headers.sort();
        hash(
            "weft request",
            &[
                charter,
                nonce,
                self.session.as_bytes(),
                &self.turn.to_le_bytes(),
                self.job.map(canonical).unwrap_or_default().as_bytes(),
                self.input.unwrap_or_default().as_bytes(),
                &(self.max_bytes.unwrap_or_default() as u64).to_le_bytes(),
                headers.as_flattened(),
            ],
        )
    }
}

impl Signature {
    pub fn new(analyst: &Identity, request: &Request, charter: &Digest, nonce: &Nonce) -> Self {
        let covered = Covered {
            session: &request.session,
            turn: request.turn,
            job: request.job.as_ref(),
            input: request.input.as_ref().and_then(Value::as_str),
            max_bytes: request.max_bytes,
            inbox: request.inbox.iter().map(|it| &it.header).collect(),
        };
        Signature {
            key: analyst.public(),
            charter: to_base64(charter),
            sig: to_base64(&analyst.sign(&covered.digest(charter, nonce))),
        }
    }

    /// So that a relay with the wrong charter is told that, and not that its signature is bad.
    pub(super) fn check_charter(&self, charter: &Digest) -> Result<()> {
        require!(
            self.charter == to_base64(charter),
            CharterMismatch,
            "the request is signed for a different charter from this site's"
        );
        Ok(())
    }

    pub(super) fn verify(&self, request: &Parsed, charter: &Digest, nonce: &Nonce) -> Result<()> {
        let input = match &request.input {
            None => None,
            Some(Input::Text(text)) => Some(text.as_ref()),
            Some(_) => return Err(error!(BadRequest, "a signed `input` must be one string")),
        };
        let covered = Covered {
            session: &request.session,
            turn: request.turn,
            job: request.job.as_ref(),
            input,
            max_bytes: request.max_bytes,
            inbox: request.inbox.iter().map(|it| &it.header).collect(),
        };
        let signature = from_base64(&self.sig).unwrap_or_default();
        require!(
            self.key
                .verifies(&covered.digest(charter, nonce), &signature),
            NotAllowed,
            "the analyst's signature is not of this request to this session"
        );
        Ok(())
    }
}
