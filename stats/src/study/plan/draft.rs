//! A study's passes over some number of slots, and where each statistic's parts are among the values that they open.

use serde::{Deserialize, Serialize};
use weft_circuits::noise::Noise;
use weft_protocols::MAX_TRAFFIC_BYTES;
use weft_protocols::io::Traffic;
use weft_protocols::sums::{self, Sums};

use super::batches::{Batch, FirstPass};
use super::pass::{Pass, Passes, Rows, Samplers};
use super::queries::{ModelQueries, Queries};
use crate::error::{Result, require};
use crate::query::{Kind, NoiseCompiler, NoisyQuery, Part};
use crate::study::blocks::{Bundle, bundles};
use crate::study::model::schedule::Step;
use crate::study::resolved::{ResolvedStudy, Statistic};

/// A part of a statistic, with the places of its values among all that the passes open.
#[derive(Serialize, Deserialize)]
pub struct Placed {
    pub kind: Kind,
    pub noise: Noise,
    pub places: Vec<usize>,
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
    pub fn part(&self, opened: &[i64]) -> Option<Part> {
        let values = self.places.iter().map(|&at| opened.get(at).copied());
        let values: Vec<i64> = values.collect::<Option<_>>()?;
        Some(Part::new(self.kind, &self.noise, values))
    }
}

pub struct Draft {
    pub passes: Vec<Pass>,
    /// What the sums of each were compiled from.
    pub descriptions: Vec<Sums>,
    pub compiler: NoiseCompiler,
    pub statistics: Vec<Vec<Placed>>,
    /// Of the sums alone.
    pub traffic: Traffic,
}

impl Draft {
    pub fn new(
        study: &ResolvedStudy,
        queries: &Queries,
        slots: usize,
        samplers: &mut Samplers,
    ) -> Result<Draft> {
        let mut passes = Passes {
            slots,
            scope: &study.scope,
            samplers,
            compiler: NoiseCompiler::default(),
            compiled: vec![],
            descriptions: vec![],
        };
        let mut statistics = add_blocks(&mut passes, queries, study)?;
        for model in &queries.models {
            statistics[model.statistic].extend(add_steps(&mut passes, model)?);
        }
        Ok(Draft {
            traffic: traffic_within_limit(&passes.compiled)?,
            passes: passes.compiled,
            descriptions: passes.descriptions,
            compiler: passes.compiler,
            statistics,
        })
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
        fields: queries.blocks.formats(),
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
            fields: model.design.formats(),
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

fn traffic_within_limit(passes: &[Pass]) -> Result<Traffic> {
    let traffic = sums::traffic_alone(passes.iter().map(|pass| (&pass.sums, pass.place())));
    require!(
        traffic.bytes() <= MAX_TRAFFIC_BYTES as u64,
        TooLarge,
        "the study would send more than {MAX_TRAFFIC_BYTES} bytes"
    );
    Ok(traffic)
}
