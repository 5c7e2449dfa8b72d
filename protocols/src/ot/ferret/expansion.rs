//! One expansion: from a base of random transfers to many more, under the same Δ.
//!
//! The base's first k transfers are the secret: labels v at the sender, and w = v ⊕ u·Δ at the receiver. The rest grow
//! [trees](super::tree), whose leaves are s at the sender and s ⊕ e·Δ at the receiver, where e has a single 1 in each
//! tree. The outputs are q = A·v ⊕ s and t = A·w ⊕ s ⊕ e·Δ. So the choices are A·u ⊕ e, which look random to the sender
//! if learning parity with noise is hard. Each tree's outputs can be made alone.

use std::borrow::Cow;
use std::sync::OnceLock;

use rayon::prelude::*;
use subtle::ConstantTimeEq;

use super::code::Code;
use super::parameters::Parameters;
use super::tree::{Tree, hole};
use crate::block::Block;
use crate::io::{Message, Reader};
use crate::random::{Seed, hash};
use crate::{Error, Result};

/// At either party.
pub struct Expansion {
    parameters: Parameters,
    /// The start of the trees' keys: public, and this expansion's alone.
    start: Block,
    code: Code,
    base: Vec<Block>,
    /// u, at a receiver who asks for chosen bits.
    secret_choices: OnceLock<Vec<bool>>,
}

/// What a party needs besides its base, to grow one tree.
pub enum Side {
    Sender { delta: Block },
    Receiver { corrections: Vec<Block> },
}

/// The sender's message.
pub struct Corrections {
    /// Tree after tree.
    pub blocks: Vec<Block>,
    /// A digest of the probe's label for each choice.
    digests: [Block; 2],
}

impl Message for Corrections {
    type Shape = Parameters;

    fn length(parameters: Parameters) -> usize {
        Block::BYTES * parameters.corrections() + Corrections::CHECK_BYTES
    }

    fn encode(&self) -> Cow<'_, [u8]> {
        let parts: [&[Block]; 2] = [&self.blocks, &self.digests];
        parts.map(bytemuck::cast_slice::<Block, u8>).concat().into()
    }

    fn read(reader: &mut Reader, parameters: Parameters) -> Result<Corrections> {
        Ok(Corrections {
            blocks: reader.values(parameters.corrections())?,
            digests: reader.value()?,
        })
    }
}

impl Corrections {
    pub const CHECK_BYTES: usize = size_of::<[Block; 2]>();
}

impl Expansion {
    /// `base` has a label for each of [`Parameters::base`]: of colour 0 at the sender, and of its choice's at the receiver.
    pub fn new(parameters: Parameters, nonce: Block, index: usize, base: Vec<Block>) -> Expansion {
        let index = (index as u64).to_le_bytes();
        let seed: Seed = hash("weft silent OT expansion", &[&nonce.to_bytes(), &index]);
        Expansion {
            parameters,
            start: Block::from_bytes(&hash("weft silent OT trees", &[&seed])),
            code: Code::new(Block::from_bytes(&hash("weft silent OT code", &[&seed]))),
            secret_choices: OnceLock::new(),
            base,
        }
    }

    pub fn parameters(&self) -> Parameters {
        self.parameters
    }

    /// At the sender.
    pub fn corrections(&self, delta: Block) -> Corrections {
        let scratch = || vec![Block::default(); self.parameters.leaves()];
        let blocks: Vec<Block> = (0..self.parameters.trees)
            .into_par_iter()
            .map_init(scratch, |leaves, tree| self.tree(tree).grow(delta, leaves))
            .flatten_iter()
            .collect();
        let probe = self.probe(&Side::Sender { delta });
        Corrections {
            digests: [probe, probe ^ delta].map(|label| digest(&blocks, label)),
            blocks,
        }
    }

    /// At the receiver. It catches a fault that puts the two out of step, not a sender who cheats.
    pub fn check(&self, message: &Corrections) -> Result<()> {
        let corrections = message.blocks[..self.parameters.corrections_of_a_tree()].to_vec();
        let probe = self.probe(&Side::Receiver { corrections });
        let [if_zero, if_one] = message.digests;
        let claimed = if_zero ^ (if_zero ^ if_one).times(probe.colour());
        let expected = digest(&message.blocks, probe);
        if bool::from(claimed.0.ct_eq(&expected.0)) {
            Ok(())
        } else {
            Err(Error::Peer("silent OT failed its consistency check"))
        }
    }

    /// Fills `labels` with one tree's outputs: q at the sender, and t at the receiver.
    pub fn labels(&self, side: &Side, tree: usize, labels: &mut [Block]) {
        match side {
            Side::Sender { delta } => drop(self.tree(tree).grow(*delta, labels)),
            Side::Receiver { corrections } => self.tree(tree).grow_with_hole(corrections, labels),
        }
        self.code
            .add_rows(self.secret(), tree * labels.len(), labels);
    }

    /// At the receiver: the colours of one tree's outputs, for much less work than its labels.
    pub fn choices(&self, tree: usize, choices: &mut [bool]) {
        let hole = hole(self.base_of_tree(tree));
        for (at, choice) in choices.iter_mut().enumerate() {
            *choice = at == hole;
        }
        let colours = || self.secret().iter().map(|label| label.colour()).collect();
        let secret = self.secret_choices.get_or_init(colours);
        self.code.add_rows(secret, tree * choices.len(), choices);
    }

    /// The XOR of the whole base and the first output, which is itself a transfer. `side` is for the first tree.
    fn probe(&self, side: &Side) -> Block {
        let mut outputs = vec![Block::default(); self.parameters.leaves()];
        self.labels(side, 0, &mut outputs);
        self.base.iter().fold(outputs[0], |sum, &label| sum ^ label)
    }

    fn secret(&self) -> &[Block] {
        &self.base[..self.parameters.secret]
    }

    fn tree(&self, tree: usize) -> Tree<'_> {
        let start = self.start ^ Block([0, tree as u64]);
        Tree::new(start, self.base_of_tree(tree))
    }

    fn base_of_tree(&self, tree: usize) -> &[Block] {
        let Parameters { secret, depth, .. } = self.parameters;
        &self.base[secret + tree * depth..][..depth]
    }
}

fn digest(corrections: &[Block], label: Block) -> Block {
    let corrections = blake3::hash(bytemuck::cast_slice(corrections));
    let parts: [&[u8]; 2] = [corrections.as_bytes(), &label.to_bytes()];
    Block::from_bytes(&hash("weft silent OT check", &parts))
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::super::parameters::{LARGE, SMALL};
    use super::*;
    use crate::block::blocks;
    use crate::random::expand;

    /// Both ends of the expansion that a known answer describes.
    struct Case {
        json: Value,
        delta: Block,
        sender: Expansion,
        receiver: Expansion,
    }

    fn cases() -> Vec<Case> {
        let text = include_str!("../../../../testvectors/silent_ot.json");
        let cases: [Value; 2] = serde_json::from_str(text).unwrap();
        let sizes = cases.into_iter().zip([SMALL, LARGE]);
        sizes.map(|(json, size)| case(json, size)).collect()
    }

    fn case(json: Value, size: Parameters) -> Case {
        let number = |field: &str| json[field].as_u64().unwrap() as usize;
        let bytes = |field: &str| hex::decode(json[field].as_str().unwrap()).unwrap();
        let block = |field: &str| Block::from_bytes(&bytes(field).try_into().unwrap());
        let parameters = size.cut_to(number("outputs"));
        let delta = block("delta");
        let seed = bytes("base_seed").try_into().unwrap();
        let stream = expand(&seed, &[], Block::BYTES * parameters.base());
        let end = |base| Expansion::new(parameters, block("nonce"), number("expansion"), base);
        Case {
            delta,
            sender: end(blocks(&stream).map(|t| t.of_colour_zero(delta)).collect()),
            receiver: end(blocks(&stream).collect()),
            json,
        }
    }

    fn outputs<T: Clone + Default>(size: Parameters, fill: impl Fn(usize, &mut [T])) -> Vec<T> {
        let mut outputs = vec![T::default(); size.outputs()];
        for (tree, outputs) in outputs.chunks_mut(size.leaves()).enumerate() {
            fill(tree, outputs);
        }
        outputs
    }

    #[test]
    fn an_expansion_has_its_known_answers() {
        let digest = |bytes: &[u8]| blake3::hash(bytes).to_hex().to_string();
        for Case {
            json,
            delta,
            sender,
            receiver,
        } in cases()
        {
            let size = sender.parameters;
            let message = sender.corrections(delta);
            assert_eq!(json["message"], hex::encode(message.encode()));
            receiver.check(&message).unwrap();

            let sent = outputs(size, |tree, labels| {
                sender.labels(&Side::Sender { delta }, tree, labels)
            });
            assert_eq!(json["sender_digest"], digest(bytemuck::cast_slice(&sent)));
            let received = outputs(size, |tree, labels| {
                let mut by_tree = message.blocks.chunks(size.corrections_of_a_tree());
                let corrections = by_tree.nth(tree).unwrap().to_vec();
                receiver.labels(&Side::Receiver { corrections }, tree, labels);
            });
            assert_eq!(
                json["receiver_digest"],
                digest(bytemuck::cast_slice(&received))
            );
            let choices = outputs(size, |tree, choices| receiver.choices(tree, choices));
            assert_eq!(
                json["choices_digest"],
                digest(bytemuck::cast_slice(&choices))
            );
        }
    }

    #[test]
    fn a_changed_correction_or_base_label_fails_the_check() {
        let Case {
            delta,
            sender,
            mut receiver,
            ..
        } = cases().remove(0);
        let fault = Block([2, 0]);
        let mut message = sender.corrections(delta);
        for at in 0..message.blocks.len() {
            message.blocks[at] ^= fault;
            assert!(
                matches!(receiver.check(&message), Err(Error::Peer(_))),
                "correction {at}"
            );
            message.blocks[at] ^= fault;
        }
        for at in [0, 40_000, receiver.base.len() - 1] {
            receiver.base[at] ^= fault;
            assert!(receiver.check(&message).is_err(), "label {at}");
            receiver.base[at] ^= fault;
        }
    }

    #[test]
    fn a_message_of_another_length_is_refused() {
        let length = Corrections::length(SMALL);
        for wrong in [0, length - 1, length + 1] {
            assert!(matches!(
                Corrections::decode(vec![0; wrong], SMALL),
                Err(Error::Peer(_))
            ));
        }
    }
}
