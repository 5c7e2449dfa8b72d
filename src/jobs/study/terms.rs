//! What each site tells the others, with its offer, of what it already holds.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use weft_protocols::io::{Message, Reader};
use weft_protocols::{EVALUATOR, GARBLER, Result, Site};
use weft_stats::key::Digest;

use super::opening::Stage;
use crate::error::require;
use crate::jobs::admission::Offers;

/// On the wire it stands for no digest, so that the length shows nothing.
const NO_DIGEST: Digest = [0; size_of::<Digest>()];

#[derive(Default, Serialize, Deserialize)]
pub struct Terms {
    /// No peer reads it. It is there for an auditor, under the site's signature.
    pub commitment: Option<Digest>,
    /// The digest of its link.
    pub link: Option<Digest>,
    /// The linkage of more sites whose overlap it would take, in place of paying for one.
    pub lender: Option<Digest>,
    /// The id of its release on this subject.
    pub release: Option<Digest>,
    /// The passes for whose opening it has settled its message.
    pub settled_passes: PassSet,
    pub settled_overlaps: bool,
    pub id_columns: u8,
}

/// Bit i stands for pass i. The limits on models keep a study below 128 passes.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct PassSet(u128);

impl PassSet {
    pub fn insert(&mut self, pass: u8) {
        self.0 |= 1 << pass;
    }

    fn contains(self, pass: usize) -> bool {
        self.0 >> pass & 1 == 1
    }
}

impl Message for Terms {
    type Shape = ();

    fn length((): ()) -> usize {
        4 * size_of::<Digest>() + size_of::<PassSet>() + size_of::<bool>() + size_of::<u8>()
    }

    fn encode(&self) -> Cow<'_, [u8]> {
        let mut bytes = Vec::new();
        bytes.extend(self.commitment.unwrap_or(NO_DIGEST));
        bytes.extend(self.link.unwrap_or(NO_DIGEST));
        bytes.extend(self.lender.unwrap_or(NO_DIGEST));
        bytes.extend(self.release.unwrap_or(NO_DIGEST));
        bytes.extend(self.settled_passes.0.to_le_bytes());
        bytes.push(self.settled_overlaps.into());
        bytes.push(self.id_columns);
        bytes.into()
    }

    fn read(reader: &mut Reader, (): ()) -> Result<Terms> {
        let given = |digest: Digest| (digest != NO_DIGEST).then_some(digest);
        Ok(Terms {
            commitment: given(reader.value()?),
            link: given(reader.value()?),
            lender: given(reader.value()?),
            release: given(reader.value()?),
            settled_passes: PassSet(reader.value()?),
            settled_overlaps: reader.flag()?,
            id_columns: reader.value()?,
        })
    }
}

/// The first site that holds a release, and the sites that lack that one.
pub struct Holder {
    pub site: Site,
    pub lacking: Vec<Site>,
}

/// What follows from every site's terms. All sites come to the same.
impl Offers<Terms> {
    pub fn are_linked(&self) -> bool {
        let first = self.terms_of(0).link;
        first.is_some() && self.terms().all(|terms| terms.link == first)
    }

    /// Also if none has one.
    pub fn have_same_lender(&self) -> bool {
        let first = self.terms_of(0).lender;
        self.terms().all(|terms| terms.lender == first)
    }

    pub fn check_same_ids(&self) -> crate::error::Result<()> {
        require!(
            self.terms()
                .all(|terms| terms.id_columns == self.terms_of(0).id_columns),
            NoData,
            "the sites loaded their ids from different numbers of columns, so none could match"
        );
        Ok(())
    }

    pub fn holder(&self) -> Option<Holder> {
        let site = self.terms().position(|terms| terms.release.is_some())?;
        let release = self.terms_of(site).release;
        let lacking = self
            .terms()
            .enumerate()
            .filter(|(_, terms)| terms.release != release);
        Some(Holder {
            site,
            lacking: lacking.map(|(site, _)| site).collect(),
        })
    }

    /// None if the overlap is borrowed, so that there is none to open.
    pub fn stage_of_overlaps(&self) -> Option<Stage> {
        let is_own = self.terms_of(0).lender.is_none();
        is_own.then(|| self.stage(|terms| terms.settled_overlaps))
    }

    pub fn stage_of_pass(&self, pass: usize) -> Stage {
        self.stage(|terms| terms.settled_passes.contains(pass))
    }

    fn stage(&self, has_settled: impl Fn(&Terms) -> bool) -> Stage {
        if has_settled(self.terms_of(GARBLER)) {
            Stage::Opened
        } else if has_settled(self.terms_of(EVALUATOR)) {
            Stage::Padded
        } else {
            Stage::Uncomputed
        }
    }
}
