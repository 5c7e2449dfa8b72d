//! Noisy sums are clamped in the clear or in a circuit, whichever is quicker, and come to the same.

use serde_json::json;
use weft_stats::syntax::from_base64;

use crate::clear::{Clear, join};
use crate::support::pick;
use crate::wide;

const CAPACITY: usize = 1500;
const SITES: [&str; 4] = ["a", "b", "c", "d"];

fn levels(site: &str) -> u64 {
    if site == "c" { 300 } else { 3 }
}

#[test]
fn noise_that_reaches_past_the_sums_is_clamped_either_way() {
    let file = |site: &str| {
        let row = |patient| format!("p{patient},{}\n", pick(patient, site, levels(site)));
        format!("id,{site}\n{}", String::from_iter((0..CAPACITY).map(row)))
    };
    let files = SITES.map(file);
    let column = |site: &str| {
        (
            site.into(),
            json!({"site": site, "levels": Vec::from_iter(0..levels(site))}),
        )
    };
    let columns = serde_json::Map::from_iter(SITES.map(column));
    let (sites, charter) = wide::sites(&files, &[CAPACITY; 4], json!({"columns": columns}));

    // The noise's tail takes several more bits than a count. A further site pays those for each level in each slot.
    let cases = [(&SITES[2..3], 0.001, true), (&SITES[..2], 0.001, false)];
    for (columns, epsilon, has_circuit) in cases {
        let table = json!({"type": "table", "columns": columns});
        let study = json!({"epsilon": epsilon, "statistics": [table]});
        let clear = Clear::new(&charter, &study);
        let program = &clear.engine.plan.passes[0].noising.program;
        assert_eq!(program.and_gates() > 0, has_circuit);

        let (release, _) = sites.run_study(&study);
        let content = &release["content"];
        let id = from_base64(content["id"].as_str().unwrap()).unwrap();
        let people = join(&charter, &files);
        let opened = clear.run(&Vec::from_iter(&people), &id.try_into().unwrap());
        let statistics = clear.content(&opened).statistics;
        assert_eq!(json!(statistics), content["statistics"]);
        let ends = [0, CAPACITY as i64];
        assert!(opened.iter().any(|count| ends.contains(count)));
        assert!(opened.iter().all(|count| (0..=ends[1]).contains(count)));
    }
}
