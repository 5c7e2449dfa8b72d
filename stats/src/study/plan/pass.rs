//! Sums that are computed and opened together. The first pass has all blocks, and each other is a model's step.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use weft_circuits::Format;
use weft_protocols::io::Traffic;
use weft_protocols::pair::Demands;
use weft_protocols::sums::{Anchor, Legs, Place, Spread, Table, Venue};
use weft_protocols::{MAX_TRAFFIC_BYTES, Site};

use super::batches::Batch;
use super::draft::{Draft, Placement, Rows, Series};
use crate::error::{Result, require};
use crate::holders::Holders;
use crate::query::{Extent, NoiseCompiler, Noising, NoisyBatch, NoisyPass, Samplers};
use crate::study::resolved::ResolvedStudy;
use crate::study::variables::{Member, Scope};

/// Values that a site lays out by slot in one turn, which take 8 GiB of its session's file. Any one model fits, at two
/// sites of the largest capacity.
pub const MAX_ROW_VALUES: usize = 1 << 31;

#[derive(Serialize, Deserialize)]
pub struct Pass {
    /// The model's statistic.
    pub(super) model: Option<usize>,
    pub sums: Legs,
    /// Whether `sums` is of the same series as the pass before.
    pub continues_series: bool,
    pub noising: Noising,
}

impl Pass {
    /// How many values it opens.
    pub fn length(&self) -> usize {
        self.noising.length()
    }

    /// In a session that computes every pass.
    pub fn place(&self) -> Place {
        if self.continues_series {
            Place::Later
        } else {
            Place::First
        }
    }
}

/// A study's passes.
pub struct Compiled {
    pub passes: Vec<Pass>,
    pub compiler: NoiseCompiler,
    pub placement: Placement,
    /// Of the sums alone.
    pub traffic: Traffic,
}

impl Compiled {
    pub fn new(
        draft: Draft,
        study: &ResolvedStudy,
        holders: &Holders,
        venue: Venue,
        samplers: &mut Samplers,
    ) -> Result<Compiled> {
        let mut passes = Passes {
            holders,
            venue,
            scope: &study.scope,
            givers: study.givers(),
            subtracted: study.subtracted_patients(),
            samplers,
            compiler: NoiseCompiler::default(),
            compiled: vec![],
        };
        for series in draft.series {
            passes.add(series)?;
        }
        Ok(Compiled {
            traffic: traffic_within_limit(&passes.compiled)?,
            passes: passes.compiled,
            compiler: passes.compiler,
            placement: draft.placement,
        })
    }
}

/// A study's passes so far.
struct Passes<'a> {
    holders: &'a Holders,
    /// Of any pass that needs the sites to be aligned.
    venue: Venue,
    scope: &'a Scope,
    givers: Vec<Site>,
    subtracted: usize,
    samplers: &'a mut Samplers,
    compiler: NoiseCompiler,
    compiled: Vec<Pass>,
}

impl Passes<'_> {
    fn add(&mut self, series: Series) -> Result<()> {
        let Series {
            model,
            passes,
            lasting,
        } = series;
        let Some((first, _)) = passes.first() else {
            return Ok(());
        };
        let spread = self.spread(&first.fields)?;
        check_laid_out(&first.fields, &spread)?;
        let passes = passes
            .into_iter()
            .map(|(rows, batches)| self.with_samplers(rows, batches));
        let passes = passes.collect::<Result<_>>()?;
        let compiled = self.compiler.add(passes, &lasting, &spread)?;
        for (at, pass) in compiled.into_iter().enumerate() {
            self.compiled.push(Pass {
                model,
                sums: pass.sums,
                continues_series: at > 0,
                noising: pass.noising,
            });
        }
        Ok(())
    }

    fn with_samplers(&mut self, rows: Rows, batches: Vec<Batch>) -> Result<NoisyPass> {
        let table = self.table(rows.fields);
        let noisy = |batch: Batch| {
            let extent = Extent {
                contribution: batch.contribution,
                patients: self.scope.most_patients(),
                counted: self.scope.most_counted(),
                subtracted: self.subtracted,
            };
            Ok(NoisyBatch {
                extent,
                sums: batch.sums,
                source: self.samplers.source(batch.noise, &extent.exact_range())?,
                disclosure: batch.disclosure,
            })
        };
        let batches = batches.into_iter().map(noisy).collect::<Result<_>>()?;
        Ok(NoisyPass {
            table,
            joints: rows.joints,
            batches,
        })
    }

    /// Every product needs the patient to be at each site of the population. The legs have their own numbers of slots.
    fn table(&self, fields: Vec<Vec<Format>>) -> Table {
        let slots = self.scope.most_patients();
        let anchor = |member: &Member| Anchor {
            site: member.site,
            slots,
        };
        Table {
            slots,
            fields,
            anchors: self.scope.population.iter().map(anchor).collect(),
        }
    }

    /// One site alone needs no alignment.
    fn spread(&self, fields: &[Vec<Format>]) -> Result<Spread> {
        let givers = Vec::from_iter((0..fields.len()).filter(|&it| !fields[it].is_empty()));
        // The link and the sensitivities were chosen for the study's own.
        require!(
            givers.iter().all(|it| self.givers.contains(it)),
            CorruptState,
            "a site has fields in a study that doesn't involve it"
        );
        let venue = match givers[..] {
            [only] if !self.holders.is_linked(only) => Venue::Alone,
            _ => self.venue,
        };
        let requires = |site| self.scope.requires(site);
        self.holders.spread(&givers, requires, venue)
    }
}

fn check_laid_out(fields: &[Vec<Format>], spread: &Spread) -> Result<()> {
    let mut by_site = BTreeMap::<Site, usize>::new();
    for leg in &spread.legs {
        for host in &leg.hosts {
            *by_site.entry(host.site).or_default() +=
                leg.slots(spread.venue) * fields[host.holder].len();
        }
    }
    let values = by_site.into_values().max().unwrap_or(0);
    require!(
        values <= MAX_ROW_VALUES,
        TooLarge,
        "the study would lay out {values} values at one site, and the limit is {MAX_ROW_VALUES}; split it"
    );
    Ok(())
}

fn traffic_within_limit(passes: &[Pass]) -> Result<Traffic> {
    let demands: Demands = passes.iter().map(|it| it.sums.demands(it.place())).sum();
    let each = passes
        .iter()
        .map(|it| it.sums.traffic(&demands, it.place()));
    let traffic = each.fold(demands.set_up_traffic(), |so_far, one| so_far.then(&one));
    require!(
        traffic.bytes() <= MAX_TRAFFIC_BYTES as u64,
        TooLarge,
        "the study would send more than {MAX_TRAFFIC_BYTES} bytes"
    );
    Ok(traffic)
}
