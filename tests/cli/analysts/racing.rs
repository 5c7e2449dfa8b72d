//! Analysts whose sessions overlap, with the sites' turns in a seeded order.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Signer, count_at, spent_by, with_analysts};
use crate::support::*;

const ALLOWANCE: f64 = 1.0;
/// Each analyst asks at once for three studies of their own, and for three that the other asks for too. Any two fit an
/// allowance, and no three. The epsilons are exact as floats.
const ASKED: [(&str, [f64; 6]); 2] = [
    ("trials", [0.375, 0.40625, 0.4375, 0.46875, 0.484375, 0.5]),
    (
        "audit",
        [0.390625, 0.421875, 0.453125, 0.46875, 0.484375, 0.5],
    ),
];
/// For each schedule, what the totals leave beyond the linkage. Under the first only the allowances bind. Under the
/// last only two studies fit.
const SHARED: [f64; 3] = [10.0, 1.5, 1.0];

/// A session that takes one site's turn at a time.
struct Runner {
    signer: Signer,
    session: String,
    study: Value,
    turn: u64,
    /// The sites that have yet to take this turn.
    waiting: Vec<String>,
    delivered: Vec<Value>,
    in_flight: Vec<Value>,
    /// By site.
    ends: BTreeMap<String, Result<Value, String>>,
}

impl Runner {
    fn new(sites: &Sites, analyst: &str, epsilon: f64) -> Runner {
        Runner {
            signer: Signer::new(sites, analyst),
            session: format!("{analyst}-{}", epsilon.to_bits()),
            study: count_at(epsilon),
            turn: 0,
            waiting: sites.names.clone(),
            delivered: Vec::new(),
            in_flight: Vec::new(),
            ends: BTreeMap::new(),
        }
    }

    /// `choice` picks the site.
    fn advance(&mut self, sites: &Sites, choice: usize) {
        let site = self.waiting.remove(choice % self.waiting.len());
        let inbox = Vec::from_iter(self.delivered.iter().filter(|it| it["to"] == site));
        let mut request = json!({"session": self.session, "turn": self.turn, "inbox": inbox});
        if self.turn == 0 {
            request["job"] = self.study.clone();
        }
        let response = self.signer.call(sites, &site, &request);
        if let Ok(response) = &response {
            self.in_flight
                .extend_from_slice(response["outbox"].as_array().unwrap());
        }
        if !response.as_ref().is_ok_and(|it| it["status"] == "running") {
            self.ends
                .insert(site, response.map(|mut it| it["result"].take()));
        }
        if self.waiting.is_empty() {
            self.turn += 1;
            assert!(self.turn < 100, "the session doesn't end: {:?}", self.ends);
            self.delivered = std::mem::take(&mut self.in_flight);
            let open = sites.names.iter().filter(|it| !self.ends.contains_key(*it));
            self.waiting = open.cloned().collect();
        }
    }
}

/// Returns how each session ended at each site.
fn race(sites: &Sites, schedule: usize) -> Vec<Result<Value, String>> {
    let of_analyst = |(analyst, epsilons): (_, [f64; 6])| {
        epsilons.map(|epsilon| Runner::new(sites, analyst, epsilon))
    };
    let mut runners = Vec::from_iter(ASKED.into_iter().flat_map(of_analyst));
    let mut ends = Vec::new();
    let mut step = 0;
    while !runners.is_empty() {
        let draw = |purpose| pick(step, &format!("{purpose} {schedule}"), 1 << 20) as usize;
        let at = draw("session") % runners.len();
        runners[at].advance(sites, draw("site"));
        if runners[at].waiting.is_empty() {
            ends.extend(runners.remove(at).ends.into_values());
        }
        step += 1;
    }
    ends
}

/// Each release's ε and payer, by its id.
fn payers(sites: &Sites, site: &str) -> BTreeMap<String, (f64, Value)> {
    let status = sites.status(site);
    assert_eq!(status["unfinished"], json!([]));
    let payer = |it: &Value| {
        (
            it["id"].to_string(),
            (it["epsilon"].as_f64().unwrap(), it["analyst"].clone()),
        )
    };
    status["releases"]
        .as_array()
        .unwrap()
        .iter()
        .map(payer)
        .collect()
}

#[test]
fn racing_analysts_stay_within_their_allowances_and_the_totals() {
    let mut met_on_a_study = false;
    for (schedule, shared) in SHARED.into_iter().enumerate() {
        let mut sites = with_analysts(json!({"epsilon": ALLOWANCE}));
        sites.amend(json!({"privacy": {"total_epsilon": 50.0 + shared}}));
        let refusals = Vec::from_iter(race(&sites, schedule).into_iter().filter_map(Result::err));
        let is_for_budget =
            |it: &String| it.starts_with("busy") || it.starts_with("budget_exhausted");
        assert!(refusals.iter().all(is_for_budget), "{refusals:#?}");
        assert_mentions(&refusals.concat(), &["reserved the rest"]);
        met_on_a_study |= refusals.concat().contains("another analyst has reserved");

        let paid = payers(&sites, "a");
        assert_eq!(paid, payers(&sites, "b"), "schedule {schedule}");
        let mut together = 0.0;
        for (analyst, _) in ASKED {
            let own = paid.values().filter(|(_, payer)| payer == analyst);
            let spent: f64 = own.map(|(epsilon, _)| epsilon).sum();
            assert!(spent <= ALLOWANCE, "schedule {schedule}: {paid:?}");
            assert_eq!(spent_by(&sites, analyst), [spent; 2]);
            together += spent;
        }
        assert!(together <= shared, "schedule {schedule}: {paid:?}");
        assert_eq!(sites.spent(), [50.0 + together; 2]);
        assert!(!paid.is_empty(), "schedule {schedule}: {refusals:#?}");
    }
    assert!(met_on_a_study);
}

#[test]
fn a_reservation_holds_its_analysts_allowance_and_its_study() {
    let sites = with_analysts(json!({"epsilon": 1}));
    Signer::new(&sites, "trials").begin(&sites, &count_at(0.75), 2);
    let ask = |analyst, epsilon| {
        let mut signer = Signer::new(&sites, analyst);
        sites.study_through(&count_at(epsilon), |site, request| {
            signer.call(&sites, site, request)
        })
    };
    refused(ask("trials", 0.5), &["busy", "reserved the rest"]);
    refused(ask("audit", 0.75), &["busy", "another analyst"]);
    ask("audit", 0.5).unwrap();
    ask("trials", 0.75).unwrap();
    assert_eq!(spent_by(&sites, "trials"), [0.75; 2]);
}
