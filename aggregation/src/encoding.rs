//! Which point of the ball stands for an update, and which mean a sum of such points stands for.
//!
//! All of it comes before [`round`], so it decides what is learnt and never how private that is.

use weft_protocols::random::Seed;

use crate::ball::Ball;
use crate::rounding::{Layer, dot, norm, round, split, step, total_clip};

/// A vote on the clipping bound takes one such part of the squared radius, which widens the noise by 3%.
const VOTE_PARTS: f64 = 16.0;

/// Of the ball in which updates lie.
#[derive(Clone, Copy)]
pub enum Centre<'a> {
    Origin,
    /// An update's difference from this is what is clipped.
    At(&'a [f32]),
    /// An update of norm at most C is weighted by its cosine with this direction, or by 0 if that is negative. It then
    /// lies within C/2 of the point that is C/2 along it, so the proof of the norm enforces the weight.
    Along(&'a [f32]),
}

pub struct Encoding<'a> {
    pub ball: Ball,
    pub layers: Vec<Layer>,
    pub centre: Centre<'a>,
    /// The share of updates that the bound should leave whole. With it, a last coordinate has a vote on the bound.
    pub quantile: Option<f64>,
}

pub struct Mean {
    pub values: Vec<f32>,
    /// The share of updates that the bound left whole, less the quantile.
    pub excess: Option<f64>,
}

impl Encoding<'_> {
    pub fn encode(&self, mut update: Vec<f32>, seed: &Seed) -> Vec<i32> {
        if let Centre::At(centre) = self.centre {
            let pairs = update.iter_mut().zip(centre);
            pairs.for_each(|(value, centre)| *value -= centre);
        }
        let vote = self.quantile.map(|quantile| {
            let is_whole = f64::from(self.leaves_whole(&mut update));
            (is_whole - quantile) * self.vote_scale(quantile)
        });
        if let Centre::Along(direction) = self.centre {
            self.weigh(&mut update, direction);
        }
        update.extend(vote.map(|vote| vote as f32));
        round(&self.ball, &self.rounded_layers(), update, seed)
    }

    /// Of `count` updates.
    pub fn mean(&self, mut sum: impl Iterator<Item = i64>, count: f64) -> Mean {
        let scale = self.step() / count;
        let parameters = self.ball.length - usize::from(self.quantile.is_some());
        let about_centre = sum.by_ref().take(parameters);
        let mut values = Vec::from_iter(about_centre.map(|sum| (sum as f64 * scale) as f32));
        let (towards, distance) = match self.centre {
            Centre::Origin => (&[][..], 0.0),
            Centre::At(centre) => (centre, 1.0),
            Centre::Along(direction) => (direction, self.radius() / norm(direction)),
        };
        for (value, &towards) in values.iter_mut().zip(towards) {
            *value += (f64::from(towards) * distance) as f32;
        }
        let excess = |(quantile, votes)| votes as f64 * scale / self.vote_scale(quantile);
        Mean {
            values,
            excess: self.quantile.zip(sum.next()).map(excess),
        }
    }

    /// What one step of the integers stands for.
    pub fn step(&self) -> f64 {
        step(&self.ball, &self.rounded_layers())
    }

    /// The most that an update may be from the centre.
    fn radius(&self) -> f64 {
        match self.centre {
            Centre::Along(_) => total_clip(&self.layers) / 2.0,
            _ => total_clip(&self.layers),
        }
    }

    fn largest_vote(&self) -> f64 {
        self.radius() / (VOTE_PARTS - 1.0).sqrt()
    }

    fn vote_scale(&self, quantile: f64) -> f64 {
        self.largest_vote() / quantile.max(1.0 - quantile)
    }

    fn rounded_layers(&self) -> Vec<Layer> {
        let mut layers = match self.centre {
            Centre::Along(direction) => vec![Layer {
                length: direction.len(),
                clip: self.radius(),
            }],
            _ => self.layers.clone(),
        };
        layers.extend(self.quantile.map(|_| Layer {
            length: 1,
            clip: self.largest_vote(),
        }));
        layers
    }

    fn leaves_whole(&self, update: &mut [f32]) -> bool {
        let layers = split(&self.layers, update);
        layers.fold(true, |all, (layer, values)| {
            all & (norm(values) <= layer.clip)
        })
    }

    /// Clips it, weights it, and takes off the centre.
    fn weigh(&self, update: &mut [f32], direction: &[f32]) {
        for (layer, values) in split(&self.layers, update) {
            let scale = (layer.clip / norm(values)).min(1.0);
            for value in values {
                *value = (f64::from(*value) * scale) as f32;
            }
        }
        let length = norm(direction);
        let trust = (dot(update, direction) / (norm(update) * length)).max(0.0);
        let distance = self.radius() / length;
        for (value, &towards) in update.iter_mut().zip(direction) {
            *value = (f64::from(*value) * trust - f64::from(towards) * distance) as f32;
        }
    }
}
