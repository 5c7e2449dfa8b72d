//! Where an engine's shares add up.

use serde::{Deserialize, Serialize};

use super::description::{Batch, Product, Sums};
use crate::Result;
use crate::io::{Blob, Blobs, Scope};

/// A party's share of each sum, of which only the bits in its batch's ring mean anything.
#[derive(Clone)]
pub struct Totals(Blob<u64>);

impl Totals {
    pub(super) fn new(scope: &Scope, count: usize) -> Totals {
        Totals(scope.blob("totals").with_width(count))
    }

    pub fn read(&self, blobs: &mut dyn Blobs) -> Result<Vec<u64>> {
        self.0.read(blobs, 0..1)
    }

    pub(super) fn set(&self, blobs: &mut dyn Blobs, shares: &[u64]) -> Result<()> {
        self.0.write(blobs, 0, shares)
    }

    pub(super) fn add(&self, blobs: &mut dyn Blobs, more: &[u64]) -> Result<()> {
        let mut shares = self.read(blobs)?;
        add_to(&mut shares, more);
        self.set(blobs, &shares)
    }
}

pub(super) fn add_to(shares: &mut [u64], more: &[u64]) {
    for (share, &more) in shares.iter_mut().zip(more) {
        *share = share.wrapping_add(more);
    }
}

/// A product's part in the totals: it is added to one of them so many times.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Term {
    total: usize,
    times: i64,
}

impl Term {
    pub fn times(self, multiple: i64) -> Term {
        Term {
            times: self.times.wrapping_mul(multiple),
            ..self
        }
    }

    #[inline]
    pub fn add(self, totals: &mut [u64], share: u64) {
        let total = &mut totals[self.total];
        *total = total.wrapping_add(share.wrapping_mul(self.times.cast_unsigned()));
    }
}

/// Each batch, with its products and where they go.
pub(super) fn terms_by_batch(sums: &Sums) -> Vec<(&Batch, Vec<(Term, &Product)>)> {
    let mut totals = 0..;
    let mut batches = Vec::new();
    for batch in &sums.batches {
        let mut terms = Vec::new();
        for (sum, total) in batch.sums.iter().zip(&mut totals) {
            terms.extend(sum.iter().map(|product| {
                (
                    Term {
                        total,
                        times: product.times,
                    },
                    product,
                )
            }));
        }
        batches.push((batch, terms));
    }
    batches
}
