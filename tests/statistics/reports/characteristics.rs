//! A paper's first table, and the quantiles that it shares with histograms and curves.

use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use weft_stats::charter::Charter;
use weft_stats::estimates::Options;

use crate::clear::{Clear, Person, ask, charter};
use crate::coverage::{Rng, Tally, exponential, normal, quantile, share, uniform};

fn two_sites(patients: usize, rules: Value) -> Charter {
    let columns = json!({
        "age": {"site": "a", "bounds": [0, 120]}, "arm": {"site": "a", "levels": ["old", "new"]},
        "died": {"site": "b", "levels": [0, 1]}, "marker": {"site": "b", "bounds": [0, 25]},
        "stage": {"site": "b", "levels": ["I", "II", "III"]}, "years": {"site": "b", "bounds": [0, 20]},
    });
    charter(&[patients; 2], json!({"columns": columns, "rules": rules}))
}

/// Ages are whole. The marker is lognormal about e, and a tenth lack it. Half survive 4·ln 2 years.
fn cohort(patients: usize, seed: usize) -> Vec<Person> {
    let mut rng = Rng::seed_from_u64(seed as u64);
    let person = |_| {
        let arm = f64::from(uniform(&mut rng) < 0.4);
        let age = (60.0 + 4.0 * arm + 11.0 * normal(&mut rng)).round();
        let marker = (1.0 + 0.5 * normal(&mut rng)).exp();
        let marker = if uniform(&mut rng) < 0.1 {
            f64::NAN
        } else {
            marker
        };
        let stage = (3.0 * uniform(&mut rng).powf(1.0 + arm)).floor();
        let wait = 4.0 * exponential(&mut rng);
        let years = wait.min(15.0 * uniform(&mut rng));
        Person {
            id: rng.random(),
            records: vec![
                Some(vec![age, arm]),
                Some(vec![f64::from(years == wait), marker, stage, years]),
            ],
        }
    };
    (0..patients).map(person).collect()
}

fn first_table() -> Value {
    json!({"type": "characteristics", "columns": ["age", "marker", "stage"], "by": "arm"})
}

fn mean_and_variance(values: &[f64]) -> [f64; 2] {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    [
        mean,
        values.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / (count - 1.0),
    ]
}

fn standardised(old: &[f64], new: &[f64]) -> f64 {
    let [[old, first], [new, second]] = [old, new].map(mean_and_variance);
    (new - old) / first.midpoint(second).sqrt()
}

/// Each row's value among these patients, by its key.
fn exact(people: &[Person]) -> Vec<(String, f64)> {
    let column = |site: usize, at: usize, arm: usize| {
        let own = people
            .iter()
            .filter(|it| it.records[0].as_ref().unwrap()[1] == arm as f64);
        Vec::from_iter(own.map(|it| it.records[site].as_ref().unwrap()[at]))
    };
    let mut rows = vec![];
    for (name, site, at) in [("age", 0, 0), ("marker", 1, 1)] {
        let known = [0, 1]
            .map(|arm| Vec::from_iter(column(site, at, arm).into_iter().filter(|it| !it.is_nan())));
        for (arm, label) in ["old", "new"].into_iter().enumerate() {
            let [mean, variance] = mean_and_variance(&known[arm]);
            let missing = column(site, at, arm).len() - known[arm].len();
            rows.extend([
                (format!("mean {name} {label}"), mean),
                (format!("sd {name} {label}"), variance.sqrt()),
                (
                    format!("median {name} {label}"),
                    quantile(known[arm].clone(), 0.5),
                ),
                (
                    format!("quantile {name} 0.25 {label}"),
                    quantile(known[arm].clone(), 0.25),
                ),
                (
                    format!("quantile {name} 0.75 {label}"),
                    quantile(known[arm].clone(), 0.75),
                ),
                (format!("missing {name} {label}"), missing as f64),
            ]);
        }
        rows.push((
            format!("standardised_difference {name} new"),
            standardised(&known[0], &known[1]),
        ));
    }
    for (level, name) in ["I", "II", "III"].into_iter().enumerate() {
        let [old, new] = [0, 1].map(|arm| {
            Vec::from_iter(
                column(1, 2, arm)
                    .iter()
                    .map(|&it| f64::from(it == level as f64)),
            )
        });
        rows.extend([
            (format!("n stage {name} new"), new.iter().sum()),
            (
                format!("proportion stage {name} old"),
                mean_and_variance(&old)[0],
            ),
            (
                format!("standardised_difference stage {name} new"),
                standardised(&old, &new),
            ),
        ]);
    }
    rows
}

#[test]
fn with_an_ample_budget_a_first_table_is_the_pooled_one() {
    let people = cohort(5000, 0);
    let rows = ask(&two_sites(5000, json!({})), &people, 100.0, &first_table());
    for (key, wanted) in exact(&people) {
        let [low, found, high] =
            ["low", "estimate", "high"].map(|it| rows[&key][it].as_f64().unwrap());
        // A count's interval is of its noise alone. Of any other, an eighth is half a standard error.
        let tolerance = match key.split(' ').next() {
            Some("n" | "missing") => 3.0,
            _ => (high - low) / 8.0,
        };
        assert!(
            (found - wanted).abs() <= tolerance,
            "{key}: {wanted} and {}",
            rows[&key]
        );
    }
}

fn check_first_table(runs: usize, least_covered: f64) {
    let charter = two_sites(10_000, json!({}));
    let clear = Clear::new(
        &charter,
        &json!({"epsilon": 1, "statistics": [first_table()]}),
    );
    let mut truths = exact(&cohort(1_000_000, runs));
    truths.retain(|(key, _)| !key.starts_with("n ") && !key.starts_with("missing"));
    let mut tally = Tally::default();
    for run in 0..runs {
        let rows = clear
            .report(
                &Vec::from_iter(&cohort(10_000, run)),
                run,
                &Options::default(),
            )
            .remove(0);
        truths
            .iter()
            .for_each(|(key, truth)| tally.add(key, &rows[key], *truth));
    }
    let given = tally.covered.len() as f64 / tally.asked as f64;
    println!(
        "| A first table | {:.1} | {:.1} |",
        100.0 * given,
        100.0 * share(&tally.covered)
    );
    assert!(given >= 0.95 && share(&tally.covered) >= least_covered);
}

#[test]
fn a_first_tables_intervals_cover_at_epsilon_one() {
    check_first_table(10, 0.9);
}

#[test]
#[ignore = "long: make simulate"]
fn coverage_of_a_first_table() {
    check_first_table(300, 0.92);
}

#[test]
fn a_first_table_shows_no_small_count() {
    let mut people = cohort(2000, 0);
    for (at, person) in people.iter_mut().enumerate() {
        let record = person.records[1].as_mut().unwrap();
        record[1] = if at < 6 {
            f64::NAN
        } else {
            2.0 + at as f64 / 1000.0
        };
        record[2] = if at < 6 { 2.0 } else { record[2].min(1.0) };
    }
    let rows = ask(
        &two_sites(2000, json!({"min_count": 11})),
        &people,
        100.0,
        &first_table(),
    );
    for key in ["missing marker old", "n stage III old", "n stage III new"] {
        assert_eq!(rows[key]["reason"], "suppressed", "{key}");
    }
    assert!(rows["median age new"]["estimate"].is_number());
}

/// The pooled 95% interval of a median is 1.96/(density·√n) wide, or for a curve about what Greenwood's variance says.
#[test]
fn the_interval_of_a_median_shrinks_with_the_cohort() {
    let histogram =
        json!({"type": "histogram", "column": "marker", "breaks": [0, 2, 4, 6, 10, 50]});
    let curve =
        json!({"type": "survival", "time": "years", "event": "died", "breaks": [0, 2, 4, 6, 10]});
    for (statistic, truth, pooled) in [(histogram, 1f64.exp(), 7.0), (curve, 4.0 * 2f64.ln(), 16.8)]
    {
        for patients in [2000, 50_000] {
            let charter = two_sites(patients, json!({}));
            let clear = Clear::new(&charter, &json!({"epsilon": 1, "statistics": [statistic]}));
            let mut tally = Tally::default();
            for run in 0..100 {
                let people = cohort(patients, run);
                let rows = clear
                    .report(&Vec::from_iter(&people), run, &Options::default())
                    .remove(0);
                tally.add("median", &rows["median"], truth);
            }
            let width =
                2.0 * quantile(tally.sizes["median"][1].clone(), 0.5) * (patients as f64).sqrt()
                    / pooled;
            assert!(
                width < 2.5 && share(&tally.covered) >= 0.85,
                "{statistic} of {patients}: {width}"
            );
        }
    }
}
