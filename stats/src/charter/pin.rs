//! What the charter says of one site.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Result, require};
use crate::key::PublicKey;

pub const MAX_CAPACITY: usize = 10_000_000;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    pub key: PublicKey,
    pub capacity: usize,
    /// Whether being at this site says something about a patient.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) lists: Option<Lists>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Lists {
    /// Only those to whom something happened, as a death registry does.
    Cases,
    /// Its patients, whatever their values.
    Cohort,
}

impl Pin {
    pub(super) fn check(&self) -> Result<()> {
        require!(
            self.capacity > 0,
            BadRequest,
            "`capacity` must be at least 1"
        );
        require!(
            self.capacity <= MAX_CAPACITY,
            TooLarge,
            "`capacity` is at most {MAX_CAPACITY}"
        );
        Ok(())
    }
}
