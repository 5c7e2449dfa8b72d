//! The lifetime budget: reservations, debits, and the two kinds of accounting.

mod lifetime;
mod pure;
mod renyi;
mod switching;

use serde_json::{Value, json};
use weft::home::{Debit, Home, LINKAGE};
use weft_privacy::accounting::Cost;
use weft_privacy::decimal::Decimal;

use crate::support::*;

/// A linkage costs 0.5 of it.
fn with_total(total_epsilon: f64) -> Sites {
    let privacy = json!({"epsilon": 1, "total_epsilon": total_epsilon});
    two_sites(0..100, 0..100, json!({"privacy": privacy}))
}

fn count_at(epsilon: f64) -> Value {
    merged(&count_study(), json!({"epsilon": epsilon}))
}

/// Leaves a session that has reserved 1.5 of a total of 2, and debited nothing.
fn with_reservation() -> Sites {
    let sites = with_total(2.0);
    refused(sites.abandon(&count_at(1.0), 2), &["abandoned"]);
    sites
}

#[test]
fn the_budget_binds_exactly_and_a_repeat_is_free() {
    let sites = with_total(0.8);
    let first = sites.release(&count_at(0.1));
    sites.release(&count_at(0.2));
    refused(
        sites.study(&count_at(0.001)),
        &["budget_exhausted", "0.8 of 0.8"],
    );
    assert_eq!(sites.release(&count_at(0.1)), first);
    assert_eq!(sites.spent(), [0.8; 2]);
}

#[test]
fn gaussian_releases_use_up_delta_and_laplace_releases_do_not() {
    // One δ for the linkage, one for a Gaussian release, and half of one to spare.
    let privacy = json!({"epsilon": 1, "total_delta": 2.5e-6});
    let sites = two_sites(0..9, 0..9, json!({"privacy": privacy}));
    let mechanism = |study: &Value| sites.release(study)["content"]["mechanism"].take();
    assert_eq!(mechanism(&many_counts(20)), "gaussian");
    refused(
        sites.study(&many_counts(21)),
        &["budget_exhausted", "2.5e-6"],
    );
    for epsilon in [0.1, 0.2, 0.3, 0.4] {
        assert_eq!(mechanism(&count_at(epsilon)), "laplace");
    }
    let spent = sites.status("a")["budget"]["spent_delta"].as_f64().unwrap();
    assert_eq!(spent, 2e-6);
    let plan = sites.plan(&count_at(0.5)).unwrap();
    assert_eq!(plan["delta"], 0.0);
}

#[test]
fn studies_that_mean_the_same_are_the_same_release() {
    let sites = with_total(10.0);
    let plain = json!({
        "where": [
            {"column": "age", "at_least": 30, "at_most": 80},
            {"column": "sex", "in": ["F", "M"]},
        ],
        "statistics": [{"type": "moments", "columns": ["bmi"]}],
    });
    let spelled_out = json!({
        "epsilon": "1.00",
        "population": ["b", "a"],
        "where": [
            {"column": "sex", "in": ["M", "F", "M"]},
            {"column": "age", "at_most": 8e1},
            {"column": "age", "at_least": 30.0},
        ],
        "statistics": [{"type": "moments", "columns": {"column": "bmi", "bounds": [15, 45.0]}}],
    });
    assert_eq!(sites.release(&plain), sites.release(&spelled_out));
    assert_eq!(sites.spent(), [1.5; 2]);
}

#[test]
fn an_abort_at_any_turn_neither_costs_twice_nor_redraws_the_noise() {
    let sites = with_total(1.5);
    let study = json!({"statistics": [{"type": "moments", "columns": ["age", "bmi"]}]});
    let done_within = |turns| {
        sites.approve(&study);
        sites.abandon(&study, turns).ok()
    };
    let first = (1..100).find_map(done_within).unwrap().common();
    // With nothing stored, the whole protocol runs again, on a new link.
    sites.execute_everywhere("DELETE FROM releases; DELETE FROM link; DELETE FROM openings");
    let again = sites.study(&study).unwrap();
    assert!(again.rounds > 10);
    assert_eq!(again.common(), first);
    assert_eq!(sites.spent(), [1.5; 2]);
}

#[test]
fn nobody_pays_unless_all_can() {
    let sites = with_total(2.0);
    let home = Home::open(sites.path("b").as_ref()).unwrap();
    let charter = home.charter().unwrap();
    let cost = Cost {
        epsilon: Decimal::new(19, -1),
        ..Cost::default()
    };
    let debit = Debit::new([0; 32], cost, LINKAGE);
    home.debit("earlier", &[debit], &charter).unwrap();
    refused(sites.study(&count_at(1.0)), &["budget_exhausted", "\"b\""]);
    assert_eq!(sites.spent(), [0.0, 1.9]);
}

#[test]
fn nothing_is_computed_until_every_site_has_debited() {
    /// More than the messages that come before the debits, and less than any of a computation.
    const BYTES_BEFORE_COMPUTING: u64 = 1380;
    let sites = Sites::new(&[5; 3], json!({"privacy": {"link_epsilon": 5}}));
    for site in &sites.names {
        sites.load(site, "id\np1\n", &[]).unwrap();
    }
    sites.release(&count_at(1.0));
    let starving_c = |site: &str, request: &Value| {
        let turn = request["turn"].as_u64().unwrap();
        if turn == 9 {
            return Err("stalled".into());
        }
        if site == "c" && turn >= 2 {
            return sites.call(site, "step", &merged(request, json!({"inbox": []})));
        }
        let response = sites.call(site, "step", request)?;
        assert!(response["progress"]["done"].as_u64() < Some(BYTES_BEFORE_COMPUTING));
        Ok(response)
    };
    let study = merged(&count_at(1.0), json!({"population": ["a", "b"]}));
    refused(sites.study_through(&study, starving_c), &["stalled"]);
}

#[test]
fn a_reservation_holds_the_budget_until_it_lapses() {
    let sites = with_reservation();
    refused(sites.study(&count_at(0.9)), &["busy"]);
    assert_eq!(sites.spent(), [0.0; 2]);
    sites.execute_everywhere("UPDATE reservations SET expires = 0");
    sites.release(&count_at(0.9));
    assert_eq!(sites.spent(), [1.4; 2]);
}

#[test]
fn what_a_clock_that_was_ahead_left_behind_lapses_at_once() {
    const YEAR: i64 = 365 * 24 * 60 * 60;
    let sites = with_reservation();
    sites.execute_everywhere(&format!(
        "UPDATE reservations SET expires = expires + {YEAR}"
    ));
    sites.release(&count_at(0.9));
    assert_eq!(sites.status("a")["open_sessions"], 1);
    sites.execute(
        "a",
        &format!("UPDATE sessions SET expires = expires + {YEAR}"),
    );
    assert_eq!(sites.status("a")["open_sessions"], 0);
    assert!(sites.session_files("a").is_empty());
}

#[test]
fn a_reservation_ends_with_its_session() {
    let sites = with_reservation();
    for site in &sites.names {
        sites.run(site, &["cancel"]).unwrap();
    }
    assert!(sites.session_files("a").is_empty());
    sites.release(&count_at(0.9));
}

#[test]
fn a_lowered_total_binds_a_session_that_is_already_open() {
    let sites = with_total(10.0);
    let lowered = merged(&sites.charter, json!({"privacy": {"total_epsilon": 0}}));
    let lowering = |site: &str, request: &Value| {
        if request["turn"] == 2 {
            sites.adopt(site, &lowered).unwrap();
        }
        sites.call(site, "step", request)
    };
    refused(
        sites.study_through(&count_at(1.0), lowering),
        &["budget_exhausted"],
    );
    assert_eq!(sites.spent(), [0.0; 2]);
    assert_eq!(sites.status("a")["open_sessions"], 0);
}

#[test]
fn sessions_side_by_side_never_overspend() {
    let sites = &with_total(2.6);
    let outcomes = std::thread::scope(|scope| {
        [1.0, 0.99, 0.98, 0.97]
            .map(|epsilon| scope.spawn(move || sites.study(&count_at(epsilon))))
            .map(|run| run.join().unwrap())
    });
    for error in outcomes.iter().filter_map(|outcome| outcome.as_ref().err()) {
        assert!(
            error.starts_with("busy") || error.starts_with("budget_exhausted"),
            "{error}"
        );
    }
    let released = outcomes.iter().flatten().count();
    assert!(released <= 2);
    for spent in sites.spent() {
        assert!((0.97 * released as f64..=2.6).contains(&spent), "{spent}");
    }
}

#[test]
fn a_new_charter_or_snapshot_resets_nothing() {
    let mut sites = with_total(2.0);
    sites.release(&count_at(1.0));
    sites.amend(json!({"name": "another"}));
    refused(sites.study(&count_at(1.0)), &["budget_exhausted"]);
    reload(&sites, "a", 0..100);
    refused(
        sites.study(&count_at(0.1)),
        &["budget_exhausted", "1.5 of 2"],
    );
}
