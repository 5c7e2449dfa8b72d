//! Columns that are added to a snapshot, whose links stay.

use std::ops::Range;

use serde_json::{Value, json};

use crate::support::*;

/// By name it comes between the two columns that a has.
fn with_grade() -> Value {
    json!({"columns": {"grade": {"site": "a", "levels": ["low", "high"]}}})
}

fn grade(patient: usize) -> &'static str {
    ["low", "high"][pick(patient, "grade", 2) as usize]
}

/// At a, from a file whose other columns are not those that were frozen.
fn add_grades(sites: &Sites, patients: Range<usize>) -> Result<usize, String> {
    let rows = patients.map(|at| format!("p{at},F,20,{}\n", grade(at)));
    let file = format!("id,sex,age,grade\n{}", String::from_iter(rows));
    let loaded = sites.load("a", file, &["--add-columns"])?;
    Ok(loaded["not_in_file"].as_u64().unwrap() as usize)
}

/// At ε = 50 a count is off less than once in 10^20 draws.
fn linked_sites(count: usize) -> (Sites, Value) {
    let mut sites = Sites::new(&vec![60; count], json!({}));
    let columns = json!({
        "sex": {"site": "a", "levels": ["F", "M"]},
        "age": {"site": "a", "bounds": [20, 90]},
        "smoker": {"site": "b", "levels": ["no", "yes"]},
    });
    sites.amend(json!({"columns": columns, "privacy": {"link_epsilon": 5}}));
    for site in &sites.names {
        reload(&sites, site, 0..50);
    }
    let release = sites.release(&table_study());
    (sites, release)
}

#[test]
fn the_link_stays_with_the_frozen_patients_and_their_old_values() {
    for count in [2, 3] {
        let (mut sites, before) = linked_sites(count);
        sites.amend(with_grade());
        // Ten have left the hospital's records since, and ten have come.
        assert_eq!(add_grades(&sites, 10..60), Ok(10));

        let columns = json!([{"column": "grade", "missing": true}, "sex", "smoker"]);
        let after = sites.release(&json!({"statistics": [{"type": "table", "columns": columns}]}));
        let cell = |at: usize| {
            let grade = if at < 10 { "missing" } else { grade(at) };
            format!("{grade} {} {}", sex(at), smoker(at))
        };
        assert_counts(&sites.report(&after)[0], (0..50).map(cell));

        assert_eq!(sites.spent(), vec![5.0 + 2.0 * 50.0; count]);
        assert!(sites.logged("a", "relink").is_empty());
        assert_eq!(after["content"]["overlaps"], before["content"]["overlaps"]);
        assert_ne!(
            after["content"]["epochs"]["a"],
            before["content"]["epochs"]["a"]
        );
    }
}

#[test]
fn a_lost_link_is_made_again_for_its_old_debit_and_with_its_old_noise() {
    let (mut sites, before) = linked_sites(3);
    sites.amend(with_grade());
    add_grades(&sites, 0..50).unwrap();
    sites.execute_everywhere("DELETE FROM link; DELETE FROM openings");
    let after = sites.release(&table_study());
    assert_eq!(sites.logged("a", "relink").len(), 1);
    assert_eq!(sites.status("a")["budget"]["linkages"], 1);
    assert_eq!(after["content"]["overlaps"], before["content"]["overlaps"]);

    // The link that was just kept serves the next study.
    sites.release(&count_study());
    assert_eq!(sites.logged("a", "relink").len(), 1);
}

#[test]
fn other_values_after_a_restore_never_meet_the_same_noise() {
    let (mut sites, _) = linked_sites(2);
    sites.amend(with_grade());
    sites.back_up("a");
    add_grades(&sites, 0..50).unwrap();
    let first = sites.release(&table_study());
    sites.restore("a");
    add_grades(&sites, 1..50).unwrap();
    let second = sites.release(&table_study());
    assert_ne!(first["content"]["id"], second["content"]["id"]);
    assert_eq!(sites.status("b")["budget"]["linkages"], 1);
}

#[test]
fn anything_but_new_columns_of_the_same_patients_is_refused() {
    let mut sites = two_sites(0..50, 0..50, json!({}));
    let epoch = sites.status("a")["snapshot"]["epoch"].take();
    refused(add_grades(&sites, 0..50), &["columns already"]);
    sites.amend(with_grade());
    refused(
        add_grades(&sites, 26..76),
        &["lacks 26 of the snapshot's 50"],
    );
    for change in [
        json!({"columns": {"age": {"bounds": [20, 80]}}}),
        json!({"sites": {"a": {"capacity": 200}}}),
        json!({"ids": "caseless"}),
    ] {
        sites.adopt("a", &merged(&sites.charter, change)).unwrap();
        refused(
            add_grades(&sites, 0..50),
            &["more of \"a\" than new columns"],
        );
    }
    assert_eq!(sites.status("a")["snapshot"]["epoch"], epoch);
    sites.execute("a", "DELETE FROM snapshot");
    refused(add_grades(&sites, 0..50), &["no snapshot"]);
}
