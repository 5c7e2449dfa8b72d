//! A sheet is some ciphertexts of one party's, some digests of the other's, and the inner products among them.
//!
//! Its widths are those that the whole series needs. Messages that are kept come first, so they have the same places
//! in every pass.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use weft_circuits::Party;

use super::columns::Column;
use super::digits::Digit;
use super::directions::Directed;
use super::expansion::{Expansion, Terms, widen};
use crate::lattice::{Packing, Widths, digest_packing};
use crate::ring::Ring;
use crate::sums::engine::Place;
use crate::sums::totals::Term;

/// An unfinished digest takes 128 KiB, and work for each slot that no byte pays for. More columns than this go to
/// further sheets, which send their ciphertexts anew.
const MAX_HASHED_COLUMNS: usize = 512;

#[derive(Debug, Serialize, Deserialize)]
pub struct Encrypted {
    pub column: Column,
    pub widths: Widths,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Hashed {
    pub column: Column,
    pub digit: Digit,
    pub packing: Packing,
    /// Those that this pass needs.
    pub products: Vec<InnerProduct>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct InnerProduct {
    /// Its place in the sheet.
    pub ciphertext: usize,
    pub terms: Vec<Term>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Messages<T> {
    pub all: Vec<T>,
    /// This many, at the front, are sent only in the first pass.
    pub kept: usize,
}

impl<T> Messages<T> {
    /// Those that a pass sends, with their places.
    pub fn sent(&self, place: Place) -> impl Iterator<Item = (usize, &T)> {
        let skipped = if place == Place::First { 0 } else { self.kept };
        self.all.iter().enumerate().skip(skipped)
    }

    pub fn sent_bytes(&self, place: Place, bytes: impl Fn(&T) -> usize) -> usize {
        self.sent(place).map(|(_, message)| bytes(message)).sum()
    }

    fn push(&mut self, message: T, is_kept: bool) {
        self.all.push(message);
        self.kept += usize::from(is_kept);
    }
}

impl<T> Default for Messages<T> {
    fn default() -> Messages<T> {
        Messages {
            all: vec![],
            kept: 0,
        }
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Sheet {
    pub ciphertexts: Messages<Encrypted>,
    pub digests: Messages<Hashed>,
}

impl Sheet {
    /// In the order of their shares.
    pub fn products(&self) -> impl Iterator<Item = (&Hashed, &InnerProduct)> {
        self.digests
            .all
            .iter()
            .flat_map(|hashed| hashed.products.iter().map(move |product| (hashed, product)))
    }

    pub fn ring_of(&self, product: &InnerProduct) -> Ring {
        self.ciphertexts.all[product.ciphertext].widths.ring()
    }

    /// The encrypter's.
    pub fn block_bytes(&self, place: Place, block: usize) -> usize {
        self.ciphertexts
            .sent_bytes(place, |encrypted| encrypted.widths.packing(block).bytes())
    }

    pub fn ciphertext_bytes(&self, place: Place) -> usize {
        self.ciphertexts
            .sent_bytes(place, |encrypted| encrypted.widths.bytes())
    }

    pub fn digest_bytes(&self, place: Place) -> usize {
        self.digests
            .sent_bytes(place, |hashed| hashed.packing.bytes())
    }
}

/// What a sheet has in all passes together.
#[derive(Default)]
pub struct Layout {
    /// By the number of the column.
    ciphertexts: BTreeMap<usize, Widths>,
    hashed: BTreeMap<usize, HashedColumn>,
}

struct HashedColumn {
    pairings: Vec<Directed>,
    digits: Vec<Digit>,
    widest_met: Ring,
    /// The fewest top bits of a ciphertext's ring that a product with it doesn't need.
    spare_bits: usize,
}

impl Layout {
    /// Those in which `encrypter` encrypts.
    pub fn all(
        expansion: &Expansion,
        pairings: &[Directed],
        encrypter: Party,
        slots: usize,
    ) -> Vec<Layout> {
        let mut by_hashed = BTreeMap::<usize, Vec<Directed>>::new();
        for &directed in pairings
            .iter()
            .filter(|directed| directed.encrypter == encrypter)
        {
            by_hashed
                .entry(directed.hashed())
                .or_default()
                .push(directed);
        }
        // Columns that meet the same ciphertexts go to the same sheet.
        let mut hashed = Vec::from_iter(by_hashed.into_values());
        hashed.sort_by_cached_key(|pairings| {
            Vec::from_iter(pairings.iter().map(|directed| directed.encrypted()))
        });
        hashed
            .chunks(MAX_HASHED_COLUMNS)
            .map(|hashed| Layout::new(expansion, hashed, slots))
            .collect()
    }

    /// From the pairings of each hashed column.
    fn new(expansion: &Expansion, by_hashed: &[Vec<Directed>], slots: usize) -> Layout {
        let mut encrypted_rings = BTreeMap::new();
        for directed in by_hashed.iter().flatten() {
            widen(&mut encrypted_rings, directed.encrypted(), directed.ring);
        }
        let mut hashed = BTreeMap::new();
        let mut largest_met = BTreeMap::<usize, u64>::new();
        for pairings in by_hashed {
            let number = pairings[0].hashed();
            let ring = pairings
                .iter()
                .map(|directed| directed.ring)
                .fold(pairings[0].ring, Ring::max);
            let widest_met = pairings
                .iter()
                .map(|directed| encrypted_rings[&directed.encrypted()])
                .fold(ring, Ring::max);
            let spare = |it: &Directed| encrypted_rings[&it.encrypted()].bits() - it.ring.bits();
            let spare_bits = pairings.iter().map(spare).min().unwrap_or_default();
            let digits = Digit::all(expansion.column(number), ring, widest_met, slots);
            for directed in pairings {
                let largest = largest_met.entry(directed.encrypted()).or_default();
                *largest = digits[0].magnitude().max(*largest);
            }
            hashed.insert(
                number,
                HashedColumn {
                    pairings: pairings.clone(),
                    digits,
                    widest_met,
                    spare_bits,
                },
            );
        }
        let widths = |(number, ring)| (number, Widths::new(ring, slots, largest_met[&number]));
        Layout {
            ciphertexts: encrypted_rings.into_iter().map(widths).collect(),
            hashed,
        }
    }

    /// The kept messages, and the others that these terms need.
    pub fn for_pass(&self, expansion: &Expansion, terms: &Terms) -> Sheet {
        let is_needed = |directed: &&Directed| terms.across.contains_key(&directed.pairing);
        let needed = || {
            self.hashed
                .values()
                .flat_map(|hashed| &hashed.pairings)
                .filter(is_needed)
        };
        let mut sheet = Sheet::default();

        let mut places = BTreeMap::new();
        for number in kept_first(
            expansion,
            &self.ciphertexts,
            needed().map(|directed| directed.encrypted()),
        ) {
            places.insert(number, sheet.ciphertexts.all.len());
            let encrypted = Encrypted {
                column: expansion.column(number).clone(),
                widths: self.ciphertexts[&number],
            };
            sheet.ciphertexts.push(encrypted, expansion.is_kept(number));
        }

        let product = |directed: &Directed| InnerProduct {
            ciphertext: places[&directed.encrypted()],
            terms: terms.across[&directed.pairing].clone(),
        };
        for number in kept_first(
            expansion,
            &self.hashed,
            needed().map(|directed| directed.hashed()),
        ) {
            let HashedColumn {
                pairings,
                digits,
                widest_met,
                spare_bits,
            } = &self.hashed[&number];
            for &digit in digits {
                let products = pairings.iter().filter(is_needed).map(product).collect();
                let hashed = Hashed {
                    column: expansion.column(number).clone(),
                    digit,
                    packing: digest_packing(*widest_met).without_top(spare_bits + digit.shift()),
                    products,
                };
                sheet.digests.push(hashed, expansion.is_kept(number));
            }
        }
        sheet
    }
}

/// The numbers of those of `all` that are kept, and then of the other `needed` columns.
fn kept_first<T>(
    expansion: &Expansion,
    all: &BTreeMap<usize, T>,
    needed: impl Iterator<Item = usize>,
) -> Vec<usize> {
    let kept = all
        .keys()
        .copied()
        .filter(|&number| expansion.is_kept(number));
    kept.chain(BTreeSet::from_iter(
        needed.filter(|&number| !expansion.is_kept(number)),
    ))
    .collect()
}
