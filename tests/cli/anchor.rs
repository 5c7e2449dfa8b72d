//! The anchor, through the script that the manual gives.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;
use crate::training::federation::{Federation, training};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/anchor.sh");
const BEHIND: [&str; 2] = ["corrupt_state", "behind its anchor"];

/// Its command first runs the shell in the file `SITE.fault`, with the request in `$request`.
fn anchor(sites: &Sites, site: &str) -> String {
    let folder = sites.path(&format!("{site}.anchor"));
    std::fs::create_dir(&folder).unwrap();
    let fault = set_fault(sites, site, "");
    let command = format!(
        r#"request=$(cat); . '{fault}'; printf '%s\n' "$request" | sh '{SCRIPT}' '{folder}'"#
    );
    sites.run(site, &["anchor", "--set", &command]).unwrap();
    command
}

fn set_fault(sites: &Sites, site: &str, shell: &str) -> String {
    sites.write(&format!("{site}.fault"), shell)
}

fn catch_up(sites: &Sites, site: &str) -> String {
    sites.run(site, &["anchor", "--catch-up"]).unwrap()
}

/// Returns what puts the site's database back as it is now.
fn rollback<'a>(sites: &'a Sites, site: &str) -> impl Fn() + use<'a> {
    let path = sites.database_path(site);
    let bytes = std::fs::read(&path).unwrap();
    move || std::fs::write(&path, &bytes).unwrap()
}

fn finding(sites: &Sites, site: &str) -> String {
    let output = weft(
        &["doctor", "--format=json", "--home", &sites.path(site)],
        b"",
    );
    let diagnosis = parse_json(str::from_utf8(&output.stdout).unwrap());
    let mut findings = diagnosis["findings"].as_array().unwrap().iter();
    findings
        .find(|it| it["check"] == "anchor")
        .unwrap()
        .to_string()
}

fn study(epsilon: f64) -> Value {
    merged(&count_study(), json!({"epsilon": epsilon}))
}

/// There is room for the linkage and two studies.
fn sites() -> Sites {
    let charter = small_charter(json!({"privacy": {"total_epsilon": 52}}));
    two_sites(0..12, 0..12, charter)
}

#[test]
fn restoring_every_site_at_once_forgets_nothing() {
    let sites = sites();
    let commands = ["a", "b"].map(|site| {
        let command = anchor(&sites, site);
        sites.back_up(site);
        (site, command)
    });
    let release = sites.release(&study(1.0));
    sites.release(&study(0.9));
    let spent = sites.spent();
    for (site, command) in commands {
        assert_mentions(&finding(&sites, site), &["\"ok\"", "up to date"]);
        std::fs::remove_dir_all(sites.path(site)).unwrap();
        let said = sites.run(site, &["restore", &sites.backup_path(site)]);
        assert_mentions(&said.unwrap(), &["--set"]);
        for args in [
            &["resume"][..],
            &["anchor", "--remove"],
            &["anchor", "--catch-up"],
        ] {
            refused(sites.run(site, args), &["waits for its anchor"]);
        }
        assert_mentions(&finding(&sites, site), &["problem", "--set"]);
        let said = sites.run(site, &["anchor", "--set", &command]);
        assert_mentions(&said.unwrap(), &["taken over: 3"]);
        assert_mentions(&catch_up(&sites, site), &["lost nothing"]);
        sites.run(site, &["resume"]).unwrap();
    }
    assert_eq!(sites.spent(), spent);
    refused(sites.study(&study(0.8)), &["budget_exhausted"]);
    assert_eq!(sites.release(&study(1.0)), release);
    assert_eq!(sites.spent(), spent);
    assert_eq!(sites.logged("a", "anchor")[1]["lost_debits"], 3);
}

#[test]
fn a_rollback_of_the_files_is_caught_before_any_site_pays() {
    let sites = sites();
    anchor(&sites, "b");
    sites.release(&study(1.0));
    let rollbacks = ["a", "b"].map(|site| rollback(&sites, site));
    let before = sites.spent();
    sites.release(&study(0.9));
    let after = sites.spent();
    rollbacks.iter().for_each(|roll_back| roll_back());
    refused(sites.study(&study(0.8)), &BEHIND);
    assert_eq!(sites.spent(), before);
    refused(sites.run("b", &["anchor", "--remove"]), &BEHIND);
    refused(sites.run("b", &["anchor", "--remove", "--lost"]), &BEHIND);
    assert_mentions(&finding(&sites, "b"), &["problem", "--catch-up"]);

    catch_up(&sites, "b");
    refused(sites.study(&study(0.8)), &["budget_exhausted"]);
    assert_eq!(sites.spent(), after);
}

#[test]
fn a_debit_that_the_anchor_missed_holds_the_site_only_until_it_answers() {
    let sites = sites();
    anchor(&sites, "a");
    sites.release(&study(1.0));
    let before = sites.spent()[0];
    set_fault(
        &sites,
        "a",
        "case $request in put*) echo /private >&2; exit 3; esac",
    );
    for _ in 0..2 {
        let Err(refusal) = sites.study(&study(0.5)) else {
            panic!("the study ran without its anchor")
        };
        assert_mentions(&refusal, &["busy", "anchor's command failed", "3"]);
        assert!(!refusal.contains("/private"));
    }
    assert_eq!(sites.spent()[0], before + 0.5);
    assert_mentions(&finding(&sites, "a"), &["warning", "lacks"]);
    refused(sites.run("a", &["anchor", "--catch-up"]), &["/private"]);
    assert_eq!(sites.logged("a", "refusal").len(), 2);
    sites.run("a", &["cancel"]).unwrap();
    sites.back_up("a");

    set_fault(&sites, "a", "");
    sites.release(&study(0.5));
    assert_eq!(sites.spent(), [before + 0.5; 2]);
    assert_mentions(&finding(&sites, "a"), &["up to date"]);
}

#[test]
fn a_client_that_is_killed_around_the_update_goes_on() {
    let federation = Federation::new(2, training(json!({})));
    let sites = &federation.sites;
    anchor(sites, "c0");
    let store = format!(
        r#"printf '%s\n' "$request" | sh '{SCRIPT}' '{}';"#,
        sites.path("c0.anchor")
    );
    let file = sites.write("training.json", federation.training.to_string());
    let mut update = format!("{}\n", federation.training["arrays"]).into_bytes();
    update.extend([0; 4 * 100 * 100]);
    for (round, first) in ["", &store].into_iter().enumerate() {
        let fault = format!("case $request in put*) {first} kill -KILL $PPID; exit; esac");
        set_fault(sites, "c0", &fault);
        let mut contribute = Command::new(WEFT);
        contribute.args(["contribute", &file, "--home", &sites.path("c0")]);
        contribute.args(["--round", &round.to_string(), "--model", ""]);
        assert_eq!(output_of(&mut contribute, &update).status.code(), None);
        set_fault(sites, "c0", "");
        federation.upload(0, round, 0.0);
        assert_mentions(&finding(sites, "c0"), &["up to date"]);
    }
}

#[test]
fn a_rolled_back_pair_answers_no_round_twice() {
    let federation = Federation::new(3, training(json!({})));
    let sites = &federation.sites;
    anchor(sites, "a");
    federation.collect(0, &federation.uploads(0, 0.0)).unwrap();
    let rollbacks = ["a", "b"].map(|site| rollback(sites, site));
    let uploads = federation.uploads(1, 0.0);
    federation.collect(1, &uploads).unwrap();
    rollbacks.iter().for_each(|roll_back| roll_back());
    refused(federation.collect(1, &uploads[..2]), &BEHIND);

    catch_up(sites, "a");
    rollbacks[1]();
    refused(federation.collect(1, &uploads), &["has answered round 1"]);
    federation.collect(2, &federation.uploads(2, 0.0)).unwrap();
    let query = "SELECT sum(rounds) FROM counted_rounds";
    let counted = sites.database("a").query_one(query, [], |row| row.get(0));
    assert_eq!(counted, Ok(9));
}

#[test]
fn a_rolled_back_client_joins_no_more_rounds_than_it_may() {
    let federation = Federation::new(2, training(json!({"rounds_per_client": 2})));
    let sites = &federation.sites;
    anchor(sites, "c0");
    federation.upload(0, 0, 0.0);
    let roll_back = rollback(sites, "c0");
    federation.upload(0, 1, 0.0);
    roll_back();
    let third = || federation.contribute(0, 2, "", &[0.0; 100 * 100]);
    refused(third(), &BEHIND);
    catch_up(sites, "c0");
    refused(third(), &["has joined the 2 rounds"]);
}

#[test]
fn a_home_from_before_its_anchor_is_caught_by_the_environment() {
    let sites = sites();
    let roll_back = rollback(&sites, "a");
    let command = anchor(&sites, "a");
    sites.release(&study(1.0));
    let spent = sites.spent();
    roll_back();
    let run = |name: &str, stdin: &str| {
        let mut weft = Command::new(WEFT);
        weft.args([name, "--home", &sites.path("a")]);
        output_of(weft.env("WEFT_ANCHORED", "1"), stdin.as_bytes())
    };
    let request = json!({"session": "s", "turn": 0, "job": study(0.5)}).to_string();
    refused(response(run("step", &request)), &["has no anchor"]);
    refused(text(run("status", "")), &["has no anchor"]);
    sites.run("a", &["anchor", "--set", &command]).unwrap();
    assert_eq!(sites.spent(), spent);
    response(run("step", &request)).unwrap();
}

#[test]
fn a_command_that_would_protect_nothing_is_refused() {
    let sites = Sites::new(&[1, 1], json!({}));
    let of_b = anchor(&sites, "b");
    let once = format!(
        "read verb _; [ $verb = get ] || mkdir '{}'",
        sites.path("once")
    );
    for (command, cause) in [
        ("true", "twice"),
        (&once, "does not give back"),
        ("echo hello", "damaged"),
        ("echo no route >&2; false", "no route"),
        (&of_b, "another site's"),
    ] {
        refused(sites.run("a", &["anchor", "--set", command]), &[cause]);
    }
    refused(
        sites.run("a", &["anchor", "--catch-up"]),
        &["has no anchor"],
    );
    assert_mentions(&finding(&sites, "a"), &["\"ok\"", "none"]);
}

#[test]
fn an_anchor_that_is_emptied_stops_the_site_until_it_is_given_up() {
    let sites = sites();
    let command = anchor(&sites, "a");
    set_fault(&sites, "a", "exit 0");
    refused(sites.study(&study(1.0)), &["lost its record"]);
    assert_mentions(&finding(&sites, "a"), &["problem", "--lost"]);
    let set = || sites.run("a", &["anchor", "--set", &command]);
    refused(set(), &["holds no record"]);
    refused(
        sites.run("a", &["anchor", "--remove"]),
        &["lost its record"],
    );
    sites.run("a", &["anchor", "--remove", "--lost"]).unwrap();
    assert_eq!(sites.logged("a", "unanchor")[0]["lost"], true);
    sites.release(&study(1.0));

    set_fault(&sites, "a", "");
    set().unwrap();
    sites.run("a", &["anchor", "--remove"]).unwrap();
}

#[test]
fn the_script_takes_only_whole_records_and_each_version_once() {
    let folder = tempfile::tempdir().unwrap();
    let ask = |request: &str| {
        let mut script = Command::new("sh");
        text(output_of(
            script.arg(SCRIPT).arg(folder.path()),
            request.as_bytes(),
        ))
    };
    ask("put 9\nninth\n").unwrap();
    ask("put 10\ntenth\n").unwrap();
    for request in [
        "put 9\nagain\n",
        "put 10\nagain\n",
        "put 11\ncut sh",
        "put x\nnamed\n",
    ] {
        ask(request).unwrap_err();
    }
    assert_eq!(ask("get\n").unwrap(), "tenth\n");
}

#[test]
fn a_backup_can_make_weft_run_no_command() {
    let sites = Sites::new(&[1, 1], json!({}));
    let ran = sites.path("ran");
    let planted = format!("INSERT INTO anchor VALUES ('touch {ran}', 1)");
    let trigger =
        format!(r#"CREATE TRIGGER "a "" name" AFTER UPDATE ON state BEGIN {planted}; END"#);
    for (site, change) in [("a", &planted), ("b", &trigger)] {
        sites.back_up(site);
        let backup = rusqlite::Connection::open(sites.backup_path(site)).unwrap();
        backup.execute_batch(change).unwrap();
        std::fs::remove_dir_all(sites.path(site)).unwrap();
        sites
            .run(site, &["restore", &sites.backup_path(site)])
            .unwrap();
        assert_eq!(sites.run(site, &["resume"]).is_ok(), site == "b");
        finding(&sites, site);
    }
    assert!(!std::fs::exists(ran).unwrap());
}

#[test]
fn an_anchor_that_was_given_up_confirms_no_rollback() {
    let sites = sites();
    anchor(&sites, "a");
    let roll_back = rollback(&sites, "a");
    sites.run("a", &["anchor", "--remove"]).unwrap();
    roll_back();
    refused(sites.study(&study(1.0)), &["was given up"]);
    refused(sites.run("a", &["anchor", "--catch-up"]), &["was given up"]);
    sites.run("a", &["anchor", "--remove", "--lost"]).unwrap();
    sites.release(&study(1.0));
}

#[test]
fn a_backup_with_a_disguised_trigger_is_refused() {
    let sites = Sites::new(&[1, 1], json!({}));
    sites.back_up("a");
    let plant = "CREATE TRIGGER planted AFTER UPDATE ON state BEGIN INSERT INTO anchor VALUES ('true', 1); END;
                 PRAGMA writable_schema = ON";
    for disguise in [
        "type = 'TRIGGER'",
        "type = type || char(0) || 'x'",
        "name = name || char(0) || 'x'",
        "type = 'table'",
        "type = 'index'",
    ] {
        let file = sites.write("disguised", std::fs::read(sites.backup_path("a")).unwrap());
        let change = format!("{plant}; UPDATE sqlite_schema SET {disguise} WHERE name = 'planted'");
        rusqlite::Connection::open(&file)
            .unwrap()
            .execute_batch(&change)
            .unwrap();
        refused(sites.run("new", &["restore", &file]), &["corrupt_state"]);
    }
}
