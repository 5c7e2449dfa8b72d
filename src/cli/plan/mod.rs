//! What `weft plan` shows: the cost and the error to expect. It needs no site's data.

mod allowance;
mod cost;
mod patients;
mod study;
mod training;

use serde::Serialize;
use serde_json::Value;
use weft_stats::charter::Charter;
use weft_stats::estimates::forecast::WantedError;

use super::options::HomeOption;
use crate::error::Result;
use crate::jobs::kernel::program::Compiled;
use crate::session::check_max_bytes;
use crate::training::Training;
use cost::{Cost, SLOW_RELAY};
pub(super) use patients::Patients;
use study::StudyForecast;
pub(super) use training::TrainingForecast;

#[derive(Default, clap::Args)]
pub struct Assumptions {
    /// Find the least epsilon at which a term's 95% margins are within a size, as in n=10 or mean=0.5
    #[arg(long, value_name = "TERM=SIZE", value_parser = wanted_error)]
    error: Option<WantedError>,
    // Only a program with kept inputs needs one.
    #[command(flatten)]
    home: HomeOption,
    #[command(flatten)]
    patients: Patients,
}

fn wanted_error(text: &str) -> std::result::Result<WantedError, &'static str> {
    let (term, size) = text.split_once('=').ok_or("expected a term, then =")?;
    let size = size.parse().ok().filter(|&size: &f64| size >= 0.0);
    Ok(WantedError {
        term: term.into(),
        size: size.ok_or("expected a size after =")?,
    })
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
    Study(Box<StudyForecast>),
    Training(Box<TrainingForecast>),
}

impl Forecast {
    /// A job with a `purpose` is a program, and one with `arrays` a training; any other is a study.
    pub fn new(
        job: &Value,
        charter: &Charter,
        max_bytes: usize,
        assumed: &Assumptions,
    ) -> Result<Forecast> {
        if Training::is_one(job) {
            let forecast = TrainingForecast::new(Training::read(job, charter)?, charter)?;
            return Ok(Forecast::Training(Box::new(forecast)));
        }
        check_max_bytes(max_bytes, charter.for_job(job)?.sites.len())?;
        if job.get("purpose").is_none() {
            let wanted = assumed.error.as_ref();
            let forecast = StudyForecast::new(job, charter, max_bytes, &assumed.patients, wanted)?;
            return Ok(Forecast::Study(Box::new(forecast)));
        }
        let find = |name: &str| assumed.home.open()?.kept_vector(name);
        let Compiled { kernel, .. } = Compiled::new(job, charter, &find)?;
        Ok(Forecast::Program {
            ring: kernel.ring.bits(),
            and_gates: kernel.program.and_gates(),
            cost: Cost::new(&kernel.traffic(charter.sites.len()), charter, max_bytes),
        })
    }

    pub fn text(&self) -> String {
        match self {
            Forecast::Program {
                ring,
                and_gates,
                cost,
            } => format!(
                "ring     {ring} bits\ngates    {and_gates} ANDs\ntraffic  {}\ntime     {} {SLOW_RELAY}\n",
                cost.text(),
                cost.time()
            ),
            Forecast::Study(study) => study.text(),
            Forecast::Training(training) => training.text(),
        }
    }
}
