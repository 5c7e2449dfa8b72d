//! A site replaces its key, and its peers, its releases and its log follow.

use serde_json::{Value, json};
use weft::home::{Debit, Home, Identity};
use weft_protocols::random::hash;
use weft_stats::lineage::MAX_ROTATIONS;
use weft_stats::syntax::{from_base64, to_base64};

use crate::support::*;
use crate::training::federation::{Federation, assert_near, training};

const REPLACED: [&str; 2] = ["peer_not_recognized", "has replaced"];

fn sites() -> Sites {
    two_sites(0..12, 0..12, small_charter(json!({})))
}

fn study(epsilon: f64) -> Value {
    merged(&table_study(), json!({"epsilon": epsilon}))
}

fn audit(sites: &Sites, log: &Value) -> Result<String, String> {
    sites.analyse("audit", log, &[])
}

#[test]
fn peers_follow_without_a_new_charter_and_nothing_is_paid_again() {
    let sites = sites();
    let old = sites.release(&study(50.0));
    let first = sites.status("a")["key"].clone();
    let second = sites.rotate("a");
    let third = sites.rotate("a");
    let of_b = sites.rotate("b");

    assert_eq!(sites.release(&study(50.0)), old);
    let new = sites.release(&study(49.0));
    assert_eq!(sites.spent(), [50.0 + 50.0 + 49.0; 2]);
    for release in [&old, &new] {
        assert_pooled(&sites, release, 0..12);
    }
    let status = sites.status("a");
    assert_eq!(status["key"], third);
    assert_eq!(status["former_keys"], json!([first, second]));
    assert_eq!(status["followed_keys"], json!({"b": of_b}));
    assert_eq!(sites.status("b")["followed_keys"], json!({"a": third}));
    assert_eq!(sites.logged("b", "follow").len(), 2);
    audit(&sites, &sites.log("a")).unwrap();

    let charter = sites.path("charter.toml");
    let said = weft_text(&["doctor", &charter, &sites.local("a"), &sites.local("b")]);
    assert_mentions(&said.unwrap(), &["rotated from the pinned one", &third]);
}

#[test]
fn no_part_of_a_succession_can_be_changed_or_left_out() {
    let sites = sites();
    sites.rotate("a");
    let release = sites.release(&table_study());
    let signature = from_base64(release["signatures"]["a"].as_str().unwrap()).unwrap();
    assert_eq!(signature.len(), 32 + 64 + 64);
    let flipped_at = |at: usize| {
        let mut bytes = signature.clone();
        bytes[at] ^= 1;
        bytes
    };
    for forged in [
        flipped_at(0),
        flipped_at(32),
        flipped_at(96),
        signature[96..].into(),
    ] {
        let forged = merged(&release, json!({"signatures": {"a": to_base64(&forged)}}));
        refused(sites.analyse("verify", &forged, &[]), &["doesn't match"]);
    }

    // A stranger's log is whole too, and its rotations don't lead through the pinned key.
    let stranger = Sites::new(&[1, 1], json!({}));
    stranger.rotate("a");
    refused(
        audit(&sites, &stranger.log("a")),
        &["not signed by the key"],
    );
}

#[test]
fn a_replaced_key_is_refused_and_so_is_another_successor_of_it() {
    let mut sites = sites();
    sites.back_up("a");
    sites.rotate("a");
    sites.release(&study(50.0));

    sites.restore("a");
    refused(sites.study(&study(49.0)), &REPLACED);
    let fork = sites.rotate("a");
    refused(sites.study(&study(49.0)), &REPLACED);

    // The custodians can settle it. The site then takes over what it spent under a key that it no longer knows.
    sites.amend(json!({"sites": {"a": {"key": fork}}}));
    let release = sites.release(&study(49.0));
    assert_pooled(&sites, &release, 0..12);
    assert_eq!(sites.spent(), [100.0 + 99.0; 2]);
    assert_eq!(release["signatures"]["a"].as_str().unwrap().len(), 86);
    assert_eq!(sites.logged("a", "linkage")[1]["sites"], json!(["a", "b"]));
    audit(&sites, &sites.log("a")).unwrap();
}

#[test]
fn an_open_session_with_the_replaced_key_stops_at_a_peer_that_has_followed() {
    let sites = sites();
    let hellos = |site, session| {
        let request = json!({"session": session, "turn": 0, "job": table_study()});
        sites.call(site, "step", &request).unwrap()["outbox"].take()
    };
    let next = |site, session, turn: u64, inbox: Value| {
        let request = json!({"session": session, "turn": turn, "inbox": inbox});
        sites.call(site, "step", &request)
    };
    hellos("b", "old");
    next("b", "old", 1, hellos("a", "old")).unwrap();
    sites.rotate("a");
    refused(next("a", "old", 1, json!([])), &["unknown_session"]);
    hellos("b", "new");
    next("b", "new", 1, hellos("a", "new")).unwrap();
    refused(next("b", "old", 2, json!([])), &REPLACED);
}

#[test]
fn so_does_one_at_a_peer_that_has_pinned_a_later_key() {
    let sites = sites();
    let outcome = sites.study_through(&table_study(), |site, request| {
        if (site, &request["turn"]) == ("b", &json!(2)) {
            let other = json!({"sites": {"a": {"key": sites.init("other")}}});
            sites.adopt("b", &merged(&sites.charter, other)).unwrap();
        }
        sites.call(site, "step", request)
    });
    refused(outcome, &["peer_not_recognized", "pins another key"]);
}

#[test]
fn a_debit_that_a_stolen_key_made_cheap_pays_for_nothing() {
    let sites = sites();
    let home = Home::open(sites.path("a").as_ref()).unwrap();
    let charter = sites.parsed_charter();
    let real = Debit::for_linkage([7; 32], charter.privacy().unwrap());
    let mut cheap = Debit::new(real.id, Default::default(), &real.purpose);
    let key = home.identity.public();
    cheap
        .signatures
        .insert(key, home.identity.sign_as(&key, &cheap.digest()));
    home.inherit("step", "s", "b", &[cheap]).unwrap();
    for cost in [
        json!({"epsilon": -1000, "delta": 0}),
        json!({"epsilon": 1, "delta": 0, "rho": -1}),
    ] {
        let mut refund = Debit::new([8; 32], serde_json::from_value(cost).unwrap(), "{}");
        refund
            .signatures
            .insert(key, home.identity.sign_as(&key, &refund.digest()));
        let taken = home.inherit("step", "s", "b", &[refund]);
        refused(taken.map_err(|it| it.to_string()), &["never signed"]);
    }
    let paid = home
        .debit("s", &[real], &charter)
        .map_err(|it| it.to_string());
    refused(paid, &["corrupt_state", "another cost"]);
}

#[test]
fn a_log_that_only_names_the_sites_key_as_its_successor_is_not_the_sites() {
    let sites = sites();
    let stranger = Identity::new("a".into(), [9; 32]);
    let entry = json!({
        "seq": 0, "previous": to_base64(&[0; 32]), "event": "rotate",
        "former": stranger.public(), "key": sites.status("a")["key"],
    })
    .to_string();
    let head: [u8; 32] = hash("weft log entry", &[entry.as_bytes()]);
    sites.back_up("a");
    let backup = rusqlite::Connection::open(sites.backup_path("a")).unwrap();
    backup.execute_batch("DELETE FROM log").unwrap();
    let signature = to_base64(&stranger.sign(&head));
    backup
        .execute(
            "INSERT INTO log VALUES (0, 0, NULL, ?, ?)",
            (signature, entry),
        )
        .unwrap();
    backup
        .execute("UPDATE state SET log_length = 1, log_head = ?", [head])
        .unwrap();
    refused(
        sites.run("new", &["restore", &sites.backup_path("a")]),
        &["not signed by the key"],
    );
}

#[test]
fn a_command_that_opened_the_home_before_a_rotation_writes_nothing() {
    let sites = sites();
    let stale = Home::open(sites.path("a").as_ref()).unwrap();
    sites.rotate("a");
    let written = stale.set_needs_approval(true).map_err(|it| it.to_string());
    refused(written, &["busy", "keys were changed"]);
    audit(&sites, &sites.log("a")).unwrap();
}

#[test]
fn trainings_go_on_and_a_seed_is_erased_once_no_charter_needs_it() {
    let mut federation = Federation::new(2, training(json!({})));
    let seeds = ["a", "c0"].map(|home| federation.sites.seed(home));
    let [site, client] = ["a", "c0"].map(|home| federation.sites.rotate(home));
    let round = |federation: &Federation| {
        let collected = federation
            .collect(0, &federation.uploads(0, 0.005))
            .unwrap();
        assert_near(federation, &collected, 0.005);
        let sites = &federation.sites;
        sites.analyse("verify", &collected["receipt"], &[]).unwrap();
        [("a", seeds[0]), ("c0", seeds[1])].map(|(home, seed)| sites.stores(home, &seed))
    };
    assert_eq!(round(&federation), [true; 2]);
    federation.amend(json!({"sites": {"a": {"key": site}}, "clients": {"c0": {"key": client}}}));
    assert_eq!(round(&federation), [false; 2]);
}

#[test]
fn the_most_rotations_still_link_and_one_more_is_refused() {
    let sites = sites();
    for _ in 0..MAX_ROTATIONS {
        Home::open(sites.path("a").as_ref())
            .unwrap()
            .rotate()
            .unwrap();
    }
    refused(sites.run("a", &["rotate"]), &["too_large"]);
    assert_pooled(&sites, &sites.release(&table_study()), 0..12);
}
