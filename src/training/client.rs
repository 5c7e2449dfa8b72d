//! A client's one message of a round. Once it has joined, no refusal depends on an update's values.

use std::time::{Duration, Instant};

use serde_json::json;
use weft_aggregation::proof::{Upload, prove};
use weft_aggregation::sparse::keep_largest;
use weft_protocols::PAIR;
use weft_protocols::random::Seed;
use weft_stats::charter::{Charter, Unit};

use super::floats::{from_bytes, to_bytes};
use super::header::Header;
use super::methods::Sparsify;
use super::round::Round;
use super::seeds::{exchange_key, seal_seed};
use super::setting::Setting;
use crate::error::{Result, require};
use crate::home::{Home, Proposal};
use crate::system::random::fresh;

/// The header, and the server's share.
pub type Message = [Vec<u8>; 2];

/// A client that has joined a round.
pub struct Contribution<'a> {
    home: &'a Home,
    charter: &'a Charter,
    round: &'a Round,
    setting: &'a Setting,
    /// When it first joined this round, in seconds since 1970.
    since: i64,
    began: Instant,
}

/// The patients whose gradients are asked for. Their number is public, so that the time they take shows no sample's size.
pub struct Asked {
    pub patients: Vec<usize>,
    /// So many at the start are the sample, and the gradients of the others are dropped.
    sampled: usize,
}

impl<'a> Contribution<'a> {
    /// All of a client's refusals. It pays only when it has an upload to make.
    pub fn join(
        home: &'a Home,
        charter: &'a Charter,
        round: &'a Round,
        setting: &'a Setting,
    ) -> Result<Self> {
        let client = &home.identity;
        require!(
            charter.clients.contains_key(&client.name),
            NotAllowed,
            "{:?} is not one of the charter's [clients]",
            client.name
        );
        home.check_unpaused()?;
        let training = &round.plan.training;
        home.check_approved(charter, Proposal::Training(&json!(training)))?;
        Ok(Contribution {
            since: home.may_join(
                &round.plan.debit(),
                round.number,
                training.most_joined(),
                charter,
            )?,
            began: Instant::now(),
            home,
            charter,
            round,
            setting,
        })
    }

    /// `update` has the training's parameters.
    pub fn of_update(self, mut update: Vec<f32>) -> Result<Message> {
        let plan = &self.round.plan;
        require!(
            plan.training.unit != Unit::Patient,
            BadRequest,
            "the unit `patient` takes each patient's gradient, not a whole update"
        );
        if let Some(sparsify) = &plan.training.sparsify {
            self.sparsify(sparsify, &mut update)?;
        }
        let point = self.setting.encoding(plan).encode(update, &fresh()?);
        self.upload(&point)
    }

    /// A secret Poisson sample of the client's `count` patients, and then others.
    pub fn ask(&self, count: usize) -> Result<Asked> {
        let plan = &self.round.plan;
        let name = &self.home.identity.name;
        let capacity = self.charter.clients[name].capacity.unwrap_or_default();
        require!(
            count <= capacity,
            TooLarge,
            "{name:?} has more patients than its `capacity` of {capacity}"
        );
        let largest = plan.sampling.largest_sample(capacity, plan.failure_bits);
        let mut patients = plan.sampling.sample(count, &fresh()?);
        if patients.len() > largest {
            patients.clear();
        }
        let sampled = patients.len();
        patients.extend((0..count).cycle().take(largest - sampled));
        Ok(Asked { patients, sampled })
    }

    /// `next` gives the gradients of the next patients, at least one and at most so many. Each is clipped by itself.
    pub fn of_patients(
        self,
        asked: &Asked,
        mut next: impl FnMut(usize) -> Result<Vec<Vec<f32>>>,
    ) -> Result<Message> {
        let plan = &self.round.plan;
        let encoding = self.setting.encoding(plan);
        let mut sum = vec![0; plan.ball.length];
        let mut done = 0;
        while done < asked.patients.len() {
            for gradient in next(asked.patients.len() - done)? {
                let weight = i32::from(done < asked.sampled);
                for (sum, value) in sum.iter_mut().zip(encoding.encode(gradient, &fresh()?)) {
                    *sum += weight * value;
                }
                done += 1;
            }
        }
        self.upload(&sum)
    }

    fn sparsify(&self, sparsify: &Sparsify, update: &mut [f32]) -> Result<()> {
        let Round { plan, number, .. } = self.round;
        let kept = sparsify.kept(update.len());
        if !sparsify.error_feedback {
            keep_largest(update, kept);
            return Ok(());
        }
        let earlier = self.home.residual(&plan.id, *number)?.unwrap_or_default();
        for (value, residual) in update.iter_mut().zip(from_bytes(&earlier)) {
            *value += residual;
        }
        let mut residual = keep_largest(update, kept);
        // What is not finite is the largest, so this update goes up as zeros. It must not spoil the next.
        for value in &mut residual {
            *value = if value.is_finite() { *value } else { 0.0 };
        }
        if number + 1 == plan.training.rounds {
            self.home.erase_residuals(&plan.id)
        } else {
            self.home
                .keep_residual(&plan.id, *number, &to_bytes(&residual))
        }
    }

    fn upload(self, point: &[i32]) -> Result<Message> {
        let Contribution {
            home,
            charter,
            round,
            ..
        } = self;
        let client = &home.identity_with(&charter.key_of(&home.identity.name)?)?;
        let mut debit = round.plan.debit();
        let first = home.identity.first_key();
        let signature = home.identity.sign_as(&first, &debit.digest());
        debit.signatures.insert(first, signature);
        let most = round.plan.training.most_joined();
        let since = home.join_round(debit, round.number, most, self.since, charter)?;

        let secret: Seed = fresh()?;
        let mut header = Header::new(client.public(), round, since, exchange_key(&secret));
        let sites = charter.site_names();
        let [first, second] =
            PAIR.map(|site| seal_seed(&secret, charter.sites[sites[site]].key, &header));
        let Upload { masked, digests } = prove(
            &round.plan.ball,
            point,
            &[first?, second?],
            &header.context(),
            &fresh()?,
        );
        header.digests = digests;
        let signed = header.signed(client);
        let held = Duration::from_secs(round.plan.training.seconds.unwrap_or_default());
        std::thread::sleep(held.saturating_sub(self.began.elapsed()));
        Ok([signed, masked])
    }
}
