//! All that an analyst may ask of a site.

use serde::{Deserialize, Serialize};
use weft_protocols::io::{Io, Resumable};

use super::round::RoundJob;
use super::study::StudyJob;
use crate::error::{Result, require};
use crate::session::{Context, Job, Start, Started};
use crate::training::Request;

#[derive(Serialize, Deserialize)]
pub enum StepJob {
    Study(StudyJob),
    Round(RoundJob),
}

impl Job for StepJob {
    const COMMAND: &str = "step";
    const MAX_JOB_BYTES: usize = 2 << 20;
    /// The largest inbox, and room for a writer that indents it.
    const MAX_REQUEST_BYTES: usize = 80 << 20;
    const PUBLIC_ERRORS: bool = true;

    fn start(start: Start) -> Result<Started<Self>> {
        if Request::is_one(start.job) {
            return Ok(RoundJob::start(start)?.map(StepJob::Round));
        }
        require!(
            start.input.is_none(),
            BadRequest,
            "`step` takes no `input`; a site's data comes from `weft load`"
        );
        Ok(StudyJob::start(start)?.map(StepJob::Study))
    }

    fn run(&self, io: &mut Io, context: &Context) -> Resumable<String> {
        match self {
            StepJob::Study(job) => job.run(io, context),
            StepJob::Round(job) => job.run(io, context),
        }
    }
}
