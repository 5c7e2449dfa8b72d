//! A party's keys, with the random transfers that it made in the set-up.
//!
//! Those are one batch, whose choices the receiver draws. The planner takes this source only where they are few, so
//! their labels are stored.

use super::extension::{ReceiverKeys, SenderKeys, request_bytes};
use crate::Result;
use crate::block::Block;
use crate::io::{Blob, Blobs, Io, Resumable};
use crate::ot::source::{Direction, Labels, Places, Receiver, Request, Sender, Stock};
use crate::random::Random;

pub struct End<Keys> {
    keys: Keys,
    /// Of the random transfers' batch.
    nonce: Block,
    random_labels: Blob<Block>,
}

impl<Keys> End<Keys> {
    fn new(io: &Io, keys: Keys) -> End<Keys> {
        End {
            keys,
            nonce: Block::default(),
            random_labels: io.scope().blob("random labels"),
        }
    }
}

impl End<ReceiverKeys> {
    pub fn of_receiver(io: &mut Io, direction: Direction, keys: ReceiverKeys) -> Resumable<Self> {
        let count = direction.random;
        let mut end = End::new(io, keys);
        if count > 0 {
            end.nonce = io.step("random transfers", |step| {
                let (request, labels) = end.keys.random_transfers(&mut step.random, count);
                step.send(direction.sender, &request.bytes)?;
                end.random_labels.write(step.blobs, 0, &labels)?;
                Ok(request.nonce)
            })?;
        }
        Ok(end)
    }
}

impl End<SenderKeys> {
    pub fn of_sender(io: &mut Io, direction: Direction, keys: SenderKeys) -> Resumable<Self> {
        let count = direction.random;
        let mut end = End::new(io, keys);
        if count > 0 {
            let length = request_bytes(end.keys.grouping, count);
            end.nonce = io.receive(
                "random transfers",
                direction.receiver,
                length,
                |step, request: Vec<u8>| {
                    let Labels { nonce, labels } = end.keys.random_labels(count, &request)?;
                    end.random_labels.write(step.blobs, 0, &labels)?;
                    Ok(nonce)
                },
            )?;
        }
        Ok(end)
    }
}

impl<Keys: Send + Sync> Stock for End<Keys> {
    fn nonce(&self) -> Block {
        self.nonce
    }

    fn fill_random_labels(
        &self,
        blobs: &mut dyn Blobs,
        first_place: usize,
        labels: &mut [Block],
    ) -> Result<()> {
        let places = first_place..first_place + labels.len();
        labels.copy_from_slice(&self.random_labels.read(blobs, places)?);
        Ok(())
    }
}

impl Receiver for End<ReceiverKeys> {
    fn request(
        &self,
        _: &mut dyn Blobs,
        random: &mut Random,
        places: Places,
        choices: &[u8],
    ) -> Result<Request> {
        Ok(self.keys.request(random, places.len(), choices))
    }

    fn labels(&self, _: &mut dyn Blobs, places: Places, nonce: Block) -> Result<Vec<Block>> {
        Ok(self.keys.labels(places.len(), nonce))
    }
}

impl Sender for End<SenderKeys> {
    fn delta(&self) -> Block {
        self.keys.delta
    }

    fn labels(&self, _: &mut dyn Blobs, places: Places, request: &[u8]) -> Result<Labels> {
        self.keys.labels(places.len(), request)
    }
}
