//! Laplace noise with strays has δ = 0. The probabilities are worked out exactly, from the samplers' tables.

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{One, Zero};
use weft_circuits::Range;
use weft_circuits::noise::{Sampler, ratio};
use weft_privacy::pure;

const DRAWS: usize = 5;

/// Each draw's weight, from the least, and their total.
fn weights(sampler: &Sampler) -> (Vec<BigInt>, BigInt) {
    let mut of_digits = vec![BigInt::one()];
    for table in &sampler.tables {
        let weights = table.weights();
        let joint = weights
            .iter()
            .flat_map(|high| of_digits.iter().map(move |low| low * high));
        of_digits = joint.collect();
    }
    // The lowest bit is the sign, and a negative draw is the complement of the others.
    let negative = of_digits.iter().skip(1).step_by(2).rev();
    let in_order = Vec::from_iter(negative.chain(of_digits.iter().step_by(2)).cloned());
    (in_order, of_digits.iter().sum())
}

/// A lower bound on e^x, far closer than the strays' share of any probability.
fn exp(x: &BigRational) -> BigRational {
    const PLACES: usize = 400;
    let mut term = BigInt::one() << PLACES;
    let mut sum = BigInt::zero();
    for k in 1..400 {
        sum += &term;
        term = term * x.numer() / (x.denom() * k);
    }
    BigRational::new(sum, BigInt::one() << PLACES)
}

/// The weight of each residue of the noise, from the least, if it is a stray with the chance 2^-`stray_bits`. `shift` is
/// a stray that the other party has added, and knows.
fn noise(
    sampler: &Sampler,
    ring_bits: usize,
    stray_bits: Option<usize>,
    shift: usize,
) -> Vec<BigInt> {
    let (weights, total) = weights(sampler);
    let size = 1 << ring_bits;
    let (uniform, drawn) = match stray_bits {
        Some(bits) => (total, ((BigInt::one() << bits) - 1) * size),
        None => (BigInt::zero(), BigInt::one()),
    };
    let mut noise = vec![uniform; size];
    let least = size / 2 - weights.len() / 2;
    for (at, weight) in weights.iter().enumerate() {
        noise[(least + at + shift) % size] += weight * &drawn;
    }
    noise
}

fn wrapped(noise: &[BigInt], sum: usize, _: usize) -> Vec<BigInt> {
    let mut results = noise.to_vec();
    results.rotate_right(sum);
    results
}

fn clamped(noise: &[BigInt], sum: usize, most: usize) -> Vec<BigInt> {
    let mut results = vec![BigInt::zero(); most + 1];
    for (at, weight) in noise.iter().enumerate() {
        results[(sum + at).saturating_sub(noise.len() / 2).min(most)] += weight;
    }
    results
}

type Opening = fn(&[BigInt], usize, usize) -> Vec<BigInt>;

/// Whether no result is more than e^(1/scale) times as likely for one sum as for the next.
fn is_pure(noise: &[BigInt], open: Opening, scale: &BigRational, most: usize) -> bool {
    let bound = exp(&scale.recip());
    let within = |a: &BigInt, b: &BigInt| a * bound.denom() <= b * bound.numer();
    (0..most).all(|sum| {
        let [one, next] = [sum, sum + 1].map(|sum| open(noise, sum, most));
        one.iter()
            .zip(&next)
            .all(|(a, b)| within(a, b) && within(b, a))
    })
}

#[test]
fn with_strays_no_result_breaks_the_bound_and_without_them_some_does() {
    for (scale, most) in [(ratio(1, 50), 12), (ratio(1, 3), 150), (ratio(5, 2), 20)] {
        let sums = Range::new(0, most);
        let sampler = pure::sampler(&scale, pure::distance_bits(&scale, &sums, DRAWS)).unwrap();
        let ring_bits = pure::ring_bits(&sums, &sampler.range().magnitude());
        let half = 1 << (ring_bits - 1);
        for shift in [0, half - 1, half, 3 * half / 2] {
            let noise = noise(&sampler, ring_bits, Some(pure::stray_bits(DRAWS)), shift);
            for open in [wrapped, clamped] {
                assert!(is_pure(&noise, open, &scale, most), "{scale}, {shift}");
            }
        }
        let bare = noise(&sampler, ring_bits, None, 0);
        assert!(!is_pure(&bare, wrapped, &scale, most));
    }
}

#[test]
fn every_scale_meets_the_condition_of_the_proof() {
    let power = |bits: usize| BigRational::from(BigInt::one() << bits);
    for (scale, most) in [
        (power(56).recip(), 1),
        (ratio(1, 100), 10_000_000),
        (ratio(1000, 1), 1),
        (ratio(1000, 1), i64::MAX),
        (power(56), i64::MAX),
    ] {
        let sums = Range::new(-most, most);
        let draws = 1 << 20;
        let sampler = pure::sampler(&scale, pure::distance_bits(&scale, &sums, draws)).unwrap();
        let residues = power(pure::ring_bits(&sums, &sampler.range().magnitude()));
        let chance = power(pure::stray_bits(draws)).recip();
        let growth = scale * BigInt::from(3) + BigInt::one();
        assert!(&sampler.distance * growth * residues <= chance);
        let of_one = chance * BigInt::from(2) + sampler.distance;
        assert!(of_one * BigInt::from(draws) <= power(pure::DISTANCE_BITS).recip());
    }
}
