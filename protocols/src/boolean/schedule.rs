//! The public shape of some tasks that share their rounds: who sends what, and on which transfers.
//!
//! A task's values are cut into *pieces*, each of which one thread works on. A *group* of pieces makes one step, and a
//! *wave* of groups goes through all its rounds before the next wave starts.

use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use weft_circuits::Party;

use super::round::{Cost, Rounds};
use crate::io::{Chunks, Flow, MAX_TRAFFIC_BYTES, Traffic};
use crate::pair::Demand;

/// What a piece sends in all its rounds: little enough that its wires stay in the cache.
const PIECE_BITS: usize = 1 << 21;
/// A value counts for at least this, since it takes work even if it sends nothing.
const MIN_VALUE_BITS: usize = 64;
/// Enough pieces for all cores.
const GROUP_BITS: usize = 8 * PIECE_BITS;
/// 64 MB, which take far longer over a relay than a wave's rounds do. It bounds the pads that a site stores.
const GROUPS_IN_A_WAVE: usize = 32;

/// The same rounds for each of some values.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    count: usize,
    pub(super) costs: Vec<Cost>,
}

impl Task {
    pub fn new(count: usize, rounds: &Rounds) -> Task {
        Task {
            count,
            costs: rounds.iter().map(|round| round.cost()).collect(),
        }
    }

    pub fn rounds(&self) -> usize {
        self.costs.len()
    }

    /// Of a message for `count` values; nothing past the last round.
    fn bytes(&self, round: usize, sender: Party, count: usize) -> usize {
        self.costs
            .get(round)
            .map_or(0, |cost| cost.bytes(sender, count))
    }

    /// For one value.
    fn bits(&self) -> usize {
        self.costs.iter().flat_map(|cost| cost.bits).sum()
    }

    /// For one value.
    fn transfers(&self, chooser: Party) -> usize {
        self.costs
            .iter()
            .map(|cost| cost.transfers[chooser.index()])
            .sum()
    }
}

/// Some values of one task.
pub(super) struct Piece {
    pub task: usize,
    pub values: Range<usize>,
    /// By the party that chooses.
    pub transfers: [Range<usize>; 2],
    /// No other piece of its wave has this number.
    pub number: usize,
}

pub(super) type Group = Vec<Piece>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Schedule {
    pub(super) tasks: Vec<Task>,
}

impl Schedule {
    pub fn new(tasks: Vec<Task>) -> Schedule {
        Schedule { tasks }
    }

    pub fn demand(&self) -> Demand {
        Demand::random(|chooser| {
            self.tasks
                .iter()
                .map(|task| task.count * task.transfers(chooser))
                .sum()
        })
    }

    /// About what it sends, found at once however much that is.
    pub fn rough_bytes(&self) -> usize {
        let bytes = |task: &Task| task.count.saturating_mul(task.bits()) / 8;
        self.tasks.iter().map(bytes).fold(0, usize::saturating_add)
    }

    /// Without the set-up of transfers.
    pub fn traffic(&self) -> Traffic {
        let mut traffic = Traffic::default();
        for wave in self.waves() {
            // Nearly all of a task's pieces are of one length, and so send the same.
            let pieces = Vec::from_iter(wave.iter().flatten());
            let runs = pieces.chunk_by(|a, b| a.task == b.task && a.values.len() == b.values.len());
            let runs = Vec::from_iter(runs);
            for round in 0..self.rounds(&wave) {
                traffic.phase(crossing(|sender| {
                    let bytes = |run: &&[&Piece]| run.len() * self.bytes(run[0], round, sender);
                    runs.iter().map(bytes).sum()
                }));
            }
        }
        traffic
    }

    /// About its time over a slow relay, with transfers that are set up for it alone. It is found at once.
    pub fn relay_time(&self) -> Duration {
        if self.rough_bytes() > MAX_TRAFFIC_BYTES {
            return Duration::MAX;
        }
        let demand = self.demand();
        let mut traffic = demand.set_up_traffic(demand.sources());
        for round in 0..self
            .tasks
            .iter()
            .map(Task::rounds)
            .max()
            .unwrap_or_default()
        {
            traffic.phase(crossing(|sender| {
                self.tasks
                    .iter()
                    .map(|task| task.bytes(round, sender, task.count))
                    .sum()
            }));
        }
        traffic.relay_time()
    }

    pub(super) fn rounds(&self, wave: &[Group]) -> usize {
        let rounds = wave
            .iter()
            .flatten()
            .map(|piece| self.tasks[piece.task].rounds());
        rounds.max().unwrap_or_default()
    }

    pub(super) fn bytes(&self, piece: &Piece, round: usize, sender: Party) -> usize {
        self.tasks[piece.task].bytes(round, sender, piece.values.len())
    }

    pub(super) fn waves(&self) -> Vec<Vec<Group>> {
        let mut waves: Vec<Vec<Group>> = Vec::new();
        let mut groups = self.groups().into_iter().peekable();
        while groups.peek().is_some() {
            let mut wave = Vec::from_iter(groups.by_ref().take(GROUPS_IN_A_WAVE));
            for (number, piece) in wave.iter_mut().flatten().enumerate() {
                piece.number = number;
            }
            waves.push(wave);
        }
        waves
    }

    /// Transfers are given out in the order of the tasks and their values.
    fn groups(&self) -> Vec<Group> {
        let mut groups = Vec::new();
        let mut group = Group::new();
        let mut group_bits = 0;
        let mut spent = [0; 2];
        for (index, task) in self.tasks.iter().enumerate() {
            let value_bits = task.bits().max(MIN_VALUE_BITS);
            let value_transfers = Party::BOTH.map(|chooser| task.transfers(chooser));
            for values in Chunks::new(task.count, piece_values(value_bits)).iter() {
                let transfers =
                    [0, 1].map(|at| spent[at]..spent[at] + values.len() * value_transfers[at]);
                spent = [transfers[0].end, transfers[1].end];
                group_bits += values.len() * value_bits;
                group.push(Piece {
                    task: index,
                    values,
                    transfers,
                    number: 0,
                });
                if group_bits >= GROUP_BITS {
                    groups.push(std::mem::take(&mut group));
                    group_bits = 0;
                }
            }
        }
        groups.extend((!group.is_empty()).then_some(group));
        groups
    }
}

/// A message each way.
fn crossing(bytes: impl Fn(Party) -> usize) -> [Flow; 2] {
    Party::BOTH.map(|sender| Flow::new(sender.index(), sender.other().index(), bytes(sender)))
}

/// Whole words of values, if even one word of them fits.
fn piece_values(value_bits: usize) -> usize {
    let word = u64::BITS as usize;
    match PIECE_BITS / value_bits {
        few if few < word => few,
        many => many - many % word,
    }
}
