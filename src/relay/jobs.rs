//! A study, a linkage, a round of a training or the question of an allowance, with the checks of what the sites give back.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use weft_protocols::io::Progress;
use weft_stats::charter::Charter;
use weft_stats::estimates::overlaps::OverlapEstimate;
use weft_stats::study::{Content, Release, Study};
use weft_stats::syntax;

use super::failure::Failure;
use super::resume::Runs;
use super::run::Relay;
use super::session::Outcome;
use super::transport::Transport;
use crate::error::{error, require};
use crate::jobs::allowance::{ALLOWANCE, Statement};
use crate::jobs::study::LINK;
use crate::training::{Collected, Collection};

/// A charter, and the way to each of its sites that takes part. Any other that is given is never called.
pub struct Consortium<'a> {
    pub charter: &'a Charter,
    pub sites: &'a mut [Transport],
    pub max_bytes: usize,
}

/// A release that answers the study which was asked, and that each of its sites signed.
pub struct Released {
    pub release: Value,
    pub content: Content,
    pub outcome: Outcome,
}

#[derive(Serialize, Deserialize)]
pub struct Linked {
    pub overlaps: Vec<OverlapEstimate>,
}

#[derive(Serialize)]
pub struct Statements {
    pub sites: Vec<Statement>,
}

impl Consortium<'_> {
    /// With `runs`, it can break off and go on later, as a linkage can.
    pub fn study(
        &mut self,
        study: &Value,
        runs: Option<&Runs>,
        show: impl FnMut(&Progress),
    ) -> Result<Released, Failure> {
        let asked = Study::new(study, self.charter)?;
        let outcome = self.relay_of(study).run_in(runs, show)?;
        // One copy is enough, since it has every site's signature.
        let release = syntax::parse_json(outcome.results[0].get())?;
        let content = Release::verify(&release, self.charter)?;
        require!(
            json!(content.study) == json!(asked),
            JobMismatch,
            "the release answers another study"
        );
        Ok(Released {
            release,
            content,
            outcome,
        })
    }

    /// None stands for all sites.
    pub fn link(
        &mut self,
        sites: Option<&[String]>,
        runs: Option<&Runs>,
        show: impl FnMut(&Progress),
    ) -> Result<Linked, Failure> {
        let outcome = self.relay_of(&LINK.among(sites)).run_in(runs, show)?;
        let results = outcome
            .results
            .iter()
            .map(|result| syntax::parse_json(result.get()))
            .collect::<Result<Vec<Value>, _>>()?;
        require!(
            results.iter().all(|result| *result == results[0]),
            CorruptState,
            "the sites gave different overlaps"
        );
        let linked = syntax::typed(&results[0]).map_err(|cause| {
            error!(
                JobMismatch,
                "the sites' result is not a list of overlaps: {cause}"
            )
        })?;
        Ok(linked)
    }

    /// What each site says of the analyst's spending. None stands for all sites.
    pub fn allowance(&mut self, sites: Option<&[String]>) -> Result<Statements, Failure> {
        let outcome = self.relay_of(&ALLOWANCE.among(sites)).run(|_| ())?;
        let mut sites: Vec<Statement> = Vec::new();
        for result in outcome.results {
            sites.push(serde_json::from_str(result.get()).map_err(|cause| {
                error!(
                    JobMismatch,
                    "a site's result is not a statement of an allowance: {cause}"
                )
            })?);
        }
        sites.sort_by(|left, right| left.site.cmp(&right.site));
        Ok(Statements { sites })
    }

    /// It needs only the compute pair.
    pub fn round(
        &mut self,
        collection: Collection,
        show: impl FnMut(&Progress),
    ) -> Result<Collected, Failure> {
        let pair = self.charter.of_pair()?;
        // The relay keeps this order, so the inputs stay with their sites.
        self.sites
            .sort_by_key(|site| !pair.sites.contains_key(&site.name));
        let input = |site: &Transport| collection.input_for(&site.name);
        let inputs = self
            .sites
            .iter()
            .map(input)
            .collect::<Result<Vec<_>, _>>()?;
        let request = json!(collection.request()?);
        let mut relay = self.relay_of(&request);
        relay.inputs = &inputs;
        // With no checkpoints, since a round is short and its answers are large.
        let outcome = relay.run(show)?;
        let mut answers = BTreeMap::new();
        for (site, result) in self.sites.iter().zip(outcome.results) {
            let answer = serde_json::from_str(result.get()).map_err(|cause| {
                error!(
                    JobMismatch,
                    "{:?} gave no answer to a round: {cause}", site.name
                )
            })?;
            answers.insert(site.name.clone(), answer);
        }
        Ok(collection.finish(&answers)?)
    }

    fn relay_of<'a>(&'a mut self, job: &'a Value) -> Relay<'a> {
        Relay {
            sites: self.sites,
            charter: self.charter,
            job,
            inputs: &[],
            max_bytes: Some(self.max_bytes),
        }
    }
}
