//! How one pass's sums get their noise, and come to the range that they can have.
//!
//! If the sums' ring holds the noise's whole tail, the pair adds its shares, and every site clamps what is opened.
//! Otherwise a circuit clamps first. So it does for what must be coarsened before anybody sees it.

use serde::{Deserialize, Serialize};
use weft_circuits::Range;
use weft_privacy::pure;
use weft_privacy::sensitivity::Contribution;
use weft_protocols::machine::{Coarsening, Privatiser, Program, Vector};
use weft_protocols::random::Seed;
use weft_protocols::ring::Ring;

use super::bounded::Sum;
use super::samplers::Source;
use super::strays::Strays;
use super::window::Window;

/// What is done to a noisy sum before anybody sees it. It is post-processing, so it costs no privacy.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Disclosure {
    Coarsened(Coarsening),
    /// A sum is zero if its count was. Each stretch is of an earlier batch, by its place.
    IfCounted(Vec<(usize, std::ops::Range<usize>)>),
}

impl Disclosure {
    pub const PLAIN: Disclosure = Disclosure::Coarsened(Coarsening::NONE);
}

/// The least and the greatest sum over so many patients.
pub fn bounds_of_sums(each: Contribution, patients: usize) -> [i64; 2] {
    [each.low, each.high].map(|end| end * patients as i64)
}

/// The values that some sums can have.
#[derive(Clone, Copy)]
pub struct Extent {
    pub contribution: Contribution,
    /// The most that a sum is over.
    pub patients: usize,
    /// The same if a group's `overlap` is false.
    pub counted: usize,
    /// So many more may be added, and so many taken off. A sum that this takes past its bounds must not wrap.
    pub subtracted: usize,
}

impl Extent {
    fn bounds(&self) -> [i64; 2] {
        bounds_of_sums(self.contribution, self.patients)
    }

    /// Of the sums as they are released.
    fn range(&self) -> Range {
        let [low, high] = self.bounds();
        Range::new(low, high)
    }

    /// Of the sums without their noise.
    pub fn exact_range(&self) -> Range {
        let [low, high] = bounds_of_sums(self.contribution, self.counted);
        let [least, greatest] = bounds_of_sums(self.contribution, self.subtracted);
        Range::new(low + least - greatest, high + greatest - least)
    }
}

/// Sums that get the same noise.
pub struct NoisyBatch {
    pub extent: Extent,
    pub sums: Vec<Sum>,
    pub source: Source,
    pub disclosure: Disclosure,
}

impl NoisyBatch {
    /// Of the noise, as a circuit takes it. A stray must be able to take any sum to any result.
    fn noise_range(&self) -> Range {
        let draws = self.source.sampler.range();
        let with_strays = |_| {
            let bits = pure::ring_bits(&self.extent.exact_range(), &draws.magnitude());
            Range::of_ring(bits)
        };
        self.source.strays.map(with_strays).unwrap_or(draws)
    }

    /// None if it can't be opened before it is clamped.
    fn unclamped_window(&self) -> Option<Window> {
        Window::of_noisy(&self.extent.exact_range(), &self.source.sampler.range())
            .filter(|_| self.disclosure == Disclosure::PLAIN)
    }

    /// The ring that holds its sums without their noise.
    fn narrow_ring(&self) -> Ring {
        Ring::new(self.extent.exact_range().format().bits)
    }

    /// Whether [`Rings`] makes a difference to it.
    pub(super) fn can_widen(&self) -> bool {
        self.unclamped_window()
            .is_some_and(|window| window.ring > self.narrow_ring())
    }
}

/// What becomes of sums whose noise needs more bits than they do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rings {
    /// They are computed with those bits, which costs bytes for each slot.
    Widened,
    /// A circuit clamps them, which costs rounds.
    Narrow,
}

/// A batch in its program.
#[derive(Serialize, Deserialize)]
pub struct Noised {
    /// The caller stores its shares of these two.
    pub sums: Vector,
    pub noise: Vector,
    /// Its batch of the study's draws.
    pub draws: usize,
    strays: Option<Strays>,
    bounds: [i64; 2],
    /// It doesn't depend on [`Rings`], since homes keep what was opened in it.
    window: Window,
}

impl Noised {
    fn clamp(&self, noisy: i128) -> i64 {
        let [low, high] = self.bounds;
        noisy.clamp(low.into(), high.into()) as i64
    }
}

#[derive(Serialize, Deserialize)]
pub struct Noising {
    pub batches: Vec<Noised>,
    /// It has an output for each batch.
    pub program: Program,
}

impl Noising {
    /// The batches take the study's batches of draws, from the one at `first_draws`.
    pub(super) fn new(batches: &[NoisyBatch], first_draws: usize, rings: Rings) -> Noising {
        let mut steps = Steps {
            privatiser: Privatiser::default(),
            outputs: vec![],
        };
        let numbered = batches.iter().zip(first_draws..);
        let batches = numbered.map(|(batch, draws)| steps.add(batch, draws, rings));
        let batches = batches.collect();
        Noising {
            batches,
            program: steps.privatiser.finish(&steps.outputs),
        }
    }

    /// A party's shares of a batch's noise, from its shares of the draws.
    pub fn with_strays(&self, batch: &Noised, draws: Vec<u8>, noise_key: &Seed) -> Vec<u8> {
        let Some(strays) = batch.strays else {
            return draws;
        };
        let ring = self.program.ring(batch.noise);
        let length = self.program.length(batch.noise);
        ring.add(&draws, &strays.draw(noise_key, batch.draws, length, ring))
    }

    /// How many values it opens.
    pub fn length(&self) -> usize {
        let length = |batch: &Noised| self.program.length(batch.sums);
        self.batches.iter().map(length).sum()
    }

    /// From the opened residues of the program's outputs.
    pub fn values(&self, residues: &[u8]) -> Vec<i64> {
        let of_each = self
            .batches
            .iter()
            .flat_map(|batch| std::iter::repeat_n(batch, self.program.length(batch.sums)));
        let value = |(batch, residue): (&Noised, i64)| batch.clamp(batch.window.lift(residue));
        of_each
            .zip(self.program.output_values(residues))
            .map(value)
            .collect()
    }
}

/// A program so far.
struct Steps {
    privatiser: Privatiser,
    outputs: Vec<Vector>,
}

impl Steps {
    fn add(&mut self, batch: &NoisyBatch, draws: usize, rings: Rings) -> Noised {
        let unclamped = batch.unclamped_window();
        let window = unclamped.unwrap_or_else(|| Window::of_clamped(&batch.extent.range()));
        let is_opened_unclamped =
            unclamped.is_some() && (rings == Rings::Widened || !batch.can_widen());
        let noise_range = batch.noise_range();
        let [sums_ring, noise_ring] = if is_opened_unclamped {
            [window.ring; 2]
        } else {
            [batch.narrow_ring(), Ring::new(noise_range.format().bits)]
        };

        let privatiser = &mut self.privatiser;
        let sums = privatiser.shares_in(sums_ring, batch.sums.len(), batch.extent.exact_range());
        let noise = privatiser.shares_in(noise_ring, batch.sums.len(), noise_range);
        let output = match &batch.disclosure {
            _ if is_opened_unclamped => privatiser.add(&sums, &noise),
            &Disclosure::Coarsened(coarsening) => {
                privatiser.privatise(&sums, &noise, batch.extent.range(), coarsening, window.ring)
            }
            Disclosure::IfCounted(stretches) => {
                let counts = stretches
                    .iter()
                    .map(|(batch, elements)| (self.outputs[*batch], elements.clone()));
                privatiser.privatise_if(
                    &sums,
                    &noise,
                    batch.extent.range(),
                    counts.collect(),
                    batch.extent.patients,
                    window.ring,
                )
            }
        };
        self.outputs.push(output);
        Noised {
            sums: sums.vector,
            noise: noise.vector,
            draws,
            strays: batch.source.strays,
            bounds: batch.extent.bounds(),
            window,
        }
    }
}
