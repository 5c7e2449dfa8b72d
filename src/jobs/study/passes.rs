//! A study's passes, one after another once their noise is drawn: lay out this site's rows, sum, add noise, and open.
//!
//! The first pass has all plain statistics. Each other is a model's step, whose rows follow from what is open so far.

use serde::{Deserialize, Serialize};
use weft_protocols::io::{Io, Resumable, Step};
use weft_protocols::pair::Supplies;
use weft_protocols::sets::link::PairLinkage;
use weft_protocols::{EVALUATOR, Result, Site};
use weft_stats::key::Digest;
use weft_stats::study::Plan;
use weft_stats::study::model::Fit;

use super::drawing::Drawing;
use super::opening::{NoisySums, Opener, Stage};
use super::question::Question;
use super::session::Session;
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
        let noisy = NoisySums::of_passes(self.plan, stages);
        let mut supplies = vec![];
        let session = self.question.session;
        if stages.contains(&Stage::Uncomputed) {
            self.paid.count_attempt(io, session.context)?;
            io.step("take columns", |step| {
                session.holdings.store_columns(step.blobs, session.context)
            })?;
            if let Some(pair) = &self.plan.pair {
                io.within("pair", |io| self.align(io, pair))?;
            }
            io.stage("sums");
            let drawing = Drawing::new(&self.plan.draws, noisy.iter().map(|it| it.demands()));
            supplies = drawing.run(io, session, self.paid)?;
        }
        supplies.resize_with(stages.len(), Supplies::default);
        let passes = stages.iter().zip(supplies).enumerate();
        io.for_each("passes", passes, |io, (pass, (&stage, supplies))| {
            self.open_one(io, pass, noisy[pass], stage, supplies)
        })
    }

    /// Gives the two sites slots in a table of their own, for this session.
    fn align(&self, io: &mut Io, pair: &PairLinkage) -> Resumable<()> {
        let Session {
            holdings, context, ..
        } = self.question.session;
        if pair.sites().contains(&io.me()) {
            io.step("take ids", |step| holdings.store_ids(step, context))?;
        }
        pair.run(io, &holdings.ids, |step, linked| {
            holdings.slots.write(step.blobs, 0, &linked.slots)
        })?;
        Ok(())
    }

    fn open_one(
        &self,
        io: &mut Io,
        pass: usize,
        noisy: NoisySums,
        stage: Stage,
        supplies: Supplies,
    ) -> Resumable<()> {
        io.stage(if pass == 0 { "sums" } else { "model" });
        let session = self.question.session;
        let opener = Opener::new(session, self.paid, pass as u8, noisy);
        if stage == Stage::Uncomputed {
            let me = io.me();
            let model = io.step("lay out", |step| self.lay_out(step, me, pass))?;
            let table = model
                .as_ref()
                .map_or(&self.plan.first_table, |model| &model.table);
            opener.compute(io, supplies, table)?;
            if let Some(model) = &model {
                check_same_fit(io, model, pass)?;
            }
        }
        let first = self.plan.opened_before(pass);
        opener.open(io, stage, |step, values| {
            session.holdings.opened.write(step.blobs, first, &values)
        })
    }

    /// Lays out this site's rows.
    fn lay_out(&self, step: &mut Step, me: Site, pass: usize) -> Result<Option<ModelStep>> {
        let Question { session, study, .. } = self.question;
        let opened = session
            .holdings
            .opened
            .read(step.blobs, 0..self.plan.opened_before(pass))?;
        let fit = self.plan.fit(pass, study, &opened)?;
        let model = fit.as_ref().map(|fit| ModelStep {
            digest: Fit::digest(fit),
            table: fit.table(),
        });
        let absent = session.absent();
        for duty in self.plan.passes[pass].sums.duties(me) {
            let make_row = duty
                .holder
                .map(|holder| Plan::rows(fit.as_ref(), study, holder));
            session
                .holdings
                .lay_out(step.blobs, &duty, &absent, make_row.as_deref())?;
        }
        Ok(model)
    }
}

/// A site whose build rounded otherwise would spoil the fit unnoticed. So the evaluator settles on a step's sums only if
/// every site had its own fit. Until then they are in shares, and no site need wait for the check.
fn check_same_fit(io: &mut Io, own: &ModelStep, pass: usize) -> Resumable<()> {
    if io.me() != EVALUATOR {
        return io.step("tell fit", |step| step.send(EVALUATOR, &own.digest));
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
