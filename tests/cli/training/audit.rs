//! A canary through the real pipeline, as the server sees it together with one site.

use serde_json::json;
use weft::training::Setting;
use weft_aggregation::sum::Sum;
use weft_protocols::random::hash;
use weft_stats::key::Digest;

use super::federation::{Federation, LENGTH, mean_of, training};

const TRAININGS: usize = 25;

/// In the last round, from what the site keeps.
fn noise_of(federation: &Federation, site: &str) -> Vec<f64> {
    let plan = federation.round(0).plan;
    let query = "SELECT secret, list FROM answered_rounds WHERE training = ?";
    let read = |row: &rusqlite::Row| Ok([row.get(0)?, row.get(1)?]);
    let [secret, list]: [Digest; 2] = federation
        .sites
        .database(site)
        .query_one(query, [plan.id], read)
        .unwrap();
    let mut sum = Sum::new(plan.ball);
    let price = plan.price.as_ref().unwrap();
    sum.add_noise(
        &plan.dealer(price, &price.rho()).unwrap(),
        &hash("weft round noise", &[&secret, &list]),
    );
    let step = Setting::default().encoding(&plan).step();
    sum.integers().map(|it| it as f64 * step).collect()
}

/// How far the canary moved the sums, in standard deviations of the other coordinates, less seven standard errors.
fn least_mu(sums: &[Vec<f64>]) -> f64 {
    let shift = sums.iter().map(|sum| sum[0]).sum::<f64>() / TRAININGS as f64;
    let squares: f64 = sums
        .iter()
        .flat_map(|sum| &sum[1..])
        .map(|it| it * it)
        .sum();
    let sd = (squares / (TRAININGS * (LENGTH - 1)) as f64).sqrt();
    shift / sd - 7.0 / (TRAININGS as f64).sqrt()
}

#[test]
fn a_canary_stays_under_the_claim_and_with_half_the_noise_does_not() {
    // At ε = 50 and δ = 10⁻⁶, from dp-accounting's `get_sigma_gaussian`.
    let claimed_mu = 1.0 / 0.156593;
    let mut federation = Federation::new(1, training(json!({"rounds": 1, "min_clients": 1})));
    let mut canary = [0.0; LENGTH];
    canary[0] = 1000.0;
    let mut seen = Vec::new();
    let mut with_half = Vec::new();
    for at in 0..TRAININGS {
        federation.training["name"] = json!(format!("audit {at}"));
        let upload = federation.contribute(0, 0, "", &canary).unwrap();
        let mean = mean_of(&federation.collect(0, &[upload]).unwrap());
        let [known, hidden] = ["a", "b"].map(|site| noise_of(&federation, site));
        let less = |share: f64| {
            Vec::from_iter((0..LENGTH).map(|at| mean[at] - known[at] - share * hidden[at]))
        };
        seen.push(less(0.0));
        with_half.push(less(0.5));
    }
    assert!(
        (0.5..1.0).contains(&(least_mu(&seen) / claimed_mu)),
        "{}",
        least_mu(&seen)
    );
    assert!(least_mu(&with_half) > claimed_mu);
}
