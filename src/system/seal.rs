//! Encryption of what weft itself stores and reads back: AES-256-GCM, with a random nonce in front and the tag behind.

use std::borrow::Cow;

use aes_gcm::{AeadInOut, Aes256Gcm, KeyInit};
use weft_protocols::random::{Seed, hash};
use zeroize::Zeroizing;

use super::random::fresh;
use crate::error::{Result, error};

const NONCE_BYTES: usize = 12;
const TAG_BYTES: usize = 16;

/// The default has no key, and leaves bytes as they are.
#[derive(Clone, Default, PartialEq)]
pub struct Seal(Option<Zeroizing<Seed>>);

impl Seal {
    pub fn new(key: Seed) -> Seal {
        Seal(Some(Zeroizing::new(key)))
    }

    /// For what need not outlive the process.
    pub fn fleeting() -> Result<Seal> {
        Ok(Seal::new(fresh()?))
    }

    pub fn has_key(&self) -> bool {
        self.0.is_some()
    }

    /// One with a key of its own, so that no key meets nearly as many nonces as could collide.
    pub fn of(&self, name: &str) -> Seal {
        let derive = |key: &Zeroizing<Seed>| hash("weft seal", &[&**key, name.as_bytes()]);
        Seal(self.0.as_ref().map(derive).map(Zeroizing::new))
    }

    /// What closing adds to a length.
    pub fn overhead(&self) -> usize {
        usize::from(self.has_key()) * (NONCE_BYTES + TAG_BYTES)
    }

    pub fn close<'a>(&self, plain: &'a [u8]) -> Result<Cow<'a, [u8]>> {
        let Some(cipher) = self.cipher() else {
            return Ok(plain.into());
        };
        let nonce: [u8; NONCE_BYTES] = fresh()?;
        let mut closed = Vec::with_capacity(plain.len() + self.overhead());
        closed.extend(nonce);
        closed.extend(plain);
        let text = &mut closed[NONCE_BYTES..];
        let tag = cipher
            .encrypt_inout_detached(&nonce.into(), &[], text.into())
            .map_err(|_| error!(TooLarge, "a value is too long to seal"))?;
        closed.extend(tag);
        Ok(closed.into())
    }

    /// None if it is damaged, or was closed under another key.
    pub fn open(&self, mut closed: Vec<u8>) -> Option<Vec<u8>> {
        let Some(cipher) = self.cipher() else {
            return Some(closed);
        };
        let (&mut nonce, rest) = closed.split_first_chunk_mut::<NONCE_BYTES>()?;
        let (text, &mut tag) = rest.split_last_chunk_mut::<TAG_BYTES>()?;
        cipher
            .decrypt_inout_detached(&nonce.into(), &[], text.into(), &tag.into())
            .ok()?;
        closed.truncate(closed.len() - TAG_BYTES);
        closed.drain(..NONCE_BYTES);
        Some(closed)
    }

    fn cipher(&self) -> Option<Aes256Gcm> {
        let key: &Seed = self.0.as_ref()?;
        Some(Aes256Gcm::new(key.into()))
    }
}
