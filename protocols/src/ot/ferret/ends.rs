//! Transfers by their places. A direction's random transfers come first, and then those for chosen bits.
//!
//! For a chosen bit c the receiver sends d = c ⊕ r, where r is the transfer's random choice. It keeps its label
//! t = q ⊕ r·Δ, and the sender moves to q ⊕ d·Δ. A request is these bits after a nonce, which keys the batch's hash.

use super::layout::{Layout, Positions};
use super::sequence::Sequence;
use crate::bits::{BitReader, BitWriter, bit};
use crate::block::Block;
use crate::io::{Blobs, Reader};
use crate::ot::source::{Direction, Labels, Places, Receiver, Request, Sender, Stock};
use crate::random::Random;
use crate::{Error, Result};

pub fn request_bytes(count: usize) -> usize {
    Block::BYTES + count.div_ceil(8)
}

pub fn layout(direction: Direction) -> Layout {
    Layout::new(direction.random.saturating_add(direction.chosen))
}

/// `Secret` is Δ at the sender, and nothing at the receiver.
pub struct End<Secret> {
    secret: Secret,
    sequence: Sequence,
    random: Positions,
    chosen: Positions,
}

impl<Secret> End<Secret> {
    pub fn new(secret: Secret, sequence: Sequence, direction: Direction) -> End<Secret> {
        let for_use = layout(direction).for_use();
        let first_chosen = for_use.start + direction.random;
        End {
            secret,
            sequence,
            random: for_use.start..first_chosen,
            chosen: first_chosen..for_use.end,
        }
    }
}

fn within(kind: &Positions, places: Places) -> Result<Positions> {
    if places.end > kind.len() {
        return Err(Error::State("a transfer was not set up"));
    }
    Ok(kind.start + places.start..kind.start + places.end)
}

impl<Secret: Send + Sync> Stock for End<Secret> {
    fn nonce(&self) -> Block {
        self.sequence.nonce()
    }

    fn fill_random_labels(
        &self,
        blobs: &mut dyn Blobs,
        first_place: usize,
        labels: &mut [Block],
    ) -> Result<()> {
        let positions = within(&self.random, first_place..first_place + labels.len())?;
        self.sequence.fill_labels(blobs, positions.start, labels)
    }
}

impl Receiver for End<()> {
    fn request(
        &self,
        blobs: &mut dyn Blobs,
        random: &mut Random,
        places: Places,
        choices: &[u8],
    ) -> Result<Request> {
        let nonce = Block::from_bytes(&random.array());
        let masks = self
            .sequence
            .choices(blobs, within(&self.chosen, places)?)?;
        let mut choices = BitReader::new(choices);
        let mut flips = BitWriter::default();
        for masks in masks.chunks(u64::BITS as usize) {
            let packed = masks
                .iter()
                .rfold(0, |word, &mask| word << 1 | u64::from(mask));
            flips.push(choices.take(masks.len()) ^ packed, masks.len());
        }
        let bytes = [&nonce.to_bytes()[..], &flips.finish()].concat();
        Ok(Request { nonce, bytes })
    }

    fn labels(&self, blobs: &mut dyn Blobs, places: Places, _: Block) -> Result<Vec<Block>> {
        self.sequence.labels(blobs, within(&self.chosen, places)?)
    }
}

impl Sender for End<Block> {
    fn delta(&self) -> Block {
        self.secret
    }

    fn labels(&self, blobs: &mut dyn Blobs, places: Places, request: &[u8]) -> Result<Labels> {
        let mut reader = Reader::new(request);
        let nonce = reader.value()?;
        let flips = reader.bytes(places.len().div_ceil(8))?;
        reader.finish()?;
        let mut labels = self.sequence.labels(blobs, within(&self.chosen, places)?)?;
        for (at, label) in labels.iter_mut().enumerate() {
            *label ^= self.delta().times(bit(flips, at));
        }
        Ok(Labels { nonce, labels })
    }
}
