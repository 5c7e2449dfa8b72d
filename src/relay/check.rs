//! Asking sites what they are ready for, which costs them nothing.

use std::collections::BTreeMap;
use std::time::Duration;

use super::answer::{Answer, Reply};
use super::failure::Failure;
use super::round::call_sites_once;
use super::transport::Transport;
use crate::error::error;
use crate::session::{Readiness, Request, check_job};

/// A check takes a site no work, but a login may wait for a person's second factor.
const CHECK_LIMIT: Duration = Duration::from_secs(120);

/// By the sites' names. Nothing is repeated, so that a bad connection shows, and a wrong login locks no account.
pub fn check_each(
    sites: &mut [Transport],
) -> Result<BTreeMap<String, Result<Readiness, Failure>>, Failure> {
    for site in sites.iter_mut() {
        site.lower_turn_limit(CHECK_LIMIT);
    }
    let replies = call_sites_once(sites, requests(sites.len()))?;
    let named = |(at, reply): (usize, Reply)| (sites[at].name.clone(), reply.and_then(readiness));
    Ok(replies.into_iter().map(named).collect())
}

/// The same for each of so many sites.
pub fn requests(sites: usize) -> BTreeMap<usize, Request> {
    let request = || Request {
        session: "check".into(),
        turn: 0,
        job: Some(check_job()),
        input: None,
        inbox: Vec::new(),
        max_bytes: None,
        analyst: None,
    };
    (0..sites).map(|at| (at, request())).collect()
}

pub fn readiness(answer: Answer) -> Result<Readiness, Failure> {
    let result = answer.result.unwrap_or_default();
    serde_json::from_str(result.get())
        .map_err(|cause| error!(JobMismatch, "its answer is not that to a check: {cause}").into())
}
