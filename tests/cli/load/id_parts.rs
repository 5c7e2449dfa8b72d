//! Ids whose parts the charter names.

use serde_json::json;
use weft::ingest::{Options, read_id};
use weft_stats::charter::IdRule;

use super::support::{parse_with, read};
use crate::support::*;

fn registry() -> Sites {
    let parts = json!({
        "surname": {"type": "caseless"},
        "born": {"type": "date", "missing_codes": ["1900-01-01"]},
        "number": {"type": "integer"},
    });
    Sites::new(&[9, 9], json!({"id_parts": parts}))
}

fn load(sites: &Sites, site: &str, file: &str, options: &[&str]) -> Result<String, String> {
    let path = sites.write("file.csv", file);
    sites.run(site, &[&["load", &path], options].concat())
}

#[test]
fn sites_link_whatever_their_headers_order_and_date_format() {
    let sites = registry();
    let at_a =
        "surname,born,number\nNa,1950-02-01,7\nLi,1960-03-04,8\nOh,1970-05-06,9\nWu,1900-01-01,1\n";
    let said = load(&sites, "a", at_a, &[]).unwrap();
    assert!(
        said.starts_with("3 patients from 4 rows: 0 rows merged, 1 left out"),
        "{said}"
    );
    // Oh has day and month the other way round, and so is someone else.
    let at_b =
        "Number;DOB;Name\n007;01/02/1950;na\n8,0;04MAR1960;LI\n9;05/06/1970;Oh\n1;01/01/1900;Wu\n";
    let renamed = ["--id=surname=name,born=dob", "--dates=dmy"];
    load(&sites, "b", at_b, &renamed).unwrap();
    assert_eq!(sites.ask(&count_study())[0]["n"]["estimate"], 2);

    let reordered = [
        "--id=number",
        "--id=born=DOB",
        "--id=surname=Name",
        "--dates=dmy",
        "--dry-run",
    ];
    assert_mentions(
        &load(&sites, "b", at_b, &reordered).unwrap(),
        &["unchanged"],
    );
    let listed = sites.run("b", &["load", "--list-columns", "--id", "born=DOB"]);
    assert_eq!(listed.unwrap(), "id: DOB, number, surname\ncolumns: \n");
}

#[test]
fn an_id_other_than_the_charters_is_refused() {
    let sites = registry();
    let file = "surname,born,number,mrn\nLi,01/02/1950,7,A1\n";
    for (option, parts) in [
        ("--id=mrn", &["\"mrn\"", "PART=COLUMN"][..]),
        ("--id=number,number=mrn", &["twice"]),
        ("--id=surname=number", &["two parts", "\"number\""]),
        ("--id=born=dob", &["no header row", "\"dob\""]),
        ("--dry-run", &["line 2", "\"born\"", "--dates"]),
    ] {
        refused(load(&sites, "a", file, &[option]), parts);
    }
    refused(
        load(&sites, "a", file, &["--id=number=mrn", "--dates=dmy"]),
        &["line 2", "\"mrn\"", "not an integer"],
    );

    for (parts, cause) in [
        (json!({"a=b": {"type": "text"}}), "equals sign"),
        (json!({"Born": {"type": "date"}}), "both match"),
        (json!({"born": {"type": "time"}}), "unknown variant"),
    ] {
        refused(
            parse_with(&sites, json!({"id_parts": parts})),
            &["id_parts", cause],
        );
    }
}

#[test]
fn parts_make_the_id_of_their_canonical_text_in_the_order_of_their_names() {
    let charter = registry().parsed_charter();
    let file = "surname,number,born\nLI,007,19500201\n";
    let (snapshot, _) = read(&charter, file, &Options::default()).unwrap();
    let expected = read_id(IdRule::Text, &["1950-02-01", "7", "li"]).unwrap();
    assert_eq!(snapshot.ids().unwrap(), [expected.unwrap()]);
}
