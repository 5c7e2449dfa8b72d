//! A training, as the analyst writes it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use weft_aggregation::rounding::Layer;
use weft_privacy::decimal::Decimal;
use weft_stats::charter::{Charter, Unit, resolve_epsilon};
use weft_stats::syntax::{is_printable, refuse_blanks, typed};

use super::methods::{AdaptiveClip, Robust, Sparsify};
use crate::error::{Result, require};

pub const MAX_PARAMETERS: usize = 10_000_000;
pub const MAX_ROUNDS: usize = 100_000;
/// The log has each training in full.
const MAX_ARRAYS: usize = 4096;
const MAX_NAME_BYTES: usize = 200;
/// As in NumPy.
const MAX_DIMENSIONS: usize = 32;
/// A clipping bound is within so many powers of ten of 1, which keeps a noisy mean within single precision.
pub(super) const CLIP_DECADES: i32 = 12;

/// An update has its arrays in the order of their names.
pub type Shapes = BTreeMap<String, Vec<usize>>;

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(description = "A fixed number of private means of the clients' model updates.")]
pub struct Training {
    pub name: String,
    pub unit: Unit,
    pub rounds: usize,
    /// For all rounds together. The default is the charter's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub epsilon: Option<Decimal>,
    pub clip: Clip,
    pub min_clients: usize,
    pub arrays: Shapes,
    /// The most rounds that one client is in. The default is all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rounds_per_client: Option<usize>,
    /// The chance that a client takes each of its patients in a round. The default is 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sampling: Option<Decimal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub adaptive_clip: Option<AdaptiveClip>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub robust: Option<Robust>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sparsify: Option<Sparsify>,
    /// Coordinates of a mean that are smaller than this become zero.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threshold: Option<Decimal>,
    /// A client holds its upload until this long after it joined, which hides how long it trained.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<u64>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a number, or one for each array")]
pub enum Clip {
    Whole(Decimal),
    ByArray(BTreeMap<String, Decimal>),
}

fn elements(shape: &[usize]) -> usize {
    shape.iter().copied().fold(1, usize::saturating_mul)
}

impl Training {
    /// Whether a job is meant as one.
    pub fn is_one(job: &Value) -> bool {
        job.get("arrays").is_some() || job.get("rounds").is_some()
    }

    /// Checked, and with its ε filled in.
    pub fn read(written: &Value, charter: &Charter) -> Result<Training> {
        let mut training: Training = typed(written)?;
        refuse_blanks(written, &[])?;
        training.resolve_unit(charter)?;
        training.check_arrays()?;
        training.check_clip()?;
        check_label(&training.name)?;
        training.check_counts(charter)?;
        training.check_methods()?;
        training.check_charters_floor(charter)?;
        Ok(training)
    }

    fn resolve_unit(&mut self, charter: &Charter) -> Result<()> {
        let privacy = charter.privacy()?;
        let units = &charter.trainings.units;
        require!(
            units.contains(&self.unit),
            NotAllowed,
            "the `units` of the charter's [trainings] are {}, and not {}",
            json!(units),
            json!(self.unit)
        );
        if self.unit == Unit::None {
            require!(
                self.epsilon.is_none(),
                BadRequest,
                "the unit `none` has no noise, so it takes no `epsilon`"
            );
        } else {
            self.epsilon = Some(resolve_epsilon("training", self.epsilon.as_ref(), privacy)?);
        }
        Ok(())
    }

    fn check_counts(&self, charter: &Charter) -> Result<()> {
        require!(
            (1..=MAX_ROUNDS).contains(&self.rounds),
            BadRequest,
            "`rounds` must be from 1 to {MAX_ROUNDS}"
        );
        require!(
            (1..=self.rounds).contains(&self.most_joined()),
            BadRequest,
            "`rounds_per_client` must be from 1 to `rounds`"
        );
        let clients = charter.clients.len();
        require!(
            (1..=clients).contains(&self.min_clients),
            BadRequest,
            "`min_clients` must be at least 1, and at most the {clients} [clients] that the charter has"
        );
        Ok(())
    }

    /// A rule on shares leaves some values out of each sum, and those don't count.
    fn check_charters_floor(&self, charter: &Charter) -> Result<()> {
        let left_out = self
            .rule()
            .map_or(0, |rule| self.min_clients - rule.kept(self.min_clients));
        let least = charter
            .trainings
            .min_clients
            .unwrap_or_default()
            .saturating_add(left_out);
        require!(
            self.min_clients >= least,
            NotAllowed,
            "under the charter's [trainings], this one needs a `min_clients` of at least {least}"
        );
        Ok(())
    }

    /// The most rounds that one client is in.
    pub fn most_joined(&self) -> usize {
        self.rounds_per_client.unwrap_or(self.rounds)
    }

    /// Of an upload's vector: the parameters, and a vote on the clipping bound if that adapts.
    pub fn length(&self) -> usize {
        self.parameters() + usize::from(self.adaptive_clip.is_some())
    }

    pub fn parameters(&self) -> usize {
        let each = self.arrays.values().map(|shape| elements(shape));
        each.fold(0, usize::saturating_add)
    }

    pub fn layers(&self) -> Vec<Layer> {
        let layer = |length, clip: &Decimal| Layer {
            length,
            clip: clip.to_f64(),
        };
        match &self.clip {
            Clip::Whole(clip) => vec![layer(self.parameters(), clip)],
            Clip::ByArray(clips) => {
                let each = self.arrays.values().zip(clips.values());
                each.map(|(shape, clip)| layer(elements(shape), clip))
                    .collect()
            }
        }
    }

    fn check_arrays(&self) -> Result<()> {
        require!(
            (1..=MAX_ARRAYS).contains(&self.arrays.len()),
            BadRequest,
            "`arrays` has 1 to {MAX_ARRAYS} shapes"
        );
        for (name, shape) in &self.arrays {
            check_label(name)?;
            require!(
                shape.len() <= MAX_DIMENSIONS && !shape.contains(&0),
                BadRequest,
                "the array {name:?} must have at most {MAX_DIMENSIONS} dimensions, and none of 0"
            );
        }
        require!(
            self.parameters() <= MAX_PARAMETERS,
            TooLarge,
            "a training has at most {MAX_PARAMETERS} parameters; leave frozen layers out of `arrays`"
        );
        Ok(())
    }

    fn check_clip(&self) -> Result<()> {
        let bounds = match &self.clip {
            Clip::Whole(clip) => vec![clip],
            Clip::ByArray(clips) => {
                require!(
                    clips.keys().eq(self.arrays.keys()),
                    BadRequest,
                    "`clip` must be one number, or have one for each of {:?}",
                    self.arrays.keys()
                );
                clips.values().collect()
            }
        };
        let limits = Decimal::new(1, -CLIP_DECADES)..=Decimal::new(1, CLIP_DECADES);
        require!(
            bounds.into_iter().all(|bound| limits.contains(bound)),
            BadRequest,
            "`clip` must be from 1e-{CLIP_DECADES} to 1e{CLIP_DECADES}"
        );
        Ok(())
    }
}

fn check_label(name: &str) -> Result<()> {
    require!(
        is_printable(name) && name.len() <= MAX_NAME_BYTES,
        BadRequest,
        "the name of a training or an array is 1 to {MAX_NAME_BYTES} bytes of printable text"
    );
    Ok(())
}
