//! What `weft plan` shows: the cost and the error to expect, from public parameters alone.

use serde::Serialize;
use serde_json::Value;
use weft_protocols::io::Traffic;

use super::spread::Spread;
use super::text::{aligned, bytes, number};
use crate::charter::Charter;
use crate::decimal::Decimal;
use crate::error::Result;
use crate::kernel::program::Compiled;
use crate::session::estimate;
use crate::study::{HALF_STEPS, Kind, Mechanism, Plan, Study};

#[derive(Serialize)]
pub struct Cost {
    bytes: u64,
    rounds: u64,
}

#[derive(Serialize)]
pub struct Margin {
    statistic: usize,
    term: &'static str,
    of: Vec<String>,
    /// The noise stays within this 19 times in 20.
    margin: Value,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Forecast {
    Program {
        ring: usize,
        and_gates: u64,
        #[serde(flatten)]
        cost: Cost,
    },
    Study {
        /// Its digest.
        charter: String,
        /// In canonical form, as its release will have it.
        study: Study,
        epsilon: f64,
        delta: f64,
        link_epsilon: f64,
        total_epsilon: f64,
        mechanism: Mechanism,
        /// The number of patients that the margins of means assume: the most there can be.
        patients: usize,
        margins: Vec<Margin>,
        and_gates: u64,
        #[serde(flatten)]
        cost: Cost,
        once_linked: Cost,
    },
}

impl Forecast {
    /// A job with a `purpose` is a program; any other is a study.
    pub fn new(job: &Value, charter: &Charter, max_bytes: usize) -> Result<Forecast> {
        let sites = charter.sites.len();
        let cost = |traffic: Traffic| {
            let (bytes, rounds) = estimate(&traffic, sites, max_bytes);
            Cost { bytes, rounds }
        };
        if job.get("purpose").is_some() {
            let Compiled { kernel, .. } = Compiled::new(job, charter)?;
            return Ok(Forecast::Program {
                ring: kernel.ring.bits(),
                and_gates: kernel.program.and_gates(),
                cost: cost(kernel.traffic(sites)),
            });
        }
        let (study, privacy) = (Study::new(job, charter)?, charter.privacy()?);
        let (plan, patients, mut margins) = (Plan::new(&study, charter)?, study.most_patients(charter), Vec::new());
        for group in &plan.groups {
            let (spread, statistic) =
                (Spread::new(plan.mechanism, &Decimal::from_exact(group.noise.parameter().clone())), group.statistic);
            if group.kind == Kind::Counts {
                margins.push(Margin { statistic, term: "n", of: vec![], margin: (spread.reach() as u64).into() });
            }
            for variable in study.statistics[statistic].variables().iter().filter(|_| group.kind == Kind::Sums) {
                let width = variable.bounds.as_ref().map_or(0.0, |[low, high]| high.to_f64() - low.to_f64());
                let margin = spread.margin() * width / (2 * HALF_STEPS) as f64 / patients as f64;
                margins.push(Margin {
                    statistic,
                    term: "mean",
                    of: vec![variable.column.clone()],
                    margin: margin.into(),
                });
            }
        }
        Ok(Forecast::Study {
            charter: crate::syntax::to_base64(&charter.digest()),
            study: study.clone(),
            epsilon: study.epsilon().to_f64(),
            delta: privacy.delta.to_f64(),
            link_epsilon: privacy.link_epsilon.to_f64(),
            total_epsilon: privacy.total_epsilon.to_f64(),
            mechanism: plan.mechanism,
            patients,
            margins,
            and_gates: plan.program.and_gates(),
            cost: cost(plan.traffic(true)),
            once_linked: cost(plan.traffic(false)),
        })
    }

    pub fn text(&self) -> String {
        let traffic = |cost: &Cost| format!("{} in about {} rounds", bytes(cost.bytes), cost.rounds);
        match self {
            Forecast::Program { ring, and_gates, cost } => {
                format!("ring     {ring} bits\ngates    {and_gates} ANDs\ntraffic  {}\n", traffic(cost))
            }
            Forecast::Study {
                epsilon,
                delta,
                link_epsilon,
                total_epsilon,
                mechanism,
                patients,
                margins,
                cost,
                once_linked,
                ..
            } => {
                let row = |margin: &Margin| {
                    vec![
                        format!("statistics[{}]", margin.statistic),
                        margin.term.into(),
                        margin.of.join(", "),
                        format!("± {}", number(&margin.margin)),
                    ]
                };
                format!(
                    "budget   epsilon {epsilon} of a lifetime {total_epsilon}, delta {delta:e}; \
                     linking new snapshots costs epsilon {link_epsilon} and one more delta\n\
                     traffic  {}; once linked, {}\n\
                     noise    {mechanism:?}, within these margins 19 times in 20 \
                     (for means, if all {patients} patients count)\n{}",
                    traffic(cost),
                    traffic(once_linked),
                    aligned(&margins.iter().map(row).collect::<Vec<_>>(), 3)
                )
            }
        }
    }
}
