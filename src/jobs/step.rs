//! All that an analyst may ask of a site.

use serde::{Deserialize, Serialize};
use weft_protocols::io::{Io, Resumable};
use weft_protocols::random::hash;

use super::allowance::{ALLOWANCE, AllowanceJob};
use super::round::RoundJob;
use super::study::StudyJob;
use crate::error::{Result, require};
use crate::session::{Context, Job, Start, Started};
use crate::training::Request;

#[derive(Serialize, Deserialize)]
pub enum StepJob {
    Study(Box<StudyJob>),
    Round(RoundJob),
    Allowance(AllowanceJob),
}

impl StepJob {
    fn start_by_kind(start: Start) -> Result<Started<Self>> {
        if Request::is_one(start.job) {
            return Ok(RoundJob::start(start)?.map(StepJob::Round));
        }
        require!(
            start.input.is_none(),
            BadRequest,
            "`step` takes no `input`; a site's data comes from `weft load`"
        );
        if ALLOWANCE.is(start.job) {
            return Ok(AllowanceJob::start(start)?.map(StepJob::Allowance));
        }
        Ok(StudyJob::start(start)?.map(Box::new).map(StepJob::Study))
    }
}

impl Job for StepJob {
    const COMMAND: &str = "step";
    const MAX_JOB_BYTES: usize = 2 << 20;
    /// The largest inbox, and room for a writer that indents it.
    const MAX_REQUEST_BYTES: usize = 80 << 20;
    const PUBLIC_ERRORS: bool = true;
    const SERVES_ANALYSTS: bool = true;

    fn start(start: Start) -> Result<Started<Self>> {
        let analyst = start.analyst;
        let mut started = StepJob::start_by_kind(start)?;
        // So that sites which were asked by different analysts stop at the hellos.
        if let Some(analyst) = analyst {
            started.digest = hash("weft signed job", &[&started.digest, &analyst.key.0]);
        }
        Ok(started)
    }

    fn run(&self, io: &mut Io, context: &Context) -> Resumable<String> {
        match self {
            StepJob::Study(job) => job.run(io, context),
            StepJob::Round(job) => job.run(io, context),
            StepJob::Allowance(job) => job.run(io, context),
        }
    }
}
