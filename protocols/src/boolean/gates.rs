//! A layered circuit on XOR shares, for many values at once.
//!
//! For the chooser's bit c and its peer's vector v, the chooser sends d = c ⊕ r and the peer e = v ⊕ m₀ ⊕ m₁. Then
//! c·e ⊕ m_r and d·(m₀ ⊕ m₁) ⊕ m₀ are shares of c·v.

use std::sync::Arc;

use weft_circuits::layered::{Layer, Layered, Register};

use super::pads::Supply;
use super::registers::Registers;
use super::round::{Cost, Round, RoundPads, Rounds, Side};
use super::rows::{WORD_BITS, xor_into, xor_product_into};
use crate::Result;
use crate::bits::{BitReader, BitWriter};

/// From a party's input bits to its shares of the output bits. Both lie one value after another, with no padding.
pub fn evaluation(circuit: impl Into<Arc<Layered>>) -> Rounds {
    let circuit: Arc<Layered> = circuit.into();
    let round = |index| {
        Box::new(LayerRound {
            circuit: circuit.clone(),
            index,
        }) as Box<dyn Round>
    };
    (0..circuit.layers.len() - 1).map(round).collect()
}

/// The last round also runs the closing layer, which has no products.
struct LayerRound {
    circuit: Arc<Layered>,
    index: usize,
}

impl LayerRound {
    fn layer(&self) -> &Layer {
        &self.circuit.layers[self.index]
    }
}

impl Round for LayerRound {
    fn cost(&self) -> Cost {
        let products = self.layer().products.iter();
        products.fold(Cost::default(), |cost, product| {
            cost.with_product(product.chooser, product.entries.len())
        })
    }

    /// For each product, the chooser has r and then m_r for each entry. Its peer has m₀ and m₀ ⊕ m₁ for each entry.
    fn pads(&self, Side { me, count }: Side, supply: &mut Supply) -> Result<Vec<u8>> {
        let chooser = supply.chooser(me);
        let products = self.layer().products.iter();
        let mut writer = BitWriter::default();
        for product in products.filter(|product| product.chooser == chooser) {
            let width = product.entries.len();
            let rows = supply.next(count, width)?.map(|pads| pads.rows());
            if chooser == me {
                let [r, m_r] = rows;
                r.write(0, &mut writer);
                for entry in 0..width {
                    m_r.write(entry, &mut writer);
                }
            } else {
                let [m_0, mut m_1] = rows;
                for entry in 0..width {
                    m_0.write(entry, &mut writer);
                    xor_into(m_1.get_mut(entry), m_0.get(entry));
                    m_1.write(entry, &mut writer);
                }
            }
        }
        Ok(writer.finish())
    }

    fn send(&self, side: Side, shares: &mut Vec<u8>, pads: RoundPads) -> Vec<u8> {
        let Side { me, count } = side;
        let mut registers = match self.index.checked_sub(1) {
            None => Registers::of_inputs(&self.circuit, side, shares),
            Some(before) => {
                let live = &self.circuit.layers[before].live;
                Registers::load(&self.circuit, count, live, shares)
            }
        };
        registers.run(&self.layer().gates);
        *shares = registers.save(&self.layer().live);

        let mut pads = pads.map(BitReader::new);
        let mut message = BitWriter::with_capacity(count * self.cost().bits[me.index()]);
        let mut masked = vec![0; count.div_ceil(WORD_BITS)];
        let mut send_masked = |register: Register, pads: &mut BitReader| {
            pads.take_words(&mut masked, count);
            xor_into(&mut masked, registers.get(register));
            message.push_words(&masked, count);
        };
        for product in &self.layer().products {
            let pads = &mut pads[product.chooser.index()];
            if product.chooser == me {
                send_masked(product.bit, pads);
                pads.skip(product.entries.len() * count);
            } else {
                for entry in &product.entries {
                    pads.skip(count);
                    send_masked(entry.factor, pads);
                }
            }
        }
        message.finish()
    }

    fn receive(&self, side: Side, shares: &[u8], pads: RoundPads, message: &[u8]) -> Vec<u8> {
        let Side { me, count } = side;
        let mut registers = Registers::load(&self.circuit, count, &self.layer().live, shares);
        let mut pads = pads.map(BitReader::new);
        let mut message = BitReader::new(message);
        // The share is bit·factor ⊕ mask, which is c·e ⊕ m_r at the chooser and d·(m₀ ⊕ m₁) ⊕ m₀ at its peer.
        let [mut bit, mut factor, mut mask] = [(); 3].map(|()| vec![0; count.div_ceil(WORD_BITS)]);
        for product in &self.layer().products {
            let pads = &mut pads[product.chooser.index()];
            let is_chooser = product.chooser == me;
            if is_chooser {
                bit.copy_from_slice(registers.get(product.bit));
                pads.skip(count);
            } else {
                message.take_words(&mut bit, count);
            }
            for entry in &product.entries {
                pads.take_words(&mut mask, count);
                let factors = if is_chooser { &mut message } else { &mut *pads };
                factors.take_words(&mut factor, count);
                let result = registers.get_mut(entry.result);
                xor_product_into(result, &bit, &factor);
                xor_into(result, &mask);
            }
        }
        if let [closing] = &self.circuit.layers[self.index + 1..] {
            registers.run(&closing.gates);
            return registers.by_value(&self.circuit.outputs);
        }
        registers.save(&self.layer().live)
    }
}
