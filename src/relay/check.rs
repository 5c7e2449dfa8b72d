//! Asking sites what they are ready for, which costs them nothing.

use std::collections::BTreeMap;

use super::answer::Answer;
use super::failure::Failure;
use crate::error::error;
use crate::session::{Readiness, Request, check_job};

/// The same for each of so many sites.
pub fn requests(sites: usize) -> BTreeMap<usize, Request> {
    let request = || Request {
        session: "check".into(),
        turn: 0,
        job: Some(check_job()),
        input: None,
        inbox: Vec::new(),
        max_bytes: None,
    };
    (0..sites).map(|at| (at, request())).collect()
}

pub fn readiness(answer: Answer) -> Result<Readiness, Failure> {
    let result = answer.result.unwrap_or_default();
    serde_json::from_str(result.get())
        .map_err(|cause| error!(JobMismatch, "its answer is not that to a check: {cause}").into())
}
