//! A training's price, and its noise against the signal.

use serde::Serialize;
use weft_aggregation::proof::upload_bytes;
use weft_aggregation::rounding::total_clip;
use weft_protocols::PAIR;
use weft_stats::charter::{Charter, Unit};

use crate::error::Result;
use crate::training::{Header, Plan, Robust, Setting, Training};

#[derive(Serialize)]
pub struct TrainingForecast {
    /// In canonical form.
    training: Training,
    /// The compute pair.
    sites: Vec<String>,
    /// None for the unit `none`.
    epsilon: Option<f64>,
    delta: Option<f64>,
    parameters: usize,
    /// The most that the norm of an update, or of a patient's gradient, can be.
    clip: f64,
    upload_bytes: usize,
    /// One site's σ over the sensitivity.
    noise_multiplier: f64,
    /// Of both sites' noise in one coordinate of a sum.
    noise_sd: f64,
    /// For the fewest clients that a round may have, and for the most.
    means: Vec<Mean>,
}

#[derive(Serialize)]
struct Mean {
    clients: usize,
    noise_sd: f64,
    /// The noise's norm, over the mean's if all give the same update at the bound.
    noise_to_signal: f64,
}

impl TrainingForecast {
    pub fn new(training: Training, charter: &Charter) -> Result<TrainingForecast> {
        let plan = Plan::new(training, charter)?;
        let training = &plan.training;
        let parameters = training.parameters();
        let clip = total_clip(&training.layers());
        let sigma = plan.sigma();
        let step = Setting::default().encoding(&plan).step();
        let noise_sd = (PAIR.len() as f64).sqrt() * sigma * step;

        let mut smallest_first = Vec::from_iter(charter.clients.keys());
        smallest_first.sort_by_key(|name| charter.clients[*name].capacity);
        let mean = |clients: usize| {
            let noise_sd =
                noise_sd / plan.count(smallest_first[..clients].iter().copied(), charter);
            Mean {
                clients,
                noise_sd,
                noise_to_signal: noise_sd * (parameters as f64).sqrt() / clip,
            }
        };
        let mut clients = vec![
            training.min_clients,
            smallest_first.len().min(training.most_clients()),
        ];
        clients.dedup();
        let cost = plan.price.as_ref().map(|price| &price.cost);
        Ok(TrainingForecast {
            sites: charter.of_pair()?.sites.keys().cloned().collect(),
            epsilon: cost.map(|cost| cost.epsilon.to_f64()),
            delta: cost.map(|cost| cost.delta.to_f64()),
            parameters,
            clip,
            upload_bytes: Header::bytes(&plan.ball) + upload_bytes(&plan.ball),
            noise_multiplier: sigma / plan.sensitivity(),
            noise_sd,
            means: clients.into_iter().map(mean).collect(),
            training: plan.training,
        })
    }

    pub fn text(&self) -> String {
        let Training {
            name,
            rounds,
            min_clients,
            arrays,
            unit,
            ..
        } = &self.training;
        let each = if *unit == Unit::Patient {
            " for each patient"
        } else {
            ""
        };
        let lines = [
            format!(
                "training {name:?}: {rounds} rounds, each the mean of at least {min_clients} clients' updates"
            ),
            format!(
                "update   {} parameters in {} arrays, clipped to a norm of {}{each}",
                self.parameters,
                arrays.len(),
                self.clip
            ),
        ];
        let methods = self
            .methods()
            .into_iter()
            .map(|it| format!("         {it}"));
        let upload = format!(
            "upload   {} bytes for each client and round",
            self.upload_bytes
        );
        let all = lines
            .into_iter()
            .chain(methods)
            .chain([upload])
            .chain(self.privacy());
        all.map(|line| line + "\n").collect()
    }

    fn methods(&self) -> Vec<String> {
        let training = &self.training;
        let robust = |robust| match robust {
            Robust::Trust {} => "each is weighted by its cosine with the server's reference".into(),
            Robust::CentredClipping {} => "it is clipped about the server's reference".into(),
            Robust::TrimmedMean { faulty } => {
                format!("each coordinate's {faulty} least and greatest values are left out")
            }
            Robust::MultiKrum { faulty } => format!("Multi-Krum leaves out {faulty} updates"),
        };
        let methods = [
            training
                .rounds_per_client
                .map(|it| format!("a client is in at most {it} rounds")),
            training
                .sampling
                .as_ref()
                .map(|it| format!("a round takes each patient with probability {it}")),
            training
                .adaptive_clip
                .as_ref()
                .map(|it| format!("the bound then follows the norms' quantile {}", it.quantile)),
            training.sparsify.as_ref().map(|it| {
                format!(
                    "only its {} largest coordinates are kept",
                    it.kept(self.parameters)
                )
            }),
            training.robust.map(robust),
        ];
        methods.into_iter().flatten().collect()
    }

    fn privacy(&self) -> Vec<String> {
        let Some((epsilon, delta)) = self.epsilon.zip(self.delta) else {
            return vec!["cost     none, and NO DIFFERENTIAL PRIVACY: the server gets each round's exact sum".into()];
        };
        let unit = match self.training.unit {
            Unit::Patient => "one patient",
            _ => "a client's whole data",
        };
        let mean = |mean: &Mean| {
            format!(
                "         in a mean of {} clients its standard deviation is {:.2e}, and its norm {:.2} times the largest signal's",
                mean.clients, mean.noise_sd, mean.noise_to_signal
            )
        };
        let lines = [
            format!("cost     epsilon {epsilon} and delta {delta:e} for {unit}, paid once"),
            format!(
                "noise    a multiplier of {:.3} at each of the compute pair",
                self.noise_multiplier
            ),
        ];
        lines
            .into_iter()
            .chain(self.means.iter().map(mean))
            .collect()
    }
}
