//! Sites that only the client can reach, such as a function or a DataSHIELD connection.

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use super::{incoming, outgoing};
use crate::error::{Error, Result, error};
use crate::relay::answer::{self, Reply};
use crate::relay::command::{Tail, exit_with_commands};
use crate::relay::failure::{Cause, Failure, overdue};
use crate::relay::transport::Call;

/// What the client brings back from a site.
enum Delivery {
    Response(Vec<u8>),
    Lost { why: Vec<u8> },
}

/// With the number of the call that it answers, if the client gave that.
type Numbered = (Option<u64>, Delivery);

/// Carries one site's requests to the client.
pub struct Courier {
    deliveries: Receiver<Numbered>,
    calls: u64,
    delivered: u64,
}

impl Courier {
    pub(in crate::relay) fn call(&mut self, site: &str, call: &Call, limit: Duration) -> Reply {
        self.calls += 1;
        let event = outgoing::Event::Request {
            site,
            batch: call.client_batch,
            call: self.calls,
        };
        outgoing::send(&event, call.request)?;
        match self.await_delivery(limit)? {
            Delivery::Response(json) => {
                answer::read(&json).map_err(|cause| not_a_response(&json, &cause))?
            }
            Delivery::Lost { why } => {
                let why = String::from_utf8_lossy(&why);
                Err(error!(Unreachable, "no response: {why}").into())
            }
        }
    }

    /// For the last call. One that passed its limit may still be answered, and must not be taken for a later turn's.
    fn await_delivery(&mut self, limit: Duration) -> std::result::Result<Delivery, Failure> {
        let started = Instant::now();
        loop {
            let left = limit.saturating_sub(started.elapsed());
            let (call, delivery) =
                self.deliveries
                    .recv_timeout(left)
                    .map_err(|cause| match cause {
                        RecvTimeoutError::Timeout => {
                            Failure::new(Cause::Overdue, format!("no response: {}", overdue(limit)))
                        }
                        RecvTimeoutError::Disconnected => {
                            error!(BadRequest, "nothing reads stdin for this site").into()
                        }
                    })?;
            self.delivered += 1;
            if call.unwrap_or(self.delivered) >= self.calls {
                return Ok(delivery);
            }
        }
    }
}

fn not_a_response(answer: &[u8], cause: &serde_json::Error) -> Error {
    let mut tail = Tail::default();
    tail.push(answer);
    error!(
        Unreachable,
        "its answer is not a response: {cause}. It ends:\n{}",
        tail.text()
    )
}

/// Reads stdin for the length of a run, and passes each message on to its site's courier.
#[derive(Default)]
pub struct Switchboard {
    couriers: BTreeMap<String, Sender<Numbered>>,
}

impl Switchboard {
    pub fn courier(&mut self, site: &str) -> Courier {
        let (sender, deliveries) = channel();
        self.couriers.insert(site.into(), sender);
        Courier {
            deliveries,
            calls: 0,
            delivered: 0,
        }
    }

    /// From now on, a client that stops or goes away ends this process and the sites' commands.
    pub fn listen(self) -> Result<()> {
        let listen = move || {
            if let Err(cause) = self.forward_until_stop() {
                // The client may be gone already.
                let _ = outgoing::send_failure(&cause.into());
            }
            exit_with_commands()
        };
        match std::thread::Builder::new().spawn(listen) {
            Ok(_) => Ok(()),
            Err(cause) => Err(error!(Busy, "no thread can be started: {cause}")),
        }
    }

    fn forward_until_stop(&self) -> Result<()> {
        loop {
            let incoming::Message { event, body } = incoming::receive()?;
            match event {
                incoming::Event::Response { site, call } => {
                    self.forward(&site, (call, Delivery::Response(body)))?;
                }
                incoming::Event::Lost { site, call } => {
                    self.forward(&site, (call, Delivery::Lost { why: body }))?;
                }
                incoming::Event::Stop => return Ok(()),
                incoming::Event::Party { .. } | incoming::Event::Request => {
                    return Err(error!(BadRequest, "expected `response`, `lost` or `stop`"));
                }
            }
        }
    }

    fn forward(&self, site: &str, delivery: Numbered) -> Result<()> {
        self.couriers
            .get(site)
            .and_then(|courier| courier.send(delivery).ok())
            .ok_or_else(|| error!(BadRequest, "no response from {site:?} is awaited"))
    }
}
