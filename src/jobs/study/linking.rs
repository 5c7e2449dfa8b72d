//! The linkage of a session: align the ids, count the overlaps, and keep both for later studies.
//!
//! Aligning two sites shows nothing, so only their overlap costs budget. If a linkage of more sites has opened that on
//! the same two snapshots, the pair borrows it, and aligns under that linkage's debit, which both have paid.

use serde_json::json;
use weft_protocols::io::{Blobs, Io, Resumable};
use weft_protocols::random::hash;
use weft_protocols::sets::link::Linkage;
use weft_protocols::{PAIR, Result, Site};
use weft_stats::estimates::Confidence;
use weft_stats::estimates::overlaps::OverlapEstimate;
use weft_stats::key::Digest;
use weft_stats::linkage::{Alignment, LinkPlan};
use weft_stats::study::rows::Patient;
use weft_stats::syntax::to_base64;

use super::drawing::Drawing;
use super::opening::{NoisySums, Opener, Stage};
use super::overlaps::ShownOverlaps;
use super::session::Session;
use super::terms::Terms;
use super::traffic;
use crate::error::error;
use crate::home::{Debit, Link, Opening, PairOverlap};
use crate::jobs::admission::{Offers, Paid};

/// A linkage opens one set of sums.
const OVERLAPS_PASS: u8 = 0;

pub struct Linking<'a> {
    session: &'a Session<'a>,
    plan: &'a LinkPlan,
    /// The identity of the linkage whose debit covers it.
    pub paid_by: Digest,
    borrowed: Option<PairOverlap>,
}

impl<'a> Linking<'a> {
    /// Has the sites `offer` on the linkage that they would use. If only one can borrow, they offer again, to pay.
    pub fn agree(
        io: &mut Io,
        session: &'a Session<'a>,
        plan: &'a LinkPlan,
        offer: impl Fn(&mut Io, &Linking) -> Resumable<Offers<Terms>>,
    ) -> Resumable<(Linking<'a>, Offers<Terms>)> {
        let borrowed = io.step("borrow", |_| overlap_to_borrow(session))?;
        let cheapest = Linking::new(session, plan, borrowed);
        let offers = offer(io, &cheapest)?;
        if offers.have_same_lender() {
            return Ok((cheapest, offers));
        }
        let own = Linking::new(session, plan, None);
        let offers = io.within("without a lender", |io| offer(io, &own))?;
        Ok((own, offers))
    }

    fn new(
        session: &'a Session<'a>,
        plan: &'a LinkPlan,
        borrowed: Option<PairOverlap>,
    ) -> Linking<'a> {
        let paid_by = match &borrowed {
            Some(overlap) => overlap.linkage,
            None => plan.id(&session.charter, session.context.epochs),
        };
        Linking {
            session,
            plan,
            paid_by,
            borrowed,
        }
    }

    /// The whole session of `weft link`.
    pub fn run_alone(
        io: &mut Io,
        session: &'a Session<'a>,
        plan: &'a LinkPlan,
    ) -> Resumable<String> {
        let approved = || session.context.home.check_link_approved(&session.charter);
        let (linking, offers) = Linking::agree(io, session, plan, |io, linking| {
            let admission = session.admission(vec![linking.debit()?]);
            admission.offers(io, approved, |step| linking.take_stored(step.blobs))
        })?;
        let mut admission = session.admission(vec![linking.debit()?]);
        admission.counts_at_once &= !offers.are_linked();
        let stage = offers.stage_of_overlaps();
        if !offers.are_linked() {
            io.expect(traffic::of_link_alone(plan, stage).moved_by(io.me()));
        }
        let paid = admission.pay(io, &offers, &linking.paid_by, || {
            offers.check_same_ids().and_then(|()| approved())
        })?;
        if offers.are_linked() {
            io.step("replay", |_| {
                Ok(session.record_replay(&to_base64(&linking.paid_by).into())?)
            })?;
        } else {
            io.within("link", |io| linking.link(io, &paid, stage))?;
        }
        io.step("result", |step| linking.result(step.blobs))
    }

    pub fn debit(&self) -> crate::error::Result<Debit> {
        Ok(Debit::for_linkage(
            self.paid_by,
            self.session.charter.privacy()?,
        ))
    }

    /// What the home keeps the link under. A borrower's is neither its lender's nor that of a link that the pair paid for.
    fn link_id(&self) -> Digest {
        match self.borrowed {
            Some(_) => hash("weft link of a borrower", &[&self.paid_by]),
            None => self.paid_by,
        }
    }

    /// Copies the home's link into the session, if it has one. Returns the terms that say so.
    pub fn take_stored(&self, blobs: &mut dyn Blobs) -> Result<Terms> {
        let context = self.session.context;
        let holdings = &self.session.holdings;
        let link = context.ask(|home| home.link(&self.link_id()))?;
        if let Some(link) = &link {
            context
                .witness
                .relies_on("a link", || link.checksum(&self.link_id()));
            let slots = from_bytes(&link.slots, u32::from_le_bytes);
            for (peer, slots) in self
                .tables()?
                .into_iter()
                .zip(slots.chunks(holdings.capacity()))
            {
                holdings.slots_with(peer).write(blobs, 0, slots)?;
            }
            holdings
                .overlaps
                .write(blobs, 0, &from_bytes(&link.overlaps, i64::from_le_bytes))?;
        }
        let opening = Opening {
            id: self.paid_by,
            pass: OVERLAPS_PASS,
        };
        Ok(Terms {
            link: link.map(|link| link.digest),
            lender: self.borrowed.is_some().then_some(self.paid_by),
            settled_overlaps: context.ask(|home| home.has_settled(&opening))?,
            ..self.session.terms()
        })
    }

    /// Returns the link's digest. `stage` is that of the overlaps, unless they are borrowed.
    pub fn link(&self, io: &mut Io, paid: &Paid, stage: Option<Stage>) -> Resumable<Digest> {
        paid.count_attempt(io, self.session.context)?;
        io.step("take ids", |step| {
            self.session.holdings.store_ids(step, self.session.context)
        })?;
        let digest = self.align(io, paid)?;
        let Some(stage) = stage else {
            let counts = Vec::from_iter(self.borrowed.iter().map(|overlap| overlap.count));
            io.step("keep", |step| self.keep(step.blobs, digest, &counts))?;
            return Ok(digest);
        };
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
                self.keep_pair_overlap(&overlaps)?;
                self.keep(step.blobs, digest, &overlaps)
            })
        })?;
        Ok(digest)
    }

    pub fn shown_overlaps(&self, blobs: &mut dyn Blobs) -> crate::error::Result<ShownOverlaps<'a>> {
        let noise = match &self.borrowed {
            Some(overlap) => overlap
                .noise
                .parse()
                .map_err(|_| error!(CorruptState, "a stored overlap is damaged"))?,
            None => self.plan.overlaps.scale(),
        };
        ShownOverlaps::read(blobs, self.session, &self.plan.overlaps, noise)
    }

    /// Gives each of this site's rows its slot.
    fn align(&self, io: &mut Io, paid: &Paid) -> Resumable<Digest> {
        let Session {
            charter,
            holdings,
            secret,
            ..
        } = self.session;
        match &self.plan.alignment {
            Alignment::Common(linkage) => {
                let dummies =
                    || Ok(LinkPlan::dummies(charter)?.draw(&secret.dummy_key(&paid.id()))?);
                linkage.run(io, &holdings.ids, dummies, |step, linked| {
                    holdings.slots.write(step.blobs, 0, &linked.slots)?;
                    Ok(linked.digest)
                })
            }
            Alignment::Apart { linkages, .. } => {
                linkages.run(io, &holdings.ids, &holdings.slots)?;
                // It is the same at all sites, and names this run.
                Ok(*self.session.context.transcript)
            }
        }
    }

    /// Those in which this site has slots.
    fn tables(&self) -> Result<Vec<Option<Site>>> {
        let me = self.session.charter.site(self.session.name())?;
        Ok(self.plan.alignment.tables(me))
    }

    /// Each site's one field is whether it has a patient in the slot.
    fn count_overlaps(&self, io: &mut Io, paid: &Paid, opener: &Opener) -> Resumable<()> {
        let demands = NoisySums::of_overlaps(self.plan).demands();
        let drawing = Drawing::new(&self.plan.overlaps.draws, [demands]);
        let supplies = drawing.run(io, self.session, paid)?.pop();
        let duties = self.plan.overlaps.sums.duties(io.me());
        io.step("lay out", |step| {
            let holdings = &self.session.holdings;
            holdings.store_id_bytes(step.blobs, self.session.context)?;
            let has_patient =
                |patient: Patient, row: &mut Vec<i32>| row.push(patient.id_byte.is_some().into());
            let mut duties = duties.iter();
            duties.try_for_each(|duty| holdings.lay_out(step.blobs, duty, &[], Some(&has_patient)))
        })?;
        opener.compute(io, supplies.unwrap_or_default(), &[])
    }

    fn keep(&self, blobs: &mut dyn Blobs, digest: Digest, overlaps: &[i64]) -> Result<()> {
        let holdings = &self.session.holdings;
        let mut slots = Vec::new();
        for peer in self.tables()? {
            let of_rows = holdings.read_slots(blobs, peer)?;
            slots.extend(of_rows.into_iter().flat_map(u32::to_le_bytes));
        }
        let link = Link {
            digest,
            slots,
            overlaps: overlaps
                .iter()
                .copied()
                .flat_map(i64::to_le_bytes)
                .collect(),
        };
        let mut epochs = self.session.patients_tokens();
        // The same sites may keep a link for each two holders. No site has a name with a space.
        if let Some(holders) = self.plan.holders() {
            let names = self.session.pooled.site_names();
            epochs.insert(holders.map(|it| names[it]).join(" and "), String::new());
        }
        let context = self.session.context;
        context.witness.makes(|| link.checksum(&self.link_id()));
        context.ask(|home| home.keep_link(&self.link_id(), &epochs, &link))?;
        holdings.overlaps.write(blobs, 0, overlaps)
    }

    /// At the pair, for when it is alone.
    fn keep_pair_overlap(&self, overlaps: &[i64]) -> Result<()> {
        let Session {
            charter, context, ..
        } = self.session;
        if !charter.groups.is_empty() {
            return Ok(());
        }
        let plan = &self.plan.overlaps;
        let of_pair = plan
            .pairs
            .iter()
            .zip(overlaps)
            .find(|(pair, _)| **pair == PAIR);
        let me = charter.site(self.session.name())?;
        let Some((_, &count)) = of_pair.filter(|_| PAIR.contains(&me)) else {
            return Ok(());
        };
        let overlap = PairOverlap {
            linkage: self.paid_by,
            noise: plan.scale().to_string(),
            count,
        };
        let pair = identity_of_pair(self.session)?;
        Ok(context.ask(|home| home.keep_pair_overlap(&pair, &overlap))?)
    }

    fn result(&self, blobs: &mut dyn Blobs) -> Result<String> {
        let overlaps = self.shown_overlaps(blobs)?.for_release();
        let estimates = overlaps
            .iter()
            .map(|overlap| OverlapEstimate::new(overlap, &self.session.pooled, Confidence::USUAL));
        Ok(json!({"overlaps": Vec::from_iter(estimates)}).to_string())
    }
}

/// Of a linkage of the pair alone, on the session's snapshots.
fn identity_of_pair(session: &Session) -> crate::error::Result<Digest> {
    let epochs = PAIR.map(|site| session.context.epochs[site]);
    Ok(LinkPlan::identity(&*session.charter.of_pair()?, &epochs))
}

/// None if aligning the session's sites would show something, if they have a group, or if they have an overlap of their own.
fn overlap_to_borrow(session: &Session) -> Result<Option<PairOverlap>> {
    let charter = &session.charter;
    if Linkage::shows_histogram(charter.sites.len()) || !charter.groups.is_empty() {
        return Ok(None);
    }
    let own = identity_of_pair(session)?;
    let overlap = session.context.ask(|home| home.pair_overlap(&own))?;
    Ok(overlap.filter(|overlap| overlap.linkage != own))
}

fn from_bytes<T, const N: usize>(bytes: &[u8], decode: fn([u8; N]) -> T) -> Vec<T> {
    bytes.as_chunks().0.iter().copied().map(decode).collect()
}
