//! Reading files for site a, through the binary or in this process.

use serde_json::{Value, json};
use weft::ingest::{self, Options, Snapshot, Summary};
use weft_stats::charter::Charter;

use crate::support::*;

/// A file for [`clinic`].
pub const CLEAN: &str = "id,sex,weight\n7,F,61.5\n100000,Mâle,\n12,,1234.25\n";

pub fn clinic(ids: &str) -> Sites {
    let columns = json!({
        "sex": {"site": "a", "levels": ["F", "Mâle"]},
        "weight": {"site": "a", "bounds": [0, 2000]},
    });
    Sites::new(&[5, 5], json!({"ids": ids, "columns": columns}))
}

/// Whether a dry run finds other data in the file than in the snapshot.
#[track_caller]
pub fn differs(sites: &Sites, file: impl AsRef<[u8]>, options: &[&str]) -> bool {
    let summary = sites.load("a", file, &[options, &["--dry-run"]].concat());
    summary.unwrap()["changed"].as_bool().unwrap()
}

pub fn charter(fields: Value) -> Charter {
    Sites::new(&[99, 99], fields).parsed_charter()
}

/// The sites' charter with a change, or why it is refused.
pub fn parse_with(sites: &Sites, patch: Value) -> Result<Charter, String> {
    let text = merged(&sites.charter, patch).to_string();
    Charter::parse(&text).map_err(|cause| cause.message)
}

pub fn by_id() -> Options {
    Options {
        id: vec!["id".into()],
        ..Options::default()
    }
}

pub fn read(
    charter: &Charter,
    file: &str,
    options: &Options,
) -> Result<(Snapshot, Summary), String> {
    ingest::read(charter, "a", file.as_bytes(), options).map_err(|cause| cause.message)
}

/// The first patient's values, in the order of the columns' names.
pub fn first_values(snapshot: &Snapshot) -> Vec<Option<f64>> {
    let values = snapshot
        .columns()
        .unwrap()
        .into_iter()
        .map(|column| column[0]);
    values
        .map(|value| (!value.is_nan()).then_some(value))
        .collect()
}

/// One patient's merged values. The rows' order must not matter.
pub fn merged_values(columns: Value, header: &str, rows: &[&str]) -> Vec<Option<f64>> {
    let charter = charter(json!({"columns": columns}));
    let values_of = |lines: &[String]| {
        let file = format!("id,{header}\n{}", lines.concat());
        let (snapshot, _) = read(&charter, &file, &by_id()).unwrap();
        first_values(&snapshot)
    };
    let mut lines: Vec<String> = rows.iter().map(|row| format!("p,{row}\n")).collect();
    let forwards = values_of(&lines);
    lines.reverse();
    assert_eq!(values_of(&lines), forwards);
    forwards
}

/// The same for one column of site a.
pub fn merged_value(column: Value, rows: &[&str]) -> Option<f64> {
    let column = merged(&json!({"site": "a"}), column);
    merged_values(json!({"x": column}), "x", rows)[0]
}
