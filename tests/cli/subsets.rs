//! Studies and links whose `sites` leave some of the charter's out.

use std::ops::Range;

use serde_json::{Value, json};
use weft::home::Home;
use weft_stats::study::{Release, Study};
use weft_stats::syntax::to_base64;

use crate::support::*;

const PAIR: [&str; 2] = ["a", "b"];
const AT_A: Range<usize> = 0..12;
const AT_B: Range<usize> = 2..14;
const AT_A_AND_B: Range<usize> = 2..12;
/// At each further site.
const AT_OTHERS: Range<usize> = 5..16;
const AT_ALL: Range<usize> = 5..12;

/// The pair has the columns of [`two_sites`], and has loaded them. c has a ward. A linkage costs 100 and a study 50.
fn sites(count: usize, fields: Value) -> Sites {
    let mut charter = json!({
        "privacy": {"link_epsilon": 100},
        "columns": {
            "sex": {"site": "a", "levels": ["F", "M"]},
            "age": {"site": "a", "bounds": [20, 90]},
            "smoker": {"site": "b", "levels": ["no", "yes"]},
            "bmi": {"site": "b", "bounds": [15, 45]},
        },
    });
    if count > 2 {
        charter["columns"]["ward"] = json!({"site": "c", "levels": ["east", "west"]});
    }
    let sites = Sites::new(&vec![16; count], merged(&charter, fields));
    reload(&sites, "a", AT_A);
    reload(&sites, "b", AT_B);
    sites
}

fn load_further(sites: &Sites, site: &str) {
    let rows = String::from_iter(AT_OTHERS.map(|at| format!("p{at},east\n")));
    sites.load(site, format!("id,ward\n{rows}"), &[]).unwrap();
}

fn all_loaded(count: usize, fields: Value) -> Sites {
    let sites = sites(count, fields);
    for site in &sites.names[PAIR.len()..] {
        load_further(&sites, site);
    }
    sites
}

/// A table, with these `sites`.
fn among(names: &[&str], epsilon: u32) -> Value {
    merged(&table_study(), json!({"sites": names, "epsilon": epsilon}))
}

/// Runs `work` as if there were no other homes.
fn with_only<T>(sites: &mut Sites, names: &[&str], work: impl FnOnce(&Sites) -> T) -> T {
    let names = names.iter().map(|name| name.to_string()).collect();
    let all = std::mem::replace(&mut sites.names, names);
    let result = work(sites);
    sites.names = all;
    result
}

/// Drives `step` at the job's `sites` alone.
fn by_hand(sites: &mut Sites, job: &Value) -> Result<Outcome, String> {
    let names = job["sites"].as_array().unwrap().iter();
    let names = Vec::from_iter(names.map(|name| name.as_str().unwrap()));
    with_only(sites, &names, |sites| sites.study(job))
}

fn links(outcome: &Outcome) -> bool {
    let is_linking = |response: &Value| response["progress"]["stage"] == "link";
    outcome.chatter.iter().any(is_linking)
}

fn keys(object: &Value) -> Vec<&String> {
    object.as_object().unwrap().keys().collect()
}

fn stored_links(sites: &Sites, site: &str) -> i64 {
    let query = "SELECT count(*) FROM link";
    let count = sites.database(site).query_one(query, [], |row| row.get(0));
    count.unwrap()
}

#[test]
fn sites_that_are_left_out_cost_nothing_and_pay_nothing() {
    let large = json!({"sites": {"d": {"capacity": 1_000_000}}});
    let mut five = sites(5, large);
    five.run("c", &["policy", "--approval", "required"])
        .unwrap();
    five.run("e", &["pause"]).unwrap();
    let two = sites(2, json!({}));

    let model = json!({"statistics": [{"type": "regression", "family": "logistic", "formula": "smoker ~ age"}]});
    for study in [table_study(), model] {
        let subset = merged(&study, json!({"sites": PAIR}));
        let [planned, alone] = [five.plan(&subset), two.plan(&study)].map(Result::unwrap);
        for field in ["bytes", "rounds", "once_linked", "and_gates", "margins"] {
            assert_eq!(planned[field], alone[field], "{field}");
        }
    }
    let outcome = by_hand(&mut five, &among(&PAIR, 50)).unwrap();
    assert_eq!(outcome.shape(), two.study(&table_study()).unwrap().shape());

    let release = outcome.common();
    assert_pooled(&five, &release, AT_A_AND_B);
    assert_eq!(keys(&release["signatures"]), PAIR);
    assert_eq!(keys(&release["content"]["epochs"]), PAIR);
    assert_eq!(release["content"]["overlaps"].as_array().unwrap().len(), 1);
    assert_eq!(five.spent(), [150.0, 150.0, 0.0, 0.0, 0.0]);
}

#[test]
fn the_pair_comes_first_whatever_its_names_and_a_further_site_may_follow_a_gap() {
    let mut sites = sites(4, json!({"compute": ["b", "d"]}));
    load_further(&sites, "d");
    let outcome = by_hand(&mut sites, &among(&["d", "a", "b"], 50)).unwrap();
    assert_pooled(&sites, &outcome.common(), AT_ALL);
    assert_eq!(sites.spent(), [150.0, 150.0, 0.0, 150.0]);
}

#[test]
fn every_command_says_who_takes_part_and_who_is_covered() {
    let sites = sites(3, json!({}));
    let study = json!({
        "sites": ["b", "a"],
        "statistics": [{"type": "regression", "family": "linear", "formula": "bmi ~ age"}],
    });
    let words = "Only a and b take part in the study. It covers the patients who are at a and b.";
    assert_mentions(&sites.analyse("plan", &study, &[]).unwrap(), &[words]);
    let file = sites.write("study.json", study.to_string());
    assert_mentions(&sites.run("a", &["approve", &file]).unwrap(), &[words]);
    let at_c = sites.run("c", &["approve", &file]).unwrap();
    assert_mentions(&at_c, &["nothing to approve"]);
    assert!(sites.logged("c", "approve").is_empty());

    let [a, b] = PAIR.map(|site| sites.local(site));
    let called = sites.path("called");
    let c = format!("--site=c=touch {called}");
    let run = |given: &[&str]| sites.analyse("run", &study, given).map(parse_json);
    refused(run(&[&a, &c]), &["give each of [\"a\", \"b\"]"]);
    refused(run(&[&a, &b, "--site=z=true"]), &["give each of"]);
    let release = run(&[&c, &b, &a]).unwrap();
    assert_eq!(run(&[&a, &b]).unwrap(), release);
    assert!(!std::path::Path::new(&called).exists());
    assert_eq!(sites.spent(), [150.0, 150.0, 0.0]);

    let shown = |command, options: &[&str]| sites.analyse(command, &release, options).unwrap();
    assert_mentions(&shown("verify", &[]), &["a, b. It leaves out c."]);
    assert_mentions(&shown("report", &[]), &[words]);
    let report = parse_json(shown("report", &["--format=json"]));
    assert_eq!([&report["sites"], &report["population"]], [&json!(PAIR); 2]);
    let page = shown("report", &["--format=html"]);
    let key = |site: &str| sites.charter["sites"][site]["key"].as_str().unwrap();
    assert_mentions(&page, &[words, key("a"), key("b")]);
    assert!(!page.contains(key("c")));
    let patients = sites.write("new.csv", "age\n40\n60\n");
    assert_eq!(shown("predict", &[&patients]).lines().count(), 3);

    assert_mentions(&sites.run("a", &["status"]).unwrap(), &["among a and b"]);
    assert_eq!(sites.logged("a", "study")[0]["study"]["sites"], json!(PAIR));
    assert_eq!(sites.logged("a", "linkage")[0]["sites"], json!(PAIR));
}

#[test]
fn what_needs_a_site_that_is_left_out_is_refused_by_name() {
    let mut sites = sites(3, json!({}));
    let ward = ["bad_request", "\"ward\" is at \"c\"", "leaves out"];
    let cases: [(Value, &[&str]); 8] = [
        (json!({"sites": ["a", "c"]}), &["sites", "compute pair"]),
        (json!({"sites": []}), &["compute pair"]),
        (json!({"sites": "a"}), &["compute pair"]),
        (json!({"sites": ["a", "b", 3]}), &["bad_request", "sites"]),
        (json!({"sites": ["a", "b", "z"]}), &["no site \"z\""]),
        (json!({"population": ["a", "c"]}), &["\"c\" takes no part"]),
        (json!({"where": {"column": "ward", "in": "east"}}), &ward),
        (
            json!({"statistics": {"type": "table", "columns": "ward"}}),
            &ward,
        ),
    ];
    for (fields, parts) in cases {
        let study = merged(&among(&PAIR, 50), fields);
        refused(sites.plan(&study), parts);
        refused(sites.study(&study), parts);
    }

    let by_position = json!(["1", PAIR, PAIR, [], [{"type": "count"}]]);
    refused(sites.study(&by_position), &["bad_request", "an object"]);

    sites.amend(json!({"population": ["a", "c"]}));
    refused(
        sites.plan(&among(&PAIR, 50)),
        &["give a `population`", "\"c\""],
    );
    sites.amend(json!({"population": ["a"]}));
    let planned = sites.plan(&among(&PAIR, 50)).unwrap();
    assert_eq!(planned["study"]["population"], json!(["a"]));
    assert_eq!(sites.spent(), [0.0; 3]);
}

#[test]
fn the_whole_charters_rules_hold() {
    let cohort = json!({"lists": "cohort"});
    let lists = json!({"a": cohort, "b": {"lists": "cases"}, "c": cohort});
    let mut sites = sites(3, json!({"sites": lists}));
    let count = json!({"sites": PAIR, "population": PAIR, "statistics": {"type": "table", "columns": "sex"}});

    // Being at b shows all of its columns.
    sites.amend(json!({"rules": {"never_together": [["sex", "bmi"]]}}));
    refused(by_hand(&mut sites, &count), &["not_allowed", "forbids"]);
    sites.amend(json!({"rules": {"never_together": [], "only_together": [["sex", "ward"]]}}));
    refused(
        by_hand(&mut sites, &count),
        &["not_allowed", "only_together"],
    );
    // A set with a column that is left out doesn't shrink to the rest.
    sites.amend(json!({"rules": {"never_together": [["sex", "ward"]], "only_together": null}}));
    sites.plan(&count).unwrap();
    assert_eq!(sites.spent(), [0.0; 3]);
}

#[test]
fn naming_all_sites_is_naming_none() {
    let sites = sites(3, json!({}));
    let charter = sites.parsed_charter();
    let canonical = |study: Value| json!(Study::new(&study, &charter).unwrap());
    let plain = canonical(table_study());
    assert!(plain.get("sites").is_none());
    assert_eq!(canonical(among(&["c", "a", "b", "a"], 50)), plain);
    assert_eq!(canonical(among(&["b", "a", "b"], 50))["sites"], json!(PAIR));

    load_further(&sites, "c");
    let job = |site: &str| match site {
        "a" => json!({"job": table_study()}),
        _ => json!({"job": among(&["a", "b", "c"], 50)}),
    };
    let outcome = sites.relay(job, |site, request| sites.call(site, "step", request));
    assert_pooled(&sites, &outcome.unwrap().common(), AT_ALL);
}

#[test]
fn a_release_is_valid_with_exactly_the_signatures_of_its_sites() {
    let mut sites = all_loaded(4, json!({}));
    let release = by_hand(&mut sites, &among(&["a", "b", "c"], 50));
    let release = release.unwrap().common();
    let signature = |site: &str, release: &Value| {
        let home = Home::open(sites.path(site).as_ref()).unwrap();
        to_base64(&home.identity.sign(&Release::digest(&release["content"])))
    };
    let changed = |patch: Value| merged(&release, patch);
    let verify = |release: &Value| sites.analyse("verify", release, &[]);
    verify(&release).unwrap();

    let stripped = changed(json!({"signatures": {"c": null}}));
    refused(verify(&stripped), &["signature of \"c\""]);
    let struck = json!({"content": {"study": {"sites": PAIR}}});
    refused(verify(&merged(&stripped, struck)), &["signature of \"a\""]);
    let with_d = json!({"signatures": {"d": signature("d", &release)}});
    refused(
        verify(&changed(with_d.clone())),
        &["\"d\", who took no part"],
    );
    let widened = changed(json!({"content": {"study": {"sites": null}}}));
    refused(verify(&merged(&widened, with_d)), &["signature of \"a\""]);

    // Not even its own sites can sign for another's epoch.
    let mut claimed = changed(json!({"content": {"epochs": {"d": "x"}}}));
    for site in ["a", "b", "c"] {
        claimed["signatures"][site] = json!(signature(site, &claimed));
    }
    refused(verify(&claimed), &["an epoch or an overlap of \"d\""]);
}

#[test]
fn a_site_that_is_left_out_refuses_its_turn_and_cannot_join() {
    let sites = all_loaded(3, json!({}));
    let first = |site, job| {
        let request = json!({"session": "s", "turn": 0, "job": job});
        sites.call(site, "step", &request)
    };
    for job in [among(&PAIR, 50), json!({"link": true, "sites": PAIR})] {
        refused(first("c", job), &["bad_request", "\"c\" takes no part"]);
    }
    assert_eq!(sites.logged("c", "refusal").len(), 2);
    assert_eq!(sites.status("c")["open_sessions"], 0);

    // The analyst gives the sites different `sites`.
    first("a", among(&PAIR, 50)).unwrap();
    for site in ["b", "c"] {
        let hello = &first(site, table_study()).unwrap()["outbox"][0];
        let request = json!({"session": "s", "turn": 1, "inbox": [hello]});
        refused(sites.call("a", "step", &request), &["job_mismatch"]);
    }
    assert_eq!(sites.spent(), [0.0; 3]);
}

#[test]
fn a_study_that_is_abandoned_again_and_again_has_one_debit_and_one_draw() {
    let mut sites = all_loaded(3, json!({}));
    let study = json!({"sites": PAIR, "epsilon": 1, "statistics": {"type": "moments", "columns": ["age", "bmi"]}});
    let first = by_hand(&mut sites, &study).unwrap();
    // The site that is left out has no say in what is a repeat.
    load_further(&sites, "c");
    let replay = by_hand(&mut sites, &study).unwrap();
    assert_eq!((replay.common(), replay.rounds), (first.common(), 3));

    sites.execute_everywhere("DELETE FROM releases; DELETE FROM link; DELETE FROM openings");
    with_only(&mut sites, &PAIR, |sites| {
        for turns in (2..first.rounds as u64).step_by(5) {
            sites.approve(&study);
            // It may get to its end, since it goes on from where the last stopped.
            let _ = sites.abandon(&study, turns);
        }
    });
    let again = by_hand(&mut sites, &study).unwrap();
    assert_eq!(again.common(), first.common());
    assert_eq!(sites.spent(), [101.0, 101.0, 0.0]);
}

#[test]
fn a_restored_site_takes_over_its_own_debits_and_no_others() {
    let mut sites = all_loaded(3, json!({}));
    sites.back_up("a");
    sites.back_up("c");
    by_hand(&mut sites, &among(&PAIR, 50)).unwrap();
    let of_all = sites.release(&table_study());
    assert_eq!(sites.spent(), [300.0, 300.0, 150.0]);
    // Ledgers that differ for good reason take no rounds to catch up.
    assert_eq!(sites.study(&table_study()).unwrap().rounds, 3);

    sites.restore("c");
    assert_eq!(sites.release(&table_study()), of_all);
    assert_eq!(sites.spent(), [300.0, 300.0, 150.0]);
    // From b alone, and also what c took part in.
    sites.restore("a");
    by_hand(&mut sites, &among(&PAIR, 50)).unwrap();
    assert_eq!(sites.spent(), [300.0, 300.0, 150.0]);
}

#[test]
fn a_further_site_holds_its_own_total_when_the_pair_forgets() {
    let mut sites = all_loaded(3, json!({"privacy": {"total_epsilon": 160}}));
    PAIR.iter().for_each(|site| sites.back_up(site));
    sites.release(&table_study());
    refused(
        by_hand(&mut sites, &among(&PAIR, 20)),
        &["budget_exhausted"],
    );

    PAIR.iter().for_each(|site| sites.restore(site));
    by_hand(&mut sites, &among(&PAIR, 5)).unwrap();
    let another = merged(&table_study(), json!({"epsilon": 20}));
    refused(sites.study(&another), &["budget_exhausted"]);
    assert_eq!(sites.spent(), [255.0, 255.0, 150.0]);
}

#[test]
fn a_home_keeps_a_link_for_each_set_of_sites_until_a_snapshot_is_replaced() {
    let mut sites = all_loaded(4, json!({}));
    let [with_c, with_d] = [["a", "b", "c"], ["a", "b", "d"]];
    let run = |sites: &mut Sites, names: &[&str], epsilon| {
        let outcome = by_hand(sites, &among(names, epsilon)).unwrap();
        let covered = if names == PAIR { AT_A_AND_B } else { AT_ALL };
        assert_pooled(sites, &outcome.common(), covered);
        links(&outcome)
    };
    for (epsilon, is_first) in [(50, true), (40, false)] {
        for names in [&PAIR[..], &with_c, &with_d] {
            assert_eq!(run(&mut sites, names, epsilon), is_first);
        }
    }
    assert_eq!(sites.spent(), [570.0, 570.0, 190.0, 190.0]);
    assert_eq!(stored_links(&sites, "a"), 3);

    // Nothing about a site that is left out makes the others link again.
    sites.amend(json!({"sites": {"c": {"capacity": 20}}}));
    load_further(&sites, "c");
    assert_eq!(stored_links(&sites, "c"), 0);
    assert!(!run(&mut sites, &with_d, 30));
    assert!(run(&mut sites, &["a", "b", "c", "d"], 30));
    assert_eq!(stored_links(&sites, "a"), 3);
    reload(&sites, "b", AT_B);
    assert!(run(&mut sites, &PAIR, 30));
    assert_eq!(stored_links(&sites, "a"), 1);
}

#[test]
fn link_takes_a_subset_and_an_approved_study_covers_only_its_own() {
    let mut sites = all_loaded(3, json!({}));
    sites
        .run("a", &["policy", "--approval", "required"])
        .unwrap();
    let link = |sites: &Sites, options: &[&str]| {
        let charter = sites.path("charter.toml");
        let [a, b, c] = ["a", "b", "c"].map(|site| sites.local(site));
        let command = ["link", &charter, &a, &b, &c, "--format=json"];
        weft_text(&[&command, options].concat()).map(parse_json)
    };
    refused(link(&sites, &["--sites=a,c"]), &["compute pair"]);
    refused(link(&sites, &["--sites=a,b"]), &["not_allowed"]);
    let file = sites.write("study.json", among(&PAIR, 50).to_string());
    sites.run("a", &["approve", &file]).unwrap();
    refused(link(&sites, &[]), &["not_allowed", "same sites"]);
    refused(sites.study(&table_study()), &["not_allowed"]);

    let overlap = json!({"sites": PAIR, "estimate": 10, "low": 10, "high": 10});
    let linked = link(&sites, &["--sites=b,a"]).unwrap();
    assert_eq!(linked, json!({"overlaps": [overlap]}));
    assert_eq!(sites.spent(), [100.0, 100.0, 0.0]);
    assert!(!links(&by_hand(&mut sites, &among(&PAIR, 50)).unwrap()));

    sites.run("a", &["approve", "--link"]).unwrap();
    let linked = link(&sites, &[]).unwrap();
    assert_eq!(linked["overlaps"].as_array().unwrap().len(), 3);
}

/// Three sites that have linked, and the pair's overlap as their release has it.
fn linked_as_three(fields: Value) -> (Sites, Value) {
    let sites = all_loaded(3, fields);
    let overlap = sites.release(&table_study())["content"]["overlaps"][0].take();
    assert_eq!(overlap["sites"], json!(PAIR));
    (sites, overlap)
}

#[test]
fn the_pair_borrows_its_overlap_from_a_link_of_more_sites_and_aligns_without_a_debit() {
    // There is no room for a second linkage.
    let (mut sites, overlap) = linked_as_three(json!({"privacy": {"total_epsilon": 240}}));
    load_further(&sites, "c");
    let outcome = by_hand(&mut sites, &among(&PAIR, 50)).unwrap();
    assert!(links(&outcome));
    assert_pooled(&sites, &outcome.common(), AT_A_AND_B);
    assert_eq!(outcome.common()["content"]["overlaps"], json!([overlap]));
    let last = &outcome.chatter.last().unwrap()["progress"];
    assert_eq!(last["done"], last["total"]);
    // It counts against the lender's attempts.
    let relinks = sites.logged("b", "relink");
    assert_eq!(relinks.len(), 1);
    assert_eq!(relinks[0]["id"], sites.logged("b", "linkage")[0]["id"]);

    let again = by_hand(&mut sites, &among(&PAIR, 40)).unwrap();
    assert!(!links(&again));
    assert_eq!(again.common()["content"]["overlaps"], json!([overlap]));
    sites.execute("b", "DELETE FROM link");
    let linked = by_hand(&mut sites, &json!({"link": true, "sites": PAIR})).unwrap();
    assert!(links(&linked));
    assert_eq!(linked.common()["overlaps"][0]["estimate"], AT_A_AND_B.len());
    assert_eq!(sites.spent(), [240.0, 240.0, 150.0]);
}

#[test]
fn the_pair_pays_unless_both_hold_an_overlap_of_these_snapshots() {
    let (mut sites, borrowed) = linked_as_three(json!({}));
    by_hand(&mut sites, &among(&PAIR, 50)).unwrap();
    sites.execute("b", "UPDATE pair_overlaps SET count = count + 1");
    let release = by_hand(&mut sites, &among(&PAIR, 40)).unwrap().common();
    assert_pooled(&sites, &release, AT_A_AND_B);
    assert_ne!(
        release["content"]["overlaps"][0]["noise"],
        borrowed["noise"]
    );
    assert_eq!(sites.spent(), [340.0, 340.0, 150.0]);
    assert!(!links(&by_hand(&mut sites, &among(&PAIR, 30)).unwrap()));

    reload(&sites, "b", 4..14);
    let release = by_hand(&mut sites, &among(&PAIR, 30)).unwrap().common();
    assert_eq!(release["content"]["overlaps"][0]["value"], "8");
    assert_eq!(sites.spent(), [500.0, 500.0, 150.0]);
}
