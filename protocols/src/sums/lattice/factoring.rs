//! Writes a product in terms of the factors that the parties know, and of those that they have shares of.

use weft_circuits::{Format, Party};

use crate::Site;
use crate::sums::description::{Factor, Gate, Product, Series, SiteFactor};
use crate::sums::extent::Extent;

/// A factor that neither party knows.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shared {
    /// A further site's.
    Dealt(SiteFactor),
    /// The product of several further sites' bits.
    AllOf(Vec<SiteFactor>),
    /// A joined site's field, or 1, where its row passes the gate.
    Gated {
        site: Site,
        gate: Option<Gate>,
        field: Option<usize>,
    },
    /// One of the results of the pass's joints.
    Result(usize),
}

impl Shared {
    /// Whether it is the same in every pass.
    pub fn is_lasting(&self, series: Series) -> bool {
        match *self {
            Shared::Dealt(ref factor) => series.is_lasting(factor),
            Shared::AllOf(ref bits) => bits.iter().all(|bit| series.is_lasting(bit)),
            Shared::Gated { site, gate, field } => {
                series.are_lasting(site, gate.map(|gate| gate.field).into_iter().chain(field))
            }
            Shared::Result(_) => false,
        }
    }
}

/// A constant times some shared factors.
#[derive(Clone)]
pub struct Monomial {
    pub times: i64,
    pub shared: Vec<Shared>,
}

impl Monomial {
    fn multiplied(&self, other: &Monomial) -> Monomial {
        Monomial {
            times: self.times.wrapping_mul(other.times),
            shared: [&self.shared[..], &other.shared].concat(),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Factoring {
    pub extent: Extent,
    /// Whether a circuit makes one shared factor of a product's dealt bits. Each further factor doubles the terms, but
    /// a table across further sites would need one such factor for each cell.
    pub combines_bits: bool,
}

impl Factoring {
    /// Every way that is worth planning.
    pub fn all(series: Series) -> Vec<Factoring> {
        let Some(first) = series.passes.first() else {
            return vec![];
        };
        let plain = |extent| Factoring {
            extent,
            combines_bits: false,
        };
        let whole = plain(Extent::whole(&first.table));
        let batches = series.passes.iter().flat_map(|sums| &sums.batches);
        let mut products = batches.flat_map(|batch| batch.sums.iter().flatten());
        let combining = Some(Factoring {
            combines_bits: true,
            ..whole
        })
        .filter(|it| products.any(|product| !it.combined_bits(product).is_empty()));
        let joined = Extent::anchored(&first.table).map(plain);
        [Some(whole), combining, joined]
            .into_iter()
            .flatten()
            .collect()
    }

    pub fn own(self, product: &Product, party: Party) -> Option<SiteFactor> {
        let is_own = |factor: &&SiteFactor| {
            factor.site == party.index() && self.extent.is_known(factor.site)
        };
        site_factors(product).find(is_own).cloned()
    }

    /// They add up to the product of the other factors.
    pub fn monomials(self, product: &Product) -> Vec<Monomial> {
        let combined = self.combined_bits(product);
        let mut shared = Vec::new();
        let mut joined = Vec::new();
        for factor in &product.factors {
            match factor {
                &Factor::Joint { result, .. } => shared.push(Shared::Result(result)),
                Factor::Site(factor) if self.extent.is_joined(factor.site) => joined.push(factor),
                Factor::Site(factor) if self.extent.is_known(factor.site) => {}
                Factor::Site(factor) if !combined.is_empty() && factor.format == Format::BIT => {}
                Factor::Site(factor) => shared.push(Shared::Dealt(factor.clone())),
            }
        }
        if !combined.is_empty() {
            shared.push(Shared::AllOf(combined));
        }

        let mut monomials = vec![Monomial { times: 1, shared }];
        for factor in joined {
            let parts = of_fields(factor);
            let each = monomials.iter();
            let products = each.flat_map(|it| parts.iter().map(|part| it.multiplied(part)));
            monomials = products.collect();
        }
        monomials
    }

    /// None unless the product has a dealt bit and another dealt factor. A number's gate goes in too. That changes no
    /// value, and products that differ only in which site has the number then share the factor.
    fn combined_bits(self, product: &Product) -> Vec<SiteFactor> {
        let extent = self.extent;
        let is_dealt = |it: &&SiteFactor| !extent.is_known(it.site) && !extent.is_joined(it.site);
        let dealt = || site_factors(product).filter(is_dealt);
        if !self.combines_bits || dealt().count() < 2 || dealt().all(|it| it.format != Format::BIT)
        {
            return vec![];
        }
        let bit = |factor: &SiteFactor| match factor.format {
            Format::BIT => factor.clone(),
            _ => SiteFactor::indicator(factor.site, factor.gate),
        };
        dealt().map(bit).collect()
    }
}

fn site_factors(product: &Product) -> impl Iterator<Item = &SiteFactor> {
    product.factors.iter().filter_map(|factor| match factor {
        Factor::Site(factor) => Some(factor),
        Factor::Joint { .. } => None,
    })
}

/// A joined site gives its fields, which are far fewer bits than their products. With g for its gate's bit,
/// g·(x·y − offset) = (g·x)·(g·y) − offset·g.
fn of_fields(factor: &SiteFactor) -> Vec<Monomial> {
    let gated = |field| Shared::Gated {
        site: factor.site,
        gate: factor.gate,
        field,
    };
    let of_gate = |times| Monomial {
        times,
        shared: Vec::from_iter(factor.gate.map(|_| gated(None))),
    };
    if factor.fields.is_empty() {
        return vec![of_gate(1 - factor.offset)];
    }
    let product = Monomial {
        times: 1,
        shared: factor.fields.iter().map(|&it| gated(Some(it))).collect(),
    };
    let offset = (factor.offset != 0).then(|| of_gate(-factor.offset));
    [product].into_iter().chain(offset).collect()
}
