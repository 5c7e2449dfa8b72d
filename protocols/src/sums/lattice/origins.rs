//! Where the shares of each shared factor come from: a further site deals them, or they are a joint's result.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::factoring::Shared;
use crate::Site;
use crate::ring::Ring;
use crate::sums::contributions::{Contributions, Operand, Sharing};
use crate::sums::description::{Function, Gate, Joint, SiteFactor, Table};

#[derive(Debug, Serialize, Deserialize)]
pub enum Origin {
    Dealt(Operand),
    Joint { result: usize },
}

/// A shared factor that is wanted.
pub struct Wanted<'a> {
    pub number: usize,
    pub factor: &'a Shared,
    pub ring: Ring,
}

pub struct Origins {
    /// By the factor's number.
    pub by_factor: BTreeMap<usize, Origin>,
    /// Those of the description, and then those that make other shared factors.
    pub joints: Vec<Joint>,
    /// For each result that is wanted.
    pub rings: BTreeMap<usize, Ring>,
    /// Of all the joints.
    results: usize,
}

/// Gated factors that differ only in their keys. They are one joint's results.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Selection {
    site: Site,
    gate: Option<usize>,
    field: Option<usize>,
}

impl Selection {
    /// With no gate, the first term is 1.
    const KEY_OF_NO_GATE: i32 = 1;

    fn joint(&self, table: &Table, keys: Vec<i64>) -> Joint {
        let term = |field: Option<usize>| match field {
            Some(field) => table.field(self.site, field),
            None => SiteFactor::indicator(self.site, None),
        };
        if self.field.is_none() {
            return Joint {
                terms: vec![term(self.gate)],
                function: Function::Within(keys.into_iter().map(|key| [key, key + 1]).collect()),
            };
        }
        Joint {
            terms: vec![term(self.gate), term(self.field)],
            function: Function::Select(keys),
        }
    }
}

impl Origins {
    pub fn new(
        table: &Table,
        joints: &[Joint],
        wanted: &[Wanted],
        given: &mut Contributions,
    ) -> Origins {
        let mut origins = Origins {
            by_factor: BTreeMap::new(),
            joints: joints.to_vec(),
            rings: BTreeMap::new(),
            results: joints.iter().flat_map(Joint::formats).count(),
        };
        let mut selections = BTreeMap::<Selection, (Vec<i64>, Vec<&Wanted>)>::new();
        for wanted in wanted {
            match *wanted.factor {
                Shared::Dealt(ref factor) => {
                    let operand = given.operand(factor, Sharing::Additive(wanted.ring));
                    origins
                        .by_factor
                        .insert(wanted.number, Origin::Dealt(operand));
                }
                Shared::Result(result) => origins.take_result(wanted, result),
                Shared::AllOf(ref bits) => origins.add_joint(all_of(bits), &[wanted]),
                Shared::Gated { site, gate, field } => {
                    let key = gate.map_or(Selection::KEY_OF_NO_GATE, |gate| gate.key);
                    let gate = gate.map(|Gate { field, .. }| field);
                    let (keys, results) = selections
                        .entry(Selection { site, gate, field })
                        .or_default();
                    keys.push(key.into());
                    results.push(wanted);
                }
            }
        }
        for (selection, (keys, results)) in selections {
            origins.add_joint(selection.joint(table, keys), &results);
        }
        origins
    }

    /// `results` has what each of its results is.
    fn add_joint(&mut self, joint: Joint, results: &[&Wanted]) {
        self.joints.push(joint);
        for wanted in results {
            self.take_result(wanted, self.results);
            self.results += 1;
        }
    }

    fn take_result(&mut self, wanted: &Wanted, result: usize) {
        self.by_factor
            .insert(wanted.number, Origin::Joint { result });
        self.rings.insert(result, wanted.ring);
    }
}

/// All the bits are set if they add up to their number.
fn all_of(bits: &[SiteFactor]) -> Joint {
    let count = bits.len() as i64;
    Joint {
        terms: bits.to_vec(),
        function: Function::Within(vec![[count, count + 1]]),
    }
}
