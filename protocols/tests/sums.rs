mod support;

use support::{below, random, run};
use weft_circuits::{Format, Party, Range};
use weft_protocols::io::Traffic;
use weft_protocols::pair::Pair;
use weft_protocols::party_of;
use weft_protocols::ring::Ring;
use weft_protocols::sums::{Factor, Family, Plan, ROWS};

/// A row is a level (−1 if absent), a presence flag and two numbers.
const FIELDS: usize = 4;

fn level(site: usize, key: i32) -> Factor {
    Factor { site, gate: 0, key, fields: vec![], offset: 0, format: Format::BIT }
}

fn number(site: usize, fields: &[usize]) -> Factor {
    let format =
        if fields.is_empty() { Format::BIT } else { Range::symmetric(100i64.pow(fields.len() as u32).into()).format() };
    Factor { site, gate: 1, key: 1, fields: fields.to_vec(), offset: 0, format }
}

fn check(sites: usize, used: &[usize], slots: usize, frame: usize) {
    let mut random = random(slots as u64);
    let mut row =
        || [(4, 1), (2, 0), (201, 100), (201, 100)].map(|(values, less)| below(&mut random, values) as i32 - less);
    let rows: Vec<Vec<[i32; FIELDS]>> = (0..sites).map(|_| (0..slots).map(|_| row()).collect()).collect();
    let cells = (0..3usize.pow(used.len().min(3) as u32)).map(|cell| {
        used.iter().enumerate().map(|(at, &site)| level(site, (cell / 3usize.pow(at as u32) % 3) as i32)).collect()
    });
    let moment = |first: usize, second: usize| {
        let fields = |site| {
            [(first, 2), (second, 3)].into_iter().filter(|pair| pair.0 == site).map(|pair| pair.1).collect::<Vec<_>>()
        };
        used.iter().map(|&site| number(site, &fields(site))).collect()
    };
    let families = [
        Family { ring: Ring::new(17), products: cells.collect() },
        Family { ring: Ring::new(24), products: used.iter().map(|&site| moment(site, 9)).collect() },
        Family {
            ring: Ring::new(64),
            products: used.iter().flat_map(|&a| used.iter().map(move |&b| moment(a, b))).collect(),
        },
    ];
    let plan = Plan::new(slots, vec![FIELDS; sites], &families);
    let choosers: Vec<Party> = Party::BOTH.into_iter().filter(|&party| plan.chooses(party)).collect();
    let outcome = run(sites, frame, 1, |io| {
        let me = io.me();
        io.step(|step| step.blobs.write(ROWS, 0, bytemuck::cast_slice(&rows[me])))?;
        let Some(party) = party_of(me) else { return plan.deal(io).map(|()| vec![]) };
        let pair = Pair::connect(io, party, &choosers)?;
        plan.run(io, &pair)?;
        io.step(|step| plan.totals(step.blobs))
    });
    let mut traffic = Traffic::default();
    Pair::add_traffic(&choosers, &mut traffic);
    outcome.assert_planned(&traffic.then(&plan.traffic()));

    let products = families.iter().flat_map(|family| family.products.iter().map(|product| (family.ring, product)));
    for (at, (ring, product)) in products.enumerate() {
        let term = |slot: usize| -> i128 {
            let factor = |factor: &Factor| match rows[factor.site][slot] {
                row if row[factor.gate] == factor.key => {
                    factor.fields.iter().map(|&field| i128::from(row[field])).product()
                }
                _ => 0,
            };
            product.iter().map(factor).product()
        };
        let shared = i128::from(outcome.results[0][at]) + i128::from(outcome.results[1][at]);
        assert_eq!((shared - (0..slots).map(term).sum::<i128>()) % (1 << ring.bits()), 0, "{used:?}: {product:?}");
    }
}

#[test]
fn sums_over_every_subset_of_five_sites() {
    for subset in 1..32 {
        check(5, &(0..5).filter(|site| subset >> site & 1 == 1).collect::<Vec<_>>(), 300 + subset, 1 << 20);
    }
}

#[test]
fn sums_of_many_batches_in_small_and_large_frames() {
    check(2, &[0, 1], 40_000, 12_000);
    check(4, &[0, 1, 2, 3], 12_000, 3 << 20);
}
