//! Random transfers as a choice between two pads. The small site gets the one that it asks for, and the large site both.

use std::ops::Range;

use crate::Result;
use crate::bits::{BitWriter, bit};
use crate::block::Block;
use crate::io::Blobs;
use crate::pair::{RandomTransfers, Received, Sent};

/// The two parties must name the same ranges of places, and each range for one purpose.
pub struct Choosing(pub RandomTransfers);

pub fn request_bytes(choices: usize) -> usize {
    choices.div_ceil(8)
}

impl Choosing {
    /// Each choice c, masked by its transfer's random choice r.
    pub fn request(
        &self,
        blobs: &mut dyn Blobs,
        places: Range<usize>,
        choices: impl Iterator<Item = bool>,
    ) -> Result<Vec<u8>> {
        let mut request = BitWriter::default();
        for (label, choice) in self.0.received(blobs, places)?.labels.iter().zip(choices) {
            request.push(u64::from(choice ^ label.colour()), 1);
        }
        Ok(request.finish())
    }

    /// The pad of each choice.
    pub fn chosen(&self, blobs: &mut dyn Blobs, places: Range<usize>) -> Result<Vec<u32>> {
        let Received { labels, mut hash } = self.0.received(blobs, places)?;
        let mut pads = vec![Block::default(); labels.len()];
        hash.held(&labels, &mut pads);
        Ok(pads.into_iter().map(low_word).collect())
    }

    /// The pads for a choice of 0, and those for a choice of 1.
    pub fn offered(
        &self,
        blobs: &mut dyn Blobs,
        places: Range<usize>,
        request: &[u8],
    ) -> Result<[Vec<u32>; 2]> {
        let Sent {
            mut labels,
            delta,
            mut hash,
        } = self.0.sent(blobs, places)?;
        for (at, label) in labels.iter_mut().enumerate() {
            *label ^= delta.times(bit(request, at));
        }
        let mut zero = vec![Block::default(); labels.len()];
        let mut one = zero.clone();
        hash.both(&labels, delta, &mut zero, &mut one);
        Ok([zero, one].map(|pads| pads.into_iter().map(low_word).collect()))
    }
}

fn low_word(pad: Block) -> u32 {
    pad.0[0] as u32
}
