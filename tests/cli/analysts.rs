//! Analysts whom the charter pins: their signatures, their allowances, and the studies that await approval.

mod allowances;
mod pending;
mod racing;
mod signatures;
pub mod signing;

use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;
use signing::Signer;

/// Two linked sites. `trials` and `audit` each have this allowance, and `steward`, who paid 50 to link, has none.
fn with_analysts(allowance: Value) -> Sites {
    let mut sites = two_sites(0..12, 0..12, small_charter(json!({})));
    let limited = |name| json!({"key": sites.init(name), "allowance": allowance});
    let analysts = json!({
        "trials": limited("trials"), "audit": limited("audit"), "steward": {"key": sites.init("steward")},
    });
    sites.amend(json!({"analysts": analysts}));
    relayed(&sites, "steward", &["link"]).unwrap();
    sites
}

fn count_at(epsilon: f64) -> Value {
    merged(&count_study(), json!({"epsilon": epsilon}))
}

/// `run`, `link` or `allowance` with both sites, and with no home but those that the caller adds.
fn relay_command(sites: &Sites, args: &[&str]) -> Command {
    let mut command = Command::new(WEFT);
    command
        .args([args[0], &sites.path("charter.toml")])
        .args(&args[1..])
        .args([sites.local("a"), sites.local("b")])
        .env("WEFT_RUNS", sites.path("runs"))
        .env("WEFT_HOME", sites.path("nobody"))
        .env_remove("WEFT_ANALYST");
    command
}

fn relayed(sites: &Sites, analyst: &str, args: &[&str]) -> Result<String, String> {
    let mut command = relay_command(sites, args);
    text(output_of(
        command.args(["--analyst", &sites.path(analyst)]),
        b"",
    ))
}

fn run_as(sites: &Sites, analyst: &str, study: &Value) -> Result<Value, String> {
    let file = sites.write("study.json", study.to_string());
    relayed(sites, analyst, &["run", &file]).map(parse_json)
}

/// The ε at each site, as its `status` has it.
fn spent_by(sites: &Sites, analyst: &str) -> Vec<f64> {
    let spent = |site: &String| {
        let status = sites.status(site);
        let accounts = status["analysts"].as_array().unwrap();
        let own = accounts.iter().find(|it| it["analyst"] == analyst);
        own.unwrap()["spent_epsilon"].as_f64().unwrap()
    };
    sites.names.iter().map(spent).collect()
}

#[test]
fn a_charter_is_refused_for_a_shared_key_a_bad_name_or_a_bad_allowance() {
    let sites = Sites::new(&[1, 1], json!({}));
    let key = sites.init("trials");
    let site_key = &sites.charter["sites"]["a"]["key"];
    let limited = |allowance| json!({"trials": {"key": key, "allowance": allowance}});
    for (analysts, cause) in [
        (json!({"trials": {"key": site_key}}), "the same key"),
        (
            json!({"audit": {"key": key}, "trials": {"key": key}}),
            "the same key",
        ),
        (json!({"two words": {"key": key}}), "name is 1 to 64"),
        (limited(json!({"epsilon": -1})), "negative"),
        (limited(json!({"epsilon": 1, "delta": -1e-9})), "negative"),
        (limited(json!({"delta": 1e-9})), "epsilon"),
    ] {
        let charter = merged(&sites.charter, json!({"analysts": analysts}));
        refused(sites.adopt("a", &charter), &["bad_request", cause]);
    }
}

#[test]
fn the_relay_finds_the_analysts_home_and_says_when_it_has_none() {
    let sites = with_analysts(json!({"epsilon": 1}));
    let asked = |variable, home| {
        let mut command = relay_command(&sites, &["allowance"]);
        text(output_of(command.env(variable, sites.path(home)), b""))
    };
    assert_mentions(&asked("WEFT_HOME", "audit").unwrap(), &["audit has spent"]);
    assert_mentions(
        &asked("WEFT_ANALYST", "trials").unwrap(),
        &["trials has spent"],
    );
    refused(asked("WEFT_HOME", "nobody"), &["--analyst", "nobody"]);
    refused(
        asked("WEFT_HOME", "a"),
        &["not_allowed", "no analyst with the key"],
    );
}

#[test]
fn the_doctor_checks_the_analysts_key_and_a_rotation_keeps_their_spending() {
    let mut sites = with_analysts(json!({"epsilon": 3}));
    let doctor = |analyst| {
        let mut command = relay_command(&sites, &["doctor", "--analyst", &sites.path(analyst)]);
        String::from_utf8(command.output().unwrap().stdout).unwrap()
    };
    assert_mentions(&doctor("audit"), &["you sign as audit"]);
    assert_mentions(&doctor("a"), &["no analyst with the key", "pin yours"]);

    let key = sites.rotate("audit");
    run_as(&sites, "audit", &count_at(1.0)).unwrap();
    sites.amend(json!({"analysts": {"audit": {"key": key}}}));
    run_as(&sites, "audit", &count_at(1.5)).unwrap();
    assert_eq!(spent_by(&sites, "audit"), [2.5; 2]);
}

#[test]
fn a_charter_without_analysts_needs_no_home_and_tells_no_spending() {
    let sites = two_sites(0..12, 0..12, small_charter(json!({})));
    relayed(&sites, "nobody", &["link"]).unwrap();
    assert!(sites.status("a").get("analysts").is_none());
    refused(
        relayed(&sites, "nobody", &["allowance"]),
        &["not_allowed", "no [analysts]"],
    );
}
