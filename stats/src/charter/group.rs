//! Sites with the same columns.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::pin::Lists;
use crate::error::{Result, require};
use crate::syntax;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(description = "Sites with the same columns. A group stands wherever a site does.")]
pub struct Group {
    /// Under `overlap = "link"`, a patient counts at the first of these that has them.
    #[serde(deserialize_with = "syntax::list")]
    #[schemars(with = "syntax::List<String>")]
    pub sites: Vec<String>,
    pub overlap: Overlap,
    /// Whether being at one of these sites says something about a patient.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) lists: Option<Lists>,
}

/// What becomes of a patient who is at several of a group's sites.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "\"none\", \"link\", or the most sites that one patient is at"
)]
pub enum Overlap {
    Rule(OverlapRule),
    /// They count at each, and are at no more than so many.
    AtMost(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OverlapRule {
    /// There is no such patient.
    None,
    /// They count once, through a hidden linkage.
    Link,
}

impl Group {
    /// Checks what needs nothing else of the charter, and gives `overlap` one spelling.
    pub(super) fn resolve(&mut self) -> Result<()> {
        let count = self.sites.len();
        require!(count > 0, BadRequest, "`sites` must name at least one site");
        require!(
            BTreeSet::from_iter(&self.sites).len() == count,
            BadRequest,
            "`sites` names a site twice"
        );
        if let Overlap::AtMost(most) = self.overlap {
            require!(
                (1..=count).contains(&most),
                BadRequest,
                "as a number, `overlap` is from 1 to the group's {count} sites"
            );
        }
        if self.overlap == Overlap::AtMost(1) {
            self.overlap = Overlap::Rule(OverlapRule::None);
        }
        Ok(())
    }

    /// The most times that one patient counts.
    pub fn copies(&self) -> usize {
        match self.overlap {
            Overlap::AtMost(most) => most.min(self.sites.len()),
            Overlap::Rule(_) => 1,
        }
    }

    /// The same, whatever is declared.
    pub fn possible_copies(&self) -> usize {
        if self.is_linked() {
            1
        } else {
            self.sites.len()
        }
    }

    /// Whether its sites must be linked with one another.
    pub fn is_linked(&self) -> bool {
        self.overlap == Overlap::Rule(OverlapRule::Link) && self.sites.len() > 1
    }
}
