//! Joints by garbled circuit, in two rounds. The evaluator is the receiver.
//!
//! A slot costs a transfer for each of the evaluator's input bits, the circuit's ANDs, and any [table](crate::table).

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use weft_circuits::{Builder, Circuit, Party};

use super::terms::{Joining, Planned, select, within};
use crate::bits::BitWriter;
use crate::io::{Blobs, Chunks, Io, Resumable};
use crate::pair::{BATCH_BYTES, EvenBatches, Size, Store, Transfers, Wires, Work};
use crate::sums::description::Function;
use crate::sums::operands::ChunkOfOperands;
use crate::table::Lookup;
use crate::{Result, garble};

/// A slot is taken to weigh this much at least, or a chunk of cheap slots would have too many rows for the cache.
const MIN_SLOT_BYTES: usize = 16;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Garbled {
    /// Each is a batch.
    chunks: Chunks,
    /// These two are of all joints, for one slot.
    size_of_a_slot: Size,
    pub and_gates: usize,
}

impl Garbled {
    pub fn plan(joints: &[Planned], slots: usize) -> Garbled {
        let circuits = Vec::from_iter(joints.iter().map(circuit));
        let and_gates = circuits.iter().map(Circuit::and_gates).sum();
        let tables = joints.iter().filter_map(|joint| lookup(&joint.function));
        let size_of_a_slot = Size {
            transfers: circuits
                .iter()
                .map(|circuit| circuit.input_bits(Party::Evaluator))
                .sum(),
            answer_bytes: garble::table_bytes(and_gates, 1)
                + tables.map(|table| table.bytes(1)).sum::<usize>(),
        };
        let weight = size_of_a_slot.weight().max(MIN_SLOT_BYTES);
        Garbled {
            chunks: Chunks::new(slots, BATCH_BYTES / weight),
            size_of_a_slot,
            and_gates,
        }
    }

    pub fn size(&self) -> Size {
        self.size_of_a_slot.times(self.chunks.records())
    }

    pub fn batches(&self) -> EvenBatches {
        EvenBatches::new(self.chunks, |slots, receiver| match receiver {
            Party::Garbler => Size::default(),
            Party::Evaluator => self.size_of_a_slot.times(slots),
        })
    }

    pub fn run(&self, io: &mut Io, transfers: Transfers, joining: Joining) -> Resumable<()> {
        let work = Garbling {
            joining,
            chunks: self.chunks,
            circuits: OnceLock::new(),
        };
        transfers.exchange(io, &self.batches(), &work)
    }
}

/// It gives the results, or the index into the table that has them.
fn circuit(joint: &Planned) -> Circuit {
    let mut builder = Builder::default();
    let addends = joint.addends(&mut builder);
    let outputs = match joint.function {
        Function::Within(ref ranges) => within(&mut builder, &addends, ranges),
        Function::Select(ref keys) => select(&mut builder, &addends, keys, joint.last_bits()),
        Function::Read {
            shift, index_bits, ..
        } => {
            let sum = builder.sum(&addends);
            builder.saturate(&sum.shift_right(shift), index_bits)
        }
    };
    builder.finish(&outputs)
}

fn lookup(function: &Function) -> Option<Lookup> {
    match function {
        Function::Within(_) | Function::Select(_) => None,
        Function::Read {
            index_bits, widths, ..
        } => Some(Lookup {
            index_bits: *index_bits,
            width: widths.iter().sum(),
        }),
    }
}

/// One joint's shares for a chunk: the same number of words for each slot.
struct Words {
    words: Vec<u32>,
    bits: usize,
}

struct Garbling<'a> {
    joining: Joining<'a>,
    chunks: Chunks,
    /// Made at most once a turn.
    circuits: OnceLock<Vec<Circuit>>,
}

impl Garbling<'_> {
    fn run_one(
        &self,
        joint: &Planned,
        circuit: &Circuit,
        operands: &ChunkOfOperands,
        wires: &mut Wires,
    ) -> Result<Words> {
        let outputs = wires.run_circuit(circuit, operands.slots, || {
            let mut bits = BitWriter::default();
            write_inputs(joint, operands, Party::Garbler, &mut bits);
            Ok(bits.finish())
        })?;
        Ok(match lookup(&joint.function) {
            Some(lookup) => Words {
                words: wires.look_up(lookup, &outputs, self.joining.table)?,
                bits: lookup.width,
            },
            // The colours of a wire's two labels differ, so the colours that the two hold are shares of its bit.
            None => Words {
                words: outputs.iter().map(|wire| wire.colour().into()).collect(),
                bits: 1,
            },
        })
    }
}

impl Work for Garbling<'_> {
    fn choices(&self, blobs: &mut dyn Blobs, chunk: usize) -> Result<Vec<u8>> {
        let operands = self.joining.operands.read(blobs, self.chunks.get(chunk))?;
        let mut bits = BitWriter::default();
        for joint in self.joining.joints {
            write_inputs(joint, &operands, Party::Evaluator, &mut bits);
        }
        Ok(bits.finish())
    }

    fn run(&self, blobs: &mut dyn Blobs, chunk: usize, wires: &mut Wires) -> Result<Store<'_>> {
        let Joining {
            joints,
            operands,
            results,
            ..
        } = self.joining;
        let slots = self.chunks.get(chunk);
        let operands = operands.read(blobs, slots.clone())?;
        let circuits = self
            .circuits
            .get_or_init(|| joints.iter().map(circuit).collect());
        let mut shares = Vec::new();
        for (joint, circuit) in joints.iter().zip(circuits) {
            shares.push(self.run_one(joint, circuit, &operands, wires)?);
        }
        let packed = pack_by_slot(&shares, slots.len());
        Ok(Box::new(move |blobs| results.write(blobs, slots, &packed)))
    }
}

fn write_inputs(joint: &Planned, operands: &ChunkOfOperands, me: Party, bits: &mut BitWriter) {
    let inputs = joint.inputs(operands, me);
    for slot in 0..operands.slots {
        inputs.write(slot, bits);
    }
}

fn pack_by_slot(results: &[Words], slots: usize) -> Vec<u8> {
    let mut packed = BitWriter::default();
    for slot in 0..slots {
        for Words { words, bits } in results {
            let each = words.len() / slots;
            for &word in &words[slot * each..][..each] {
                packed.push(word.into(), *bits);
            }
        }
    }
    packed.finish()
}
