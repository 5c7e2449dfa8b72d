//! Factors that no site can work out alone: for each slot, a function of several sites' numbers.
//!
//! A circuit applies the function, and the pair is left with XOR shares of each result. Nobody
//! learns anything. The circuit is [`garbled`] or runs [`on_shares`], whichever is quicker over a slow relay.
//! [`Additive`] then converts the results for an engine that needs additive shares.

mod additive;
mod garbled;
mod on_shares;
mod results;
mod terms;

pub use additive::{Additive, AdditiveResults};
use garbled::Garbled;
use on_shares::OnShares;
pub use results::JointResults;
use serde::{Deserialize, Serialize};
use terms::Planned;

use super::contributions::Contributions;
use super::description::Joint;
use super::operands::Operands;
use crate::io::{Io, Resumable, Traffic};
use crate::pair::{Batches, Demand, Sources, Transfers};

/// All joints of some sums.
#[derive(Debug, Serialize, Deserialize)]
pub struct Joints {
    joints: Vec<Planned>,
    /// The bits of each result.
    widths: Vec<usize>,
    method: Method,
}

#[derive(Debug, Serialize, Deserialize)]
enum Method {
    /// There are no joints.
    None,
    Garbled(Garbled),
    OnShares(OnShares),
}

impl Method {
    fn quickest(joints: &[Planned], slots: usize) -> Method {
        if joints.is_empty() {
            return Method::None;
        }
        let garbled = Garbled::plan(joints, slots);
        let on_shares = OnShares::plan(joints, slots);
        if on_shares.schedule.relay_time() < garbled.size().relay_time() {
            Method::OnShares(on_shares)
        } else {
            Method::Garbled(garbled)
        }
    }
}

impl Joints {
    pub fn plan(joints: &[Joint], given: &mut Contributions) -> Joints {
        let planned = Vec::from_iter(joints.iter().map(|joint| Planned::new(joint, given)));
        let formats = joints.iter().flat_map(Joint::formats);
        Joints {
            method: Method::quickest(&planned, given.extent.slots()),
            joints: planned,
            widths: formats.map(|format| format.bits).collect(),
        }
    }

    pub fn demand(&self) -> Demand {
        match &self.method {
            Method::None => Demand::default(),
            Method::Garbled(garbled) => garbled.batches().demand(),
            Method::OnShares(on_shares) => on_shares.schedule.demand(),
        }
    }

    /// Without the set-up of transfers.
    pub fn traffic(&self, sources: Sources) -> Traffic {
        match &self.method {
            Method::None => Traffic::default(),
            Method::Garbled(garbled) => garbled.batches().traffic(sources),
            Method::OnShares(on_shares) => on_shares.schedule.traffic(),
        }
    }

    pub fn and_gates(&self, slots: usize) -> u64 {
        let each = match &self.method {
            Method::None => 0,
            Method::Garbled(garbled) => garbled.and_gates,
            Method::OnShares(on_shares) => on_shares.and_gates,
        };
        (slots * each) as u64
    }

    /// `table` is what a [`Function::Read`](super::Function::Read) reads.
    pub fn run(
        &self,
        io: &mut Io,
        transfers: Transfers,
        operands: &Operands,
        table: &[u32],
    ) -> Resumable<JointResults<'_>> {
        self.joints
            .iter()
            .try_for_each(|joint| joint.check(table))?;
        io.within("joints", |io| {
            let results = JointResults::new(io.scope(), &self.widths);
            let joining = terms::Joining {
                joints: &self.joints,
                operands,
                table,
                results: &results,
            };
            match &self.method {
                Method::None => {}
                Method::Garbled(garbled) => garbled.run(io, transfers, joining)?,
                Method::OnShares(on_shares) => on_shares.schedule.run(io, transfers, &joining)?,
            }
            Ok(results)
        })
    }
}
