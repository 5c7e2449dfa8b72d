//! Work between the compute pair. It all has one shape: the chooser asks for correlated transfers, the sender
//! answers with garbled gates and product corrections, and both are left with additive shares.
//!
//! Work is cut into batches of about [`BATCH_BYTES`], several of which are in flight, in both directions at once.

mod garble;
mod product;
mod table;
mod wires;

pub use garble::AND_BYTES;
pub use product::product_bytes;
use serde::{Deserialize, Serialize};
pub use table::table_bytes;
use weft_circuits::Party;
pub use wires::Wires;

use crate::block::Block;
use crate::io::{Io, Step, Traffic};
use crate::ot::extension::{Chooser, Sender, request_bytes};
use crate::ot::{base, tree};
use crate::{Error, Result, codec};

pub const BATCH_BYTES: usize = 1 << 20;
/// What one transfer adds to a request.
pub const TRANSFER_BYTES: usize = 4;

/// One batch in one direction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    pub transfers: usize,
    pub answer_bytes: usize,
}

impl Size {
    pub fn plus(self, other: Size) -> Size {
        Size { transfers: self.transfers + other.transfers, answer_bytes: self.answer_bytes + other.answer_bytes }
    }

    pub fn is_empty(self) -> bool {
        self == Size::default()
    }

    /// Bytes in both directions, without a batch's small fixed cost.
    pub fn weight(self) -> usize {
        TRANSFER_BYTES * self.transfers + self.answer_bytes
    }

    fn request_bytes(self) -> usize {
        if self.is_empty() { 0 } else { request_bytes(self.transfers) }
    }
}

/// The public shape of some work.
pub trait Batches {
    fn count(&self) -> usize;
    fn size(&self, batch: usize, chooser: Party) -> Size;

    fn add_traffic(&self, traffic: &mut Traffic) {
        let sent = |party: Party| -> usize {
            let bytes = |batch| self.size(batch, party).request_bytes() + self.size(batch, party.other()).answer_bytes;
            (0..self.count()).map(bytes).sum()
        };
        if self.count() > 0 {
            traffic.wait();
            traffic.phase(Party::BOTH.map(|party| (party.index(), party.other().index(), sent(party))));
        }
    }
}

/// One party's side of some work. Neither method is called for an empty direction.
pub trait Work {
    /// This party's choice bits.
    fn choices(&self, step: &mut Step, batch: usize) -> Result<Vec<u8>>;
    /// The same calls on `wires` at both parties; it stores this party's shares.
    fn run(&self, step: &mut Step, batch: usize, wires: &mut Wires) -> Result<()>;
}

/// A party's OT keys for the session.
pub struct Pair {
    pub me: Party,
    chooser: Option<Chooser>,
    sender: Option<Sender>,
}

impl Pair {
    pub fn add_traffic(choosers: &[Party], traffic: &mut Traffic) {
        let ends = || choosers.iter().map(|party| (party.index(), party.other().index()));
        traffic.phase(
            ends().flat_map(|(chooser, sender)| {
                [(chooser, sender, base::OFFER_BYTES), (sender, chooser, base::PICK_BYTES)]
            }),
        );
        // The trees travel with the first request.
        traffic.alongside(ends().map(|(chooser, sender)| (chooser, sender, tree::TREE_BYTES)));
    }

    /// Sets up transfers in the direction of each of `choosers`.
    pub fn connect(io: &mut Io, me: Party, choosers: &[Party]) -> Result<Pair> {
        let (peer, chooses, sends) = (me.other().index(), choosers.contains(&me), choosers.contains(&me.other()));
        let (offer_seed, pick_seed, (delta, choices)) = io.step(|step| {
            let secrets = (step.random.array(), step.random.array(), tree::delta_and_choices(&mut step.random));
            if sends {
                step.send(peer, &base::pick(secrets.1, secrets.2.1))?;
            }
            if chooses {
                step.send(peer, &base::offer(secrets.0))?;
            }
            Ok(secrets)
        })?;
        let mut pair = Pair { me, chooser: None, sender: None };
        if chooses {
            pair.chooser = Some(io.receive(peer, base::PICK_BYTES, |step, pick| {
                let (chooser, trees) = tree::grow(&mut step.random, &base::offered_keys(offer_seed, &pick)?);
                step.send(peer, &trees)?;
                Ok(chooser)
            })?);
        }
        if sends {
            let keys = io.receive(peer, base::OFFER_BYTES, |_, offer| {
                base::picked_keys(pick_seed, choices, &codec::array(&offer)?)
            })?;
            pair.sender = Some(io.receive(peer, tree::TREE_BYTES, |_, trees| tree::puncture(delta, &keys, &trees))?);
        }
        Ok(pair)
    }

    /// At tick t a party asks for batch t, answers batch t − lag and finishes batch t − 2·lag. So it needs only
    /// what its peer sent `lag` ticks earlier, and `lag` batches fill a round.
    pub fn exchange(&self, io: &mut Io, batches: &dyn Batches, work: &dyn Work) -> Result<()> {
        // No two batches in flight share a name, and later ones overwrite it.
        let nonce_name = |batch: usize, lag: usize| format!("pair/nonce/{}", batch % (2 * lag + 1));
        const UNSET: Error = Error::State("transfers were not set up in this direction");
        let (peer, count, lag) = (self.me.other(), batches.count(), io.frame().div_ceil(BATCH_BYTES) + 1);
        let behind = |tick: usize, lags: usize, chooser: Party| match tick.checked_sub(lags * lag) {
            Some(batch) if batch < count => (batch, batches.size(batch, chooser)),
            _ => (0, Size::default()),
        };
        io.repeat(if count == 0 { 0 } else { count + 2 * lag }, |io, tick| {
            let (asked, answered, finished) =
                (behind(tick, 0, self.me), behind(tick, 1, peer), behind(tick, 2, self.me));
            io.receive(peer.index(), answered.1.request_bytes() + finished.1.answer_bytes, |step, mut request| {
                let answer = request.split_off(answered.1.request_bytes());
                if let (batch, size) = asked
                    && !size.is_empty()
                {
                    let choices = work.choices(step, batch)?;
                    let (nonce, request) =
                        self.chooser.as_ref().ok_or(UNSET)?.request(&mut step.random, &choices, size.transfers);
                    step.blobs.write(&nonce_name(batch, lag), 0, &nonce.to_bytes())?;
                    step.send(peer.index(), &request)?;
                }
                if let (batch, size) = answered
                    && !size.is_empty()
                {
                    let mut wires = Wires::sending(self.sender.as_ref().ok_or(UNSET)?, &request, size)?;
                    work.run(step, batch, &mut wires)?;
                    step.send(peer.index(), &wires.finish()?)?;
                }
                if let (batch, size) = finished
                    && !size.is_empty()
                {
                    let nonce = codec::array(&step.blobs.read(&nonce_name(batch, lag), 0..Block::BYTES)?)?;
                    let mut wires =
                        Wires::choosing(self.chooser.as_ref().ok_or(UNSET)?, Block::from_bytes(&nonce), answer, size);
                    work.run(step, batch, &mut wires)?;
                    wires.finish()?;
                }
                Ok(())
            })
        })
    }
}
