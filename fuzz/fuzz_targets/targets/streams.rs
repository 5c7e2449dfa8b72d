//! Up to three sites in one process, whose streams a faulty peer changes.

use std::fmt::Debug;
use std::ops::Range;

use weft_protocols::Site;
use weft_protocols::io::{Io, Resumable, Runner};

#[path = "../../../protocols/tests/support/mod.rs"]
mod support;

pub use support::{Memory, secret};

pub const SITES: usize = 3;
/// More than any honest run here takes.
pub const ROUNDS: usize = 150;
pub const FRAME: usize = 1 << 20;
const MAX_EDITED_BYTES: u8 = 64;

/// A change to some bytes of one stream.
pub struct Edit {
    pub stream: usize,
    places: Range<usize>,
    /// XORed into them. Zero clears them.
    mask: u8,
}

impl Edit {
    /// Each is a byte for the stream, `place_bytes` for the first place from the lowest, one for the length, and the
    /// mask.
    pub fn all(bytes: &[u8], place_bytes: usize) -> Vec<Edit> {
        let edit = |bytes: &[u8]| {
            let [stream, ref place @ .., length, mask] = *bytes else {
                return None;
            };
            let digits = place.iter().rev();
            let start = digits.fold(0, |high, &low| high << u8::BITS | usize::from(low));
            Some(Edit {
                stream: stream.into(),
                places: start..start + 1 + usize::from(length % MAX_EDITED_BYTES),
                mask,
            })
        };
        bytes
            .chunks_exact(place_bytes + 3)
            .filter_map(edit)
            .collect()
    }

    /// To a whole message, which is not empty. A place past its end wraps around.
    pub fn apply_within(&self, message: &mut [u8]) {
        let start = self.places.start;
        self.apply(message, start - start % message.len());
    }

    /// `bytes` start at `offset` in the stream.
    fn apply(&self, bytes: &mut [u8], offset: usize) {
        let places = self.places.clone();
        for place in places.filter_map(|place| place.checked_sub(offset)) {
            if let Some(byte) = bytes.get_mut(place) {
                *byte = if self.mask == 0 { 0 } else { *byte ^ self.mask };
            }
        }
    }
}

struct Participant<T> {
    runner: Runner,
    blobs: Memory,
    result: Option<weft_protocols::Result<T>>,
}

impl<T> Participant<T> {
    /// Returns what it has for each peer.
    fn take_turn(
        &mut self,
        me: Site,
        protocol: impl Fn(&mut Io) -> Resumable<T>,
    ) -> Vec<(Site, Vec<u8>)> {
        if self.result.is_none() && self.runner.is_ready() {
            let secret = support::secret(0, me);
            let outcome = self.runner.advance(&mut self.blobs, &secret, protocol);
            self.result = outcome.transpose();
        }
        let peers = self.runner.peers().into_iter();
        peers
            .map(|to| (to, self.runner.take(&mut self.blobs, to).unwrap()))
            .collect()
    }
}

/// Whether every site got its result. Without edits they must.
pub fn all_finish<T: Debug, const N: usize>(
    blobs: [Memory; N],
    edits: &[Edit],
    protocol: impl Fn(&mut Io) -> Resumable<T>,
) -> bool {
    let participant = |(me, blobs)| Participant {
        runner: Runner::new(me, N, FRAME),
        blobs,
        result: None,
    };
    let mut all = Vec::from_iter(blobs.into_iter().enumerate().map(participant));
    let mut sent = [0; SITES * SITES];
    for me in (0..N).cycle().take(N * ROUNDS) {
        for (to, mut bytes) in all[me].take_turn(me, &protocol) {
            let stream = SITES * me + to;
            for edit in edits
                .iter()
                .filter(|edit| edit.stream % (SITES * SITES) == stream)
            {
                edit.apply(&mut bytes, sent[stream]);
            }
            sent[stream] += bytes.len();
            let Participant { runner, blobs, .. } = &mut all[to];
            runner.deliver(blobs, me, &bytes).unwrap();
        }
    }
    let results = Vec::from_iter(all.into_iter().map(|site| site.result));
    let finished = results.iter().all(|result| matches!(result, Some(Ok(_))));
    assert!(finished || !edits.is_empty(), "{results:?}");
    finished
}
