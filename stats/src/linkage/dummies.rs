//! How many dummy ids hide the one histogram that a linkage of three or more sites shows.

use num_bigint::BigInt;
use num_rational::BigRational;
use weft_circuits::noise::{Noise, Sampler, ratio};
use weft_privacy::budget::Budget;
use weft_privacy::sensitivity::{CellChange, Contribution, Sensitivity};
use weft_protocols::bits::bit;
use weft_protocols::random::{Seed, expand};
use weft_protocols::sets::link::Linkage;

use crate::charter::Charter;
use crate::error::{Result, require};

/// Of a linkage of three or more sites: their capacities and the dummies. One site shuffles 64 bytes a slot in memory,
/// which stays under 2 GB.
pub const MAX_POOLED_SLOTS: usize = 26_000_000;

/// The number of dummies of each multiplicity is `centre` plus discrete Laplace noise cut at ±`centre`. Two sites
/// need none.
pub struct Dummies {
    noise: Noise,
    distance_bits: usize,
    centre: usize,
    capacities: Vec<usize>,
}

impl Dummies {
    /// They make the histogram (`epsilon`, 9δ/16)-private, where `epsilon` is at most the charter's `link_epsilon`.
    pub fn new(charter: &Charter, epsilon: &BigRational) -> Result<Dummies> {
        let capacities = charter.capacities();
        // One patient can leave one multiplicity and join another.
        let change = CellChange {
            moves: true,
            changes_value: false,
        };
        let sensitivity = Sensitivity::of_table(Contribution::COUNT, change);
        let noise = Budget::laplace(epsilon).noise(sensitivity);
        if !Linkage::shows_histogram(capacities.len()) {
            return Ok(Dummies {
                noise,
                distance_bits: 0,
                centre: 0,
                capacities,
            });
        }
        let guarantee = charter.link_guarantee();
        require!(
            guarantee.delta > BigRational::default(),
            NotAllowed,
            "a linkage of three or more sites needs a `delta` above 0 in the charter"
        );
        // Each of four counts is cut with probability below 2·2^-bits, and the sampler is off by 2^-bits. A distance of
        // 2^-bits costs δ/16. Twice as many counts take a bit more.
        let fours = (capacities.len() - 1).div_ceil(4);
        let distance_bits = guarantee.distance_bits() + fours.next_power_of_two().ilog2() as usize;
        let above_ln_2 = ratio(6932, 10_000);
        let reach = noise.parameter() * above_ln_2 * BigInt::from(distance_bits);
        Ok(Dummies {
            noise,
            distance_bits,
            centre: reach.ceil().to_integer().try_into().unwrap_or(usize::MAX),
            capacities,
        })
    }

    pub fn linkage(&self) -> Linkage {
        Linkage {
            capacities: self.capacities.clone(),
            most_dummies: 2 * self.centre,
        }
    }

    pub fn check_size(&self) -> Result<()> {
        let slots = self.linkage().slots();
        require!(
            slots <= MAX_POOLED_SLOTS || !Linkage::shows_histogram(self.capacities.len()),
            TooLarge,
            "a linkage of three or more sites has at most {MAX_POOLED_SLOTS} slots, and these sites' capacities and \
             dummies need {slots}; lower a `capacity`, or give a study fewer `sites`"
        );
        Ok(())
    }

    /// For multiplicities 2, 3, …. The same key gives the same counts, so retries can't average them away.
    pub fn draw(&self, key: &Seed) -> Result<Vec<usize>> {
        let counts = self.capacities.len() - 1;
        let random_bits = |bits: usize| {
            let bytes = expand(key, &[], bits.div_ceil(8));
            (0..bits).map(|index| bit(&bytes, index)).collect()
        };
        let sampler = Sampler::new(&self.noise, counts, self.distance_bits)?;
        let draws = sampler.draw_alone(counts, random_bits);
        let cut = |draw: BigInt| {
            let count = usize::try_from(draw + self.centre).unwrap_or(0);
            count.min(2 * self.centre)
        };
        Ok(draws.into_iter().map(cut).collect())
    }
}
