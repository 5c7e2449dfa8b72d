//! The linkage of a session: align the ids, count the overlaps, and keep both for later studies.

use serde_json::json;
use weft_protocols::Result;
use weft_protocols::io::{Blobs, Io, Resumable};
use weft_stats::estimates::overlaps::OverlapEstimate;
use weft_stats::key::Digest;
use weft_stats::linkage::LinkPlan;
use weft_stats::syntax::to_base64;

use super::drawing::Drawing;
use super::opening::{NoisySums, Opener, Stage};
use super::overlaps::ShownOverlaps;
use super::session::Session;
use super::terms::Terms;
use super::traffic;
use crate::home::{Debit, Link, Opening};
use crate::jobs::admission::Paid;

/// A linkage opens one set of sums.
const OVERLAPS_PASS: u8 = 0;

pub struct Linking<'a> {
    session: &'a Session<'a>,
    plan: &'a LinkPlan,
    pub id: Digest,
}

impl<'a> Linking<'a> {
    pub fn new(session: &'a Session<'a>, plan: &'a LinkPlan) -> Linking<'a> {
        Linking {
            session,
            plan,
            id: LinkPlan::identity(&session.charter, session.context.epochs),
        }
    }

    /// The whole session of `weft link`.
    pub fn run_alone(&self, io: &mut Io) -> Resumable<String> {
        let admission = self.session.admission(vec![self.debit()?]);
        let approved = || {
            self.session
                .home()
                .check_link_approved(&self.session.charter)
        };
        let offers = admission.offers(io, approved, |step| self.take_stored(step.blobs))?;
        let stage = offers.stage_of_overlaps();
        if !offers.are_linked() {
            io.expect(traffic::of_link_alone(self.plan, stage).moved_by(io.me()));
        }
        let paid = admission.pay(io, &offers, &self.id, || {
            offers.check_same_ids().and_then(|()| approved())
        })?;
        if offers.are_linked() {
            io.step("replay", |_| {
                Ok(self.session.record_replay(&to_base64(&self.id).into())?)
            })?;
        } else {
            io.within("link", |io| self.link(io, &paid, stage))?;
        }
        io.step("result", |step| self.result(step.blobs))
    }

    pub fn debit(&self) -> crate::error::Result<Debit> {
        Ok(Debit::for_linkage(self.id, self.session.charter.privacy()?))
    }

    /// Copies the home's link into the session, if it has one. Returns the terms that say so.
    pub fn take_stored(&self, blobs: &mut dyn Blobs) -> Result<Terms> {
        let home = self.session.home();
        let holdings = &self.session.holdings;
        let link = home.link(&self.id)?;
        if let Some(link) = &link {
            holdings.store_slots(blobs, &from_bytes(&link.slots, u32::from_le_bytes))?;
            holdings
                .overlaps
                .write(blobs, 0, &from_bytes(&link.overlaps, i64::from_le_bytes))?;
        }
        let opening = Opening {
            id: self.id,
            pass: OVERLAPS_PASS,
        };
        Ok(Terms {
            link: link.map(|link| link.digest),
            settled_overlaps: home.opening_message(&opening)?.is_some(),
            id_columns: self.session.id_columns,
            ..Terms::default()
        })
    }

    /// Returns the link's digest. `stage` is that of the overlaps.
    pub fn link(&self, io: &mut Io, paid: &Paid, stage: Stage) -> Resumable<Digest> {
        paid.count_attempt(io, self.session.context)?;
        io.step("take ids", |step| {
            self.session.holdings.store_ids(step, self.session.context)
        })?;
        let digest = self.align(io, paid)?;
        io.within("overlaps", |io| {
            let opener = Opener::new(
                self.session,
                paid,
                OVERLAPS_PASS,
                NoisySums::of_overlaps(self.plan),
            );
            if stage == Stage::Uncomputed {
                self.count_overlaps(io, paid, &opener)?;
            }
            opener.open(io, stage, |step, overlaps| {
                self.keep(step.blobs, digest, &overlaps)
            })
        })?;
        Ok(digest)
    }

    pub fn shown_overlaps(&self, blobs: &mut dyn Blobs) -> crate::error::Result<ShownOverlaps<'a>> {
        ShownOverlaps::read(blobs, self.session, &self.plan.overlaps)
    }

    /// Gives each of this site's rows its slot.
    fn align(&self, io: &mut Io, paid: &Paid) -> Resumable<Digest> {
        let Session {
            charter,
            holdings,
            secret,
            ..
        } = self.session;
        let dummies = || Ok(LinkPlan::dummies(charter).draw(&secret.dummy_key(&paid.id()))?);
        self.plan
            .alignment
            .run(io, &holdings.ids, dummies, |step, linked| {
                holdings.store_slots(step.blobs, &linked.slots)?;
                Ok(linked.digest)
            })
    }

    /// Each site's one field is whether it has a patient in the slot.
    fn count_overlaps(&self, io: &mut Io, paid: &Paid, opener: &Opener) -> Resumable<()> {
        let demand = NoisySums::of_overlaps(self.plan).demand();
        let drawing = Drawing::new(&self.plan.overlaps.draws, [demand]);
        let transfers = drawing.run(io, self.session, paid)?.pop();
        io.step("lay out", |step| {
            let holdings = &self.session.holdings;
            let slots = holdings.linked_slots(step.blobs, self.plan.slots())?;
            holdings.lay_out(step.blobs, &slots, &[], |patient, row| {
                row.push(patient.id_byte.is_some().into())
            })
        })?;
        opener.compute(io, transfers, &[])
    }

    fn keep(&self, blobs: &mut dyn Blobs, digest: Digest, overlaps: &[i64]) -> Result<()> {
        let holdings = &self.session.holdings;
        let link = Link {
            digest,
            slots: holdings
                .slots(blobs)?
                .into_iter()
                .flat_map(u32::to_le_bytes)
                .collect(),
            overlaps: overlaps
                .iter()
                .copied()
                .flat_map(i64::to_le_bytes)
                .collect(),
        };
        let epochs = self.session.epochs();
        self.session.home().keep_link(&self.id, &epochs, &link)?;
        holdings.overlaps.write(blobs, 0, overlaps)
    }

    fn result(&self, blobs: &mut dyn Blobs) -> Result<String> {
        let overlaps = self.shown_overlaps(blobs)?.for_release();
        let estimates = overlaps
            .iter()
            .map(|overlap| OverlapEstimate::new(overlap, &self.session.charter));
        Ok(json!({"overlaps": Vec::from_iter(estimates)}).to_string())
    }
}

fn from_bytes<T, const N: usize>(bytes: &[u8], decode: fn([u8; N]) -> T) -> Vec<T> {
    bytes.as_chunks().0.iter().copied().map(decode).collect()
}
