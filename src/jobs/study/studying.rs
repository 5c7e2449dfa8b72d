//! A study's session: replay its release if a site holds one; otherwise link, pay, open each pass, and sign.

use weft_protocols::Result;
use weft_protocols::io::{Io, Resumable};
use weft_stats::key::Digest;
use weft_stats::study::Plan;

use super::linking::Linking;
use super::passes::Passes;
use super::question::Question;
use super::signing::sign;
use super::terms::Terms;
use super::traffic;
use crate::error::{Error, require};
use crate::home::{Debit, Opening};
use crate::jobs::admission::{Admission, Offers, Paid};

pub struct Studying<'a> {
    question: Question<'a>,
    plan: &'a Plan,
    require_overlap: bool,
}

impl<'a> Studying<'a> {
    pub fn new(question: Question<'a>, plan: &'a Plan, require_overlap: bool) -> Studying<'a> {
        Studying {
            question,
            plan,
            require_overlap,
        }
    }

    pub fn run(&self, io: &mut Io) -> Resumable<String> {
        let id = io.step("identity", |_| Ok(self.question.identity(self.plan)))?;
        let (linking, mut offers) = self.offer(io, &id)?;
        let linking = linking.as_ref();
        let admission = self.admission(linking, id)?;
        self.expect_traffic(io, &offers)?;
        if let Some(linking) = linking
            && offers.holder().is_none()
            && !offers.are_linked()
        {
            offers = io.within("link", |io| {
                self.link_and_offer_again(io, linking, &admission, &offers, &id)
            })?;
        }
        if let Some(holder) = offers.holder() {
            return self.question.replay(io, &holder);
        }
        let paid = self.pay(io, linking, &admission, &offers, &id)?;
        let stages =
            Vec::from_iter((0..self.plan.passes.len()).map(|pass| offers.stage_of_pass(pass)));
        Passes {
            question: &self.question,
            plan: self.plan,
            paid: &paid,
        }
        .open_all(io, &stages)?;
        sign(io, &self.question, self.plan, linking, &paid)
    }

    /// On the study, and on its linkage if it needs one.
    fn offer(&self, io: &mut Io, id: &Digest) -> Resumable<(Option<Linking<'a>>, Offers<Terms>)> {
        let offer = |io: &mut Io, linking: Option<&Linking>| {
            let allowed = || self.question.check_allowed();
            self.admission(linking, *id)?.offers(io, allowed, |step| {
                let of_link = linking.map(|it| it.take_stored(step.blobs));
                let plain = || self.question.session.terms();
                self.terms(id, of_link.transpose()?.unwrap_or_else(plain))
            })
        };
        let Some(plan) = &self.plan.linkage else {
            return Ok((None, offer(io, None)?));
        };
        let session = self.question.session;
        let (linking, offers) = Linking::agree(io, session, plan, |io, it| offer(io, Some(it)))?;
        Ok((Some(linking), offers))
    }

    /// Of any linkage's debit, and the study's.
    fn admission(&self, linking: Option<&Linking>, id: Digest) -> Result<Admission<'a>> {
        let cost = self.plan.cost(&self.question.study);
        let mut debits = Vec::from_iter(linking.map(Linking::debit).transpose()?);
        debits.push(Debit::new(id, cost, self.question.canonical));
        Ok(self.question.session.admission(debits))
    }

    /// Adds to the terms of the link what this site holds of the study.
    fn terms(&self, id: &Digest, mut terms: Terms) -> Result<Terms> {
        let context = self.question.session.context;
        terms.release = self.question.stored_id()?;
        for pass in 0..self.plan.passes.len() as u8 {
            if context.ask(|home| home.has_settled(&Opening { id: *id, pass }))? {
                terms.settled_passes.insert(pass);
            }
        }
        Ok(terms)
    }

    /// It is a step so that it is worked out only once.
    fn expect_traffic(&self, io: &mut Io, offers: &Offers<Terms>) -> Resumable<()> {
        let me = io.me();
        let bytes = io.step("forecast", |_| {
            Ok(traffic::to_come(self.plan, offers).moved_by(me))
        })?;
        io.expect(bytes);
        Ok(())
    }

    /// Pays for the linkage alone. The study stays reserved, and is paid for only once the overlaps are known.
    fn link_and_offer_again(
        &self,
        io: &mut Io,
        linking: &Linking,
        admission: &Admission,
        offers: &Offers<Terms>,
        id: &Digest,
    ) -> Resumable<Offers<Terms>> {
        let allowed = || self.question.check_allowed();
        let paid = admission.pay(io, offers, &linking.paid_by, || {
            offers.check_same_ids().and_then(|()| allowed())
        })?;
        // Not the home's link, which another session may have replaced by now.
        let link = Some(linking.link(io, &paid, offers.stage_of_overlaps())?);
        let plain = || self.question.session.terms();
        admission.offers(io, allowed, |_| self.terms(id, Terms { link, ..plain() }))
    }

    fn pay(
        &self,
        io: &mut Io,
        linking: Option<&Linking>,
        admission: &Admission,
        offers: &Offers<Terms>,
        id: &Digest,
    ) -> Resumable<Paid> {
        let Some(linking) = linking else {
            return admission.pay(io, offers, id, || self.question.check_allowed());
        };
        let overlaps_suffice = io.step("check overlaps", |step| {
            Ok(linking
                .shown_overlaps(step.blobs)?
                .check_none_missing(&self.question.study))
        })?;
        admission.pay(io, offers, id, || {
            require!(
                offers.are_linked(),
                CorruptState,
                "the sites came to different links"
            );
            if self.require_overlap {
                overlaps_suffice?;
            }
            self.question.check_allowed()
        })
    }
}

/// The session of a study that can't be planned. It reserves nothing, since it can only replay.
pub fn replay_or_refuse(io: &mut Io, question: &Question, refusal: &Error) -> Resumable<String> {
    let admission = question.session.admission(vec![]);
    let offers = admission.offers(
        io,
        || Ok(()),
        |_| {
            Ok(Terms {
                release: question.stored_id()?,
                ..Terms::default()
            })
        },
    )?;
    match offers.holder() {
        Some(holder) => question.replay(io, &holder),
        None => Err(refusal.clone().ending().into()),
    }
}
