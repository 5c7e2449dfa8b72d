//! What the server sets anew for each round. It is public, and no privacy depends on it.

use weft_aggregation::encoding::{Centre, Encoding};
use weft_aggregation::rounding::{norm, total_clip};
use weft_protocols::random::hash;
use weft_stats::key::Digest;

use super::document::{CLIP_DECADES, Training};
use super::floats::to_bytes;
use super::methods::Robust;
use super::plan::Plan;
use crate::error::{Result, require};

#[derive(Default)]
pub struct Setting {
    /// The bound on a whole update, in the place of the training's.
    clip: Option<f64>,
    /// It has the training's parameters.
    reference: Option<Vec<f32>>,
}

fn clip_limits() -> [f64; 2] {
    // A bound for each of the most arrays adds up to less than a hundred times the largest.
    [-CLIP_DECADES, CLIP_DECADES + 2].map(|decades| 10_f64.powi(decades))
}

impl Setting {
    pub fn new(
        training: &Training,
        clip: Option<f64>,
        reference: Option<Vec<f32>>,
    ) -> Result<Setting> {
        let [least, most] = clip_limits();
        require!(
            clip.is_none_or(
                |clip| training.adaptive_clip.is_some() && (least..=most).contains(&clip)
            ),
            BadRequest,
            "a round has its own `clip` only under `adaptive_clip`, and it is from {least:e} to {most:e}"
        );
        let length = reference.as_deref().map(norm);
        require!(
            length.is_none_or(f64::is_finite),
            BadRequest,
            "the reference is not finite"
        );
        match training.robust {
            Some(Robust::Trust {}) => require!(
                length > Some(0.0),
                BadRequest,
                "`trust` needs a reference, which is the server's own update and not zero"
            ),
            Some(Robust::CentredClipping {}) => {}
            _ => require!(
                reference.is_none(),
                BadRequest,
                "only `trust` and `centred_clipping` take a reference"
            ),
        }
        Ok(Setting { clip, reference })
    }

    pub fn digest(&self) -> Digest {
        let clip = self.clip.unwrap_or_default().to_le_bytes();
        let reference = to_bytes(self.reference.as_deref().unwrap_or_default());
        hash("weft round setting", &[&clip, &reference])
    }

    pub fn encoding(&self, plan: &Plan) -> Encoding<'_> {
        let training = &plan.training;
        let mut layers = training.layers();
        let factor = self.clip.map_or(1.0, |clip| clip / total_clip(&layers));
        layers.iter_mut().for_each(|layer| layer.clip *= factor);
        Encoding {
            ball: plan.part,
            layers,
            centre: match (training.robust, &self.reference) {
                (Some(Robust::Trust {}), reference) => {
                    Centre::Along(reference.as_deref().unwrap_or_default())
                }
                (_, Some(reference)) => Centre::At(reference),
                (_, None) => Centre::Origin,
            },
            quantile: training
                .adaptive_clip
                .as_ref()
                .map(|it| it.quantile.to_f64()),
        }
    }

    /// After a round in which this bound left whole `excess` more than the quantile, by the noisy votes.
    pub fn next_clip(&self, training: &Training, excess: f64) -> Option<f64> {
        let rate = training.adaptive_clip.as_ref()?.rate.to_f64();
        let clip = self.clip.unwrap_or_else(|| total_clip(&training.layers()));
        let [least, most] = clip_limits();
        Some((clip * (-rate * excess.clamp(-1.0, 1.0)).exp()).clamp(least, most))
    }
}
