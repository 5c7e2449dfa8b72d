//! A session's files: restored, damaged, and dropped for newer ones.

use serde_json::{Value, json};

use super::{deliver, start};
use crate::support::*;

/// A head starts with two slots.
const SLOT_BYTES: usize = 4096;

/// The head and the pages of the site's one session.
fn files_of_session(sites: &Sites, site: &str) -> [std::path::PathBuf; 2] {
    let head = sites.session_files(site).pop().unwrap();
    let pages = head.with_extension(weft::home::PAGES);
    [head, pages]
}

/// Answers a request twice from the same state, with `between` in between. The site keeps the second run.
fn answer_twice(sites: &Sites, site: &str, request: &Value, between: impl FnOnce()) -> [Value; 2] {
    let backups = files_of_session(sites, site).map(|file| (std::fs::read(&file).unwrap(), file));
    let first = sites.call(site, "step", request).unwrap();
    for (backup, file) in backups {
        std::fs::write(file, backup).unwrap();
    }
    between();
    [first, sites.call(site, "step", request).unwrap()]
}

#[test]
fn two_runs_of_a_restored_site_share_no_nonce_and_can_not_be_spliced() {
    let sites = two_sites(0..100, 50..150, json!({}));
    let splicing = |site: &str, request: &Value| {
        if (site, &request["turn"]) != ("b", &json!(3)) {
            return sites.call(site, "step", request);
        }
        let runs = answer_twice(&sites, site, request, || ());
        let [first, second] = runs
            .each_ref()
            .map(|response| &response["outbox"][0]["body"].as_str().unwrap()[..16]);
        assert_ne!(first, second);
        Ok(runs[0].clone())
    };
    refused(
        sites.relay(|_| json!({"job": table_study()}), splicing),
        &["bad_envelope", "another session or run"],
    );
}

#[test]
fn the_pair_can_not_be_shown_different_runs_of_a_restored_site() {
    let sites = Sites::new(&[5; 3], json!({"privacy": {"link_epsilon": 5}}));
    sites
        .names
        .iter()
        .for_each(|site| drop(sites.load(site, "id\np1\n", &[]).unwrap()));
    let study = json!({"statistics": [{"type": "count"}]});
    sites.study(&merged(&study, json!({"epsilon": 1}))).unwrap();
    sites
        .names
        .iter()
        .for_each(|site| drop(sites.run(site, &["cancel"]).unwrap()));
    let forking = |site: &str, request: &Value| {
        if (site, &request["turn"]) != ("c", &json!(1)) {
            return sites.call(site, "step", request);
        }
        let forget = || {
            assert_eq!(
                sites.database("c").execute("DELETE FROM link", []).unwrap(),
                1
            )
        };
        let [first, mut second] = answer_twice(&sites, site, request, forget);
        second["outbox"][1] = first["outbox"][1].clone();
        Ok(second)
    };
    refused(
        sites.relay(|_| json!({"job": study}), forking),
        &["corrupt_state", "different runs"],
    );
}

#[test]
fn the_size_of_a_session_file_does_not_depend_on_the_data() {
    let sizes = [1, 6000].map(|patients| {
        let sites = two_sites(
            0..patients,
            0..1,
            json!({"sites": {"a": {"capacity": 6000}}}),
        );
        start(&sites, "a", "s", json!({}));
        files_of_session(&sites, "a").map(|file| file.metadata().unwrap().len())
    });
    assert_eq!(sizes[0], sizes[1]);
}

#[test]
fn damaged_state_is_reported_and_never_computed_on() {
    let sites = two_sites(0..100, 0..100, json!({}));
    let mut is_damaged = false;
    let damaging = |site: &str, request: &Value| {
        let is_due = site == "a" && request["turn"] != 0 && !is_damaged;
        if let Some(columns) = is_due
            .then(|| sites.session_blob("a", "study/columns"))
            .flatten()
        {
            let [_, pages] = files_of_session(&sites, "a");
            let mut bytes = std::fs::read(&pages).unwrap();
            let place = bytes.windows(columns.len()).position(|it| it == columns);
            bytes[place.unwrap()] ^= 1;
            std::fs::write(pages, bytes).unwrap();
            is_damaged = true;
        }
        sites.call(site, "step", request)
    };
    refused(
        sites.relay(|_| json!({"job": table_study()}), damaging),
        &["unknown_session", "damaged"],
    );
    sites.execute_everywhere("DELETE FROM reservations");
    sites
        .database("a")
        .execute(
            "UPDATE snapshot_parts SET data = zeroblob(length(data)) WHERE position = 1",
            [],
        )
        .unwrap();
    refused(
        sites.study(&table_study()),
        &["corrupt_state", "load it again"],
    );
}

fn zero_in_head(sites: &Sites, site: &str, range: std::ops::Range<usize>) {
    let [head, _] = files_of_session(sites, site);
    let mut bytes = std::fs::read(&head).unwrap();
    bytes[range].fill(0);
    std::fs::write(head, bytes).unwrap();
}

#[test]
fn damage_to_either_slot_gives_no_turn_a_second_answer() {
    let sites = Sites::new(&[1, 1], json!({}));
    let damaging = |site: &str, request: &Value| {
        let response = sites.call(site, "triples", request)?;
        for slot in [0, SLOT_BYTES] {
            zero_in_head(&sites, site, slot..slot + SLOT_BYTES);
            let other = merged(request, json!({"max_bytes": 99_999}));
            refused(sites.call(site, "triples", &other), &["turn_conflict"]);
            assert_eq!(sites.call(site, "triples", request)?, response);
        }
        Ok(response)
    };
    let first = |_: &str| json!({"job": {"purpose": "t", "ring": 8, "count": 1}});
    sites.relay(first, damaging).unwrap();
}

#[test]
fn a_damaged_session_says_so_and_its_name_never_gets_its_keys_back() {
    let sites = two_sites(0..5, 0..5, json!({}));
    let hello_of_a = start(&sites, "a", "s", json!({}));
    let hello_of_b = start(&sites, "b", "s", json!({}));
    let from_b = deliver(&sites, "b", "s", 1, &hello_of_a).unwrap();
    let inbox = [hello_of_b[0].clone(), from_b["outbox"][0].clone()];
    let damage = ["unknown_session", "damaged"];

    zero_in_head(&sites, "a", 0..2 * SLOT_BYTES);
    refused(deliver(&sites, "a", "s", 1, &inbox), &damage);
    let first = json!({"session": "s", "turn": 0, "job": table_study()});
    refused(sites.call("a", "step", &first), &damage);

    // An empty head is like a new one.
    let [head, _] = files_of_session(&sites, "a");
    std::fs::write(head, "").unwrap();
    refused(deliver(&sites, "a", "s", 1, &inbox), &damage);
    assert_ne!(start(&sites, "a", "s", json!({})), hello_of_a);
    refused(deliver(&sites, "a", "s", 1, &inbox), &["bad_envelope"]);
}

#[test]
fn a_long_response_is_repeated_exactly_or_not_at_all() {
    let sites = Sites::new(&[1, 1], json!({}));
    let mut checked = 0;
    let repeating = |site: &str, request: &Value| {
        let response = sites.call(site, "triples", request)?;
        if response["status"] == "running" && response.to_string().len() > 1 << 17 {
            assert_eq!(sites.call(site, "triples", request)?, response);
            for file in files_of_session(&sites, site) {
                let whole = std::fs::read(&file).unwrap();
                let mut damaged = whole.clone();
                damaged[2 * SLOT_BYTES..].fill(0);
                std::fs::write(&file, damaged).unwrap();
                refused(
                    sites.call(site, "triples", request),
                    &["unknown_session", "new session"],
                );
                std::fs::write(&file, whole).unwrap();
            }
            checked += 1;
        }
        Ok(response)
    };
    sites
        .relay(
            |_| json!({"job": {"purpose": "t", "ring": 63, "count": 1000}}),
            repeating,
        )
        .unwrap();
    assert!(checked > 0);
}

#[test]
fn abandoned_sessions_do_not_pile_up() {
    let sites = Sites::new(&[1, 1], json!({}));
    let request = |at: usize| {
        json!({"session": format!("s{at}"), "turn": 0, "job": {"purpose": "t", "ring": 8, "count": 1}}).to_string()
            + "\n"
    };
    text(weft(
        &["triples", "--stream", "--home", &sites.path("a")],
        (0..260).map(request).collect::<String>().as_bytes(),
    ))
    .unwrap();
    assert_eq!(sites.session_files("a").len(), 256);
    refused(
        sites.call("a", "triples", &json!({"session": "s3", "turn": 1})),
        &["unknown_session"],
    );
    sites
        .call("a", "triples", &json!({"session": "s4", "turn": 1}))
        .unwrap();
}

#[test]
fn the_oldest_session_goes_once_newer_ones_are_too_large_but_not_for_a_refused_request() {
    let sites = two_sites(0..5, 0..5, json!({}));
    ["old", "large"]
        .iter()
        .for_each(|session| drop(start(&sites, "a", session, json!({}))));
    sites
        .database("a")
        .execute("UPDATE sessions SET bytes = 9 << 30 WHERE rowid = 2", [])
        .unwrap();
    refused(
        sites.call(
            "a",
            "step",
            &json!({"session": "bad", "turn": 0, "job": {}}),
        ),
        &["bad_request"],
    );
    deliver(&sites, "a", "old", 1, &[]).unwrap();
    start(&sites, "a", "new", json!({}));
    refused(deliver(&sites, "a", "old", 2, &[]), &["unknown_session"]);
    deliver(&sites, "a", "large", 1, &[]).unwrap();
}
