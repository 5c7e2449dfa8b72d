//! A site takes a turn only from the analyst whose session it is.

use serde_json::{Value, json};

use super::{Signer, count_at, run_as, spent_by, with_analysts};
use crate::support::*;

const BAD_SIGNATURE: [&str; 2] = ["not_allowed", "not of this request"];
const NOT_THE_OWNER: [&str; 2] = ["not_allowed", "who began a session"];

fn first_turn(job: Value) -> Value {
    json!({"session": "first", "turn": 0, "job": job, "inbox": []})
}

#[test]
fn turn_0_needs_a_pinned_analysts_signature_of_just_that_request() {
    let mut sites = with_analysts(json!({"epsilon": 1}));
    let step = |request: &Value| sites.call("a", "step", request);
    let round = json!({"training": {}, "round": 0});
    for job in [
        count_at(1.0),
        json!({"link": true}),
        json!({"allowance": true}),
        round,
    ] {
        refused(step(&first_turn(job)), &["not_allowed", "not signed"]);
    }
    assert_eq!(
        step(&first_turn(json!({"check": true}))).unwrap()["status"],
        "done"
    );

    let request = first_turn(count_at(1.0));
    let stranger = Signer::new(&sites, "b").signed("a", &request);
    refused(step(&stranger), &["not_allowed", "no analyst with the key"]);
    let signed = Signer::new(&sites, "trials").signed("a", &request);
    for change in [
        json!({"job": {"epsilon": 0.5}}),
        json!({"session": "second"}),
        json!({"max_bytes": 1 << 20}),
        json!({"input": "AAAA"}),
        json!({"analyst": {"key": sites.charter["analysts"]["audit"]["key"]}}),
        json!({"analyst": {"sig": "?"}}),
    ] {
        refused(step(&merged(&signed, change)), &BAD_SIGNATURE);
    }
    refused(
        sites.call("a", "psi", &signed),
        &["bad_request", "takes no `analyst`"],
    );
    assert_eq!(step(&signed).unwrap()["status"], "running");

    sites.amend(json!({"name": "amended"}));
    let stale = merged(&signed, json!({"session": "second"}));
    refused(sites.call("a", "step", &stale), &["charter_mismatch"]);
}

#[test]
fn no_one_else_takes_a_turn_or_reads_the_result() {
    let sites = with_analysts(json!({"epsilon": 1}));
    let mut owner = Signer::new(&sites, "trials");
    let mut other = Signer::new(&sites, "audit");
    let outcome = sites.study_through(&count_at(1.0), |site, request| {
        let step = |request: &Value| sites.call(site, "step", request);
        other.nonces.clone_from(&owner.nonces);
        if request["turn"] == 1 {
            refused(step(request), &NOT_THE_OWNER);
            refused(step(&other.signed(site, request)), &NOT_THE_OWNER);
            let peer = if site == "a" { "b" } else { "a" };
            refused(step(&owner.signed(peer, request)), &BAD_SIGNATURE);
            let emptied = merged(&owner.signed(site, request), json!({"inbox": []}));
            refused(step(&emptied), &BAD_SIGNATURE);
        }
        let response = owner.call(&sites, site, request)?;
        if response["status"] == "done" {
            refused(step(request), &["turn_conflict"]);
            refused(step(&other.signed(site, request)), &["turn_conflict"]);
            assert_eq!(step(&owner.signed(site, request)).unwrap(), response);
        }
        Ok(response)
    });
    let release = outcome.unwrap().common();
    sites.analyse("verify", &release, &[]).unwrap();
    assert_eq!(spent_by(&sites, "trials"), [1.0; 2]);
}

#[test]
fn a_recorded_session_replays_no_further_than_the_hellos() {
    let sites = with_analysts(json!({"epsilon": 2}));
    let mut signer = Signer::new(&sites, "trials");
    let mut recorded = Vec::new();
    let outcome = sites.study_through(&count_at(1.0), |site, request| {
        recorded.push((site.to_owned(), signer.signed(site, request)));
        signer.call(&sites, site, request)
    });
    outcome.unwrap();
    // The sites forget the session, and the study would be charged anew.
    for site in &sites.names {
        sites.run(site, &["cancel"]).unwrap();
        reload(&sites, site, 0..11);
    }
    for (site, request) in &recorded[..2] {
        sites.call(site, "step", request).unwrap();
    }
    for (site, request) in &recorded[2..4] {
        refused(sites.call(site, "step", request), &BAD_SIGNATURE);
    }
    assert_eq!(spent_by(&sites, "trials"), [1.0; 2]);
}

#[test]
fn sites_that_different_analysts_asked_stop_at_the_hellos() {
    let sites = with_analysts(json!({"epsilon": 1}));
    let mut signers = ["trials", "audit"].map(|name| Signer::new(&sites, name));
    let outcome = sites.study_through(&count_at(1.0), |site, request| {
        signers[usize::from(site == "b")].call(&sites, site, request)
    });
    refused(outcome, &["job_mismatch"]);
}

#[test]
fn a_new_key_stops_the_old_ones_open_session_and_keeps_what_was_spent() {
    let mut sites = with_analysts(json!({"epsilon": 1.5}));
    run_as(&sites, "trials", &count_at(1.0)).unwrap();
    let mut old = Signer::new(&sites, "trials");
    let next = old.begin(&sites, &count_at(0.5), 2);
    let key = sites.init("renewed");
    sites.amend(json!({"analysts": {"trials": {"key": key}}}));
    refused(
        old.call(&sites, "a", &next["a"]),
        &["not_allowed", "no analyst with the key"],
    );
    refused(
        run_as(&sites, "renewed", &count_at(0.6)),
        &["budget_exhausted", "1 of an allowance of 1.5"],
    );
}

#[test]
fn an_unsigned_session_stops_once_the_site_adopts_analysts() {
    let mut sites = two_sites(0..12, 0..12, small_charter(json!({})));
    sites.call("a", "step", &first_turn(count_study())).unwrap();
    let key = sites.init("trials");
    sites.amend(json!({"analysts": {"trials": {"key": key}}}));
    let next = json!({"session": "first", "turn": 1, "inbox": []});
    refused(
        sites.call("a", "step", &next),
        &["not_allowed", "not signed"],
    );
}
