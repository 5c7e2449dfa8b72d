//! What becomes of an update before it is shared, against its formulas. Every draw is seeded.

use weft_aggregation::Ball;
use weft_aggregation::encoding::{Centre, Encoding, Mean};
use weft_aggregation::patients::Sampling;
use weft_aggregation::rounding::Layer;
use weft_aggregation::sparse::keep_largest;
use weft_protocols::random::Random;

/// Of updates of two coordinates, which are clipped to a norm of 5.
fn mean(centre: Centre, quantile: Option<f64>, updates: &[[f32; 2]]) -> Mean {
    let length = 2 + usize::from(quantile.is_some());
    let encoding = Encoding {
        ball: Ball::each(length, 72).next().unwrap(),
        layers: vec![Layer {
            length: 2,
            clip: 5.0,
        }],
        centre,
        quantile,
    };
    let points = Vec::from_iter(
        updates
            .iter()
            .map(|it| encoding.encode(it.to_vec(), &[7; 32])),
    );
    assert!(points.iter().all(|point| encoding.ball.contains(point)));
    let sum = (0..length).map(|at| points.iter().map(|point| i64::from(point[at])).sum());
    encoding.mean(sum, updates.len() as f64)
}

#[track_caller]
fn assert_near(mean: &Mean, wanted: [f32; 2]) {
    let errors = mean
        .values
        .iter()
        .zip(wanted)
        .map(|(got, wanted)| (got - wanted).abs());
    assert!(
        mean.values.len() == 2 && errors.fold(0.0, f32::max) < 0.005,
        "{:?}",
        mean.values
    );
}

#[test]
fn trust_weights_the_clipped_update_by_its_cosine_or_by_zero() {
    let trusted = |update| mean(Centre::Along(&[0.01, 0.0]), None, &[update]);
    assert_near(&trusted([30.0, 40.0]), [0.6 * 3.0, 0.6 * 4.0]);
    assert_near(&trusted([0.8, -0.6]), [0.8 * 0.8, 0.8 * -0.6]);
    assert_near(&trusted([9.0, 0.0]), [5.0, 0.0]);
    assert_near(&trusted([-3.0, 4.0]), [0.0, 0.0]);
    assert_near(&trusted([0.0, 0.0]), [0.0, 0.0]);
}

#[test]
fn centred_clipping_bounds_the_distance_from_the_centre() {
    let updates = [[101.0, 198.0], [-200.0, -200.0]];
    let mean = mean(Centre::At(&[100.0, 200.0]), None, &updates);
    assert_near(
        &mean,
        [100.0 + (1.0 - 3.0) / 2.0, 200.0 + (-2.0 - 4.0) / 2.0],
    );
}

#[test]
fn votes_give_the_share_of_updates_that_the_bound_left_whole() {
    let updates = [
        [3.0, 3.9],
        [6.0, 8.0],
        [0.0, 0.1],
        [-6.0, -8.0],
        [0.0, -4.0],
    ];
    for quantile in [0.1, 0.5, 0.9] {
        let mean = mean(Centre::Origin, Some(quantile), &updates);
        assert_near(&mean, [0.6, 0.0]);
        assert!((mean.excess.unwrap() - (0.6 - quantile)).abs() < 0.005);
    }
}

#[test]
fn the_largest_are_those_that_a_stable_sort_puts_first() {
    let mut random = Random::new([1; 32]);
    // Many are equal, or differ only in their last bits.
    let value = |bytes: &[u8]| {
        f32::from_bits(u32::from_le_bytes([
            bytes[0] & 1,
            bytes[1] & 1,
            bytes[2] & 0x81,
            bytes[3] & 0xa1,
        ]))
    };
    let update = Vec::from_iter(random.bytes(4 * 500).chunks(4).map(value));
    let mut order = Vec::from_iter(0..update.len());
    order.sort_by(|&a, &b| update[b].abs().total_cmp(&update[a].abs()));
    for count in [1, 2, 77, 250, 499, 500] {
        let mut kept = update.clone();
        let rest = keep_largest(&mut kept, count);
        for (rank, &at) in order.iter().enumerate() {
            let wanted = if rank < count {
                (update[at], 0.0)
            } else {
                (0.0, update[at])
            };
            assert_eq!((kept[at], rest[at]), wanted);
        }
    }
}

#[test]
fn a_sample_has_its_rate_and_rarely_passes_its_bound() {
    let (patients, rate) = (100_000, 1.0 / 64.0);
    let sampling = Sampling {
        chance: Some(1 << 58),
    };
    let [first, second] = [1, 2].map(|seed| sampling.sample(patients, &[seed; 32]));
    // Their standard deviations are 39 and 5.
    assert!(first.len().abs_diff(1562) < 120, "{}", first.len());
    assert!(
        first
            .iter()
            .filter(|it| second.contains(it))
            .count()
            .abs_diff(24)
            < 15
    );

    let largest = sampling.largest_sample(patients, 80);
    let mut log_mass = patients as f64 * f64::ln_1p(-rate);
    let mut tail = 0.0;
    for count in 1..=patients {
        log_mass += ((patients - count + 1) as f64 / count as f64 * rate / (1.0 - rate)).ln();
        tail += f64::from(count > largest) * log_mass.exp();
    }
    assert!((-100.0..-80.0).contains(&tail.log2()), "{}", tail.log2());
    assert_eq!(Sampling { chance: None }.sample(3, &[0; 32]), [0, 1, 2]);
}

#[test]
fn points_of_a_part_add_up_to_one_of_the_ball() {
    for ball in Ball::each(100, 72) {
        let part = ball.part(7).unwrap();
        assert!(49 * part.squared_radius <= ball.squared_radius);
        assert!(50 * part.squared_radius > ball.squared_radius);
        assert!(ball.part(1 << 20).is_none());
    }
}
