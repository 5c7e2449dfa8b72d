//! Roy's SoftSpokenOT, as a source that makes the transfers for chosen bits when it is asked.
//!
//! The set-up is base transfers, with the roles reversed, and then [`tree`]: 13.4 KB in two phases. After it,
//! [`extension`] costs 4 bytes a transfer and about 600 a batch. A [`SingleBatch`] costs 2 bytes a transfer.

mod ends;
mod extension;
mod opening;
mod parameters;
mod single;
mod transpose;
mod tree;

use ends::End;
use extension::{ReceiverKeys, SenderKeys};
use parameters::NARROW;
pub use single::SingleBatch;
use tree::Trees;

use super::base;
use super::source::{Direction, Receiver, Sender, Source};
use crate::io::{Flow, Io, Message, Resumable, Traffic};

pub struct SoftSpoken;

impl Source for SoftSpoken {
    fn set_up_traffic(&self, direction: Direction) -> Traffic {
        let Direction {
            sender,
            receiver,
            random,
            ..
        } = direction;
        let mut traffic = opening::traffic(direction);
        let trees = Flow::new(receiver, sender, Trees::length(NARROW));
        match random {
            0 => traffic.prelude([trees]),
            _ => traffic.phase([
                trees,
                Flow::new(receiver, sender, self.request_bytes(random)),
            ]),
        }
        traffic
    }

    fn request_bytes(&self, count: usize) -> usize {
        extension::request_bytes(NARROW, count)
    }

    fn set_up_sender(&self, io: &mut Io, direction: Direction) -> Resumable<Box<dyn Sender>> {
        let peer = direction.receiver;
        let (delta, base) = opening::choose(io, direction)?;
        let keys = io.receive("base keys", peer, (), |_, message: base::SenderMessage| {
            base.keys(&message)
        })?;
        let seeds = io.receive("trees", peer, NARROW, |_, trees: Trees| {
            trees.puncture(delta, &keys)
        })?;
        let keys = SenderKeys {
            grouping: NARROW,
            delta,
            seeds,
        };
        Ok(Box::new(End::of_sender(io, direction, keys)?))
    }

    fn set_up_receiver(&self, io: &mut Io, direction: Direction) -> Resumable<Box<dyn Receiver>> {
        let peer = direction.sender;
        let base = opening::offer(io, direction)?;
        let seeds = io.receive(
            "trees",
            peer,
            base::TRANSFERS,
            |step, message: base::ReceiverMessage| {
                let (trees, seeds) = Trees::grow(NARROW, &mut step.random, &base.keys(&message)?);
                step.send(peer, &trees)?;
                Ok(seeds)
            },
        )?;
        let keys = ReceiverKeys {
            grouping: NARROW,
            seeds,
        };
        Ok(Box::new(End::of_receiver(io, direction, keys)?))
    }
}
