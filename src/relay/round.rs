//! One round: every site that is not done gets its request, side by side, until it answers.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::{Arc, LazyLock};
use std::thread;

use super::answer::{Answer, Reply};
use super::failure::{Cause, Failure, Remedy};
use super::retries::Repeats;
use super::transport::{Call, Transport};
use crate::error::error;
use crate::session::Request;

/// A party takes its turn on the calling thread, which gets the stack that a process's main thread has.
const STACK_BYTES: usize = 8 << 20;

/// Requests and answers go by their site's place in `sites`. Of several failures it gives the gravest.
pub fn call_sites(
    sites: &mut [Transport],
    requests: BTreeMap<usize, Request>,
) -> Result<BTreeMap<usize, Answer>, Failure> {
    let is_first = requests.values().any(|request| request.turn == 0);
    let mut pending = written_on_demand(requests);
    let mut replies = side_by_side(sites, &pending, is_first)?;
    let mut repeats = Repeats::start();
    // A site answers a repeated request as it did before, so repeating is always safe.
    while gravest(&replies).map(Failure::remedy) == Some(Remedy::RepeatRequest) {
        let failures = to_repeat(&replies);
        let allowances = failures.iter().map(|(&at, it)| sites[at].allowance(it));
        let Some(rest) = repeats.next_rest(allowances) else {
            break;
        };
        for (&at, failure) in &failures {
            if repeats.begin_to_back_off() || failure.cause == Cause::Overdue {
                sites[at].announce_outage(failure);
            }
        }
        pending.retain(|at, _| failures.contains_key(at));
        thread::sleep(rest);
        replies.extend(side_by_side(sites, &pending, is_first)?);
    }
    if let Some(failure) = gravest(&replies) {
        return Err(failure.clone());
    }
    replies
        .into_iter()
        .map(|(at, reply)| Ok((at, reply?)))
        .collect()
}

/// For first turns.
pub fn call_sites_once(
    sites: &mut [Transport],
    requests: BTreeMap<usize, Request>,
) -> Result<BTreeMap<usize, Reply>, Failure> {
    side_by_side(sites, &written_on_demand(requests), true)
}

/// Each is written out once, on its site's thread.
fn written_on_demand(
    requests: BTreeMap<usize, Request>,
) -> BTreeMap<usize, impl Deref<Target = Arc<Vec<u8>>> + Sync> {
    requests
        .into_iter()
        .map(|(at, request)| (at, LazyLock::new(|| Arc::new(request.into_json()))))
        .collect()
}

fn to_repeat(replies: &BTreeMap<usize, Reply>) -> BTreeMap<usize, &Failure> {
    replies
        .iter()
        .filter_map(|(&at, reply)| Some((at, reply.as_ref().err()?)))
        .filter(|(_, failure)| failure.remedy() == Remedy::RepeatRequest)
        .collect()
}

fn gravest(replies: &BTreeMap<usize, Reply>) -> Option<&Failure> {
    replies
        .values()
        .filter_map(|reply| reply.as_ref().err())
        .min_by_key(|failure| failure.remedy())
}

fn side_by_side(
    sites: &mut [Transport],
    requests: &BTreeMap<usize, impl Deref<Target = Arc<Vec<u8>>> + Sync>,
    is_first: bool,
) -> Result<BTreeMap<usize, Reply>, Failure> {
    let client_batch = requests
        .keys()
        .filter(|&&at| sites[at].goes_through_client())
        .count();
    let mut calls = Vec::from_iter(sites.iter_mut().enumerate().filter_map(|(at, site)| {
        let request = requests.get(&at)?;
        Some(move || {
            let call = Call {
                request,
                is_first,
                client_batch,
            };
            (at, site.call(&call))
        })
    }));
    // Starting a thread is a good part of a short round, so this one takes a site too.
    let own = calls.pop();
    thread::scope(|scope| {
        let mut threads = Vec::new();
        for call in calls {
            let thread = thread::Builder::new()
                .stack_size(STACK_BYTES)
                .spawn_scoped(scope, call)
                .map_err(|cause| error!(Busy, "no thread can be started: {cause}"))?;
            threads.push(thread);
        }
        let own = own.map(|mut call| call());
        let others = threads.into_iter().map(|thread| {
            thread
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        Ok(others.chain(own).collect())
    })
}
