//! AES-128, as in FIPS 197. Bytes are in the standard's order, and each starts with its least significant bit.
//!
//! Only the S-box has ANDs. It inverts in a [tower of fields](crate::tower), and all else is linear.

use std::array::from_fn;
use std::sync::LazyLock;

use crate::builder::{Builder, Wire};
use crate::tower;

pub const AES_BITS: usize = 128;
/// The bytes of a block that the first round mixes into one column. If the others are known to the holder of the key,
/// only four S-boxes of each of the first two rounds have a secret input.
pub const AES_DIAGONAL: [usize; 4] = [0, 5, 10, 15];

const ROUNDS: usize = 10;
/// x^8, in the field of AES.
const REDUCTION: u8 = 0x1b;
const SBOX_CONSTANT: u8 = 0x63;

type Byte = [Wire; 8];
/// Byte 4c + r is row r of column c.
type State = [Byte; 16];
/// A linear map of bytes, by its value on each bit.
type Linear = [u8; 8];

const TIMES_X: Linear = [2, 4, 8, 16, 32, 64, 128, REDUCTION];

/// The S-box is `out_of_tower`(`into_tower`(x)⁻¹) + `SBOX_CONSTANT`.
struct Sbox {
    into_tower: Linear,
    out_of_tower: Linear,
}

static SBOX: LazyLock<Sbox> = LazyLock::new(|| {
    // x goes to a root of its polynomial, and its powers to the root's.
    let powers = |root| -> Linear { from_fn(|exponent| tower::power(root, exponent)) };
    let is_root = |&root: &u8| tower::power(root, 8) == apply(&powers(root), REDUCTION);
    let root = (0..=u8::MAX).find(is_root);
    let into_tower = powers(root.expect("fields of one size are isomorphic"));

    let affine = |byte: u8| (0..5).fold(0, |sum, shift| sum ^ byte.rotate_left(shift));
    let out_of_tower = from_fn(|bit| {
        let original = (0..=u8::MAX).find(|&byte| apply(&into_tower, byte) == 1 << bit);
        affine(original.expect("an isomorphism is onto"))
    });
    Sbox {
        into_tower,
        out_of_tower,
    }
});

fn apply(map: &Linear, byte: u8) -> u8 {
    let set = (0..8).filter(|bit| byte >> bit & 1 == 1);
    set.fold(0, |sum, bit| sum ^ map[bit])
}

fn constant(byte: u8) -> Byte {
    from_fn(|bit| Wire::constant(byte >> bit & 1 == 1))
}

fn bytes_of(bits: &[Wire; AES_BITS]) -> State {
    from_fn(|byte| from_fn(|bit| bits[8 * byte + bit]))
}

fn shift_rows(state: &State) -> State {
    from_fn(|at| state[(at + 4 * (at % 4)) % 16])
}

impl Builder {
    pub fn aes(&mut self, key: &[Wire; AES_BITS], block: &[Wire; AES_BITS]) -> Vec<Wire> {
        let mut key = bytes_of(key);
        let mut round_constant = 1;
        let mut state = self.add_states(&bytes_of(block), &key);
        for round in 1..=ROUNDS {
            state = shift_rows(&state.map(|byte| self.substitute(&byte)));
            if round < ROUNDS {
                state = self.mix_columns(&state);
            }
            key = self.next_round_key(&key, round_constant);
            round_constant = apply(&TIMES_X, round_constant);
            state = self.add_states(&state, &key);
        }
        state.as_flattened().to_vec()
    }

    fn substitute(&mut self, byte: &Byte) -> Byte {
        let element = self.map_byte(&SBOX.into_tower, byte);
        let inverse = self.field_inverse(&element);
        let mapped = self.map_byte(&SBOX.out_of_tower, &inverse);
        self.add_bytes(&mapped, &constant(SBOX_CONSTANT))
    }

    /// Row r of a column a becomes x·(a_r + a_(r+1)) + a_(r+1) + (a_(r+2) + a_(r+3)).
    fn mix_columns(&mut self, state: &State) -> State {
        let below = |at: usize, rows: usize| at - at % 4 + (at + rows) % 4;
        let pairs: State = from_fn(|at| self.add_bytes(&state[at], &state[below(at, 1)]));
        from_fn(|at| {
            let doubled = self.map_byte(&TIMES_X, &pairs[at]);
            let others = self.add_bytes(&state[below(at, 1)], &pairs[below(at, 2)]);
            self.add_bytes(&doubled, &others)
        })
    }

    fn next_round_key(&mut self, key: &State, round_constant: u8) -> State {
        let mut column: [Byte; 4] = from_fn(|row| self.substitute(&key[12 + (row + 1) % 4]));
        column[0] = self.add_bytes(&column[0], &constant(round_constant));
        from_fn(|at| {
            column[at % 4] = self.add_bytes(&column[at % 4], &key[at]);
            column[at % 4]
        })
    }

    fn map_byte(&mut self, map: &Linear, byte: &[Wire]) -> Byte {
        from_fn(|bit| {
            let terms = byte.iter().zip(map);
            let terms = terms.filter(|&(_, image)| image >> bit & 1 == 1);
            terms.fold(Wire::FALSE, |sum, (&wire, _)| self.xor(sum, wire))
        })
    }

    fn add_bytes(&mut self, a: &Byte, b: &Byte) -> Byte {
        from_fn(|bit| self.xor(a[bit], b[bit]))
    }

    fn add_states(&mut self, a: &State, b: &State) -> State {
        from_fn(|at| self.add_bytes(&a[at], &b[at]))
    }
}
