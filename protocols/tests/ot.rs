mod support;

use std::collections::HashSet;
use std::ops::Range;

use support::{Ends, Memory, Network, Outcome, random, run};
use weft_circuits::Party;
use weft_protocols::Error;
use weft_protocols::bits::bit;
use weft_protocols::block::Block;
use weft_protocols::ot::{
    Direction, Ferret, Labels, Request, SOURCES, SoftSpoken, Source, forget_expansions,
};
use weft_protocols::pair::{Demand, RandomTransfers, Sources, Transfers};
use weft_protocols::random::Random;

/// One batch for chosen bits: its request, and the sender's and the receiver's labels.
fn transfer(
    ends: &mut Ends,
    random: &mut Random,
    places: Range<usize>,
    choices: &[u8],
) -> (Request, Labels, Vec<Block>) {
    let request = ends
        .receiver
        .request(&mut ends.receivers_blobs, random, places.clone(), choices)
        .unwrap();
    let sent = ends
        .sender
        .labels(&mut ends.senders_blobs, places.clone(), &request.bytes)
        .unwrap();
    let held = ends
        .receiver
        .labels(&mut ends.receivers_blobs, places, request.nonce)
        .unwrap();
    (request, sent, held)
}

#[test]
fn labels_differ_by_delta_exactly_where_the_choice_is_set() {
    let counts = [0usize, 1, 127, 128, 129, 20_000];
    for &source in SOURCES {
        let mut ends = Ends::set_up(source, counts.iter().sum());
        let mut random = random(2);
        let mut seen = HashSet::new();
        assert!(ends.sender.delta().colour());
        for count in counts {
            let places = seen.len()..seen.len() + count;
            let choices = random.bytes(count.div_ceil(8));
            let (request, sent, held) = transfer(&mut ends, &mut random, places, &choices);
            assert_eq!(request.bytes.len(), source.request_bytes(count));
            assert!(
                sent.nonce == request.nonce && sent.labels.len() == count && held.len() == count
            );
            for (at, (&t, &q)) in held.iter().zip(&sent.labels).enumerate() {
                assert!(
                    t == if bit(&choices, at) {
                        q ^ ends.sender.delta()
                    } else {
                        q
                    }
                );
                assert!(seen.insert(t.to_bytes()), "a label repeats");
            }
        }
    }
}

#[test]
fn softspoken_refuses_a_request_that_is_changed_anywhere() {
    let mut ends = Ends::set_up(&SoftSpoken, 256);
    let request = ends
        .receiver
        .request(&mut ends.receivers_blobs, &mut random(3), 0..256, &[0; 32])
        .unwrap()
        .bytes;
    let mut is_refused = |request: &[u8]| {
        ends.sender
            .labels(&mut ends.senders_blobs, 0..256, request)
            .is_err()
    };
    assert!(!is_refused(&request));
    assert!(is_refused(&request[1..]) && is_refused(&[&request[..], &[0]].concat()));
    for at in (0..request.len()).step_by(16) {
        let mut changed = request.clone();
        changed[at] ^= 1;
        assert!(is_refused(&changed), "byte {at}");
    }
}

fn to_evaluator(count: usize) -> Demand {
    Demand::new(|receiver| (receiver == Party::Evaluator).then_some(count))
}

#[test]
fn both_directions_are_set_up_in_the_rounds_of_one() {
    let [one, both] = [to_evaluator(1), Demand::new(|_| Some(1))].map(|demand| {
        let outcome = run(2, 1 << 20, 1, |io| {
            Transfers::set_up(io, Sources::both(&SoftSpoken), demand).map(drop)
        });
        outcome.assert_planned(&demand.set_up_traffic(Sources::both(&SoftSpoken)));
        outcome
    });
    assert_eq!((both.rounds, both.bytes()), (one.rounds, 2 * one.bytes()));
}

#[test]
fn no_more_transfers_can_be_taken_than_were_set_up() {
    let can_take = |parts: &[Demand]| {
        let mut outcome = run(2, 1 << 20, 1, |io| {
            Transfers::set_up(io, Sources::both(&SoftSpoken), to_evaluator(10))
        });
        outcome
            .results
            .remove(0)
            .unwrap()
            .divide(parts.iter().copied())
            .is_ok()
    };
    assert!(can_take(&[
        to_evaluator(4),
        Demand::default(),
        to_evaluator(6)
    ]));
    assert!(!can_take(&[to_evaluator(4), to_evaluator(7)]));
    assert!(!can_take(&[Demand::new(|_| Some(0))]));
}

/// Transfers that the first expansion gives, and that each later one adds.
const FROM_THE_FIRST: usize = 296_960;
const FROM_EACH_LATER: usize = 5_928_960;

fn random_to_evaluator(count: usize) -> Demand {
    Demand::random(|receiver| {
        if receiver == Party::Evaluator {
            count
        } else {
            0
        }
    })
}

/// Its bytes are checked against the plan.
fn set_up(sources: Sources, demand: Demand, frame: usize) -> Outcome<Transfers> {
    let outcome = run(2, frame, 1, |io| {
        Ok(Transfers::set_up(io, sources, demand)?.unwrap())
    });
    outcome.assert_planned(&demand.set_up_traffic(sources));
    outcome
}

/// Both parties' sides of some random transfers.
struct RandomPair {
    transfers: Vec<RandomTransfers>,
    blobs: Vec<Memory>,
}

impl RandomPair {
    fn new(outcome: Outcome<Transfers>) -> RandomPair {
        RandomPair {
            transfers: outcome
                .results
                .into_iter()
                .map(Transfers::into_random)
                .collect(),
            blobs: outcome.blobs,
        }
    }

    /// The receiver's labels, once they and their pads are seen to match the sender's.
    fn correlated(&mut self, receiver: Party, range: Range<usize>) -> Vec<Block> {
        let [from, to] = [receiver.other(), receiver].map(Party::index);
        let mut sent = self.transfers[from]
            .sent(&mut self.blobs[from], range.clone())
            .unwrap();
        let mut received = self.transfers[to]
            .received(&mut self.blobs[to], range.clone())
            .unwrap();
        assert_eq!([sent.labels.len(), received.labels.len()], [range.len(); 2]);
        let [mut if_zero, mut if_one, mut held] =
            [(); 3].map(|()| vec![Block::default(); range.len()]);
        sent.hash
            .both(&sent.labels, sent.delta, &mut if_zero, &mut if_one);
        received.hash.held(&received.labels, &mut held);
        for (at, (&q, &t)) in sent.labels.iter().zip(&received.labels).enumerate() {
            assert!(
                !q.colour() && t == q ^ sent.delta.times(t.colour()),
                "at {at}"
            );
            assert!(held[at] == if t.colour() { if_one[at] } else { if_zero[at] });
        }
        received.labels
    }
}

/// Fair bits are this far from half with a chance below 10^-6.
fn assert_balanced(bits: impl ExactSizeIterator<Item = bool>) {
    const DEVIATIONS: f64 = 5.0;
    let count = bits.len() as f64;
    let ones = bits.filter(|&bit| bit).count() as f64;
    assert!(
        (ones - count / 2.0).abs() < DEVIATIONS * count.sqrt() / 2.0,
        "{ones} of {count}"
    );
}

#[test]
fn random_transfers_are_correlated_in_both_directions_from_any_two_sources() {
    const COUNT: usize = 30_001;
    for &to_garbler in SOURCES {
        for &to_evaluator in SOURCES {
            let sources = Sources::new(|receiver| [to_garbler, to_evaluator][receiver.index()]);
            let mut pair = RandomPair::new(set_up(sources, Demand::random(|_| COUNT), 1 << 14));
            let mut seen = HashSet::new();
            for receiver in Party::BOTH {
                let labels = pair.correlated(receiver, 0..COUNT);
                assert!(labels.iter().all(|label| seen.insert(label.to_bytes())));
                assert_balanced(labels.iter().map(|label| label.colour()));
                for range in [29_999..COUNT, 1023..2049, 7..8, 5..5] {
                    assert!(pair.correlated(receiver, range.clone()) == labels[range]);
                }
            }
        }
    }
}

/// From the second large expansion on, the base lies in the first large one, whose own is in the small one.
#[test]
fn expansions_grow_from_the_outputs_of_earlier_ones() {
    let count = FROM_THE_FIRST + 8 * FROM_EACH_LATER + 5000;
    let demand = random_to_evaluator(count);
    let outcome = set_up(demand.sources(), demand, 1 << 20);
    assert!(outcome.bytes() < count / 10);
    let mut pair = RandomPair::new(outcome);
    let mut seen = HashSet::new();
    // The last range lies across two expansions, and the others push these out of memory.
    let last = count - 400_000..count;
    let first_reading = pair.correlated(Party::Evaluator, last.clone());
    for start in (0..last.start - 10_000).step_by(FROM_EACH_LATER) {
        let labels = pair.correlated(Party::Evaluator, start..start + 10_000);
        assert!(labels.iter().all(|label| seen.insert(label.to_bytes())));
        assert_balanced(labels.iter().map(|label| label.colour()));
    }
    assert!(pair.correlated(Party::Evaluator, last) == first_reading);
}

#[test]
fn silent_requests_mask_their_bits_across_expansions() {
    let count = FROM_THE_FIRST + FROM_EACH_LATER + 1;
    let mut ends = Ends::set_up(&Ferret, count);
    // The second large expansion starts here, since its base is not for use.
    let places = FROM_EACH_LATER - 9_997..FROM_EACH_LATER + 10_000;
    let zeros = vec![0; places.len().div_ceil(8)];
    let (request, sent, held) = transfer(&mut ends, &mut random(4), places.clone(), &zeros);
    assert_balanced((0..places.len()).map(|at| bit(&request.bytes[Block::BYTES..], at)));
    assert!(sent.labels == held);

    for wrong in [&request.bytes[1..], &[&request.bytes[..], &[0]].concat()] {
        let refused = ends
            .sender
            .labels(&mut ends.senders_blobs, places.clone(), wrong);
        assert!(matches!(refused, Err(Error::Peer(_))));
    }
    let beyond = ends
        .receiver
        .labels(&mut ends.receivers_blobs, count..count + 1, request.nonce);
    assert!(matches!(beyond, Err(Error::State(_))));
}

#[test]
fn batches_without_transfers_have_nonces_of_their_own() {
    for &source in SOURCES {
        let mut ends = Ends::set_up(source, 0);
        let mut random = random(5);
        let mut nonce = || {
            ends.receiver
                .request(&mut ends.receivers_blobs, &mut random, 0..0, &[])
                .unwrap()
                .nonce
        };
        assert!(nonce() != nonce());
    }
}

#[test]
fn no_silent_transfer_is_both_random_and_chosen() {
    const COUNT: usize = 3000;
    let direction = Direction {
        sender: 0,
        receiver: 1,
        chosen: COUNT,
        random: COUNT,
    };
    let mut outcome = run(2, 1 << 20, 1, |io| match io.me() {
        0 => Ferret.set_up_sender(io, direction).map(|_| None),
        _ => Ferret.set_up_receiver(io, direction).map(Some),
    });
    let receiver = outcome.results[1].take().unwrap();
    let blobs = &mut outcome.blobs[1];
    let random = receiver.random_labels(blobs, 0..COUNT).unwrap();
    let chosen = receiver.labels(blobs, 0..COUNT, Block::default()).unwrap();
    let distinct: HashSet<_> = random
        .iter()
        .chain(&chosen)
        .map(|label| label.to_bytes())
        .collect();
    assert_eq!(distinct.len(), 2 * COUNT);
    assert!(receiver.random_labels(blobs, COUNT..COUNT + 1).is_err());
}

#[test]
fn each_part_of_the_random_transfers_has_its_own_places_and_hash_keys() {
    let part = random_to_evaluator(100);
    let [whole, mut parts] = [(); 2].map(|()| set_up(Sources::both(&Ferret), part + part, 1 << 20));
    let whole = RandomPair::new(whole).correlated(Party::Evaluator, 0..200);
    let evaluators = parts.results.remove(1).divide([part; 2]).unwrap();
    let blobs = &mut parts.blobs[1];
    let mut pads_of_zero = HashSet::new();
    for (transfers, wanted) in evaluators.into_iter().zip(whole.chunks(100)) {
        let transfers = transfers.into_random();
        let mut received = transfers.received(blobs, 0..100).unwrap();
        assert!(received.labels == wanted);
        let mut pad = [Block::default()];
        received.hash.held(&[Block::default()], &mut pad);
        assert!(pads_of_zero.insert(pad[0].to_bytes()));
        assert!(transfers.received(blobs, 0..101).is_err());
        assert!(transfers.sent(blobs, 0..1).is_err());
    }
    let too_many = [part, part, random_to_evaluator(1)];
    assert!(parts.results.remove(0).divide(too_many).is_err());
}

#[test]
fn the_set_up_sends_the_same_bytes_however_they_are_held_up() {
    let demand = Demand::random(|_| FROM_THE_FIRST + 1);
    let streams = |is_held_up: &dyn Fn(usize, usize, usize) -> bool| {
        let network = Network {
            sites: 2,
            frame: 1 << 16,
            seed: 1,
            is_held_up,
        };
        let outcome = network
            .run(&|io| Transfers::set_up(io, demand.sources(), demand).map(drop))
            .unwrap();
        [outcome.stream(0, 1), outcome.stream(1, 0)]
    };
    assert!(streams(&|_, _, _| false) == streams(&|round, from, _| (round + from) % 3 > 0));
}

#[test]
fn each_direction_is_silent_only_if_it_needs_many_transfers() {
    let random = Demand::random(|receiver| [55_000, 70_000][receiver.index()]);
    let chosen = Demand::new(|receiver| Some([260_000, 270_000][receiver.index()]));
    let request_bytes = |source: &dyn Source| source.request_bytes(1000);
    for sources in [random, chosen].map(Demand::sources) {
        assert_eq!(
            Party::BOTH.map(|receiver| request_bytes(sources.of(receiver))),
            [request_bytes(&SoftSpoken), request_bytes(&Ferret)]
        );
    }
}

#[test]
fn silent_transfers_cost_what_their_formula_says() {
    let bytes = |count| {
        random_to_evaluator(count)
            .set_up_traffic(Sources::both(&Ferret))
            .bytes()
    };
    // SoftSpoken's set-up, a request of 554 blocks for each of 16 groups, and the small expansion.
    assert_eq!(bytes(FROM_THE_FIRST), 12_880 + 141_888 + 74_272);
    let with_large = |count: usize| bytes(FROM_THE_FIRST + count * FROM_EACH_LATER);
    assert_eq!(with_large(1001), with_large(1) + 1000 * 486_432);
}

/// A process keeps expansions between turns, and one that starts afresh must send and read the same.
#[test]
fn kept_expansions_change_nothing_and_serve_no_other_session() {
    let demand = random_to_evaluator(FROM_THE_FIRST + 1);
    let labels = |seed, is_kept: bool| {
        let outcome = run(2, 1 << 16, seed, |io| {
            if !is_kept {
                forget_expansions();
            }
            Ok(Transfers::set_up(io, Sources::both(&Ferret), demand)?.unwrap())
        });
        RandomPair::new(outcome).correlated(Party::Evaluator, 0..5000)
    };
    let first = labels(7, true);
    assert!(labels(8, true) != first);
    assert!(labels(7, false) == first);
}
