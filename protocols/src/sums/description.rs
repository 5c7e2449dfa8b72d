//! What is summed. Nothing here says how.

use serde::{Deserialize, Serialize};
use weft_circuits::Format;

use crate::Site;
use crate::ring::Ring;

/// Sums, over all slots, of products of numbers that the sites work out from their own rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sums {
    pub table: Table,
    pub joints: Vec<Joint>,
    /// The totals come out in the order of the batches and their sums.
    pub batches: Vec<Batch>,
}

/// The sites' rows, one for each slot.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Table {
    pub slots: usize,
    /// For each site, the format of each field of its rows.
    pub fields: Vec<Vec<Format>>,
    /// It may be empty.
    pub anchors: Vec<Anchor>,
}

/// A site outside whose own slots every product is zero.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Anchor {
    pub site: Site,
    /// How many slots are its own.
    pub slots: usize,
}

/// Passes over the same table, one after another, between which some fields don't change.
#[derive(Clone, Copy)]
pub struct Series<'a> {
    pub passes: &'a [Sums],
    /// Each site's fields that are the same in every pass. It may be empty.
    pub lasting: &'a [Vec<usize>],
}

/// Sums of like size, each of some products.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Batch {
    /// At most 64 bits, and at least as wide as any factor.
    pub ring: Ring,
    pub sums: Vec<Vec<Product>>,
}

/// A constant times factors, of which at most one is from each site, and at least one from some site.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Product {
    pub times: i64,
    pub factors: Vec<Factor>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Factor {
    Site(SiteFactor),
    /// One of the joints' results, which are numbered in order. No site knows it.
    Joint {
        result: usize,
        format: Format,
    },
}

/// A number that one site works out from its own row for a slot: the product of `fields` less `offset`, or zero if the
/// row doesn't pass the gate.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SiteFactor {
    pub site: Site,
    pub gate: Option<Gate>,
    pub fields: Vec<usize>,
    pub offset: i64,
    pub format: Format,
}

/// A row passes if its `field` equals `key`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Gate {
    pub field: usize,
    /// Negative only in a joint's term.
    pub key: i32,
}

/// For each slot, a function of some sites' numbers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Joint {
    pub terms: Vec<SiteFactor>,
    pub function: Function,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Function {
    /// For each range, whether the terms' sum is at least its start and below its end.
    Within(Vec<[i64; 2]>),
    /// The fields of one entry of the run's look-up table, from its lowest bit. The index is the terms' sum without its
    /// `shift` lowest bits, clamped to the entries.
    Read {
        shift: usize,
        index_bits: usize,
        widths: Vec<usize>,
    },
    /// Of two terms. For each key: the second if the first equals it, and otherwise zero.
    Select(Vec<i64>),
}

impl Table {
    /// The length of a site's rows.
    pub fn row_length(&self, site: Site) -> usize {
        self.fields[site].len()
    }

    /// One of a site's fields, as it is.
    pub fn field(&self, site: Site, field: usize) -> SiteFactor {
        SiteFactor {
            site,
            gate: None,
            fields: vec![field],
            offset: 0,
            format: self.fields[site][field],
        }
    }
}

impl Sums {
    /// How many totals there are.
    pub fn count(&self) -> usize {
        self.batches.iter().map(|batch| batch.sums.len()).sum()
    }
}

impl<'a> Series<'a> {
    pub fn of_one(sums: &'a Sums) -> Series<'a> {
        Series {
            passes: std::slice::from_ref(sums),
            lasting: &[],
        }
    }

    pub(super) fn lasting_at(self, site: Site) -> &'a [usize] {
        self.lasting.get(site).map_or(&[], Vec::as_slice)
    }

    pub(super) fn is_lasting(self, factor: &SiteFactor) -> bool {
        let gate = factor.gate.map(|gate| gate.field);
        self.are_lasting(factor.site, factor.fields.iter().copied().chain(gate))
    }

    pub(super) fn are_lasting(self, site: Site, mut fields: impl Iterator<Item = usize>) -> bool {
        fields.all(|field| self.lasting_at(site).contains(&field))
    }
}

impl Product {
    /// Its factor, if it involves one site alone.
    pub(super) fn lone_factor(&self) -> Option<&SiteFactor> {
        match &self.factors[..] {
            [Factor::Site(factor)] => Some(factor),
            _ => None,
        }
    }
}

impl Factor {
    pub fn format(&self) -> Format {
        match *self {
            Factor::Site(ref factor) => factor.format,
            Factor::Joint { format, .. } => format,
        }
    }
}

impl SiteFactor {
    /// One for a row that passes the gate, and otherwise zero.
    pub fn indicator(site: Site, gate: Option<Gate>) -> SiteFactor {
        SiteFactor {
            site,
            gate,
            fields: vec![],
            offset: 0,
            format: Format::BIT,
        }
    }

    pub fn value(&self, row: &[i32]) -> i64 {
        let passes = self.gate.is_none_or(|gate| row[gate.field] == gate.key);
        self.ungated(row) * i64::from(passes)
    }

    pub(super) fn ungated(&self, row: &[i32]) -> i64 {
        self.fields
            .iter()
            .map(|&field| i64::from(row[field]))
            .product::<i64>()
            - self.offset
    }
}

impl Joint {
    /// One for each result.
    pub fn formats(&self) -> Vec<Format> {
        match &self.function {
            Function::Within(ranges) => vec![Format::BIT; ranges.len()],
            Function::Read { widths, .. } => widths.iter().copied().map(Format::unsigned).collect(),
            Function::Select(keys) => vec![self.terms[1].format; keys.len()],
        }
    }
}
