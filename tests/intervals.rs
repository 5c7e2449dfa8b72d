//! The coverage of moments' intervals, by simulating releases in the clear.

use rand::{RngExt, SeedableRng};
use serde_json::json;
use weft::charter::Charter;
use weft::identity::Identity;
use weft::report::Report;
use weft::study::{Content, Plan, Study};
use weft_circuits::noise::Noise;

type Rng = chacha20::ChaCha20Rng;
type Shape = fn(&mut Rng) -> [f64; 2];

fn charter(epsilon: f64) -> Charter {
    let site = |seed| json!({"key": Identity::new("site".into(), [seed; 32]).public(), "capacity": 100_000});
    let privacy = json!({"epsilon": epsilon, "delta": 1e-6, "total_epsilon": 100, "total_delta": 1e-3});
    let columns = json!({"x": {"site": "a", "bounds": [0, 1]}, "y": {"site": "b", "bounds": [0, 1]}});
    Charter::parse(&json!({"name": "t", "ids": "text", "sites": {"a": site(1), "b": site(2)}, "privacy": privacy, "columns": columns}).to_string()).unwrap()
}

fn uniform(rng: &mut Rng) -> f64 {
    rng.random()
}

fn draw(rng: &mut Rng, noise: &Noise) -> i64 {
    let parameter = num_traits::ToPrimitive::to_f64(noise.parameter()).unwrap();
    let mut exponential = || -(1.0 - uniform(rng)).ln();
    match noise {
        Noise::Laplace { .. } => (parameter * exponential()) as i64 - (parameter * exponential()) as i64,
        Noise::Gaussian { .. } => {
            (parameter * (2.0 * exponential()).sqrt() * (std::f64::consts::TAU * uniform(rng)).cos()).round() as i64
        }
    }
}

/// For the mean and variance of x and its correlation with y: how often an interval is given, and how often it covers.
fn coverage(patient: Shape, patients: usize, epsilon: f64, runs: usize) -> [[f64; 2]; 3] {
    let (charter, mut rng) = (charter(epsilon), Rng::seed_from_u64(patients as u64));
    let population: Vec<[f64; 2]> = (0..200_000).map(|_| patient(&mut rng)).collect();
    let mean = |value: &dyn Fn(&[f64; 2]) -> f64| population.iter().map(value).sum::<f64>() / population.len() as f64;
    let covariance = |i: usize, j: usize| mean(&|p| p[i] * p[j]) - mean(&|p| p[i]) * mean(&|p| p[j]);
    let truths = [
        (1, mean(&|p| p[0])),
        (2, covariance(0, 0)),
        (5, covariance(0, 1) / (covariance(0, 0) * covariance(1, 1)).sqrt()),
    ];

    let study = Study::new(&json!({"statistics": [{"type": "moments", "columns": ["x", "y"]}]}), &charter).unwrap();
    let (plan, mut tallies) = (Plan::new(&study, &charter).unwrap(), [[0.0; 2]; 3]);
    for _ in 0..runs {
        let sample: Vec<[i64; 2]> = (0..patients)
            .map(|_| {
                population[rng.random_range(0..population.len())].map(|value| (value * 4094.0).round() as i64 - 2047)
            })
            .collect();
        let sum = |value: &dyn Fn(&[i64; 2]) -> i64| sample.iter().map(value).sum::<i64>();
        let sums = [
            vec![sum(&|_| 1)],
            vec![sum(&|p| p[0]), sum(&|p| p[1])],
            [0, 1].map(|at| sum(&|p| p[at] * p[at] - 2_095_105)).into(),
            vec![sum(&|p| p[0] * p[1])],
        ];
        let parts = plan.groups.iter().zip(sums).map(|(group, sums)| {
            let values: Vec<i64> = sums.iter().map(|sum| sum + draw(&mut rng, &group.noise)).collect();
            json!({"kind": group.kind, "noise": weft::decimal::Decimal::from_exact(group.noise.parameter().clone()), "values": values})
        });
        let content = json!({"format": 1, "id": "", "charter": "", "epochs": {}, "study": study, "epsilon": epsilon, "delta": 1e-6,
                             "mechanism": plan.mechanism, "distance_bits": 64, "statistics": [parts.collect::<Vec<_>>()]});
        let report = Report::new(&serde_json::from_value::<Content>(content).unwrap(), &charter).unwrap();
        for ((at, truth), tally) in truths.iter().zip(&mut tallies) {
            let row = &report.results[0].rows[*at];
            if let Some((low, high)) = row.low.as_f64().zip(row.high.as_f64()) {
                *tally = [tally[0] + 1.0, tally[1] + f64::from((low..=high).contains(truth))];
            }
        }
    }
    tallies.map(|[given, covered]| [given / runs as f64, covered / given])
}

fn flat(rng: &mut Rng) -> [f64; 2] {
    let x = uniform(rng);
    [x, (x + uniform(rng)) / 2.0]
}

fn bell(rng: &mut Rng) -> [f64; 2] {
    let [common, x, y] = [(); 3].map(|()| (0..3).map(|_| uniform(rng)).sum::<f64>());
    [(common + x) / 6.0, (common + y) / 6.0]
}

/// Mostly near zero, like counts of visits, and more spread where y is high.
fn skewed(rng: &mut Rng) -> [f64; 2] {
    let y = uniform(rng);
    [uniform(rng).powi(8) * (1.0 + y) / 2.0, y]
}

/// Two indicators that are rarely set, and mostly together.
fn rare(rng: &mut Rng) -> [f64; 2] {
    let x = uniform(rng) < 0.1;
    [x, uniform(rng) < if x { 0.7 } else { 0.03 }].map(f64::from)
}

const SHAPES: [(&str, Shape); 4] = [("flat", flat), ("bell", bell), ("skewed", skewed), ("rare", rare)];

#[test]
fn intervals_cover_whether_noise_or_sampling_dominates() {
    for ((name, shape), epsilon) in SHAPES.into_iter().flat_map(|shape| [(shape, 1.0), (shape, 50.0)]) {
        let [mean, variance, correlation] = coverage(shape, 3000, epsilon, 500);
        // The standard error is one point. A mean's interval must not be needlessly wide either.
        assert!(
            (0.92..0.985).contains(&mean[1]) && variance[1] > 0.92 && correlation[1] > 0.92,
            "{name} at {epsilon}: {mean:?} {variance:?} {correlation:?}"
        );
        assert!(mean[0] == 1.0 && correlation[0] > 0.9, "{name} at {epsilon}: {correlation:?}");
    }
}

#[test]
fn a_mean_allows_for_values_too_scarce_to_be_in_the_sample() {
    let scarce = |rng: &mut Rng| [f64::from(uniform(rng) < 0.002), uniform(rng)];
    assert!(coverage(scarce, 300, 50.0, 500)[0][1] > 0.85);
}

#[test]
#[ignore = "long: make simulate"]
fn coverage_over_a_grid() {
    println!("| data | patients | ε | mean | var | cor | cor given |\n|---|---|---|---|---|---|---|");
    for (name, shape) in SHAPES {
        for (patients, epsilon) in [(100, 1.0), (100, 50.0), (1000, 1.0), (20_000, 1.0)] {
            let [mean, variance, correlation] = coverage(shape, patients, epsilon, 4000);
            println!(
                "| {name} | {patients} | {epsilon} | {:.3} | {:.3} | {:.3} | {:.2} |",
                mean[1], variance[1], correlation[1], correlation[0]
            );
            assert!(mean[1] > 0.9 && variance[1] > 0.9 && (correlation[0] < 0.5 || correlation[1] > 0.9));
        }
    }
}
