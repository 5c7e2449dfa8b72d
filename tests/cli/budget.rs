use serde_json::{Value, json};

use crate::support::*;

fn tight(total_epsilon: f64) -> Sites {
    two_sites(0..100, 0..100, json!({"privacy": {"epsilon": 1, "total_epsilon": total_epsilon}}))
}

fn count_at(epsilon: f64) -> Value {
    json!({"epsilon": epsilon, "statistics": [{"type": "count"}]})
}

/// Relays `turns` turns of a study and walks away.
fn abandon(sites: &Sites, study: &Value, turns: u64) -> Result<Outcome, String> {
    sites.relay(
        |_| json!({"job": study}),
        |site, request| {
            if request["turn"] == turns { Err("abandoned".into()) } else { sites.call(site, "step", request) }
        },
    )
}

#[test]
fn the_budget_binds_exactly_and_a_repeat_is_free() {
    let sites = tight(0.8);
    let first = sites.study(&count_at(0.1)).unwrap().common();
    sites.study(&count_at(0.2)).unwrap();
    refused(sites.study(&count_at(0.001)), &["budget_exhausted", "0.8 of 0.8"]);
    assert_eq!((sites.study(&count_at(0.1)).unwrap().common(), sites.spent()), (first, vec![0.8; 2]));
    assert_eq!(sites.run("a", &["log"]).unwrap().lines().count(), 3);
}

#[test]
fn delta_runs_out_too() {
    let sites = two_sites(0..9, 0..9, json!({"privacy": {"total_delta": 2e-6}}));
    sites.study(&count_at(1.0)).unwrap();
    refused(sites.study(&count_at(2.0)), &["budget_exhausted"]);
}

#[test]
fn studies_that_mean_the_same_are_the_same_release() {
    let sites = tight(10.0);
    let plain = json!({"where": [{"column": "age", "at_least": 30, "at_most": 80}, {"column": "sex", "in": ["F", "M"]}], "statistics": [{"type": "moments", "columns": ["bmi"]}]});
    let spelled_out = json!({
        "epsilon": "1.00", "population": ["b", "a"],
        "where": [{"column": "sex", "in": ["M", "F", "M"]}, {"column": "age", "at_most": 8e1}, {"column": "age", "at_least": 30.0}],
        "statistics": [{"type": "moments", "columns": {"column": "bmi", "bounds": [15, 45.0]}}],
    });
    assert_eq!(sites.study(&plain).unwrap().common(), sites.study(&spelled_out).unwrap().common());
    assert_eq!(sites.spent(), [1.5; 2]);
}

#[test]
fn an_abort_at_any_turn_neither_costs_twice_nor_redraws_the_noise() {
    let (sites, study) = (tight(1.5), json!({"statistics": [{"type": "moments", "columns": ["age", "bmi"]}]}));
    let first = (1..).find_map(|turns| abandon(&sites, &study, turns).ok()).unwrap().common();
    // With nothing stored, the whole protocol runs again, on a new link.
    sites.database("b").execute_batch("DELETE FROM releases; DELETE FROM link").unwrap();
    let again = sites.study(&study).unwrap();
    assert!(again.rounds > 10 && again.common() == first && sites.spent() == [1.5; 2]);
}

#[test]
fn nobody_pays_unless_all_can() {
    let sites = tight(2.0);
    sites.database("b").execute("INSERT INTO debits VALUES (x'00', '1.9', '0', 'earlier', 0)", []).unwrap();
    refused(sites.study(&count_at(1.0)), &["budget_exhausted"]);
    assert_eq!(sites.spent(), [0.0, 1.9]);
}

#[test]
fn nothing_is_computed_until_every_site_has_debited() {
    let sites = Sites::new(&[5; 3], json!({"privacy": {"link_epsilon": 5}}));
    sites.names.iter().for_each(|site| drop(sites.load(site, "id\np1\n", &[]).unwrap()));
    sites.study(&count_at(1.0)).unwrap();
    let starving_c = |site: &str, request: &Value| match (site, request["turn"].as_u64().unwrap()) {
        (_, 9) => Err("stalled".into()),
        ("c", 2..) => sites.call(site, "step", &merged(request, json!({"inbox": []}))),
        _ => sites
            .call(site, "step", request)
            .inspect(|response| assert!(response["progress"]["done"].as_u64() < Some(300))),
    };
    refused(
        sites.relay(|_| json!({"job": merged(&count_at(1.0), json!({"population": ["a", "b"]}))}), starving_c),
        &["stalled"],
    );
}

#[test]
fn a_reservation_holds_the_budget_until_it_lapses() {
    let sites = tight(2.0);
    refused(abandon(&sites, &count_at(1.0), 2), &["abandoned"]);
    refused(sites.study(&count_at(0.9)), &["busy"]);
    assert_eq!(sites.spent(), [0.0; 2]);
    for site in ["a", "b"] {
        sites.database(site).execute("UPDATE reservations SET expires = 0", []).unwrap();
    }
    sites.study(&count_at(0.9)).unwrap();
    assert_eq!(sites.spent(), [1.4; 2]);
}

#[test]
fn a_reservation_ends_with_its_session() {
    let sites = tight(2.0);
    refused(abandon(&sites, &count_at(1.0), 2), &["abandoned"]);
    sites.names.iter().for_each(|site| drop(sites.run(site, &["cancel"]).unwrap()));
    assert!(sites.session_files("a").is_empty());
    sites.study(&count_at(0.9)).unwrap();
}

#[test]
fn a_lowered_total_binds_a_session_that_is_already_open() {
    let sites = tight(10.0);
    let lowering = |site: &str, request: &Value| {
        let lowered = merged(&sites.charter, json!({"privacy": {"total_epsilon": 0}}));
        if request["turn"] == 2 {
            sites.run(site, &["adopt", &sites.write("lowered.json", lowered.to_string())]).unwrap();
        }
        sites.call(site, "step", request)
    };
    refused(sites.relay(|_| json!({"job": count_at(1.0)}), lowering), &["budget_exhausted"]);
    assert_eq!((sites.spent(), &sites.status("a")["open_sessions"]), (vec![0.0; 2], &json!(0)));
}

#[test]
fn sessions_side_by_side_never_overspend() {
    let sites = &tight(2.6);
    let released = std::thread::scope(|scope| {
        let runs = [1.0, 0.99, 0.98, 0.97].map(|epsilon| scope.spawn(move || sites.study(&count_at(epsilon))));
        let outcomes = runs.map(|run| run.join().unwrap());
        assert!(
            outcomes.iter().filter_map(|outcome| outcome.as_ref().err()).all(|error| error.starts_with("bu")),
            "busy or budget_exhausted"
        );
        outcomes.iter().flatten().count()
    });
    assert!(released <= 2 && sites.spent().iter().all(|&spent| spent <= 2.6 && spent >= 0.97 * released as f64));
}
