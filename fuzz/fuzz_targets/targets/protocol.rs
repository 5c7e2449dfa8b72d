//! A peer's bytes in the protocols that the planner takes only for large jobs, each in a small run. The first byte
//! picks one, and every six after it are an [`Edit`]. A stream's length is fixed, so edits can make it any stream.

use std::ops::Range;

use weft_circuits::layered::Layered;
use weft_circuits::{Format, Int, Party};
use weft_protocols::boolean::{Rounds, Schedule, Task, Work, conversion, evaluation};
use weft_protocols::io::{Blobs, Io, Resumable};
use weft_protocols::lattice_products::{self, Matrices, Operands, Products, Shape, Side};
use weft_protocols::ot::{Direction, Ferret, SoftSpoken, Source};
use weft_protocols::pair::{Sources, Transfers};
use weft_protocols::ring::Ring;
use weft_protocols::sets::Ids;
use weft_protocols::sets::link::PairLinkage;
use weft_protocols::sets::psi::Method;
use weft_protocols::sums::{
    Anchor, Batch, Factor, Gate, Inputs, JointList, Place, Plan, Product, Series, SiteFactor, Sums,
    Table,
};
use weft_protocols::{PAIR, Result, Site};

use super::program_run;
use super::streams::{Edit, SITES, all_finish};

/// Of an edit.
const PLACE_BYTES: usize = 3;
const PROTOCOLS: u8 = 8;

const IDS: usize = 2;
const CAPACITY: usize = 3;

const SLOTS: usize = 12;
/// The slots of the first site's patients.
const ANCHORED: [u32; 2] = [7, 3];
/// Whether the site has the patient, and a number.
const ROW: [i32; 2] = [1, 5];
const NUMBER: Format = Format {
    bits: 8,
    signed: true,
};

pub fn run(input: &[u8]) -> bool {
    let Some((&first, edits)) = input.split_first() else {
        return false;
    };
    let edits = Edit::all(edits, PLACE_BYTES);
    let run = |protocol: &dyn Fn(&mut Io) -> Resumable<()>| {
        all_finish::<_, SITES>(Default::default(), &edits, protocol)
    };
    let run_sums = |anchor| {
        let plan = lattice_plan(anchor);
        run(&|io| sums(io, &plan))
    };
    match first % PROTOCOLS {
        0 => run_sums(None),
        1 => run_sums(Some(0)),
        2 => run(&silent_transfers),
        3 => run(&circuit_on_shares),
        4 => run(&pair_linkage),
        5 => run(&products),
        6 => run(&psi_from_a_vole),
        _ => run(&program_run::run),
    }
}

/// Of the product of every site's number and a joint. With an `anchor` it is a join.
fn lattice_plan(anchor: Option<Site>) -> Plan {
    let number = |site| SiteFactor {
        site,
        gate: Some(Gate { field: 0, key: 1 }),
        fields: vec![1],
        offset: 0,
        format: NUMBER,
    };
    let mut joints = JointList::default();
    let sum = joints.sum_of_sites(&PAIR.map(number));
    let within = joints.within(sum, [0, 20]);
    let of_joint = Factor::joint(joints.joints(), within);
    let of_sites = (0..SITES).map(number).map(Factor::Site);
    let product = Product {
        times: 1,
        factors: of_sites.chain([of_joint]).collect(),
    };
    let anchored = |site| Anchor {
        site,
        slots: ANCHORED.len(),
    };
    let sums = Sums {
        table: Table {
            slots: SLOTS,
            fields: vec![vec![Format::BIT, NUMBER]; SITES],
            anchors: anchor.map(anchored).into_iter().collect(),
        },
        joints: joints.joints().to_vec(),
        batches: vec![Batch {
            ring: Ring::new(32),
            sums: vec![vec![product]],
        }],
    };
    let plans = Plan::by_every_engine(Series::of_one(&sums));
    let is_wanted =
        |plan: &Plan| matches!(plan, Plan::Lattice(_)) && plan.engine().anchor() == anchor;
    plans.into_iter().flatten().find(is_wanted).unwrap()
}

fn sums(io: &mut Io, plan: &Plan) -> Resumable<()> {
    let engine = plan.engine();
    let inputs = Inputs {
        rows: &io.scope().blob("rows"),
        slots: &io.scope().blob("slots"),
        table: &[],
        public_seed: &[7; 32],
        place: Place::First,
    };
    io.step("store", |step| {
        inputs.slots.write(step.blobs, 0, &ANCHORED)?;
        inputs.rows.write(step.blobs, 0, &ROW.repeat(SLOTS))
    })?;
    let demand = engine.demand(Place::First);
    match Transfers::set_up(io, Sources::both(&SoftSpoken), demand)? {
        Some(transfers) => engine.run_in_pair(io, transfers, inputs).map(drop),
        None => engine.run_at_further_site(io, inputs),
    }
}

/// The set-up, and then a request for chosen bits.
fn silent_transfers(io: &mut Io) -> Resumable<()> {
    const COUNT: usize = 64;
    let [sender, receiver] = PAIR;
    let direction = Direction {
        sender,
        receiver,
        chosen: COUNT,
        random: COUNT,
    };
    if io.me() == receiver {
        let end = Ferret.set_up_receiver(io, direction)?;
        io.step("request", |step| {
            let request = end.request(step.blobs, &mut step.random, 0..COUNT, &[1; COUNT / 8])?;
            end.labels(step.blobs, 0..COUNT, request.nonce)?;
            end.random_labels(step.blobs, 0..COUNT)?;
            step.send(sender, &request.bytes)
        })?;
    } else if io.me() == sender {
        let end = Ferret.set_up_sender(io, direction)?;
        let bytes = Ferret.request_bytes(COUNT);
        io.receive("answer", receiver, bytes, |step, request: Vec<u8>| {
            end.labels(step.blobs, 0..COUNT, &request).map(drop)
        })?;
    }
    Ok(())
}

/// The parties' numbers, subtracted on XOR shares and converted to additive ones.
struct Subtraction;

impl Work for Subtraction {
    fn rounds(&self, _: usize) -> Rounds {
        let mut rounds = evaluation(Layered::build(|builder| {
            let [a, b] =
                Party::BOTH.map(|party| Int::new(builder.inputs(party, NUMBER.bits), false));
            builder.subtract(&a, &b).low_bits(NUMBER.bits)
        }));
        rounds.extend(conversion(NUMBER, Ring::new(20), SLOTS));
        rounds
    }

    fn inputs(&self, _: &mut dyn Blobs, _: usize, values: Range<usize>) -> Result<Vec<u8>> {
        Ok(values.map(|at| at as u8).collect())
    }

    fn store(&self, _: &mut dyn Blobs, _: usize, _: Range<usize>, _: &[u8]) -> Result<()> {
        Ok(())
    }
}

fn circuit_on_shares(io: &mut Io) -> Resumable<()> {
    let schedule = Schedule::new(vec![Task::new(SLOTS, &Subtraction.rounds(0))]);
    match Transfers::set_up(io, Sources::both(&SoftSpoken), schedule.demand())? {
        Some(transfers) => schedule.run(io, transfers, &Subtraction),
        None => Ok(()),
    }
}

/// One that all sites have, and one of this site's own.
fn stored_ids(io: &mut Io) -> Resumable<Ids> {
    let ids = Ids::in_scope(io.scope());
    let own: [_; IDS] = [[9; 32], [io.me() as u8; 32]];
    io.step("store", |step| {
        ids.store(step.blobs, &mut step.random, &own, CAPACITY)
    })?;
    Ok(ids)
}

/// A site that finishes lays out its rows by these slots, so they must be within the list.
fn pair_linkage(io: &mut Io) -> Resumable<()> {
    let ids = stored_ids(io)?;
    let linkage = PairLinkage::new(PAIR, [CAPACITY; 2]);
    linkage.run(io, &ids, |_, linked| {
        let is_within = |&slot: &u32| (slot as usize) < linkage.slots();
        assert!(linked.slots.iter().all(is_within));
        Ok(())
    })?;
    Ok(())
}

/// Factors whose residues are single bytes.
struct Counting;

impl Operands for Counting {
    fn read(
        &self,
        _: &mut dyn Blobs,
        _: usize,
        _: Side,
        elements: Range<usize>,
    ) -> Result<Vec<u8>> {
        Ok(elements.map(|at| at as u8).collect())
    }

    fn store(&self, _: &mut dyn Blobs, _: usize, _: &[u8]) -> Result<()> {
        Ok(())
    }
}

/// One modulo a prime, and one in the ring.
fn products(io: &mut Io) -> Resumable<()> {
    let matrices = Matrices {
        rows: 2,
        inner: SLOTS,
        columns: 2,
    };
    let plans = [Shape::Elementwise(SLOTS), Shape::Matrices(matrices)].map(|shape| {
        let product = lattice_products::Product {
            ring: Ring::new(NUMBER.bits),
            shape,
            left: [Some(NUMBER); 2],
            right: [Some(NUMBER); 2],
        };
        lattice_products::Plan::new(&product).unwrap()
    });
    let products = Products::new(&plans);
    match Transfers::set_up(io, Sources::both(&SoftSpoken), products.demand())? {
        Some(transfers) => products.run(io, transfers, &Counting),
        None => Ok(()),
    }
}

/// A site that finishes indexes its own ids by these rows.
fn psi_from_a_vole(io: &mut Io) -> Resumable<()> {
    let ids = stored_ids(io)?;
    let rows = Method::Vole.intersect(io, &ids, &[CAPACITY; SITES])?;
    assert!(rows.iter().all(|&row| (row as usize) < IDS));
    Ok(())
}
