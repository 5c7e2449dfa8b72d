//! Opens the slot of each occupied bin to the small site, and nothing of an empty one.
//!
//! An empty bin may hold a copy of a spare, which would show whether that spare's id found a match. So the large site
//! sends its share under a pad, which the small site gets by a transfer only if it says that the bin is occupied.

use std::ops::Range;

use super::bins::Bins;
use super::choice::{Choosing, request_bytes};
use super::packed::{pack, packed_bytes, unpack};
use super::sizes::{LARGE, RoundTrip, SMALL, Sizes, chosen_by_small};
use crate::Result;
use crate::io::{Blob, Blobs, Io, Resumable, Scope};
use crate::pair::{Demand, Transfers};
use crate::sets::cuckoo::EMPTY;

pub fn demand(sizes: Sizes) -> Demand {
    chosen_by_small(sizes.bins)
}

/// The requests go early, with the others. The answers go last of all.
pub fn bytes(sizes: Sizes) -> RoundTrip {
    let steps = sizes.bins_in_steps();
    RoundTrip {
        requests: steps.sum(request_bytes),
        answers: steps.sum(|count| packed_bytes(count, sizes.slot_bits())),
    }
}

pub struct Opening {
    sizes: Sizes,
    choosing: Choosing,
    /// The two sites have the same for an occupied bin.
    pads: Blob<u32>,
    /// This site's share of each bin's slot. At the small site it ends as the slot.
    pub shares: Blob<u32>,
}

impl Opening {
    pub fn new(scope: &Scope, sizes: Sizes, transfers: Transfers) -> Opening {
        Opening {
            sizes,
            choosing: Choosing(transfers.into_random()),
            pads: scope.blob("pads of slots"),
            shares: scope.blob("slots of bins"),
        }
    }

    /// At the small site.
    pub fn ask(&self, io: &mut Io, bins: &Bins) -> Resumable<()> {
        io.for_each(
            "ask for slots",
            self.sizes.bins_in_steps().iter(),
            |io, chunk| {
                io.step("send", |step| {
                    let pads = self.choosing.chosen(step.blobs, chunk.clone())?;
                    self.pads.write(step.blobs, chunk.start, &pads)?;
                    let occupants = bins.occupants.read(step.blobs, chunk.clone())?;
                    let are_occupied = occupants.into_iter().map(|occupant| occupant != EMPTY);
                    let request = self.choosing.request(step.blobs, chunk, are_occupied)?;
                    step.send(LARGE.index(), &request)
                })
            },
        )
    }

    /// At the large site.
    pub fn take_requests(&self, io: &mut Io) -> Resumable<()> {
        io.for_each(
            "pads of slots",
            self.sizes.bins_in_steps().iter(),
            |io, chunk| {
                let length = request_bytes(chunk.len());
                io.receive("keep", SMALL.index(), length, |step, request: Vec<u8>| {
                    let [_, if_occupied] =
                        self.choosing.offered(step.blobs, chunk.clone(), &request)?;
                    self.pads.write(step.blobs, chunk.start, &if_occupied)
                })
            },
        )
    }

    /// At the large site, once it has its shares.
    pub fn answer(&self, io: &mut Io) -> Resumable<()> {
        io.for_each("open", self.sizes.bins_in_steps().iter(), |io, chunk| {
            io.step("send", |step| {
                let padded = self.padded_shares(step.blobs, chunk)?;
                step.send(SMALL.index(), &pack(padded, self.sizes.slot_bits()))
            })
        })
    }

    /// At the small site, once it has its shares.
    pub fn finish(&self, io: &mut Io) -> Resumable<()> {
        let bits = self.sizes.slot_bits();
        io.for_each("open", self.sizes.bins_in_steps().iter(), |io, chunk| {
            let length = packed_bytes(chunk.len(), bits);
            io.receive("add", LARGE.index(), length, |step, answer: Vec<u8>| {
                let own = self.padded_shares(step.blobs, chunk.clone())?;
                let both = own.into_iter().zip(unpack(&answer, bits));
                let slots = Vec::from_iter(both.map(|(own, peers)| own ^ peers));
                self.shares.write(step.blobs, chunk.start, &slots)
            })
        })
    }

    fn padded_shares(&self, blobs: &mut dyn Blobs, bins: Range<usize>) -> Result<Vec<u32>> {
        let mask = (1 << self.sizes.slot_bits()) - 1;
        let pads = self.pads.read(blobs, bins.clone())?;
        let shares = self.shares.read(blobs, bins)?.into_iter().zip(pads);
        Ok(shares.map(|(share, pad)| share ^ (pad & mask)).collect())
    }
}
