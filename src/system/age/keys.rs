//! X25519 keys as `age-keygen` writes them, and the wrapping of a file key for one.

use std::fmt;
use std::path::Path;

use bech32::primitives::decode::CheckedHrpstring;
use bech32::{Bech32, Hrp};
use chacha20poly1305::{AeadInPlace, ChaCha20Poly1305, Nonce, Tag};
use x25519_dalek::{PublicKey, SharedSecret, StaticSecret};

use super::{FileKey, cipher, damaged};
use crate::error::{Result, error, require};
use crate::system::documents::read_text;
use crate::system::random::fresh;

const PUBLIC_PREFIX: Hrp = Hrp::parse_unchecked("age");
const SECRET_PREFIX: Hrp = Hrp::parse_unchecked("AGE-SECRET-KEY-");

pub struct Recipient(PublicKey);

/// The secret keys in one file.
pub struct Identities(Vec<StaticSecret>);

/// A file key for one recipient.
pub struct Wrapped {
    pub ephemeral: [u8; 32],
    /// The encrypted key, then its tag.
    pub body: [u8; 32],
}

fn decode(text: &str, prefix: Hrp) -> Option<[u8; 32]> {
    let checked = CheckedHrpstring::new::<Bech32>(text).ok()?;
    let bytes = Vec::from_iter(checked.byte_iter());
    bytes.try_into().ok().filter(|_| checked.hrp() == prefix)
}

/// None if one of the keys has a low order, so that anybody knows the secret.
fn wrapper(
    shared: SharedSecret,
    ephemeral: &PublicKey,
    recipient: &PublicKey,
) -> Option<ChaCha20Poly1305> {
    let salt = [ephemeral.to_bytes(), recipient.to_bytes()].concat();
    let label = "age-encryption.org/v1/X25519";
    shared
        .was_contributory()
        .then(|| cipher(shared.as_bytes(), &salt, label))
}

impl Recipient {
    /// Its error doesn't repeat the text, which may be a secret key given by mistake.
    pub fn parse(text: &str) -> Result<Recipient> {
        let key = decode(text, PUBLIC_PREFIX).ok_or_else(|| {
            error!(
                BadRequest,
                "a recipient is mistyped, or is not a public X25519 key as `age-keygen` prints it: age1..."
            )
        })?;
        Ok(Recipient(key.into()))
    }

    pub fn parse_all(texts: &[String]) -> Result<Vec<Recipient>> {
        texts.iter().map(|text| Recipient::parse(text)).collect()
    }

    pub(super) fn wrap(&self, file_key: &FileKey) -> Result<Wrapped> {
        let secret = StaticSecret::from(fresh::<32>()?);
        let ephemeral = PublicKey::from(&secret);
        let mut body = [0; 32];
        let (key, tag) = body.split_at_mut(file_key.len());
        key.copy_from_slice(&**file_key);
        let sealed = wrapper(secret.diffie_hellman(&self.0), &ephemeral, &self.0)
            .and_then(|it| {
                it.encrypt_in_place_detached(&Nonce::default(), &[], key)
                    .ok()
            })
            .ok_or_else(|| error!(BadRequest, "{self} is a key that hides nothing"))?;
        tag.copy_from_slice(&sealed);
        Ok(Wrapped {
            ephemeral: ephemeral.to_bytes(),
            body,
        })
    }
}

impl fmt::Display for Recipient {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        bech32::encode_lower_to_fmt::<Bech32, _>(formatter, PUBLIC_PREFIX, self.0.as_bytes())
            .map_err(|_| fmt::Error)
    }
}

impl Identities {
    pub fn read(path: &Path) -> Result<Identities> {
        Identities::parse(&read_text(path)?, &path.display().to_string())
    }

    /// It has a key on each line, but for blank ones and comments. `source` names it in errors.
    pub fn parse(text: &str, source: &str) -> Result<Identities> {
        let mut secrets = Vec::new();
        for (number, line) in (1..).zip(text.lines().map(str::trim)) {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let secret = decode(line, SECRET_PREFIX).ok_or_else(|| {
                error!(
                    BadRequest,
                    "line {number} of {source} is not a secret X25519 key as `age-keygen` writes it"
                )
            })?;
            secrets.push(secret.into());
        }
        require!(!secrets.is_empty(), BadRequest, "{source} has no key");
        Ok(Identities(secrets))
    }

    pub fn recipients(&self) -> Vec<Recipient> {
        self.0.iter().map(|it| Recipient(it.into())).collect()
    }

    /// None if it is for none of them. As the format asks, an ephemeral key of low order is an error.
    pub(super) fn unwrap(&self, wrapped: &Wrapped) -> Result<Option<FileKey>> {
        let ephemeral = PublicKey::from(wrapped.ephemeral);
        for secret in &self.0 {
            let shared = secret.diffie_hellman(&ephemeral);
            let cipher = wrapper(shared, &ephemeral, &secret.into());
            let cipher = cipher.ok_or_else(|| damaged("header"))?;
            let mut key = FileKey::default();
            let (encrypted, tag) = wrapped.body.split_at(key.len());
            key.copy_from_slice(encrypted);
            let tag = Tag::from_slice(tag);
            let opened = cipher.decrypt_in_place_detached(&Nonce::default(), &[], &mut *key, tag);
            if opened.is_ok() {
                return Ok(Some(key));
            }
        }
        Ok(None)
    }
}
