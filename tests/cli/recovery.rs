//! Backups, damage, and the secrets in a home.

mod encrypted;
#[cfg(target_os = "linux")]
mod heap;

use serde_json::{Value, json};
use weft_stats::syntax::to_base64;

use crate::support::*;

fn noisy(epsilon: f64) -> Value {
    json!({"epsilon": epsilon, "statistics": [{"type": "moments", "columns": ["age", "bmi"]}]})
}

/// There is room for the linkage and two studies.
fn sites() -> Sites {
    let charter = small_charter(json!({"privacy": {"total_epsilon": 52}}));
    two_sites(0..12, 0..12, charter)
}

fn seed(sites: &Sites, site: &str) -> Vec<u8> {
    sites
        .database(site)
        .query_one("SELECT seed FROM identity", [], |row| row.get(0))
        .unwrap()
}

#[test]
fn a_backup_restores_the_whole_site_paused() {
    let sites = sites();
    let release = sites.release(&noisy(1.0));
    let before = sites.status("a");
    let backup = sites.path("backup");
    let restore = |file: &str| sites.run("a", &["restore", file]);
    refused(sites.abandon(&noisy(0.5), 1), &["abandoned"]);
    sites.run("a", &["backup", &backup]).unwrap();
    refused(sites.run("a", &["backup", &backup]), &["exists"]);
    refused(restore(&backup), &["overwrites nothing"]);

    std::fs::remove_dir_all(sites.path("a")).unwrap();
    refused(
        restore(&sites.path("charter.toml")),
        &["corrupt_state", "charter.toml"],
    );
    restore(&backup).unwrap();
    assert_eq!(sites.status("a"), merged(&before, json!({"paused": true})));
    sites.run("a", &["resume"]).unwrap();
    let again = sites.study(&noisy(1.0)).unwrap();
    assert_eq!(again.common(), release);
    assert_eq!(again.rounds, 3);
    assert_eq!(sites.logged("a", "restore").len(), 1);
}

#[test]
fn sites_restored_in_turn_catch_up_even_when_the_study_is_refused() {
    let sites = sites();
    sites.back_up("a");
    sites.back_up("b");
    let first = sites.release(&noisy(1.0));
    let second = sites.release(&noisy(0.9));
    for site in ["a", "b"] {
        sites.restore(site);
        assert_eq!(sites.status(site)["budget"]["spent_epsilon"], 0.0);
        refused(sites.study(&noisy(0.8)), &["budget_exhausted"]);
        assert_eq!(sites.spent(), [51.9; 2]);
        let sent_by_peer = sites.study(&noisy(1.0)).unwrap();
        assert_eq!(sent_by_peer.common(), first);
        assert!(sent_by_peer.bytes() < 5000);
    }
    // Both have lost this one by now, so it is computed again.
    assert_eq!(sites.release(&noisy(0.9)), second);
    assert_eq!(sites.spent(), [51.9; 2]);
}

#[test]
fn a_debit_taken_over_from_a_peer_does_not_break_the_total() {
    let mut sites = sites();
    let only_a_debits = |site: &str, request: &Value| {
        if site == "b" && request["turn"] == 2 {
            return Err("abandoned".into());
        }
        sites.call(site, "step", request)
    };
    refused(
        sites.study_through(&noisy(1.0), only_a_debits),
        &["abandoned"],
    );
    sites.run("b", &["cancel"]).unwrap();

    // Then b spends its budget with another partner.
    let first_charter = sites.charter.clone();
    let key = sites.init("c");
    sites.names = vec!["b".into(), "c".into()];
    sites.amend(json!({
        "sites": {"a": null, "c": {"key": key, "capacity": 16}},
        "columns": {"age": null, "sex": null},
        "population": ["b", "c"],
    }));
    reload(&sites, "c", 0..5);
    sites.release(&merged(&count_study(), json!({"epsilon": 2})));

    sites.names = vec!["a".into(), "b".into()];
    sites.charter = first_charter;
    sites.amend(json!({"population": ["a", "b"]}));
    refused(sites.study(&noisy(1.0)), &["budget_exhausted"]);
    assert_eq!(sites.spent(), [50.0, 102.0]);
}

/// Calls `check` after each change to a's database, and undoes the change.
fn after_each(sites: &Sites, changes: &[&str], check: impl Fn()) {
    let path = sites.database_path("a");
    let whole = std::fs::read(&path).unwrap();
    for change in changes {
        sites.execute("a", change);
        check();
        std::fs::write(&path, &whole).unwrap();
    }
}

#[test]
fn damage_is_never_a_fresh_identity_or_an_empty_ledger() {
    let sites = sites();
    sites.release(&noisy(1.0));
    let stop_everything = [
        "DELETE FROM debits",
        "DELETE FROM debits WHERE purpose = 'linkage'",
        "UPDATE debits SET cost = replace(cost, '50', '10')",
        "DROP TABLE debits",
        "DELETE FROM state",
        "UPDATE identity SET seed = zeroblob(32)",
        "UPDATE charters SET text = replace(text, '= 52', '= 92')",
        "UPDATE snapshot SET epoch = zeroblob(32)",
        "PRAGMA user_version = 3",
    ];
    after_each(&sites, &stop_everything, || {
        refused(sites.study(&noisy(0.5)), &["corrupt_state"]);
        refused(sites.run("a", &["status"]), &["corrupt_state"]);
    });
    let stop_a_backup = [
        "UPDATE debits SET purpose = 'other'",
        "DELETE FROM log WHERE seq = 1",
        "DELETE FROM snapshot_parts",
    ];
    let backup = ["backup", &sites.path("backup")];
    after_each(&sites, &stop_a_backup, || {
        refused(sites.run("a", &backup), &["corrupt_state"]);
    });

    let assert_not_replaced = || {
        refused(sites.study(&noisy(0.5)), &["corrupt_state"]);
        refused(sites.run("a", &["init", "--name", "a"]), &["corrupt_state"]);
    };
    let path = sites.database_path("a");
    let whole = std::fs::read(&path).unwrap();
    for bytes in [&whole[..whole.len() / 2], &[7; 5000], &[]] {
        std::fs::write(&path, bytes).unwrap();
        assert_not_replaced();
    }
    std::fs::remove_file(&path).unwrap();
    assert_not_replaced();
    assert_eq!(sites.status("b")["budget"]["spent_epsilon"], 51.0);
}

#[test]
fn a_peer_with_a_new_key_is_named_with_both_keys() {
    let sites = sites();
    std::fs::remove_dir_all(sites.path("b")).unwrap();
    let old = sites.charter["sites"]["b"]["key"].as_str().unwrap();
    let new = sites.init("b");
    let own = merged(&sites.charter, json!({"sites": {"b": {"key": new}}}));
    sites.adopt("b", &own).unwrap();
    reload(&sites, "b", 0..12);
    refused(
        sites.study(&noisy(1.0)),
        &[
            "peer_not_recognized",
            old,
            &new,
            "weft restore",
            "adopt a charter",
        ],
    );
}

#[test]
fn no_command_prints_the_seed() {
    let sites = sites();
    let outcome = sites.study(&noisy(1.0)).unwrap();
    let printed = [
        json!(outcome.envelopes).to_string(),
        sites.status("a").to_string(),
        sites.log("a").to_string(),
        sites.init("a"),
        sites.run("a", &["export", ""]).unwrap(),
    ]
    .concat();
    assert!(printed.len() > 10_000);
    let seed = seed(&sites, "a");
    // 30 bytes fill whole characters of base64, so they read the same whatever follows.
    for form in [
        to_base64(&seed[..30]),
        hex::encode(&seed),
        json!(seed).to_string(),
    ] {
        assert!(!printed.contains(&form));
    }
}
