//! From the list of accepted uploads to a site's answer.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use weft_aggregation::noise::Dealer;
use weft_aggregation::robust::{Inputs, RobustSum, Rule};
use weft_aggregation::share::Share;
use weft_aggregation::sum::Sum;
use weft_protocols::Site;
use weft_protocols::io::{Blobs, Io, Resumable};
use weft_protocols::random::{Seed, hash};
use weft_stats::charter::Charter;
use weft_stats::key::Digest;
use weft_stats::syntax::{canonical, to_base64};

use super::listed::{Listed, servers_shares};
use crate::error::{Result, error};
use crate::home::{Accepted, Home, Identity};
use crate::jobs::admission::Paid;
use crate::training::{Answer, Header, Record, Round, open_seed};

pub struct Answering<'a> {
    pub home: &'a Home,
    /// With the key that uploads are for.
    pub pinned: &'a Identity,
    pub charter: &'a Charter,
    pub round: &'a Round,
    pub uploads: &'a [Listed],
}

/// A list that the home has recorded as the round's only one.
#[derive(Serialize, Deserialize)]
pub struct Decision {
    /// With the cause for each.
    rejected: BTreeMap<String, String>,
    list: Digest,
    noise: Seed,
}

impl Answering<'_> {
    pub fn decide(&self, paid: &Paid, rejected: BTreeMap<String, String>) -> Result<Decision> {
        let uploads = Vec::from_iter(self.accepted(&rejected).map(|(_, upload)| upload));
        let causes = rejected
            .iter()
            .map(|(client, cause)| format!("{client}: {cause}"));
        self.round.check_enough(uploads.len(), causes)?;
        let list = Header::list(uploads.iter().map(|upload| upload.header.digest()));
        let accepted = Accepted {
            round: self.round.number,
            list,
            clients: uploads
                .iter()
                .map(|upload| upload.client.as_str())
                .collect(),
            most: self.round.plan.training.most_joined(),
        };
        let secret = self.home.answer_round(&paid.id(), &accepted)?;
        Ok(Decision {
            // The list is in the key too, so that even a damaged record can't put one noise on two sums.
            noise: hash("weft round noise", &[&secret, &list]),
            rejected,
            list,
        })
    }

    pub fn answer(&self, io: &mut Io, decision: Decision) -> Resumable<String> {
        let me = io.me();
        let ball = &self.round.plan.ball;
        let mut robust = None;
        if let Some(rule) = self.round.plan.training.rule() {
            io.stage("robust rule");
            let (prepared, bytes): (RobustSum, u64) = io.step("program", |step| {
                let prepared = self.prepare(rule, &decision, me, step.blobs)?;
                let bytes = prepared.bytes(me);
                Ok((prepared, bytes))
            })?;
            io.expect(bytes);
            prepared.run(io)?;
            robust = Some(prepared);
        }
        // It is too large for the journal, and needs none: the protocol ends in the turn of this step.
        let mut answer = String::new();
        io.step("answer", |step| {
            let sum = match robust {
                Some(robust) => robust.result(ball, me, step.blobs)?,
                None => self.masks_and_noise(&decision)?,
            };
            answer = self.signed(decision, &sum)?;
            Ok(())
        })?;
        Ok(answer)
    }

    /// Each with its place among all that were listed.
    fn accepted(
        &self,
        rejected: &BTreeMap<String, String>,
    ) -> impl Iterator<Item = (usize, &Listed)> {
        let all = self.uploads.iter().enumerate();
        all.filter(|(_, upload)| !rejected.contains_key(&upload.client))
    }

    fn seed(&self, upload: &Listed) -> Seed {
        open_seed(self.pinned, &upload.header)
    }

    fn masks_and_noise(&self, decision: &Decision) -> Result<Sum> {
        let mut sum = Sum::new(self.round.plan.ball);
        if let Some(dealer) = self.dealer()? {
            sum.add_noise(&dealer, &decision.noise);
        }
        let seeds = Vec::from_iter(
            self.accepted(&decision.rejected)
                .map(|(_, it)| self.seed(it)),
        );
        sum.add(&Vec::from_iter(seeds.iter().map(Share::Seeded)));
        Ok(sum)
    }

    fn prepare(
        &self,
        rule: Rule,
        decision: &Decision,
        me: Site,
        blobs: &mut dyn Blobs,
    ) -> Result<RobustSum> {
        let ball = &self.round.plan.ball;
        let mut shares = Vec::new();
        for (at, upload) in self.accepted(&decision.rejected) {
            let mut share = Sum::new(*ball);
            share.add(&[Share::Seeded(&self.seed(upload))]);
            if let Some(of_server) = servers_shares(self.round, me) {
                share.add(&[Share::Masked(&of_server.read(blobs, at..at + 1)?)]);
            }
            shares.push(share);
        }
        let dealer = self.dealer()?;
        let inputs = Inputs {
            site: me,
            ball,
            shares: &shares,
            // A retry has the same noise, so it must make the same choice.
            challenge: &decision.list,
            noise: dealer.as_ref().map(|dealer| (dealer, &decision.noise)),
        };
        Ok(RobustSum::prepare(rule, &inputs, blobs)?)
    }

    /// None for the unit `none`.
    fn dealer(&self) -> Result<Option<Dealer>> {
        let plan = &self.round.plan;
        let Some(price) = &plan.price else {
            return Ok(None);
        };
        let rho = if price.is_sampled() {
            let kept = self
                .home
                .calibration(&plan.id, || canonical(&price.rho()))?;
            serde_json::from_str(&kept).map_err(|cause| {
                error!(
                    CorruptState,
                    "the training's calibration is damaged: {cause}"
                )
            })?
        } else {
            price.rho()
        };
        plan.dealer(price, &rho).map(Some)
    }

    fn signed(&self, decision: Decision, sum: &Sum) -> Result<String> {
        let names = self
            .accepted(&decision.rejected)
            .map(|(_, it)| it.client.clone());
        let record = Record::new(self.charter, self.round, names.collect(), &decision.list);
        let answer = Answer {
            signature: self
                .home
                .identity
                .sign_as(&self.pinned.public(), &record.digest()),
            sum: to_base64(&sum.to_bytes()),
            rejected: decision.rejected,
        };
        serde_json::to_string(&answer)
            .map_err(|cause| error!(CorruptState, "the answer can't be written: {cause}"))
    }
}
