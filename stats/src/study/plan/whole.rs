//! A study's linkage and passes, and where each statistic's parts are among the values that they open.

use num_rational::BigRational;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use weft_circuits::noise::Noise;
use weft_privacy::accounting::Cost;
use weft_privacy::allocation::Mechanism;
use weft_privacy::decimal::Decimal;
use weft_protocols::machine::Draws;
use weft_protocols::sums::Sums;
use weft_protocols::{MAX_TRAFFIC_BYTES, Site};

use super::batches::{Batch, FirstPass};
use super::pass::{Pass, Passes, Rows, Samplers};
use super::queries::{ModelQueries, Queries};
use crate::charter::Charter;
use crate::error::{Result, require};
use crate::linkage::LinkPlan;
use crate::query::{Kind, NoiseCompiler, NoisyQuery, Part};
use crate::study::blocks::{BlockSums, Bundle, bundles};
use crate::study::model::schedule::Step;
use crate::study::model::{Design, Fit};
use crate::study::resolved::{ResolvedStudy, Statistic};
use crate::study::rows::RowMaker;

/// A ledger keeps ρ to this many decimal places, rounded up.
const RHO_PLACES: i32 = 18;

/// A part of a statistic, with the places of its values among all that the passes open.
#[derive(Serialize, Deserialize)]
struct Placed {
    kind: Kind,
    noise: Noise,
    places: Vec<usize>,
}

impl Placed {
    fn new(query: &NoisyQuery, places: impl Iterator<Item = usize>) -> Placed {
        Placed {
            kind: query.kind(),
            noise: query.noise().clone(),
            places: places.collect(),
        }
    }

    /// None until all its values are opened.
    fn part(&self, opened: &[i64]) -> Option<Part> {
        let values = self.places.iter().map(|&at| opened.get(at).copied());
        let values: Vec<i64> = values.collect::<Option<_>>()?;
        Some(Part::new(self.kind, &self.noise, values))
    }
}

#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub mechanism: Mechanism,
    /// What Gaussian noise is calibrated to.
    rho: BigRational,
    /// All the noise together is within 2^-this of the ideal.
    pub distance_bits: usize,
    pub linkage: LinkPlan,
    /// The noise of all the passes.
    pub draws: Draws,
    pub passes: Vec<Pass>,
    statistics: Vec<Vec<Placed>>,
}

impl Plan {
    pub fn new(study: &ResolvedStudy, charter: &Charter) -> Result<Plan> {
        let (plan, _) = Plan::with_descriptions(study, charter)?;
        Ok(plan)
    }

    /// It also gives what each pass sums, which a session needn't keep.
    pub(in crate::study) fn with_descriptions(
        study: &ResolvedStudy,
        charter: &Charter,
    ) -> Result<(Plan, Vec<Sums>)> {
        let queries = Queries::new(study);
        let linkage = LinkPlan::new(&*study.narrow(charter)?)?;
        let distance_bits = study.privacy.distance_bits(&study.epsilon);
        let mut passes = Passes {
            slots: linkage.slots(),
            most_patients: study.scope.most_patients(),
            samplers: Samplers::new(queries.draws(), distance_bits),
            compiler: NoiseCompiler::default(),
            compiled: vec![],
            descriptions: vec![],
        };
        let mut statistics = add_blocks(&mut passes, &queries, study)?;
        for model in &queries.models {
            statistics[model.statistic].extend(add_steps(&mut passes, model)?);
        }
        check_traffic(&passes.compiled)?;
        let plan = Plan {
            mechanism: queries.mechanism,
            rho: queries.rho,
            distance_bits,
            linkage,
            draws: passes.compiler.finish(),
            passes: passes.compiled,
            statistics,
        };
        Ok((plan, passes.descriptions))
    }

    /// Those of a statistic's parts that are among the values opened so far.
    pub fn parts(&self, statistic: usize, opened: &[i64]) -> Vec<Part> {
        let placed = self.statistics[statistic].iter();
        placed.map_while(|placed| placed.part(opened)).collect()
    }

    /// All about the noise that decides a value: its kind, each part's size of it, and which draw each value gets.
    pub fn noise_terms(&self) -> Value {
        let of_part = |it: &Placed| json!([it.kind, it.noise.parameter().to_string(), it.places]);
        let of_statistic = |parts: &Vec<Placed>| parts.iter().map(of_part).collect();
        let statistics: Vec<Vec<Value>> = self.statistics.iter().map(of_statistic).collect();
        json!([self.mechanism, self.distance_bits, statistics])
    }

    /// How many values the passes before this one open.
    pub fn opened_before(&self, pass: usize) -> usize {
        self.passes[..pass].iter().map(Pass::length).sum()
    }

    /// The model's state before a pass, if that is one of its steps.
    pub fn fit(&self, pass: usize, study: &ResolvedStudy, opened: &[i64]) -> Result<Option<Fit>> {
        let Some(statistic) = self.passes[pass].model else {
            return Ok(None);
        };
        let design = Design::new(study, &study.statistics[statistic].question);
        let fit = design.and_then(|design| Fit::new(design, &self.parts(statistic, opened)));
        require!(fit.is_some(), CorruptState, "a model's steps don't fit it");
        Ok(fit)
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
            delta: study.privacy.delta.clone(),
            rho: is_gaussian.then(|| Decimal::at_least(&self.rho, RHO_PLACES)),
            distance_bits: Some(self.distance_bits),
        }
    }

    pub fn and_gates(&self) -> u64 {
        let gates = |pass: &Pass| pass.noising.program.and_gates() + pass.sums.and_gates();
        self.draws.program().and_gates() + self.passes.iter().map(gates).sum::<u64>()
    }
}

/// Adds the first pass, and gives each statistic's parts in it.
fn add_blocks(
    passes: &mut Passes,
    queries: &Queries,
    study: &ResolvedStudy,
) -> Result<Vec<Vec<Placed>>> {
    let FirstPass { batches, starts } = FirstPass::new(&queries.bundles, study.coarsening);
    let rows = Rows {
        lengths: queries.blocks.row_lengths(),
        joints: queries.blocks.joints().to_vec(),
    };
    passes.add(None, rows, batches)?;
    let place = |bundle: &Bundle| {
        let sorted = bundle.sorted();
        let start = starts[&sorted];
        let places = bundle.places().into_iter().map(|place| start + place);
        Placed::new(&queries.bundles[&sorted], places)
    };
    let parts = |it: &Statistic| bundles(&it.question, study).iter().map(place).collect();
    Ok(study.statistics.iter().map(parts).collect())
}

/// Adds a pass for each step, and gives their parts.
fn add_steps(passes: &mut Passes, model: &ModelQueries) -> Result<Vec<Placed>> {
    let mut parts = vec![];
    let mut start = passes.opened();
    let mut scaled = vec![];
    for (step, queries) in Step::all().zip(&model.steps) {
        for query in queries {
            let end = start + query.sums().len();
            parts.push(Placed::new(query, start..end));
            start = end;
        }
        let rows = Rows {
            lengths: model.design.row_lengths(),
            joints: vec![model.design.joint(step)],
        };
        let batches = queries.iter().map(Batch::from).collect();
        if step.sets_scaling() {
            passes.add(Some(model.statistic), rows, batches)?;
        } else {
            scaled.push((rows, batches));
        }
    }
    passes.add_series(
        Some(model.statistic),
        scaled,
        &model.design.lasting_fields(),
    )?;
    Ok(parts)
}

fn check_traffic(passes: &[Pass]) -> Result<()> {
    let bytes = passes.iter().map(|pass| pass.sums.rough_bytes());
    require!(
        bytes.fold(0, usize::saturating_add) <= MAX_TRAFFIC_BYTES,
        TooLarge,
        "the study would send more than {MAX_TRAFFIC_BYTES} bytes"
    );
    Ok(())
}
