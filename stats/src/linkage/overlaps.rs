//! How many patients each two holders have in common: counted on shares, with noise that nobody knows. A linked group is
//! also paired with itself, for the patients who are at several of its sites.

use num_rational::BigRational;
use serde::{Deserialize, Serialize};
use weft_circuits::Format;
use weft_circuits::noise::Noise;
use weft_privacy::budget::Budget;
use weft_privacy::decimal::Decimal;
use weft_privacy::pure;
use weft_privacy::sensitivity::{CellChange, Sensitivity};
use weft_protocols::Site;
use weft_protocols::machine::Draws;
use weft_protocols::sums::{
    Anchor, Factor, Gate, JointList, Legs, Product, SiteFactor, Spread, Table, Venue,
};

use super::alignment::Alignment;
use crate::charter::{Charter, Group};
use crate::error::Result;
use crate::holders::Holders;
use crate::indices::pairs;
use crate::query::{
    Disclosure, Extent, Kind, NoiseCompiler, Noising, NoisyBatch, NoisyPass, Query, Samplers, Sum,
};

/// An overlap is missing if it is under this many standard deviations of its noise,
const MISSING_BELOW_DEVIATIONS: f64 = 4.0;
/// unless that many are over this share of the smaller capacity, when a real overlap could not be told from none.
const RESOLUTION: f64 = 0.1;

#[derive(Serialize, Deserialize)]
pub struct Overlaps {
    /// By their numbers in the pooled charter, in the order of the counts.
    pub pairs: Vec<[Site; 2]>,
    noise: Noise,
    /// Each site's row is one field: 1 in the slot of a patient that it has.
    pub sums: Legs,
    pub draws: Draws,
    pub noising: Noising,
}

/// What is counted, before it has any noise.
struct Counts {
    pairs: Vec<[Site; 2]>,
    /// For each pair, the bits whose product is added up.
    factors: Vec<Vec<Factor>>,
    joints: JointList,
    /// Those of the table that have the one field.
    givers: Vec<Site>,
    spread: Spread,
    /// Whether a patient counts once for each two sites that have them, one from each holder.
    counts_copies: bool,
}

/// A factor with no fields is 1 if its gate has the key, and 0 for any other value.
fn has_patient(site: Site) -> SiteFactor {
    SiteFactor::indicator(site, Some(Gate { field: 0, key: 1 }))
}

impl Counts {
    /// The table has every site. A patient has one slot in it, so they add at most 1 to each count.
    fn in_common_table(holders: &Holders, slots: usize) -> Counts {
        let all = holders.all();
        let of_two = pairs(all.len()).map(|places| places.map(|at| all[at]));
        let linked = all.iter().filter(|&&it| holders.is_linked(it));
        let pairs = Vec::from_iter(of_two.chain(linked.map(|&it| [it, it])));

        let mut joints = JointList::default();
        let mut at_least = |least: i64, holder: Site| match holders.sites_of(holder) {
            &[site] => Factor::Site(has_patient(site)),
            sites => {
                let count =
                    joints.sum_of_sites(&Vec::from_iter(sites.iter().copied().map(has_patient)));
                let is_enough = joints.within(count, [least, sites.len() as i64 + 1]);
                Factor::joint(joints.joints(), is_enough)
            }
        };
        let factors = |&[a, b]: &[Site; 2]| {
            let mut factors = match a == b {
                true => vec![at_least(2, a)],
                false => vec![at_least(1, a), at_least(1, b)],
            };
            // A product needs a factor from some site.
            if !factors.iter().any(|it| matches!(it, Factor::Site(_))) {
                factors.push(Factor::Site(SiteFactor::indicator(0, None)));
            }
            factors
        };
        Counts {
            factors: pairs.iter().map(factors).collect(),
            pairs,
            joints,
            givers: (0..holders.capacities.len()).collect(),
            spread: Spread::of_sites(&holders.capacities, slots),
            counts_copies: false,
        }
    }

    /// The table has the holders, and each leg a site of each of the two.
    fn apart(holders: &Holders, pair: [Site; 2]) -> Result<Counts> {
        Ok(Counts {
            pairs: vec![pair],
            factors: vec![pair.map(has_patient).map(Factor::Site).into()],
            joints: JointList::default(),
            givers: pair.into(),
            spread: holders.spread(&pair, |_| true, Venue::Between)?,
            counts_copies: true,
        })
    }

    /// A patient may be in every count.
    fn query(&self, charter: &Charter) -> Query {
        let names = charter.site_names();
        let copies = |holder: Site| match self.counts_copies {
            true => charter.group(names[holder]).map_or(1, Group::copies),
            false => 1,
        };
        let of_one = Sensitivity::of_table(Kind::Counts.contribution(), CellChange::default());
        let sensitivity = self
            .pairs
            .iter()
            .map(|&[a, b]| of_one.times(copies(a) * copies(b)));
        let count = |factors: &Vec<Factor>| {
            vec![Product {
                times: 1,
                factors: factors.clone(),
            }]
        };
        Query::new(
            Kind::Counts,
            self.factors.iter().map(count).collect(),
            sensitivity.sum(),
        )
    }

    /// The legs have their own numbers of slots. A site is an anchor if it is in every count.
    fn table(&self) -> Table {
        let sites = 0..=self.givers.last().copied().unwrap_or_default();
        let fields = |site| Vec::from_iter(self.givers.contains(&site).then_some(Format::BIT));
        let is_anchor = |site: &Site| {
            let factor = Factor::Site(has_patient(*site));
            self.factors.iter().all(|factors| factors.contains(&factor))
        };
        let anchors = sites.clone().filter(is_anchor);
        Table {
            slots: 0,
            fields: sites.map(fields).collect(),
            anchors: anchors.map(|site| Anchor { site, slots: 0 }).collect(),
        }
    }
}

impl Overlaps {
    /// Together they are `epsilon`-private, with δ = 0. `charter` is pooled.
    pub(super) fn new(
        charter: &Charter,
        holders: &Holders,
        alignment: &Alignment,
        epsilon: &BigRational,
    ) -> Result<Overlaps> {
        let counts = match *alignment {
            Alignment::Common(ref linkage) => Counts::in_common_table(holders, linkage.slots()),
            Alignment::Apart { holders: pair, .. } => Counts::apart(holders, pair)?,
        };
        let query = counts.query(charter).with_budget(&Budget::laplace(epsilon));
        let mut samplers = Samplers::new(counts.pairs.len(), pure::DISTANCE_BITS);

        // Each count has its own range, so each is a batch.
        let names = charter.site_names();
        let batch = |(pair, sum): (&[Site; 2], &Sum)| {
            let of_pair = pair.map(|holder| names[holder]);
            let extent = Extent {
                contribution: query.contribution(),
                patients: charter.most_in_common(&of_pair),
                counted: charter.most_counted_in_common(&of_pair),
                subtracted: 0,
            };
            Ok(NoisyBatch {
                extent,
                sums: vec![sum.clone()],
                source: samplers.source(query.noise(), &extent.exact_range())?,
                disclosure: Disclosure::PLAIN,
            })
        };
        let batches = counts.pairs.iter().zip(query.sums()).map(batch);
        let pass = NoisyPass {
            table: counts.table(),
            joints: counts.joints.joints().to_vec(),
            batches: batches.collect::<Result<_>>()?,
        };
        let mut compiler = NoiseCompiler::default();
        let compiled = compiler.add(vec![pass], &[], &counts.spread)?.remove(0);
        Ok(Overlaps {
            pairs: counts.pairs,
            noise: query.noise().clone(),
            sums: compiled.sums,
            draws: compiler.finish(),
            noising: compiled.noising,
        })
    }

    pub fn scale(&self) -> Decimal {
        Decimal::from_exact(self.noise.parameter().clone())
    }

    /// Whether a count with noise of this scale is good evidence that two sites, the smaller of this capacity, share
    /// next to nobody.
    pub fn is_missing(count: i64, scale: &Decimal, capacity: usize) -> bool {
        // Of the discrete Laplace distribution. The count is public by now, so a float decides nothing private.
        let deviation = std::f64::consts::FRAC_1_SQRT_2 / libm::sinh(0.5 / scale.to_f64());
        let threshold = MISSING_BELOW_DEVIATIONS * deviation;
        (count as f64) < threshold && threshold < RESOLUTION * capacity as f64
    }
}
