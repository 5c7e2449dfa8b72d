//! What each of the three works out from its share alone. All of it is linear in the share.

use std::ops::Range;

use weft_protocols::random::Seed;

use super::gram::{self, ENTRIES};
use super::layout::sections;
use super::projections::Projections;
use super::range::Spelling;
use super::transcript::{Transcript, bit_weights, fold_weights, weighted_bits};
use crate::Digest;
use crate::ball::Ball;
use crate::extension::{DEGREE, Extended, ZERO, embed, grouped};
use crate::field::Field;
use crate::share::Share;
use crate::stream::Stream;

/// One verifier's share of three numbers, or the numbers themselves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Verdict {
    /// z = y + c·r.
    blinded: Extended,
    /// What the proof claims that z² is.
    square: Extended,
    /// A random combination of all the linear checks.
    pub(super) zero: Extended,
}

impl Verdict {
    pub fn sum(field: Field, shares: &[Verdict]) -> Verdict {
        let add = |sum: Verdict, share: &Verdict| Verdict {
            blinded: field.plus(sum.blinded, share.blinded),
            square: field.plus(sum.square, share.square),
            zero: field.plus(sum.zero, share.zero),
        };
        shares.iter().fold(Verdict::default(), add)
    }

    /// For the sum of all three shares.
    pub fn accepts(&self, field: Field) -> bool {
        self.zero == ZERO && field.times(self.blinded, self.blinded) == self.square
    }

    pub fn bytes(field: Field) -> usize {
        3 * DEGREE * field.bytes()
    }

    pub fn encode(&self, field: Field, bytes: &mut Vec<u8>) {
        field.encode(&[self.blinded, self.square, self.zero].concat(), bytes);
    }

    pub fn decode(field: Field, bytes: &[u8]) -> Option<Verdict> {
        let elements = field.decode(bytes)?;
        let (&[blinded, square, zero], []) = elements.as_chunks() else {
            return None;
        };
        Some(Verdict {
            blinded,
            square,
            zero,
        })
    }
}

/// There must be a digest for each section.
pub fn verify(ball: &Ball, share: Share, context: &Digest, digests: &[Digest]) -> Verdict {
    let mut transcript = Transcript::new(context);
    let section = |(places, digest)| Section {
        places,
        challenge: transcript.challenge(digest),
    };
    let sections = Vec::from_iter(sections(ball).into_iter().zip(digests).map(section));
    let [update, ranges, first_fold, folds @ .., blinding] = &sections[..] else {
        unreachable!("every upload has these sections");
    };
    let mut verifier = Verifier::after_first_fold(ball, share, [update, ranges, first_fold]);
    folds.iter().for_each(|fold| verifier.fold(fold));
    verifier.verdict(blinding)
}

struct Section {
    places: Range<usize>,
    /// The one that follows it.
    challenge: Seed,
}

/// Its numbers are all shares.
struct Verifier<'a> {
    field: Field,
    share: Share<'a>,
    vector: Vec<Extended>,
    /// What the vector's squares are said to add up to.
    claim: Extended,
    /// Each must be zero.
    checks: Vec<Extended>,
}

impl<'a> Verifier<'a> {
    /// It folds the update twice in one pass.
    fn after_first_fold(
        ball: &Ball,
        share: Share<'a>,
        [update, ranges, fold]: [&Section; 3],
    ) -> Self {
        let field = ball.field;
        let [c, next_c] = [ranges, fold].map(|section| fold_weights(field, &section.challenge));
        let both = gram::both_folds(field, &c, &next_c);
        let mut projections = Projections::new(ball, &update.challenge);
        let (mut folded_twice, mut folded_once) = (Vec::new(), Vec::new());
        for chunk in ball.chunks() {
            let elements = share.elements(field, chunk);
            // Only the last chunk has a rest.
            let rest = gram::fold_blocks(field, &elements, &both, &mut folded_twice);
            gram::fold_chunk(field, rest, &c, &mut folded_once);
            projections.add(elements);
        }

        let elements = share.elements(field, ranges.places.clone());
        let (gram, bits) = elements.split_at(ENTRIES);
        let ranged = ball.ranged(gram, &projections.finish(), share.constant(ball.window));
        let gram = Vec::from_iter(gram.iter().copied().map(embed));
        let rho = bit_weights(ball, &ranges.challenge);
        let weighted_bits = weighted_bits(field, &rho, bits);
        let claim = field.plus(
            gram::folded_claim(field, &gram, &c),
            field.dot(&rho, &weighted_bits),
        );
        folded_once.extend(weighted_bits);

        let mut verifier = Verifier {
            field,
            share,
            vector: folded_once,
            claim,
            checks: range_checks(ball, &ranged, bits),
        };
        verifier.fold(fold);
        verifier.vector.splice(..0, folded_twice);
        verifier
    }

    fn fold(&mut self, section: &Section) {
        let field = self.field;
        let elements = self.share.elements(field, section.places.clone());
        let gram = grouped(&elements);
        self.checks
            .push(field.minus(gram::trace(field, gram), self.claim));
        let c = fold_weights(field, &section.challenge);
        self.claim = gram::folded_claim(field, gram, &c);
        self.vector = gram::fold(field, &self.vector, &c);
    }

    /// (y + c·r)² = y² + 2c·(y·r) + c²·r², where the claim stands for y².
    fn verdict(self, section: &Section) -> Verdict {
        let field = self.field;
        let elements = self.share.elements(field, section.places.clone());
        let (r, products) = grouped(&elements).split_at(1);
        let mut weights = Stream::new(&section.challenge, "verdict", 0);
        let c = weights.extended(field, 1)[0];
        let cross_terms = field.dot(&[field.plus(c, c), field.times(c, c)], products);
        Verdict {
            blinded: field.plus(self.vector[0], field.times(c, r[0])),
            square: field.plus(self.claim, cross_terms),
            zero: field.dot(&weights.extended(field, self.checks.len()), &self.checks),
        }
    }
}

/// What each run of bits spells, less the number that it should.
fn range_checks(ball: &Ball, ranged: &[u64], mut bits: &[u64]) -> Vec<Extended> {
    let field = ball.field;
    let check = |(spelling, &number): (Spelling, _)| {
        let run;
        (run, bits) = bits.split_at(spelling.bits());
        embed(field.subtract(spelling.read(field, run), number))
    };
    ball.spellings().zip(ranged).map(check).collect()
}
