//! Circuits on XOR shares: each round against known answers, and whole schedules against big integers.

mod support;

use std::ops::Range;

use num_bigint::BigInt;
use num_integer::Integer;
use serde_json::Value;
use support::Outcome;
use weft_circuits::layered::Layered;
use weft_circuits::{Format, Int, Party};
use weft_protocols::Result;
use weft_protocols::bits::{BitReader, BitWriter};
use weft_protocols::block::{Block, blocks};
use weft_protocols::boolean::{Rounds, Schedule, Side, Supply, Task, Work, conversion, evaluation};
use weft_protocols::io::{Blob, Blobs, Scope};
use weft_protocols::label_hash::LabelHash;
use weft_protocols::ot::{Ferret, SoftSpoken, Source};
use weft_protocols::pair::{Received, Sent, Sources, Transfers};
use weft_protocols::ring::Ring;

fn bytes(value: &Value) -> Vec<u8> {
    hex::decode(value.as_str().unwrap()).unwrap()
}

fn number(value: &Value) -> usize {
    value.as_u64().unwrap() as usize
}

/// `transfers` has a direction for each chooser.
fn known_supply(transfers: &Value, me: Party, chooser: Party) -> Supply<'static> {
    let direction = &transfers[chooser.index()];
    let blocks_of = |field| Vec::from_iter(blocks(&bytes(&direction[field])));
    let labels = blocks_of("labels");
    let delta = blocks_of("delta")[0];
    let hash = LabelHash::new(blocks_of("key")[0]);
    if me != chooser {
        return Supply::of_sender(Sent {
            labels,
            delta,
            hash,
        });
    }
    let choices = direction["choices"].as_array().unwrap();
    let chosen = |(label, choice): (Block, &Value)| label ^ delta.times(choice == 1);
    let labels = labels.into_iter().zip(choices).map(chosen).collect();
    Supply::of_chooser(Received { labels, hash })
}

fn selection(width: usize) -> Rounds {
    evaluation(Layered::build(|builder| {
        let shared = builder.joint_random(1 + width);
        shared[1..]
            .iter()
            .map(|&bit| builder.and(shared[0], bit))
            .collect()
    }))
}

#[test]
fn a_round_has_its_known_messages_and_shares() {
    let cases: Vec<Value> =
        serde_json::from_str(include_str!("../../testvectors/xor_shares.json")).unwrap();
    assert_eq!(cases.len(), 5);
    for case in cases {
        let count = number(&case["count"]);
        let bits = number(&case["bits"]);
        let rounds = match case["signed"].as_bool() {
            None => selection(bits),
            Some(signed) => conversion(
                Format { bits, signed },
                Ring::new(number(&case["ring"])),
                count,
            ),
        };
        let [round] = &rounds[..] else {
            panic!("more than one round")
        };
        for me in Party::BOTH {
            let side = Side { me, count };
            let [first, second] = Party::BOTH.map(|chooser| {
                let mut supply = known_supply(&case["transfers"], me, chooser);
                round.pads(side, &mut supply).unwrap()
            });
            let pads = [&first[..], &second];
            let mut shares = bytes(&case["inputs"][me.index()]);
            assert_eq!(
                round.send(side, &mut shares, pads),
                bytes(&case["messages"][me.index()])
            );
            let message = bytes(&case["messages"][me.other().index()]);
            assert_eq!(
                round.receive(side, &shares, pads, &message),
                bytes(&case["outputs"][me.index()])
            );
        }
    }
}

#[test]
fn a_round_refuses_too_few_transfers() {
    let cases: Value =
        serde_json::from_str(include_str!("../../testvectors/xor_shares.json")).unwrap();
    let side = Side {
        me: Party::Garbler,
        count: number(&cases[0]["count"]) + 1,
    };
    for chooser in Party::BOTH {
        let mut supply = known_supply(&cases[0]["transfers"], side.me, chooser);
        assert!(selection(2)[0].pads(side, &mut supply).is_err());
    }
}

/// A number from each party, their difference on XOR shares, and that as additive shares.
#[derive(Clone)]
struct Subtraction {
    /// Of the difference, which wraps.
    format: Format,
    ring: Ring,
    /// The conversion is the one that suits this many values.
    planned_for: usize,
    /// By party.
    numbers: [Vec<u64>; 2],
}

impl Subtraction {
    /// The first values are both ends of the format, and those next to zero.
    fn new(bits: usize, signed: bool, ring: usize, count: usize) -> Subtraction {
        let mut random = support::random(count as u64);
        let mut numbers =
            [0, 1].map(|_| Vec::from_iter((0..count).map(|_| u64::from_le_bytes(random.array()))));
        let half = 1u64 << (bits - 1);
        let [left, right] = &mut numbers;
        for ((left, right), difference) in
            left.iter_mut()
                .zip(right)
                .zip([half, half - 1, u64::MAX, 0])
        {
            *left = right.wrapping_add(difference);
        }
        Subtraction {
            format: Format { bits, signed },
            ring: Ring::new(ring),
            planned_for: count,
            numbers,
        }
    }

    fn count(&self) -> usize {
        self.numbers[0].len()
    }

    fn rounds(&self) -> Rounds {
        let mut rounds = evaluation(Layered::build(|builder| {
            let [a, b] =
                Party::BOTH.map(|party| Int::new(builder.inputs(party, self.format.bits), false));
            builder.subtract(&a, &b).low_bits(self.format.bits)
        }));
        rounds.extend(conversion(self.format, self.ring, self.planned_for));
        rounds
    }

    fn expected(&self) -> Vec<BigInt> {
        let modulus = BigInt::from(1) << self.format.bits;
        let lowest = if self.format.signed {
            -&modulus / 2
        } else {
            BigInt::ZERO
        };
        let wrapped =
            |(&a, &b): (&u64, &u64)| (BigInt::from(a) - b - &lowest).mod_floor(&modulus) + &lowest;
        let differences = self.numbers[0].iter().zip(&self.numbers[1]).map(wrapped);
        differences
            .map(|difference| difference.mod_floor(&(BigInt::from(1) << self.ring.bits())))
            .collect()
    }
}

struct Subtracting<'a> {
    tasks: &'a [Subtraction],
    me: usize,
}

impl Subtracting<'_> {
    fn results(&self, task: usize) -> Blob<u8> {
        Scope::new("results")
            .blob(task)
            .with_width(self.tasks[task].ring.bytes())
    }
}

impl Work for Subtracting<'_> {
    fn rounds(&self, task: usize) -> Rounds {
        self.tasks[task].rounds()
    }

    fn inputs(&self, _: &mut dyn Blobs, task: usize, values: Range<usize>) -> Result<Vec<u8>> {
        let mut bits = BitWriter::default();
        for &number in &self.tasks[task].numbers[self.me][values] {
            bits.push(number, self.tasks[task].format.bits);
        }
        Ok(bits.finish())
    }

    fn store(
        &self,
        blobs: &mut dyn Blobs,
        task: usize,
        values: Range<usize>,
        shares: &[u8],
    ) -> Result<()> {
        self.results(task).write(blobs, values.start, shares)
    }
}

/// Checks the results and the bytes.
fn run(
    tasks: &[Subtraction],
    source: &'static dyn Source,
    frame: usize,
    seed: u64,
) -> Outcome<Vec<Vec<u8>>> {
    let schedule = Schedule::new(
        tasks
            .iter()
            .map(|task| Task::new(task.count(), &task.rounds()))
            .collect(),
    );
    let sources = Sources::both(source);
    let outcome = support::run(2, frame, seed, |io| {
        let work = Subtracting { tasks, me: io.me() };
        let transfers = Transfers::set_up(io, sources, schedule.demand())?.unwrap();
        schedule.run(io, transfers, &work)?;
        io.step("read", |step| {
            (0..tasks.len())
                .map(|task| work.results(task).read(step.blobs, 0..tasks[task].count()))
                .collect()
        })
    });
    outcome.assert_planned(
        &schedule
            .demand()
            .set_up_traffic(sources)
            .then(&schedule.traffic()),
    );
    let [left, right]: &[Vec<Vec<u8>>; 2] = outcome.results[..].try_into().unwrap();
    for (index, task) in tasks.iter().enumerate() {
        let opened = task.ring.add(&left[index], &right[index]);
        assert!(
            task.ring.residues(&opened).eq(task.expected()),
            "task {index}"
        );
    }
    outcome
}

#[test]
fn tasks_of_every_format_and_ring_share_their_rounds() {
    let mut tasks = Vec::new();
    for (bits, ring) in [
        (1, 1),
        (1, 2),
        (1, 40),
        (2, 4),
        (14, 15),
        (14, 41),
        (63, 65),
        (64, 64),
        (64, 129),
        (9, 700),
    ] {
        for signed in [false, true] {
            let direct = Subtraction::new(bits, signed, ring, 5 + 7 * tasks.len());
            tasks.push(Subtraction {
                planned_for: 10_000_000,
                ..direct.clone()
            });
            tasks.push(direct);
        }
    }
    let deepest = tasks.iter().map(|task| task.rounds().len()).max();
    assert_eq!(deepest, Some(9), "7 for 64 bits, and 2 to convert");
    let alone = run(
        &[Subtraction {
            planned_for: 10_000_000,
            ..Subtraction::new(64, true, 129, 4)
        }],
        &Ferret,
        1 << 22,
        1,
    );
    assert_eq!(run(&tasks, &Ferret, 1 << 22, 1).rounds, alone.rounds);
}

#[test]
fn many_pieces_pass_through_a_small_frame() {
    let tasks = [
        Subtraction::new(20, true, 50, 45_001),
        Subtraction::new(3, false, 8, 70),
    ];
    run(&tasks, &Ferret, 1 << 15, 2);
}

#[test]
fn a_second_wave_has_pads_of_its_own() {
    let task = Subtraction::new(64, true, 4096, 2400);
    let task = Subtraction {
        planned_for: 0,
        ..task
    };
    let schedule = Schedule::new(vec![Task::new(task.count(), &task.rounds())]);
    assert_eq!(
        schedule.traffic().rounds(usize::MAX),
        2 * task.rounds().len() as u64
    );
    run(&[task], &Ferret, 1 << 22, 3);
}

#[test]
fn only_the_shape_of_the_messages_is_fixed() {
    let task = Subtraction::new(16, true, 32, 2000);
    let zeros = Subtraction {
        numbers: [vec![0; 2000], vec![0; 2000]],
        ..task.clone()
    };
    let planned = Schedule::new(vec![Task::new(task.count(), &task.rounds())]).traffic();
    let outcome = run(&[zeros], &SoftSpoken, 1 << 22, 4);
    assert_eq!(
        outcome.shape(),
        run(&[task], &SoftSpoken, 1 << 22, 5).shape()
    );

    // With inputs that are all zero, a bit that no pad covered would be zero too.
    let rounds = planned.rounds(usize::MAX) as usize;
    for from in [0, 1] {
        let sent = Vec::from_iter(outcome.sent.iter().filter(|sent| sent.from == from));
        for support::Sent { bytes: message, .. } in &sent[sent.len() - rounds..] {
            let mut reader = BitReader::new(message);
            for _ in 0..message.len() / 125 {
                let ones: u64 = (0..1000).map(|_| reader.take(1)).sum();
                // Over 6 standard deviations: a false alarm has a chance below 2^-20 in all.
                assert!((400..=600).contains(&ones), "{ones} ones in 1,000 bits");
            }
        }
    }
}

#[test]
fn a_restored_site_sends_the_same_bytes_again() {
    let tasks = [Subtraction::new(16, true, 32, 300)];
    let [first, again] = [1 << 22, 1 << 9].map(|frame| run(&tasks, &SoftSpoken, frame, 6));
    assert_eq!(first.results, again.results);
    assert!(
        first
            .stream(0, 1)
            .ends_with(&again.stream(0, 1)[again.stream(0, 1).len() - 2000..])
    );
}
