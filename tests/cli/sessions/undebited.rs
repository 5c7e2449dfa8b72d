//! The disk that sessions hold before anything is paid.

use serde_json::json;
use weft::home::MAX_OPEN_SESSIONS;

use super::{deliver, start};
use crate::support::*;

fn bytes_of_sessions(sites: &Sites) -> u64 {
    let files = std::fs::read_dir(sites.path("a/sessions")).unwrap();
    files
        .map(|file| file.unwrap().metadata().unwrap().len())
        .sum()
}

/// Begins one session more than may be open, on a snapshot of which each would use 800 kB.
fn flood(sites: &Sites) {
    let larger = merged(
        &sites.charter,
        json!({"sites": {"a": {"capacity": 50_000}}}),
    );
    sites.adopt("a", &larger).unwrap();
    reload(sites, "a", 0..12);
    let job = json!({"statistics": [{"type": "table", "columns": ["sex", {"column": "age", "breaks": [20, 50, 90]}]}]});
    let request =
        |at| json!({"session": format!("free{at}"), "turn": 0, "job": job}).to_string() + "\n";
    let requests: String = (0..=MAX_OPEN_SESSIONS).map(request).collect();
    let stream = ["step", "--stream", "--home", &sites.path("a")];
    let responses = text(weft(&stream, requests.as_bytes())).unwrap();
    assert_eq!(
        responses.matches("running").count(),
        1 + MAX_OPEN_SESSIONS as usize,
        "{responses}"
    );
}

#[test]
fn they_hold_little_together_and_displace_no_session_that_is_paid_for() {
    let sites = two_sites(0..12, 0..12, small_charter(json!({})));
    let study = json!({"statistics": [{"type": "table", "columns": ["sex"]}], "population": ["a"]});
    let mut has_flooded = false;
    let outcome = sites.study_through(&study, |site, request| {
        if site == "a" && request["turn"] == 4 {
            assert_eq!(sites.spent(), [50.0; 2]);
            flood(&sites);
            has_flooded = true;
        }
        sites.call(site, "step", request)
    });
    assert_counts(
        &sites.report(&outcome.unwrap().common())[0],
        (0..12).map(|at| sex(at).into()),
    );
    assert!(has_flooded && bytes_of_sessions(&sites) <= MAX_OPEN_SESSIONS as u64 * (32 << 10));
    refused(deliver(&sites, "a", "free0", 1, &[]), &["unknown_session"]);
    deliver(&sites, "a", "free1", 1, &[]).unwrap();
}

#[test]
fn of_those_past_the_cap_the_newest_four_get_an_hour() {
    let sites = two_sites(0..5, 0..5, json!({}));
    let open_after = |change: &str| {
        sites.execute("a", &format!("UPDATE sessions SET {change}"));
        sites.status("a")["open_sessions"].as_u64().unwrap()
    };
    for session in ["s1", "s2", "s3", "s4", "s5"] {
        start(&sites, "a", session, json!({}));
    }
    assert_eq!(open_after("expires = expires - 7200"), 5);
    assert_eq!(open_after("expires = expires + 7200, bytes = 100 << 20"), 4);
    assert_eq!(open_after("expires = expires - 3601"), 0);
    assert!(sites.session_files("a").is_empty());
}
