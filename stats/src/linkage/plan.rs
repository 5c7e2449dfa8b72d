//! A linkage's two parts, and what identifies it.

use num_bigint::BigInt;
use num_rational::BigRational;
use serde::{Deserialize, Serialize};
use serde_json::json;
use weft_protocols::random::hash;
use weft_protocols::sets::link::Linkage;

use super::dummies::Dummies;
use super::overlaps::Overlaps;
use crate::charter::Charter;
use crate::error::Result;
use crate::key::Digest;
use crate::syntax::canonical;

/// Raise it with any change to the dummies or to the overlaps' noise. Sites then link again, and pay for it.
pub const LINK_VERSION: u64 = 5;

#[derive(Serialize, Deserialize)]
pub struct LinkPlan {
    pub alignment: Linkage,
    pub overlaps: Overlaps,
}

fn half_of_epsilon(charter: &Charter) -> BigRational {
    charter.link_guarantee().epsilon / BigInt::from(2)
}

/// What the histogram leaves.
fn epsilon_of_overlaps(charter: &Charter) -> BigRational {
    if Linkage::shows_histogram(charter.sites.len()) {
        half_of_epsilon(charter)
    } else {
        charter.link_guarantee().epsilon
    }
}

impl LinkPlan {
    pub fn new(charter: &Charter) -> Result<LinkPlan> {
        let dummies = LinkPlan::dummies(charter);
        dummies.check_size()?;
        let alignment = dummies.linkage();
        let overlaps = Overlaps::new(charter, alignment.slots(), &epsilon_of_overlaps(charter))?;
        Ok(LinkPlan {
            alignment,
            overlaps,
        })
    }

    pub fn dummies(charter: &Charter) -> Dummies {
        Dummies::new(charter, &half_of_epsilon(charter))
    }

    pub fn slots(&self) -> usize {
        self.alignment.slots()
    }

    /// All that the histogram, the overlaps and their noise depend on. A new column, rule or total doesn't change it.
    pub fn identity(charter: &Charter, epochs: &[Digest]) -> Digest {
        let guarantee = charter.link_guarantee();
        let pins: Vec<_> = charter
            .sites
            .iter()
            .map(|(name, pin)| (name, pin.key, pin.capacity))
            .collect();
        let privacy = [guarantee.epsilon.to_string(), guarantee.delta.to_string()];
        let terms = canonical(&json!([charter.site_names(), pins, charter.ids, privacy]));
        hash(
            "weft link identity",
            &[
                &LINK_VERSION.to_le_bytes(),
                terms.as_bytes(),
                epochs.as_flattened(),
            ],
        )
    }
}
