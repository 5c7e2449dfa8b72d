//! Limits on a whole study, which keep its plan, its release and its report small.

use crate::charter::MAX_CAPACITY;
use crate::error::{Result, require};
use crate::study::blocks::{self, Block};
use crate::study::model::Design;
use crate::study::resolved::{Question, ResolvedStudy};
use crate::study::variables::MAX_SUMS;
use crate::syntax::canonical;

/// A curve's intervals take time in proportion to the square of its counts.
const MAX_SURVIVAL_SUMS: usize = 5000;
pub const MAX_PARTS: usize = 2000;
pub const MAX_MODELS: usize = 4;
/// As many as one group can have.
const MAX_PATIENTS: usize = weft_protocols::MAX_SITES * MAX_CAPACITY;
/// As many as in one group. A sensitivity's square then fits its bits.
const MAX_COPIES: usize = weft_protocols::MAX_SITES;
/// Every ledger keeps it for good.
const MAX_CANONICAL_BYTES: usize = 1 << 18;

pub fn check(study: &ResolvedStudy) -> Result<()> {
    require!(
        canonical(&study.canonical()).len() <= MAX_CANONICAL_BYTES,
        TooLarge,
        "a study in full has at most {MAX_CANONICAL_BYTES} bytes"
    );
    require!(
        study.scope.copies() <= MAX_COPIES,
        TooLarge,
        "the groups of the population would let one patient count more than {MAX_COPIES} times"
    );
    let mut parts = 0;
    let mut sums = 0usize;
    let mut survival_sums = 0usize;
    let mut models = 0;
    for statistic in &study.statistics {
        let question = &statistic.question;
        let blocks = blocks::of(question);
        parts += blocks.len();
        require!(
            parts <= MAX_PARTS,
            TooLarge,
            "a study releases at most {MAX_PARTS} parts"
        );
        let own_sums = blocks
            .iter()
            .map(Block::length)
            .fold(0, usize::saturating_add);
        sums = sums.saturating_add(own_sums);
        if matches!(question, Question::Survival(_)) {
            survival_sums += own_sums;
        }
        models += usize::from(question.model().is_some());
        check_patients(study, question)?;
    }
    require!(
        sums <= MAX_SUMS,
        TooLarge,
        "a study releases at most {MAX_SUMS} numbers"
    );
    require!(
        survival_sums <= MAX_SURVIVAL_SUMS,
        TooLarge,
        "a study's survival curves have at most {MAX_SURVIVAL_SUMS} counts"
    );
    require!(
        models <= MAX_MODELS,
        TooLarge,
        "a study has at most {MAX_MODELS} regressions that are fitted in steps"
    );
    Ok(())
}

/// Only weights or a large group can take a sum past its bits, so no other model need be laid out for this.
fn check_patients(study: &ResolvedStudy, question: &Question) -> Result<()> {
    let subtracted = study.subtracted_patients().saturating_mul(2);
    let patients = study.scope.most_counted().saturating_add(subtracted);
    let is_weighted = question
        .model()
        .is_some_and(|it| it.adjustments.weights.is_some());
    let design = (is_weighted || patients > MAX_CAPACITY).then(|| Design::new(study, question));
    let design = design.flatten();
    let most = design
        .iter()
        .flat_map(Design::in_turn)
        .map(Design::most_patients)
        .min();
    let most = most.unwrap_or(usize::MAX).min(MAX_PATIENTS);
    require!(
        patients <= most,
        TooLarge,
        "this statistic takes a capacity of at most {most} patients, and its sums are over {patients}; weights and an \
         interaction across sites lower that most"
    );
    Ok(())
}
