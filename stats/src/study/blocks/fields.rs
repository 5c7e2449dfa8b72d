//! The integers that a site lays out for each slot. This is where the sensitivity of a block is enforced.

use weft_circuits::{Format, Range};
use weft_protocols::Site;

use super::difference::Difference;
use crate::query::HALF_STEPS;
use crate::study::rows::{self, Read};
use crate::study::variables::{Axis, Scope, Variable};

/// The gate of a patient whom the site leaves out. No factor has it as its key.
const LEFT_OUT: i32 = -1;

/// An integer that a site works out from its own columns.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Field {
    /// The patient's cell in the table of `axes`, if they are in some cell of each that is `required`.
    Gate {
        required: Vec<Axis>,
        axes: Vec<Axis>,
    },
    /// The first, third or fourth power of a number.
    Power { number: Box<Variable>, power: u32 },
    /// The site's part of a difference.
    Part(Box<Difference>),
}

impl Field {
    pub fn format(&self, site: Site) -> Format {
        let range = match self {
            Field::Gate { axes, .. } => {
                let cells: usize = axes.iter().map(Axis::cells).product();
                Range::new(LEFT_OUT, cells - 1)
            }
            Field::Power { power: 1, .. } => Range::symmetric(HALF_STEPS.into()),
            Field::Power { power: 3, .. } => Range::symmetric(HALF_STEPS.pow(2).into()),
            Field::Power { .. } => Range::new(0, HALF_STEPS.pow(2)),
            Field::Part(difference) => {
                let [low, high] = difference.limits(site);
                Range::new(0, high - low)
            }
        };
        range.format()
    }

    pub fn read(&self, scope: &Scope, site: Site) -> Read<i32> {
        match self {
            Field::Gate { required, axes } => {
                gate(rows::included(scope, site, required), axes, site)
            }
            Field::Power { number, power } => rounded_power(number, *power),
            Field::Part(difference) => difference.read(site),
        }
    }
}

/// A gate is one integer, so whatever the patient's values, it selects at most one cell.
fn gate(included: Read<bool>, axes: &[Axis], site: Site) -> Read<i32> {
    let axes: Vec<_> = axes
        .iter()
        .map(|axis| (rows::cell(axis, site), axis.cells()))
        .collect();
    Box::new(move |patient| {
        let mut included = included(patient);
        let mut key = 0;
        for (cell, side) in &axes {
            let cell = cell(patient);
            included &= cell.is_some();
            key = key * side + cell.unwrap_or_default();
        }
        if included { key as i32 } else { LEFT_OUT }
    })
}

/// The number is clipped to [−1, 1], so its integer x has |x| ≤ H = `HALF_STEPS`. A higher power is rounded to the
/// units of a square, x^power/H^(power − 2), so it is at most H².
fn rounded_power(number: &Variable, power: u32) -> Read<i32> {
    let scaled = rows::scaled(number);
    let unit = HALF_STEPS.pow(power.saturating_sub(2));
    Box::new(move |patient| {
        let steps = i64::from(rows::rounded(scaled(patient) * HALF_STEPS as f64));
        (steps.pow(power) + unit / 2).div_euclid(unit) as i32
    })
}
