//! What an analyst could read from timing every call: each turn's CPU on data that differs as much as it can.

use nix::sys::resource::UsageWho::RUSAGE_CHILDREN;
use serde_json::{Value, json};

use crate::figures::Figures;
use crate::relayed::anew;
use crate::support::{Sites, pick};
use crate::usage::measure;

const CAPACITY: usize = 10_000;
const FEW_PATIENTS: usize = 100;
const NUMBERS: usize = 10;
/// Each turn counts with its least time, which leaves out what else the machine was doing.
const RUNS: u32 = 5;
/// The levels of the column `passes`, by whom a filter on it lets through.
const EVERYONE: u8 = 1;
const NOBODY: u8 = 0;

fn numbers() -> Vec<String> {
    (0..NUMBERS).map(|at| format!("x{at}")).collect()
}

fn file_of_a(patients: usize) -> String {
    let mut file = format!("id,passes,{}\n", numbers().join(","));
    for patient in 0..patients {
        file += &format!("p{patient},{EVERYONE}");
        for at in 0..NUMBERS {
            file += &format!(",{}", pick(NUMBERS * patient + at, "x", 101));
        }
        file.push('\n');
    }
    file
}

fn file_of_b() -> String {
    let rows = (0..CAPACITY).map(|patient| format!("p{patient},{}\n", pick(patient, "y", 2)));
    format!("id,y\n{}", String::from_iter(rows))
}

fn linked_sites(patients_at_a: usize) -> Sites {
    let mut columns = json!({
        "y": {"site": "b", "levels": [0, 1]},
        "passes": {"site": "a", "levels": [NOBODY, EVERYONE]},
    });
    for name in numbers() {
        columns[name] = json!({"site": "a", "bounds": [0, 100]});
    }
    let charter = json!({"columns": columns, "privacy": {"epsilon": 1}});
    let sites = Sites::new(&[CAPACITY; 2], charter);
    sites.load("a", file_of_a(patients_at_a), &[]).unwrap();
    sites.load("b", file_of_b(), &[]).unwrap();
    sites.study(&json!({"link": true})).unwrap();
    sites
}

/// The seconds of CPU of every call of a study, in order.
fn time_calls(sites: &Sites, study: &Value) -> Vec<f64> {
    let mut seconds = Vec::new();
    let timed = |site: &str, request: &Value| {
        let call = measure(RUSAGE_CHILDREN, || sites.call(site, "step", request));
        seconds.push(call.cpu);
        call.value
    };
    sites.study_through(study, timed).unwrap();
    seconds
}

fn least_times(sites: &Sites, statistic: &Value, passes: u8) -> Vec<f64> {
    let study = json!({"where": [{"column": "passes", "in": [passes]}], "statistics": [statistic]});
    let least = |a: Vec<f64>, b: Vec<f64>| a.iter().zip(b).map(|(a, b)| a.min(b)).collect();
    let runs = (0..RUNS).map(|run| time_calls(sites, &anew(&study, run)));
    runs.reduce(least).unwrap()
}

/// In microseconds a patient.
fn widest_gap(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    let gaps = a.iter().zip(b).map(|(a, b)| (a - b).abs());
    gaps.fold(0.0, f64::max) * 1e6 / CAPACITY as f64
}

pub fn run(figures: &mut Figures) {
    let full = linked_sites(CAPACITY);
    let nearly_empty = linked_sites(FEW_PATIENTS);
    let statistics = [
        (
            "Moments of 10 columns at one site",
            json!({"type": "moments", "columns": numbers()}),
        ),
        (
            "Moments by a level of the other site",
            json!({"type": "moments", "columns": ["x0", "x1"], "by": "y"}),
        ),
        (
            "A logistic model",
            json!({"type": "regression", "family": "logistic", "outcome": "y", "terms": ["x0"]}),
        ),
    ];
    figures.table(&[
        "The turn whose CPU differs most, µs a patient, at a capacity of 10,000",
        "Everyone passes `where`, or nobody",
        "A site has 10,000 patients, or 100",
    ]);
    for (name, statistic) in &statistics {
        let usual = least_times(&full, statistic, EVERYONE);
        let by_filter = widest_gap(&usual, &least_times(&full, statistic, NOBODY));
        let by_size = widest_gap(&usual, &least_times(&nearly_empty, statistic, EVERYONE));
        figures.row(json!([name, by_filter, by_size]));
    }
}
