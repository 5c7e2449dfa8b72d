//! How numbers that a further site has added up by itself reach the pair.
//!
//! The garbler gets a seed, whose expansion is its share. The evaluator gets each number less that, in 8 bytes.

use weft_circuits::Party;

use crate::io::{Flow, Io, Message, Resumable, Step};
use crate::random::{Seed, expand};
use crate::{EVALUATOR, GARBLER, Result, Site};

/// A further site, and how many numbers it deals.
pub type Dealer = (Site, usize);

pub fn flows((site, count): Dealer) -> [Flow; 2] {
    [
        Flow::new(site, GARBLER, Seed::length(())),
        Flow::new(site, EVALUATOR, Vec::<u64>::length(count)),
    ]
}

pub fn deal(step: &mut Step, numbers: &[u64]) -> Result<()> {
    let seed: Seed = step.random.array();
    let masks = garblers_shares(&seed, numbers.len());
    let masked = numbers.iter().zip(masks);
    let masked = masked.map(|(number, mask)| number.wrapping_sub(mask));
    step.send(GARBLER, &seed)?;
    step.send(EVALUATOR, &Vec::from_iter(masked))
}

/// Gives `keep` this party's shares of each dealer's numbers.
pub fn accept(
    io: &mut Io,
    me: Party,
    dealers: &[Dealer],
    keep: impl FnOnce(&mut Step, Vec<Vec<u64>>) -> Result<()>,
) -> Resumable<()> {
    if me == Party::Evaluator {
        return io.gather("accept subtotals", dealers, keep);
    }
    let from = Vec::from_iter(dealers.iter().map(|&(site, _)| (site, ())));
    io.gather("accept subtotals", &from, |step, seeds: Vec<Seed>| {
        let each = seeds.iter().zip(dealers);
        let shares = each.map(|(seed, &(_, count))| garblers_shares(seed, count));
        keep(step, shares.collect())
    })
}

fn garblers_shares(seed: &Seed, count: usize) -> Vec<u64> {
    bytemuck::pod_collect_to_vec(&expand(seed, &[], size_of::<u64>() * count))
}
