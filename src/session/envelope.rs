//! The envelope: what the analyst relays, and what a site signs.

use aes_gcm::aead::{Aead, Payload};
use aes_gcm::{Aes256Gcm, KeyInit};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use weft_protocols::random::hash;

use crate::error::{Error, Result, error};
use crate::identity::{Digest, Identity, PublicKey};
use crate::syntax::{from_base64, to_base64};

pub const VERSION: u64 = 1;
const NONCE_BYTES: usize = 12;
const TAG_BYTES: usize = 16;
pub type Nonce = [u8; NONCE_BYTES];
/// What sealing adds: the nonce in front and the tag behind.
pub const SEAL_BYTES: usize = NONCE_BYTES + TAG_BYTES;
/// An envelope's compact JSON without its body, for the longest names, with a list's brackets.
pub const MAX_OVERHEAD: usize = 400;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct Header {
    pub v: u64,
    pub session: String,
    pub from: String,
    pub to: String,
    pub seq: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(from = "Flat")]
pub struct Envelope {
    #[serde(flatten)]
    pub header: Header,
    pub body: String,
    pub sig: String,
}

/// Read field by field, since `flatten` would buffer whatever else a relay puts in an envelope.
#[derive(Deserialize, JsonSchema)]
struct Flat {
    v: u64,
    session: String,
    from: String,
    to: String,
    seq: u64,
    body: String,
    sig: String,
}

impl From<Flat> for Envelope {
    fn from(Flat { v, session, from, to, seq, body, sig }: Flat) -> Envelope {
        Envelope { header: Header { v, session, from, to, seq }, body, sig }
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
        Direction { key, ..Direction::default() }
    }

    /// With the associated data.
    fn cipher(&self, header: &Header) -> (Aes256Gcm, Vec<u8>) {
        (Aes256Gcm::new(&self.key.into()), [&header.digest()[..], &self.last_tag].concat())
    }

    fn follow(&mut self, body: &[u8]) {
        self.last_tag = body.last_chunk().copied().unwrap_or_default();
    }
}

impl Header {
    pub fn digest(&self) -> Digest {
        let Header { v, session, from, to, seq } = self;
        hash(
            "weft envelope header",
            &[&v.to_le_bytes(), session.as_bytes(), from.as_bytes(), to.as_bytes(), &seq.to_le_bytes()],
        )
    }

    fn signed(&self, body: &[u8]) -> Digest {
        hash("weft envelope", &[&self.digest(), blake3::hash(body).as_bytes()])
    }

    pub fn sign(self, identity: &Identity, body: &[u8]) -> Envelope {
        Envelope { sig: to_base64(&identity.sign(&self.signed(body))), body: to_base64(body), header: self }
    }

    pub fn seal(&self, direction: &mut Direction, nonce: Nonce, msg: &[u8]) -> Result<Vec<u8>> {
        let (cipher, aad) = direction.cipher(self);
        let sealed = cipher.encrypt(&nonce.into(), Payload { msg, aad: &aad });
        let body = [&nonce[..], &sealed.map_err(|_| error!(TooLarge, "a message is too long to seal"))?].concat();
        direction.follow(&body);
        Ok(body)
    }

    pub fn unseal(&self, direction: &mut Direction, body: &[u8]) -> Result<Vec<u8>> {
        let (nonce, msg): (&Nonce, _) = body.split_first_chunk().ok_or_else(|| self.refuse("is too short"))?;
        let (cipher, aad) = direction.cipher(self);
        direction.follow(body);
        let opened = cipher.decrypt(nonce.into(), Payload { msg, aad: &aad });
        opened.map_err(|_| self.refuse("was sealed in another session or run of this name"))
    }

    pub fn refuse(&self, cause: impl std::fmt::Display) -> Error {
        error!(BadEnvelope, "envelope {} from {:?} {cause}", self.seq, self.from.chars().take(64).collect::<String>())
    }
}

impl Envelope {
    /// The body and the key that signed it, which `key_for` picks given the body.
    pub fn verify(&self, key_for: impl FnOnce(&[u8]) -> Option<PublicKey>) -> Result<(Vec<u8>, PublicKey)> {
        let decoded = from_base64(&self.body).zip(from_base64(&self.sig));
        let (body, signature) = decoded.ok_or_else(|| self.header.refuse("is not in base64url"))?;
        let key = key_for(&body).filter(|key| key.verifies(&self.header.signed(&body), &signature));
        Ok((body, key.ok_or_else(|| self.header.refuse("has a bad signature"))?))
    }

    /// The length of its compact JSON, if nothing in it needs escaping.
    pub fn json_bytes(&self) -> usize {
        let Header { v, session, from, to, seq } = &self.header;
        let texts = [session, from, to, &self.body, &self.sig, &v.to_string(), &seq.to_string()];
        r#"{"v":,"session":"","from":"","to":"","seq":,"body":"","sig":""}"#.len()
            + texts.iter().map(|text| text.len()).sum::<usize>()
    }
}
