//! The client's side.

use std::ops::Range;

use weft_protocols::random::Seed;

use super::gram;
use super::layout::{digest, upload_bytes};
use super::projections::Projections;
use super::range::Spelling;
use super::transcript::{Transcript, bit_weights, fold_weights, weighted_bits};
use crate::Digest;
use crate::ball::Ball;
use crate::extension::Extended;
use crate::field::Field;
use crate::share::Share;
use crate::stream::Stream;

pub struct Upload {
    /// The server's share.
    pub masked: Vec<u8>,
    /// Of each of its sections. A site needs only these, and its seed.
    pub digests: Vec<Digest>,
}

/// Shares `update`, which has the ball's length, and proves that it is in the ball. If it isn't, the proof fails.
///
/// `context` must fix the sites' `seeds`, and no other party may know `blinding`.
pub fn prove(
    ball: &Ball,
    update: &[i32],
    seeds: &[Seed; 2],
    context: &Digest,
    blinding: &Seed,
) -> Upload {
    let mut prover = Prover::new(ball, update, seeds, context);
    let projections = prover.share_update();
    let folded = prover.share_ranges(&projections, Spelling::spell);
    let y = prover.share_folds(folded, gram::of_extended);
    prover.share_blinding(y, blinding);
    prover.upload
}

/// The vector that the folds start from: the update's whole blocks folded by `c`, which are never written out, and then
/// `rest`.
struct Folded {
    c: Vec<Extended>,
    rest: Vec<Extended>,
}

struct Prover<'a> {
    ball: &'a Ball,
    field: Field,
    update: &'a [i32],
    seeds: &'a [Seed; 2],
    transcript: Transcript,
    upload: Upload,
    /// In bytes.
    section_start: usize,
}

impl<'a> Prover<'a> {
    fn new(ball: &'a Ball, update: &'a [i32], seeds: &'a [Seed; 2], context: &Digest) -> Self {
        Prover {
            ball,
            field: ball.field,
            update,
            seeds,
            transcript: Transcript::new(context),
            upload: Upload {
                masked: Vec::with_capacity(upload_bytes(ball)),
                digests: Vec::new(),
            },
            section_start: 0,
        }
    }

    /// Returns the projections.
    fn share_update(&mut self) -> Vec<u64> {
        for chunk in self.ball.chunks() {
            self.share(self.elements(chunk));
        }
        let mut projections = Projections::new(self.ball, &self.end_section());
        for chunk in self.ball.chunks() {
            projections.add(self.elements(chunk));
        }
        projections.finish()
    }

    fn share_ranges(
        &mut self,
        projections: &[u64],
        spell: impl Fn(Spelling, u64) -> Vec<u64>,
    ) -> Folded {
        let Prover { ball, field, .. } = *self;
        let gram = gram::of_integers(field, self.update);
        let numbers = ball
            .spellings()
            .zip(ball.ranged(&gram, projections, ball.window));
        let bits = Vec::from_iter(numbers.flat_map(|(spelling, number)| spell(spelling, number)));
        self.share([&gram[..], &bits].concat());

        let challenge = self.end_section();
        let c = fold_weights(field, &challenge);
        let mut rest = Vec::new();
        gram::fold_chunk(
            field,
            &self.elements(self.in_blocks()..ball.length),
            &c,
            &mut rest,
        );
        rest.extend(weighted_bits(field, &bit_weights(ball, &challenge), &bits));
        Folded { c, rest }
    }

    /// Returns y.
    fn share_folds(
        &mut self,
        Folded { c, rest }: Folded,
        mut gram_of: impl FnMut(Field, &[Extended]) -> Vec<Extended>,
    ) -> Extended {
        let field = self.field;
        let of_blocks = gram::of_folded_blocks(field, &self.update[..self.in_blocks()], &c);
        let parts = of_blocks.into_iter().zip(gram_of(field, &rest));
        self.share(
            parts
                .flat_map(|(left, right)| field.plus(left, right))
                .collect(),
        );
        let next_c = fold_weights(field, &self.end_section());
        let both = gram::both_folds(field, &c, &next_c);
        let mut vector = Vec::new();
        for chunk in self.ball.chunks() {
            gram::fold_blocks(field, &self.elements(chunk), &both, &mut vector);
        }
        vector.extend(gram::fold(field, &rest, &next_c));

        while vector.len() > 1 {
            self.share(gram_of(field, &vector).into_flattened());
            vector = gram::fold(field, &vector, &fold_weights(field, &self.end_section()));
        }
        vector[0]
    }

    fn share_blinding(&mut self, y: Extended, blinding: &Seed) {
        let field = self.field;
        let r = Stream::new(blinding, "blinding", 0).extended(field, 1)[0];
        self.share([r, field.times(y, r), field.times(r, r)].concat());
        self.end_section();
    }

    /// How many coordinates are in whole blocks.
    fn in_blocks(&self) -> usize {
        self.ball.length - self.ball.length % gram::BLOCK
    }

    fn elements(&self, chunk: Range<usize>) -> Vec<u64> {
        let field = self.field;
        let element = |&integer: &i32| field.of_integer(integer.into());
        self.update[chunk].iter().map(element).collect()
    }

    /// Appends the values, less both sites' masks.
    fn share(&mut self, mut values: Vec<u64>) {
        let field = self.field;
        let start = self.upload.masked.len() / field.bytes();
        for seed in self.seeds {
            let mask = Share::Seeded(seed).elements(field, start..start + values.len());
            field.subtract_from(&mut values, &mask);
        }
        field.encode(&values, &mut self.upload.masked);
    }

    /// Returns its challenge.
    fn end_section(&mut self) -> Seed {
        let section = digest(&self.upload.masked[self.section_start..]);
        self.section_start = self.upload.masked.len();
        self.upload.digests.push(section);
        self.transcript.challenge(&section)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::extension::{ZERO, embed};
    use crate::proof::{Verdict, verify};

    const SEEDS: [Seed; 2] = [[1; 32], [2; 32]];
    const CONTEXT: Digest = [3; 32];

    /// The number itself in the place of the first bit, so that every linear check of a range passes.
    fn with_a_false_bit(spelling: Spelling, number: u64) -> Vec<u64> {
        let mut bits = vec![0; spelling.bits()];
        bits[0] = number;
        bits
    }

    fn verdict(
        update: &[i32],
        spell: impl Fn(Spelling, u64) -> Vec<u64>,
        gram_of: impl FnMut(Field, &[Extended]) -> Vec<Extended>,
    ) -> (Verdict, Field) {
        let ball = Ball::each(update.len(), 64).next().unwrap();
        let mut prover = Prover::new(&ball, update, &SEEDS, &CONTEXT);
        let projections = prover.share_update();
        let folded = prover.share_ranges(&projections, spell);
        let y = prover.share_folds(folded, gram_of);
        prover.share_blinding(y, &[4; 32]);
        let Upload { masked, digests } = prover.upload;
        let shares = [
            Share::Masked(&masked),
            Share::Seeded(&SEEDS[0]),
            Share::Seeded(&SEEDS[1]),
        ];
        let verdicts = shares.map(|share| verify(&ball, share, &CONTEXT, &digests));
        (Verdict::sum(ball.field, &verdicts), ball.field)
    }

    #[test]
    fn numbers_that_pose_as_bits_are_caught() {
        let (honest, field) = verdict(&[5, -7, 9], Spelling::spell, gram::of_extended);
        assert!(honest.accepts(field));
        for update in [[5, -7, 9], [50_000, 0, 0], [1 << 16, 0, 0]] {
            let (verdict, field) = verdict(&update, with_a_false_bit, gram::of_extended);
            assert!(!verdict.accepts(field));
        }
    }

    /// A false entry off the diagonal leaves its own trace right. In the last fold only the square can show it.
    #[test]
    fn a_false_gram_matrix_is_caught_in_any_fold() {
        let folds = 4;
        for false_fold in 1..=folds {
            let mut fold = 0;
            let gram_of = |field: Field, vector: &[Extended]| {
                let mut gram = gram::of_extended(field, vector);
                fold += 1;
                gram[1] = field.plus(gram[1], embed(u64::from(fold == false_fold)));
                gram
            };
            let (verdict, field) = verdict(&[5, -7, 9], Spelling::spell, gram_of);
            assert_eq!(fold, folds);
            assert!(!verdict.accepts(field));
            assert_eq!(verdict.zero == ZERO, false_fold == folds);
        }
    }
}
