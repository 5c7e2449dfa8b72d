//! Seeded sessions under a relay that does everything it can, between sites that crash, reload, rotate their keys and are
//! restored, for analysts who race for the budget.

mod custodians;
mod ledgers;
mod session;

use std::collections::BTreeMap;
use std::ops::Range;

use chacha20::ChaCha20Rng;
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};
use serde_json::{Value, json};
use weft::home::Home;
use weft::jobs::step::StepJob;
use weft::session::respond;

use crate::crashes::faults::{self, Fault};
use crate::support::*;
use custodians::Event;
use session::Session;

/// A release costs about 49, and so does a linkage.
const TOTAL_EPSILON: f64 = 420.0;
const LINK_EPSILON: f64 = 50.0;
/// The two together are past the total.
const ALLOWANCE: f64 = 250.0;
const ANALYSTS: [&str; 2] = ["audit", "trials"];
/// About as many as a turn has.
const COMMIT_POINTS: usize = 14;
const WRITES: usize = 40;
const SCHEDULES_IN_A_WORLD: usize = 10;

/// How often each thing happened.
type Tally = BTreeMap<String, usize>;

#[derive(Clone, Copy, PartialEq)]
enum Relay {
    Honest,
    Hostile,
}

impl Relay {
    /// The ways in which a session may end.
    fn endings(self) -> &'static [&'static str] {
        match self {
            Relay::Honest => &["released", "budget_exhausted"],
            Relay::Hostile => &[
                "released",
                "budget_exhausted",
                "busy",
                "stall",
                "bad_envelope",
                "unknown_session",
                "not_allowed",
                "peer_not_recognized",
            ],
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Forgery {
    Repeat,
    Reflect,
    Alter,
    /// An envelope from another place, under this one's header.
    Cross,
}

struct World {
    rng: ChaCha20Rng,
    sites: Sites,
    analysts: &'static [&'static str],
    anchored: Option<&'static str>,
    /// How many patients a has under each epoch.
    cohorts: BTreeMap<String, usize>,
    /// Their content, by their id.
    releases: BTreeMap<String, Value>,
    /// Every envelope that any site has sent.
    seen: Vec<Value>,
    tally: Tally,
}

impl World {
    fn count(&mut self, what: &str) {
        *self.tally.entry(what.into()).or_default() += 1;
    }

    /// The table's counts are exact at this ε. The mean's noise is not small, so it shows a second draw.
    fn new_session(&mut self) -> Session {
        self.count("sessions");
        let statistics = json!([
            {"type": "table", "columns": ["sex", "smoker"], "weight": 8},
            {"type": "moments", "columns": ["bmi"]},
        ]);
        let epsilon = 50.0 - 0.25 * f64::from(self.rng.random_range(0..8));
        let name = format!("s{}", self.tally["sessions"]);
        let study = json!({"epsilon": epsilon, "statistics": statistics});
        let analyst = self.analysts.choose(&mut self.rng).copied();
        Session::new(name, study, &self.sites, analyst)
    }

    /// An inbox that must be refused.
    fn forge(&mut self, site: &str, session: &str, inbox: &[Value]) -> Option<Vec<Value>> {
        use Forgery::*;
        let other = self.seen.choose(&mut self.rng)?.clone();
        let honest = inbox.first()?;
        let forgery = *[Repeat, Reflect, Alter, Cross].choose(&mut self.rng)?;
        let mut forged = inbox.to_vec();
        match forgery {
            Repeat => forged.push(honest.clone()),
            Reflect => forged[0] = merged(honest, json!({"from": site, "to": honest["from"]})),
            Alter => {
                let field = *["body", "sig"].choose(&mut self.rng)?;
                let at = self.rng.random_range(0..honest[field].as_str()?.len());
                forged[0][field] = flipped(&honest[field], at);
            }
            Cross if other == *honest => return None,
            Cross => {
                let header = json!({"session": session, "from": honest["from"], "to": site, "seq": honest["seq"]});
                forged[0] = merged(&other, header);
            }
        }
        self.count(&format!("{forgery:?}").to_lowercase());
        Some(forged)
    }

    fn try_forgery(&mut self, session: &Session, site: &str, inbox: &[Value]) {
        if let Some(forged) = self.forge(site, &session.name, inbox) {
            let refusal = self
                .step(site, &session.request(site, &forged))
                .unwrap_err();
            assert!(
                matches!(code_of(&refusal), "bad_envelope" | "unknown_session"),
                "{refusal}"
            );
        }
    }

    /// In this process, which is several times quicker. A turn under a fault goes through the binary.
    fn step(&self, site: &str, request: &Value) -> Result<Value, String> {
        let home = Home::open(self.sites.path(site).as_ref()).unwrap();
        let reply = respond::<StepJob>(&home, request.to_string().as_bytes());
        let reply = reply.map_err(|error| error.to_string())?;
        as_result(serde_json::from_slice(&reply.json).unwrap())
    }

    fn random_fault(&mut self) -> Fault {
        match self.rng.random_range(0..3u32) {
            0 => Fault::KillAtCommit(self.rng.random_range(1..COMMIT_POINTS)),
            1 => Fault::KillInWrite(self.rng.random_range(1..WRITES)),
            _ => Fault::FullFromWrite(self.rng.random_range(1..WRITES)),
        }
    }

    /// Tries the turn under a fault, and then again.
    fn step_after_fault(&mut self, site: &str, request: &Value) -> Result<Value, String> {
        let fault = self.random_fault();
        let first = faults::step(&self.sites, site, request, &[fault]);
        let again = self.step(site, request);
        match first {
            Some(Ok(response)) => assert_eq!(again, Ok(response)),
            Some(Err(_)) => self.count("refused under a fault"),
            None => self.count("killed"),
        }
        again
    }

    /// One that has something to do, if there is any.
    fn next_site(&mut self, session: &Session) -> String {
        let mut open = self.sites.names.clone();
        open.retain(|site| !session.done.contains(site));
        let mut busy = open.clone();
        busy.retain(|site| session.has_work_for(site));
        let chosen = busy.choose(&mut self.rng).or(open.choose(&mut self.rng));
        chosen.unwrap().clone()
    }

    fn deliver(&mut self, session: &mut Session, site: &str, relay: Relay) -> Vec<Value> {
        let has_begun = session.turns[site] > 0;
        let mut inbox: Vec<Value> = session
            .waiting
            .extract_if(.., |envelope| has_begun && envelope["to"] == site)
            .collect();
        if !inbox.is_empty() && self.interferes(relay, 8) {
            let withheld = inbox.pop();
            if self.rng.random_ratio(5, 6) {
                self.count("delay");
                session.waiting.extend(withheld);
            } else {
                self.count("drop");
            }
        }
        inbox.shuffle(&mut self.rng);
        inbox
    }

    fn interferes(&mut self, relay: Relay, one_time_in: u32) -> bool {
        relay == Relay::Hostile && self.rng.random_ratio(1, one_time_in)
    }

    /// Gives one site one turn.
    fn advance(&mut self, session: &mut Session, relay: Relay) {
        let site = self.next_site(session);
        let inbox = self.deliver(session, &site, relay);
        if self.interferes(relay, 4) {
            self.try_forgery(session, &site, &inbox);
        }
        let request = session.request(&site, &inbox);
        let outcome = if self.interferes(relay, 4) {
            self.step_after_fault(&site, &request)
        } else {
            self.step(&site, &request)
        };
        match outcome {
            Ok(response) => {
                self.observe(&response);
                session.take_response(&site, &inbox, &response);
            }
            Err(error) => {
                if error.contains("of an allowance") {
                    self.count("allowance used up");
                }
                session.ending = Some(code_of(&error).into());
            }
        }
    }

    fn observe(&mut self, response: &Value) {
        self.seen
            .extend_from_slice(response["outbox"].as_array().unwrap());
        if response["status"] == "done" {
            self.check_release(&response["result"]);
        }
    }

    /// One identity has one release, and it is of the cohort that its epoch names.
    fn check_release(&mut self, release: &Value) {
        let id = release["content"]["id"].as_str().unwrap();
        let epoch = release["content"]["epochs"]["a"].as_str().unwrap();
        match self.releases.insert(id.into(), release["content"].clone()) {
            Some(earlier) => assert_eq!(earlier, release["content"]),
            None => assert_pooled(&self.sites, release, 0..self.cohorts[epoch]),
        }
    }

    /// Runs sessions side by side, with at most one event at a site among their turns.
    fn run(&mut self, count: usize, relay: Relay, mut event: Option<Event>) {
        let mut sessions: Vec<Session> = (0..count).map(|_| self.new_session()).collect();
        while let Some(session) = sessions
            .iter_mut()
            .filter(|session| session.ending.is_none())
            .min_by_key(|_| self.rng.random::<u8>())
        {
            self.advance(session, relay);
            if let Some(event) = event.take_if(|_| self.rng.random_ratio(1, 6)) {
                self.happen(event);
            }
        }
        if let Some(event) = event {
            self.happen(event);
        }
        for session in sessions {
            let ending = session.ending.unwrap();
            assert!(relay.endings().contains(&ending.as_str()), "{ending}");
            self.count(&ending);
        }
    }

    /// Until well after the budget is gone. Each schedule has up to three sessions and an event.
    fn live(mut self) -> Tally {
        use Event::*;
        let mut events = [
            Load, Load, Restore, Restore, Restore, Rotate, Rotate, RestoreAll,
        ]
        .map(Some)
        .to_vec();
        events.resize(SCHEDULES_IN_A_WORLD, None);
        events.shuffle(&mut self.rng);
        for event in events {
            let sessions = self.rng.random_range(1..=3);
            self.run(sessions, Relay::Hostile, event);
            self.count("schedules");
            self.check_ledgers();
        }
        for site in &self.sites.names {
            self.sites.run(site, &["log"]).unwrap();
        }
        self.tally
    }
}

fn code_of(error: &str) -> &str {
    error.split(':').next().unwrap()
}

fn simulate(seeds: Range<u64>) -> Tally {
    let mut tally = Tally::new();
    for seed in seeds {
        println!("world {seed}");
        for (what, count) in World::new(seed).live() {
            *tally.entry(what).or_default() += count;
        }
    }
    for what in [
        "released",
        "budget_exhausted",
        "stall",
        "killed",
        "repeat",
        "reflect",
        "alter",
        "cross",
        "drop",
        "restore",
        "restore of all",
        "rotation",
        "allowance used up",
    ] {
        assert!(tally.contains_key(what), "{tally:?} lacks {what}");
    }
    tally
}

#[test]
fn every_session_ends_in_the_right_release_or_a_typed_error() {
    simulate(0..3);
}

/// `WEFT_WORLDS`, as in 0..100, takes a part of them.
#[test]
#[ignore = "long: make hostile"]
fn ten_thousand_schedules() {
    let worlds = std::env::var("WEFT_WORLDS").unwrap_or("0..1000".into());
    let (first, end) = worlds.split_once("..").unwrap();
    let tally = simulate(first.parse().unwrap()..end.parse().unwrap());
    println!("{tally:#?}");
    assert!(tally["busy"] > 0);
}
