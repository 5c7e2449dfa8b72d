//! A linkage's two parts, and what identifies it.

use num_bigint::BigInt;
use num_rational::BigRational;
use serde::{Deserialize, Serialize};
use serde_json::json;
use weft_protocols::Site;
use weft_protocols::random::hash;
use weft_protocols::sets::link::PairLinkages;

use super::alignment::Alignment;
use super::dummies::Dummies;
use super::overlaps::Overlaps;
use crate::charter::Charter;
use crate::error::{Result, error};
use crate::holders::Holders;
use crate::key::Digest;
use crate::syntax::canonical;

/// Raise it with any change to the dummies or to the overlaps' noise. Sites then link again, and pay for it.
pub const LINK_VERSION: u64 = 7;

/// Of an epoch's bytes, so many of the first stay while its snapshot only gains columns. A link depends on no others.
pub const PATIENTS_TOKEN_BYTES: usize = 16;

/// It is random, and names the snapshot's list of patients.
pub fn patients_token(epoch: &Digest) -> &[u8] {
    &epoch[..PATIENTS_TOKEN_BYTES]
}

#[derive(Serialize, Deserialize)]
pub struct LinkPlan {
    pub alignment: Alignment,
    pub overlaps: Overlaps,
}

fn half_of_epsilon(charter: &Charter) -> BigRational {
    charter.link_guarantee().epsilon / BigInt::from(2)
}

impl LinkPlan {
    /// Of all who take part.
    pub fn new(charter: &Charter) -> Result<LinkPlan> {
        let plan = LinkPlan::for_givers(charter, &Holders::new(charter)?.all())?;
        plan.ok_or_else(|| {
            error!(
                BadRequest,
                "there is nothing to link: the sites are one group, whose `overlap` is not \"link\""
            )
        })
    }

    /// For a study to which these holders give something. Without groups that makes no difference. With them, one holder
    /// needs no link and two are aligned apart, unless one of them is a linked group.
    pub fn for_givers(charter: &Charter, givers: &[Site]) -> Result<Option<LinkPlan>> {
        let holders = Holders::new(charter)?;
        let can_be_apart =
            !charter.groups.is_empty() && !givers.iter().any(|&it| holders.is_linked(it));
        let alignment = match *givers {
            [_] if can_be_apart => return Ok(None),
            [first, second] if can_be_apart => {
                let with_second = |&a: &Site| holders.sites_of(second).iter().map(move |&b| [a, b]);
                Alignment::Apart {
                    holders: [first, second],
                    linkages: PairLinkages {
                        pairs: holders
                            .sites_of(first)
                            .iter()
                            .flat_map(with_second)
                            .collect(),
                        capacities: holders.capacities.clone(),
                    },
                }
            }
            _ => {
                let dummies = LinkPlan::dummies(charter)?;
                dummies.check_size()?;
                Alignment::Common(dummies.linkage())
            }
        };
        let epsilon = match alignment.shows_histogram() {
            true => half_of_epsilon(charter),
            false => charter.link_guarantee().epsilon,
        };
        Ok(Some(LinkPlan {
            overlaps: Overlaps::new(&charter.pooled(), &holders, &alignment, &epsilon)?,
            alignment,
        }))
    }

    pub fn dummies(charter: &Charter) -> Result<Dummies> {
        Dummies::new(charter, &half_of_epsilon(charter))
    }

    /// Of this link, on the snapshots of these epochs.
    pub fn id(&self, charter: &Charter, epochs: &[Digest]) -> Digest {
        let of_sites = LinkPlan::identity(charter, epochs);
        if charter.groups.is_empty() {
            return of_sites;
        }
        let groups = charter
            .groups
            .iter()
            .map(|(name, it)| json!([name, it.sites, it.overlap]));
        let terms = canonical(&json!([Vec::from_iter(groups), self.holders()]));
        hash("weft link of groups", &[&of_sites, terms.as_bytes()])
    }

    /// The two that it aligns, unless it aligns all sites.
    pub fn holders(&self) -> Option<[Site; 2]> {
        match self.alignment {
            Alignment::Common(_) => None,
            Alignment::Apart { holders, .. } => Some(holders),
        }
    }

    /// Without groups, all that the histogram, the overlaps and their noise depend on. A new column, rule or total doesn't change it.
    pub fn identity(charter: &Charter, epochs: &[Digest]) -> Digest {
        let guarantee = charter.link_guarantee();
        let pins: Vec<_> = charter
            .sites
            .iter()
            .map(|(name, pin)| (name, pin.key, pin.capacity))
            .collect();
        let privacy = [guarantee.epsilon.to_string(), guarantee.delta.to_string()];
        let terms = canonical(&json!([charter.site_names(), pins, charter.ids, privacy]));
        let patients = Vec::from_iter(epochs.iter().map(patients_token)).concat();
        hash(
            "weft link identity",
            &[&LINK_VERSION.to_le_bytes(), terms.as_bytes(), &patients],
        )
    }
}
