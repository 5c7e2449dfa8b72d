//! The Rényi filter, at a site and against dp-accounting.

use serde_json::{Value, json};
use weft::home::Debit;
use weft_privacy::accounting::{Balance, Cost, Privacy};
use weft_privacy::decimal::Decimal;

use crate::support::*;

fn renyi(totals: Value) -> Privacy {
    let each = json!({"epsilon": 1, "delta": 1e-6, "accounting": "renyi"});
    serde_json::from_value(merged(&each, totals)).unwrap()
}

/// Of so many equal Gaussian releases, whose fields `fields` replaces.
fn costs(count: usize, fields: Value) -> Vec<Cost> {
    let usual = json!({"epsilon": 1, "delta": 1e-6, "rho": 0.024, "distance_bits": 64});
    vec![serde_json::from_value(merged(&usual, fields)).unwrap(); count]
}

fn fits(privacy: &Privacy, costs: &[Cost]) -> bool {
    let (_, fits) = privacy.account(costs);
    fits
}

fn spent_epsilon(privacy: &Privacy, costs: &[Cost]) -> Decimal {
    let (spent, _) = privacy.account(costs);
    spent.epsilon
}

fn releases_until_refused(accounting: &str) -> usize {
    let privacy =
        json!({"epsilon": 1, "total_epsilon": 3, "total_delta": 1e-5, "accounting": accounting});
    let sites = two_sites(0..9, 0..9, json!({"privacy": privacy}));
    let run = |number: usize| sites.study(&many_counts(20 + number));
    let released = (0..).take_while(|&number| run(number).is_ok()).count();
    refused(run(released), &["budget_exhausted"]);
    for spent in sites.spent() {
        assert!((2.5..=3.0).contains(&spent), "{spent}");
    }
    released
}

#[test]
fn it_allows_more_releases_and_still_ends() {
    // The first case of testvectors/accounting.json has room for six at ρ = 0.024, and these have 0.028.
    assert_eq!(releases_until_refused("basic"), 2);
    assert_eq!(releases_until_refused("renyi"), 5);
}

#[test]
fn each_figure_of_a_refusal_is_over_the_total_that_it_is_set_against() {
    let privacy = renyi(json!({"total_epsilon": 3, "total_delta": 1e-5}));
    let costs = |count: usize| costs(count, json!({}));
    let too_many = (0..).find(|&count| !fits(&privacy, &costs(count))).unwrap();
    let before = costs(too_many - 1);
    let message = Balance::new(&privacy, &[])
        .after(&before)
        .shortfall(&costs(1));
    let first_number = |text: &str| text.split(' ').next().unwrap().parse().unwrap();
    let figures = message.split("bring it to ").skip(1).map(first_number);
    let figures: Vec<f64> = figures.collect();
    assert_eq!(figures.len(), 2, "{message}");
    assert!(figures.iter().all(|&epsilon| epsilon > 3.0), "{message}");
    let start = format!(
        "has spent epsilon {} of 3",
        spent_epsilon(&privacy, &before)
    );
    assert!(message.starts_with(&start), "{message}");
}

#[test]
fn it_is_never_looser_than_dp_accounting_and_nearly_as_tight() {
    let cases = parse_json(include_str!("../../../testvectors/accounting.json"));
    for case in cases.as_array().unwrap() {
        let privacy = renyi(json!({
            "total_epsilon": case["total_epsilon"],
            "total_delta": case["total_delta"],
        }));
        let release = json!({
            "epsilon": case["epsilon"],
            "rho": case["rho"],
            "distance_bits": privacy.distance_bits(&privacy.epsilon),
        });
        let with_linkage = |count: usize| {
            let mut costs = costs(count, release.clone());
            costs.push(Debit::for_linkage([0; 32], &privacy).cost);
            costs
        };
        let most = case["most"].as_u64().unwrap() as usize;
        assert!(!fits(&privacy, &with_linkage(most + 1)), "{case}");
        assert!(fits(&privacy, &with_linkage(most * 97 / 100)), "{case}");
        let at_half = spent_epsilon(&privacy, &with_linkage(most / 2)).to_f64();
        let expected = case["spent_at_half"].as_f64().unwrap();
        assert!(at_half >= expected - 1e-6, "{case}");
    }
}

#[test]
fn it_charges_noise_that_was_drawn_for_a_smaller_total_in_full() {
    let privacy = renyi(json!({"total_epsilon": 60, "total_delta": 1e-2}));
    assert!(!fits(&privacy, &costs(500, json!({"distance_bits": 64}))));
    assert!(fits(&privacy, &costs(500, json!({"distance_bits": 140}))));
}
