//! A party's shares of a layered circuit's wires, for many values at once, and the gates that need no peer.

use weft_circuits::layered::{Layered, LocalGate, Register};

use super::round::Side;
use super::rows::{Rows, WORD_BITS, xor_into, xor_product_into};
use crate::bits::{BitReader, BitWriter};
use crate::simd::vectorised;

pub struct Registers {
    rows: Rows,
    /// Each register's row. Those that have no value share the first, which is zero.
    places: Vec<u32>,
}

impl Registers {
    /// `bits` lie one value after another, with no padding.
    pub fn of_inputs(circuit: &Layered, Side { me, count }: Side, bits: &[u8]) -> Registers {
        let own = &circuit.inputs[me.index()];
        let stride = own.len().div_ceil(WORD_BITS).max(1);
        let mut records = vec![0; count * stride];
        let mut reader = BitReader::new(bits);
        for record in records.chunks_exact_mut(stride) {
            reader.take_words(record, own.len());
        }
        let inputs = Rows::of_records(&records, stride, own.len());

        let mut registers = Registers::zeros(circuit, count, 0);
        registers.rows.reserve(1 + own.len());
        registers.set(circuit.ones[me.index()], &vec![u64::MAX; inputs.length()]);
        for (row, &register) in own.iter().enumerate() {
            registers.set(register, inputs.get(row));
        }
        registers
    }

    /// The inverse of [`Registers::save`].
    pub fn load(circuit: &Layered, count: usize, live: &[Register], saved: &[u8]) -> Registers {
        let mut registers = Registers::zeros(circuit, count, live.len());
        let mut reader = BitReader::new(saved);
        for (row, &register) in (1..).zip(live) {
            registers.rows.read(row, &mut reader);
            registers.places[register] = row as u32;
        }
        registers
    }

    fn zeros(circuit: &Layered, count: usize, spare_rows: usize) -> Registers {
        Registers {
            rows: Rows::zeros(count, 1 + spare_rows),
            places: vec![0; circuit.registers],
        }
    }

    pub fn save(&self, live: &[Register]) -> Vec<u8> {
        let mut writer = BitWriter::with_capacity(live.len() * self.rows.length() * WORD_BITS);
        for &register in live {
            self.rows.write(self.place(register), &mut writer);
        }
        writer.finish()
    }

    /// The bits of some registers, one value after another.
    pub fn by_value(&self, registers: &[Register]) -> Vec<u8> {
        let places = Vec::from_iter(registers.iter().map(|&register| self.place(register)));
        self.rows.by_value(&places)
    }

    #[inline(always)]
    pub fn get(&self, register: Register) -> &[u64] {
        self.rows.get(self.place(register))
    }

    /// Of a register that was loaded.
    pub fn get_mut(&mut self, register: Register) -> &mut [u64] {
        self.rows.get_mut(self.place(register))
    }

    pub fn run(&mut self, gates: &[LocalGate]) {
        self.rows.reserve(gates.len());
        let mut row = vec![0; self.rows.length()];
        vectorised(
            #[inline(always)]
            || {
                for gate in gates {
                    row.fill(0);
                    match gate {
                        LocalGate::Xor { operands, result } => {
                            for &operand in operands {
                                xor_into(&mut row, self.get(operand));
                            }
                            self.set(*result, &row);
                        }
                        &LocalGate::And {
                            operands: [left, right],
                            result,
                        } => {
                            xor_product_into(&mut row, self.get(left), self.get(right));
                            self.set(result, &row);
                        }
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn set(&mut self, register: Register, row: &[u64]) {
        self.places[register] = self.rows.push(row) as u32;
    }

    #[inline(always)]
    fn place(&self, register: Register) -> usize {
        self.places[register] as usize
    }
}
