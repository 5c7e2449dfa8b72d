//! Who is charged for what, and how they and the custodians see it.

use serde_json::{Value, json};

use super::{Signer, count_at, relayed, run_as, spent_by, with_analysts};
use crate::support::*;

fn statements(sites: &Sites, analyst: &str) -> Value {
    parse_json(relayed(sites, analyst, &["allowance", "--format=json"]).unwrap())["sites"].take()
}

#[test]
fn an_allowance_binds_exactly_and_a_study_is_charged_once() {
    let sites = with_analysts(json!({"epsilon": 0.3}));
    let first = run_as(&sites, "trials", &count_at(0.1)).unwrap();
    run_as(&sites, "trials", &count_at(0.2)).unwrap();
    refused(
        run_as(&sites, "trials", &count_at(0.001)),
        &[
            "budget_exhausted",
            "\"trials\" has spent epsilon 0.3 of an allowance of 0.3",
        ],
    );
    assert_eq!(run_as(&sites, "audit", &count_at(0.1)).unwrap(), first);
    let of_audit = run_as(&sites, "audit", &count_at(0.25)).unwrap();
    assert_eq!(run_as(&sites, "trials", &count_at(0.25)).unwrap(), of_audit);

    for (analyst, epsilon) in [("trials", 0.3), ("audit", 0.25), ("steward", 50.0)] {
        assert_eq!(spent_by(&sites, analyst), [epsilon; 2]);
    }
    let askers =
        |entries: &[Value]| Value::from_iter(entries.iter().map(|it| it["analyst"].clone()));
    let payers = json!(["trials", "trials", "audit"]);
    assert_eq!(
        askers(sites.status("a")["releases"].as_array().unwrap()),
        payers
    );
    assert_eq!(askers(&sites.logged("a", "study")), payers);
    assert_eq!(
        askers(&sites.logged("a", "replay")),
        json!(["audit", "trials"])
    );
    assert_mentions(
        &sites.run("a", &["status"]).unwrap(),
        &["epsilon 0.25 of 0.3 (0.05 left)", "count(); asked by audit"],
    );

    let own = &statements(&sites, "audit")[1];
    assert_eq!(
        (&own["site"], &own["analyst"]),
        (&json!("b"), &json!("audit"))
    );
    assert_eq!(own["left_epsilon"], 0.05);
    assert_eq!(own["site_spent_epsilon"], 50.55);
    assert_eq!(statements(&sites, "trials")[0]["left_epsilon"], 0.0);
    assert_eq!(
        statements(&sites, "steward")[0]["left_epsilon"],
        Value::Null
    );
    assert_eq!(sites.spent(), [50.55; 2]);
}

#[test]
fn a_linkage_counts_in_epsilon_and_delta_and_the_totals_still_bind() {
    let mut sites = with_analysts(json!({"epsilon": 100, "delta": 9e-7}));
    reload(&sites, "a", 0..11);
    refused(
        run_as(&sites, "trials", &count_at(1.0)),
        &["budget_exhausted", "delta 0e0 of an allowance of 9e-7"],
    );
    sites.amend(json!({
        "analysts": {"trials": {"allowance": {"delta": 2e-6}}}, "privacy": {"total_epsilon": 101},
    }));
    run_as(&sites, "trials", &count_at(1.0)).unwrap();
    assert_eq!(spent_by(&sites, "trials"), [51.0; 2]);
    refused(
        run_as(&sites, "trials", &count_at(0.5)),
        &["budget_exhausted", "101 of 101"],
    );
}

#[test]
fn a_restored_site_learns_who_spent_what() {
    let sites = with_analysts(json!({"epsilon": 1}));
    sites.back_up("a");
    sites.back_up("b");
    run_as(&sites, "trials", &count_at(0.75)).unwrap();
    sites.restore("a");
    assert_eq!(spent_by(&sites, "trials"), [0.0, 0.75]);
    assert_eq!(statements(&sites, "trials")[0]["left_epsilon"], 0.25);

    // Now only the site that took the debit over remembers it.
    sites.restore("b");
    refused(
        run_as(&sites, "trials", &count_at(0.5)),
        &["budget_exhausted", "0.75 of an allowance"],
    );
    run_as(&sites, "audit", &count_at(0.75)).unwrap();
    assert_eq!(spent_by(&sites, "trials"), [0.75; 2]);
    assert_eq!(spent_by(&sites, "audit"), [0.0; 2]);
}

#[test]
fn a_lowered_allowance_binds_an_open_session_and_nobody_else() {
    let mut sites = with_analysts(json!({"epsilon": 2}));
    run_as(&sites, "trials", &count_at(0.5)).unwrap();
    let mut signer = Signer::new(&sites, "trials");
    let next = signer.begin(&sites, &count_at(1.0), 2);
    sites.amend(json!({"analysts": {"trials": {"allowance": {"epsilon": 0.25}}}}));
    refused(
        signer.call(&sites, "a", &next["a"]),
        &["budget_exhausted", "allowance of 0.25"],
    );
    assert_eq!(statements(&sites, "trials")[0]["left_epsilon"], 0.0);
    run_as(&sites, "audit", &count_at(1.0)).unwrap();
}

#[test]
fn spending_follows_a_renamed_analyst_and_outlasts_a_removed_one() {
    let mut sites = with_analysts(json!({"epsilon": 1}));
    run_as(&sites, "trials", &count_at(1.0)).unwrap();
    let pinned = sites.charter["analysts"]["trials"].take();
    sites.charter["analysts"] = json!({"renamed": pinned});
    sites.amend(json!({}));
    refused(
        run_as(&sites, "trials", &count_at(0.5)),
        &["budget_exhausted", "renamed"],
    );
    assert_eq!(spent_by(&sites, "steward"), [50.0; 2]);
}

#[test]
fn a_ledger_that_has_lost_who_paid_is_damaged() {
    let sites = with_analysts(json!({"epsilon": 1}));
    let database = rusqlite::Connection::open(sites.database_path("a")).unwrap();
    assert_eq!(database.execute("DELETE FROM payers", []).unwrap(), 1);
    refused(
        run_as(&sites, "trials", &count_at(1.0)),
        &["corrupt_state", "ledger"],
    );
}

#[test]
fn one_analyst_cannot_take_the_room_of_another_in_the_ledger_or_among_the_sessions() {
    let sites = with_analysts(json!({"epsilon": 10}));
    run_as(&sites, "trials", &count_at(1.0)).unwrap();
    // A third of the ledger's bytes, for one of three analysts.
    let lengthen = "UPDATE debits SET purpose = zeroblob((1 << 28) / 3) WHERE purpose != 'linkage'";
    sites.execute("a", lengthen);
    refused(
        run_as(&sites, "trials", &count_at(2.0)),
        &["budget_exhausted", "share of the ledger"],
    );
    run_as(&sites, "audit", &count_at(3.0)).unwrap();

    let mut signer = Signer::new(&sites, "audit");
    let next = signer.begin(&sites, &count_at(4.0), 1);
    let flooder = Signer::new(&sites, "trials");
    let request = |at| {
        let request =
            json!({"session": format!("free{at}"), "turn": 0, "job": count_at(1.0), "inbox": []});
        flooder.signed("a", &request).to_string() + "\n"
    };
    let requests: String = (0..=weft::home::MAX_OPEN_SESSIONS).map(request).collect();
    let responses = text(weft(
        &["step", "--stream", "--home", &sites.path("a")],
        requests.as_bytes(),
    ));
    assert!(!responses.unwrap().contains("error"));
    signer.call(&sites, "a", &next["a"]).unwrap();
}
