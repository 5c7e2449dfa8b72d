//! Joints [on XOR shares](crate::boolean): one circuit for all of them, with a value for each slot.

use std::ops::Range;

use num_bigint::BigInt;
use serde::{Deserialize, Serialize};
use weft_circuits::layered::Layered;
use weft_circuits::{Builder, Wire};

use super::terms::{Joining, Planned, select, within};
use crate::Result;
use crate::bits::BitWriter;
use crate::boolean::{Rounds, Schedule, Task, Work, built, evaluation};
use crate::io::Blobs;
use crate::sums::description::Function;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct OnShares {
    pub schedule: Schedule,
    /// For one slot.
    pub and_gates: usize,
}

impl OnShares {
    /// The run's table is not known yet, and the cost doesn't depend on it.
    pub fn plan(joints: &[Planned], slots: usize) -> OnShares {
        let circuit = circuit(joints, &[]);
        let and_gates = circuit.and_gates;
        OnShares {
            schedule: Schedule::new(vec![Task::new(slots, &evaluation(circuit))]),
            and_gates,
        }
    }
}

/// The table has zeros past the end of `table`.
fn circuit(joints: &[Planned], table: &[u32]) -> Layered {
    Layered::build(|builder| {
        joints
            .iter()
            .flat_map(|joint| results(builder, joint, table))
            .collect()
    })
}

fn results(builder: &mut Builder, joint: &Planned, table: &[u32]) -> Vec<Wire> {
    let addends = joint.addends(builder);
    match joint.function {
        Function::Within(ref ranges) => within(builder, &addends, ranges),
        Function::Select(ref keys) => select(builder, &addends, keys, joint.last_bits()),
        Function::Read {
            shift,
            index_bits,
            ref widths,
        } => {
            let mut entries = Vec::from_iter(table.iter().map(|&entry| BigInt::from(entry)));
            entries.resize(1 << index_bits, BigInt::ZERO);
            builder.lookup_clamped(&addends, shift, &entries, widths.iter().sum())
        }
    }
}

impl Work for Joining<'_> {
    fn rounds(&self, _: usize) -> Rounds {
        let build = || circuit(self.joints, self.table);
        evaluation(built::layered(&(self.joints, self.table), build))
    }

    fn inputs(&self, blobs: &mut dyn Blobs, _: usize, slots: Range<usize>) -> Result<Vec<u8>> {
        let operands = self.operands.read(blobs, slots)?;
        let inputs = |joint: &Planned| joint.inputs(&operands, self.operands.me);
        let inputs = Vec::from_iter(self.joints.iter().map(inputs));
        let mut bits = BitWriter::default();
        for slot in 0..operands.slots {
            for joint in &inputs {
                joint.write(slot, &mut bits);
            }
        }
        Ok(bits.finish())
    }

    fn store(
        &self,
        blobs: &mut dyn Blobs,
        _: usize,
        slots: Range<usize>,
        shares: &[u8],
    ) -> Result<()> {
        self.results.write(blobs, slots, shares)
    }
}
