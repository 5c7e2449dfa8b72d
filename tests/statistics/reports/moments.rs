//! Moments where values are missing, or are small against the noise or the rounding.

use serde_json::{Value, json};

use crate::clear::{Clear, Person, ask, charter};
use crate::sensitivity::TOLERANCE;

fn columns(high: f64) -> Value {
    let number = |site: &str| json!({"site": site, "bounds": [0, high]});
    json!({"columns": {"g": {"site": "a", "levels": [0, 1]}, "x": number("a"), "y": number("b"), "z": number("b")}})
}

fn person([g, x, y, z]: [f64; 4]) -> Person {
    Person {
        id: 0,
        records: vec![Some(vec![g, x]), Some(vec![y, z])],
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn covariance(x: &[f64], y: &[f64]) -> f64 {
    let [of_x, of_y] = [mean(x), mean(y)];
    x.iter()
        .zip(y)
        .map(|(x, y)| (x - of_x) * (y - of_y))
        .sum::<f64>()
        / (x.len() - 1) as f64
}

fn correlation(x: &[f64], y: &[f64]) -> f64 {
    covariance(x, y) / (covariance(x, x) * covariance(y, y)).sqrt()
}

fn covers(row: &Value, truth: f64) -> bool {
    let [low, high] = ["low", "high"].map(|end| row[end].as_f64().unwrap());
    (low..=high).contains(&truth)
}

fn assert_covers(row: &Value, truth: f64) {
    assert!(covers(row, truth), "{row} misses {truth}");
}

#[test]
fn a_mean_is_over_all_who_have_its_column_and_a_correlation_over_complete_cases() {
    // Those with a high x lack y, and some with a high y lack x. In the second group nobody has both.
    let patient = |at: usize| {
        let x = (at % 100) as f64;
        let y = (at % 100 / 2 + at % 37) as f64;
        match at {
            0..3000 if x >= 60.0 => [0.0, x, f64::NAN, 0.0],
            0..3000 if y >= 55.0 => [0.0, f64::NAN, y, 0.0],
            0..3000 => [0.0, x, y, 0.0],
            3000..3500 => [1.0, x, f64::NAN, 0.0],
            _ => [1.0, f64::NAN, y, 0.0],
        }
    };
    let patients: Vec<[f64; 4]> = (0..4000).map(patient).collect();
    let people: Vec<Person> = patients.iter().copied().map(person).collect();
    let statistic = json!({"type": "moments", "columns": ["x", "y"], "by": "g"});
    let rows = ask(
        &charter(&[4000; 2], columns(100.0)),
        &people,
        100.0,
        &statistic,
    );
    let assert_near = |key: String, wanted: f64, within: f64| {
        let row = &rows[&key];
        assert!(
            (row["estimate"].as_f64().unwrap() - wanted).abs() <= within,
            "{row} for {wanted}"
        );
    };
    let having = |group: f64, needed: &[usize], column: usize| -> Vec<f64> {
        let has = |patient: &&[f64; 4]| {
            patient[0] == group && needed.iter().all(|&at| !patient[at].is_nan())
        };
        patients
            .iter()
            .filter(has)
            .map(|patient| patient[column])
            .collect()
    };
    for (group, name, column) in [(0.0, "x", 1), (0.0, "y", 2), (1.0, "x", 1), (1.0, "y", 2)] {
        let values = having(group, &[column], column);
        assert_near(format!("n {name} {group}"), values.len() as f64, 1.0);
        assert_near(format!("mean {name} {group}"), mean(&values), 0.05);
        assert_near(
            format!("var {name} {group}"),
            covariance(&values, &values),
            3.0,
        );
    }
    let [x, y] = [1, 2].map(|column| having(0.0, &[1, 2], column));
    assert_near("n 0".into(), x.len() as f64, 1.0);
    assert_near("cor x y 0".into(), correlation(&x, &y), 0.005);
    assert!(rows["cor x y 1"]["estimate"].is_null());
}

#[test]
fn a_variance_that_noise_or_rounding_hides_has_an_interval_and_no_estimate() {
    let statistic = json!({"type": "moments", "columns": ["x"]});
    for (high, epsilon) in [(2500.0, 1.0), (250_000.0, 100.0)] {
        let people: Vec<Person> = (0..2000)
            .map(|at| person([0.0, f64::from(at % 2 * 25), 0.0, 0.0]))
            .collect();
        let charter = charter(&[2000; 2], columns(high));
        let clear = Clear::new(
            &charter,
            &json!({"epsilon": epsilon, "statistics": [statistic]}),
        );
        let variance = |seed| {
            clear.report(&Vec::from_iter(&people), seed, &Default::default())[0]["var x"].clone()
        };
        let (withheld, given): (Vec<Value>, Vec<Value>) = (0..20)
            .map(variance)
            .partition(|row| row["estimate"].is_null());
        // One in forty is over its noise margin by chance.
        assert!(
            given.len() <= 2 && given.iter().all(|row| row["estimate"] != 0.0),
            "{given:?}"
        );
        let covers = |row: &&Value| {
            row["low"] == 0.0 && row["high"].as_f64() > Some(156.3) && row["note"].is_string()
        };
        assert!(withheld.iter().filter(covers).count() >= 18, "{withheld:?}");
    }
}

/// One step of the rounding is 1 within these bounds.
const STEPS: f64 = 4094.0;
/// So many that sampling and noise are small against the rounding.
const MANY: usize = 200_000;

#[test]
fn a_difference_of_means_allows_for_rounding_in_opposite_directions() {
    let patient = |at: usize| {
        if at.is_multiple_of(2) {
            [0.0, 2046.51, 0.0, 0.0]
        } else {
            [1.0, 2047.49, 0.0, 0.0]
        }
    };
    let people: Vec<Person> = (0..MANY).map(patient).map(person).collect();
    let statistic = json!({"type": "moments", "columns": ["x"], "by": "g"});
    let rows = ask(
        &charter(&[MANY; 2], columns(STEPS)),
        &people,
        100.0,
        &statistic,
    );
    assert_covers(&rows["mean x 0"], 2046.51);
    assert_covers(&rows["mean_difference x 1"], 0.98);
}

#[test]
fn correlations_and_components_allow_for_rounding() {
    // Rounded, the three columns are unrelated but for x and z. What rounding takes from x and z follows y.
    let patient = |at: usize| {
        let [a, b, c] = [0, 1, 2].map(|bit| if at >> bit & 1 == 1 { 1.0 } else { -1.0 });
        [
            0.0,
            2047.0 + 12.0 * a + 0.49 * b,
            2047.0 + 12.0 * b + 0.49 * a,
            2047.0 + 12.0 * (a + c) + 0.49 * b,
        ]
    };
    let patients: Vec<[f64; 4]> = (0..MANY).map(patient).collect();
    let people: Vec<Person> = patients.iter().copied().map(person).collect();
    let statistic = json!({"type": "moments", "columns": ["x", "y", "z"]});
    let rows = ask(
        &charter(&[MANY; 2], columns(STEPS)),
        &people,
        100.0,
        &statistic,
    );
    let [x, y] =
        [1, 2].map(|column| Vec::from_iter(patients.iter().map(|patient| patient[column])));
    assert_covers(&rows["cor x y"], correlation(&x, &y));
    // `eigen(cor(cbind(x, y, z)))` in R.
    assert_covers(&rows["loading 1 y"], 0.1353);
}

/// The share of a study's claim that is lost between a patient and the same one with only some sites' records.
fn loss(clear: &Clear, patient: &Person, keeps: [bool; 2]) -> f64 {
    let mut neighbour = patient.clone();
    for (record, is_kept) in neighbour.records.iter_mut().zip(keeps) {
        record.take_if(|_| !is_kept);
    }
    let sums = clear.exact(0, &[], &[&[patient], &[&neighbour]]);
    let noises = clear.noises();
    let of_sum = |at: usize| clear.loss(sums[0][at] - sums[1][at], noises[at]);
    (0..noises.len()).map(of_sum).sum::<f64>() / clear.claim()
}

#[test]
fn complete_and_incomplete_patients_each_get_the_whole_budget_and_no_more() {
    let charter = charter(&[100; 2], columns(100.0));
    let moments = |columns: Value| json!({"type": "moments", "columns": columns});
    let log_of_x = json!({"column": "x", "transform": "log1p"});
    let studies = [
        json!([moments(json!(["x", "y"]))]),
        json!([moments(json!(["x", "y", "z"]))]),
        json!([moments(json!(["x", "y"])), moments(json!([log_of_x, "y"]))]),
    ];
    // The bits of `gaps` say which of x, y and z are missing. The others are at their bound.
    let patient = |gaps: u8| {
        let [x, y, z] = [1, 2, 4].map(|bit| if gaps & bit == 0 { 100.0 } else { f64::NAN });
        person([0.0, x, y, z])
    };
    for statistics in studies {
        for (epsilon, population) in [(0.1, "ab"), (20.0, "ab"), (0.1, "a"), (20.0, "a")] {
            let sites = Vec::from_iter(population.chars());
            let study = json!({"epsilon": epsilon, "population": sites, "statistics": statistics});
            let clear = Clear::new(&charter, &study);
            let worst = |gaps: u8| {
                let kept = [[false, false], [true, false], [false, true]];
                let losses = kept.map(|keeps| loss(&clear, &patient(gaps), keeps));
                losses.into_iter().fold(0.0, f64::max)
            };
            let complete = worst(0);
            let incomplete = (1..4).map(worst).fold(0.0, f64::max);
            assert!(complete.max(incomplete) <= 1.0 + TOLERANCE, "{study}");
            assert!(complete > 0.95, "{complete} in {study}");
            // Outside the population a lost record makes a complete case incomplete, so the two must share.
            assert_eq!(
                incomplete > 0.95,
                population == "ab",
                "{incomplete} in {study}"
            );
        }
    }
}

#[test]
fn a_columns_count_and_mean_are_covered_however_many_lack_another_column() {
    const PATIENTS: usize = 2000;
    const RUNS: usize = 200;
    let charter = charter(&[2 * PATIENTS; 2], columns(100.0));
    let statistic = json!({"type": "moments", "columns": ["x", "y", "z"]});
    let clear = Clear::new(
        &charter,
        &json!({"epsilon": 0.5, "statistics": [statistic]}),
    );
    for lacking in [0, 20, 500] {
        // Those who lack y have the highest x. All others have the same, so there is little to sample.
        let patient = |at: usize| match at < lacking {
            true => [0.0, 100.0, f64::NAN, 50.0],
            false => [0.0, 10.0, 50.0, 50.0],
        };
        let people = Vec::from_iter((0..PATIENTS).map(patient).map(person));
        let people = Vec::from_iter(&people);
        let report = |seed| clear.report(&people, seed, &Default::default()).remove(0);
        let reports = Vec::from_iter((0..RUNS).map(report));
        let mean = 10.0 + 90.0 * lacking as f64 / PATIENTS as f64;
        for (key, truth) in [("n x", PATIENTS as f64), ("mean x", mean)] {
            let covered = reports.iter().filter(|rows| covers(&rows[key], truth));
            // A 95% interval covers fewer than 180 of 200 about once in 850 tries.
            assert!(covered.count() >= 180, "{key} with {lacking} lacking");
        }
    }
}
