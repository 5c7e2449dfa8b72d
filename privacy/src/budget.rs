//! An amount of privacy to spend, together with the rule that turns it into noise.

use num_bigint::BigInt;
use num_rational::BigRational;
use weft_circuits::noise::Noise;

use crate::calibrate::{self, Guarantee};
use crate::sensitivity::Sensitivity;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Calibration {
    /// The amount is ε.
    Laplace,
    /// The amount is the ρ of zCDP.
    Concentrated,
    /// The amount is ρ = μ²/2, for the μ of Gaussian DP.
    Exact,
}

/// Sums that get their noise from fractions of one budget meet its guarantee together, if the fractions add up to at
/// most 1. That also holds if each sum is chosen after seeing the last.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Budget {
    calibration: Calibration,
    amount: BigRational,
}

impl Budget {
    pub fn laplace(epsilon: &BigRational) -> Budget {
        Budget {
            calibration: Calibration::Laplace,
            amount: epsilon.clone(),
        }
    }

    /// For Gaussian noise, through zCDP.
    pub fn concentrated(guarantee: &Guarantee) -> Budget {
        Budget {
            calibration: Calibration::Concentrated,
            amount: guarantee.rho(),
        }
    }

    /// For Gaussian noise, by its exact curve. That allows a larger ρ, but adds a constant to each variance.
    pub fn exact(guarantee: &Guarantee) -> Option<Budget> {
        Some(Budget {
            calibration: Calibration::Exact,
            amount: guarantee.exact_rho()?,
        })
    }

    /// `fraction` must be above 0 and at most 1.
    pub fn fraction(&self, fraction: &BigRational) -> Budget {
        Budget {
            calibration: self.calibration,
            amount: &self.amount * fraction,
        }
    }

    /// Both must be fractions of one budget.
    pub fn plus(&self, other: &Budget) -> Budget {
        Budget {
            calibration: self.calibration,
            amount: &self.amount + &other.amount,
        }
    }

    /// The noise that spends all of it on sums of that sensitivity.
    pub fn noise(&self, sensitivity: Sensitivity) -> Noise {
        let l1 = BigRational::from(BigInt::from(sensitivity.l1()));
        let squared_l2 = BigRational::from(BigInt::from(sensitivity.squared_l2()));
        match self.calibration {
            Calibration::Laplace => calibrate::laplace(&l1, &self.amount),
            Calibration::Concentrated => calibrate::gaussian(&squared_l2, &self.amount),
            Calibration::Exact => calibrate::exact_gaussian(&squared_l2, &self.amount),
        }
    }

    /// Its Gaussian noise is ρ-zCDP under either calibration. None for Laplace noise.
    pub fn rho(&self) -> Option<&BigRational> {
        (self.calibration != Calibration::Laplace).then_some(&self.amount)
    }
}
