//! From the server's request to the list of uploads that both sites accept.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::json;
use weft_aggregation::field::Field;
use weft_aggregation::share::Share;
use weft_protocols::io::{Io, Resumable};
use weft_protocols::random::hash;
use weft_stats::charter::Excerpt;
use weft_stats::key::Digest;
use weft_stats::syntax::{canonical, typed};

use super::answer::{Answering, Decision};
use super::listed::{Listed, store_servers_shares};
use super::opinion::{Opinion, Opinions, objection};
use crate::error::{Result, error, require};
use crate::home::{Home, Identity, Proposal};
use crate::jobs::admission::Admission;
use crate::session::{Context, Start, Started};
use crate::training::{Header, Plan, Request, Round, Training, open_seed};

#[derive(Serialize, Deserialize)]
pub struct RoundJob {
    charter: Excerpt,
    /// In JSON, which a training needs.
    round: String,
    uploads: Vec<Listed>,
}

impl RoundJob {
    pub fn start(mut start: Start) -> Result<Started<RoundJob>> {
        let Start {
            home, charter, job, ..
        } = start;
        let request: Request = typed(job)?;
        let pair = charter.of_pair()?;
        require!(
            request.sites.iter().eq(pair.sites.keys()),
            BadRequest,
            "the `sites` of a training are the compute pair, {:?}",
            pair.sites.keys()
        );
        pair.site(&home.identity.name)?;
        let training = Training::read(&request.training, charter)?;
        home.check_approved(charter, Proposal::Training(&json!(training)))?;
        let plan = Plan::new(training, charter)?;
        let round = Round::new(plan, request.round, request.model, request.setting)?;
        let uploads = Listed::read_all(&request.uploads, &round, charter)?;
        store_servers_shares(&mut start, &round, &uploads)?;
        Ok(Started {
            is_auditable: false,
            digest: hash("weft round", &[&round.plan.id, canonical(job).as_bytes()]),
            epoch: Digest::default(),
            sites: pair.subset(),
            job: RoundJob {
                charter: Excerpt::new(charter, &BTreeSet::new()),
                round: canonical(&round),
                uploads,
            },
        })
    }

    pub fn run(&self, io: &mut Io, context: &Context) -> Resumable<String> {
        let home = context.home;
        let whole = self.charter.charter()?;
        let charter = &*whole.of_pair()?;
        let round: &Round = &serde_json::from_str(&self.round)
            .map_err(|cause| error!(CorruptState, "the session's round is damaged: {cause}"))?;

        let pinned = &home.identity_with(&charter.key_of(&home.identity.name)?)?;
        let admission = Admission {
            context,
            charter,
            debits: vec![round.plan.debit()],
            counts_at_once: false,
        };
        let training = json!(round.plan.training);
        let allowed = || home.check_approved(charter, Proposal::Training(&training));
        let offers = admission.offers(io, allowed, |_| Ok(()))?;
        let paid = admission.pay(io, &offers, &round.plan.id, allowed)?;

        io.stage("proofs");
        let own = io.step("opinions", |step| {
            let own = self.opinions(home, pinned, round)?;
            step.broadcast(&own)?;
            Ok(own)
        })?;
        let answering = Answering {
            home,
            pinned,
            charter,
            round,
            uploads: &self.uploads,
        };
        let field = round.plan.ball.field;
        let shape = (field, self.uploads.len());
        let decision: Decision = io.receive("list", 1 - io.me(), shape, |_, other: Opinions| {
            Ok(answering.decide(&paid, self.rejected(field, &own, &other)?)?)
        })?;
        answering.answer(io, decision)
    }

    /// With the cause for each.
    fn rejected(
        &self,
        field: Field,
        own: &Opinions,
        other: &Opinions,
    ) -> Result<BTreeMap<String, String>> {
        let mut rejected = BTreeMap::new();
        for (at, upload) in self.uploads.iter().enumerate() {
            if let Some(cause) = objection(field, &upload.verdict, [&own.0[at], &other.0[at]])? {
                rejected.insert(upload.client.clone(), cause.into());
            }
        }
        Ok(rejected)
    }

    fn opinions(&self, home: &Home, site: &Identity, round: &Round) -> Result<Opinions> {
        let ball = &round.plan.ball;
        let remembered = home.remembered(
            &round.plan.id,
            round.number,
            &Header::list(self.uploads.iter().map(|it| it.header.digest())),
            round.plan.training.most_joined(),
        )?;
        let opinion = |upload @ Listed { header, .. }: &Listed| {
            let seed = open_seed(site, header);
            let verdict = header.verdict(ball, Share::Seeded(&seed));
            Opinion::new(ball.field, verdict, upload, &remembered)
        };
        Ok(Opinions(self.uploads.par_iter().map(opinion).collect()))
    }
}
