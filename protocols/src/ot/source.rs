//! What a source of correlated transfers provides.
//!
//! A source is set up once in a session for each direction. That makes all its *random* transfers, whose choices
//! nobody picks, and which take no further message. A batch of transfers for *chosen* bits takes one message, the
//! receiver's request. A source may make those when it is asked, or have the request correct random ones.

use std::ops::Range;

use crate::block::Block;
use crate::io::{Blobs, Io, Resumable, Traffic};
use crate::random::Random;
use crate::{Result, Site};

/// All of a session's transfers from one site to another.
#[derive(Clone, Copy, Debug)]
pub struct Direction {
    pub sender: Site,
    pub receiver: Site,
    pub chosen: usize,
    pub random: usize,
}

/// Which of a direction's transfers a batch has. Chosen and random ones are numbered apart. It follows from the plan
/// alone, never from the order of arrival, and no two batches overlap. So a site that is rolled back can't spend one
/// transfer on two things.
pub type Places = Range<usize>;

/// Random transfers are quickest to read in ranges that start and end at multiples of this.
pub const ALIGNMENT: usize = 1 << 11;

pub trait Source: Sync {
    /// It must suit a [`Lane`](crate::io::Lane), since the two directions are set up side by side.
    fn set_up_traffic(&self, direction: Direction) -> Traffic;

    /// The length of the request for a batch of `count` transfers, which may be none.
    fn request_bytes(&self, count: usize) -> usize;

    fn set_up_sender(&self, io: &mut Io, direction: Direction) -> Resumable<Box<dyn Sender>>;

    fn set_up_receiver(&self, io: &mut Io, direction: Direction) -> Resumable<Box<dyn Receiver>>;
}

/// One party's side of a direction's random transfers.
pub trait Stock: Send + Sync {
    /// Public, and new for each direction that has any.
    fn nonce(&self) -> Block;

    /// The sender's q have colour 0, so the colour of the receiver's t is its choice. It only reads `blobs`.
    fn fill_random_labels(
        &self,
        blobs: &mut dyn Blobs,
        first_place: usize,
        labels: &mut [Block],
    ) -> Result<()>;

    fn random_labels(&self, blobs: &mut dyn Blobs, places: Places) -> Result<Vec<Block>> {
        let mut labels = bytemuck::zeroed_vec(places.len());
        self.fill_random_labels(blobs, places.start, &mut labels)?;
        Ok(labels)
    }
}

/// What the receiver sends for a batch.
pub struct Request {
    /// Public, and new for each batch. It is all that the receiver keeps until the answer comes.
    pub nonce: Block,
    pub bytes: Vec<u8>,
}

/// What the sender gets from a request.
pub struct Labels {
    /// The request's.
    pub nonce: Block,
    /// Each transfer's q.
    pub labels: Vec<Block>,
}

/// Batches run on several threads, so `blobs` can only be read.
pub trait Receiver: Stock {
    /// `choices` has one bit for each place.
    fn request(
        &self,
        blobs: &mut dyn Blobs,
        random: &mut Random,
        places: Places,
        choices: &[u8],
    ) -> Result<Request>;

    /// Each transfer's t, for the request that had this nonce.
    fn labels(&self, blobs: &mut dyn Blobs, places: Places, nonce: Block) -> Result<Vec<Block>>;
}

/// Batches run on several threads, so `blobs` can only be read.
pub trait Sender: Stock {
    fn delta(&self) -> Block;

    fn labels(&self, blobs: &mut dyn Blobs, places: Places, request: &[u8]) -> Result<Labels>;
}
