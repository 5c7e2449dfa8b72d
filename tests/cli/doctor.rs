//! `weft doctor`, on homes and on connections.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;

fn sites() -> Sites {
    two_sites(0..12, 4..16, small_charter(json!({})))
}

/// Its findings. Asserts that it fails just if there is a problem, and that whatever is not well has advice.
fn doctor(sites: &Sites, args: &[&str]) -> Vec<Value> {
    let mut command = Command::new(WEFT);
    command.args(["doctor", "--format=json"]).args(args);
    command
        .env("WEFT_RUNS", sites.path("runs"))
        .env_remove("WEFT_HOME");
    let output = output_of(&mut command, b"");
    let diagnosis = parse_json(str::from_utf8(&output.stdout).unwrap());
    let findings = diagnosis["findings"].as_array().unwrap();
    let is_healthy = findings.iter().all(|it| it["status"] != "problem");
    assert_eq!(diagnosis["healthy"], is_healthy);
    assert_eq!(output.status.code(), Some(i32::from(!is_healthy)));
    for finding in findings {
        assert_eq!(finding["mend"].is_null(), finding["status"] == "ok");
    }
    findings.clone()
}

fn of_home(sites: &Sites, site: &str) -> Vec<Value> {
    doctor(sites, &["--home", &sites.path(site)])
}

/// Site a is local, and the options say how to reach b.
fn of_connections(sites: &Sites, options: &[&str]) -> Vec<Value> {
    doctor(
        sites,
        &[&[&*sites.path("charter.toml"), &sites.local("a")], options].concat(),
    )
}

/// The room on the disk depends on the machine.
fn unwell(findings: &[Value]) -> Vec<&Value> {
    let is_unwell = |it: &&Value| {
        it["status"] == "problem" || (it["status"] == "warning" && it["check"] != "disk")
    };
    findings.iter().filter(is_unwell).collect()
}

#[track_caller]
fn assert_finds(findings: &[Value], check: &str, status: &str, words: &[&str]) {
    let found = unwell(findings).into_iter().find(|it| it["check"] == check);
    let found = found.unwrap_or_else(|| panic!("{check} is well in {}", json!(findings)));
    assert_eq!(found["status"], status, "{found}");
    assert_mentions(&found.to_string(), words);
}

#[test]
fn sound_sites_pass_and_are_left_as_they_were() {
    let sites = sites();
    sites.run_study(&table_study());
    sites.back_up("a");
    sites.run("b", &["policy", "--approval=required"]).unwrap();
    let state = || {
        ["a", "b"].map(|site| {
            (
                std::fs::read(sites.database_path(site)).unwrap(),
                sites.session_files(site),
            )
        })
    };
    let before = state();
    let findings = of_connections(&sites, &[&sites.local("b"), "--home", &sites.path("a")]);
    assert_eq!(unwell(&findings), [] as [&Value; 0]);
    let checks_of = |site: Value| findings.iter().filter(|it| it["site"] == site).count();
    assert_eq!(
        [json!(null), json!("a"), json!("b")].map(checks_of),
        [16, 5, 5]
    );
    assert!(state() == before);
}

#[test]
fn it_leads_a_new_site_through_its_first_steps() {
    let sites = sites();
    assert_finds(&of_home(&sites, "c"), "home", "problem", &["weft init"]);
    assert!(!std::fs::exists(sites.path("c")).unwrap());
    let key = sites.init("c");
    assert_finds(&of_home(&sites, "c"), "charter", "problem", &["weft adopt"]);
    assert_finds(&of_home(&sites, "c"), "backup", "warning", &["weft backup"]);
    let joined = merged(
        &sites.charter,
        json!({"sites": {"c": {"key": key, "capacity": 9}}, "compute": ["a", "b"], "population": ["a"]}),
    );
    sites.adopt("c", &joined).unwrap();
    assert_finds(&of_home(&sites, "c"), "snapshot", "warning", &["weft load"]);
    sites
        .adopt(
            "c",
            &merged(
                &joined,
                json!({"columns": {"height": {"site": "c", "bounds": [0, 3]}}}),
            ),
        )
        .unwrap();
    assert_finds(&of_home(&sites, "c"), "snapshot", "problem", &["weft load"]);
}

#[test]
fn each_kind_of_damage_is_found_with_its_own_advice() {
    let sites = sites();
    sites.run_study(&table_study());
    let sound = std::fs::read(sites.database_path("a")).unwrap();
    let wrong_index = "PRAGMA writable_schema = ON;
        UPDATE sqlite_schema SET sql = 'CREATE INDEX log_by_caller ON log (seq, time)' WHERE name = 'log_by_caller'";
    let cases = [
        (
            "UPDATE identity SET seed = zeroblob(32)",
            "home",
            "problem",
            "weft restore",
        ),
        ("PRAGMA user_version = 1", "home", "problem", "migrates"),
        ("PRAGMA user_version = 99", "home", "problem", "upgrade"),
        (wrong_index, "database", "problem", "weft restore"),
        (
            "DELETE FROM log WHERE seq = 1",
            "log",
            "problem",
            "weft restore",
        ),
        (
            "DELETE FROM debits WHERE rowid = 1",
            "ledger",
            "problem",
            "weft restore",
        ),
        (
            "UPDATE debits SET purpose = '{}'",
            "ledger",
            "problem",
            "weft restore",
        ),
        (
            "UPDATE releases SET json = x'00'",
            "releases",
            "warning",
            "1 of 1",
        ),
        (
            "INSERT INTO kept VALUES ('v', '{}', zeroblob(32), zeroblob(32), zeroblob(32), 0, 0)",
            "kept",
            "problem",
            "weft forget",
        ),
        (
            "UPDATE charters SET text = ''",
            "charter",
            "problem",
            "weft adopt",
        ),
        (
            "UPDATE snapshot_parts SET data = x'00' WHERE position = 2",
            "snapshot",
            "problem",
            "weft load",
        ),
        (
            "UPDATE state SET paused = 'on'",
            "serving",
            "problem",
            "weft resume",
        ),
        (
            "UPDATE log SET time = time + 86400",
            "clock",
            "warning",
            "behind",
        ),
    ];
    for (damage, check, status, words) in cases {
        sites.execute("a", damage);
        assert_finds(&of_home(&sites, "a"), check, status, &[words]);
        std::fs::write(sites.database_path("a"), &sound).unwrap();
    }
    let tight = merged(&sites.charter, json!({"privacy": {"total_epsilon": 120}}));
    sites.adopt("a", &tight).unwrap();
    assert_finds(&of_home(&sites, "a"), "budget", "warning", &["100 of 120"]);

    std::fs::remove_dir_all(sites.path("a/sessions")).unwrap();
    sites.write("a/sessions", "a file");
    assert_finds(&of_home(&sites, "a"), "disk", "problem", &["sessions"]);
    sites.write("a/site.db", [7; 4096]);
    assert_finds(&of_home(&sites, "a"), "home", "problem", &["weft restore"]);
}

#[test]
fn what_differs_at_a_site_is_named() {
    let sites = sites();
    let b_at = |home: &str| of_connections(&sites, &[&format!("--local=b={}", sites.path(home))]);
    assert_finds(
        &of_connections(&sites, &[]),
        "connection",
        "warning",
        &["none was given"],
    );
    assert_finds(&b_at("a"), "connection", "problem", &["leads to the site"]);
    assert_finds(&b_at("nowhere"), "connection", "problem", &["not a home"]);
    sites.run("new", &["init", "--name=b"]).unwrap();
    assert_finds(&b_at("new"), "key", "problem", &["the charter pins"]);
    assert_finds(&b_at("new"), "charter", "problem", &["adopted none"]);

    let larger = merged(&sites.charter, json!({"sites": {"b": {"capacity": 99}}}));
    sites.adopt("b", &larger).unwrap();
    assert_finds(&b_at("b"), "charter", "problem", &["different"]);
    sites.write("charter.toml", larger.to_string());
    assert_finds(&b_at("b"), "snapshot", "problem", &["weft load"]);
    sites.run("b", &["pause"]).unwrap();
    assert_finds(&b_at("b"), "connection", "problem", &["paused"]);

    std::fs::remove_dir(sites.path("runs")).unwrap();
    sites.write("runs", "a file");
    assert_finds(&b_at("b"), "runs", "warning", &["WEFT_RUNS"]);
}

#[cfg(unix)]
#[test]
fn a_bad_connection_is_tried_once_and_hides_no_other() {
    let sites = sites();
    let through = |command: &str, option: &str| {
        of_connections(&sites, &[&format!("--site=b={command}"), option])
    };
    let attempts = sites.path("attempts");
    let denied = through(
        &format!("echo >> '{attempts}'; echo Permission denied >&2"),
        "--patience=15",
    );
    assert_finds(
        &denied,
        "connection",
        "problem",
        &["Permission denied", "the login"],
    );
    assert_eq!(
        denied
            .iter()
            .filter(|it| it["site"] == "a" && it["status"] == "ok")
            .count(),
        5
    );
    assert_eq!(std::fs::read_to_string(attempts).unwrap(), "\n");
    let prompt = through("printf 'Password: '; cat > /dev/null", "--patience=0.2");
    assert_finds(&prompt, "connection", "problem", &["ssh key"]);

    let step = format!("'{WEFT}' step --home '{}'", sites.path("b"));
    let no_stream = doctor(
        &sites,
        &[
            &sites.path("charter.toml"),
            &format!("--site=b={step}"),
            "--turn-limit=0.2",
        ],
    );
    assert_mentions(
        &no_stream.last().unwrap().to_string(),
        &["problem", "--stream"],
    );
    for (field, status) in [
        (r#""protocol_version":"#, "problem"),
        (r#""version":""#, "warning"),
    ] {
        let newer = through(
            &format!("head -n 1 | {step} | sed 's/{field}/&1/'"),
            "--patience=15",
        );
        assert_finds(&newer, "version", status, &["one version"]);
    }
}

#[test]
fn sites_need_their_charter_and_its_names() {
    let sites = sites();
    let [charter, a] = [sites.path("charter.toml"), sites.local("a")];
    refused(weft_text(&["doctor", &a]), &["give the charter"]);
    for given in [&[][..], &[&*a, &a], &[&a, "--local=c=c"]] {
        refused(
            weft_text(&[&["doctor", &charter], given].concat()),
            &["bad_request", "each once"],
        );
    }
}
