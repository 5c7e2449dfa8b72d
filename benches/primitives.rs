//! OT, garbling and PSI in memory, without envelopes or disk.

use curve25519_dalek::RistrettoPoint;
use nix::sys::resource::UsageWho::RUSAGE_SELF;
use weft_circuits::{Builder, Int, Party};
use weft_protocols::block::{AES_BATCH, Aes, Block};
use weft_protocols::ot::{base, tree};
use weft_protocols::pair::{AND_BYTES, Size, Wires};
use weft_protocols::sets::{Id, group, psi, store_ids};

use crate::simulator::{random, run as simulate};
use crate::{header, measure};

/// CPU nanoseconds for each of `count` units: the least of several tries, since other load only adds.
fn nanoseconds<T>(tries: usize, count: usize, mut work: impl FnMut() -> T) -> f64 {
    (0..tries).map(|_| measure(RUSAGE_SELF, &mut work).cpu).fold(f64::MAX, f64::min) * 1e9 / count as f64
}

fn aes_block(batch: usize) -> f64 {
    let (aes, input, mut output) = (Aes::new(Block([1, 2])), vec![Block([3, 4]); batch], vec![Block::default(); batch]);
    let calls = 2_400_000 / batch;
    nanoseconds(500, calls * batch, || (0..calls).for_each(|_| aes.encrypt(std::hint::black_box(&input), &mut output)))
}

pub fn scalar_multiplication() -> f64 {
    let scalar = random(1).scalar();
    nanoseconds(500, 100, || (0..100).fold(RistrettoPoint::mul_base(&scalar), |point, _| point * scalar))
}

pub fn run() {
    let mut random = random(1);
    let ids: Vec<Id> = (0..15_000).map(|_| random.array()).collect();
    let (aes, multiplication) = (aes_block(AES_BATCH), scalar_multiplication());
    let hash = nanoseconds(500, 300, || ids[..300].iter().map(group::hash_to_group).collect::<Vec<_>>());
    println!("CPU features: {}", weft_protocols::simd::features().join(", "));
    header(&["Unit", "CPU"]);
    println!("| AES block, in batches of {AES_BATCH} as weft runs it; the unit below | {aes:.2} ns |");
    println!("| AES block, in batches of 8 | {:.2} ns |", aes_block(8));
    println!(
        "| scalar multiplication | {:.1} µs |\n| hash to the group | {:.1} µs |",
        multiplication / 1e3,
        hash / 1e3
    );

    header(&["In memory", "CPU", "Ratio", "Bytes", "Rounds"]);
    let (offerer, picker, (delta, choices)) = (random.array(), random.array(), tree::delta_and_choices(&mut random));
    let (chooser, trees) = tree::grow(&mut random, &base::offered_keys(offerer, &base::pick(picker, choices)).unwrap());
    let sender =
        tree::puncture(delta, &base::picked_keys(picker, choices, &base::offer(offerer)).unwrap(), &trees).unwrap();
    let (count, mut bytes) = (1 << 17, 0);
    let bits = random.bytes(count / 8);
    let transfer = nanoseconds(500, count, || {
        let (nonce, request) = chooser.request(&mut random, &bits, count);
        bytes = request.len();
        (sender.labels(&request, count).unwrap().1.pop(), chooser.labels(nonce, count).pop())
    });
    println!(
        "| checked correlated OT, both sides | {transfer:.1} ns | {:.1} AES blocks | {:.2} | 1 |",
        transfer / aes,
        bytes as f64 / count as f64
    );

    let mut builder = Builder::default();
    let [a, b] = Party::BOTH.map(|party| Int::new(builder.inputs(party, 63), true));
    let sum = builder.add(&a, &b);
    let (circuit, runs) = (builder.finish(&sum.low_bits(63)), 480);
    let (gates, labels) = (runs * circuit.and_gates(), vec![Block([5, 6]); runs * 63]);
    let size = Size { transfers: 0, answer_bytes: gates * AND_BYTES };
    let (nonce, request) = chooser.request(&mut random, &[], 0);
    // One batch, of about a megabyte. Opening it is a cost of the transfers, so that is not timed.
    let each_gate = |open: &dyn Fn() -> Wires| {
        let time = |mut wires: Wires| nanoseconds(1, gates, || wires.run(&circuit, runs, [&labels, &labels]).unwrap());
        (0..3000).map(|_| time(open())).fold(f64::MAX, f64::min)
    };
    let garble = each_gate(&|| Wires::sending(&sender, &request, size).unwrap());
    let evaluate = each_gate(&|| Wires::choosing(&chooser, nonce, vec![7; size.answer_bytes], size));
    for (name, time) in [("garbling", garble), ("evaluating", evaluate)] {
        println!(
            "| {name} an AND of an adder, with its XORs | {time:.1} ns | {:.1} AES blocks | {AND_BYTES} | 1 |",
            time / aes
        );
    }

    let mut traffic = (0, 0);
    let each = nanoseconds(8, 10_000, || {
        let outcome = simulate(2, 3 << 20, 1, |io| {
            let own = &ids[5000 * io.me()..][..10_000];
            io.step(|step| store_ids(step.blobs, &mut step.random, own, own.len()))?;
            psi::intersect(io, &[10_000; 2])
        });
        assert_eq!(outcome.results[0].len(), 5000);
        traffic = (outcome.bytes() / 10_000, outcome.rounds);
    });
    let ratio = each / (4.0 * multiplication + 2.0 * hash);
    println!(
        "| PSI, for one id at each site | {:.0} µs | {ratio:.2} × (4 multiplications + 2 hashes) | {} | {} |",
        each / 1e3,
        traffic.0,
        traffic.1
    );
}
