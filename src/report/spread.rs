//! How far one draw of the noise reaches.

use crate::decimal::Decimal;
use crate::study::Mechanism;

/// The normal distribution's 97.5% point.
pub const Z: f64 = 1.959_963_984_540_054;

#[derive(Clone, Copy)]
pub struct Spread {
    mechanism: Mechanism,
    parameter: f64,
}

impl Spread {
    pub fn new(mechanism: Mechanism, parameter: &Decimal) -> Spread {
        Spread { mechanism, parameter: parameter.to_f64() }
    }

    /// The least whole h with P(|noise| ≤ h) ≥ 95%.
    pub fn reach(self) -> f64 {
        match self.mechanism {
            // P(|noise| > h) = 2·q^(h+1)/(1 + q).
            Mechanism::Laplace => {
                (-self.parameter * (0.025 * (1.0 + (-1.0 / self.parameter).exp())).ln() - 1.0).ceil().max(0.0)
            }
            Mechanism::Gaussian if self.parameter > 1000.0 => (Z * self.parameter).ceil(),
            Mechanism::Gaussian => {
                let mass =
                    |k: u32| f64::from(1 + u32::from(k > 0)) * (-0.5 * (f64::from(k) / self.parameter).powi(2)).exp();
                let support = 0..=(10.0 * self.parameter) as u32 + 1;
                let mut wanted = 0.95 * support.clone().map(mass).sum::<f64>();
                let short = support.take_while(|&k| {
                    wanted -= mass(k);
                    wanted > 0.0
                });
                short.count() as f64
            }
        }
    }

    /// The 95% half-width of the continuous distribution, for combining with other errors.
    pub fn margin(self) -> f64 {
        self.parameter * if self.mechanism == Mechanism::Laplace { 20f64.ln() } else { Z }
    }
}
