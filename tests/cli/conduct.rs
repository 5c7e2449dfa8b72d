//! An auditor replays the sites. Those that deviate have their files changed behind the binary's back.

use serde_json::{Value, json};

use crate::support::*;

const KEY: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/tests/cli/recovery/age/first.key"
);
const RECIPIENT: &str = "age1j3r77uj8jd54cqz64d90cm7q0ltasgf9fns9k534400nc69uz90srn7er7";

fn sites() -> Sites {
    two_sites(0..12, 2..14, small_charter(json!({"auditable": true})))
}

fn with_third(mut sites: Sites) -> Sites {
    let third = json!({"key": sites.init("c"), "capacity": 16});
    sites.names.push("c".into());
    sites.amend(json!({"sites": {"c": third}, "population": ["a", "b", "c"]}));
    reload(&sites, "c", 0..10);
    sites
}

fn disclose(sites: &Sites) {
    for site in &sites.names {
        sites
            .run(site, &["disclose", &sites.path("audit")])
            .unwrap();
    }
}

fn disclosed(sites: &Sites, site: &str, kind: &str) -> std::path::PathBuf {
    let files = std::fs::read_dir(sites.path("audit")).unwrap().flatten();
    let is_it = |name: &str| name.starts_with(&format!("{site}-")) && name.ends_with(kind);
    let mut own = files.filter(|file| is_it(file.file_name().to_str().unwrap()));
    own.next().unwrap().path()
}

fn replay_with(sites: &Sites, options: &[&str]) -> Result<Value, String> {
    let [charter, folder] = ["charter.toml", "audit"].map(|name| sites.path(name));
    let args = [&["replay", &charter, &folder, "--format=json"], options].concat();
    let output = weft(&args, b"");
    let Ok(mut report) = serde_json::from_slice::<Value>(&output.stdout) else {
        return text(output).map(Value::from);
    };
    let mut all = report["sites"].as_object().unwrap().values();
    assert_eq!(
        output.status.success(),
        all.all(|site| site["conduct"] == "followed")
    );
    Ok(report["sites"].take())
}

/// Asserts each site's conduct, and returns the report.
#[track_caller]
fn replay(sites: &Sites, conducts: &[&str]) -> Value {
    let report = replay_with(sites, &[]).unwrap();
    let found = Vec::from_iter(
        report
            .as_object()
            .unwrap()
            .values()
            .map(|it| &it["conduct"]),
    );
    assert_eq!(found, conducts, "{report:#}");
    report
}

/// Relays a study, and before each of one site's turns lets `meddle` at that site's session.
fn meddled(sites: &Sites, study: &Value, culprit: &str, mut meddle: impl FnMut() -> bool) -> Value {
    sites.run(culprit, &["cancel"]).unwrap();
    let mut has_meddled = false;
    let outcome = sites.study_through(study, |site, request| {
        if site == culprit && request["turn"] != 0 {
            has_meddled |= meddle();
        }
        sites.call(site, "step", request)
    });
    assert!(has_meddled);
    outcome.unwrap().common()
}

/// Each culprit, with the conducts of a and b.
const CULPRITS: [(&str, [&str; 2]); 2] = [
    ("a", ["deviated", "followed"]),
    ("b", ["followed", "deviated"]),
];

#[test]
fn honest_sites_are_cleared_through_retries_rotations_and_small_frames() {
    let mut sites = with_third(sites());
    sites.back_up("c");
    sites.release(&table_study());
    sites.restore("c");
    for turns in 4..8 {
        sites
            .abandon(&merged(&table_study(), json!({"epsilon": turns})), turns)
            .ok();
    }
    sites.release(&merged(&table_study(), json!({"epsilon": 7})));
    disclose(&sites);
    // The restore cost c its evidence of the first session, for itself and for the others.
    let report = replay(&sites, &["unconfirmed"; 3]);
    for site in &sites.names {
        let mut sessions = report[site]["sessions"].as_array().unwrap().clone();
        sessions.retain(|it| it["session"] != "s0");
        assert!(
            sessions.len() > 2 && sessions.iter().all(|it| it["conduct"] == "followed"),
            "{report:#}"
        );
    }
    assert_mentions(&report["c"].to_string(), &["has not disclosed it"]);

    std::fs::remove_dir_all(sites.path("audit")).unwrap();
    sites
        .names
        .iter()
        .for_each(|site| reload(&sites, site, 0..12));
    sites.release(&table_study());
    sites.rotate("a");
    sites.amend(json!({"name": "renamed"}));
    let model = json!({"type": "regression", "family": "logistic", "formula": "smoker ~ age"});
    let first = |_: &str| json!({"job": {"statistics": [model]}, "max_bytes": 100_000});
    let outcome = sites.relay(first, |site, request| sites.call(site, "step", request));
    let bytes = outcome.unwrap().bytes() as f64;
    disclose(&sites);
    let report = replay(&sites, &["followed"; 3]);

    // All but the hellos and the envelopes' seals is compared.
    let compared = |site: &String| {
        let reason = report[site]["sessions"][1]["reason"].as_str().unwrap();
        reason.split(' ').next().unwrap().parse::<f64>().unwrap()
    };
    let share = sites.names.iter().map(compared).sum::<f64>() / bytes;
    assert!((0.97..1.0).contains(&share), "{share}");
    let logged = sites.logged("a", "load").pop().unwrap();
    assert_eq!(
        report["a"]["snapshots"][0]["commitment"],
        logged["commitment"]
    );
}

#[test]
fn a_site_that_used_another_snapshot_is_named() {
    for (culprit, conducts) in CULPRITS {
        let sites = sites();
        let honest = sites.release(&table_study());
        // Every patient gets the first level of its column.
        let release = meddled(
            &sites,
            &merged(&table_study(), json!({"epsilon": 49})),
            culprit,
            || {
                let columns = sites.session_blob(culprit, "study/columns");
                let zeros = columns.map(|it| vec![0; it.len()]);
                zeros
                    .inspect(|it| sites.forge_session_blob(culprit, "study/columns", it))
                    .is_some()
            },
        );
        let counts = |release: &Value| release["content"]["statistics"][0][0]["values"].clone();
        assert_ne!(counts(&release), counts(&honest));
        disclose(&sites);
        let report = replay(&sites, &conducts);
        assert_eq!(report[culprit]["sessions"][0]["conduct"], "followed");
    }
}

#[test]
fn a_site_that_left_out_its_noise_is_named() {
    for (culprit, conducts) in CULPRITS {
        let sites = sites();
        let query = "SELECT secret FROM snapshot";
        let secret: [u8; 32] = sites
            .database(culprit)
            .query_one(query, [], |row| row.get(0))
            .unwrap();
        // Its session draws from a secret of zeros, which anybody knows.
        meddled(&sites, &table_study(), culprit, || {
            let mut job = sites.session_blob(culprit, "job").unwrap();
            let place = job.windows(secret.len()).position(|it| it == secret);
            place.inspect(|&at| job[at..][..secret.len()].fill(0));
            sites.forge_session_blob(culprit, "job", &job);
            place.is_some()
        });
        disclose(&sites);
        replay(&sites, &conducts);
    }
}

#[test]
fn a_site_cannot_open_another_snapshot_than_the_one_that_it_committed_to() {
    let sites = sites();
    sites.fix_epochs();
    sites.release(&table_study());
    // It loads other patients under the same epoch and secret, and keeps its evidence.
    let copy = "CREATE TABLE w AS SELECT * FROM witnessed; CREATE TABLE p AS SELECT * FROM witnessed_pieces;";
    sites.execute("a", &format!("{copy} DELETE FROM witnessed"));
    reload(&sites, "a", 0..11);
    sites.fix_epochs();
    sites.execute(
        "a",
        "INSERT INTO witnessed SELECT * FROM w; INSERT INTO witnessed_pieces SELECT * FROM p",
    );
    disclose(&sites);
    let report = replay(&sites, &["deviated", "followed"]);
    assert_mentions(&report["a"].to_string(), &["byte", "admission"]);
}

#[test]
fn a_site_is_not_cleared_on_a_link_that_it_changed_between_sessions() {
    let sites = sites();
    sites.release(&table_study());
    let home = weft::home::Home::open(sites.path("b").as_ref()).unwrap();
    let query = "SELECT id FROM link";
    let id = sites
        .database("b")
        .query_one(query, [], |row| row.get(0))
        .unwrap();
    let mut link = home.link(&id).unwrap().unwrap();
    link.slots.rotate_left(4);
    let update = "UPDATE link SET slots = ?, checksum = ?";
    sites
        .database("b")
        .execute(update, (&link.slots, link.checksum(&id)))
        .unwrap();
    sites.release(&merged(&table_study(), json!({"epsilon": 49})));
    disclose(&sites);
    let report = replay(&sites, &["followed", "unconfirmed"]);
    assert_mentions(
        &report["b"].to_string(),
        &["a link", "no disclosed session made"],
    );
}

#[test]
fn one_opening_is_enough_for_its_site_but_not_without_the_peers_envelopes() {
    let sites = sites();
    sites.release(&table_study());
    for site in ["a", "b"] {
        let args = ["disclose", &sites.path("audit"), "--recipient", RECIPIENT];
        sites.run(site, &args).unwrap();
    }
    std::fs::remove_file(disclosed(&sites, "b", "opening")).unwrap();
    refused(replay_with(&sites, &[]), &["encrypted", "--identity"]);
    let of_a = || replay_with(&sites, &["--identity", KEY]).map(|mut it| it["a"].take());
    assert_eq!(of_a().unwrap()["conduct"], "followed");

    let envelopes = disclosed(&sites, "b", "envelopes");
    let whole = std::fs::read_to_string(&envelopes).unwrap();
    let mut lines = Vec::from_iter(whole.split_inclusive('\n'));
    lines.remove(lines.len() - 2);
    std::fs::write(&envelopes, lines.concat()).unwrap();
    refused(of_a(), &["was changed"]);
    std::fs::write(&envelopes, &whole[..whole.len() / 2]).unwrap();
    refused(of_a(), &["cut short"]);
    std::fs::remove_file(envelopes).unwrap();
    assert_mentions(
        &of_a().unwrap().to_string(),
        &["unconfirmed", "envelopes of b are not there"],
    );
}

#[test]
fn a_peer_cannot_frame_a_site_with_envelopes_of_another_session() {
    let sites = sites();
    sites.release(&table_study());
    sites.release(&merged(&table_study(), json!({"epsilon": 49})));
    let swap = "UPDATE witnessed_pieces SET envelopes = (SELECT envelopes FROM witnessed_pieces WHERE piece = 1 LIMIT 1)
                WHERE piece = 1";
    sites.execute("b", swap);
    disclose(&sites);
    let report = replay(&sites, &["unconfirmed", "unconfirmed"]);
    assert_mentions(
        &report["a"].to_string(),
        &["b has an envelope that it did not send"],
    );
}

#[test]
fn bytes_that_fail_a_check_end_the_session_and_stay_as_evidence() {
    let sites = sites();
    sites.release(&table_study());
    sites.run("a", &["cancel"]).unwrap();
    let other = merged(&table_study(), json!({"epsilon": 49}));
    let outcome = sites.study_through(&other, |site, request| {
        if (site, &request["turn"]) == ("a", &json!(2)) {
            // Its receipt is then of other offers than it made.
            let mut state = sites.session_blob("a", "state").unwrap();
            let commitment = sites.logged("a", "load").pop().unwrap()["commitment"].take();
            let commitment = weft_stats::syntax::from_base64(commitment.as_str().unwrap()).unwrap();
            let encoded =
                weft_protocols::codec::encode(&<[u8; 32]>::try_from(commitment).unwrap()).unwrap();
            let place = state.windows(encoded.len()).position(|it| it == encoded);
            state[place.unwrap()] ^= 1;
            sites.forge_session_blob("a", "state", &state);
        }
        match sites.call(site, "step", request) {
            Err(_) if site == "a" => Ok(json!({"status": "running", "outbox": []})),
            Err(error) => {
                let again = merged(request, json!({"inbox": []}));
                refused(sites.call(site, "step", &again), &["turn_conflict"]);
                Err(error)
            }
            response => response,
        }
    });
    refused(outcome, &["corrupt_state", "different runs"]);
    disclose(&sites);
    replay(&sites, &["deviated", "followed"]);
}

#[test]
fn a_site_cannot_drop_a_session_that_it_kept_its_peer_from_finishing() {
    let sites = sites();
    sites.release(&table_study());
    let other = merged(&table_study(), json!({"epsilon": 49}));
    refused(sites.abandon(&other, 4), &["abandoned"]);
    sites.execute("a", "DELETE FROM witnessed WHERE session = 's1'");
    disclose(&sites);
    let report = replay(&sites, &["unconfirmed", "unconfirmed"]);
    assert_mentions(&report["a"].to_string(), &["b had its receipt"]);
}

#[test]
fn nor_is_it_cleared_on_its_own_word_or_with_answers_that_no_home_gives() {
    let answers = |from: &str, to: &str| {
        format!(
            "UPDATE witnessed_pieces SET answers = CAST(replace(answers, '{from}', '{to}') AS BLOB)"
        )
    };
    // The debits that it shares with each site, and the end of its signatures.
    for edit in [answers("[[],[]]", "[]"), answers("]\n", ",0]\n")] {
        let sites = sites();
        sites.release(&table_study());
        sites.execute("a", &edit);
        disclose(&sites);
        replay(&sites, &["unconfirmed", "followed"]);
    }
    let sites = sites();
    sites.release(&table_study());
    sites.execute("a", "UPDATE witnessed SET is_paid = 0, is_finished = 0");
    sites.run("a", &["disclose", &sites.path("audit")]).unwrap();
    replay(&sites, &["unconfirmed"]);
}

#[test]
fn no_change_to_what_a_site_discloses_stops_the_audit_of_another() {
    let sites = sites();
    sites.release(&table_study());
    sites.release(&merged(&table_study(), json!({"epsilon": 49})));
    let whole = std::fs::read(sites.database_path("a")).unwrap();
    let places = [("witnessed", "outset"), ("witnessed_pieces", "answers")];
    for run in 0..24 {
        std::fs::write(sites.database_path("a"), &whole).unwrap();
        std::fs::remove_dir_all(sites.path("audit")).ok();
        let (table, column) = places[run % 2];
        let texts = [
            "0",
            "[]",
            "null",
            "true",
            "-1",
            "99999999999999999999",
            "\"\"",
        ];
        let [text, row, place] = [("text", 7), ("row", 1 << 20), ("place", 1 << 20)]
            .map(|(of, bound)| pick(run, of, bound) as usize);
        let database = sites.database("a");
        let query =
            format!("SELECT rowid, CAST({column} AS TEXT) FROM {table} WHERE length({column}) > 0");
        let mut statement = database.prepare(&query).unwrap();
        let rows = statement
            .query_map([], |row| <(i64, String)>::try_from(row))
            .unwrap();
        let rows = Vec::from_iter(rows.flatten());
        let (id, stored) = &rows[row % rows.len()];
        let mut values = Vec::from_iter(stored.lines().map(parse_json));
        let line = place % values.len();
        let fields = values[line].as_object().map_or(0, |it| it.len());
        let field = values[line]
            .as_object()
            .and_then(|it| it.keys().nth(place % fields).cloned());
        match field {
            Some(field) => values[line][field] = parse_json(texts[text]),
            None => values[line] = parse_json(texts[text]),
        }
        let changed = String::from_iter(values.iter().map(|it| format!("{it}\n")));
        let update = format!("UPDATE {table} SET {column} = ? WHERE rowid = ?");
        database.execute(&update, (changed.as_bytes(), id)).unwrap();
        disclose(&sites);
        assert_eq!(
            replay_with(&sites, &[]).unwrap()["b"]["conduct"],
            "followed"
        );
    }
}

#[test]
fn honest_groups_and_analysts_are_cleared() {
    let fields = json!({
        "auditable": true, "population": ["wards"], "privacy": {"link_epsilon": 50},
        "groups": {"wards": {"sites": ["a", "c"], "overlap": "none"}},
        "columns": {"sex": {"site": "wards", "levels": ["F", "M"]}, "smoker": {"site": "b", "levels": ["no", "yes"]}},
    });
    let mut sites = Sites::new(&[16; 3], fields);
    sites.amend(json!({"analysts": {"trials": {"key": sites.init("trials")}}}));
    for (site, like, patients) in [("a", "a", 0..8), ("b", "b", 2..14), ("c", "a", 8..16)] {
        sites.load(site, file_of(like, patients), &[]).unwrap();
    }
    let by_sex = json!({"statistics": [{"type": "table", "columns": ["sex"]}]});
    for study in [
        table_study(),
        by_sex,
        merged(&table_study(), json!({"sites": ["a", "b"]})),
    ] {
        let [charter, study] = [
            sites.path("charter.toml"),
            sites.write("study.json", study.to_string()),
        ];
        let [a, b, c] = ["a", "b", "c"].map(|site| sites.local(site));
        weft_text(&[
            "run",
            &charter,
            &study,
            "--analyst",
            &sites.path("trials"),
            &a,
            &b,
            &c,
        ])
        .unwrap();
    }
    disclose(&sites);
    let report = replay(&sites, &["followed"; 3]);
    assert_eq!(report["a"]["sessions"].as_array().unwrap().len(), 3);
}

#[test]
fn evidence_is_kept_only_for_what_is_paid_and_no_load_erases_it_unsaved() {
    let plain = two_sites(0..12, 0..12, small_charter(json!({})));
    plain.release(&table_study());
    let nothing = ["no_data", "`auditable`"];
    refused(
        plain.run("a", &["disclose", &plain.path("audit")]),
        &nothing,
    );

    let sites = sites();
    refused(sites.abandon(&table_study(), 2), &["abandoned"]);
    refused(
        sites.run("a", &["disclose", &sites.path("audit")]),
        &nothing,
    );
    sites.release(&table_study());
    sites.release(&table_study());
    assert_eq!(sites.status("a")["undisclosed_sessions"], 1);
    refused(
        sites.load("a", file_of("a", 0..5), &[]),
        &["not_allowed", "weft disclose"],
    );
    disclose(&sites);
    refused(
        sites.load("a", file_of("a", 0..5), &["--add-columns"]),
        &["not_allowed", "load all anew"],
    );
    reload(&sites, "a", 0..5);
    assert_eq!(sites.status("a")["open_sessions"], 0);
    refused(
        sites.run("a", &["disclose", &sites.path("audit")]),
        &nothing,
    );
    replay(&sites, &["followed"; 2]);
}
