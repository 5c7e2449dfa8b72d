//! Invented patients, numbered from 0, at two sites; and studies of them.

use std::ops::Range;

use serde_json::{Value, json};
use weft_protocols::random::hash;

use super::asserts::assert_counts;
use super::json::merged;
use super::sites::Sites;

/// The most at which the default `link_epsilon` calls no overlap missing is 111.
const LEAST_CAPACITY: usize = 110;

/// A seeded number below `bound`, for each patient and purpose.
pub fn pick(patient: usize, purpose: &str, bound: u64) -> u64 {
    u64::from_le_bytes(hash(purpose, &[&patient.to_le_bytes()])) % bound
}

pub fn sex(patient: usize) -> &'static str {
    ["F", "M"][pick(patient, "sex", 2) as usize]
}

pub fn smoker(patient: usize) -> &'static str {
    ["no", "yes"][pick(patient, "smoker", 2) as usize]
}

pub fn age(patient: usize) -> f64 {
    20.0 + pick(patient, "age", 71) as f64
}

pub fn bmi(patient: usize) -> f64 {
    16.0 + age(patient) / 8.0 + pick(patient, "bmi", 64) as f64 / 4.0
}

/// Two sites: a has each patient's sex and age, and b their smoking and BMI.
pub fn two_sites(at_a: Range<usize>, at_b: Range<usize>, fields: Value) -> Sites {
    let columns = json!({
        "sex": {"site": "a", "levels": ["F", "M"]},
        "age": {"site": "a", "bounds": [20, 90]},
        "smoker": {"site": "b", "levels": ["no", "yes"]},
        "bmi": {"site": "b", "bounds": [15, 45]},
    });
    let capacities = [&at_a, &at_b].map(|patients| patients.len().max(LEAST_CAPACITY));
    let sites = Sites::new(&capacities, merged(&json!({"columns": columns}), fields));
    reload(&sites, "a", at_a);
    reload(&sites, "b", at_b);
    sites
}

/// For [`two_sites`]: a charter under which a study takes little time.
pub fn small_charter(fields: Value) -> Value {
    let small = json!({
        "sites": {"a": {"capacity": 16}, "b": {"capacity": 16}},
        "privacy": {"link_epsilon": 50, "total_epsilon": 1e5},
    });
    merged(&small, fields)
}

/// A file for one of [`two_sites`], or for a site with no columns.
pub fn file_of(site: &str, patients: Range<usize>) -> String {
    if site == "a" {
        let rows = patients.map(|at| format!("p{at},{},{}\n", sex(at), age(at)));
        format!("id,sex,age\n{}", String::from_iter(rows))
    } else {
        let rows = patients.map(|at| format!("p{at},{},{}\n", smoker(at), bmi(at)));
        format!("id,smoker,bmi\n{}", String::from_iter(rows.rev()))
    }
}

pub fn reload(sites: &Sites, site: &str, patients: Range<usize>) {
    sites.load(site, file_of(site, patients), &[]).unwrap();
}

pub fn count_study() -> Value {
    json!({"statistics": [{"type": "count"}]})
}

pub fn table_study() -> Value {
    json!({"statistics": [{"type": "table", "columns": ["sex", "smoker"]}]})
}

/// Tables of one cell that share no sum.
pub fn many_counts(count: usize) -> Value {
    let table =
        |at: usize| json!({"type": "table", "columns": [{"column": "age", "breaks": [at, 99]}]});
    json!({"statistics": Vec::from_iter((0..count).map(table))})
}

/// Asserts that a release of [`table_study`] counts exactly these patients.
#[track_caller]
pub fn assert_pooled(sites: &Sites, release: &Value, patients: Range<usize>) {
    let cells = patients.map(|at| format!("{} {}", sex(at), smoker(at)));
    assert_counts(&sites.report(release)[0], cells);
}
