//! A study's linkage and passes, and where each statistic's parts are among the values that they open.

use num_rational::BigRational;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use weft_privacy::accounting::Cost;
use weft_privacy::allocation::Mechanism;
use weft_privacy::decimal::Decimal;
use weft_protocols::Site;
use weft_protocols::machine::Draws;
use weft_protocols::sets::link::PairLinkage;

use super::alignment;
use super::draft::{Draft, Placed, Placement};
use super::pass::{Compiled, Pass};
use super::queries::Queries;
use crate::charter::Charter;
use crate::error::Result;
use crate::holders::Holders;
use crate::linkage::LinkPlan;
use crate::query::{Part, Samplers};
use crate::study::blocks::BlockSums;
use crate::study::model::Fit;
use crate::study::resolved::ResolvedStudy;
use crate::study::rows::RowMaker;

/// A ledger keeps ρ to this many decimal places, rounded up.
const RHO_PLACES: i32 = 18;

#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub mechanism: Mechanism,
    /// What Gaussian noise is calibrated to.
    rho: BigRational,
    /// All the noise together is within 2^-this of the ideal.
    pub distance_bits: usize,
    /// None for a study within one group, or of one site beside groups.
    pub linkage: Option<LinkPlan>,
    /// How many take part.
    pub sites: usize,
    /// If only two of the linked sites give anything, they may align their ids afresh, in a table of their own.
    pub pair: Option<PairLinkage>,
    /// The noise of all the passes.
    pub draws: Draws,
    pub passes: Vec<Pass>,
    /// What the joints of the first pass look up.
    pub first_table: Vec<u32>,
    placement: Placement,
}

impl Plan {
    pub fn new(study: &ResolvedStudy, charter: &Charter) -> Result<Plan> {
        let queries = Queries::new(study);
        let charter = study.narrow(charter)?;
        let holders = Holders::new(&charter)?;
        let linkage = LinkPlan::for_givers(&charter, &study.givers())?;
        let distance_bits = study
            .privacy
            .distance_bits_of(queries.mechanism, &study.epsilon);
        let mut samplers = Samplers::new(queries.draws(), distance_bits);
        let compile = |venue| {
            let draft = Draft::new(study, &queries);
            Compiled::new(draft, study, &holders, venue, &mut samplers)
        };
        let (pair, compiled) = alignment::quickest(study, &charter, linkage.as_ref(), compile)?;
        Ok(Plan {
            first_table: queries.blocks.table().to_vec(),
            mechanism: queries.mechanism,
            rho: queries.rho,
            distance_bits,
            linkage,
            sites: charter.sites.len(),
            pair,
            draws: compiled.compiler.finish(),
            passes: compiled.passes,
            placement: compiled.placement,
        })
    }

    /// Those of a statistic's parts that are among the values opened so far.
    pub fn parts(&self, statistic: usize, opened: &[i64]) -> Vec<Part> {
        self.placement.parts(statistic, opened)
    }

    /// All about the noise that decides a value: its kind, each part's size of it, and which draw each value gets.
    pub fn noise_terms(&self) -> Value {
        let of_part = |it: &Placed| json!([it.kind, it.noise.parameter().to_string(), it.places]);
        let of_statistic = |parts: &Vec<Placed>| parts.iter().map(of_part).collect();
        let statistics: Vec<Vec<Value>> = self.placement.0.iter().map(of_statistic).collect();
        json!([self.mechanism, self.distance_bits, statistics])
    }

    /// How many values the passes before this one open.
    pub fn opened_before(&self, pass: usize) -> usize {
        self.passes[..pass].iter().map(Pass::length).sum()
    }

    /// The model's state before a pass, if that is one of its steps.
    pub fn fit(&self, pass: usize, study: &ResolvedStudy, opened: &[i64]) -> Result<Option<Fit>> {
        let fit = |statistic| self.placement.fit(statistic, study, opened);
        self.passes[pass].model.map(fit).transpose()
    }

    /// How a site lays out its patients for a pass with this fit. A pass with none is the first.
    pub fn rows(fit: Option<&Fit>, study: &ResolvedStudy, site: Site) -> RowMaker {
        match fit {
            Some(fit) => fit.rows(site),
            None => BlockSums::new(study).rows(site),
        }
    }

    pub fn cost(&self, study: &ResolvedStudy) -> Cost {
        let is_gaussian = self.mechanism == Mechanism::Gaussian;
        Cost {
            epsilon: study.epsilon.clone(),
            delta: study.privacy.delta_of(self.mechanism),
            rho: is_gaussian.then(|| Decimal::at_least(&self.rho, RHO_PLACES)),
            distance_bits: is_gaussian.then_some(self.distance_bits),
            accounting: Some(study.privacy.accounting),
        }
    }

    pub fn and_gates(&self) -> u64 {
        let gates =
            |pass: &Pass| pass.noising.program.and_gates() + pass.sums.and_gates(pass.place());
        self.draws.program().and_gates() + self.passes.iter().map(gates).sum::<u64>()
    }
}
