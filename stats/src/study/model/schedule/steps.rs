//! What each step opens, and its share of the model's budget.

use num_rational::BigRational;

use super::dimensions::Dimensions;
use crate::indices::pairs;
use crate::query::Kind;

/// A step's shares. It doesn't open what has none.
#[derive(Clone, Copy)]
struct Shares {
    score: u32,
    /// The diagonal and the entries above it have this between them, by their `MatrixSensitivity`.
    information: u32,
    each_total: u32,
}

/// Early steps are far from the solution, where noise matters little. The last four have two thirds of the budget.
#[rustfmt::skip]
const SHARES: [Shares; 8] = [
    Shares { score:   0, information:  80, each_total: 10 },
    Shares { score:  40, information:  80, each_total: 10 },
    Shares { score:  60, information: 100, each_total:  5 },
    Shares { score: 100, information: 120, each_total:  5 },
    Shares { score: 160, information:   0, each_total:  0 },
    Shares { score: 240, information: 240, each_total:  6 },
    Shares { score: 240, information:   0, each_total:  0 },
    Shares { score: 240, information: 240, each_total: 16 },
];
/// These first steps also set the centre, the scales and the clipping.
const SCALING_STEPS: usize = 2;

/// The sums that a step can open, in the order of a release.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StepSum {
    /// Σ (y − μ)·h.
    Score,
    /// These two are the information, Σ w·h·hᵀ.
    Diagonal,
    AboveDiagonal,
    /// Σ y.
    Outcomes,
    /// Σ (y − μ)².
    SquaredResiduals,
    /// Σ w.
    Weights,
}

impl StepSum {
    const TOTALS: [StepSum; 3] = [
        StepSum::Outcomes,
        StepSum::SquaredResiduals,
        StepSum::Weights,
    ];

    pub fn kind(self) -> Kind {
        match self {
            StepSum::Score => Kind::Gradient,
            StepSum::Diagonal => Kind::Diagonal,
            StepSum::AboveDiagonal => Kind::OffDiagonal,
            StepSum::Outcomes => Kind::Outcomes,
            StepSum::SquaredResiduals => Kind::Residuals,
            StepSum::Weights => Kind::Weights,
        }
    }
}

/// One of the eight.
#[derive(Clone, Copy)]
pub struct Step(usize);

impl Step {
    pub fn all() -> impl Iterator<Item = Step> {
        (0..SHARES.len()).map(Step)
    }

    /// The second half, on which the estimates mostly rest.
    pub(super) fn late() -> impl Iterator<Item = Step> {
        Step::all().skip(SHARES.len() / 2)
    }

    pub fn is_first(self) -> bool {
        self.0 == 0
    }

    pub(super) fn is_last(self) -> bool {
        self.0 + 1 == SHARES.len()
    }

    pub fn sets_scaling(self) -> bool {
        self.0 < SCALING_STEPS
    }

    pub(super) fn shares(self, sum: StepSum) -> u32 {
        let shares = SHARES[self.0];
        match sum {
            StepSum::Score => shares.score,
            StepSum::Diagonal | StepSum::AboveDiagonal => shares.information,
            StepSum::Outcomes | StepSum::SquaredResiduals | StepSum::Weights => shares.each_total,
        }
    }

    /// The fraction of the model's ρ that a sum's noise is calibrated to.
    pub fn budget_fraction(self, sum: StepSum) -> BigRational {
        let totals = StepSum::TOTALS.len() as u32;
        let of_step = |it: &Shares| it.score + it.information + totals * it.each_total;
        let all_shares: u32 = SHARES.iter().map(of_step).sum();
        BigRational::new(self.shares(sum).into(), all_shares.into())
    }

    pub fn opens_information(self) -> bool {
        self.shares(StepSum::Diagonal) > 0
    }

    pub fn opens(self, dimensions: &Dimensions) -> Vec<StepSum> {
        let vectors = [StepSum::Score, StepSum::Diagonal, StepSum::AboveDiagonal];
        let all = vectors.into_iter().chain(StepSum::TOTALS);
        all.filter(|&sum| self.shares(sum) > 0 && self.length(sum, dimensions) > 0)
            .collect()
    }

    pub(super) fn length(self, sum: StepSum, dimensions: &Dimensions) -> usize {
        match sum {
            StepSum::Score | StepSum::Diagonal => dimensions.parameters(),
            StepSum::AboveDiagonal => self.entries_above_diagonal(dimensions).len(),
            StepSum::Outcomes | StepSum::SquaredResiduals | StepSum::Weights => 1,
        }
    }

    /// Those that it opens, row by row. Two baselines have none, and the first step, which only scales each site's
    /// features, needs none across sites.
    pub fn entries_above_diagonal(self, dimensions: &Dimensions) -> Vec<[usize; 2]> {
        let is_opened = |entry: &[usize; 2]| match entry.map(|it| dimensions.slope(it)) {
            [_, None] => false,
            [None, Some(_)] => true,
            [Some(a), Some(b)] => !self.is_first() || dimensions.at_one_site(a, b),
        };
        pairs(dimensions.parameters()).filter(is_opened).collect()
    }
}
