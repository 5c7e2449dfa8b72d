//! Silent OT, whose transfers all exist before any is asked for, with a record of the places that requests use.

use std::sync::Mutex;

use weft_circuits::Party;
use weft_protocols::Result;
use weft_protocols::block::Block;
use weft_protocols::io::{Blobs, Io, Resumable, Traffic};
use weft_protocols::ot::{Direction, Ferret, Places, Receiver, Request, Sender, Source, Stock};
use weft_protocols::pair::Demand;
use weft_protocols::random::Random;

pub struct Stocked {
    /// By receiver.
    asked: &'static [Mutex<Vec<Places>>; 2],
}

impl Stocked {
    pub fn leaked() -> &'static Stocked {
        Box::leak(Box::new(Stocked {
            asked: Box::leak(Box::default()),
        }))
    }

    /// Each place of the demand was asked for exactly once.
    pub fn assert_spent(&self, demand: Demand) {
        for receiver in Party::BOTH {
            let mut asked = self.asked[receiver.index()].lock().unwrap().clone();
            asked.sort_by_key(|places| (places.start, places.end));
            let mut next = 0;
            for places in &asked {
                assert_eq!(places.start, next);
                next = places.end;
            }
            assert_eq!(
                (!asked.is_empty()).then_some(next),
                demand.transfers(receiver)
            );
        }
    }
}

impl Source for Stocked {
    fn set_up_traffic(&self, direction: Direction) -> Traffic {
        Ferret.set_up_traffic(direction)
    }

    fn request_bytes(&self, count: usize) -> usize {
        Ferret.request_bytes(count)
    }

    fn set_up_sender(&self, io: &mut Io, direction: Direction) -> Resumable<Box<dyn Sender>> {
        Ferret.set_up_sender(io, direction)
    }

    fn set_up_receiver(&self, io: &mut Io, direction: Direction) -> Resumable<Box<dyn Receiver>> {
        Ok(Box::new(Recording {
            receiver: Ferret.set_up_receiver(io, direction)?,
            asked: &self.asked[direction.receiver],
        }))
    }
}

struct Recording {
    receiver: Box<dyn Receiver>,
    asked: &'static Mutex<Vec<Places>>,
}

impl Stock for Recording {
    fn nonce(&self) -> Block {
        self.receiver.nonce()
    }

    fn fill_random_labels(
        &self,
        blobs: &mut dyn Blobs,
        first_place: usize,
        labels: &mut [Block],
    ) -> Result<()> {
        self.receiver.fill_random_labels(blobs, first_place, labels)
    }
}

impl Receiver for Recording {
    fn request(
        &self,
        blobs: &mut dyn Blobs,
        random: &mut Random,
        places: Places,
        choices: &[u8],
    ) -> Result<Request> {
        self.asked.lock().unwrap().push(places.clone());
        self.receiver.request(blobs, random, places, choices)
    }

    fn labels(&self, blobs: &mut dyn Blobs, places: Places, nonce: Block) -> Result<Vec<Block>> {
        self.receiver.labels(blobs, places, nonce)
    }
}
