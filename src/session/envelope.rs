//! The envelope: what the analyst relays, and what a site signs.

use std::borrow::Cow;

use aes_gcm::{AeadInOut, Aes256Gcm, KeyInit};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use weft_protocols::random::hash;
use weft_stats::key::{Digest, PublicKey};
use weft_stats::syntax::{from_base64, to_base64};

use crate::error::{Error, Result, error};
use crate::home::Identity;

pub const VERSION: u64 = 1;
const NONCE_BYTES: usize = 12;
const TAG_BYTES: usize = 16;
pub type Nonce = [u8; NONCE_BYTES];
/// What sealing adds: the nonce in front and the tag behind.
pub const SEAL_BYTES: usize = NONCE_BYTES + TAG_BYTES;
/// An envelope's compact JSON without its body, for the longest names, with a list's brackets.
pub const MAX_OVERHEAD: usize = 400;
/// No site's name is longer, and a stranger's is cut to this in a message.
const MAX_SHOWN_CHARACTERS: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct Header {
    pub v: u64,
    pub session: String,
    pub from: String,
    pub to: String,
    pub seq: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(from = "Flat<String>")]
pub struct Envelope {
    #[serde(flatten)]
    pub header: Header,
    pub body: String,
    pub sig: String,
}

// Read field by field, since `flatten` would buffer whatever else a relay puts in an envelope.
#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Flat")]
struct Flat<Body> {
    v: u64,
    session: String,
    from: String,
    to: String,
    seq: u64,
    body: Body,
    sig: String,
}

/// Text that stays in the JSON that has it, unless it has escapes.
#[derive(Deserialize)]
struct Borrowed<'a>(#[serde(borrow)] Cow<'a, str>);

impl<Body> Flat<Body> {
    fn header(&self) -> Header {
        Header {
            v: self.v,
            session: self.session.clone(),
            from: self.from.clone(),
            to: self.to.clone(),
            seq: self.seq,
        }
    }
}

impl From<Flat<String>> for Envelope {
    fn from(flat: Flat<String>) -> Envelope {
        Envelope {
            header: flat.header(),
            body: flat.body,
            sig: flat.sig,
        }
    }
}

/// One direction of a channel. A site whose disk is restored may answer a turn twice. So nonces are random, where
/// a counter would repeat, and each envelope is bound to the one before, so that the two runs can't be spliced.
#[derive(Default, Serialize, Deserialize)]
pub struct Direction {
    key: Digest,
    last_tag: [u8; TAG_BYTES],
}

impl Direction {
    pub fn new(key: Digest) -> Direction {
        Direction {
            key,
            ..Direction::default()
        }
    }

    fn cipher(&self) -> Aes256Gcm {
        Aes256Gcm::new(&self.key.into())
    }

    fn associated_data(&self, header: &Header) -> Vec<u8> {
        [&header.digest()[..], &self.last_tag].concat()
    }

    fn follow(&mut self, body: &[u8]) {
        self.last_tag = body.last_chunk().copied().unwrap_or_default();
    }
}

impl Header {
    pub fn digest(&self) -> Digest {
        let Header {
            v,
            session,
            from,
            to,
            seq,
        } = self;
        hash(
            "weft envelope header",
            &[
                &v.to_le_bytes(),
                session.as_bytes(),
                from.as_bytes(),
                to.as_bytes(),
                &seq.to_le_bytes(),
            ],
        )
    }

    fn signed(&self, body: &Digest) -> Digest {
        hash("weft envelope", &[&self.digest(), body])
    }

    pub fn sign(self, identity: &Identity, body: &[u8]) -> Envelope {
        Envelope {
            sig: to_base64(&identity.sign(&self.signed(blake3::hash(body).as_bytes()))),
            body: to_base64(body),
            header: self,
        }
    }

    /// The body for a plaintext that is given in two parts, so that neither is copied twice.
    pub fn seal(
        &self,
        direction: &mut Direction,
        nonce: Nonce,
        parts: [&[u8]; 2],
    ) -> Result<Vec<u8>> {
        let associated = direction.associated_data(self);
        let mut body = [&nonce, parts[0], parts[1], &[0; TAG_BYTES]].concat();
        let end = body.len() - TAG_BYTES;
        let text = &mut body[NONCE_BYTES..end];
        let tag =
            direction
                .cipher()
                .encrypt_inout_detached(&nonce.into(), &associated, text.into());
        let tag = tag.map_err(|_| error!(TooLarge, "a message is too long to seal"))?;
        body[end..].copy_from_slice(&tag);
        direction.follow(&body);
        Ok(body)
    }

    /// Decrypts in place, and returns the part that is plaintext.
    pub fn unseal<'a>(&self, direction: &mut Direction, body: &'a mut [u8]) -> Result<&'a [u8]> {
        let associated = direction.associated_data(self);
        direction.follow(body);
        let too_short = || self.refuse("is too short");
        let (&mut nonce, rest) = body
            .split_first_chunk_mut::<NONCE_BYTES>()
            .ok_or_else(too_short)?;
        let (text, &mut tag) = rest
            .split_last_chunk_mut::<TAG_BYTES>()
            .ok_or_else(too_short)?;
        let opened = direction.cipher().decrypt_inout_detached(
            &nonce.into(),
            &associated,
            text.into(),
            &tag.into(),
        );
        opened.map_err(|_| self.refuse("was sealed in another session or run of this name"))?;
        Ok(text)
    }

    pub fn refuse(&self, cause: impl std::fmt::Display) -> Error {
        error!(
            BadEnvelope,
            "envelope {} from {:?} {cause}",
            self.seq,
            self.shown_sender()
        )
    }

    /// The length of its envelope's compact JSON, if nothing in that needs escaping.
    fn json_bytes(&self, body: &str, sig: &str) -> usize {
        let texts = [
            &self.v.to_string(),
            &self.session,
            &self.from,
            &self.to,
            &self.seq.to_string(),
            body,
            sig,
        ];
        r#"{"v":,"session":"","from":"","to":"","seq":,"body":"","sig":""}"#.len()
            + texts.iter().map(|text| text.len()).sum::<usize>()
    }

    pub(super) fn shown_sender(&self) -> String {
        self.from.chars().take(MAX_SHOWN_CHARACTERS).collect()
    }
}

/// An envelope whose body has been decoded and hashed, once, but not yet checked.
pub struct Received {
    pub header: Header,
    pub json_bytes: usize,
    /// None unless the body and the signature are both base64url.
    decoded: Option<Decoded>,
}

#[derive(Default)]
struct Decoded {
    body: Vec<u8>,
    body_digest: Digest,
    signature: Vec<u8>,
}

impl Decoded {
    fn new(body: &str, sig: &str) -> Option<Decoded> {
        let body = from_base64(body)?;
        Some(Decoded {
            body_digest: blake3::hash(&body).into(),
            body,
            signature: from_base64(sig)?,
        })
    }
}

impl<'de> Deserialize<'de> for Received {
    fn deserialize<D: Deserializer<'de>>(source: D) -> std::result::Result<Received, D::Error> {
        let flat = Flat::<Borrowed>::deserialize(source)?;
        let header = flat.header();
        Ok(Received {
            json_bytes: header.json_bytes(&flat.body.0, &flat.sig),
            decoded: Decoded::new(&flat.body.0, &flat.sig),
            header,
        })
    }
}

impl Received {
    pub fn digest(&self) -> Digest {
        let undecodable = Decoded::default();
        let decoded = self.decoded.as_ref().unwrap_or(&undecodable);
        hash(
            "weft received envelope",
            &[
                &self.header.signed(&decoded.body_digest),
                &decoded.signature,
            ],
        )
    }

    /// As a line of JSON that reads back as this.
    pub(super) fn write_line(&self, lines: &mut String) {
        let Some(decoded) = &self.decoded else {
            return;
        };
        let envelope = Envelope {
            header: self.header.clone(),
            body: to_base64(&decoded.body),
            sig: to_base64(&decoded.signature),
        };
        let mut json = Vec::new();
        envelope.write_json(&mut json);
        lines.extend([&String::from_utf8_lossy(&json), "\n"]);
    }

    /// The body, if it is signed by the key that `key_for` picks given the body.
    pub fn verify(
        &mut self,
        key_for: impl FnOnce(&[u8]) -> Option<PublicKey>,
    ) -> Result<(&Header, &mut [u8])> {
        let header = &self.header;
        let decoded = self
            .decoded
            .as_mut()
            .ok_or_else(|| header.refuse("is not in base64url"))?;
        let signed = header.signed(&decoded.body_digest);
        if !key_for(&decoded.body).is_some_and(|key| key.verifies(&signed, &decoded.signature)) {
            return Err(header.refuse("has a bad signature"));
        }
        Ok((header, &mut decoded.body))
    }
}

/// Puts envelopes into the empty list that starts at `place` in some JSON. A JSON writer would take longer to look
/// through a body for characters to escape than it takes to seal it.
pub fn splice(json: &[u8], place: usize, envelopes: &[Envelope]) -> Vec<u8> {
    let (before, after) = json.split_at(place + 1);
    let added: usize = envelopes
        .iter()
        .map(|envelope| envelope.json_bytes() + ",".len())
        .sum();
    // The caller ends the line.
    let mut spliced = Vec::with_capacity(json.len() + added + "\n".len());
    spliced.extend(before);
    for (at, envelope) in envelopes.iter().enumerate() {
        if at > 0 {
            spliced.push(b',');
        }
        envelope.write_json(&mut spliced);
    }
    spliced.extend(after);
    spliced
}

fn write_json_string(text: &str, json: &mut Vec<u8>) {
    // A fold, unlike `all`, is vectorised.
    let is_plain = text.bytes().fold(true, |is_plain, byte| {
        is_plain & (byte > b'"') & (byte != b'\\')
    });
    if is_plain {
        json.push(b'"');
        json.extend_from_slice(text.as_bytes());
        json.push(b'"');
    } else {
        // Neither a string nor memory can fail.
        let _ = serde_json::to_writer(json, text);
    }
}

impl Envelope {
    fn write_json(&self, json: &mut Vec<u8>) {
        // Neither a header nor memory can fail. Its closing brace moves to the end.
        let _ = serde_json::to_writer(&mut *json, &self.header);
        json.pop();
        json.extend(br#","body":"#);
        write_json_string(&self.body, json);
        json.extend(br#","sig":"#);
        write_json_string(&self.sig, json);
        json.push(b'}');
    }

    pub fn json_bytes(&self) -> usize {
        self.header.json_bytes(&self.body, &self.sig)
    }
}
