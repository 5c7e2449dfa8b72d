//! The keys that one site has had. Each has signed the next, so whoever pins one can follow it to the last.

use serde::{Deserialize, Serialize};
use weft_protocols::random::hash;

use crate::key::{Digest, PublicKey, SIGNATURE_BYTES};

/// Each adds to every hello, and to every signature that is stored.
pub const MAX_ROTATIONS: usize = 100;
const KEY_BYTES: usize = size_of::<PublicKey>();
/// The next key, and the signature of the one before.
const SUCCESSION_BYTES: usize = KEY_BYTES + SIGNATURE_BYTES;

/// serde checks none of its signatures, so it must read only what the site itself wrote.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lineage {
    first: [u8; KEY_BYTES],
    successions: Vec<u8>,
}

/// What a key signs to name the next.
pub fn succession(former: &PublicKey, next: &PublicKey) -> Digest {
    hash("weft key succession", &[&former.0, &next.0])
}

fn split(succession: &[u8; SUCCESSION_BYTES]) -> (PublicKey, &[u8]) {
    let key = std::array::from_fn(|at| succession[at]);
    (PublicKey(key), &succession[KEY_BYTES..])
}

impl Lineage {
    pub fn new(first: PublicKey) -> Lineage {
        Lineage {
            first: first.0,
            successions: Vec::new(),
        }
    }

    /// From [`Lineage::to_bytes`], if each key has signed the next.
    pub fn read(bytes: &[u8]) -> Option<Lineage> {
        let (&first, successions) = bytes.split_first_chunk()?;
        Lineage::checked(PublicKey(first), successions)
    }

    /// That in front of an [endorsed](Lineage::endorse) signature.
    pub fn of_signature(first: &PublicKey, endorsed: &[u8]) -> Option<Lineage> {
        let (successions, _) = endorsed.split_last_chunk::<SIGNATURE_BYTES>()?;
        Lineage::checked(*first, successions)
    }

    fn checked(first: PublicKey, successions: &[u8]) -> Option<Lineage> {
        let (each, []) = successions.as_chunks() else {
            return None;
        };
        if each.len() > MAX_ROTATIONS {
            return None;
        }
        let mut lineage = Lineage::new(first);
        for (next, signature) in each.iter().map(split) {
            let former = lineage.last();
            if !former.verifies(&succession(&former, &next), signature) {
                return None;
            }
            lineage.push(next, signature);
        }
        Some(lineage)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        [&self.first[..], &self.successions].concat()
    }

    /// `signature` is the last key's, of their [`succession`].
    pub fn push(&mut self, next: PublicKey, signature: &[u8]) {
        self.successions.extend(next.0.iter().chain(signature));
    }

    /// Oldest first.
    pub fn keys(&self) -> impl Iterator<Item = PublicKey> {
        let later = self.successions.as_chunks().0.iter();
        std::iter::once(self.first()).chain(later.map(|it| split(it).0))
    }

    pub fn first(&self) -> PublicKey {
        PublicKey(self.first)
    }

    pub fn last(&self) -> PublicKey {
        self.keys().last().unwrap_or(self.first())
    }

    pub fn rotations(&self) -> usize {
        self.successions.len() / SUCCESSION_BYTES
    }

    /// Its end, from `key` on. None if it never had that.
    pub fn since(&self, key: &PublicKey) -> Option<Lineage> {
        let place = self.keys().position(|own| own == *key)?;
        Some(Lineage {
            first: key.0,
            successions: self.successions[place * SUCCESSION_BYTES..].into(),
        })
    }

    /// Makes the last key's signature one that [counts](PublicKey::vouches_for) for the first. Without a rotation it
    /// stays as it is.
    pub fn endorse(&self, signature: &[u8]) -> Vec<u8> {
        [&self.successions, signature].concat()
    }
}

impl PublicKey {
    /// Whether this key signed, or one that follows from it by the successions in front of the signature.
    pub fn vouches_for(&self, digest: &Digest, endorsed: &[u8]) -> bool {
        let signer = Lineage::of_signature(self, endorsed);
        signer.is_some_and(|it| {
            it.last()
                .verifies(digest, &endorsed[it.successions.len()..])
        })
    }
}
