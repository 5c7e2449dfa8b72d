//! Multiplies every product out, into terms that are one column of each party's.
//!
//! A party knows its own site's factor, f_A or f_B. Of any other factor each has an additive share. So with one such,
//!
//! ```text
//! f_A·f_B·(w_A + w_B) = (f_A·w_A)·f_B + f_A·(w_B·f_B)
//! ```
//!
//! and with m there are 2^m terms. A term in which one party has no factor is the other's to add up.

use std::collections::BTreeMap;

use weft_circuits::Party;

use super::columns::Column;
use super::factoring::{Factoring, Shared};
use crate::ring::Ring;
use crate::sums::description::{Product, Series, Sums};
use crate::sums::totals::{Term, terms_by_batch};

/// More terms than this would take over a second to plan.
const MAX_TERMS: usize = 1 << 19;
/// A block of this many shared factors takes 64 MiB.
const MAX_SHARED_FACTORS: usize = 2048;

/// Things that are numbered as they are first met.
pub struct Numbered<T> {
    numbers: BTreeMap<T, usize>,
    pub items: Vec<T>,
}

impl<T: Clone + Ord> Numbered<T> {
    fn new() -> Numbered<T> {
        Numbered {
            numbers: BTreeMap::new(),
            items: vec![],
        }
    }

    fn number(&mut self, item: T) -> usize {
        *self.numbers.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() - 1
        })
    }
}

/// The numbers of a column of each party's, whose inner product is wanted.
pub type Pairing = [usize; 2];

/// What one pass of the series adds up.
#[derive(Default)]
pub struct Terms {
    /// The ring that each shared factor needs, by its number, unless it is kept.
    pub fresh: BTreeMap<usize, Ring>,
    pub across: BTreeMap<Pairing, Vec<Term>>,
    /// For each party, by the column's number.
    pub local: [BTreeMap<usize, Vec<Term>>; 2],
}

pub struct Expansion<'a> {
    pub shared: Numbered<Shared>,
    /// The widest ring that any pass needs of each shared factor that lasts, by its number.
    pub kept: BTreeMap<usize, Ring>,
    /// Both parties', so that a number tells whose a column is.
    columns: Numbered<(usize, Column)>,
    /// The widest ring that any pass needs of each.
    pub pairings: BTreeMap<Pairing, Ring>,
    pub passes: Vec<Terms>,
    series: Series<'a>,
    factoring: Factoring,
    /// Of all passes so far.
    term_count: usize,
}

impl<'a> Expansion<'a> {
    /// None if it would be too large.
    pub fn new(series: Series<'a>, factoring: Factoring) -> Option<Expansion<'a>> {
        let mut expansion = Expansion {
            shared: Numbered::new(),
            kept: BTreeMap::new(),
            columns: Numbered::new(),
            pairings: BTreeMap::new(),
            passes: vec![],
            series,
            factoring,
            term_count: 0,
        };
        for sums in series.passes {
            expansion.add_pass(sums)?;
        }
        Some(expansion)
    }

    pub fn columns(&self) -> usize {
        self.columns.items.len()
    }

    pub fn column(&self, number: usize) -> &Column {
        &self.columns.items[number].1
    }

    /// Whether the column is the same in every pass, so that one message serves them all.
    pub fn is_kept(&self, number: usize) -> bool {
        let Column { own, shared } = self.column(number);
        own.iter().all(|factor| self.series.is_lasting(factor))
            && shared.iter().all(|number| self.kept.contains_key(number))
    }

    /// None once there are too many terms or shared factors.
    fn add_pass(&mut self, sums: &Sums) -> Option<()> {
        let mut terms = Terms::default();
        for (batch, mut products) in terms_by_batch(sums) {
            products.retain(|(_, product)| product.lone_factor().is_none());
            for (term, product) in products {
                for monomial in self.factoring.monomials(product) {
                    let shared = self.number_shared(&mut terms, monomial.shared, batch.ring);
                    self.term_count += 2usize.pow(shared.len() as u32);
                    if self.term_count > MAX_TERMS || self.shared.items.len() > MAX_SHARED_FACTORS {
                        return None;
                    }
                    let term = term.times(monomial.times);
                    self.multiply_out(&mut terms, term, product, &shared, batch.ring);
                }
            }
        }
        self.passes.push(terms);
        Some(())
    }

    /// Their numbers, in order. It notes the ring that they need.
    fn number_shared(&mut self, terms: &mut Terms, factors: Vec<Shared>, ring: Ring) -> Vec<usize> {
        let mut numbers = Vec::new();
        for factor in factors {
            let rings = if factor.is_lasting(self.series) {
                &mut self.kept
            } else {
                &mut terms.fresh
            };
            let number = self.shared.number(factor);
            widen(rings, number, ring);
            numbers.push(number);
        }
        numbers.sort_unstable();
        numbers
    }

    /// The parties' own factors of `product`, times some `shared` ones.
    fn multiply_out(
        &mut self,
        terms: &mut Terms,
        term: Term,
        product: &Product,
        shared: &[usize],
        ring: Ring,
    ) {
        // Bit i says whose share of the i-th shared factor a term has.
        for holders in 0..1usize << shared.len() {
            let pairing = Party::BOTH.map(|party| {
                let held = shared
                    .iter()
                    .enumerate()
                    .filter(|(at, _)| holders >> at & 1 == party.index());
                let column = Column {
                    own: self.factoring.own(product, party),
                    shared: held.map(|(_, &number)| number).collect(),
                };
                self.columns.number((party.index(), column))
            });
            let is_alone = |party: &Party| self.column(pairing[party.other().index()]).is_one();
            if let Some(party) = Party::BOTH.into_iter().find(is_alone) {
                terms.local[party.index()]
                    .entry(pairing[party.index()])
                    .or_default()
                    .push(term);
            } else {
                widen(&mut self.pairings, pairing, ring);
                terms.across.entry(pairing).or_default().push(term);
            }
        }
    }
}

/// Makes the ring under `key` at least `ring`.
pub fn widen<K: Ord>(rings: &mut BTreeMap<K, Ring>, key: K, ring: Ring) {
    let widest = rings.entry(key).or_insert(ring);
    *widest = ring.max(*widest);
}
