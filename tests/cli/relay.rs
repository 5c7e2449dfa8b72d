//! The relay's loop and a party's guards, driven as a client drives them.

#[cfg(unix)]
mod outages;
mod resuming;

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::support::*;

struct Client {
    process: Child,
    stdout: BufReader<ChildStdout>,
    /// The header of every message so far.
    heard: Vec<Value>,
}

struct Message {
    header: Value,
    body: Value,
}

/// A site's answer, or why it gave none.
type Carried = Result<String, String>;

impl Client {
    fn start(args: &[&str]) -> Client {
        Client::spawn(Command::new(WEFT).args(args))
    }

    /// Its runs are kept beside the sites.
    fn beside(sites: &Sites, args: &[&str]) -> Client {
        Client::spawn(
            Command::new(WEFT)
                .args(args)
                .env("WEFT_RUNS", sites.path("runs")),
        )
    }

    fn spawn(command: &mut Command) -> Client {
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        Client {
            stdout: BufReader::new(process.stdout.take().unwrap()),
            process,
            heard: Vec::new(),
        }
    }

    fn study(sites: &Sites, options: &[&str]) -> Client {
        let charter = sites.path("charter.toml");
        let study = sites.write("study.json", table_study().to_string());
        Client::beside(
            sites,
            &[&["relay", "study", &charter, &study], options].concat(),
        )
    }

    fn send(&mut self, header: Value, body: &str) {
        let header = merged(&header, json!({"bytes": body.len()}));
        let stdin = self.process.stdin.as_mut().unwrap();
        stdin
            .write_all(format!("{header}\n{body}").as_bytes())
            .unwrap();
    }

    fn receive(&mut self) -> Message {
        let mut lines = (&mut self.stdout).lines().map(Result::unwrap);
        let header = parse_json(lines.next().unwrap());
        let body = match lines.next().unwrap().as_str() {
            "" => Value::Null,
            json => parse_json(json),
        };
        self.heard.push(header.clone());
        Message { header, body }
    }

    /// Has `call` answer each request. Returns the body of `done`, or the header of `error`.
    fn finish(&mut self, mut call: impl FnMut(&str, &Value) -> Carried) -> Result<Value, Value> {
        loop {
            let Message { header, body } = self.receive();
            match header["event"].as_str().unwrap() {
                "request" => {
                    let site = header["site"].as_str().unwrap();
                    match call(site, &body) {
                        Ok(json) => self.send(json!({"event": "response", "site": site}), &json),
                        Err(why) => self.send(json!({"event": "lost", "site": site}), &why),
                    }
                }
                "done" => return Ok(body),
                "error" => return Err(header),
                _ => {}
            }
        }
    }

    fn events(&self, event: &str) -> Vec<&Value> {
        Vec::from_iter(self.heard.iter().filter(|it| it["event"] == event))
    }

    /// What the relay has said about outages and earlier runs.
    fn recovery(&self) -> String {
        let events = self.events("recovery");
        Vec::from_iter(events.iter().map(|it| it["text"].as_str().unwrap())).join("\n")
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // This closes its stdin.
        self.process.wait().unwrap();
    }
}

fn sites() -> Sites {
    two_sites(0..12, 4..16, small_charter(json!({})))
}

fn step(sites: &Sites, site: &str, request: &Value) -> Carried {
    let args = ["step", "--home", &sites.path(site)];
    Ok(String::from_utf8(weft(&args, request.to_string().as_bytes()).stdout).unwrap())
}

fn refusal(code: &str) -> Carried {
    Ok(json!({"error": {"code": code, "message": "as the \u{1b}test says"}}).to_string())
}

fn finished(result: &Value) -> Carried {
    Ok(json!({"status": "done", "outbox": [], "result": result}).to_string())
}

fn no_calls(site: &str, _: &Value) -> Carried {
    panic!("the client was asked to call {site}")
}

fn count_sessions(requests: &[Value]) -> usize {
    BTreeSet::from_iter(requests.iter().map(|it| it["session"].to_string())).len()
}

#[track_caller]
fn assert_failure(outcome: Result<Value, Value>, code: &str, site: Option<&str>, words: &str) {
    let error = outcome.unwrap_err();
    assert_eq!(error["code"], code, "{error}");
    assert_eq!(error["site"].as_str(), site, "{error}");
    let message = error["message"].as_str().unwrap();
    assert!(message.contains(words), "{error}");
}

#[test]
fn a_study_is_relayed_saved_and_shown_without_passing_through_the_client() {
    let sites = sites();
    let out = sites.path("release.json");
    let words = [WEFT, "step", "--stream", "--home", &sites.path("b")];
    let program = words.map(|word| format!("--program=b={word}"));
    let a = sites.local("a");
    let mut options = vec![a.as_str(), "--progress", "--out", &out];
    options.extend(program.iter().map(String::as_str));
    let mut client = Client::study(&sites, &options);
    let release = client.finish(no_calls).unwrap();
    assert_pooled(&sites, &release, 4..12);
    let saved = parse_json(std::fs::read_to_string(out).unwrap());
    assert_eq!(saved, release);
    let progress = client.events("progress");
    assert_eq!(progress[0]["stage"], "handshake");
    let last = progress.last().unwrap();
    assert!(last["done"] == last["total"] && last["done"].as_u64() > Some(0));
}

#[test]
fn what_is_lost_or_damaged_is_repeated_for_that_site_alone() {
    let sites = sites();
    let mut seen = Vec::new();
    let mut client = Client::study(&sites, &["--call=a", "--call=b"]);
    let release = client.finish(|site, request| {
        if site == "b" || request["turn"] != 1 {
            let response = parse_json(step(&sites, site, request)?);
            return Ok(serde_json::to_string_pretty(&response).unwrap());
        }
        seen.push(request.clone());
        let mut damaged = request.clone();
        damaged["inbox"][0]["body"] = flipped(&request["inbox"][0]["body"], 0);
        match seen.len() {
            1 => step(&sites, site, &damaged),
            2 => step(&sites, site, request).and(Err("the line dropped".into())),
            3 => Ok(step(&sites, site, request)?[..60].into()),
            4 => Ok("{}".into()),
            5 => refusal("no_response"),
            _ => step(&sites, site, request),
        }
    });
    assert_pooled(&sites, &release.unwrap(), 4..12);
    assert_eq!(seen, vec![seen[0].clone(); 6]);
    let requests = client.events("request");
    let batches = Vec::from_iter(
        requests[..10]
            .iter()
            .map(|it| it["batch"].as_u64().unwrap()),
    );
    assert_eq!(batches, [2, 2, 2, 2, 1, 1, 1, 1, 1, 2]);
}

#[test]
fn a_passing_refusal_starts_a_new_session() {
    let sites = sites();
    let mut codes = vec!["busy", "unknown_session", "turn_conflict"];
    let mut seen = Vec::new();
    let release = Client::study(&sites, &["--call=a", &sites.local("b")]).finish(|_, request| {
        seen.push(request.clone());
        match codes.pop_if(|_| request["turn"] == 1) {
            Some(code) => refusal(code),
            None => step(&sites, "a", request),
        }
    });
    assert_pooled(&sites, &release.unwrap(), 4..12);
    assert_eq!(count_sessions(&seen), 4);
}

#[test]
fn lost_envelopes_are_a_stall_in_each_of_four_sessions() {
    let sites = sites();
    let mut seen = Vec::new();
    let outcome = Client::study(&sites, &["--call=a", &sites.local("b")]).finish(|_, request| {
        seen.push(request.clone());
        let response = sites.call("a", "step", request).unwrap();
        Ok(merged(&response, json!({"outbox": []})).to_string())
    });
    assert_eq!(outcome.as_ref().unwrap_err()["stalled"], true);
    assert_failure(outcome, "busy", None, "stalled");
    assert_eq!(count_sessions(&seen), 4);
}

#[test]
fn it_gives_up_with_the_gravest_error_and_names_its_site() {
    let sites = &sites();
    let escaped = r"as the \u001btest says";
    let cases = [
        (refusal("busy"), "busy", "a", escaped, 4),
        (refusal("bad_envelope"), "bad_envelope", "b", escaped, 6),
        (Ok("<html>".into()), "unreachable", "b", "\n<html>", 6),
        (Err("no route".into()), "unreachable", "b", "no route", 6),
        (refusal("not a word"), "unreachable", "b", "not a word", 6),
        (refusal("no_data"), "no_data", "b", escaped, 1),
        (refusal("a_newer_code"), "a_newer_code", "b", escaped, 1),
    ];
    let charter = &sites.path("charter.toml");
    std::thread::scope(|scope| {
        for (answer, code, site, words, wanted_calls) in cases {
            scope.spawn(move || {
                let mut calls = 0;
                let mut client = Client::start(&["relay", "link", charter, "--call=a", "--call=b"]);
                let outcome = client.finish(|site, _| {
                    if site == "a" {
                        return refusal("busy");
                    }
                    calls += 1;
                    answer.clone()
                });
                assert_failure(outcome, code, Some(site), words);
                assert_eq!(calls, wanted_calls, "{code}");
            });
        }
    });
}

#[test]
fn mistakes_are_refused_before_budget_is_spent() {
    let sites = sites();
    let run = |options: &[&str]| Client::study(&sites, options).finish(no_calls);
    let [a, b] = ["a", "b"].map(|site| sites.local(site));
    assert_failure(run(&[&a]), "bad_request", None, "give each of");
    assert_failure(run(&[&a, &a, &b]), "bad_request", None, "give each of");
    let b_as_a = format!("--local=a={}", sites.path("b"));
    let mixed_up = run(&[&b_as_a, &b]);
    assert_failure(mixed_up, "bad_request", Some("a"), "name is \"b\"");
    for (out, cause) in [("a/site.db", "home"), ("charter.toml", "not a release")] {
        let outcome = run(&[&a, &b, "--out", &sites.path(out)]);
        assert_failure(outcome, "bad_request", None, cause);
    }
    if cfg!(unix) {
        let outcome = run(&[&a, &b, "--out=/dev/stdout"]);
        assert_failure(outcome, "bad_request", None, "own output");
    }
    let other = merged(&sites.charter, json!({"name": "another"}));
    sites.write("charter.toml", other.to_string());
    assert_failure(run(&[&a, &b]), "charter_mismatch", Some("a"), "different");
    assert_eq!(sites.spent(), [0.0; 2]);
}

#[test]
fn a_release_that_is_forged_or_answers_another_study_is_refused() {
    let sites = sites();
    let given = |release: &Value| {
        Client::study(&sites, &["--call=a", "--call=b"]).finish(|_, _| finished(release))
    };
    let (mut release, _) = sites.run_study(&count_study());
    assert_failure(given(&release), "job_mismatch", None, "another study");
    release["content"]["statistics"][0][0]["values"][0] = json!("999");
    let forged = given(&release).unwrap_err();
    assert!(forged["message"].as_str().unwrap().contains("sign"));
}

#[test]
fn the_sites_must_give_the_same_overlaps() {
    let sites = Sites::new(&[1, 1], json!({}));
    let charter = sites.path("charter.toml");
    let link = |at_a: &Value, at_b: &Value| {
        Client::start(&["relay", "link", &charter, "--call=a", "--call=b"])
            .finish(|site, _| finished(if site == "a" { at_a } else { at_b }))
    };
    let overlaps = |estimate: u64| {
        let overlap = json!({"sites": ["a", "b"], "estimate": estimate, "low": 0, "high": 9});
        json!({"overlaps": [overlap]})
    };
    assert_eq!(link(&overlaps(5), &overlaps(5)).unwrap(), overlaps(5));
    let different = link(&overlaps(5), &overlaps(6));
    assert_failure(different, "corrupt_state", None, "different");
    let malformed = link(&json!({}), &json!({}));
    assert_failure(malformed, "job_mismatch", None, "not a list");
}

#[cfg(unix)]
#[test]
fn a_logins_words_come_at_once_and_a_client_that_stops_ends_it() {
    let sites = Sites::new(&[1, 1], json!({}));
    let charter = sites.path("charter.toml");
    for says_stop in [true, false] {
        let silent = "--site=a=echo $$ >&2; exec sleep 600";
        let b = "--site=b=cat >/dev/null";
        let mut client = Client::beside(
            &sites,
            &["relay", "link", &charter, silent, b, "--patience=0.2"],
        );
        while client.events("stderr").is_empty() || client.events("waiting").len() < 2 {
            client.receive();
        }
        let text = client.events("stderr")[0]["text"].as_str().unwrap();
        let pid = rustix::process::Pid::from_raw(text.trim().parse().unwrap()).unwrap();
        assert!(rustix::process::test_kill_process(pid).is_ok());
        let stdin = if says_stop {
            client.send(json!({"event": "stop"}), "");
            client.process.stdin.take()
        } else {
            None
        };
        assert_eq!(client.process.wait().unwrap().code(), Some(1));
        drop(stdin);
        assert!(rustix::process::test_kill_process(pid).is_err());
    }
}

fn psi_task(ids: &[&str]) -> String {
    json!({"command": "psi", "job": {"purpose": "test"}, "input": {"ids": ids}}).to_string()
}

/// A party's owner. Each request goes to a new process, so all that the guards know is in the state.
struct Owner {
    home: String,
    task: String,
    state: Value,
    error: Value,
    results: Vec<Value>,
}

impl Owner {
    fn new(sites: &Sites, site: &str, ids: &[&str]) -> Owner {
        Owner {
            home: sites.path(site),
            task: psi_task(ids),
            state: Value::Null,
            error: Value::Null,
            results: Vec::new(),
        }
    }

    fn ask(&mut self, request: &str) -> Value {
        let mut client = Client::start(&["party", "--home", &self.home]);
        client.send(json!({"event": "party", "state": self.state}), &self.task);
        client.send(json!({"event": "request"}), request);
        let report = client.receive();
        self.state = report.header["state"].clone();
        self.error = report.header["error"].clone();
        if !report.body.is_null() {
            self.results.push(report.body);
        }
        client.receive().body
    }

    /// The response's status, or its error's code.
    fn turn(&mut self, session: &str, turn: u64) -> String {
        let response = self.ask(&json!({"session": session, "turn": turn}).to_string());
        let code = response["error"]["code"].as_str();
        code.or(response["status"].as_str()).unwrap().into()
    }
}

#[test]
fn a_relay_sees_no_result_and_can_not_run_a_finished_party_again() {
    let sites = Sites::new(&[4, 4], json!({}));
    let own = format!("--party=a={}", sites.path("a"));
    let mut remote = Owner::new(&sites, "b", &["z", "x"]);
    let mut client = Client::start(&["relay", "parties", &own, "--call=b"]);
    client.send(json!({"event": "party"}), &psi_task(&["x", "y"]));
    let mut fields = BTreeSet::new();
    let mut last = Value::Null;
    let outcome = client.finish(|_, request| {
        let response = remote.ask(&request.to_string());
        fields.extend(response.as_object().unwrap().keys().cloned());
        last = request.clone();
        Ok(response.to_string())
    });
    assert_eq!(outcome.unwrap(), Value::Null);
    assert_eq!(Vec::from_iter(fields), ["outbox", "progress", "status"]);

    let repeated = remote.ask(&last.to_string());
    assert!(repeated["status"] == "done" && repeated.get("result").is_none());
    assert_eq!(remote.turn("again", 0), "not_allowed");
    let session = last["session"].as_str().unwrap();
    assert_eq!(remote.turn(session, 0), "not_allowed");
    assert_eq!(remote.results, [json!({"rows": [1]})]);

    let mut moved = Owner::new(&sites, "a", &["x", "y"]);
    moved.state = client.events("party").last().unwrap()["state"].clone();
    assert_eq!(moved.turn("again", 0), "not_allowed");
}

#[test]
fn a_party_takes_no_orders_and_keeps_its_messages() {
    let sites = Sites::new(&[4, 4], json!({}));
    let mut party = Owner::new(&sites, "a", &["secret", "secret"]);
    let refusals = [
        (r#"{"session":"s","turn":0,"job":{}}"#, "not_allowed"),
        (r#"{"session":"s","turn":0,"input":{}}"#, "not_allowed"),
        (r#"{"session":"s","turn":0,"scope":""}"#, "bad_request"),
        (r#"{"session":"s","turn":1,"turn":0}"#, "bad_request"),
        (r#"{"session":"s","turn":0,"inbox":[{}]}"#, "bad_envelope"),
        (r#"{"session":"s","turn":3}"#, "unknown_session"),
        ("[1", "bad_request"),
        (r#"{"session":"s","turn":0}"#, "bad_request"),
    ];
    for (request, code) in refusals {
        let withheld = json!({"error": {"code": code, "message": "the site has the details"}});
        assert_eq!(party.ask(request), withheld, "{request}");
    }
    assert!(party.error["message"].as_str().unwrap().contains("ids"));
    let logged = sites.logged("a", "refusal");
    assert_eq!(logged.len(), refusals.len());
    for (entry, (_, code)) in logged.iter().zip(refusals) {
        assert_mentions(&entry.to_string(), &[code, "psi"]);
    }
}

#[test]
fn a_party_finishes_no_other_jobs_session_and_starts_only_four() {
    let sites = Sites::new(&[4, 4], json!({}));
    let mut party = Owner::new(&sites, "a", &["x"]);
    let mut other = Owner::new(&sites, "a", &["y"]);
    assert_eq!(other.turn("first", 0), "running");
    assert_eq!(party.turn("first", 1), "unknown_session");
    assert_eq!(party.turn("first", 0), "running");

    sites.run("a", &["cancel"]).unwrap();
    assert_eq!(party.turn("first", 0), "unknown_session");
    assert_eq!(party.turn("first", 1), "unknown_session");
    assert_eq!(party.turn("second", 0), "running");

    sites.run("a", &["cancel"]).unwrap();
    assert_eq!(other.turn("second", 0), "running");
    assert_eq!(party.turn("second", 1), "unknown_session");
    let outcomes = ["third", "third", "fourth", "fifth"].map(|name| party.turn(name, 0));
    assert_eq!(outcomes, ["running", "running", "running", "not_allowed"]);
}

#[test]
fn a_relay_can_time_a_partys_input_only_thirty_times() {
    let sites = Sites::new(&[4, 4], json!({}));
    let mut party = Owner::new(&sites, "a", &["x"]);
    assert!((0..30).all(|_| party.turn("first", 0) == "running"));
    assert_eq!(party.turn("first", 0), "not_allowed");
    assert_eq!(party.turn("first", 1), "running");
}

#[test]
fn parties_need_every_site_once() {
    let sites = Sites::new(&[4, 4], json!({}));
    let mut client = Client::start(&[
        "relay",
        "parties",
        &format!("--party=a={}", sites.path("a")),
    ]);
    client.send(json!({"event": "party"}), &psi_task(&["x"]));
    let alone = client.finish(no_calls);
    assert_failure(alone, "bad_request", Some("a"), "give every site");
    let twice = Client::start(&["relay", "parties", "--call=a", "--call=a"]).finish(no_calls);
    assert_failure(twice, "bad_request", None, "once");
}

#[test]
fn save_replaces_only_a_document_of_the_same_kind() {
    let sites = sites();
    let release = sites.run_study(&table_study()).0.to_string();
    let log = sites.run("a", &["log", "--format", "json"]).unwrap();
    let save = |content: &str, name| text(weft(&["save", &sites.path(name)], content.as_bytes()));
    for (content, name) in [(&release, "release.json"), (&log, "log.json")] {
        save(content, name).unwrap();
        save(&format!(" {content}"), name).unwrap();
        refused(save(content, "a/site.db"), &["home"]);
        refused(save(content, "charter.toml"), &["exists and is not a"]);
    }
    refused(save(&release, "log.json"), &["not a release"]);
    refused(save(&log, "release.json"), &["not a log"]);
    refused(save("{}", "new.json"), &["neither"]);
    let saved = std::fs::read_to_string(sites.path("release.json")).unwrap();
    assert_eq!(saved, format!(" {release}"));
}
