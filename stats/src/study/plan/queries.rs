//! All that a study asks, with the noise that makes it meet the study's guarantee.
//!
//! A study's error is the total variance of the numbers that it releases, each measured against what one patient can
//! add to it, and counted by its statistic's weight. This file gives the weights, and `weft_privacy::allocation` finds
//! the split of the budget that makes that error least.

use std::collections::BTreeMap;

use num_bigint::BigInt;
use num_rational::BigRational;
use weft_privacy::allocation::Mechanism;
use weft_privacy::budget::Budget;

use super::remainders;
use crate::query::{Kind, NoisyQuery, SharedBudget, Weighted};
use crate::study::blocks::{self, BlockSums, Bundle, bundles};
use crate::study::model::{Design, PlannedSeries};
use crate::study::resolved::{Question, ResolvedStudy};
use crate::study::variables::Variable;

/// Third and fourth powers only set the width of intervals, so they count for this much less.
const SHAPE_DISCOUNT: u32 = 64;
/// Fine bins only place a quantile within one of the study's own. Together they count for this much less than those.
const FINE_DISCOUNT: u32 = 64;
/// In a first table, the bins of a number count as its quartiles do, in each group.
const QUARTILES: usize = 3;
/// A model's survey counts its patients again, so their first count matters this much less.
const MODEL_COUNT_DISCOUNT: u32 = 4;
/// For each of its coefficients, a model gets as much of the budget as this many single counts.
const COUNTS_PER_COEFFICIENT: usize = 6;

pub struct Queries<'a> {
    pub mechanism: Mechanism,
    /// What Gaussian noise adds up to.
    pub rho: BigRational,
    pub blocks: BlockSums<'a>,
    /// Each sorted bundle that some statistic needs. It is released once, however many do.
    pub bundles: BTreeMap<Bundle, NoisyQuery>,
    pub models: Vec<ModelQueries>,
}

pub struct ModelQueries {
    pub statistic: usize,
    pub series: Vec<PlannedSeries>,
}

impl<'a> Queries<'a> {
    pub fn new(study: &'a ResolvedStudy) -> Queries<'a> {
        let blocks = BlockSums::new(study);
        let weights = bundle_weights(study);
        let weighted = blocks.queries().map(|(bundle, query)| {
            let weight = weights[bundle].clone();
            (bundle.clone(), Weighted { query, weight })
        });
        let (remainders, others): (Vec<_>, Vec<_>) =
            weighted.partition(|(bundle, _)| bundle.except().is_some());
        let (others, weighted): (Vec<Bundle>, Vec<Weighted>) = others.into_iter().unzip();
        let designs = designs(study);
        let reservations: Vec<BigRational> = designs
            .iter()
            .map(|(&at, design)| study.statistics[at].weight.exact() * model_weight(design))
            .collect();
        let guarantee = study.privacy.guarantee(&study.epsilon);
        let shared = SharedBudget::new(&guarantee, weighted, &reservations);
        let spent = Vec::from_iter(others.iter().zip(&shared.spent));
        let remainders = remainders::with_noise(remainders, &spent);

        let model = |((statistic, design), budget): ((usize, Design), &Budget)| ModelQueries {
            statistic,
            series: design.plan(budget),
        };
        Queries {
            mechanism: shared.mechanism,
            rho: shared.rho,
            blocks,
            bundles: others
                .into_iter()
                .zip(shared.queries)
                .chain(remainders)
                .collect(),
            models: designs
                .into_iter()
                .zip(&shared.reserved)
                .map(model)
                .collect(),
        }
    }

    /// The number of sums, each of which gets one draw of noise.
    pub(super) fn draws(&self) -> usize {
        let series = self.models.iter().flat_map(|model| &model.series);
        let of_models = series.flat_map(|it| &it.passes).flat_map(|it| &it.queries);
        let all = self.bundles.values().chain(of_models);
        all.map(|query| query.sums().len()).sum()
    }
}

/// For each sorted bundle: the numbers that it stands for, times the weights of the statistics that need it.
fn bundle_weights(study: &ResolvedStudy) -> BTreeMap<Bundle, BigRational> {
    let mut weights = BTreeMap::<Bundle, BigRational>::new();
    for statistic in &study.statistics {
        let fine = blocks::fine(&statistic.question, study);
        for bundle in bundles(&statistic.question, study) {
            let is_fine = fine.contains(&bundle.blocks()[0]);
            let mut weight =
                statistic.weight.exact() * numbers_shown(&bundle, is_fine, &statistic.question);
            if matches!(bundle.kind(), Kind::Cubes | Kind::Fourths) {
                weight /= BigInt::from(SHAPE_DISCOUNT);
            }
            if statistic.question.model().is_some() && !study.suppresses() {
                weight /= BigInt::from(MODEL_COUNT_DISCOUNT);
            }
            // A column's own numbers rest on its remainder and on the complete cases alike.
            if let Some(left_out) = bundle.blocks()[0].left_out() {
                *weights.entry(Bundle::from(left_out).sorted()).or_default() += &weight;
            }
            *weights.entry(bundle.sorted()).or_default() += weight;
        }
    }
    weights
}

/// How many numbers of a report a bundle is taken to stand for.
fn numbers_shown(bundle: &Bundle, is_fine: bool, question: &Question) -> BigRational {
    let whole = |count: usize| BigRational::from_integer(count.into());
    match question {
        Question::Characteristics { columns, by } => {
            let mut axes = bundle.blocks()[0].axes.iter().skip(by.iter().len());
            let is_of_number = axes.any(|axis| {
                let cells = axis.variable();
                columns
                    .iter()
                    .any(|it| it.source == cells.source && !it.is_categorical())
            });
            let groups = by.as_ref().map_or(1, Variable::levels);
            whole(if is_of_number {
                QUARTILES * groups
            } else {
                bundle.length()
            })
        }
        _ if is_fine => whole(blocks::of(question)[0].length()) / BigInt::from(FINE_DISCOUNT),
        _ => whole(bundle.length()),
    }
}

/// By their statistics' places.
fn designs(study: &ResolvedStudy) -> BTreeMap<usize, Design> {
    let each = study.statistics.iter().enumerate();
    each.filter_map(|(at, it)| Some((at, Design::new(study, &it.question)?)))
        .collect()
}

/// ρ goes as the root of a weight.
fn model_weight(design: &Design) -> BigInt {
    BigInt::from(COUNTS_PER_COEFFICIENT * design.coefficients()).pow(2)
}
