//! A site's first message to each peer.

use serde::{Deserialize, Serialize};
use weft_stats::key::{Digest, PublicKey};
use weft_stats::lineage::Lineage;

use super::envelope::Header;
use crate::error::Result;

/// On the wire, these seven fields of 32 bytes in order. If the site has rotated its key, its lineage follows.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Hello {
    /// The site's signing key.
    pub key: [u8; 32],
    /// A fresh X25519 key.
    pub exchange: [u8; 32],
    pub nonce: [u8; 32],
    pub charter: Digest,
    pub job: Digest,
    /// A digest of `max_bytes`.
    pub limit: Digest,
    /// The snapshot's epoch in a study, a digest of the kept inputs in a program that has some, otherwise zero.
    pub epoch: Digest,
}

impl Hello {
    pub const BYTES: usize = size_of::<Hello>();

    pub fn to_bytes(self) -> Vec<u8> {
        [
            self.key,
            self.exchange,
            self.nonce,
            self.charter,
            self.job,
            self.limit,
            self.epoch,
        ]
        .concat()
    }

    pub fn to_body(self, lineage: &Lineage) -> Vec<u8> {
        let mut body = self.to_bytes();
        if lineage.rotations() > 0 {
            body.extend(lineage.to_bytes());
        }
        body
    }

    /// None unless the body's lineage is signed, and leads to this hello's key.
    fn lineage_in(&self, body: &[u8]) -> Option<Lineage> {
        let key = PublicKey(self.key);
        match body.get(Hello::BYTES..)? {
            [] => Some(Lineage::new(key)),
            bytes => Lineage::read(bytes).filter(|lineage| lineage.last() == key),
        }
    }

    pub fn from_body(body: &[u8]) -> Option<Hello> {
        let fields = body.get(..Hello::BYTES)?.as_chunks().0;
        let &[key, exchange, nonce, charter, job, limit, epoch] = fields else {
            return None;
        };
        Some(Hello {
            key,
            exchange,
            nonce,
            charter,
            job,
            limit,
            epoch,
        })
    }
}

/// A hello that is signed by the key that it names. That may not be the pinned one.
pub struct Greeting<'a> {
    pub header: &'a Header,
    pub hello: Hello,
    pub lineage: Lineage,
}

impl<'a> Greeting<'a> {
    pub fn read(header: &'a Header, body: &[u8]) -> Result<Greeting<'a>> {
        let read = || {
            let hello = Hello::from_body(body)?;
            let lineage = hello.lineage_in(body)?;
            Some(Greeting {
                header,
                hello,
                lineage,
            })
        };
        read().ok_or_else(|| header.refuse("has former keys that don't lead to its own"))
    }
}
