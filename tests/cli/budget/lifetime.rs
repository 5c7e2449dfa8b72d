//! How long the totals last: the example's, and by the count that `plan` gives.

use serde_json::{Value, json};
use weft::home::{Debit, Home};
use weft_privacy::accounting::{Accounting, Balance, Charge, Cost, Privacy};
use weft_stats::study::{Plan, ResolvedStudy};
use weft_stats::syntax::parse;

use crate::support::*;

/// Three sites under the example's `[privacy]` and columns. The clinic is a, and the insurer b.
fn sites_of_example() -> Sites {
    let text = include_str!("../../../examples/charter.toml")
        .replace("\"clinic\"", "\"a\"")
        .replace("\"insurer\"", "\"b\"");
    let example = parse(&text).unwrap();
    let fields = json!({"privacy": example["privacy"], "columns": example["columns"]});
    Sites::new(&[5000; 3], fields)
}

fn cost_of(study: &Value, sites: &Sites) -> Cost {
    let charter = sites.parsed_charter();
    let study = ResolvedStudy::new(study, &charter).unwrap();
    Plan::new(&study, &charter).unwrap().cost(&study)
}

/// How many times site a can debit all of `costs`, each under a new identity. `run` tells these from earlier ones.
pub fn debit_until_refused(sites: &Sites, costs: &[Cost], run: u8, most: u8) -> usize {
    let home = Home::open(sites.path("a").as_ref()).unwrap();
    let charter = home.charter().unwrap();
    let is_paid = |&time: &u8| {
        let debit = |(cost, at): (&Cost, u8)| {
            let id = weft_protocols::random::hash("test debit", &[&[run, time, at]]);
            Debit::new(id, cost.clone(), "{}")
        };
        let debits = Vec::from_iter(costs.iter().zip(0..).map(debit));
        let outcome = home.debit("test", &debits, &charter);
        let is_exhausted =
            |error: &weft::error::Error| error.code == weft::error::Code::BudgetExhausted;
        assert!(outcome.as_ref().err().is_none_or(is_exhausted));
        outcome.is_ok()
    };
    (0..most).take_while(is_paid).count()
}

fn ledgers() -> Vec<Value> {
    serde_json::from_str(include_str!("../../../testvectors/ledgers.json")).unwrap()
}

#[test]
fn the_examples_totals_last_twelve_months_and_no_longer_than_dp_accounting_allows() {
    let sites = sites_of_example();
    let table =
        json!({"epsilon": 0.25, "statistics": [{"type": "table", "columns": ["plan", "health"]}]});
    let model = parse(include_str!("../../../examples/model.toml")).unwrap();
    let model = cost_of(&model, &sites);
    assert_eq!(model.epsilon.to_f64(), 1.0);
    let linkage = sites.parsed_charter().privacy().unwrap().link_cost();
    let month = [linkage, cost_of(&table, &sites), model.clone(), model];
    let months = debit_until_refused(&sites, &month, 0, 100);
    let most = ledgers()[0]["most_by_renyi"].as_u64().unwrap() as usize;
    assert!((12..=most).contains(&months), "{months} of {most}");
}

#[test]
fn every_kind_of_cost_gets_nearly_what_dp_accounting_allows_and_never_more() {
    for case in ledgers() {
        let privacy: Privacy = serde_json::from_value(case["privacy"].clone()).unwrap();
        let [earlier, each]: [Vec<Cost>; 2] =
            ["earlier", "each"].map(|key| serde_json::from_value(case[key].clone()).unwrap());
        let accounting = Accounting::Basic;
        let earlier = Vec::from_iter(earlier.into_iter().map(|cost| Charge { cost, accounting }));
        let balance = Balance::new(&privacy, &earlier);
        let room = balance.room_for(&each);

        let [by_renyi, by_any] =
            ["most_by_renyi", "most_by_any"].map(|key| case[key].as_u64().unwrap() as usize);
        assert!(room <= by_renyi.min(by_any), "{room} in {case}");
        assert!(room >= by_renyi * 97 / 100, "{room} in {case}");
        let after = |times: usize| balance.after(&vec![each.clone(); times].concat());
        assert!(after(room).fits() && !after(room + 1).fits(), "{case}");
    }
}

#[test]
fn a_linkage_is_run_for_the_delta_that_it_is_charged() {
    let slots = |accounting: &str, delta: f64| {
        let privacy =
            json!({"epsilon": 1, "delta": delta, "total_epsilon": 10, "accounting": accounting});
        let charter = Sites::new(&[10; 3], json!({"privacy": privacy})).parsed_charter();
        let charged = charter.privacy().unwrap().link_cost().delta.to_f64();
        let dummies = weft_stats::linkage::LinkPlan::dummies(&charter).unwrap();
        (charged, dummies.linkage().slots())
    };
    // The scale is 8, and b is 26 or 36. So B = ⌈8·b·ln 2⌉ is 145 or 200, and there are 10·B dummies.
    assert_eq!(slots("basic", 1e-6), (1e-6, 30 + 1450));
    assert_eq!(slots("renyi", 1e-6), (1e-9, 30 + 2000));
}

#[test]
fn plan_counts_the_studies_that_a_site_will_pay_for() {
    for (accounting, study) in [
        ("basic", many_counts(20)),
        ("renyi", many_counts(20)),
        ("renyi", count_study()),
    ] {
        let privacy = json!({"epsilon": 1, "total_epsilon": 5, "total_delta": 2e-5, "accounting": accounting});
        let new_sites = || two_sites(0..9, 0..9, json!({"privacy": privacy}));
        let sites = new_sites();
        let plan = sites.plan(&study).unwrap();
        let costs = [
            sites.parsed_charter().privacy().unwrap().link_cost(),
            cost_of(&study, &sites),
        ];

        assert_eq!(debit_until_refused(&sites, &costs[..1], 0, 1), 1);
        let linked_once = debit_until_refused(&sites, &costs[1..], 1, 100);
        let relinking = debit_until_refused(&new_sites(), &costs, 0, 100);
        assert!(linked_once > relinking && relinking > 0);
        assert_eq!(plan["studies_allowed"], linked_once);
        assert_eq!(plan["studies_allowed_relinking"], relinking);
    }
}

#[test]
fn plan_counts_no_study_beyond_the_totals_nor_more_than_a_ledger_holds() {
    let counts = |total_epsilon: f64| {
        let privacy = json!({"epsilon": 1, "total_epsilon": total_epsilon, "total_delta": 0.5});
        let plan = Sites::new(&[9; 2], json!({"privacy": privacy}))
            .plan(&count_study())
            .unwrap();
        ["studies_allowed", "studies_allowed_relinking"].map(|key| plan[key].as_u64().unwrap())
    };
    assert_eq!(counts(0.0), [0, 0]);
    assert_eq!(counts(1.49), [0, 0]);
    assert_eq!(counts(1.5), [1, 1]);
    assert_eq!(counts(1e30), [9999, 5000]);
}
