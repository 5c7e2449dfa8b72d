//! A site's signing key, with those that it has replaced, and the secret of each of its epochs.

use ed25519_dalek::{Signer, SigningKey};
use weft_protocols::random::{Seed, hash};
use weft_stats::key::{Digest, PublicKey, SIGNATURE_BYTES};
use weft_stats::lineage::{Lineage, succession};
use weft_stats::syntax::to_base64;
use zeroize::Zeroizing;

pub struct Identity {
    pub name: String,
    seed: Zeroizing<Seed>,
    key: SigningKey,
    /// It ends with that key.
    pub lineage: Lineage,
}

impl Identity {
    pub fn new(name: String, seed: Seed) -> Identity {
        let key = SigningKey::from_bytes(&hash("weft signing key", &[&seed]));
        Identity {
            name,
            lineage: Lineage::new(PublicKey(key.verifying_key().to_bytes())),
            key,
            seed: Zeroizing::new(seed),
        }
    }

    /// The one that follows it, with this seed.
    pub(super) fn successor(&self, seed: Seed) -> Identity {
        let next = Identity::new(self.name.clone(), seed);
        let signature = self.sign(&succession(&self.public(), &next.public()));
        let mut lineage = self.lineage.clone();
        lineage.push(next.public(), &signature);
        Identity { lineage, ..next }
    }

    pub fn public(&self) -> PublicKey {
        self.lineage.last()
    }

    /// What ledgers and anchors know the site by, whichever key a charter pins.
    pub fn first_key(&self) -> PublicKey {
        self.lineage.first()
    }

    /// Oldest first.
    pub fn former_keys(&self) -> Vec<PublicKey> {
        self.lineage.keys().take(self.lineage.rotations()).collect()
    }

    /// In base64, a signature that `pinned` [vouches for](PublicKey::vouches_for) if it is one of the site's keys.
    pub fn sign_as(&self, pinned: &PublicKey, digest: &Digest) -> String {
        endorsed(&self.lineage, pinned, &self.sign(digest))
    }

    pub fn sign(&self, digest: &Digest) -> [u8; SIGNATURE_BYTES] {
        self.key.sign(digest).to_bytes()
    }

    /// X25519 with the signing key's scalar. Its result must only ever be hashed.
    pub fn agree(&self, exchange: [u8; 32]) -> Zeroizing<[u8; 32]> {
        Zeroizing::new(x25519_dalek::x25519(self.key.to_scalar_bytes(), exchange))
    }

    /// A secret that is the same whenever `domain` and `subject` are, until the key is rotated.
    pub fn derive(&self, domain: &str, subject: &Digest) -> Seed {
        hash(domain, &[&*self.seed, subject])
    }
}

/// As [`Identity::sign_as`], from a signature by the last key of any site's `lineage`.
pub fn endorsed(lineage: &Lineage, pinned: &PublicKey, signature: &[u8]) -> String {
    let since = lineage.since(pinned).unwrap_or(Lineage::new(*pinned));
    to_base64(&since.endorse(signature))
}

/// The source of a site's share of all noise on one snapshot. Keys from it are the same in every retry.
pub struct EpochSecret(Zeroizing<Seed>);

impl EpochSecret {
    pub fn new(secret: Seed) -> EpochSecret {
        EpochSecret(Zeroizing::new(secret))
    }

    /// For the release or the linkage that has the identity `id`.
    pub fn noise_key(&self, id: &Digest) -> Seed {
        hash("weft study noise", &[&*self.0, id])
    }

    /// For the dummy ids of a linkage.
    pub fn dummy_key(&self, link: &Digest) -> Seed {
        hash("weft link dummies", &[&*self.0, link])
    }

    /// Hides one pass's noisy sums, as the session with this `transcript` computed them, until they are opened.
    pub fn pad_key(&self, id: &Digest, pass: u8, transcript: &Digest) -> Seed {
        hash("weft opening pad", &[&*self.0, id, &[pass], transcript])
    }
}
