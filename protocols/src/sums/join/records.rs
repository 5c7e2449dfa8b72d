//! A site's *record* for a slot is what it gives there, XORed with some bits of the slot's pad.
//!
//! The anchor's share is the record plus its share of the pad, and its peer's is the other share of the pad.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use weft_circuits::Party;

use super::pads::{PadBits, PadStore};
use crate::bits::{BitReader, BitWriter};
use crate::io::{Blob, Blobs, Flow, Io, Resumable, Traffic};
use crate::sums::contributions::Contributions;
use crate::sums::operands::Operands;
use crate::sums::packing::bytes_holding;
use crate::sums::rows::Rows;
use crate::{Error, Result, Site};

/// Those of some contributions.
#[derive(Debug, Serialize, Deserialize)]
pub struct Records {
    anchor: Party,
    /// By site.
    pad_bits: Vec<Range<usize>>,
}

impl Records {
    pub fn plan(anchor: Party, given: &Contributions, pad_bits: &mut PadBits) -> Records {
        let sites = given.sites.iter().enumerate();
        Records {
            anchor,
            pad_bits: sites
                .map(|(site, it)| pad_bits.take(site, it.bits()))
                .collect(),
        }
    }

    pub fn traffic(&self, given: &Contributions) -> Traffic {
        let flow = |site: Site| {
            let bytes = given.sites[site].bytes(given.extent.rows_at(site));
            Flow::new(site, self.anchor.index(), bytes)
        };
        let mut traffic = Traffic::default();
        traffic.phase(given.givers().into_iter().map(flow));
        traffic
    }

    /// The part of any site that gives something.
    pub fn send(
        &self,
        io: &mut Io,
        given: &Contributions,
        rows: &Rows,
        pads: &PadStore,
    ) -> Resumable<()> {
        let me = io.me();
        if !given.givers().contains(&me) {
            return Ok(());
        }
        io.for_each("records", given.chunks(rows.count).iter(), |io, slots| {
            io.step("send", |step| {
                let pads = pads.own(step.blobs, me, &self.pad_bits[me], slots.clone())?;
                let values = rows.read(step.blobs, slots)?;
                let records = given.sites[me].masked(&values, rows.length, &pads);
                step.send(self.anchor.index(), &records)
            })
        })
    }

    /// A party's, after it has sent its own. `slots` are the anchor's.
    pub fn accept(
        &self,
        io: &mut Io,
        operands: &Operands,
        pads: &PadStore,
        slots: &Blob<u32>,
    ) -> Resumable<()> {
        let given = operands.given;
        let is_anchor = operands.me == self.anchor;
        io.for_each("accept", given.givers(), |io, site| {
            let received = Received {
                given,
                site,
                records: io.scope().blob("records"),
            };
            if is_anchor {
                received.store(io)?;
            }
            io.step("share", |step| {
                let count = given.extent.slots();
                let mut shares = pads.shares(step.blobs, site, &self.pad_bits[site], count)?;
                if is_anchor {
                    let slots = slots.read(step.blobs, 0..count)?;
                    for (share, byte) in shares.iter_mut().zip(received.pick(step.blobs, &slots)?) {
                        *share ^= byte;
                    }
                }
                operands.shares_from(site).write(step.blobs, 0, &shares)
            })
        })
    }
}

/// One site's records, at the anchor.
struct Received<'a> {
    given: &'a Contributions,
    site: Site,
    records: Blob<u8>,
}

impl Received<'_> {
    fn chunks(&self) -> impl Iterator<Item = Range<usize>> {
        let table_slots = self.given.extent.rows_at(self.site);
        self.given.chunks(table_slots).iter()
    }

    fn bits(&self) -> usize {
        self.given.sites[self.site].bits()
    }

    /// It picks none as they come, or a turn's work would show how many of its slots are there.
    fn store(&self, io: &mut Io) -> Resumable<()> {
        io.for_each("records", self.chunks(), |io, slots| {
            let bytes = bytes_holding(self.bits(), &slots);
            io.receive("store", self.site, bytes.len(), |step, records: Vec<u8>| {
                self.records.write(step.blobs, bytes.start, &records)
            })
        })
    }

    /// The records of `slots`, packed in that order.
    fn pick(&self, blobs: &mut dyn Blobs, slots: &[u32]) -> Result<Vec<u8>> {
        let bits = self.bits();
        let mut wanted = Vec::from_iter(slots.iter().map(|&slot| slot as usize).zip(0..));
        wanted.sort_unstable();
        let mut wanted = wanted.into_iter().peekable();

        // They are found in the order of their slots.
        let mut found = BitWriter::default();
        let mut places = vec![0; slots.len()];
        let mut count = 0;
        for chunk in self.chunks() {
            let records = self.records.read(blobs, bytes_holding(bits, &chunk))?;
            while let Some((slot, row)) = wanted.next_if(|&(slot, _)| slot < chunk.end) {
                found.copy(
                    &mut BitReader::at(&records, (slot - chunk.start) * bits),
                    bits,
                );
                places[row] = count;
                count += 1;
            }
        }
        if wanted.peek().is_some() {
            return Err(Error::State("a slot is beyond the table"));
        }

        let found = found.finish();
        let mut picked = BitWriter::default();
        for place in places {
            picked.copy(&mut BitReader::at(&found, place * bits), bits);
        }
        Ok(picked.finish())
    }
}
