//! The analyst who asked for something.

use serde::{Deserialize, Serialize};
use weft_stats::charter::{Allowance, Charter};
use weft_stats::key::PublicKey;

use crate::error::{Result, error};

/// As a charter pinned them at the time.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Asker {
    pub name: String,
    pub key: PublicKey,
}

impl Asker {
    pub fn pinned(key: PublicKey, charter: &Charter) -> Result<Asker> {
        let name = charter
            .analyst_with(&key)
            .ok_or_else(|| error!(NotAllowed, "the charter has no analyst with the key {key}"))?;
        Ok(Asker {
            name: name.into(),
            key,
        })
    }

    /// Each analyst of a charter, with any allowance.
    pub(super) fn all(charter: &Charter) -> impl Iterator<Item = (Asker, Option<&Allowance>)> {
        charter.analysts.iter().map(|(name, analyst)| {
            let asker = Asker {
                name: name.clone(),
                key: analyst.key,
            };
            (asker, analyst.allowance.as_ref())
        })
    }

    /// Either is enough, so that neither a new key nor a new name renews an allowance.
    pub(super) fn is(&self, other: &Asker) -> bool {
        self.name == other.name || self.key == other.key
    }
}
