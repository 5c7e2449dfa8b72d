//! Random sums of random rows.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use weft_protocols::ring::Ring;
use weft_protocols::sums::{Batch, Factor, Function, Joint, Plan, Product, SiteFactor};

use super::case::{
    BOUND, Case, INDEX_BITS, LEVEL, PRESENT, X, Y, bytes_of, results_of, site_factor,
};
use crate::seeded;

/// Few enough that products often begin alike. It has one factor for each of some sites.
fn any_factors(sites: usize) -> impl Strategy<Value = Vec<SiteFactor>> {
    let gate = select(vec![(LEVEL, 0), (LEVEL, 2), (PRESENT, 1), (PRESENT, 1)]);
    let gate = (gate, prop::bool::weighted(0.9));
    let fields = select(vec![vec![], vec![], vec![X], vec![X, Y]]);
    let offset = select(vec![0, 0, 0, 7]);
    let chosen = subsequence(Vec::from_iter(0..sites), 1..=sites).prop_shuffle();
    (chosen, prop::collection::vec((gate, fields, offset), sites)).prop_map(|(sites, parts)| {
        let both = sites.into_iter().zip(parts);
        both.map(|(site, (((gate, key), is_gated), fields, offset))| {
            let mut factor = site_factor(site, gate, key, &fields, offset);
            factor.gate = factor.gate.filter(|_| is_gated);
            factor
        })
        .collect()
    })
}

fn any_joint(sites: usize) -> impl Strategy<Value = Joint> {
    let range = (-300..300i64, 0..300i64).prop_map(|(start, length)| [start, start + length]);
    let within = prop::collection::vec(range, 1..4).prop_map(Function::Within);
    let read = (0..6usize, prop::collection::vec(1..7usize, 1..3)).prop_map(|(shift, widths)| {
        Function::Read {
            shift,
            index_bits: INDEX_BITS,
            widths,
        }
    });
    let of_sum = (any_factors(sites), prop_oneof![within, read])
        .prop_map(|(terms, function)| Joint { terms, function });
    let keys = subsequence(vec![-6, 0, 1, 5], 1..4);
    let selection = (any_factors(sites), any_factors(sites), keys).prop_map(|(a, b, keys)| Joint {
        terms: vec![a[0].clone(), b[0].clone()],
        function: Function::Select(keys),
    });
    prop_oneof![2 => of_sum, 1 => selection]
}

fn any_batch(sites: usize, results: Vec<Factor>) -> impl Strategy<Value = Batch> {
    let most_results = results.len().min(2);
    let parts = (
        -9..9i64,
        any_factors(sites),
        subsequence(results, 0..=most_results),
    );
    let product = parts.prop_map(|(times, factors, results)| Product {
        times,
        factors: results
            .into_iter()
            .chain(factors.into_iter().map(Factor::Site))
            .collect(),
    });
    let sums = prop::collection::vec(prop::collection::vec(product, 0..4), 1..6);
    (15..=64usize, sums).prop_map(|(bits, sums)| Batch {
        ring: Ring::new(bits),
        sums,
    })
}

fn any_case() -> impl Strategy<Value = Case> {
    let with_joints = (2..=5usize).prop_flat_map(|sites| {
        (
            Just(sites),
            1..80usize,
            prop::collection::vec(any_joint(sites), 0..3),
        )
    });
    with_joints.prop_flat_map(|(sites, slots, joints)| {
        let rows = prop::collection::vec(
            prop::collection::vec([-1..=2, 0..=1, -BOUND..=BOUND, -BOUND..=BOUND], slots),
            sites,
        );
        let batches = prop::collection::vec(any_batch(sites, results_of(&joints)), 1..4);
        (rows, Just(joints), batches)
            .prop_map(|(rows, joints, batches)| Case::new(rows, joints, batches))
    })
}

/// With one of the pair as its anchor, in under a third of the slots.
fn any_anchored_case() -> impl Strategy<Value = Case> {
    let cases = any_case().prop_filter("too few slots", |case| case.sums.table.slots > 3);
    cases.prop_flat_map(|case| {
        let slots = case.sums.table.slots;
        let own = subsequence(Vec::from_iter(0..slots as u32), 1..slots.div_ceil(3));
        (0..2usize, own.prop_shuffle())
            .prop_map(move |(site, own)| case.clone().anchored(site, own))
    })
}

/// Only the rows of one site are left.
fn at_one_site(mut case: Case, site: usize) -> Case {
    let sums = case.sums.batches.iter_mut().flat_map(|it| &mut it.sums);
    for Product { factors, .. } in sums.flatten() {
        let mut is_first = true;
        factors.retain_mut(|factor| match factor {
            Factor::Site(factor) => {
                factor.site = site;
                std::mem::take(&mut is_first)
            }
            Factor::Joint { .. } => true,
        });
    }
    for term in case.sums.joints.iter_mut().flat_map(|it| &mut it.terms) {
        term.site = site;
    }
    for (other, fields) in case.sums.table.fields.iter_mut().enumerate() {
        fields.retain(|_| other == site);
    }
    case
}

proptest! {
    #![proptest_config(seeded::cases(40))]

    #[test]
    fn the_clear_sums_are_those_of_the_definition(case in any_case()) {
        prop_assert_eq!(case.in_the_clear(), case.by_plain_arithmetic());
    }

    #[test]
    fn every_engine_gives_the_clear_sums(case in any_case(), frame in 3000..100_000usize) {
        case.check_every_engine(frame);
        case.check_on_stocked_transfers(frame);
    }

    #[test]
    fn a_join_gives_the_clear_sums(case in any_anchored_case(), frame in 3000..100_000usize) {
        let join = case.plans().pop().unwrap();
        prop_assert_eq!(join.engine().anchor(), Some(case.sums.table.anchors[0].site));
        case.check_on_stocked(&join, frame);
    }

    #[test]
    fn one_site_alone_sends_nothing_for_a_slot(case in any_case(), site in 0..5usize) {
        let site = site % case.rows.len();
        let case = at_one_site(case, site);
        case.check_every_engine(100_000);
        let plan = Plan::new(&case.sums);
        let dealt = if site < 2 { 0 } else { 32 + 8 * case.sums.count() };
        prop_assert!(case.sums.joints.is_empty() || bytes_of(&plan) <= dealt);
    }
}
