//! The release: noisy integers and the exact parameters behind them, signed by every site of its study.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use weft_privacy::allocation::Mechanism;
use weft_privacy::decimal::Decimal;
use weft_protocols::machine::Coarsening;
use weft_protocols::random::hash;

use super::blocks;
use super::model::{Design, Fit};
use super::resolved::{Question, Regression, ResolvedStudy, Statistic};
use super::summary::Summary;
use super::written::Study;
use crate::charter::Charter;
use crate::error::{Result, require};
use crate::key::Digest;
use crate::query::Part;
use crate::syntax::{canonical, from_base64, to_base64, typed};

/// Of the releases that this build makes. It reads every earlier one.
pub const FORMAT: u64 = 2;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Release {
    /// A [`Content`]. It is signed as it stands, so that nothing in it goes unsigned.
    #[schemars(with = "Content", description = "It is signed as it stands.")]
    pub content: Value,
    pub signatures: BTreeMap<String, String>,
}

/// Every number that could lose digits in another program's JSON is a string.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Content {
    pub format: u64,
    pub id: String,
    pub charter: String,
    pub epochs: BTreeMap<String, String>,
    pub study: Study,
    pub epsilon: Decimal,
    pub delta: Decimal,
    pub mechanism: Mechanism,
    pub distance_bits: usize,
    /// The parts of each statistic.
    pub statistics: Vec<Vec<Part>>,
    /// For each statistic that is a model in steps, what it says. Format 1 has none.
    #[serde(default, skip_serializing_if = "has_no_summary")]
    pub summaries: Vec<Option<Summary>>,
    /// The places of the statistics that `min_distribution` withholds. All their values are zero.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withheld: Vec<usize>,
    /// As the linkage found them. Format 1 has none.
    #[serde(default)]
    pub overlaps: Vec<Overlap>,
}

fn has_no_summary(summaries: &[Option<Summary>]) -> bool {
    summaries.iter().all(Option::is_none)
}

/// How many patients two sites have in common, with Laplace noise, and coarsened as the charter's rules say.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Overlap {
    pub sites: [String; 2],
    /// The Laplace scale.
    pub noise: Decimal,
    pub value: Decimal,
}

impl Content {
    /// For a report on parts that no site opened. It names no charter, epoch or release.
    pub fn unsigned(
        study: &ResolvedStudy,
        mechanism: Mechanism,
        statistics: Vec<Vec<Part>>,
    ) -> Content {
        Content {
            format: FORMAT,
            id: String::new(),
            charter: String::new(),
            epochs: BTreeMap::new(),
            study: study.canonical(),
            epsilon: study.epsilon.clone(),
            delta: study.privacy.delta_of(mechanism),
            mechanism,
            distance_bits: study.privacy.distance_bits_of(mechanism, &study.epsilon),
            summaries: Content::summaries(study, &statistics),
            statistics,
            withheld: vec![],
            overlaps: vec![],
        }
        .without_small_distributions(study)
    }

    /// Those that follow from each statistic's parts. Every site gets the same bits.
    pub fn summaries(study: &ResolvedStudy, statistics: &[Vec<Part>]) -> Vec<Option<Summary>> {
        let summary = |(statistic, parts): (&Statistic, &Vec<Part>)| {
            Fit::new(Design::new(study, &statistic.question)?, parts)?.summary()
        };
        study
            .statistics
            .iter()
            .zip(statistics)
            .map(summary)
            .collect()
    }

    /// A model's passes count its events by level and by interval. So where the charter suppresses or rounds counts, a
    /// release has only the model's first part, which obeys those rules, and its summary.
    pub fn under_rules(mut self, study: &ResolvedStudy) -> Content {
        for (parts, statistic) in self.statistics.iter_mut().zip(&study.statistics) {
            if statistic.question.model().is_some() && study.coarsening != Coarsening::NONE {
                parts.truncate(1);
            }
        }
        self.without_small_distributions(study)
    }

    /// It goes by the noisy counts, so it costs no privacy.
    fn without_small_distributions(mut self, study: &ResolvedStudy) -> Content {
        let each = self.statistics.iter_mut().zip(&study.statistics);
        for (at, (parts, statistic)) in each.enumerate() {
            if !self.withheld.contains(&at) && is_below_floor(&statistic.question, study, parts) {
                parts
                    .iter_mut()
                    .for_each(|part| part.values.fill(Decimal::default()));
                self.withheld.push(at);
            }
        }
        self
    }

    /// That of the statistic at a place. None unless it fits the statistic's regression.
    pub fn summary(&self, statistic: usize, regression: &Regression) -> Option<&Summary> {
        let summary = self.summaries.get(statistic)?.as_ref();
        summary.filter(|summary| summary.fits(regression))
    }

    fn check_sites(&self, charter: &Charter) -> Result<()> {
        let in_overlaps = self.overlaps.iter().flat_map(|overlap| &overlap.sites);
        for name in self.epochs.keys().chain(in_overlaps) {
            require!(
                charter.sites.contains_key(name) || charter.groups.contains_key(name),
                BadRequest,
                "the release has an epoch or an overlap of {name:?}, who took no part in its study"
            );
        }
        Ok(())
    }

    fn check_noise(&self) -> Result<()> {
        let of_parts = self.statistics.iter().flatten().map(|part| &part.noise);
        let of_overlaps = self.overlaps.iter().map(|overlap| &overlap.noise);
        require!(
            of_parts
                .chain(of_overlaps)
                .all(|noise| *noise > Decimal::default()),
            BadRequest,
            "the release's noise is not positive"
        );
        Ok(())
    }
}

/// Whether any group of any of its distributions has too few patients.
fn is_below_floor(question: &Question, study: &ResolvedStudy, parts: &[Part]) -> bool {
    let behind = blocks::behind_distributions(question, study);
    if behind.is_empty() {
        return false;
    }
    let floor = Decimal::new(study.min_distribution.into(), 0);
    let mut each = blocks::bundles(question, study).into_iter().zip(parts);
    each.any(|(bundle, part)| {
        behind.contains(&bundle.blocks()[0]) && part.values.iter().any(|count| *count < floor)
    })
}

/// What a release answers. No version of weft is part of it, so a stored release is found after any upgrade.
#[derive(Clone, PartialEq, Eq)]
pub struct Subject {
    /// A hash of the charter and the canonical study.
    pub question: Digest,
    /// The epoch of every site that takes part, as canonical JSON.
    pub epochs: String,
}

impl Subject {
    /// Of anything that has the `charter`, `study` and `epochs` of a [`Content`].
    pub fn of(content: &Value) -> Subject {
        let question = canonical(&[&content["charter"], &content["study"]]);
        Subject {
            question: hash("weft question", &[question.as_bytes()]),
            epochs: canonical(&content["epochs"]),
        }
    }
}

impl Release {
    /// What the sites sign.
    pub fn digest(content: &Value) -> Digest {
        hash("weft release", &[canonical(content).as_bytes()])
    }

    /// The content, if exactly the sites of its study signed it.
    pub fn verify(value: &Value, charter: &Charter) -> Result<Content> {
        let release: Release = typed(value).map_err(|cause| cause.at("not a release"))?;
        release.check_format()?;
        require!(
            release.content["charter"] == to_base64(&charter.digest()),
            CharterMismatch,
            "the release was made under another charter"
        );
        // The pair signs every study's `sites`, so no site can be struck from them.
        let charter = &*charter
            .for_job(&release.content["study"])
            .map_err(|cause| cause.at("its study"))?;
        release.check_signed(charter)?;
        let mut content: Content = typed(&release.content)?;
        content.check_sites(charter)?;
        // What follows relies on a study that fits the charter.
        content.study = Study::new(&release.content["study"], charter)
            .map_err(|cause| cause.at("its study"))?;
        content.check_noise()?;
        Ok(content)
    }

    fn check_format(&self) -> Result<()> {
        let format = &self.content["format"];
        require!(
            format.as_u64().is_some_and(|it| (1..=FORMAT).contains(&it)),
            BadRequest,
            "the release has format {format}, and this weft reads formats 1 to {FORMAT}"
        );
        Ok(())
    }

    fn check_signed(&self, charter: &Charter) -> Result<()> {
        for name in self.signatures.keys() {
            require!(
                charter.whole().sites.contains_key(name),
                PeerNotRecognized,
                "the release is signed by {name:?}, who is not in the charter"
            );
            require!(
                charter.sites.contains_key(name),
                BadRequest,
                "the release is signed by {name:?}, who took no part in its study: the release was changed"
            );
        }
        let digest = Release::digest(&self.content);
        for (name, pin) in &charter.sites {
            let signature = self.signatures.get(name).and_then(|it| from_base64(it));
            require!(
                signature.is_some_and(|signature| pin.key.vouches_for(&digest, &signature)),
                BadRequest,
                "the signature of {name:?} is missing or doesn't match: the release was changed"
            );
        }
        Ok(())
    }
}
