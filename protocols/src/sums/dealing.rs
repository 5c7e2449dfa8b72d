//! How a further site's factors reach the pair when all work on the same slots: it deals shares of them.
//!
//! The garbler gets a seed, whose expansion is its share. The evaluator gets each value masked by that. Neither alone
//! learns anything, and the further site receives nothing.

use weft_circuits::Party;

use super::contributions::Contributions;
use super::operands::Operands;
use super::packing::bytes_holding;
use super::rows::Rows;
use crate::io::{Flow, Io, Message, Resumable, Traffic};
use crate::random::{Seed, expand_part};
use crate::{EVALUATOR, GARBLER, Site};

pub fn traffic(given: &Contributions) -> Traffic {
    let flows = |site: Site| {
        let masked = given.sites[site].bytes(given.extent.slots());
        [
            Flow::new(site, GARBLER, Seed::length(())),
            Flow::new(site, EVALUATOR, masked),
        ]
    };
    let mut traffic = Traffic::default();
    traffic.phase(given.givers().into_iter().flat_map(flows));
    traffic
}

/// A further site's part.
pub fn deal(io: &mut Io, given: &Contributions, rows: &Rows) -> Resumable<()> {
    if !given.givers().contains(&io.me()) {
        return Ok(());
    }
    let own = &given.sites[io.me()];
    let seed: Seed = io.step("deal seed", |step| {
        let seed = step.random.array();
        step.send(GARBLER, &seed)?;
        Ok(seed)
    })?;
    io.for_each("deal", given.chunks(rows.count).iter(), |io, slots| {
        io.step("send", |step| {
            let masks = expand_part(&seed, &[], bytes_holding(own.bits(), &slots));
            let values = rows.read(step.blobs, slots)?;
            step.send(EVALUATOR, &own.masked(&values, rows.length, &masks))
        })
    })
}

/// A party's.
pub fn accept(io: &mut Io, operands: &Operands) -> Resumable<()> {
    let dealers = operands.given.givers();
    match operands.me {
        _ if dealers.is_empty() => Ok(()),
        Party::Garbler => accept_seeds(io, operands, &dealers),
        Party::Evaluator => accept_masked(io, operands, &dealers),
    }
}

fn accept_seeds(io: &mut Io, operands: &Operands, dealers: &[Site]) -> Resumable<()> {
    let from = Vec::from_iter(dealers.iter().map(|&site| (site, ())));
    io.gather("accept seeds", &from, |step, seeds: Vec<Seed>| {
        let mut seeds = dealers.iter().zip(seeds);
        seeds.try_for_each(|(&site, seed)| operands.seed_from(site).write(step.blobs, 0, &[seed]))
    })
}

fn accept_masked(io: &mut Io, operands: &Operands, dealers: &[Site]) -> Resumable<()> {
    let given = operands.given;
    let chunks = given.chunks(given.extent.slots());
    io.for_each("accept", chunks.iter(), |io, slots| {
        let bytes = |site: Site, slots: usize| given.sites[site].bytes(slots);
        let from = Vec::from_iter(dealers.iter().map(|&site| (site, bytes(site, slots.len()))));
        io.gather("store", &from, |step, masked: Vec<Vec<u8>>| {
            dealers.iter().zip(masked).try_for_each(|(&site, masked)| {
                let shares = operands.shares_from(site);
                shares.write(step.blobs, bytes(site, slots.start), &masked)
            })
        })
    })
}
