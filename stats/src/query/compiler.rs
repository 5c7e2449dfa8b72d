//! From passes of sums to their plans, and to the one program that draws the noise of them all.

use weft_protocols::io::Traffic;
use weft_protocols::machine::{Draws, Wanted};
use weft_protocols::pair::Demands;
use weft_protocols::sums::{Batch, Joint, Legs, Place, Series, Spread, Sums, Table};

use super::noising::{Noised, Noising, NoisyBatch, Rings};
use crate::error::{Result, error};

/// Sums that are computed and opened together.
pub struct NoisyPass {
    pub table: Table,
    pub joints: Vec<Joint>,
    pub batches: Vec<NoisyBatch>,
}

impl NoisyPass {
    /// In the rings that `noising` takes them in.
    fn description(&self, noising: &Noising) -> Sums {
        let batch = |(batch, noised): (&NoisyBatch, &Noised)| Batch {
            ring: noising.program.ring(noised.sums),
            sums: batch.sums.clone(),
        };
        let batches = self.batches.iter().zip(&noising.batches);
        Sums {
            table: self.table.clone(),
            joints: self.joints.clone(),
            batches: batches.map(batch).collect(),
        }
    }
}

pub struct Compiled {
    pub sums: Legs,
    pub noising: Noising,
}

#[derive(Default)]
pub struct NoiseCompiler {
    /// For each batch so far.
    wanted: Vec<Wanted>,
}

impl NoiseCompiler {
    /// Adds the passes of a [`Series`], in the rings that are quickest over a slow relay.
    pub fn add(
        &mut self,
        passes: Vec<NoisyPass>,
        lasting: &[Vec<usize>],
        spread: &Spread,
    ) -> Result<Vec<Compiled>> {
        let mut compiled = self.compile(&passes, lasting, spread, Rings::Widened)?;
        let mut batches = passes.iter().flat_map(|pass| &pass.batches);
        if batches.any(NoisyBatch::can_widen) {
            let narrow = self.compile(&passes, lasting, spread, Rings::Narrow)?;
            compiled = std::cmp::min_by_key(compiled, narrow, |it| traffic(it).relay_time());
        }
        for (pass, Compiled { noising, .. }) in passes.into_iter().zip(&compiled) {
            let wanted = |(batch, noised): (NoisyBatch, &Noised)| Wanted {
                sampler: batch.source.sampler,
                length: batch.sums.len(),
                ring: noising.program.ring(noised.noise),
            };
            let batches = pass.batches.into_iter().zip(&noising.batches);
            self.wanted.extend(batches.map(wanted));
        }
        Ok(compiled)
    }

    pub fn finish(self) -> Draws {
        Draws::new(&self.wanted)
    }

    fn compile(
        &self,
        passes: &[NoisyPass],
        lasting: &[Vec<usize>],
        spread: &Spread,
        rings: Rings,
    ) -> Result<Vec<Compiled>> {
        let mut first_draws = self.wanted.len();
        let mut noisings = Vec::new();
        let mut descriptions = Vec::new();
        for pass in passes {
            let noising = Noising::new(&pass.batches, first_draws, rings);
            first_draws += pass.batches.len();
            descriptions.push(pass.description(&noising));
            noisings.push(noising);
        }
        let series = Series {
            passes: &descriptions,
            lasting,
        };
        let plans = Legs::of_series(series, spread);
        let plans =
            plans.map_err(|cause| error!(CorruptState, "the sums can't be planned: {cause}"))?;
        let compiled = |(sums, noising)| Compiled { sums, noising };
        Ok(plans.into_iter().zip(noisings).map(compiled).collect())
    }
}

/// Of a session that does nothing else, and has its noise already.
fn traffic(series: &[Compiled]) -> Traffic {
    let passes = series.iter().zip(Place::in_order());
    let demands = |(pass, place): (&Compiled, Place)| {
        pass.sums.demands(place) + pass.noising.program.demand().into()
    };
    let demands: Demands = passes.clone().map(demands).sum();
    let sources = demands.of_compute_pair.sources();
    let mut traffic = demands.set_up_traffic();
    for (pass, place) in passes {
        traffic = traffic
            .then(&pass.sums.traffic(&demands, place))
            .then(&pass.noising.program.sharing_traffic(sources));
    }
    traffic
}
