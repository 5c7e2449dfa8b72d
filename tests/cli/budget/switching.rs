//! A change of `accounting` gives back nothing that was spent.

use serde_json::{Value, json};
use weft_privacy::accounting::Cost;

use super::lifetime::debit_until_refused;
use crate::support::*;

fn under(accounting: &str) -> Value {
    let privacy =
        json!({"epsilon": 1, "total_epsilon": 10, "total_delta": 2e-5, "accounting": accounting});
    json!({"privacy": privacy})
}

fn gaussian() -> [Cost; 1] {
    let cost = json!({"epsilon": 1, "delta": 1e-6, "rho": 0.028, "distance_bits": 64});
    [serde_json::from_value(cost).unwrap()]
}

#[test]
fn a_budget_that_plain_sums_have_used_up_stays_used_up() {
    let totals = json!({"privacy": {"total_epsilon": 3}});
    let mut sites = two_sites(0..9, 0..9, merged(&under("basic"), totals));
    sites.release(&many_counts(20));
    sites.release(&many_counts(21));
    refused(sites.study(&many_counts(22)), &["budget_exhausted"]);
    sites.back_up("a");

    // On the whole ledger, the filter would have room for three more.
    sites.amend(json!({"privacy": {"accounting": "renyi", "link_epsilon": 0.1}}));
    assert_eq!(sites.spent(), [2.5; 2]);
    refused(
        sites.study(&many_counts(22)),
        &["budget_exhausted", "before `accounting` changed"],
    );
    sites.restore("a");
    sites.amend(json!({}));
    assert_eq!(sites.spent(), [2.5; 2]);
}

#[test]
fn the_filter_gets_only_what_plain_sums_have_left() {
    let mut switched = Sites::new(&[9; 2], under("basic"));
    assert_eq!(debit_until_refused(&switched, &gaussian(), 0, 5), 5);
    switched.amend(under("renyi"));
    let rest = json!({"privacy": {"total_epsilon": 5, "total_delta": 1.5e-5}});
    let fresh = Sites::new(&[9; 2], merged(&under("renyi"), rest));
    let room = [&switched, &fresh].map(|sites| debit_until_refused(sites, &gaussian(), 1, 100));
    assert!(room[0] == room[1] && room[0] > 5, "{room:?}");
}

#[test]
fn plain_sums_do_not_get_back_the_filters_half_of_delta() {
    let small = json!({"epsilon": 0.01, "delta": 1e-6});
    let small: [Cost; 1] = [serde_json::from_value(small).unwrap()];
    let mut sites = Sites::new(&[9; 2], under("renyi"));
    assert_eq!(debit_until_refused(&sites, &small, 0, 1), 1);
    sites.amend(under("basic"));
    // Of twenty deltas, ten are the filter's and one is spent.
    assert_eq!(debit_until_refused(&sites, &small, 1, 1), 1);
    sites.amend(under("renyi"));
    // Eight are left, and again half are the filter's.
    assert_eq!(debit_until_refused(&sites, &small, 2, 1), 1);
    sites.amend(under("basic"));
    assert_eq!(debit_until_refused(&sites, &small, 3, 100), 3);
}

#[test]
fn a_switch_that_is_undone_before_any_debit_changes_nothing() {
    let mut sites = Sites::new(&[9; 2], under("renyi"));
    assert_eq!(debit_until_refused(&sites, &gaussian(), 0, 30), 30);
    let before = sites.status("a")["budget"].take();
    sites.amend(under("basic"));
    assert_eq!(sites.spent(), [30.0, 0.0]);
    assert_eq!(debit_until_refused(&sites, &gaussian(), 1, 1), 0);
    sites.amend(under("renyi"));
    assert_eq!(sites.status("a")["budget"], before);
}

#[test]
fn debits_that_a_damaged_log_does_not_show_count_in_full() {
    let sites = Sites::new(&[9; 2], under("renyi"));
    assert_eq!(debit_until_refused(&sites, &gaussian(), 0, 30), 30);
    sites.execute(
        "a",
        "UPDATE log SET entry = 'damaged' WHERE entry ->> 'event' = 'study'",
    );
    assert_eq!(sites.spent(), [30.0, 0.0]);
}

#[test]
fn a_debit_keeps_its_accounting_when_it_is_taken_over_or_its_log_is_damaged() {
    let mut sites = two_sites(0..9, 0..9, under("basic"));
    sites.back_up("a");
    sites.release(&many_counts(20));
    sites.restore("a");
    sites.amend(under("renyi"));
    sites.release(&many_counts(21));
    sites.execute(
        "b",
        "UPDATE log SET entry = 'damaged' WHERE entry ->> 'event' = 'adopt'",
    );
    let [first, second] = ["a", "b"].map(|site| sites.status(site)["budget"].take());
    assert_eq!(first, second);
    let home = weft::home::Home::open(sites.path("a").as_ref()).unwrap();
    let ledger = home.ledger().unwrap();
    let accountings = ledger.iter().map(|entry| entry.cost.accounting);
    assert_eq!(
        json!(Vec::from_iter(accountings)),
        json!(["basic", "basic", "renyi", "renyi"])
    );
}
