//! A run that is begun again after it was stopped.

use serde_json::{Value, json};

use super::{Client, assert_failure, no_calls, sites, step};
use crate::support::*;

/// The sites have paid for the linkage by then.
const STOPPED_AT: u64 = 5;

/// Leaves the client waiting for site a in that round, which b may have taken.
fn take_some_rounds(client: &mut Client, sites: &Sites) {
    loop {
        let message = client.receive();
        if message.body["turn"] == STOPPED_AT {
            return;
        }
        let response = step(sites, "a", &message.body).unwrap();
        client.send(json!({"event": "response", "site": "a"}), &response);
    }
}

fn start(sites: &Sites) -> Client {
    let mut client = Client::study(sites, &["--call=a", &sites.local("b")]);
    take_some_rounds(&mut client, sites);
    client
}

fn stopped() -> Sites {
    let sites = sites();
    drop(start(&sites));
    sites
}

/// Also returns what the relay said. The sites are in another order than they were in [`start`].
fn run_again(sites: &Sites) -> (Result<Value, Value>, String) {
    let mut client = Client::study(sites, &[&sites.local("a"), &sites.local("b")]);
    (client.finish(no_calls), client.recovery())
}

fn checkpoint_files(sites: &Sites) -> Vec<std::path::PathBuf> {
    let entries = std::fs::read_dir(sites.path("runs")).unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn a_run_goes_on_after_a_pause() {
    let sites = stopped();
    sites.run("b", &["pause"]).unwrap();
    assert_failure(run_again(&sites).0, "not_allowed", Some("b"), "paused");
    sites.run("b", &["resume"]).unwrap();
    let (release, said) = run_again(&sites);
    assert_pooled(&sites, &release.unwrap(), 4..12);
    assert_eq!(said, "Going on from round 5 of an earlier run.");
    assert!(sites.logged("a", "relink").is_empty());
    assert_eq!(sites.status("a")["open_sessions"], 0);
    assert!(checkpoint_files(&sites).is_empty());
}

#[test]
fn a_linkage_goes_on_too_and_no_other_job_takes_its_place() {
    let sites = sites();
    let link = [
        "relay",
        "link",
        &sites.path("charter.toml"),
        "--call=a",
        &sites.local("b"),
    ];
    take_some_rounds(&mut Client::beside(&sites, &link), &sites);
    let (release, said) = run_again(&sites);
    assert_pooled(&sites, &release.unwrap(), 4..12);
    assert_eq!(said, "");
    let mut client = Client::beside(&sites, &link);
    let linked = client.finish(|site, request| step(&sites, site, request));
    assert_eq!(linked.unwrap()["overlaps"][0]["estimate"], 8);
    assert_mentions(&client.recovery(), &["Going on from round 5"]);
    assert_eq!(sites.spent(), [100.0; 2]);
}

#[test]
fn a_study_is_of_the_data_that_the_sites_have_now() {
    let sites = stopped();
    reload(&sites, "b", 6..16);
    let (release, said) = run_again(&sites);
    assert_pooled(&sites, &release.unwrap(), 6..12);
    assert_mentions(&said, &["Starting anew", "\"b\" has other data"]);
}

#[test]
fn a_session_that_a_site_has_lost_is_replaced_for_free() {
    let sites = stopped();
    sites.run("a", &["cancel"]).unwrap();
    let (release, said) = run_again(&sites);
    assert_pooled(&sites, &release.unwrap(), 4..12);
    assert_mentions(&said, &["Starting anew", "has no session"]);
    assert_eq!(sites.spent(), [100.0; 2]);
}

#[test]
fn a_damaged_checkpoint_costs_at_most_a_new_session() {
    for damaged in [0..1, 1..2, 0..2] {
        let sites = stopped();
        for file in &checkpoint_files(&sites)[damaged] {
            let mut bytes = std::fs::read(file).unwrap();
            bytes[100] ^= 1;
            std::fs::write(file, bytes).unwrap();
        }
        assert_pooled(&sites, &run_again(&sites).0.unwrap(), 4..12);
        assert_eq!(sites.spent(), [100.0; 2]);
        assert!(checkpoint_files(&sites).is_empty());
    }
}

#[test]
fn a_refused_study_leaves_nothing_to_go_on_from() {
    let sites = two_sites(
        0..12,
        4..16,
        small_charter(json!({"privacy": {"total_epsilon": 60}})),
    );
    assert_eq!(run_again(&sites).0.unwrap_err()["code"], "budget_exhausted");
    assert!(checkpoint_files(&sites).is_empty());
}

#[test]
fn a_run_that_can_keep_no_position_says_so_and_finishes() {
    let sites = sites();
    let waiting = start(&sites);
    let (release, said) = run_again(&sites);
    assert_pooled(&sites, &release.unwrap(), 4..12);
    assert_mentions(&said, &["must start anew", "another run"]);
    assert_eq!(checkpoint_files(&sites).len(), 2);
    drop(waiting);

    std::fs::remove_dir_all(sites.path("runs")).unwrap();
    sites.write("runs", "a file");
    let (release, said) = run_again(&sites);
    assert_pooled(&sites, &release.unwrap(), 4..12);
    assert_mentions(&said, &["must start anew", "WEFT_RUNS"]);
}
