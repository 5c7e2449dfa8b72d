//! The mechanism, and the split of a release's budget among its parts, that give the smallest error.
//!
//! A release's error is Σ wᵢ·varianceᵢ/mᵢ², where wᵢ is a part's weight and mᵢ the most that one patient adds to one of
//! its sums. With sᵢ the part's sensitivity over mᵢ:
//!
//! | Noise | A part's error goes as | The total is least when |
//! |---|---|---|
//! | Laplace, with Σ εᵢ = ε | wᵢ·sᵢ²/εᵢ², in L1 | εᵢ goes as ∛(wᵢ·sᵢ²) |
//! | Gaussian, with Σ ρᵢ = ρ | wᵢ·sᵢ²/ρᵢ, in L2 | ρᵢ goes as √(wᵢ·sᵢ²) |
//!
//! The roots are rounded, but the budget is divided exactly in proportion to them, so no rounding spends more of it.
//!
//! Gaussian noise has two calibrations. The exact one allows a larger ρ but adds a constant to each variance, which
//! narrow noise can't afford. A release takes it if no part's noise is then wider than through zCDP.

use std::collections::BTreeMap;

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::Zero;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use weft_circuits::noise::Noise;

use crate::budget::Budget;
use crate::calibrate::Guarantee;
use crate::sensitivity::Sensitivity;

/// Binary places of a share. The least weight is about 2^-16, so no share is rounded to nothing.
const SHARE_PLACES: u32 = 40;
/// Binary places of an error. As exact fractions, the denominators of their sum would multiply up.
const ERROR_PLACES: u32 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mechanism {
    Laplace,
    Gaussian,
}

impl Mechanism {
    fn of(budget: &Budget) -> Mechanism {
        match budget.rho() {
            Some(_) => Mechanism::Gaussian,
            None => Mechanism::Laplace,
        }
    }
}

/// Some sums that are to get the same noise.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Demand {
    pub sensitivity: Sensitivity,
    /// m: the most that one patient adds to one of them.
    pub magnitude: u64,
    /// w, which is positive: how much the variance of their noise counts.
    pub weight: BigRational,
}

impl Demand {
    /// w/m².
    fn cost_of_variance(&self) -> BigRational {
        &self.weight / rational(self.magnitude).pow(2)
    }

    fn share(&self, mechanism: Mechanism) -> BigInt {
        let cost = self.cost_of_variance();
        match mechanism {
            Mechanism::Laplace => root(cost * rational(self.sensitivity.l1()).pow(2), 3),
            Mechanism::Gaussian => root(cost * rational(self.sensitivity.squared_l2()), 2),
        }
    }

    fn error(&self, noise: &Noise) -> BigInt {
        let error = noise.variance() * self.cost_of_variance();
        (error.numer() << ERROR_PLACES) / error.denom()
    }
}

pub struct Allocation {
    pub mechanism: Mechanism,
    /// Gaussian noise is ρ-zCDP, all together. It is zero for Laplace noise.
    pub rho: BigRational,
    /// For each demand.
    pub noises: Vec<Noise>,
    /// For each demand, what its noise spends.
    pub spent: Vec<Budget>,
    /// For each reservation, what its owner may spend.
    pub reserved: Vec<Budget>,
}

impl Allocation {
    /// There must be a demand. A reservation is for an owner that splits its own ρ further, so it calls for Gaussian
    /// noise. It gets as much as a demand whose w·s² it is. Only the demands choose the calibration, so the owner's own
    /// noise should be wide. A guarantee with δ = 0 has Laplace noise, and must have no reservation.
    pub fn new(
        guarantee: &Guarantee,
        demands: &[Demand],
        reservations: &[BigRational],
    ) -> Allocation {
        let split = |budget: Budget| Split::new(budget, demands, reservations);
        let laplace = || split(Budget::laplace(&guarantee.epsilon));
        let gaussian = || {
            let concentrated = split(Budget::concentrated(guarantee));
            Budget::exact(guarantee)
                .map(split)
                .filter(|exact| exact.is_nowhere_wider_than(&concentrated))
                .unwrap_or(concentrated)
        };
        let best = if guarantee.delta.is_zero() {
            laplace()
        } else if reservations.is_empty() {
            std::cmp::min_by(laplace(), gaussian(), |a, b| a.error.cmp(&b.error))
        } else {
            gaussian()
        };
        Allocation {
            mechanism: Mechanism::of(&best.budget),
            rho: best.budget.rho().cloned().unwrap_or_default(),
            noises: best.noises,
            spent: best.spent,
            reserved: best.reserved,
        }
    }
}

/// A noise for each demand, where one patient changes only the demands of one of `cases`. Each case is a list of their
/// places, and spends at most `budget`. Every demand must be in some case.
pub fn split_by_cases(budget: &Budget, demands: &[Demand], cases: &[Vec<usize>]) -> Vec<Noise> {
    let mechanism = Mechanism::of(budget);
    let shares: Vec<BigInt> = demands.iter().map(|it| it.share(mechanism)).collect();
    let of_case = |case: &Vec<usize>| case.iter().map(|&at| &shares[at]).sum::<BigInt>();
    let dearest = cases.iter().map(of_case).max().unwrap_or_default();
    let noise = |(demand, share): (&Demand, &BigInt)| {
        let fraction = BigRational::new(share.clone(), dearest.clone());
        budget.fraction(&fraction).noise(demand.sensitivity)
    };
    demands.iter().zip(&shares).map(noise).collect()
}

/// The best that one budget can do.
struct Split {
    budget: Budget,
    noises: Vec<Noise>,
    spent: Vec<Budget>,
    reserved: Vec<Budget>,
    error: BigInt,
}

impl Split {
    fn new(budget: Budget, demands: &[Demand], reservations: &[BigRational]) -> Split {
        let mechanism = Mechanism::of(&budget);
        let shares: Vec<BigInt> = demands.iter().map(|it| it.share(mechanism)).collect();
        let reserved_shares: Vec<BigInt> =
            reservations.iter().map(|it| root(it.clone(), 2)).collect();
        let all_shares: BigInt = shares.iter().chain(&reserved_shares).sum();
        let part =
            |share: &BigInt| budget.fraction(&BigRational::new(share.clone(), all_shares.clone()));

        // A release may have thousands of parts, but few that differ.
        let mut known = BTreeMap::new();
        let mut noises = Vec::new();
        let mut spent = Vec::new();
        let mut total_error = BigInt::ZERO;
        for (demand, share) in demands.iter().zip(&shares) {
            let (own, noise, error) = &*known.entry(demand).or_insert_with(|| {
                let own = part(share);
                let noise = own.noise(demand.sensitivity);
                let error = demand.error(&noise);
                (own, noise, error)
            });
            spent.push(own.clone());
            noises.push(noise.clone());
            total_error += error;
        }
        Split {
            noises,
            spent,
            reserved: reserved_shares.iter().map(part).collect(),
            error: total_error,
            budget,
        }
    }

    /// Both must be of one mechanism.
    fn is_nowhere_wider_than(&self, other: &Split) -> bool {
        let mut pairs = self.noises.iter().zip(&other.noises);
        pairs.all(|(own, others)| own.parameter() <= others.parameter())
    }
}

fn rational(value: impl Into<BigInt>) -> BigRational {
    BigRational::from_integer(value.into())
}

/// In fixed point, rounded down.
fn root(value: BigRational, degree: u32) -> BigInt {
    let scaled = value * (BigInt::from(1) << (SHARE_PLACES * degree));
    scaled.to_integer().nth_root(degree)
}
