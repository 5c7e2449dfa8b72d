//! All that follows from a training and its charter: its identity, its price, its integers and its noise.

use serde::{Deserialize, Serialize};
use weft_aggregation::Ball;
use weft_aggregation::noise::Dealer;
use weft_aggregation::patients::Sampling;
use weft_circuits::noise::{MAX_DISTANCE_BITS, Noise, power_of_half, ratio};
use weft_privacy::decimal::Decimal;
use weft_privacy::training::{Price, Rho};
use weft_protocols::PAIR;
use weft_protocols::random::hash;
use weft_stats::charter::{Charter, MAX_CLIENTS, Unit};
use weft_stats::key::Digest;
use weft_stats::syntax::canonical;

use super::document::Training;
use crate::error::{Result, error, require};
use crate::home::{Debit, Proposal};

/// Raise it with any change to an upload or to the noise. Trainings then get new identities.
const VERSION: u64 = 2;
/// A sum has room for so many σ of each site's noise. It would only be wrong beyond, never less private.
const ROOM_IN_SIGMAS: u64 = 16;
/// Without noise, nothing is charged for an honest proof that fails.
const FAILURE_BITS_WITHOUT_NOISE: usize = 64;

#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub training: Training,
    pub id: Digest,
    /// None for the unit `none`.
    pub price: Option<Price>,
    /// Of an upload.
    pub ball: Ball,
    /// Of one client's update, or of one patient's gradient.
    pub part: Ball,
    pub sampling: Sampling,
    /// A proof fails, or a sample is too large, with a probability under 2^-this.
    pub failure_bits: usize,
    /// How far the unit can move a round's sum, in radii of `part`.
    sensitivity: u64,
}

impl Plan {
    /// `training` was read under this charter.
    pub fn new(training: Training, charter: &Charter) -> Result<Plan> {
        let is_patient = training.unit == Unit::Patient;
        let copies = if is_patient {
            charter.trainings.copies()
        } else {
            1
        };
        let price = price(&training, copies, charter)?;
        // Half of the distance is for the sampler. The other is for the unit's clients failing, in any round.
        let chances = training.rounds * copies * if is_patient { 2 } else { 1 };
        let distance_bits = price
            .as_ref()
            .map_or(FAILURE_BITS_WITHOUT_NOISE, |it| it.distance_bits);
        let failure_bits = distance_bits + 1 + chances.next_power_of_two().ilog2() as usize;

        let sampling = sampling(&training);
        let capacities = charter
            .clients
            .values()
            .filter_map(|client| client.capacity);
        let parts = match capacities.max() {
            Some(patients) if is_patient => sampling.largest_sample(patients, failure_bits),
            _ => 1,
        };
        let sensitivity = training
            .rule()
            .map_or(copies as u64, |rule| rule.sensitivity());
        let mut fine = Ball::each(training.length(), failure_bits)
            .filter_map(|ball| Some((ball, ball.part(parts)?)))
            .peekable();
        fine.peek().ok_or_else(|| {
            error!(
                TooLarge,
                "a client's sample could have {parts} patients, too many for {} parameters; lower `sampling`",
                training.parameters()
            )
        })?;
        let widest_noise =
            |part: &Ball| Some(noise(price.as_ref()?.least_rho(), part, sensitivity));
        let (ball, part) = fine
            .find(|(ball, part)| widest_noise(part).is_none_or(|noise| has_room(ball, &noise)))
            .ok_or_else(|| {
                error!(
                    TooLarge,
                    "the noise would be too wide; raise `epsilon` or lower `rounds`"
                )
            })?;
        let id = hash(
            "weft training",
            &[
                &VERSION.to_le_bytes(),
                &charter.digest(),
                canonical(&training).as_bytes(),
            ],
        );
        Ok(Plan {
            training,
            id,
            price,
            ball,
            part,
            sampling,
            failure_bits,
            sensitivity,
        })
    }

    /// Of nothing, for the unit `none`.
    pub fn debit(&self) -> Debit {
        let purpose = Proposal::Training(&serde_json::json!(self.training)).purpose();
        let cost = self.price.as_ref().map(|price| price.cost.clone());
        Debit::new(self.id, cost.unwrap_or_default(), &purpose)
    }

    /// What each of the pair adds, which is enough if the other shows its own to the analyst.
    pub fn dealer(&self, price: &Price, rho: &Rho) -> Result<Dealer> {
        let draws = self.training.rounds * self.ball.length;
        let noise = noise(rho, &self.part, self.sensitivity);
        Ok(Dealer::new(&noise, draws, price.distance_bits + 1)?)
    }

    /// One site's σ, in steps of the integers. It is only shown.
    pub fn sigma(&self) -> f64 {
        self.price.as_ref().map_or(0.0, |price| {
            let noise = noise(&price.rho(), &self.part, self.sensitivity);
            Decimal::from_exact(noise.parameter().clone()).to_f64()
        })
    }

    /// In steps of the integers. It is only shown.
    pub fn sensitivity(&self) -> f64 {
        self.sensitivity as f64 * (self.part.squared_radius as f64).sqrt()
    }

    /// What a sum of these clients' uploads is divided by. For patients it is the size that their samples would have
    /// at capacity, since the true one is secret.
    pub fn count<'a>(
        &self,
        clients: impl ExactSizeIterator<Item = &'a String>,
        charter: &Charter,
    ) -> f64 {
        let training = &self.training;
        if training.unit != Unit::Patient {
            return training
                .rule()
                .map_or(clients.len(), |rule| rule.kept(clients.len())) as f64;
        }
        let capacities = clients.filter_map(|name| charter.clients.get(name)?.capacity);
        capacities.sum::<usize>() as f64 * training.sampling.as_ref().map_or(1.0, Decimal::to_f64)
    }
}

/// The unit is at `copies` clients. Each may join other rounds, and samples it by itself.
fn price(training: &Training, copies: usize, charter: &Charter) -> Result<Option<Price>> {
    let Some(epsilon) = &training.epsilon else {
        return Ok(None);
    };
    let privacy = charter.privacy()?;
    require!(
        !privacy.is_pure(),
        NotAllowed,
        "a training has Gaussian noise, and so needs a `delta` above 0 in the charter"
    );
    let rounds = training.rounds.min(copies * training.most_joined());
    let in_any_sample = |sampling: &Decimal| sampling.exact() * ratio(copies as u64, 1);
    let rate = training.sampling.as_ref().map(in_any_sample);
    let price = Price::new(privacy, epsilon, rounds, rate);
    let price = price.filter(|price| price.distance_bits < MAX_DISTANCE_BITS);
    price.map(Some).ok_or_else(|| {
        error!(
            BadRequest,
            "no noise is known to meet that epsilon and delta"
        )
    })
}

/// Its chance is rounded down.
fn sampling(training: &Training) -> Sampling {
    let in_units = |it: &Decimal| (it.exact() / power_of_half(u64::BITS as usize)).to_integer();
    let chance = training.sampling.as_ref().map(in_units);
    Sampling {
        chance: chance.and_then(|chance| chance.try_into().ok()),
    }
}

fn noise(rho: &Rho, part: &Ball, sensitivity: u64) -> Noise {
    rho.noise(u128::from(sensitivity).pow(2) * u128::from(part.squared_radius))
}

/// Whether the largest sum and its noise stay within ±p/2.
fn has_room(ball: &Ball, noise: &Noise) -> bool {
    let of_updates = ratio(MAX_CLIENTS as u64 * ball.radius(), 1);
    let of_noise = noise.parameter() * ratio(PAIR.len() as u64 * ROOM_IN_SIGMAS, 1);
    of_updates + of_noise < ratio(ball.field.modulus(), 2)
}
