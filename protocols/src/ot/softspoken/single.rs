//! A whole set-up for a single batch of random transfers, which silent OT starts from.
//!
//! The seeds serve that batch alone and are never stored, so there can be many: its groups are wide, and a transfer
//! costs 2 bytes.

use serde::{Deserialize, Serialize};

use super::extension::{ReceiverKeys, SenderKeys, request_bytes};
use super::opening;
use super::parameters::WIDE;
use super::tree::Trees;
use crate::Result;
use crate::block::Block;
use crate::io::{Blob, Blobs, Flow, Io, Message, Reader, Resumable, Step, Traffic};
use crate::ot::base;
use crate::ot::source::{Direction, Labels};
use crate::random::{Seed, hash};

/// One party's side of a direction's `random` transfers.
pub struct SingleBatch {
    names: Names,
    labels: Blob<Block>,
    count: usize,
}

#[derive(Serialize, Deserialize)]
struct Names {
    nonce: Block,
    fingerprint: Seed,
}

impl Names {
    fn new(step: &mut Step, nonce: Block, received: &[u8]) -> Names {
        let own: Seed = step.random.array();
        Names {
            nonce,
            fingerprint: hash("weft OT fingerprint", &[&own, received]),
        }
    }
}

/// The trees, and then the request.
fn message_bytes(direction: Direction) -> usize {
    Trees::length(WIDE) + request_bytes(WIDE, direction.random)
}

impl SingleBatch {
    pub fn traffic(direction: Direction) -> Traffic {
        let bytes = message_bytes(direction);
        let mut traffic = opening::traffic(direction);
        traffic.phase([Flow::new(direction.receiver, direction.sender, bytes)]);
        traffic
    }

    /// With Δ.
    pub fn of_sender(io: &mut Io, direction: Direction) -> Resumable<(SingleBatch, Block)> {
        let peer = direction.receiver;
        let count = direction.random;
        let labels = io.scope().blob("labels");
        let (delta, base) = opening::choose(io, direction)?;
        let offer = io.receive("offer", peer, (), |_, offer: base::SenderMessage| Ok(offer))?;
        let length = message_bytes(direction);
        let names = io.receive("batch", peer, length, |step, message: Vec<u8>| {
            let mut reader = Reader::new(&message);
            let trees = Trees::read(&mut reader, WIDE)?;
            let request = reader.bytes(request_bytes(WIDE, count))?;
            let keys = SenderKeys {
                grouping: WIDE,
                delta,
                seeds: trees.puncture(delta, &base.keys(&offer)?)?,
            };
            let Labels { nonce, labels: own } = keys.random_labels(count, request)?;
            labels.write(step.blobs, 0, &own)?;
            Ok(Names::new(step, nonce, &message))
        })?;
        let batch = SingleBatch {
            names,
            labels,
            count,
        };
        Ok((batch, delta))
    }

    pub fn of_receiver(io: &mut Io, direction: Direction) -> Resumable<SingleBatch> {
        let peer = direction.sender;
        let count = direction.random;
        let labels = io.scope().blob("labels");
        let base = opening::offer(io, direction)?;
        let answer = |step: &mut Step, points: base::ReceiverMessage| {
            let (trees, seeds) = Trees::grow(WIDE, &mut step.random, &base.keys(&points)?);
            let keys = ReceiverKeys {
                grouping: WIDE,
                seeds,
            };
            let (request, own) = keys.random_transfers(&mut step.random, count);
            step.send(peer, &trees)?;
            step.send(peer, &request.bytes)?;
            labels.write(step.blobs, 0, &own)?;
            Ok(Names::new(step, request.nonce, &points.encode()))
        };
        Ok(SingleBatch {
            names: io.receive("batch", peer, base::TRANSFERS, answer)?,
            labels,
            count,
        })
    }

    /// Public, and new for each batch.
    pub fn nonce(&self) -> Block {
        self.names.nonce
    }

    /// It follows from this party's randomness and from its peer's, so no other party or session has the same.
    pub fn fingerprint(&self) -> Seed {
        self.names.fingerprint
    }

    /// The sender's have colour 0, and the receiver's that of their choices.
    pub fn labels(&self, blobs: &mut dyn Blobs) -> Result<Vec<Block>> {
        self.labels.read(blobs, 0..self.count)
    }
}
