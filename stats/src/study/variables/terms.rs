//! A model's right side: a tree of terms, and the columns of the design matrix that it stands for.

use weft_protocols::Site;

use super::variable::Variable;

/// Coefficients of a regression, with the intercept or the intervals.
pub const MAX_PARAMETERS: usize = 40;

#[derive(Clone, Debug)]
pub enum Term {
    Number(Variable),
    /// Levels or bins, each against the first.
    Factor(Variable),
    /// Terms side by side, as in `a + b`.
    Sum(Vec<Term>),
}

/// One column of the design matrix, which has one slope.
#[derive(Clone, Debug)]
pub enum Feature {
    Number(Variable),
    Indicator { variable: Variable, level: usize },
}

impl Term {
    pub fn leaf(variable: Variable) -> Term {
        if variable.is_categorical() {
            Term::Factor(variable)
        } else {
            Term::Number(variable)
        }
    }

    /// Those of its leaves, in order.
    pub fn variables(&self) -> Vec<&Variable> {
        match self {
            Term::Number(variable) | Term::Factor(variable) => vec![variable],
            Term::Sum(terms) => terms.iter().flat_map(Term::variables).collect(),
        }
    }

    /// Those of its leaves that have levels or bins.
    pub fn factors(&self) -> Vec<&Variable> {
        let mut variables = self.variables();
        variables.retain(|variable| variable.is_categorical());
        variables
    }

    /// The number of its features. A factor may have too many to list.
    pub fn width(&self) -> usize {
        match self {
            Term::Number(_) => 1,
            Term::Factor(variable) => variable.levels() - 1,
            Term::Sum(terms) => terms.iter().map(Term::width).sum(),
        }
    }

    /// In the order of their slopes.
    pub fn features(&self) -> Vec<Feature> {
        match self {
            Term::Number(variable) => vec![Feature::Number(variable.clone())],
            Term::Factor(variable) => Feature::indicators(variable),
            Term::Sum(terms) => terms.iter().flat_map(Term::features).collect(),
        }
    }
}

impl Feature {
    /// One for each level or bin but the first.
    pub fn indicators(variable: &Variable) -> Vec<Feature> {
        let indicator = |level| Feature::Indicator {
            variable: variable.clone(),
            level,
        };
        (1..variable.levels()).map(indicator).collect()
    }

    pub fn variable(&self) -> &Variable {
        let (Feature::Number(variable) | Feature::Indicator { variable, .. }) = self;
        variable
    }

    /// None for a number.
    pub fn level(&self) -> Option<usize> {
        match self {
            Feature::Number(_) => None,
            Feature::Indicator { level, .. } => Some(*level),
        }
    }

    pub fn site(&self) -> Site {
        self.variable().site()
    }

    /// The middle of its values.
    pub fn middle(&self) -> f64 {
        match self {
            Feature::Number(variable) => variable.middle(),
            Feature::Indicator { .. } => 0.5,
        }
    }

    /// Half the range of its values.
    pub fn half_range(&self) -> f64 {
        match self {
            Feature::Number(variable) => variable.half_range(),
            Feature::Indicator { .. } => 0.5,
        }
    }
}
