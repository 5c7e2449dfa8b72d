//! A small site's slots, joined to the rows of large ones.

use weft_protocols::sums::{PadKey, Place, Plan, join_pads};

use super::case::{Case, bytes_of};
use super::examples::{descriptive, seeded_rows, some_slots, with_joints};

#[test]
fn the_pads_have_their_known_answers() {
    let cases: Vec<serde_json::Value> =
        serde_json::from_str(include_str!("../../../testvectors/join.json")).unwrap();
    assert_eq!(cases.len(), 3);
    for case in cases {
        let bytes = |field: &str| hex::decode(case[field].as_str().unwrap()).unwrap();
        let range = |field: &str| {
            let [start, end] = serde_json::from_value(case[field].clone()).unwrap();
            start..end
        };
        let keys: Vec<PadKey> = bytemuck::pod_collect_to_vec(&bytes("keys"));
        assert_eq!(
            join_pads(&keys, &range("bits"), range("slots")),
            bytes("pads")
        );
    }
}

#[test]
fn a_join_of_many_chunks_in_small_and_large_frames() {
    for (anchor, used, frame) in [(0, &[0, 1][..], 12_000), (1, &[1, 0, 2], 3 << 20)] {
        let case = with_joints(3, used, 140_001).anchored(anchor, some_slots(301, 140_001));
        let plan = Plan::new(&case.sums);
        let engine = plan.engine();
        assert_eq!(engine.anchor(), Some(anchor));
        case.check(engine, engine.demand(Place::First).sources(), frame);
    }
}

fn planned(anchor_slots: usize, slots: usize) -> Plan {
    let case = Case::new(seeded_rows(2, 1), vec![], descriptive(&[0, 1]));
    let mut sums = case.anchored(0, vec![0]).sums;
    sums.table.slots = slots;
    sums.table.anchors[0].slots = anchor_slots;
    Plan::new(&sums)
}

#[test]
fn the_large_site_pays_only_the_bits_of_its_fields() {
    let more = bytes_of(&planned(2000, 9_000_000)) - bytes_of(&planned(2000, 1_000_000));
    // A level, the presence, x and y.
    assert_eq!(more, 8_000_000 * (3 + 1 + 8 + 8) / 8);
}

#[test]
fn the_planner_joins_only_where_that_is_quicker() {
    assert_eq!(planned(2000, 1_000_000).engine().anchor(), Some(0));
    assert_eq!(planned(100_000, 1_000_000).engine().anchor(), None);
}
