//! Each statistic as sums over patients of products of one factor from each site, with their sensitivities.
//!
//! For each statistic that it has a part in, a site's row has a gate and then its numeric values. The gate is −1
//! for a patient whom the site leaves out; otherwise it is the index of the patient's cell among the site's own
//! variables, which for moments is 0.

use serde::{Deserialize, Serialize};
use weft_circuits::{Format, Range};
use weft_protocols::Site;
use weft_protocols::sums::Factor;

use super::{Statistic, Study, Variable};
use crate::charter::Charter;

/// A numeric value is rounded to an integer from −`HALF_STEPS` to `HALF_STEPS`, which is 12 bits. Centring it
/// halves the sensitivity.
pub const HALF_STEPS: i64 = 2047;
/// Squares are centred too.
pub const SQUARE_OFFSET: i64 = (HALF_STEPS * HALF_STEPS + 1) / 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Counts,
    Sums,
    Squares,
    Products,
}

impl Kind {
    /// What one patient can add to one sum.
    pub fn contribution(self) -> [i64; 2] {
        match self {
            Kind::Counts => [0, 1],
            Kind::Sums => [-HALF_STEPS, HALF_STEPS],
            Kind::Squares => [-SQUARE_OFFSET, HALF_STEPS * HALF_STEPS - SQUARE_OFFSET],
            Kind::Products => [-HALF_STEPS * HALF_STEPS, HALF_STEPS * HALF_STEPS],
        }
    }

    pub fn magnitude(self) -> i64 {
        let [low, high] = self.contribution();
        high.max(-low)
    }

    fn format(self) -> Format {
        let [low, high] = self.contribution();
        Range::new(low, high).format()
    }
}

/// Sums that get the same noise.
pub struct Group {
    pub kind: Kind,
    pub products: Vec<Vec<Factor>>,
    pub l1_sensitivity: u64,
    pub squared_l2_sensitivity: u64,
    /// Its part of the statistic's budget, as a fraction.
    pub weight: [usize; 2],
}

/// A site's part in one statistic.
pub struct Role<'a> {
    pub site: Site,
    /// Where its gate is in the site's row.
    pub gate: usize,
    /// Its own variables, with their places in the statistic.
    pub variables: Vec<(usize, &'a Variable)>,
    /// Whether a patient still counts, with `absent` values, when the site lacks them. Then removing a record
    /// changes a contribution instead of removing it.
    fills_in: bool,
}

/// The roles in each statistic, and the length of each site's rows.
pub fn roles<'a>(study: &'a Study, charter: &Charter) -> (Vec<Vec<Role<'a>>>, Vec<usize>) {
    let mut fields = vec![0; charter.sites.len()];
    let mut roles_in = |statistic: &'a Statistic| {
        let mut roles = Vec::new();
        for (site, name) in charter.site_names().into_iter().enumerate() {
            let own = |variable: &Variable| charter.columns[&variable.column].site == name;
            let variables: Vec<_> =
                statistic.variables().iter().enumerate().filter(|(_, variable)| own(variable)).collect();
            let used: Vec<_> = statistic
                .variables()
                .iter()
                .chain(study.filters.iter().map(|filter| &filter.column))
                .filter(|variable| own(variable))
                .collect();
            let required = study.population().iter().any(|member| member == name);
            if required || !used.is_empty() {
                let fills_in =
                    !required && used.iter().all(|variable| charter.columns[&variable.column].absent().is_some());
                let gate = fields[site];
                fields[site] += 1 + if statistic.is_moments() { variables.len() } else { 0 };
                roles.push(Role { site, gate, variables, fills_in });
            }
        }
        roles
    };
    (study.statistics.iter().map(&mut roles_in).collect(), fields)
}

/// The pairs of `count` variables, in the order of their products.
pub fn pairs(count: usize) -> impl Iterator<Item = [usize; 2]> {
    (0..count).flat_map(move |first| (first + 1..count).map(move |second| [first, second]))
}

pub fn groups(statistic: &Statistic, roles: &[Role], charter: &Charter) -> Vec<Group> {
    if statistic.is_moments() {
        moments(statistic.variables().len(), roles)
    } else {
        vec![table(statistic, roles, charter)]
    }
}

fn table(statistic: &Statistic, roles: &[Role], charter: &Charter) -> Group {
    let sizes: Vec<usize> = statistic.variables().iter().map(|variable| variable.labels(charter).len()).collect();
    let factor = |cell: &[usize], role: &Role| {
        let key = role.variables.iter().fold(0, |key, &(at, _)| key * sizes[at] + cell[at]) as i32;
        Factor { site: role.site, gate: role.gate, key, fields: vec![], offset: 0, format: Format::BIT }
    };
    let products =
        statistic.cells(charter).iter().map(|cell| roles.iter().map(|role| factor(cell, role)).collect()).collect();
    // A patient is in one cell at most, and may move to another.
    let cells_changed = 1 + u64::from(roles.iter().any(|role| role.fills_in && !role.variables.is_empty()));
    Group {
        kind: Kind::Counts,
        products,
        l1_sensitivity: cells_changed,
        squared_l2_sensitivity: cells_changed,
        weight: [1, 1],
    }
}

fn moments(count: usize, roles: &[Role]) -> Vec<Group> {
    let monomials: [(Kind, Vec<Vec<usize>>); 4] = [
        (Kind::Counts, vec![vec![]]),
        (Kind::Sums, (0..count).map(|at| vec![at]).collect()),
        (Kind::Squares, (0..count).map(|at| vec![at, at]).collect()),
        (Kind::Products, pairs(count).map(Vec::from).collect()),
    ];
    let total = monomials.iter().map(|(_, terms)| terms.len()).sum();
    let group = |(kind, terms): (Kind, Vec<Vec<usize>>)| {
        let mut group = Group {
            kind,
            products: vec![],
            l1_sensitivity: 0,
            squared_l2_sensitivity: 0,
            weight: [terms.len(), total],
        };
        for term in terms {
            let factors: Vec<Factor> = roles.iter().map(|role| monomial_factor(kind, &term, role)).collect();
            let replaceable =
                roles.iter().zip(&factors).any(|(role, factor)| role.fills_in && !factor.fields.is_empty());
            let [low, high] = kind.contribution();
            let sensitivity = if replaceable { high - low } else { kind.magnitude() } as u64;
            group.l1_sensitivity += sensitivity;
            group.squared_l2_sensitivity += sensitivity * sensitivity;
            group.products.push(factors);
        }
        group
    };
    monomials.into_iter().filter(|(_, terms)| !terms.is_empty()).map(group).collect()
}

/// The part of a product of variables that one site has.
fn monomial_factor(kind: Kind, term: &[usize], role: &Role) -> Factor {
    let field = |at: &usize| role.variables.iter().position(|(own, _)| own == at).map(|place| role.gate + 1 + place);
    let fields: Vec<usize> = term.iter().filter_map(field).collect();
    let own = [Kind::Counts, Kind::Sums, kind][fields.len()];
    let offset = if own == Kind::Squares { SQUARE_OFFSET } else { 0 };
    Factor { site: role.site, gate: role.gate, key: 0, fields, offset, format: own.format() }
}
