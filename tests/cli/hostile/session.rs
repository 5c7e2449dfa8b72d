//! One session, as its relay holds it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::analysts::signing::Signer;
use crate::support::Sites;

/// After this many turns in a row without an envelope, a session has stalled.
const MAX_IDLE_TURNS: usize = 8;

pub struct Session {
    pub name: String,
    pub study: Value,
    /// Each site's next.
    pub turns: BTreeMap<String, u64>,
    pub waiting: Vec<Value>,
    pub done: BTreeSet<String>,
    /// `released`, `stall` or an error's code.
    pub ending: Option<String>,
    idle_turns: usize,
    /// Under a charter with analysts.
    signer: Option<Signer>,
}

impl Session {
    pub fn new(name: String, study: Value, sites: &Sites, analyst: Option<&str>) -> Session {
        Session {
            name,
            study,
            turns: sites.names.iter().map(|site| (site.clone(), 0)).collect(),
            waiting: Vec::new(),
            done: BTreeSet::new(),
            ending: None,
            idle_turns: 0,
            signer: analyst.map(|analyst| Signer::new(sites, analyst)),
        }
    }

    pub fn has_work_for(&self, site: &str) -> bool {
        self.turns[site] == 0 || self.waiting.iter().any(|envelope| envelope["to"] == site)
    }

    pub fn request(&self, site: &str, inbox: &[Value]) -> Value {
        let turn = self.turns[site];
        let mut request = json!({"session": self.name, "turn": turn, "inbox": inbox});
        if turn == 0 {
            request["job"] = self.study.clone();
        }
        match &self.signer {
            Some(signer) => signer.signed(site, &request),
            None => request,
        }
    }

    pub fn take_response(&mut self, site: &str, inbox: &[Value], response: &Value) {
        let outbox = response["outbox"].as_array().unwrap();
        if let Some(signer) = self.signer.as_mut().filter(|_| self.turns[site] == 0) {
            signer.read_hello(site, response);
        }
        let is_idle = outbox.is_empty() && inbox.is_empty();
        self.idle_turns = if is_idle { self.idle_turns + 1 } else { 0 };
        *self.turns.get_mut(site).unwrap() += 1;
        self.waiting.extend_from_slice(outbox);
        if response["status"] == "done" {
            self.done.insert(site.into());
        }
        if self.done.len() == self.turns.len() {
            self.ending = Some("released".into());
        } else if self.idle_turns > MAX_IDLE_TURNS {
            self.ending = Some("stall".into());
        }
    }
}
