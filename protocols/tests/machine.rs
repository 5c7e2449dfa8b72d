//! The two-party machine against big integers.

mod seeded;
mod stocked;
mod support;

mod machine {
    mod noise;
}

use num_bigint::{BigInt, Sign};
use num_integer::Integer;
use proptest::prelude::*;
use proptest::sample::Index;
use stocked::Stocked;
use support::{random, run};
use weft_circuits::{Range, Rounding};
use weft_protocols::io::{Io, Resumable};
use weft_protocols::machine::{
    Bounds, Coarsening, Compiler, Machine, Program, Recipients, Source, Value, Vector,
};
use weft_protocols::ot::SoftSpoken;
use weft_protocols::pair::{Sources, Transfers};
use weft_protocols::random::Random;
use weft_protocols::ring::Ring;
use weft_protocols::{Result, Site};

const WIDTHS: [usize; 8] = [63, 64, 65, 127, 128, 129, 513, 4096];
const SOURCES: [Source; 5] = [
    Source::Shared,
    Source::Public,
    Source::Owner(0),
    Source::Owner(1),
    Source::Owner(2),
];

/// An input that one site stores.
struct Stored {
    site: Site,
    vector: Vector,
    residues: Vec<u8>,
}

/// The outputs that a site gets, or None if a bound failed.
fn run_at_a_site(
    io: &mut Io,
    program: &Program,
    sources: Sources,
    stored: &[Stored],
) -> Resumable<Option<Vec<Vec<u8>>>> {
    let me = io.me();
    let machine = Machine::new(program, io.scope().clone());
    let mut own = stored.iter().filter(|stored| stored.site == me);
    io.step("store", |step| {
        own.try_for_each(|stored| machine.store(step.blobs, stored.vector, &stored.residues))
    })?;
    let transfers = Transfers::set_up(io, sources, program.demand())?;
    if machine.run(io, transfers, &[me as u8; 32])? == Bounds::Violated {
        return Ok(None);
    }
    io.step("read", |step| {
        let outputs = (0..program.outputs().len())
            .filter_map(|index| machine.output(step.blobs, me, index).transpose());
        outputs.collect::<Result<_>>().map(Some)
    })
}

/// A program among three sites, with what each output should be.
struct Case {
    ring: Ring,
    compiler: Compiler,
    random: Random,
    /// In place of SoftSpoken.
    stocked: Option<&'static Stocked>,
    stored: Vec<Stored>,
    outputs: Vec<(Value, Vec<BigInt>)>,
}

impl Case {
    fn new(bits: usize) -> Case {
        let ring = Ring::new(bits);
        Case {
            ring,
            compiler: Compiler::new(ring),
            random: random(bits as u64),
            stocked: None,
            stored: vec![],
            outputs: vec![],
        }
    }

    fn any(&mut self) -> BigInt {
        let value = BigInt::from_bytes_le(Sign::Plus, &self.random.bytes(self.ring.bytes()));
        self.signed(&value)
    }

    fn signed(&self, value: &BigInt) -> BigInt {
        let half = BigInt::from(1) << (self.ring.bits() - 1);
        (value + &half).mod_floor(&(&half * 2)) - half
    }

    fn store(&mut self, site: usize, value: &Value, values: &[BigInt]) {
        let mut residues = Vec::new();
        for value in values {
            self.ring.push(value, &mut residues);
        }
        self.stored.push(Stored {
            site,
            vector: value.vector,
            residues,
        });
    }

    fn share(&mut self, value: &Value, values: &[BigInt]) {
        let masks: Vec<BigInt> = values.iter().map(|_| self.any()).collect();
        self.store(0, value, &masks);
        self.store(
            1,
            value,
            &values
                .iter()
                .zip(&masks)
                .map(|(value, mask)| value - mask)
                .collect::<Vec<_>>(),
        );
    }

    fn input(&mut self, source: Source, values: &[BigInt]) -> Value {
        let value = self
            .compiler
            .input(source, values.len(), Range::spanning(values));
        match source {
            Source::Shared => self.share(&value, values),
            Source::Public => (0..2).for_each(|site| self.store(site, &value, values)),
            Source::Owner(site) => self.store(site, &value, values),
        }
        value
    }

    fn expect(
        &mut self,
        step: impl FnOnce(&mut Compiler) -> Value,
        exact: impl IntoIterator<Item = BigInt>,
    ) {
        let value = step(&mut self.compiler);
        let wanted = Vec::from_iter(exact.into_iter().map(|value| self.signed(&value)));
        assert!(
            wanted.iter().all(|wanted| value.range.contains(wanted)),
            "a bound is wrong: {:?}",
            value.range
        );
        self.outputs.push((value, wanted));
    }

    /// Each output as opened to the third site, and the rounds.
    fn open(self, frame: usize) -> (Option<Vec<Vec<BigInt>>>, usize) {
        let program = self.compiler.finish(
            self.outputs
                .iter()
                .map(|(value, _)| (value.vector, Recipients::Sites(vec![2])))
                .collect(),
        );
        let sources = match self.stocked {
            Some(stocked) => Sources::both(stocked),
            None => Sources::both(&SoftSpoken),
        };
        let outcome = run(3, frame, 5, |io| {
            run_at_a_site(io, &program, sources, &self.stored)
        });
        let Some(opened) = &outcome.results[2] else {
            assert!(outcome.results.iter().all(Option::is_none));
            return (None, outcome.rounds);
        };
        outcome.assert_planned(
            &program
                .demand()
                .set_up_traffic(sources)
                .then(&program.traffic(sources, 3)),
        );
        assert_eq!(outcome.results[..2], [Some(vec![]), Some(vec![])]);
        if let Some(stocked) = self.stocked {
            stocked.assert_spent(program.demand());
        }
        let values = opened
            .iter()
            .map(|residues| self.ring.signed_values(residues).collect());
        (Some(values.collect()), outcome.rounds)
    }

    fn check(self, frame: usize) -> usize {
        let bits = self.ring.bits();
        let wanted = Vec::from_iter(self.outputs.iter().map(|(_, wanted)| wanted.clone()));
        let (opened, rounds) = self.open(frame);
        let opened = opened.unwrap();
        assert_eq!(opened.len(), wanted.len());
        for (index, (opened, wanted)) in opened.iter().zip(&wanted).enumerate() {
            assert!(opened == wanted, "output {index} in ring {bits}");
        }
        rounds
    }

    /// Both ends of the ring, ties at a shift of 8, and seeded values.
    fn hard_values(&mut self) -> Vec<BigInt> {
        let Range { low, high } = self.ring.range();
        let edges = [&low + 1, &low + 128, &high - 127, &high - 1, low, high];
        edges
            .into_iter()
            .chain([-384, -128, -1, 0, 1, 128, 384].map(BigInt::from))
            .chain((0..5).map(|_| self.any()))
            .collect()
    }

    fn expect_truncations(&mut self, xs: &[BigInt], shifts: impl IntoIterator<Item = usize>) {
        let x = self.input(Source::Shared, xs);
        for shift in shifts {
            for rounding in [Rounding::Floor, Rounding::NearestEven] {
                self.expect(
                    |c| c.truncate(&x, shift, rounding),
                    xs.iter().map(|x| divide(x, shift, rounding)),
                );
            }
        }
    }

    fn expect_comparisons(&mut self, xs: &[BigInt], ys: &[BigInt]) {
        let x = self.input(Source::Shared, xs);
        let y = self.input(Source::Shared, ys);
        self.expect(
            |c| c.less(&x, &y),
            xs.iter().zip(ys).map(|(x, y)| u8::from(x < y).into()),
        );
        self.expect(
            |c| c.equal(&x, &y),
            xs.iter().zip(ys).map(|(x, y)| u8::from(x == y).into()),
        );
    }
}

fn divide(value: &BigInt, shift: usize, rounding: Rounding) -> BigInt {
    let unit = BigInt::from(1) << shift;
    let (floor, rest) = value.div_mod_floor(&unit);
    let up = &rest * 2 > unit || (rest * 2 == unit && floor.is_odd());
    floor + u8::from(up && rounding == Rounding::NearestEven)
}

fn integers(values: impl IntoIterator<Item = i64>) -> Vec<BigInt> {
    values.into_iter().map(BigInt::from).collect()
}

#[test]
fn truncation_and_comparison_of_every_value_in_small_rings() {
    for bits in [8, 9, 11] {
        let mut case = Case::new(bits);
        case.expect_truncations(&integers(-(1 << (bits - 1))..1 << (bits - 1)), 0..=bits + 1);
        case.check(1 << 20);
    }
    let mut case = Case::new(8);
    case.expect_comparisons(
        &integers((0..65536).map(|at| at / 256 - 128)),
        &integers((0..65536).map(|at| at % 256 - 128)),
    );
    case.check(3 << 20);
}

#[test]
fn truncation_and_comparison_in_wide_rings() {
    for bits in WIDTHS {
        let mut case = Case::new(bits);
        let xs = case.hard_values();
        case.expect_truncations(&xs, [1, 8, bits - 1]);
        let reversed: Vec<BigInt> = xs.iter().rev().cloned().collect();
        let ends = [vec![xs[4].clone(); xs.len()], vec![xs[5].clone(); xs.len()]];
        case.expect_comparisons(
            &[&xs[..], &xs, &xs, &ends[0]].concat(),
            &[&xs[..], &reversed, &ends[1], &xs].concat(),
        );
        case.check(1 << 20);
    }
}

#[test]
fn products_with_and_without_a_shift_in_wide_rings() {
    for bits in WIDTHS {
        let mut case = Case::new(bits);
        let xs: Vec<BigInt> = case
            .hard_values()
            .into_iter()
            .skip(3)
            .step_by(if bits > 1000 { 5 } else { 1 })
            .collect();
        let ys: Vec<BigInt> = xs.iter().rev().cloned().collect();
        let x = case.input(Source::Shared, &xs);
        let y = case.input(Source::Shared, &ys);
        for (shift, rounding) in [
            (0, Rounding::Floor),
            (8, Rounding::NearestEven),
            (bits, Rounding::Floor),
        ] {
            case.expect(
                |c| c.multiply(&x, &y, shift, rounding),
                xs.iter()
                    .zip(&ys)
                    .map(|(x, y)| divide(&(x * y), shift, rounding)),
            );
        }
        case.check(1 << 20);
    }
}

#[test]
fn every_operation_on_every_pair_of_sources() {
    let xs = integers([-1000, 999, 0, 17, -3, 640]);
    let ys = integers([31, -700, 5, 17, 0, -1]);
    let pairs = || xs.iter().zip(&ys);
    // The narrower ring makes products wrap, and gives a shifted product a wider ring than its operands.
    for bits in [12, 70] {
        let mut case = Case::new(bits);
        for (left, right) in SOURCES
            .iter()
            .flat_map(|&left| SOURCES.map(|right| (left, right)))
        {
            let x = case.input(left, &xs);
            let y = case.input(right, &ys);
            let one = case.input(right, &ys[..1]);
            case.expect(|c| c.add(&x, &y), pairs().map(|(x, y)| x + y));
            case.expect(|c| c.subtract(&one, &x), xs.iter().map(|x| &ys[0] - x));
            case.expect(
                |c| c.multiply(&x, &y, 0, Rounding::Floor),
                pairs().map(|(x, y)| x * y),
            );
            case.expect(
                |c| c.multiply(&x, &x, 9, Rounding::Floor),
                xs.iter().map(|x| divide(&(x * x), 9, Rounding::Floor)),
            );
            case.expect(
                |c| c.multiply(&x, &y, 9, Rounding::NearestEven),
                pairs().map(|(x, y)| divide(&(x * y), 9, Rounding::NearestEven)),
            );
            case.expect(
                |c| c.less(&x, &y),
                pairs().map(|(x, y)| u8::from(x < y).into()),
            );
            case.expect(
                |c| c.equal(&x, &y),
                pairs().map(|(x, y)| u8::from(x == y).into()),
            );
            case.expect(
                |c| c.select(&y, &x, &one),
                pairs().map(|(x, y)| {
                    if *y == 0.into() {
                        ys[0].clone()
                    } else {
                        x.clone()
                    }
                }),
            );
            let smaller = |c: &mut Compiler| {
                let less = c.less(&x, &y);
                c.select(&less, &x, &y)
            };
            case.expect(smaller, pairs().map(|(x, y)| x.min(y).clone()));
            case.expect(|c| c.sum(&x), [xs.iter().sum()]);
            case.expect(
                |c| c.clamp(&x, Range::new(-2, 100)),
                xs.iter().map(|x| x.clone().clamp((-2).into(), 100.into())),
            );
            for inner in [1, 2, 3, 6] {
                let columns = 6 / inner;
                let entry = |at| entry_of_product(&xs, &ys, inner, at);
                case.expect(
                    |c| c.matrix_product(&x, &y, inner),
                    (0..columns * columns).map(entry),
                );
            }
        }
        case.check(30_000);
    }
}

#[test]
fn gather_and_lookup() {
    let mut case = Case::new(20);
    let xs = integers(-40..=59);
    for source in SOURCES {
        let x = case.input(source, &xs);
        case.expect(
            |c| c.lookup(&x, xs.iter().map(|x| x * x * x - 7).collect()),
            xs.iter().map(|x| x * x * x - 7),
        );
        let (gathered, indices) = case.compiler.gather(&x, 3);
        let residues = [99u32, 0, 99].map(u32::to_le_bytes).concat();
        case.stored.extend([0, 1].map(|site| Stored {
            site,
            vector: indices,
            residues: residues.clone(),
        }));
        case.expect(|_| gathered, integers([59, -40, 59]));
    }
    case.check(1 << 20);
}

fn matrix_product(bits: usize, rows: usize, inner: usize, columns: usize) -> Case {
    let mut case = Case::new(bits);
    let [xs, ys] =
        [rows, columns].map(|side| Vec::from_iter((0..side * inner).map(|_| case.any())));
    let x = case.input(Source::Shared, &xs);
    let y = case.input(Source::Shared, &ys);
    let entry = |at| entry_of_product(&xs, &ys, inner, at);
    case.expect(
        |c| c.matrix_product(&x, &y, inner),
        (0..rows * columns).map(entry),
    );
    case
}

#[test]
fn matrix_products_that_span_batches_and_tiles() {
    for (bits, rows, inner, columns) in [
        (63, 30, 17, 21),
        (513, 2, 2, 150),
        (513, 150, 2, 1),
        (63, 1, 5000, 1),
    ] {
        matrix_product(bits, rows, inner, columns).check(200_000);
    }
}

#[test]
fn batches_and_tiles_use_each_transfer_once() {
    let mut case = matrix_product(513, 3, 2, 70);
    let xs = case.hard_values();
    case.expect_truncations(&xs, [1, 8]);
    case.stocked = Some(Stocked::leaked());
    case.check(200_000);
}

#[test]
fn independent_steps_share_rounds() {
    let rounds = [1, 40].map(|steps| {
        let mut case = Case::new(63);
        case.expect_truncations(&integers([5, -5]), 1..=steps);
        case.check(1 << 20)
    });
    assert_eq!(rounds[0], rounds[1]);
}

#[test]
fn a_false_bound_gives_no_output() {
    // 256 violations would cancel if they were counted in the program's ring.
    for (values, holds) in [
        (vec![10, -10, 0], true),
        (vec![0, 11], false),
        (vec![-11], false),
        (vec![-128; 256], false),
    ] {
        let mut case = Case::new(8);
        let values = integers(values);
        for values in [&integers([1]), &values] {
            let x = case
                .compiler
                .checked_input(values.len(), Range::symmetric(10.into()));
            case.share(&x, values);
            case.outputs.push((x, vec![]));
        }
        assert_eq!(
            case.open(1 << 20).0,
            holds.then(|| vec![integers([1]), values])
        );
    }
}

fn is_on_shares(program: &Program) -> bool {
    // Garbling alone takes 32 bytes for each AND.
    (program.rough_bytes() as u64) < 8 * program.and_gates()
}

#[test]
fn few_values_are_garbled_and_many_go_on_shares() {
    let program = |length: usize| {
        let mut compiler = Compiler::new(Ring::new(63));
        let [x, y] = [0, 1].map(|_| compiler.random(length));
        let less = compiler.less(&x, &y);
        compiler.finish(vec![(less.vector, Recipients::Shares)])
    };
    assert!(!is_on_shares(&program(100)));
    assert!(is_on_shares(&program(1000)));
}

#[test]
fn every_gadget_is_exact_on_shares() {
    for bits in [63, 64, 65, 129] {
        let mut case = Case::new(bits);
        let hard = case.hard_values();
        let xs = Vec::from_iter(hard.iter().flat_map(|x| vec![x.clone(); hard.len()]));
        let ys = Vec::from_iter(hard.iter().cycle().take(xs.len()).cloned());
        case.expect_truncations(&xs, [1, 8, bits - 1]);
        case.expect_comparisons(&xs, &ys);
        for source in SOURCES {
            let x = case.input(source, &xs);
            let clamped = xs
                .iter()
                .map(|x| x.clone().clamp((-128).into(), 383.into()));
            case.expect(|c| c.clamp(&x, Range::new(-128, 383)), clamped);
        }
        let indices = -100..200;
        let table = integers(indices.clone().map(|at| at * at * at));
        let index = case.input(Source::Shared, &integers(indices));
        case.expect(|c| c.lookup(&index, table.clone()), table.clone());
        let rounds = case.check(3 << 20);
        assert!(rounds > 16, "only {rounds} rounds, so they were garbled");
    }
}

/// The shallow comparisons go on shares, and the long division of a few counts is garbled in the same layer.
#[test]
fn a_deep_circuit_is_garbled_beside_shallow_ones_on_shares() {
    let mut case = Case::new(63);
    let coarsening = Coarsening {
        min_count: 10,
        band: 5,
    };
    let [counts, noise] = [Range::new(0, 1 << 30), Range::new(-64, 63)]
        .map(|range| case.compiler.shares_in(Ring::new(32), 2, range));
    case.compiler
        .privatise(&counts, &noise, coarsening, Ring::new(32));
    for site in [0, 1] {
        for vector in [counts.vector, noise.vector] {
            case.stored.push(Stored {
                site,
                vector,
                residues: vec![0; 8],
            });
        }
    }
    let xs = integers((-1000..1000).map(|x| x << 52));
    case.expect_comparisons(&xs, &Vec::from_iter(xs.iter().rev().cloned()));
    let rounds = case.check(3 << 20);
    assert!((15..30).contains(&rounds), "{rounds} rounds");
}

#[derive(Clone, Copy, Debug)]
enum Operation {
    Add,
    Subtract,
    Multiply { shift: usize },
    Truncate { shift: usize },
    Less,
}

fn any_operation() -> impl Strategy<Value = Operation> {
    prop_oneof![
        Just(Operation::Add),
        Just(Operation::Subtract),
        (0..15usize).prop_map(|shift| Operation::Multiply { shift }),
        (0..45usize).prop_map(|shift| Operation::Truncate { shift }),
        Just(Operation::Less),
    ]
}

impl Case {
    /// Each operand comes with its values.
    fn expect_operation(
        &mut self,
        operation: Operation,
        (x, xs): &(Value, Vec<BigInt>),
        (y, ys): &(Value, Vec<BigInt>),
    ) {
        let pairs = xs.iter().zip(ys);
        match operation {
            Operation::Add => self.expect(|c| c.add(x, y), pairs.map(|(x, y)| x + y)),
            Operation::Subtract => self.expect(|c| c.subtract(x, y), pairs.map(|(x, y)| x - y)),
            Operation::Multiply { shift } => self.expect(
                |c| c.multiply(x, y, shift, Rounding::NearestEven),
                pairs.map(|(x, y)| divide(&(x * y), shift, Rounding::NearestEven)),
            ),
            Operation::Truncate { shift } => self.expect(
                |c| c.truncate(x, shift, Rounding::Floor),
                xs.iter().map(|x| divide(x, shift, Rounding::Floor)),
            ),
            Operation::Less => {
                self.expect(|c| c.less(x, y), pairs.map(|(x, y)| u8::from(x < y).into()))
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded::cases(12))]

    #[test]
    fn any_program_is_exact_and_stays_within_its_bounds(
        bits in 12..80usize,
        inputs in prop::array::uniform5(prop::array::uniform4(-1000..=1000i64)),
        steps in prop::collection::vec((any_operation(), any::<[Index; 2]>()), 1..150),
        is_stocked: bool,
    ) {
        let mut case = Case::new(bits);
        case.stocked = is_stocked.then(Stocked::leaked);
        let mut values = Vec::new();
        for (source, xs) in SOURCES.into_iter().zip(inputs.map(integers)) {
            values.push((case.input(source, &xs), xs));
        }
        for (operation, [x, y]) in steps {
            case.expect_operation(operation, x.get(&values), y.get(&values));
            values.extend(case.outputs.last().cloned());
        }
        case.check(1 << 20);
    }
}

/// Entry `at` of the product of two matrices that lie row by row, of which the second has `inner` rows.
fn entry_of_product(xs: &[BigInt], ys: &[BigInt], inner: usize, at: usize) -> BigInt {
    let columns = ys.len() / inner;
    (0..inner)
        .map(|k| &xs[at / columns * inner + k] * &ys[k * columns + at % columns])
        .sum()
}
