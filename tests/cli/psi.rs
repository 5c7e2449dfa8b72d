use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};

use crate::support::*;

fn cohorts(sites: &Sites) -> Value {
    let ids = |at: usize| {
        (5 * at..60)
            .rev()
            .filter(|id| id % 9 != at)
            .map(|id| format!("é{id}"))
            .collect::<Vec<_>>()
    };
    sites
        .names
        .iter()
        .enumerate()
        .map(|(at, name)| (name.clone(), json!({"ids": ids(at)})))
        .collect::<serde_json::Map<_, _>>()
        .into()
}

#[test]
fn every_site_gets_the_common_ids_in_one_order() {
    for count in [2, 3, 5] {
        let sites = Sites::new(&vec![64; count], json!({"privacy": null, "ids": null}));
        let inputs = cohorts(&sites);
        let outcome = sites
            .session("psi", &json!({"purpose": "test"}), &inputs)
            .unwrap();
        let found = |site: &String| -> Vec<String> {
            outcome.results[site]["rows"]
                .as_array()
                .unwrap()
                .iter()
                .map(|row| {
                    inputs[site]["ids"][row.as_u64().unwrap() as usize]
                        .as_str()
                        .unwrap()
                        .into()
                })
                .collect()
        };
        assert!(
            sites
                .names
                .iter()
                .all(|site| found(site) == found(&sites.names[0]))
        );
        let wanted: BTreeSet<String> = (5 * (count - 1)..60)
            .filter(|id| id % 9 >= count)
            .map(|id| format!("é{id}"))
            .collect();
        assert_eq!(
            (
                found(&sites.names[0]).len(),
                BTreeSet::from_iter(found(&sites.names[0]))
            ),
            (wanted.len(), wanted)
        );
    }
}

#[test]
fn slots_align_ids_without_saying_which_match() {
    assert!(size_of_aligned_table(&[64; 3]) > 3 * 64);
}

#[test]
fn two_sites_have_a_slot_for_each_record_and_no_more() {
    assert_eq!(size_of_aligned_table(&[70, 64]), 134);
}

/// Checks that one id has one slot, and that no two share it.
fn size_of_aligned_table(capacities: &[usize]) -> u64 {
    let sites = Sites::new(capacities, json!({"privacy": null}));
    let inputs = cohorts(&sites);
    let job = json!({"purpose": "test", "reveal": "slots"});
    let outcome = sites.session("psi", &job, &inputs).unwrap();
    let mut slot_of = HashMap::new();
    for (site, result) in &outcome.results {
        let ids = inputs[site]["ids"].as_array().unwrap();
        let slots = result["slots"].as_array().unwrap();
        assert!(ids.len() == slots.len() && result["size"] == outcome.results["a"]["size"]);
        for (id, slot) in ids.iter().zip(slots) {
            assert!(
                *slot_of.entry(id).or_insert(slot.as_u64()) == slot.as_u64()
                    && slot.as_u64() < result["size"].as_u64()
            );
        }
    }
    assert_eq!(
        slot_of.values().collect::<BTreeSet<_>>().len(),
        slot_of.len()
    );
    outcome.results["a"]["size"].as_u64().unwrap()
}

#[test]
fn each_linkage_for_slots_is_charged_and_a_plain_intersection_is_not() {
    let sites = Sites::new(&[64; 2], json!({"privacy": {"total_epsilon": 1}}));
    let run = |reveal: &str| {
        sites.session(
            "psi",
            &json!({"purpose": "test", "reveal": reveal}),
            &cohorts(&sites),
        )
    };
    ["slots", "rows", "slots", "rows"]
        .into_iter()
        .for_each(|reveal| drop(run(reveal).unwrap()));
    refused(run("slots"), &["budget_exhausted"]);
    assert_eq!(sites.spent(), [1.0; 2]);
}

#[test]
fn ids_follow_the_charter_and_bad_ones_are_refused_by_position() {
    let sites = Sites::new(&[4, 4], json!({"ids": "integer"}));
    let job = json!({"purpose": "test"});
    let run =
        |ids: Value| sites.session("psi", &job, &json!({"a": {"ids": ids}, "b": {"ids": "7"}}));
    assert_eq!(
        run(json!([1e5, "007"])).unwrap().results["a"],
        json!({"rows": [1]})
    );
    assert_eq!(run(json!([])).unwrap().common(), json!({"rows": []}));
    refused(
        run(json!(["1", "7", "2", "7.0"])),
        &["bad_request", "ids[1] and ids[3]"],
    );
    refused(run(json!(["1", "NA"])), &["bad_request", "ids[1]"]);
    refused(run(json!([null])), &["bad_request", "ids[0]"]);
    refused(run(json!([9007199254740993u64])), &["bad_request", "2^53"]);
    refused(
        run(json!([1.23456789012346e15])),
        &["bad_request", "in full"],
    );
    refused(run(json!([1, 2, 3, 4, 5])), &["too_large", "capacity"]);
}
