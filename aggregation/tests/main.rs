//! Against plain integer arithmetic. Every draw is seeded.

use num_rational::BigRational;
use weft_aggregation::Ball;
use weft_aggregation::field::FIELDS;
use weft_aggregation::noise::Dealer;
use weft_aggregation::proof::{Upload, Verdict, matches, prove, verify};
use weft_aggregation::rounding::{Layer, round, step};
use weft_aggregation::share::Share;
use weft_aggregation::sum::Sum;
use weft_circuits::noise::{Noise, ratio};
use weft_protocols::random::{Random, Seed};

const SEEDS: [Seed; 2] = [[1; 32], [2; 32]];
const CONTEXT: [u8; 32] = [3; 32];

fn narrowest(length: usize) -> Ball {
    Ball::each(length, 72).next().unwrap()
}

fn upload(ball: &Ball, update: &[i32]) -> Upload {
    prove(ball, update, &SEEDS, &CONTEXT, &[4; 32])
}

fn shares(upload: &Upload) -> [Share<'_>; 3] {
    [
        Share::Masked(&upload.masked),
        Share::Seeded(&SEEDS[0]),
        Share::Seeded(&SEEDS[1]),
    ]
}

fn verdict(ball: &Ball, upload: &Upload) -> Verdict {
    let verdicts = shares(upload).map(|share| verify(ball, share, &CONTEXT, &upload.digests));
    Verdict::sum(ball.field, &verdicts)
}

fn is_accepted(ball: &Ball, update: &[i32]) -> bool {
    verdict(ball, &upload(ball, update)).accepts(ball.field)
}

fn floats(length: usize, seed: u8) -> Vec<f32> {
    let bytes = Random::new([seed; 32]).bytes(length);
    bytes
        .into_iter()
        .map(|byte| f32::from(byte) - 127.5)
        .collect()
}

/// A vector whose squares add up to exactly `total`, with both signs.
fn of_squared_norm(mut total: u64, length: usize) -> Vec<i32> {
    let mut vector = vec![0; length];
    for (at, value) in vector.iter_mut().rev().enumerate() {
        let root = total.isqrt();
        total -= root * root;
        *value = root as i32 * if at % 2 == 0 { -1 } else { 1 };
    }
    assert_eq!(total, 0);
    vector
}

#[test]
fn shares_add_up_to_the_update_and_its_proof_passes() {
    for length in [1, 7, 8, 9, 64, 65, 8191, 8192, 8193, 20_000] {
        for ball in Ball::each(length, 72) {
            let layers = [Layer { length, clip: 1.0 }];
            let update = round(&ball, &layers, floats(length, 1), &[5; 32]);
            assert!(update.iter().any(|&value| value != 0));
            let upload = upload(&ball, &update);
            assert!(matches(&ball, &upload.masked, &upload.digests));
            assert!(verdict(&ball, &upload).accepts(ball.field), "{ball:?}");
            let mut sum = Sum::new(ball);
            sum.add(&shares(&upload));
            assert!(sum.integers().eq(update.iter().map(|&it| i64::from(it))));
        }
    }
}

#[test]
fn the_bound_is_exact() {
    for ball in Ball::each(30, 72) {
        assert!(is_accepted(&ball, &[0; 30]));
        assert!(is_accepted(
            &ball,
            &of_squared_norm(ball.squared_radius, 30)
        ));
        assert!(!is_accepted(
            &ball,
            &of_squared_norm(ball.squared_radius + 1, 30)
        ));
    }
}

#[test]
fn an_update_that_is_scaled_a_hundredfold_is_rejected() {
    let ball = narrowest(5000);
    let layers = [Layer {
        length: 5000,
        clip: 1.0,
    }];
    let honest = round(&ball, &layers, floats(5000, 2), &[5; 32]);
    assert!(!is_accepted(
        &ball,
        &Vec::from_iter(honest.iter().map(|it| 100 * it))
    ));
}

/// Modulo p these have a squared norm of 5, so only the projections can tell.
#[test]
fn a_squared_norm_that_wraps_round_is_rejected() {
    for ball in Ball::each(4100, 72) {
        let wrapped = ball.field.modulus() + 5;
        assert!(!is_accepted(&ball, &of_squared_norm(wrapped, 4100)));
        let each = (wrapped / 4090).isqrt();
        let mut flat = vec![each as i32; 4090];
        flat.extend(of_squared_norm(wrapped - 4090 * each * each, 10));
        assert!(!is_accepted(&ball, &flat));
    }
}

/// A long update is projected lane by lane, so each lane's squares and their total must all be bounded.
#[test]
fn no_wrap_hides_in_the_lanes_of_a_long_update() {
    let length = (1 << 19) + 3;
    let ball = narrowest(length);
    let with_lanes = |squares: [u64; 8]| {
        let mut update = vec![0; length];
        for (lane, total) in squares.into_iter().enumerate() {
            let places = update[lane..].iter_mut().step_by(8);
            places
                .zip(of_squared_norm(total, 12))
                .for_each(|(place, value)| *place = value);
        }
        update
    };
    let (p, b) = (ball.field.modulus(), ball.squared_radius);
    assert!(is_accepted(
        &ball,
        &with_lanes([0, 0, 0, b - 9, 0, 0, 0, 9])
    ));
    assert!(!is_accepted(
        &ball,
        &with_lanes([0, 0, 0, b - 9, 0, 0, 0, 10])
    ));
    assert!(!is_accepted(
        &ball,
        &with_lanes([0, 0, 0, 0, 0, 0, 0, p + 5])
    ));

    // No lane wraps, but their total does.
    let each = ((p / length as u64).isqrt()) as i32;
    let mut flat = vec![each; length];
    flat[..40].fill(0);
    let rest = p + 5 - (length as u64 - 40) * (each as u64).pow(2);
    flat[..40].copy_from_slice(&of_squared_norm(rest, 40));
    assert!(!is_accepted(&ball, &flat));
}

#[test]
fn a_change_to_any_section_is_caught_with_or_without_its_digest() {
    let ball = narrowest(100);
    let honest = upload(&ball, &[3; 100]);
    for section in weft_aggregation::proof::sections(&ball) {
        for place in [section.start, section.end - 1] {
            let mut changed = upload(&ball, &[3; 100]);
            changed.masked[place * ball.field.bytes()] ^= 1;
            assert!(!matches(&ball, &changed.masked, &honest.digests));
            assert!(!verdict(&ball, &changed).accepts(ball.field));
        }
    }
    assert!(!matches(&ball, &honest.masked[1..], &honest.digests));
}

#[test]
fn what_is_opened_is_blinded() {
    let ball = narrowest(100);
    let [first, second] =
        [[4; 32], [5; 32]].map(|blinding| prove(&ball, &[3; 100], &SEEDS, &CONTEXT, &blinding));
    // All else is the same, so y is too.
    assert_eq!(
        first.digests[..first.digests.len() - 1],
        second.digests[..second.digests.len() - 1]
    );
    assert_ne!(verdict(&ball, &first), verdict(&ball, &second));
}

#[test]
fn only_least_residues_are_read() {
    for field in FIELDS {
        let encoded = |word: u64| word.to_le_bytes()[..field.bytes()].to_vec();
        let p = field.modulus();
        assert_eq!(field.decode(&encoded(p - 1)), Some(vec![p - 1]));
        assert_eq!(field.decode(&encoded(p)), None);
        assert_eq!(field.decode(&encoded(1)[1..]), None);
    }
}

#[test]
fn a_million_coordinates_take_four_bytes_and_ten_million_five() {
    assert_eq!(narrowest(1_000_000).field.bytes(), 4);
    assert_eq!(narrowest(10_000_000).field.bytes(), 5);
}

fn norm(values: impl Iterator<Item = f64>) -> f64 {
    values.map(|value| value * value).sum::<f64>().sqrt()
}

#[test]
fn each_layer_is_clipped_to_its_own_bound() {
    let ball = narrowest(2000);
    let layers = [
        Layer {
            length: 1500,
            clip: 3.0,
        },
        Layer {
            length: 500,
            clip: 4.0,
        },
    ];
    let mut update = floats(2000, 3);
    update[1500..].iter_mut().for_each(|value| *value /= 1000.0);
    let rounded = round(&ball, &layers, update.clone(), &[5; 32]);
    let real = |&value: &i32| f64::from(value) * step(&ball, &layers);
    assert!((norm(rounded[..1500].iter().map(real)) - 3.0).abs() < 0.01);
    for (rounded, &value) in rounded[1500..].iter().zip(&update[1500..]) {
        assert!((real(rounded) - f64::from(value)).abs() < step(&ball, &layers));
    }
}

#[test]
fn rounding_has_no_bias_and_at_its_worst_stays_in_the_ball() {
    let length = 1_000_000;
    let ball = narrowest(length);
    let layers = [Layer { length, clip: 1.0 }];
    // At the bound, each coordinate is near one and a half steps, where rounding varies most.
    let rounded = round(&ball, &layers, vec![-1.0; length], &[5; 32]);
    let mean = rounded.iter().map(|&it| f64::from(it)).sum::<f64>() / length as f64;
    // Its standard error is at most 0.0005.
    assert!(
        (mean + ball.usable_radius() / 1000.0).abs() < 0.002,
        "{mean}"
    );
    assert!(
        rounded
            .iter()
            .map(|&it| i64::from(it).pow(2) as u64)
            .sum::<u64>()
            <= ball.squared_radius
    );
}

#[test]
fn an_update_that_is_not_finite_becomes_zeros() {
    let ball = narrowest(4);
    let layers = [Layer {
        length: 2,
        clip: 1.0,
    }; 2];
    for bad in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
        assert_eq!(
            round(&ball, &layers, vec![0.5, 0.5, bad, 0.1], &[5; 32]),
            [0; 4]
        );
    }
    assert_eq!(round(&ball, &layers, vec![0.0; 4], &[5; 32]), [0; 4]);
    assert!(
        round(&ball, &layers, vec![f32::MAX; 4], &[5; 32])
            .iter()
            .all(|&it| it > 0)
    );
}

fn draws(sigma: BigRational, count: usize) -> Vec<i64> {
    let dealer = Dealer::new(&Noise::Gaussian { sigma }, count, 64).unwrap();
    dealer.draw(&[6; 32], 0, count)
}

/// χ² over the integers within 3σ, whose false-alarm rate would be under 10⁻⁵ without the seed.
#[test]
fn noise_has_the_discrete_gaussians_probabilities() {
    let count = 400_000;
    // With no level below the top term, with one and with two.
    for sigma in [4, 60, 500] {
        let draws = draws(ratio(sigma, 1), count);
        let reach = 3 * sigma as i64;
        let mut seen = vec![0.0; 2 * reach as usize + 1];
        for draw in draws.iter().filter(|draw| draw.abs() <= reach) {
            seen[(draw + reach) as usize] += 1.0;
        }
        let sigma = sigma as f64;
        let cell = |(k, seen): (i64, &f64)| {
            let density = (-0.5 * (k as f64 / sigma).powi(2)).exp() / std::f64::consts::TAU.sqrt();
            let expected = count as f64 * density / sigma;
            (seen - expected).powi(2) / expected
        };
        let statistic: f64 = (-reach..).zip(&seen).map(cell).sum();
        let cells = seen.len() as f64;
        assert!(
            statistic < cells + 6.5 * (2.0 * cells).sqrt(),
            "{sigma}: {statistic}"
        );
    }
}

#[test]
fn no_two_chunks_or_seeds_have_the_same_noise() {
    let ball = narrowest(3 * 8192);
    let dealer = Dealer::new(
        &Noise::Gaussian {
            sigma: ratio(20_000, 1),
        },
        ball.length,
        64,
    )
    .unwrap();
    let mut sum = Sum::new(ball);
    SEEDS.iter().for_each(|seed| sum.add_noise(&dealer, seed));
    let noise = Vec::from_iter(sum.integers());
    assert_ne!(noise[..8192], noise[8192..2 * 8192]);
    let sd = norm(noise.iter().map(|&it| it as f64)) / (ball.length as f64).sqrt();
    assert!((sd / 20_000.0 / 2_f64.sqrt() - 1.0).abs() < 0.02, "{sd}");
}
