mod files;
mod undebited;

use serde_json::{Value, json};

use crate::support::*;

fn start(sites: &Sites, site: &str, session: &str, fields: Value) -> Vec<Value> {
    let request = merged(
        &json!({"session": session, "turn": 0, "job": table_study()}),
        fields,
    );
    sites.call(site, "step", &request).unwrap()["outbox"]
        .as_array()
        .unwrap()
        .clone()
}

fn deliver(
    sites: &Sites,
    site: &str,
    session: &str,
    turn: u64,
    inbox: &[Value],
) -> Result<Value, String> {
    sites.call(
        site,
        "step",
        &json!({"session": session, "turn": turn, "inbox": inbox}),
    )
}

#[test]
fn damage_changes_nothing_and_a_repeat_gets_the_same_answer() {
    let sites = two_sites(0..100, 50..150, json!({}));
    let hostile = |site: &str, request: &Value| {
        let with = |patch: Value| sites.call(site, "step", &merged(request, patch));
        if let Some(envelope) = request["inbox"].get(0) {
            let last = envelope["body"].as_str().unwrap().len() - 1;
            let changes = [
                json!({"body": flipped(&envelope["body"], 0)}),
                json!({"body": flipped(&envelope["body"], last)}),
                json!({"sig": flipped(&envelope["sig"], 40)}),
                json!({"seq": envelope["seq"].as_u64().unwrap() + 1}),
                json!({"from": site}),
                json!({"from": "z"}),
                json!({"to": "z"}),
                json!({"session": "other"}),
                json!({"v": 2}),
                json!({"body": "*"}),
                json!({"sig": null}),
            ];
            changes.into_iter().for_each(|change| {
                refused(
                    with(json!({"inbox": [merged(envelope, change)]})),
                    &["bad_envelope"],
                )
            });
            refused(
                with(json!({"inbox": [envelope, envelope]})),
                &["bad_envelope", "repeated"],
            );
        }
        let response = sites.call(site, "step", request)?;
        assert_eq!(sites.call(site, "step", request), Ok(response.clone()));
        let turn = request["turn"].as_u64().unwrap();
        refused(with(json!({"turn": turn + 2})), &["turn_conflict"]);
        refused(with(json!({"max_bytes": 99_999})), &["turn_conflict"]);
        if request["inbox"] != json!([]) {
            refused(
                with(json!({"turn": turn + 1})),
                &[if response["status"] == "done" {
                    "turn_conflict"
                } else {
                    "bad_envelope"
                }],
            );
        }
        Ok(response)
    };
    assert_pooled(
        &sites,
        &sites
            .relay(|_| json!({"job": table_study()}), hostile)
            .unwrap()
            .common(),
        50..100,
    );
}

#[test]
fn max_bytes_bounds_every_box_with_five_sites_and_the_longest_session_name() {
    let sites = Sites::new(
        &[60; 5],
        json!({"privacy": {"link_epsilon": 5}, "columns": {"x": {"site": "e", "levels": ["u", "v"]}}}),
    );
    sites
        .names
        .iter()
        .for_each(|site| drop(sites.load(site, "id,x\np1,u\np2,v\np3,v\n", &[]).unwrap()));
    let measured = |site: &str, request: &Value| {
        let response = sites.call(
            site,
            "step",
            &merged(request, json!({"session": "n".repeat(64)})),
        )?;
        assert!(
            [&request["inbox"], &response["outbox"]]
                .iter()
                .all(|list| list.to_string().len() <= 16384)
        );
        Ok(response)
    };
    let outcome = sites
        .relay(|_| json!({"job": {"statistics": [{"type": "table", "columns": ["x"]}]}, "max_bytes": 16384}), measured)
        .unwrap();
    assert_counts(
        &sites.report(&outcome.common())[0],
        ["u", "v", "v"].map(String::from),
    );
}

#[test]
fn envelopes_may_come_late_and_in_any_order() {
    let sites = Sites::new(&[20; 3], json!({"privacy": {"link_epsilon": 5}}));
    sites
        .names
        .iter()
        .for_each(|site| drop(sites.load(site, "id\np1\np2\n", &[]).unwrap()));
    // c's envelopes to a arrive only every third turn, and backwards.
    let mut held: Vec<Value> = Vec::new();
    let slow = |site: &str, request: &Value| {
        let mut inbox = request["inbox"].as_array().unwrap().clone();
        if site == "a" {
            held.extend(inbox.extract_if(.., |envelope| envelope["from"] == "c"));
            if request["turn"].as_u64().unwrap().is_multiple_of(3) {
                inbox.extend(held.drain(..).rev());
            }
        }
        sites.call(site, "step", &merged(request, json!({"inbox": inbox})))
    };
    let release = sites
        .relay(
            |_| json!({"job": {"statistics": [{"type": "count"}]}}),
            slow,
        )
        .unwrap()
        .common();
    assert_eq!(sites.report(&release)[0]["n"]["estimate"], 2);
}

#[test]
fn the_handshake_names_what_differs() {
    let sites = two_sites(0..5, 0..5, json!({}));
    let answer = |session: &str, hellos: Vec<Value>| {
        start(&sites, "a", session, json!({}));
        deliver(&sites, "a", session, 1, &hellos)
    };
    let other_job = json!({"job": {"epsilon": 2}});
    refused(
        answer(
            "stranger",
            start(
                &two_sites(0..5, 0..5, json!({})),
                "b",
                "stranger",
                other_job.clone(),
            ),
        ),
        &["peer_not_recognized", "\"b\""],
    );
    refused(
        answer("job", start(&sites, "b", "job", other_job.clone())),
        &["job_mismatch"],
    );
    refused(
        answer(
            "limit",
            start(&sites, "b", "limit", json!({"max_bytes": 20000})),
        ),
        &["job_mismatch", "max_bytes"],
    );
    let adopt = |patch: Value| {
        sites
            .run(
                "b",
                &[
                    "adopt",
                    &sites.write("other.json", merged(&sites.charter, patch).to_string()),
                ],
            )
            .unwrap()
    };
    adopt(json!({"name": "other"}));
    refused(
        answer("charter", start(&sites, "b", "charter", other_job)),
        &["charter_mismatch"],
    );
    adopt(json!({}));
    assert_eq!(sites.spent(), [0.0; 2]);
    assert_pooled(&sites, &sites.study(&table_study()).unwrap().common(), 0..5);
}

fn expire_sessions(sites: &Sites, site: &str) {
    sites
        .database(site)
        .execute("UPDATE sessions SET expires = 0", [])
        .unwrap();
}

#[test]
fn an_earlier_session_of_the_same_name_can_not_be_replayed_or_mixed_in() {
    let sites = Sites::new(&[5; 3], json!({}));
    sites
        .names
        .iter()
        .for_each(|site| drop(sites.load(site, "id\np1\n", &[]).unwrap()));
    let hellos = |site| {
        start(
            &sites,
            site,
            "s",
            json!({"job": {"statistics": [{"type": "count"}]}}),
        )
    };
    let [from_a, from_b, old_from_c] = ["a", "b", "c"].map(hellos);
    let old_sealed = deliver(&sites, "c", "s", 1, &[from_a[1].clone(), from_b[1].clone()]).unwrap()
        ["outbox"][0]
        .clone();
    expire_sessions(&sites, "c");
    let from_c = hellos("c");
    deliver(&sites, "a", "s", 1, &[from_b[0].clone(), from_c[0].clone()]).unwrap();
    refused(
        deliver(&sites, "a", "s", 2, &[old_sealed]),
        &["bad_envelope", "another session"],
    );
    let sealed = deliver(
        &sites,
        "b",
        "s",
        1,
        &[from_a[0].clone(), old_from_c[1].clone()],
    )
    .unwrap()["outbox"][0]
        .clone();
    refused(
        deliver(&sites, "a", "s", 2, &[sealed]),
        &["bad_envelope", "different handshake"],
    );
}

#[test]
fn bad_requests_are_typed_and_leave_the_home_usable() {
    let sites = two_sites(0..5, 0..5, json!({}));
    for bytes in [
        &b""[..],
        b"{\"session\": ",
        b"[]",
        b"\xff",
        b"{\"session\":\"s\",\"turn\":0} x",
        &[b'['; 5000],
    ] {
        refused(
            sites.call_with("a", "step", bytes),
            &["bad_request", "malformed"],
        );
    }
    let first = json!({"session": "s", "turn": 0, "job": table_study()});
    for (patch, parts) in [
        (json!({"session": "../x"}), ["bad_request", "name"]),
        (json!({"turn": -1}), ["bad_request", "turn"]),
        (
            json!({"turn": 1, "job": null}),
            ["unknown_session", "\"s\""],
        ),
        (json!({"job": null}), ["bad_request", "`job`"]),
        (json!({"input": {}}), ["bad_request", "`input`"]),
        (json!({"max_bytes": 100}), ["bad_request", "16384"]),
        (json!({"jobs": 1}), ["bad_request", "jobs"]),
        (
            json!({"job": {"padding": " ".repeat(2 << 20)}}),
            ["too_large", "`job`"],
        ),
        (
            json!({"job": {"where": (0..40).fold(json!(1), |inner, _| json!([inner]))}}),
            ["too_large", "32 deep"],
        ),
    ] {
        refused(sites.call("a", "step", &merged(&first, patch)), &parts);
    }
    refused(
        sites.call_with("a", "step", &vec![b' '; (80 << 20) + 1]),
        &["too_large", "request"],
    );
    let hello = start(&sites, "b", "s", json!({})).remove(0);
    start(&sites, "a", "s", json!({"max_bytes": 16384}));
    refused(
        sites.call("a", "step", &merged(&first, json!({"turn": 1}))),
        &["bad_request", "turn 0 only"],
    );
    refused(
        deliver(
            &sites,
            "a",
            "s",
            1,
            &[merged(&hello, json!({"body": "A".repeat(20000)}))],
        ),
        &["too_large"],
    );
    refused(
        sites.call("a", "psi", &json!({"session": "s", "turn": 1})),
        &["unknown_session"],
    );
    refused(
        sites.call("nobody", "step", &first),
        &["bad_request", "weft init"],
    );
    assert_pooled(&sites, &sites.study(&table_study()).unwrap().common(), 0..5);
}

#[test]
fn a_stream_answers_each_line_and_goes_on_after_an_error() {
    let sites = two_sites(0..5, 0..5, json!({}));
    let request = json!({"session": "s", "turn": 0, "job": table_study()});
    let lines = text(weft(
        &["step", "--stream", "--home", &sites.path("a")],
        format!("{{\n\r\n{request}\r\n{request}").as_bytes(),
    ))
    .unwrap();
    let responses: Vec<Value> = lines
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(
        responses.len() == 3
            && responses[0]["error"]["code"] == "bad_request"
            && responses[1] == responses[2]
    );
    assert_eq!(sites.call("a", "step", &request).unwrap(), responses[1]);
}

#[test]
fn a_session_keeps_its_snapshot_and_charter_through_load_and_adopt() {
    let sites = two_sites(0..100, 0..100, json!({}));
    let meddling = |site: &str, request: &Value| {
        if (site, &request["turn"]) == ("a", &json!(1)) {
            sites.load("a", "id,sex,age\nq1,F,30\n", &[]).unwrap();
            sites
                .run(
                    "b",
                    &[
                        "adopt",
                        &sites.write(
                            "other.json",
                            merged(&sites.charter, json!({"name": "other"})).to_string(),
                        ),
                    ],
                )
                .unwrap();
        }
        sites.call(site, "step", request)
    };
    assert_pooled(
        &sites,
        &sites
            .relay(|_| json!({"job": table_study()}), meddling)
            .unwrap()
            .common(),
        0..100,
    );
}

#[test]
fn old_data_is_erased_once_no_session_needs_it() {
    let sites = two_sites(0..100, 0..100, json!({}));
    let id = weft::ingest::read_id(weft_stats::charter::IdRule::Text, &["p7"])
        .ok()
        .flatten()
        .unwrap();
    let holds_id = || {
        let files = std::fs::read_dir(sites.path("a/sessions"))
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .chain([sites.path("a/site.db").into()]);
        files
            .filter(|file| {
                std::fs::read(file)
                    .unwrap()
                    .windows(32)
                    .any(|window| window == id)
            })
            .count()
    };
    sites.study(&table_study()).unwrap();
    assert_eq!(holds_id(), 1);
    start(&sites, "a", "open", json!({}));
    sites.load("a", "id,sex,age\nq1,F,30\n", &[]).unwrap();
    assert_eq!(holds_id(), 1);
    expire_sessions(&sites, "a");
    refused(deliver(&sites, "a", "open", 1, &[]), &["unknown_session"]);
    assert_eq!((holds_id(), sites.session_files("a").len()), (0, 0));
}

#[test]
fn a_session_is_reached_only_in_its_own_scope() {
    let sites = Sites::new(&[1, 1], json!({}));
    let call = |scope: &str, request: Value| {
        let request = merged(&request, json!({"session": "s"})).to_string();
        response(weft(
            &["triples", "--scope", scope, "--home", &sites.path("a")],
            request.as_bytes(),
        ))
    };
    let start = json!({"turn": 0, "job": {"purpose": "t", "ring": 63, "count": 1}});
    let first = call("one", start.clone()).unwrap();
    refused(call("another", json!({"turn": 1})), &["unknown_session"]);
    assert_ne!(call("another", start.clone()).unwrap(), first);
    assert_eq!(call("one", start).unwrap(), first);
}

#[test]
fn each_site_chooses_the_encoding_of_its_own_outputs() {
    let sites = Sites::new(&[1, 1], json!({}));
    let program = json!({"purpose": "t", "ring": 8, "inputs": {"x": {"public": [5]}},
                         "steps": [], "outputs": {"x": ["a", "b"]}});
    let run = |command: &str, job: Value| {
        let packed = merged(&job, json!({"encoding": "packed"}));
        let first = |site: &str| json!({"job": if site == "a" { &packed } else { &job }});
        sites
            .relay(first, |site, request| sites.call(site, command, request))
            .unwrap()
            .results
    };
    let opened = run("compute", program);
    assert_eq!(
        [&opened["a"]["outputs"]["x"], &opened["b"]["outputs"]["x"]],
        [&json!({"packed": "BQ"}), &json!(["5"])]
    );
    let triples = run("triples", json!({"purpose": "t", "ring": 8, "count": 1}));
    assert!(triples["a"]["c"]["packed"].is_string() && triples["b"]["c"].is_array());
}
