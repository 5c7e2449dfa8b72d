//! The audit log as an auditor gets it: a chain of signed entries.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use weft_protocols::random::hash;
use weft_stats::key::{Digest, PublicKey};
use weft_stats::syntax::{canonical, from_base64, to_base64, typed};

use crate::error::{Result, require};

const FORMAT: u64 = 1;
/// The event that ends every valid log.
pub const EXPORT: &str = "export";
/// The last that a key signs. It has that key as `former`, and the next as `key`.
pub const ROTATE: &str = "rotate";
/// The first that the next key signs, which binds it to all before.
pub const ROTATED: &str = "rotated";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signed {
    /// It has `seq`, `time`, `event`, the digest of the `previous` entry, and the event's details.
    pub entry: Value,
    pub signature: String,
}

/// The last entry is the export itself, so a log that was cut short is not valid.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Log {
    pub format: u64,
    pub site: String,
    pub entries: Vec<Signed>,
}

/// What the site signs.
pub fn digest(entry: &Value) -> Digest {
    hash("weft log entry", &[canonical(entry).as_bytes()])
}

impl Log {
    pub(super) fn new(site: &str, entries: Vec<Signed>) -> Log {
        Log {
            format: FORMAT,
            site: site.into(),
            entries,
        }
    }

    pub fn verify(&self, key: &PublicKey) -> Result<()> {
        self.head(key)?;
        let last = self.entries.last();
        require!(
            last.is_some_and(|last| last.entry["event"] == EXPORT),
            BadRequest,
            "the log's last entries are missing"
        );
        Ok(())
    }

    /// The key that each entry must be signed by. `pinned` may be any that the site has had, but must have signed one: anybody
    /// can name it as the successor of their own.
    fn signers(&self, pinned: &PublicKey) -> Result<Vec<PublicKey>> {
        let entries = || self.entries.iter().map(|signed| &signed.entry);
        let is_rotation = |entry: &Value| entry["event"] == ROTATE;
        let mut key = match entries().find(|entry| is_rotation(entry)) {
            Some(first) => typed(&first["former"])?,
            None => *pinned,
        };
        let mut signers = Vec::new();
        for entry in entries() {
            signers.push(key);
            if is_rotation(entry) {
                key = typed(&entry["key"])?;
            }
        }
        require!(
            signers.contains(pinned),
            BadRequest,
            "it is not signed by the key {pinned} of {:?}",
            self.site
        );
        Ok(signers)
    }

    /// The digest of the last entry, if all are signed and follow each other.
    pub(super) fn head(&self, pinned: &PublicKey) -> Result<Digest> {
        require!(
            self.format == FORMAT,
            BadRequest,
            "the log has format {}, and this weft reads format {FORMAT}",
            self.format
        );
        let mut previous = Digest::default();
        let signed = self.entries.iter().zip(self.signers(pinned)?);
        for (seq, (Signed { entry, signature }, key)) in signed.enumerate() {
            let current = digest(entry);
            require!(
                key.verifies(&current, &from_base64(signature).unwrap_or_default()),
                BadRequest,
                "entry {seq} was changed, or is not signed by {:?}",
                self.site
            );
            require!(
                entry["seq"] == seq && entry["previous"] == to_base64(&previous),
                BadRequest,
                "an entry is missing before entry {seq}"
            );
            previous = current;
        }
        Ok(previous)
    }
}
