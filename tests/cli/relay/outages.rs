//! Sites that stop answering, or are slow to.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::{Value, json};
use weft::session::SESSION_IN_USE;

use super::{Carried, Client, assert_failure, count_sessions, finished, sites, step};
use crate::support::*;

fn assert_a_model_survives_an_outage_and_an_interrupt(outage_seconds: &str) {
    let sites = two_sites(0..16, 0..16, small_charter(json!({})));
    let model =
        json!({"type": "regression", "family": "logistic", "outcome": "smoker", "terms": ["age"]});
    let study = json!({"epsilon": 50, "statistics": [model]});
    let study = sites.write("study.json", study.to_string());
    let script = sites.write("flaky_site.sh", include_str!("flaky_site.sh"));
    let words = [
        "sh",
        &script,
        WEFT,
        &sites.path(""),
        "20",
        outage_seconds,
        "40",
    ];
    let run = || {
        let mut command = Command::new(WEFT);
        command
            .args([
                "run",
                &sites.path("charter.toml"),
                &study,
                &sites.local("a"),
            ])
            .args(words.map(|word| format!("--program=b={word}")))
            .env("WEFT_RUNS", sites.path("runs"));
        output_of(&mut command, b"")
    };

    let interrupted = run();
    let said = String::from_utf8(interrupted.stderr).unwrap();
    assert_eq!(interrupted.status.code(), None, "{said}");
    assert_mentions(&said, &["Trying b again for up to 300 seconds"]);
    let resumed = run();
    assert_mentions(
        str::from_utf8(&resumed.stderr).unwrap(),
        &["Going on from round 38"],
    );
    let release = parse_json(text(resumed).unwrap());
    sites.analyse("verify", &release, &[]).unwrap();

    let requests = std::fs::read_to_string(sites.path("requests")).unwrap();
    let (checks, turns): (Vec<&str>, Vec<&str>) =
        requests.lines().partition(|it| it.contains("\"check\""));
    let sessions = BTreeSet::from_iter(turns.iter().map(|turn| turn.split(',').next()));
    let rounds = BTreeSet::from_iter(&turns).len();
    let repeated = turns.len() - rounds;
    println!("{repeated} of {rounds} rounds were repeated");
    assert_eq!((sessions.len(), checks.len(), repeated), (1, 1, 2));
    assert!(10 * (repeated + checks.len()) < rounds);
    assert_eq!(sites.spent(), [100.0; 2]);
    assert!(sites.logged("a", "recomputation").is_empty());
    assert_eq!(std::fs::read_dir(sites.path("runs")).unwrap().count(), 0);
}

#[test]
fn a_model_survives_a_short_outage_and_an_interrupt() {
    assert_a_model_survives_an_outage_and_an_interrupt("0");
}

#[test]
#[ignore = "it waits for over a minute; `make simulate` runs it"]
fn a_model_survives_an_outage_of_a_minute_and_an_interrupt() {
    assert_a_model_survives_an_outage_and_an_interrupt("60");
}

#[test]
fn a_run_outlives_an_outage_that_the_relay_does_not_wait_for() {
    let sites = sites();
    let options = ["--call=a", &sites.local("b"), "--retry-for=0"];
    let mut client = Client::study(&sites, &options);
    let outcome = client.finish(|site, request| match request["turn"].as_u64() {
        Some(5) => Err("no route".into()),
        _ => step(&sites, site, request),
    });
    assert_failure(outcome, "unreachable", Some("a"), "no route");
    assert_mentions(&client.recovery(), &["Run it again"]);

    // With the usual allowance, a site that is still down is not waited for either.
    let mut client = Client::study(&sites, &options[..2]);
    let outcome = client.finish(|_, _| Err("no route".into()));
    assert_failure(outcome, "unreachable", Some("a"), "no route");
    assert_eq!(client.events("request").len(), 6);

    let mut client = Client::study(&sites, &options);
    let release = client.finish(|site, request| step(&sites, site, request));
    assert_pooled(&sites, &release.unwrap(), 4..12);
    assert_mentions(&client.recovery(), &["Going on from round 5"]);
}

#[test]
fn a_turn_that_an_earlier_process_is_still_taking_is_waited_for() {
    let sites = sites();
    let mut refusals = 2;
    let mut seen = Vec::new();
    let release =
        Client::study(&sites, &["--call=a", &sites.local("b")]).finish(|site, request| {
            seen.push(request.clone());
            if request["turn"] == 5 && refusals > 0 {
                refusals -= 1;
                return Ok(
                    json!({"error": {"code": "busy", "message": SESSION_IN_USE}}).to_string(),
                );
            }
            step(&sites, site, request)
        });
    assert_pooled(&sites, &release.unwrap(), 4..12);
    assert_eq!((refusals, count_sessions(&seen)), (0, 1));
}

/// Far more than a mock takes to answer.
const TURN_LIMIT: &str = "--turn-limit=2";

fn running(done: u64, outbox: Value) -> Carried {
    let progress = json!({"stage": "test", "done": done, "total": 9});
    Ok(json!({"status": "running", "outbox": outbox, "progress": progress}).to_string())
}

#[test]
fn a_command_that_hangs_without_reading_is_started_again() {
    let folder = tempfile::tempdir().unwrap();
    let b = format!(
        r#"--site=b=cd '{}'; head -n 1 >> requests
        if mkdir begun 2> /dev/null; then echo '{{"status":"running"}}'; exec sleep 600; fi
        echo '{{"status":"done"}}'"#,
        folder.path().display()
    );
    // More than a pipe holds.
    let body = "A".repeat(2 << 20);
    let envelope =
        json!({"v": 1, "session": "s", "from": "a", "to": "b", "seq": 0, "body": body, "sig": ""});
    let mut client = Client::start(&["relay", "parties", "--call=a", &b, TURN_LIMIT]);
    let outcome = client.finish(|_, request| match request["turn"].as_u64() {
        Some(0) => running(0, json!([envelope])),
        _ => finished(&Value::Null),
    });
    outcome.unwrap();
    assert_mentions(
        &client.recovery(),
        &["Trying b again", "turn limit of 2 seconds"],
    );
    let requests = std::fs::read_to_string(folder.path().join("requests")).unwrap();
    assert_eq!(
        parse_json(requests.lines().nth(1).unwrap())["inbox"],
        json!([envelope])
    );
}

#[test]
fn a_site_that_never_answers_gets_one_turn_limit() {
    let mut client = Client::start(&["relay", "parties", "--call=a", "--turn-limit=0.1"]);
    client.receive();
    let outcome = client.finish(|_, _| panic!("it was called again"));
    assert_failure(
        outcome,
        "unreachable",
        Some("a"),
        "turn limit of 0.1 seconds",
    );
}

/// The call of turn 1 passes its limit, and its answer comes late: before that of its repeat if the client gives no
/// numbers, and otherwise after.
fn assert_a_late_answer_is_dropped(gives_numbers: bool) {
    let mut client = Client::start(&["relay", "parties", "--call=a", TURN_LIMIT]);
    let next_call = |client: &mut Client, turn: u64| loop {
        let message = client.receive();
        if message.header["event"] != "recovery" {
            assert_eq!(message.body["turn"], turn, "{}", message.header);
            break gives_numbers.then(|| message.header["call"].clone());
        }
    };
    let answer = |client: &mut Client, call: Option<Value>, response: Carried| {
        let header = json!({"event": "response", "site": "a", "call": call});
        client.send(header, &response.unwrap());
    };
    let first = next_call(&mut client, 0);
    answer(&mut client, first, running(0, json!([])));
    let overdue = next_call(&mut client, 1);
    let repeat = next_call(&mut client, 1);
    let mut answers = [
        (overdue, super::refusal("no_data")),
        (repeat, running(1, json!([]))),
    ];
    answers.rotate_left(gives_numbers.into());
    for (call, response) in answers {
        answer(&mut client, call, response);
    }
    let last = next_call(&mut client, 2);
    answer(&mut client, last, finished(&Value::Null));
    assert_eq!(client.receive().header["event"], "done");
}

#[test]
fn a_late_answer_is_not_taken_for_another_calls() {
    // Side by side, since each mostly waits.
    std::thread::scope(|scope| {
        scope.spawn(|| assert_a_late_answer_is_dropped(false));
        scope.spawn(|| assert_a_late_answer_is_dropped(true));
    });
}
