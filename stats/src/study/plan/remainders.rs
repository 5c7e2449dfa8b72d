//! The noise of remainders: the sums over patients who have a column of a `moments`, but are not its complete cases.
//!
//! Between neighbours a patient is a complete case in both, in neither, or counts in only one. So they change the sums
//! over the complete cases or the remainders, never both, and the remainders spend again what those sums spend.

use std::collections::BTreeMap;
use std::rc::Rc;

use weft_privacy::budget::Budget;

use crate::query::{NoisyQuery, Weighted};
use crate::study::blocks::Bundle;
use crate::study::variables::{Axis, Cohort};

/// `others` are all the study's bundles that are no remainders, with what each spends.
pub fn with_noise(
    remainders: Vec<(Bundle, Weighted)>,
    others: &[(&Bundle, &Budget)],
) -> Vec<(Bundle, NoisyQuery)> {
    let mut by_complete_cases = BTreeMap::<Rc<Cohort>, (Vec<Bundle>, Vec<Weighted>)>::new();
    for (bundle, query) in remainders {
        if let Some(complete) = bundle.except() {
            let (bundles, queries) = by_complete_cases.entry(complete.clone()).or_default();
            bundles.push(bundle);
            queries.push(query);
        }
    }
    let mut noisy = vec![];
    for (complete, (bundles, queries)) in by_complete_cases {
        let budget = spent_on(&complete, others);
        let queries = Weighted::by_cases(&budget, queries, &cases(&complete, &bundles));
        noisy.extend(bundles.into_iter().zip(queries));
    }
    noisy
}

fn spent_on(complete: &Cohort, others: &[(&Bundle, &Budget)]) -> Budget {
    let over_them = others.iter().filter(|(it, _)| **it.cohort() == *complete);
    let each = over_them.map(|&(_, budget)| budget.clone());
    each.reduce(|total, one| total.plus(&one))
        .expect("a remainder's statistic counts its complete cases")
}

/// A patient who is no complete case lacks one of its variables, and is only in remainders that don't need that one.
fn cases(complete: &Cohort, remainders: &[Bundle]) -> Vec<Vec<usize>> {
    let without = |lacking: &Axis| {
        let may_have_them = |&at: &usize| !remainders[at].cohort().required.contains(lacking);
        (0..remainders.len()).filter(may_have_them).collect()
    };
    complete.required.iter().map(without).collect()
}
