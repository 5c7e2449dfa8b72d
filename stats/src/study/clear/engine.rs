//! A whole study in the clear, pass by pass.

use weft_protocols::sums::Sums;

use super::noise::{self, NoiseKeys};
use super::summer::{Person, SiteRows, Summer};
use crate::charter::Charter;
use crate::error::{Result, error};
use crate::study::model::Fit;
use crate::study::plan::Plan;
use crate::study::release::Content;
use crate::study::resolved::ResolvedStudy;
use crate::study::rows::absent;

/// It is compiled once, and can then be run on any patients and with any noise.
pub struct ClearStudy {
    pub study: ResolvedStudy,
    pub plan: Plan,
    /// For each pass.
    sums: Vec<Sums>,
    /// For each site, the values of a patient whom it lacks.
    absent: Vec<Vec<f64>>,
}

impl ClearStudy {
    pub fn new(study: ResolvedStudy, charter: &Charter) -> Result<ClearStudy> {
        let charter = &*study.narrow(charter)?;
        let (plan, sums) = Plan::with_descriptions(&study, charter)?;
        let sites = charter.site_names().into_iter();
        Ok(ClearStudy {
            absent: sites.map(|site| absent(site, charter)).collect(),
            study,
            plan,
            sums,
        })
    }

    /// All that the passes open.
    pub fn run(&self, people: &[&Person], keys: &NoiseKeys) -> Result<Vec<i64>> {
        let mut opened = vec![];
        for pass in 0..self.plan.passes.len() {
            let sums = self.summer(pass, &opened)?.totals(people)?;
            opened.extend(self.open(pass, &sums, keys)?);
        }
        Ok(opened)
    }

    /// For one of the plan's passes, after those before it have `opened` their values.
    pub fn summer(&self, pass: usize, opened: &[i64]) -> Result<Summer<'_>> {
        let fit = self.plan.fit(pass, &self.study, opened)?;
        let site_rows = |(site, absent): (usize, &Vec<f64>)| SiteRows {
            make_row: Plan::rows(fit.as_ref(), &self.study, site),
            absent: absent.clone(),
        };
        let sites = self.absent.iter().enumerate().map(site_rows).collect();
        let table = fit.as_ref().map(Fit::table).unwrap_or_default();
        Ok(Summer::new(&self.sums[pass], sites, table))
    }

    /// What one of the plan's passes opens, given its exact sums.
    pub fn open(&self, pass: usize, sums: &[i64], keys: &NoiseKeys) -> Result<Vec<i64>> {
        let noising = &self.plan.passes[pass].noising;
        let opened = noise::open(noising, &self.plan.draws, sums, keys);
        opened.ok_or_else(|| error!(BadRequest, "these are not the sums of pass {pass}"))
    }

    /// For a report. Nobody has signed it.
    pub fn content(&self, opened: &[i64]) -> Content {
        let statistics = (0..self.study.statistics.len()).map(|at| self.plan.parts(at, opened));
        Content::unsigned(&self.study, self.plan.mechanism, statistics.collect())
    }
}
