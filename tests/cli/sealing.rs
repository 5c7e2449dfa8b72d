//! A home under a key from a command.

use serde_json::{Value, json};

use crate::support::*;
use crate::training::federation::{Federation, assert_near, training};

const KEYS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/recovery/age");
/// No other patient has it.
const RARE_AGE: f64 = 77.123456789;
const KEPT: i64 = 0x0123_4567_89ab_cdef;

/// It prints whatever key is in the file `vault`, and notes each call in `calls`.
fn command(sites: &Sites, key: &str) -> String {
    put_in_vault(sites, key);
    format!(
        "echo >> '{}'; cat '{}'",
        sites.path("calls"),
        sites.path("vault")
    )
}

fn put_in_vault(sites: &Sites, key: &str) {
    std::fs::copy(format!("{KEYS}/{key}.key"), sites.path("vault")).unwrap();
}

fn seal(sites: &Sites, site: &str, command: &str) {
    sites.run(site, &["seal", "--set", command]).unwrap();
}

fn sites() -> Sites {
    let sites = two_sites(0..12, 0..12, small_charter(json!({})));
    load_rare(&sites);
    sites
}

fn load_rare(sites: &Sites) {
    let file = format!("{}rare,F,{RARE_AGE}\n", file_of("a", 0..12));
    sites.load("a", file, &[]).unwrap();
}

fn study(epsilon: f64) -> Value {
    let ages = json!({"type": "histogram", "column": "age", "breaks": [20, 90], "weight": 0.01});
    json!({"epsilon": epsilon, "statistics": [table_study()["statistics"][0], ages]})
}

#[test]
fn no_file_of_a_sealed_home_has_a_secret_and_all_that_it_kept_still_works() {
    let sites = sites();
    let old = sites.release(&study(50.0));
    let inputs = json!({"x": {"length": 1, "owner": "a", "bound": KEPT.to_string()}});
    let keeping =
        json!({"purpose": "test", "ring": 64, "inputs": inputs, "outputs": {"x": {"keep": "x"}}});
    let input = json!({"a": {"x": [KEPT.to_string()]}});
    sites.session("compute", &keeping, &input).unwrap();
    let stored = |query| -> Vec<u8> {
        sites
            .database("a")
            .query_row(query, [], |row| row.get(0))
            .unwrap()
    };
    let secrets = [
        RARE_AGE.to_le_bytes().to_vec(),
        stored("SELECT seed FROM identity"),
        stored("SELECT secret FROM snapshot"),
        stored("SELECT digest FROM snapshot"),
        stored("SELECT substr(data, 1, 16) FROM snapshot_parts WHERE position = 0"),
        stored("SELECT substr(part_digests, 65, 32) FROM snapshot"),
        stored("SELECT slots FROM link"),
        stored("SELECT data FROM kept_pieces"),
        stored("SELECT digest FROM kept"),
    ];
    let found = || secrets.each_ref().map(|secret| sites.stores("a", secret));
    assert_eq!(found(), [true; 9]);

    seal(&sites, "a", &command(&sites, "first"));
    assert_eq!(sites.status("a")["sealed"], true);
    assert_eq!(sites.release(&study(50.0)), old);
    let outcome = sites.study_through(&study(49.0), |site, request| {
        // Its sessions' files too, and what a load leaves to them.
        if site == "a" && request["turn"] == 1 {
            reload(&sites, "a", 0..5);
        }
        assert_eq!(found(), [false; 9]);
        sites.call(site, "step", request)
    });
    assert_pooled(&sites, &outcome.unwrap().common(), 0..12);
    assert_eq!(sites.spent(), [50.0 + 50.0 + 49.0; 2]);

    let opening = json!({"purpose": "test", "inputs": {"x": {"kept": "x"}}, "outputs": {"x": "a"}});
    let opened = || sites.session("compute", &opening, &Value::Null).unwrap();
    assert_mentions(&opened().results["a"].to_string(), &[&KEPT.to_string()]);
    sites.run("a", &["seal", "--remove"]).unwrap();
    std::fs::remove_file(sites.path("vault")).unwrap();
    assert_mentions(&opened().results["a"].to_string(), &[&KEPT.to_string()]);
    assert_pooled(&sites, &sites.release(&table_study()), 0..5);
}

#[test]
fn without_its_key_the_home_says_why_loses_nothing_and_can_be_paused() {
    let sites = sites();
    let command = command(&sites, "first");
    seal(&sites, "a", &command);

    put_in_vault(&sites, "second");
    refused(sites.study(&table_study()), &["not_allowed", "another key"]);
    sites.write("vault", "hunter2");
    let refusal = sites.run("a", &["status"]).unwrap_err();
    assert!(refusal.contains("not a secret X25519 key") && !refusal.contains("hunter2"));
    sites.run("a", &["pause"]).unwrap();

    std::fs::remove_file(sites.path("vault")).unwrap();
    let refusal = sites.study(&table_study()).err().unwrap();
    assert!(
        refusal.starts_with("busy") && !refusal.contains("vault"),
        "{refusal}"
    );
    let doctor = weft(&["doctor", "--home", &sites.path("a")], b"").stdout;
    assert_mentions(
        str::from_utf8(&doctor).unwrap(),
        &["vault", "weft seal --set"],
    );
    sites.run("a", &["pause"]).unwrap();

    // The same key from another command.
    seal(&sites, "a", &format!("cat '{KEYS}/first.key'"));
    refused(sites.study(&table_study()), &["paused"]);
    sites.run("a", &["resume"]).unwrap();
    // Another key, while the old command still works.
    seal(&sites, "a", &format!("cat '{KEYS}/second.key'"));
    assert_pooled(&sites, &sites.release(&table_study()), 0..12);
}

#[test]
fn a_command_that_gives_its_key_only_once_seals_nothing() {
    let sites = sites();
    let once = format!(
        "{} && rm '{}'",
        command(&sites, "first"),
        sites.path("vault")
    );
    refused(
        sites.run("a", &["seal", "--set", &once]),
        &["nothing was sealed"],
    );
    assert_pooled(&sites, &sites.release(&table_study()), 0..12);
}

#[test]
fn a_stream_asks_for_the_key_once() {
    let sites = sites();
    seal(&sites, "a", &command(&sites, "first"));
    sites.write("calls", "");
    let (release, [_, rounds]) = sites.run_study(&table_study());
    assert!(rounds > 5);
    assert_eq!(std::fs::read(sites.path("calls")).unwrap(), b"\n");
    assert_pooled(&sites, &release, 0..12);
}

#[test]
fn a_backup_stays_sealed_and_its_own_command_is_never_run() {
    let sites = sites();
    seal(&sites, "a", &command(&sites, "first"));
    sites.rotate("a");
    let release = sites.release(&table_study());
    sites.run("a", &["policy", "--approval=required"]).unwrap();
    sites.back_up("a");
    // What needs no key to be changed.
    let backup = rusqlite::Connection::open(sites.backup_path("a")).unwrap();
    backup
        .execute_batch("UPDATE state SET charter = zeroblob(32), needs_approval = 'off'")
        .unwrap();
    std::fs::remove_file(sites.database_path("a")).unwrap();
    std::fs::remove_file(sites.path("calls")).unwrap();

    let restore = |options: &[&str]| {
        sites.run(
            "a",
            &[&["restore", &sites.backup_path("a")], options].concat(),
        )
    };
    refused(restore(&[]), &["--key-command"]);
    let [first, second] = ["first", "second"].map(|key| format!("cat '{KEYS}/{key}.key'"));
    refused(restore(&["--key-command", &second]), &["another key"]);
    restore(&["--key-command", &first]).unwrap();
    sites.run("a", &["resume"]).unwrap();
    assert_eq!(sites.status("a")["approval_required"], true);
    sites.approve(&table_study());
    assert_eq!(sites.release(&table_study()), release);
    assert!(!sites.stores("a", &RARE_AGE.to_le_bytes()));
    assert!(!std::path::Path::new(&sites.path("calls")).exists());
}

#[test]
fn a_damaged_value_is_found_as_in_any_home() {
    let sites = sites();
    seal(&sites, "a", &command(&sites, "first"));
    sites.release(&study(50.0));
    sites.execute("a", "UPDATE link SET slots = substr(slots, 2)");
    assert_pooled(&sites, &sites.release(&study(49.0)), 0..12);
    sites.execute("a", "UPDATE snapshot_parts SET data = substr(data, 2)");
    refused(
        sites.study(&study(48.0)),
        &["corrupt_state", "load it again"],
    );
    assert_eq!(sites.spent(), [50.0 + 50.0 + 49.0; 2]);
}

#[test]
fn a_home_can_be_sealed_from_its_start_and_trains() {
    let sparse = json!({"sparsify": {"top_k": 10_000, "error_feedback": true}});
    let mut federation = Federation::new(1, training(sparse));
    let sites = &federation.sites;
    let command = command(sites, "first");
    let init = |home| sites.run(home, &["init", "--name", home, "--key-command", &command]);
    refused(init("a"), &["weft seal --set"]);
    let key = init("c1").unwrap();
    seal(sites, "a", &command);
    federation.clients.push("c1".into());
    federation.amend(json!({"clients": {"c1": {"key": key}}}));
    assert_eq!(federation.sites.status("c1")["sealed"], true);
    for round in 0..2 {
        let uploads = federation.uploads(round, 0.005);
        let collected = federation.collect(round, &uploads).unwrap();
        assert_near(&federation, &collected, 0.005);
        // Under a new key, the round still has its one answer.
        seal(&federation.sites, "a", &command);
        assert_eq!(
            federation.collect(round, &uploads).unwrap()["mean"],
            collected["mean"]
        );
    }
}
