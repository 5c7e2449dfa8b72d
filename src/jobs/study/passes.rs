//! A study's passes, one after another: lay out this site's rows, sum, add noise, and open.
//!
//! The first pass has all plain statistics. Each other is a model's step, whose rows follow from what is open so far.

use serde::{Deserialize, Serialize};
use weft_protocols::io::{Io, Resumable, Step};
use weft_protocols::pair::{Demand, Transfers};
use weft_protocols::{PAIR, Result, Site, party_of};
use weft_stats::key::Digest;
use weft_stats::study::model::Fit;
use weft_stats::study::{Plan, rows};

use super::opening::{NoisySums, Opener, Stage};
use super::question::Question;
use crate::error::require;
use crate::jobs::admission::Paid;

/// What a model's step needs of the fit so far.
#[derive(Serialize, Deserialize)]
struct ModelStep {
    /// Of the fit's state.
    digest: Digest,
    /// Its link function.
    table: Vec<u32>,
}

pub struct Passes<'a> {
    pub question: &'a Question<'a>,
    pub plan: &'a Plan,
    pub paid: &'a Paid,
}

impl Passes<'_> {
    /// `stages` has each pass's. Only those that no earlier session has computed are computed.
    pub fn open_all(&self, io: &mut Io, stages: &[Stage]) -> Resumable<()> {
        let noisy = NoisySums::of_passes(&self.plan.passes, stages);
        let mut transfers = vec![];
        if stages.contains(&Stage::Uncomputed) {
            self.paid.count_attempt(io, self.question.session.context)?;
            transfers = Passes::set_up_transfers(io, &noisy)?;
        }
        let transfers = transfers
            .into_iter()
            .map(Some)
            .chain(std::iter::repeat_with(|| None));
        let passes = stages.iter().zip(transfers).enumerate();
        io.for_each("passes", passes, |io, (pass, (&stage, transfers))| {
            self.open_one(io, pass, noisy[pass], stage, transfers)
        })
    }

    /// For each pass. A further site has none.
    fn set_up_transfers(io: &mut Io, passes: &[NoisySums]) -> Resumable<Vec<Transfers>> {
        let demands = Vec::from_iter(passes.iter().map(|noisy| noisy.demand()));
        let demand: Demand = demands.iter().copied().sum();
        match Transfers::set_up(io, demand.sources(), demand)? {
            Some(transfers) => Ok(transfers.divide(demands)?),
            None => Ok(vec![]),
        }
    }

    fn open_one(
        &self,
        io: &mut Io,
        pass: usize,
        noisy: NoisySums,
        stage: Stage,
        transfers: Option<Transfers>,
    ) -> Resumable<()> {
        io.stage(if pass == 0 { "sums" } else { "model" });
        let session = self.question.session;
        let opener = Opener::new(session, self.paid, pass as u8, noisy);
        if stage == Stage::Uncomputed {
            let me = io.me();
            let model = io.step("lay out", |step| self.lay_out(step, me, pass))?;
            if let Some(model) = &model {
                check_same_fit(io, model, pass)?;
            }
            opener.compute(
                io,
                transfers,
                &model.map(|model| model.table).unwrap_or_default(),
            )?;
        }
        let first = self.plan.opened_before(pass);
        opener.open(io, stage, |step, values| {
            session.holdings.opened.write(step.blobs, first, &values)
        })
    }

    /// Lays out this site's rows. For a model's step it also tells the pair what state its fit is in.
    fn lay_out(&self, step: &mut Step, me: Site, pass: usize) -> Result<Option<ModelStep>> {
        let Question { session, study, .. } = self.question;
        let charter = &session.charter;
        let opened = session
            .holdings
            .opened
            .read(step.blobs, 0..self.plan.opened_before(pass))?;
        let fit = self.plan.fit(pass, study, &opened)?;
        let model = fit.as_ref().map(|fit| ModelStep {
            digest: Fit::digest(fit),
            table: fit.table(),
        });
        if let Some(model) = &model {
            step.send_to_each(PAIR, &model.digest)?;
        }
        let absent = rows::absent(&session.home().identity.name, charter);
        let make_row = Plan::rows(fit.as_ref(), study, me);
        let holdings = &session.holdings;
        let slots = holdings.linked_slots(step.blobs, self.plan.linkage.slots())?;
        holdings.lay_out(step.blobs, &slots, &absent, make_row)?;
        Ok(model)
    }
}

/// At the pair. A site whose build rounded otherwise would spoil the fit unnoticed.
fn check_same_fit(io: &mut Io, own: &ModelStep, pass: usize) -> Resumable<()> {
    if party_of(io.me()).is_none() {
        return Ok(());
    }
    io.receive_all("compare fits", (), |_, digests: Vec<Digest>| {
        require!(
            digests.iter().all(|digest| *digest == own.digest),
            JobMismatch,
            "the sites' fits differ before pass {pass}; run one build at all sites"
        );
        Ok(())
    })
}
