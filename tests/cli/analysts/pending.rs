//! The list of studies that await approval.

use serde_json::{Value, json};
use weft::home::{MAX_PENDING_BYTES, MAX_PENDING_STUDIES};

use super::{Signer, count_at, run_as, with_analysts};
use crate::support::*;

fn requiring_approval(sites: Sites) -> Sites {
    sites.run("a", &["policy", "--approval=required"]).unwrap();
    sites
}

fn pending(sites: &Sites) -> Vec<Value> {
    serde_json::from_value(sites.status("a")["pending"].take()).unwrap_or_default()
}

fn ask(sites: &Sites, analyst: &str, study: &Value) {
    let request = json!({"session": "s", "turn": 0, "job": study, "inbox": []});
    let response = Signer::new(sites, analyst).call(sites, "a", &request);
    refused(response, &["not_allowed", "has approved"]);
}

#[test]
fn a_refused_study_is_listed_and_approved_from_the_list() {
    let sites = requiring_approval(with_analysts(json!({"epsilon": 100})));
    for analyst in ["trials", "trials", "audit"] {
        ask(&sites, analyst, &table_study());
    }
    ask(&sites, "audit", &count_at(1.0));
    refused(sites.study(&count_at(2.0)), &["not signed"]);
    let listed = pending(&sites);
    let askers = Value::from_iter(listed.iter().map(|it| it["analyst"].clone()));
    assert_eq!(askers, json!(["trials", "audit", "audit"]));
    let id = listed[0]["id"].as_str().unwrap();
    assert_mentions(
        &sites.run("a", &["status"]).unwrap(),
        &[id, "table(sex, smoker)"],
    );

    let shown = sites
        .run("a", &["approve", "--pending", id, "--dry-run"])
        .unwrap();
    assert_mentions(&shown, &["sex (at a) and smoker (at b)"]);
    assert_eq!(pending(&sites), listed);
    sites.run("a", &["approve", "--pending", id]).unwrap();
    assert_eq!(pending(&sites), listed[2..]);
    assert_pooled(
        &sites,
        &run_as(&sites, "trials", &table_study()).unwrap(),
        0..12,
    );
    refused(
        sites.run("a", &["approve", "--pending", id]),
        &["bad_request", "awaits approval"],
    );
}

#[test]
fn the_list_is_bounded_for_each_analyst() {
    let sites = requiring_approval(with_analysts(json!({"epsilon": 1})));
    ask(&sites, "audit", &table_study());
    for epsilon in 1..=MAX_PENDING_STUDIES + 1 {
        ask(&sites, "trials", &count_at(epsilon as f64));
    }
    let listed = pending(&sites);
    assert_eq!(listed.len() as i64, 1 + MAX_PENDING_STUDIES);
    assert_eq!(listed[0]["analyst"], "audit");
    assert_eq!(listed[1]["study"]["epsilon"], "2");

    // As if each of that analyst's studies were a quarter of the bound.
    let database = rusqlite::Connection::open(sites.database_path("a")).unwrap();
    let pad = "UPDATE pending SET study = printf('%-*s', ?, study) WHERE analyst = 'trials'";
    database.execute(pad, [MAX_PENDING_BYTES / 4]).unwrap();
    ask(&sites, "trials", &count_at(0.5));
    assert_eq!(pending(&sites).len(), 1 + 3 + 1);
}

#[test]
fn it_needs_no_analysts_and_holds_only_recent_studies_of_the_adopted_charter() {
    let mut sites = requiring_approval(two_sites(0..12, 0..12, small_charter(json!({}))));
    refused(sites.study(&count_study()), &["not_allowed"]);
    assert_eq!(pending(&sites).len(), 1);
    sites.amend(json!({"name": "amended"}));
    assert!(pending(&sites).is_empty());

    refused(sites.study(&count_study()), &["not_allowed"]);
    assert_eq!(pending(&sites).len(), 1);
    let database = rusqlite::Connection::open(sites.database_path("a")).unwrap();
    database
        .execute("UPDATE pending SET time = time - 31 * 86400", [])
        .unwrap();
    assert!(pending(&sites).is_empty());
}

#[test]
fn a_listed_studys_names_stay_text_on_one_short_line() {
    let name = format!("x\u{202e}'); DROP TABLE pending; --{}", "y".repeat(90));
    let columns = json!({&name: {"site": "a", "levels": ["no", "yes"]}});
    let sites = requiring_approval(Sites::new(&[16, 16], json!({"columns": columns})));
    let study = json!({"statistics": [{"type": "table", "columns": [{"column": name}]}]});
    refused(sites.study(&study), &["not_allowed", "has approved"]);
    let status = sites.run("a", &["status"]).unwrap();
    assert_mentions(
        status.lines().last().unwrap(),
        &["x\\u202e'); DROP TABLE pending; --", "y..."],
    );
    assert!(!status.contains('\u{202e}'));
    assert_mentions(&pending(&sites)[0]["study"].to_string(), &[&name]);
}
