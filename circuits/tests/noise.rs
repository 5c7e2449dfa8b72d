//! The samplers against testvectors/, which mpmath made from the definitions.

use std::collections::HashMap;

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{One, Signed, ToPrimitive, Zero};
use serde_json::Value;
use weft_circuits::noise::{Noise, NoiseError, Sampler, Shape};

/// Probabilities are in units of 2^-512.
const FIXED_POINT: usize = 512;

fn integer(value: &Value) -> BigInt {
    value.as_str().unwrap().parse().unwrap()
}

fn decimal(text: &str) -> BigRational {
    let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
    let (whole, places) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let shift = exponent.parse::<i32>().unwrap() - places.len() as i32;
    BigRational::from_integer(10.into()).pow(shift)
        * format!("{whole}{places}").parse::<BigInt>().unwrap()
}

fn cases() -> Vec<(Value, Sampler)> {
    let cases: Vec<Value> =
        serde_json::from_str(include_str!("../../testvectors/samplers.json")).unwrap();
    let with_sampler = |case: Value| {
        let parameter = decimal(case["parameter"].as_str().unwrap());
        let noise = if case["kind"] == "laplace" {
            Noise::Laplace { scale: parameter }
        } else {
            Noise::Gaussian { sigma: parameter }
        };
        let [length, bits] =
            ["length", "distance_bits"].map(|key| case[key].as_u64().unwrap() as usize);
        let sampler = Sampler::new(&noise, length, bits).unwrap();
        assert!(
            &sampler.distance * BigInt::from(length)
                <= BigRational::new(1.into(), BigInt::one() << bits)
        );
        (case, sampler)
    };
    cases.into_iter().map(with_sampler).collect()
}

/// The distribution that a sampler's tables give.
struct Exact {
    shape: Shape,
    tables: Vec<Vec<BigInt>>,
    known: HashMap<(usize, i64), BigInt>,
}

impl Exact {
    fn new(sampler: &Sampler) -> Exact {
        let tables = sampler.tables.iter().map(|table| {
            table
                .weights()
                .iter()
                .map(|weight| weight << (FIXED_POINT - table.row_bits()))
                .collect()
        });
        Exact {
            shape: sampler.shape,
            tables: tables.collect(),
            known: HashMap::new(),
        }
    }

    fn probability(&mut self, k: i64) -> BigInt {
        let Shape::Gaussian { levels } = self.shape else {
            let mut digits = if k < 0 { (-1 - k) * 2 + 1 } else { k * 2 } as usize;
            let product =
                self.tables
                    .iter()
                    .fold(BigInt::one() << FIXED_POINT, |product, table| {
                        let outcome = digits % table.len();
                        digits /= table.len();
                        (product * &table[outcome]) >> FIXED_POINT
                    });
            return if digits == 0 { product } else { BigInt::zero() };
        };
        self.convolved(levels, k)
    }

    fn convolved(&mut self, level: usize, k: i64) -> BigInt {
        let signed = |table: &[BigInt], k: i64| {
            table
                .get(k.unsigned_abs() as usize)
                .map_or(BigInt::zero(), |p| p >> usize::from(k != 0))
        };
        if level == 0 {
            return signed(&self.tables[0], k);
        }
        if let Some(known) = self.known.get(&(level, k)) {
            return known.clone();
        }
        let reach = self.tables[1].len() as i64;
        let terms = ((k - reach) / 8 - 1..=(k + reach) / 8 + 1)
            .map(|rest| self.convolved(level - 1, rest) * signed(&self.tables[1], k - 8 * rest));
        let sum = terms.sum::<BigInt>() >> FIXED_POINT;
        self.known.entry((level, k)).or_insert(sum).clone()
    }
}

fn stated(sampler: &Sampler) -> BigInt {
    (&sampler.distance * (BigInt::one() << FIXED_POINT)).to_integer()
}

#[test]
fn tables_and_seeded_draws_match() {
    for (case, sampler) in cases() {
        let tables = sampler.tables.iter().map(|table| {
            serde_json::json!({"thresholds": table.thresholds().iter().map(BigInt::to_string).collect::<Vec<_>>(), "aliases": table.aliases()})
        });
        assert!(
            Value::from_iter(tables) == case["tables"],
            "{} {}",
            case["kind"],
            case["parameter"]
        );
        let wanted: Vec<BigInt> = case["draws"]
            .as_array()
            .unwrap()
            .iter()
            .map(integer)
            .collect();
        let bytes = hex::decode(case["random_bits"].as_str().unwrap()).unwrap();
        assert_eq!(
            sampler.draw_alone(wanted.len(), |count| (0..count)
                .map(|at| bytes[at / 8] >> (at % 8) & 1 == 1)
                .collect()),
            wanted
        );
    }
}

#[test]
fn the_whole_distribution_is_within_the_stated_distance() {
    let mut enumerated = 0;
    for (case, sampler) in cases()
        .into_iter()
        .filter(|(_, sampler)| sampler.range().high < 100_000.into())
    {
        let mut exact = Exact::new(&sampler);
        let ratio = integer(&case["ideal_ratio"]);
        let growth = if case["kind"] == "laplace" {
            BigInt::one() << FIXED_POINT
        } else {
            (&ratio * &ratio) >> FIXED_POINT
        };
        // Total variation is the mass by which one distribution exceeds the other, so the support is enough.
        let mut ideal = integer(&case["ideal"]["0"]);
        let mut step = ratio;
        let mut excess = BigInt::zero();
        let mut mass = BigInt::zero();
        for k in 0..=(-sampler.range().low).to_i64().unwrap() {
            for p in [k, -k]
                .into_iter()
                .take(if k == 0 { 1 } else { 2 })
                .map(|k| exact.probability(k))
            {
                excess += (&p - &ideal).max(BigInt::zero());
                mass += p;
            }
            ideal = (ideal * &step) >> FIXED_POINT;
            step = (step * &growth) >> FIXED_POINT;
        }
        assert!(
            ((BigInt::one() << FIXED_POINT) - mass).bits() < 32,
            "the range leaves out some of the mass"
        );
        assert!(
            excess <= stated(&sampler),
            "{} {}",
            case["kind"],
            case["parameter"]
        );
        enumerated += 1;
    }
    assert_eq!(enumerated, 9);
}

/// This also covers the scales that are too wide to enumerate.
#[test]
fn single_probabilities_are_right_in_proportion() {
    for (case, sampler) in cases() {
        let mut exact = Exact::new(&sampler);
        for (k, ideal) in case["ideal"].as_object().unwrap() {
            let error = (exact.probability(k.parse().unwrap()) - integer(ideal)).abs();
            assert!(
                error <= (stated(&sampler) * integer(ideal)) >> (FIXED_POINT - 10),
                "{} {} at {k}",
                case["kind"],
                case["parameter"]
            );
        }
    }
}

#[test]
fn every_scale_from_the_least_to_the_greatest_has_a_sampler() {
    for exponent in -7..=56 {
        let width = BigRational::from_integer(2.into()).pow(exponent) * decimal("0.83");
        for noise in [
            Noise::Laplace {
                scale: width.clone(),
            },
            Noise::Gaussian {
                sigma: width.clone(),
            },
        ] {
            assert!(Sampler::new(&noise, 100_000, 64).is_ok(), "{noise:?}");
        }
    }
    assert_eq!(
        Sampler::new(
            &Noise::Laplace {
                scale: decimal("1e17")
            },
            1,
            64
        )
        .err(),
        Some(NoiseError::Scale)
    );
    assert_eq!(
        Sampler::new(
            &Noise::Laplace {
                scale: decimal("1")
            },
            1,
            301
        )
        .err(),
        Some(NoiseError::Distance)
    );
}

#[test]
fn variances_match_a_direct_sum() {
    for width in ["0.2", "1", "1.6", "30"] {
        let direct = |mass: &dyn Fn(f64) -> f64| {
            let sum = |power| {
                (-2000..=2000)
                    .map(|k| {
                        f64::from(k).powi(power)
                            * mass(f64::from(k) / width.parse::<f64>().unwrap())
                    })
                    .sum::<f64>()
            };
            sum(2) / sum(0)
        };
        let laplace = Noise::Laplace {
            scale: decimal(width),
        }
        .variance()
        .to_f64()
        .unwrap()
            / direct(&|x| (-x.abs()).exp());
        let gaussian = Noise::Gaussian {
            sigma: decimal(width),
        }
        .variance()
        .to_f64()
        .unwrap()
            / direct(&|x| (-x * x / 2.0).exp());
        assert!(
            (laplace - 1.0).abs() < 1e-9 && (gaussian - 1.0).abs() < 1e-9,
            "{width}"
        );
    }
}
