//! The custodians' rules on what a study may ask and how its counts are shown. They add no privacy.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use weft_protocols::machine::Coarsening;

use super::{Charter, MAX_CAPACITY};
use crate::error::{Result, error, require};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    /// If given, the columns of a statistic must all be in one of these sets.
    only_together: Option<BTreeSet<BTreeSet<String>>>,
    /// No statistic may use all the columns of one of these sets.
    never_together: BTreeSet<BTreeSet<String>>,
    /// A noisy count below this is suppressed.
    min_count: u32,
    /// Noisy counts are rounded down to its multiples.
    band: u32,
}

impl Default for Rules {
    fn default() -> Rules {
        Rules { only_together: None, never_together: BTreeSet::new(), min_count: 0, band: 1 }
    }
}

impl Rules {
    pub(super) fn check(&self, charter: &Charter) -> Result<()> {
        let sets = self.only_together.iter().flatten().chain(&self.never_together);
        sets.flatten().try_for_each(|name| charter.column(name).map(drop))?;
        require!(!self.never_together.contains(&BTreeSet::new()), BadRequest, "a set in `never_together` is empty");
        require!(self.band >= 1, BadRequest, "`band` must be at least 1");
        let within = self.band.max(self.min_count) as usize <= MAX_CAPACITY;
        require!(within, BadRequest, "`band` and `min_count` are at most {MAX_CAPACITY}");
        Ok(())
    }

    pub fn coarsening(&self) -> Coarsening {
        Coarsening { min_count: self.min_count, band: self.band }
    }

    pub fn allow(&self, columns: &BTreeSet<String>) -> Result<()> {
        if let Some(set) = self.never_together.iter().find(|set| set.is_subset(columns)) {
            return Err(error!(NotAllowed, "it uses {columns:?}, and the charter forbids {set:?} together"));
        }
        let fits =
            |sets: &BTreeSet<BTreeSet<String>>| columns.is_empty() || sets.iter().any(|set| columns.is_subset(set));
        require!(
            self.only_together.as_ref().is_none_or(fits),
            NotAllowed,
            "it uses {columns:?}, which are not all in one set of the charter's `only_together`"
        );
        Ok(())
    }
}
