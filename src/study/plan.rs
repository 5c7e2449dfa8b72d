//! Compiles a study from public parameters alone: its sums, its noise and its traffic. Every site gets the same.

use num_bigint::BigInt;
use num_rational::BigRational;
use serde::{Deserialize, Serialize};
use weft_circuits::noise::calibrate::{self, Guarantee};
use weft_circuits::noise::{Noise, Sampler};
use weft_circuits::{Party, Range};
use weft_protocols::io::Traffic;
use weft_protocols::machine::{Compiler, Program, Recipients, Vector};
use weft_protocols::pair::Pair;
use weft_protocols::ring::Ring;
use weft_protocols::sets::link::Linkage;
use weft_protocols::sums::{self, Family};

use super::protocol::TERMS_BYTES;
use super::sums::{Group, groups, roles};
use super::{Kind, Study};
use crate::admission;
use crate::budget::Cost;
use crate::charter::Charter;
use crate::decimal::Decimal;
use crate::error::{Result, require};
use crate::identity::SIGNATURE_BYTES;
use crate::linkage::Dummies;
use crate::session::MAX_TRAFFIC_BYTES;

/// Values that a site lays out by slot, in one turn.
const MAX_ROW_VALUES: usize = 1 << 29;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mechanism {
    Laplace,
    Gaussian,
}

/// Sums of one statistic that get the same noise. The program's outputs are these, in order.
#[derive(Serialize, Deserialize)]
pub struct Planned {
    pub statistic: usize,
    pub kind: Kind,
    pub length: usize,
    pub noise: Noise,
    pub(super) sums: Vector,
}

#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub mechanism: Mechanism,
    /// What Gaussian noise is calibrated to.
    rho: BigRational,
    /// All the noise together is within 2^-this of the ideal.
    pub distance_bits: usize,
    pub groups: Vec<Planned>,
    pub linkage: Linkage,
    pub(super) sums: sums::Plan,
    pub program: Program,
}

impl Plan {
    pub fn new(study: &Study, charter: &Charter) -> Result<Plan> {
        let (roles, fields) = roles(study, charter);
        let each = study.statistics.iter().zip(&roles).map(|(statistic, roles)| groups(statistic, roles, charter));
        let groups: Vec<(usize, Group)> =
            each.enumerate().flat_map(|(at, groups)| groups.into_iter().map(move |group| (at, group))).collect();
        let guarantee =
            Guarantee { epsilon: study.epsilon().exact().clone(), delta: charter.privacy()?.delta.exact().clone() };
        let rho = guarantee.rho();
        let (mechanism, noises) = choose_noise(&groups, study.statistics.len(), &guarantee, &rho);
        let distance_bits = charter.privacy()?.distance_bits(&study.epsilon());
        let draws = groups.iter().map(|(_, group)| group.products.len()).sum();
        let most_patients = study.most_patients(charter) as i64;

        let (mut compiler, mut planned, mut families, mut outputs) =
            (Compiler::new(Ring::new(64)), vec![], vec![], vec![]);
        for ((statistic, Group { kind, products, .. }), noise) in groups.into_iter().zip(noises) {
            let [low, high] = kind.contribution().map(|end| end * most_patients);
            let [sums, noisy] =
                compiler.privatise(products.len(), &Range::new(low, high), Sampler::new(&noise, draws, distance_bits)?);
            planned.push(Planned { statistic, kind, length: products.len(), noise, sums });
            families.push(Family { ring: compiler.program().ring(sums), products });
            outputs.push((noisy, Recipients::Sites((0..charter.sites.len()).collect())));
        }
        let linkage = Dummies::new(charter).linkage();
        let values = linkage.slots() * fields.iter().max().unwrap_or(&0);
        require!(
            values <= MAX_ROW_VALUES,
            TooLarge,
            "the study would lay out {values} values at one site, and the limit is {MAX_ROW_VALUES}; split it"
        );
        let sums = sums::Plan::new(linkage.slots(), fields, &families);
        require!(
            sums.rough_bytes() <= MAX_TRAFFIC_BYTES,
            TooLarge,
            "the study would send more than {MAX_TRAFFIC_BYTES} bytes"
        );
        Ok(Plan { mechanism, rho, distance_bits, groups: planned, linkage, sums, program: compiler.finish(outputs) })
    }

    pub fn cost(&self, study: &Study, charter: &Charter) -> Result<Cost> {
        Ok(Cost {
            epsilon: study.epsilon(),
            delta: charter.privacy()?.delta.clone(),
            rho: (self.mechanism == Mechanism::Gaussian).then(|| Decimal::at_least(&self.rho, 18)),
            distance_bits: Some(self.distance_bits),
        })
    }

    /// The evaluator always chooses, for the noise.
    pub(super) fn choosers(&self) -> Vec<Party> {
        Party::BOTH.into_iter().filter(|&party| party == Party::Evaluator || self.sums.chooses(party)).collect()
    }

    pub fn traffic(&self, with_linkage: bool) -> Traffic {
        let sites = self.linkage.capacities.len();
        let mut traffic = admission::traffic(sites, 2, TERMS_BYTES);
        if with_linkage {
            traffic = traffic.then(&self.linkage.traffic());
        }
        Pair::add_traffic(&self.choosers(), &mut traffic);
        traffic = traffic.then(&self.sums.traffic()).then(&self.program.traffic(sites));
        traffic.everyone(sites, SIGNATURE_BYTES);
        traffic
    }
}

/// Statistics share the budget equally: ε under Laplace noise, ρ under Gaussian. The mechanism taken is the one
/// with the smaller total variance, each sum measured against what one patient can add to it.
fn choose_noise(
    groups: &[(usize, Group)],
    statistics: usize,
    guarantee: &Guarantee,
    rho: &BigRational,
) -> (Mechanism, Vec<Noise>) {
    let integer = |value: u64| BigRational::from_integer(value.into());
    let candidates = [Mechanism::Laplace, Mechanism::Gaussian].map(|mechanism| {
        let noise = |(_, group): &(usize, Group)| {
            let share = BigRational::new(group.weight[0].into(), (group.weight[1] * statistics).into());
            match mechanism {
                Mechanism::Laplace => calibrate::laplace(&integer(group.l1_sensitivity), &(&guarantee.epsilon * share)),
                Mechanism::Gaussian => calibrate::gaussian(&integer(group.squared_l2_sensitivity), &(rho * share)),
            }
        };
        (mechanism, groups.iter().map(noise).collect::<Vec<_>>())
    });
    let error = |noises: &[Noise]| -> BigInt {
        // In fixed point, or the denominators of the sum would multiply up.
        let scaled = |((_, group), noise): (&(usize, Group), &Noise)| {
            let variance = noise.variance();
            (variance.numer() << 256u32) * group.products.len() / (variance.denom() * group.kind.magnitude().pow(2))
        };
        groups.iter().zip(noises).map(scaled).sum()
    };
    let [laplace, gaussian] = candidates;
    if error(&gaussian.1) < error(&laplace.1) { gaussian } else { laplace }
}
