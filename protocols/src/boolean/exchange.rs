//! Runs a schedule between the pair.
//!
//! At *stage* s a piece reads the peer's message of round s − 1, and sends its own of round s. Stage 0 first makes the
//! pads of all rounds, since a process that reads any transfers has a fixed cost. It makes them one direction after the
//! other, since each reads megabytes of silent OT's secret at random, and a cache may not hold both.

use std::ops::Range;
use std::sync::{Mutex, OnceLock};

use rayon::prelude::*;
use weft_circuits::Party;

use super::pads::Supply;
use super::round::{Rounds, Side};
use super::schedule::{Group, Piece, Schedule};
use crate::io::{Blob, Blobs, Io, Reader, Resumable, SharedBlobs, Step};
use crate::pair::{RandomTransfers, Transfers};
use crate::{Error, Result};

/// One party's side of a schedule's tasks.
pub trait Work: Sync {
    /// Those that the task was planned with.
    fn rounds(&self, task: usize) -> Rounds;

    /// This party's shares before the first round. It only reads `blobs`.
    fn inputs(&self, blobs: &mut dyn Blobs, task: usize, values: Range<usize>) -> Result<Vec<u8>>;

    /// Takes its shares after the last round. A task's values come in their order.
    fn store(
        &self,
        blobs: &mut dyn Blobs,
        task: usize,
        values: Range<usize>,
        shares: &[u8],
    ) -> Result<()>;
}

impl Schedule {
    /// Spends `transfers`, which are those of its demand.
    pub fn run(&self, io: &mut Io, transfers: Transfers, work: &dyn Work) -> Resumable<()> {
        let worker = Worker {
            schedule: self,
            transfers: transfers.into_random(),
            work,
            rounds: self.tasks.iter().map(|_| OnceLock::new()).collect(),
            shares: io.scope().blob("shares"),
            pads: io.scope().blob("pads"),
        };
        let peer = worker.transfers.me().other();
        io.for_each("waves", self.waves(), |io, wave| {
            let stages = 0..=self.rounds(&wave);
            let steps = stages.flat_map(|stage| wave.iter().map(move |group| (stage, group)));
            io.for_each("stages", steps, |io, (stage, group)| {
                let bytes = group
                    .iter()
                    .map(|piece| worker.incoming_bytes(piece, stage))
                    .sum();
                io.receive("group", peer.index(), bytes, |step, received: Vec<u8>| {
                    worker.advance_group(step, group, stage, &received)
                })
            })
        })
    }
}

/// What a piece leaves to do once all threads have ended.
struct Advanced {
    shares: Vec<u8>,
    /// None after the last round.
    message: Option<Vec<u8>>,
}

struct Worker<'a> {
    schedule: &'a Schedule,
    transfers: RandomTransfers,
    work: &'a dyn Work,
    /// By task, made at most once a turn.
    rounds: Vec<OnceLock<Rounds>>,
    /// Each wave writes over the last one's.
    shares: Blob<u8>,
    pads: Blob<u8>,
}

impl Worker<'_> {
    fn incoming_bytes(&self, piece: &Piece, stage: usize) -> usize {
        let peer = self.transfers.me().other();
        stage
            .checked_sub(1)
            .map_or(0, |round| self.schedule.bytes(piece, round, peer))
    }

    fn advance_group(
        &self,
        step: &mut Step,
        group: &Group,
        stage: usize,
        received: &[u8],
    ) -> Result<()> {
        let mut reader = Reader::new(received);
        let mut running = Vec::new();
        for piece in group
            .iter()
            .filter(|piece| stage <= self.schedule.tasks[piece.task].rounds())
        {
            running.push((piece, reader.bytes(self.incoming_bytes(piece, stage))?));
        }
        reader.finish()?;

        if stage == 0 {
            self.make_pads(step.blobs, group)?;
        }
        let advanced = on_all_cores(step.blobs, &running, |blobs, &(piece, message)| {
            self.advance(blobs, piece, stage, message)
        })?;
        for ((piece, _), advanced) in running.into_iter().zip(advanced) {
            self.commit(step, piece, advanced)?;
        }
        Ok(())
    }

    fn make_pads(&self, blobs: &mut dyn Blobs, group: &Group) -> Result<()> {
        let [first, second] = Party::BOTH.map(|chooser| {
            on_all_cores(blobs, group, |blobs, piece| {
                self.pads(blobs, piece, chooser)
            })
        });
        for (piece, (first, second)) in group.iter().zip(first?.iter().zip(&second?)) {
            for (round, (first, second)) in first.iter().zip(second).enumerate() {
                save(blobs, &self.pads_of(piece, round), [first, second])?;
            }
        }
        Ok(())
    }

    /// For each round.
    fn pads(&self, blobs: &mut dyn Blobs, piece: &Piece, chooser: Party) -> Result<Vec<Vec<u8>>> {
        let rounds = self.rounds(piece);
        let planned = self.schedule.tasks[piece.task].costs.iter().copied();
        if !rounds.iter().map(|round| round.cost()).eq(planned) {
            return Err(Error::State("a task does not have its planned rounds"));
        }
        let range = piece.transfers[chooser.index()].clone();
        // A direction that no task uses was not set up.
        if range.is_empty() {
            return Ok(vec![vec![]; rounds.len()]);
        }
        let mut supply = Supply::of_range(&self.transfers, blobs, chooser, range)?;
        rounds
            .iter()
            .map(|round| round.pads(self.side(piece), &mut supply))
            .collect()
    }

    fn advance(
        &self,
        blobs: &mut dyn Blobs,
        piece: &Piece,
        stage: usize,
        received: &[u8],
    ) -> Result<Advanced> {
        let rounds = self.rounds(piece);
        let side = self.side(piece);
        let mut shares = match stage.checked_sub(1) {
            None => self.work.inputs(blobs, piece.task, piece.values.clone())?,
            Some(finished) => {
                let [shares] = load(blobs, &self.shares.numbered(piece.number))?;
                let [first, second] = load(blobs, &self.pads_of(piece, finished))?;
                rounds[finished].receive(side, &shares, [&first, &second], received)
            }
        };
        let message = match rounds.get(stage) {
            Some(round) => {
                let [first, second] = load(blobs, &self.pads_of(piece, stage))?;
                Some(round.send(side, &mut shares, [&first, &second]))
            }
            None => None,
        };
        Ok(Advanced { shares, message })
    }

    fn commit(&self, step: &mut Step, piece: &Piece, advanced: Advanced) -> Result<()> {
        let Advanced { shares, message } = advanced;
        let Some(message) = message else {
            return self
                .work
                .store(step.blobs, piece.task, piece.values.clone(), &shares);
        };
        save(step.blobs, &self.shares.numbered(piece.number), [&shares])?;
        step.send(self.transfers.me().other().index(), &message)
    }

    fn rounds(&self, piece: &Piece) -> &Rounds {
        self.rounds[piece.task].get_or_init(|| self.work.rounds(piece.task))
    }

    fn side(&self, piece: &Piece) -> Side {
        Side {
            me: self.transfers.me(),
            count: piece.values.len(),
        }
    }

    fn pads_of(&self, piece: &Piece, round: usize) -> Blob<u8> {
        self.pads.numbered(piece.number).numbered(round)
    }
}

/// `work` only reads the blobs.
fn on_all_cores<I: Sync, T: Send>(
    blobs: &mut dyn Blobs,
    items: &[I],
    work: impl Fn(&mut dyn Blobs, &I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let blobs = Mutex::new(blobs as &mut dyn Blobs);
    let work = |item| work(&mut SharedBlobs(&blobs), item);
    items.par_iter().map(work).collect()
}

/// The parts' lengths go first, since the blob may hold something longer.
fn save<const N: usize>(blobs: &mut dyn Blobs, blob: &Blob<u8>, parts: [&[u8]; N]) -> Result<()> {
    let lengths = parts.map(|part| part.len() as u64);
    let mut offset = 0;
    for part in [bytemuck::cast_slice(&lengths)].into_iter().chain(parts) {
        blob.write(blobs, offset, part)?;
        offset += part.len();
    }
    Ok(())
}

fn load<const N: usize>(blobs: &mut dyn Blobs, blob: &Blob<u8>) -> Result<[Vec<u8>; N]> {
    let mut start = size_of::<[u64; N]>();
    let lengths: [u64; N] = Reader::new(&blob.read(blobs, 0..start)?).value()?;
    let mut parts = [const { Vec::new() }; N];
    for (part, length) in parts.iter_mut().zip(lengths) {
        let end = start.saturating_add(length as usize);
        *part = blob.read(blobs, start..end)?;
        start = end;
    }
    Ok(parts)
}
