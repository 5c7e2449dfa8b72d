//! The shallow forms of the gadgets, on XOR shares with ideal cross products.

use num_bigint::BigInt;
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use weft_circuits::layered::{Layer, Layered, LocalGate};
use weft_circuits::noise::{Noise, Sampler, ratio};
use weft_circuits::{AES_BITS, Builder, Format, Int, Party, Range, Rounding, Wire};

/// A party's shares. None stands for a register that is not live, so reading one fails the test.
type Shares = Vec<Option<bool>>;

fn run_gates(layer: &Layer, shares: &mut Shares) {
    for gate in &layer.gates {
        let read = |&register: &usize| shares[register].unwrap();
        let (result, value) = match gate {
            LocalGate::Xor { operands, result } => {
                (result, operands.iter().map(read).fold(false, |a, b| a ^ b))
            }
            LocalGate::And { operands, result } => {
                (result, read(&operands[0]) & read(&operands[1]))
            }
        };
        shares[*result] = Some(value);
    }
}

fn evaluate(circuit: &Layered, inputs: [&[bool]; 2], rng: &mut TestRng) -> Vec<bool> {
    let mut parties = [0, 1].map(|me| {
        let mut shares: Shares = vec![None; circuit.registers];
        shares[circuit.zero] = Some(false);
        for owner in [0, 1] {
            shares[circuit.ones[owner]] = Some(owner == me);
            assert_eq!(circuit.inputs[owner].len(), inputs[owner].len());
            for (&register, &bit) in circuit.inputs[owner].iter().zip(inputs[owner]) {
                shares[register] = Some(bit && owner == me);
            }
        }
        shares
    });
    let (closing, layers) = circuit.layers.split_last().unwrap();
    for layer in layers {
        parties
            .iter_mut()
            .for_each(|shares| run_gates(layer, shares));
        let before = parties.clone();
        for shares in &mut parties {
            let mut kept = vec![None; circuit.registers];
            layer.live.iter().for_each(|&at| kept[at] = shares[at]);
            *shares = kept;
        }
        for product in &layer.products {
            let chooser = product.chooser.index();
            let bit = parties[chooser][product.bit].unwrap();
            for entry in &product.entries {
                let mask: bool = rng.random();
                let factor = before[1 - chooser][entry.factor].unwrap();
                *parties[0][entry.result].as_mut().unwrap() ^= mask;
                *parties[1][entry.result].as_mut().unwrap() ^= mask ^ (bit & factor);
            }
        }
    }
    assert!(closing.products.is_empty());
    parties
        .iter_mut()
        .for_each(|shares| run_gates(closing, shares));
    let open = |&at: &usize| parties[0][at].unwrap() ^ parties[1][at].unwrap();
    circuit.outputs.iter().map(open).collect()
}

fn rounds(circuit: &Layered) -> usize {
    circuit
        .layers
        .iter()
        .filter(|layer| !layer.products.is_empty())
        .count()
}

fn bits_sent(circuit: &Layered) -> usize {
    let products = circuit.layers.iter().flat_map(|layer| &layer.products);
    products.map(|product| 1 + product.entries.len()).sum()
}

fn spell(value: i64, bits: usize) -> impl Iterator<Item = bool> {
    (0..bits).map(move |bit| value >> bit & 1 == 1)
}

const RESULT: Format = Format {
    bits: 16,
    signed: true,
};

/// On every pair of signed 5-bit values, one from each party.
fn check_pairs(
    gadget: impl Fn(&mut Builder, &Int, &Int) -> Int,
    expected: impl Fn(i64, i64) -> i64,
) {
    const BITS: usize = 5;
    let circuit = Layered::build(|builder| {
        let [a, b] = Party::BOTH.map(|party| Int::new(builder.inputs(party, BITS), true));
        gadget(builder, &a, &b).low_bits(RESULT.bits)
    });
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    for a in -16..16 {
        for b in -16..16 {
            let [left, right] = [a, b].map(|value| Vec::from_iter(spell(value, BITS)));
            let result = evaluate(&circuit, [&left, &right], &mut rng);
            assert_eq!(RESULT.decode(&result), expected(a, b).into(), "{a}, {b}");
        }
    }
}

#[test]
fn integer_gadgets_are_exact_on_every_pair_of_small_values() {
    check_pairs(Builder::add, |a, b| a + b);
    check_pairs(Builder::subtract, |a, b| a - b);
    check_pairs(|c, a, b| Int::from_bit(c.less(a, b)), |a, b| (a < b).into());
    check_pairs(
        |c, a, b| c.add_or_subtract(b.bit(0), a, b),
        |a, b| if b & 1 == 1 { a - b } else { a + b },
    );
    check_pairs(
        |c, _, b| c.clamp(b, &Range::new(-3, 5)),
        |_, b| b.clamp(-3, 5),
    );
    let of_sum = |gadget: fn(&mut Builder, &Int) -> Int| {
        move |c: &mut Builder, a: &Int, b: &Int| {
            let sum = c.add(a, b);
            gadget(c, &sum)
        }
    };
    check_pairs(of_sum(|c, x| c.clamp(x, &Range::new(-3, 5))), |a, b| {
        (a + b).clamp(-3, 5)
    });
    check_pairs(of_sum(|c, x| Int::from_bit(c.nonzero(x))), |a, b| {
        (a + b != 0).into()
    });
    check_pairs(
        of_sum(|c, x| c.truncate(x, 2, Rounding::NearestEven)),
        |a, b| ((a + b) as f64 / 4.0).round_ties_even() as i64,
    );
    check_pairs(
        of_sum(|c, x| Int::new(c.at_least(x, &[-40, -7, 9]), false)),
        |a, b| 1 + 2 * i64::from(a + b >= -7) + 4 * i64::from(a + b >= 9),
    );
}

#[test]
fn many_addends_are_summed_exactly() {
    let addends = |a: &Int, b: &Int| {
        let constant = Int::constant(&(-11).into());
        [
            a.clone(),
            b.shift_left(3),
            Int::from_bit(a.bit(1)),
            constant,
            b.clone(),
            a.shift_left(1),
            a.clone(),
        ]
    };
    for count in 0..=7 {
        check_pairs(
            |c, a, b| c.sum(&addends(a, b)[..count]),
            |a, b| {
                [a, 8 * b, a >> 1 & 1, -11, b, 2 * a, a][..count]
                    .iter()
                    .sum()
            },
        );
    }
}

fn table(entries: i64, width: usize, multiplier: i64) -> Vec<BigInt> {
    (0..entries)
        .map(|at| ((at * at + 3) * multiplier % (1 << width)).into())
        .collect()
}

#[test]
fn a_clamped_read_gives_the_nearest_entry() {
    for (entries, width, shift) in [(4, 9, 0), (8, 9, 1), (32, 1, 0), (256, 3, 0), (16, 12, 5)] {
        let table = table(entries, width, 37);
        for count in 1..=4 {
            let read = |c: &mut Builder, a: &Int, b: &Int| {
                let addends = [b.clone(), a.clone(), a.shift_left(2), b.clone()];
                Int::new(
                    c.lookup_clamped(&addends[..count], shift, &table, width),
                    false,
                )
            };
            check_pairs(read, |a, b| {
                let sum: i64 = [b, a, 4 * a, b][..count].iter().sum();
                let index = (sum >> shift).clamp(0, entries - 1);
                i64::try_from(&table[index as usize]).unwrap()
            });
        }
    }
}

/// A model's link: two parts of 18 bits, and 256 entries of 22.
fn link(table: &[BigInt]) -> Layered {
    Layered::build(|builder| {
        let parts = Party::BOTH.map(|party| Int::new(builder.inputs(party, 18), true));
        builder.lookup_clamped(&parts, 5, table, 22)
    })
}

#[test]
fn a_read_costs_the_same_whatever_the_table_holds() {
    for multiplier in [0, 1, 12_345] {
        let circuit = link(&table(256, 22, multiplier));
        assert_eq!((rounds(&circuit), bits_sent(&circuit)), (8, 533));
    }
}

#[test]
fn what_one_party_holds_costs_nothing() {
    for party in Party::BOTH {
        let circuit = Layered::build(|builder| {
            let own = Int::new(builder.inputs(party, 18), true);
            builder.lookup_clamped(&[own], 5, &table(256, 22, 1), 22)
        });
        assert_eq!(bits_sent(&circuit), 0);
    }
}

#[test]
fn samplers_give_the_garbled_circuits_draws_from_the_same_bits() {
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let noises = [
        Noise::Laplace { scale: ratio(1, 1) },
        Noise::Laplace {
            scale: ratio(70_000, 3),
        },
        Noise::Gaussian { sigma: ratio(1, 2) },
        Noise::Gaussian {
            sigma: ratio(1400, 1),
        },
        Noise::Gaussian {
            sigma: ratio(1 << 33, 1),
        },
    ];
    for noise in noises {
        let sampler = Sampler::new(&noise, 100, 64).unwrap();
        let draws = |builder: &mut Builder| -> Vec<Wire> {
            let value = Int::new(builder.joint_random(20), true);
            let draw = sampler.draw(builder);
            let noisy = builder.add(&value, &draw);
            [noisy.low_bits(64), sampler.draw(builder).low_bits(64)].concat()
        };
        let shallow = Layered::build(draws);
        let mut builder = Builder::default();
        let outputs = draws(&mut builder);
        let garbled = builder.finish(&outputs);
        for _ in 0..60 {
            let [left, right] = Party::BOTH.map(|party| {
                Vec::from_iter((0..garbled.input_bits(party)).map(|_| rng.random::<bool>()))
            });
            assert_eq!(
                evaluate(&shallow, [&left, &right], &mut rng),
                garbled.run_clear(1, [&left, &right])
            );
        }
    }
}

#[test]
fn a_gaussian_draw_costs_what_it_did() {
    let sampler = Sampler::new(
        &Noise::Gaussian {
            sigma: ratio(1400, 1),
        },
        1000,
        64,
    )
    .unwrap();
    let circuit = Layered::build(|builder| {
        sampler
            .draw(builder)
            .low_bits(sampler.range().format().bits)
    });
    assert_eq!((rounds(&circuit), bits_sent(&circuit) / 8), (18, 592));
}

/// The example of FIPS 197, appendix C.1. P0 has the key, and P1 the block.
#[test]
fn aes_gives_the_standards_answer() {
    let bits = |block: u128| {
        Vec::from_iter(
            block
                .to_be_bytes()
                .into_iter()
                .flat_map(|byte| spell(byte.into(), 8)),
        )
    };
    let key = bits(0x000102030405060708090a0b0c0d0e0f);
    let block = bits(0x00112233445566778899aabbccddeeff);
    let circuit = Layered::build(|builder| {
        let [key, block] =
            Party::BOTH.map(|party| builder.inputs(party, AES_BITS).try_into().unwrap());
        builder.aes(&key, &block)
    });
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let encrypted = evaluate(&circuit, [&key, &block], &mut rng);
    assert_eq!(encrypted, bits(0x69c4e0d86a7b0430d8cdb78070b4c55a));
    // The key's own schedule sends nothing, and each of the other 160 S-boxes 120 bits.
    assert_eq!(bits_sent(&circuit), 160 * 120);
    assert_eq!(rounds(&circuit), 40);
}
