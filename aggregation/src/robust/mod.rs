//! Robust sums, which the compute pair works out on shares. Nobody sees an update, or whose was left out.
//!
//! One site takes the server's shares too, so that the two hold each update between them. `assembly` turns those
//! shares into inputs of the share machine, `trimmed` and `krum` are its programs, and both sites' noise is added
//! before the result is opened.

mod assembly;
mod krum;
mod trimmed;

use serde::{Deserialize, Serialize};
use weft_circuits::Range;
use weft_protocols::io::{Blobs, Io, Resumable, Scope};
use weft_protocols::machine::{Machine, Pin, Program, Recipients};
use weft_protocols::random::Seed;
use weft_protocols::ring::Ring;
use weft_protocols::{Error, PAIR, Result, Site};

use self::assembly::Assembly;
use crate::ball::Ball;
use crate::noise::Dealer;
use crate::sum::Sum;

/// Each withstands so many faulty clients.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// In each coordinate it leaves out that many of the least values, and of the greatest.
    TrimmedMean(usize),
    /// It leaves out that many updates, whose nearest others are furthest away.
    MultiKrum(usize),
}

impl Rule {
    pub fn least_clients(self) -> usize {
        match self {
            Rule::TrimmedMean(faulty) => 2 * faulty + 1,
            Rule::MultiKrum(faulty) => 2 * faulty + 3,
        }
    }

    /// Of updates that have this length.
    pub fn most_clients(self, length: usize) -> usize {
        match self {
            Rule::TrimmedMean(_) => trimmed::MAX_VALUES / length,
            Rule::MultiKrum(_) => krum::MAX_CLIENTS.min(krum::MAX_VALUES / length),
        }
    }

    /// How many values each coordinate of the result is the sum of.
    pub fn kept(self, clients: usize) -> usize {
        match self {
            Rule::TrimmedMean(faulty) => clients - 2 * faulty,
            Rule::MultiKrum(faulty) => clients - faulty,
        }
    }

    /// How far the result can move when one update becomes zero, in radii.
    ///
    /// A coordinate's sorted values then all move the same way, and together by as much as the one value did. Krum's
    /// choice may change altogether, which exchanges at most `faulty` updates for others.
    pub fn sensitivity(self) -> u64 {
        match self {
            Rule::TrimmedMean(_) => 1,
            Rule::MultiKrum(faulty) => 2 * faulty as u64 + 1,
        }
    }
}

/// What one site puts in.
pub struct Inputs<'a> {
    pub site: Site,
    pub ball: &'a Ball,
    /// Its share of each update, which must have been proved to be in the ball.
    pub shares: &'a [Sum],
    /// Both sites have it, and no client could know it before it uploaded.
    pub challenge: &'a Seed,
    /// With the seed of this site's draws.
    pub noise: Option<(&'a Dealer, &'a Seed)>,
}

/// A program whose inputs have been stored.
#[derive(Serialize, Deserialize)]
pub struct RobustSum(Program);

impl RobustSum {
    /// The number of shares must be one that the rule takes.
    pub fn prepare(rule: Rule, inputs: &Inputs, blobs: &mut dyn Blobs) -> Result<RobustSum> {
        let ball = inputs.ball;
        let mut assembly = Assembly::new(inputs.site, ball.field, ring(ball));
        let mut sum = match rule {
            Rule::TrimmedMean(faulty) => trimmed::sum(&mut assembly, inputs, faulty),
            Rule::MultiKrum(faulty) => krum::sum(&mut assembly, inputs, faulty),
        };
        if let Some((dealer, seed)) = inputs.noise {
            let range = dealer.range.plus(&dealer.range);
            let noise = assembly.shared(dealer.draw(seed, 0, ball.length), range);
            sum = assembly.compiler.add(&sum, &noise);
        }
        let outputs = vec![(sum, Recipients::Sites(PAIR.into()))];
        let program = assembly.compiler.finish(outputs, Pin::Quickest);
        let robust =
            RobustSum(program.map_err(|_| Error::State("a robust rule has too many gates"))?);
        for (vector, values) in assembly.given {
            let mut residues = Vec::new();
            let ring = robust.0.ring(vector);
            for value in values {
                ring.push_small(value.into(), &mut residues);
            }
            robust.machine().store(blobs, vector, &residues)?;
        }
        Ok(robust)
    }

    /// That this site sends and receives.
    pub fn bytes(&self, site: Site) -> u64 {
        self.0.session_traffic(PAIR.len()).moved_by(site)
    }

    pub fn run(&self, io: &mut Io) -> Resumable<()> {
        let transfers = self.0.set_up_transfers(io)?;
        // It draws no noise of its own, and checks no bound.
        self.machine()
            .run(io, transfers, &Seed::default())
            .map(drop)
    }

    /// After [`RobustSum::run`]: the noisy sum, which is the same at both sites.
    pub fn result(&self, ball: &Ball, site: Site, blobs: &mut dyn Blobs) -> Result<Sum> {
        let residues = self.machine().output(blobs, site, 0)?.unwrap_or_default();
        let modulus = i128::from(ball.field.modulus());
        let words = self.0.outputs()[0].ring.signed_words::<u128>(&residues);
        let integers = Vec::from_iter(words.map(|word| (word.cast_signed() % modulus) as i64));
        Ok(Sum::of_integers(*ball, &integers))
    }

    fn machine(&self) -> Machine<'_> {
        Machine::new(&self.0, Scope::new("robust"))
    }
}

/// It holds Krum's scores, and any sum with its noise. Each step works in the narrowest ring that serves.
fn ring(ball: &Ball) -> Ring {
    let of_scores = Range::symmetric(krum::largest_key(ball)).signed_bits() + 1;
    Ring::new(of_scores.max(ball.field.bits() as usize + u8::BITS as usize))
}
