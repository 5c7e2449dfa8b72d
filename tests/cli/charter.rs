//! What `weft adopt` accepts and says.

mod cuts;
mod empty;
mod rules;

use serde_json::json;

use crate::support::*;

#[test]
fn only_the_meaning_of_a_charter_counts() {
    let sites = Sites::new(
        &[5, 5],
        json!({"columns": {"x": {"site": "a", "bounds": [0, 10], "absent": 0}}}),
    );
    let [a, b] = ["a", "b"].map(|site| &sites.charter["sites"][site]["key"]);
    let respelled = format!(
        "\u{feff}# Agreed
        ids = 'text'
        compute = ['b', 'a']
        name = 'test'
        sites.b = {{capacity = 5, key = {b}}}
        sites.a = {{key = {a}, capacity = 5}}
        [columns.x]
        bounds = [0.0, 1e1]
        merge = 'mean'
        absent = 0.0
        site = 'a'
        [privacy]
        link_epsilon = 0.50
        total_delta = 0.001
        total_epsilon = 5_000
        delta = 0.000001
        epsilon = 50.0
        "
    );
    let file = sites.write("respelled.toml", respelled.replace('\n', "\r\n"));
    let before = sites.status("a")["charter"].take();
    let said = sites.run("a", &["adopt", &file]).unwrap();
    assert_mentions(&said, &["Nothing changed"]);
    assert_eq!(sites.status("a")["charter"], before);
}

#[test]
fn adopt_shows_what_changed_and_whether_the_snapshot_fits() {
    let mut sites = two_sites(0..9, 0..9, json!({}));
    let epoch = sites.status("a")["snapshot"]["epoch"].take();
    let said = sites.amend(json!({"columns": {"extra": {"site": "b", "bounds": [0, 1]}}}));
    assert_mentions(&said, &["added columns.extra", "still fits"]);
    refused(sites.study(&table_study()), &["no_data", "\"b\""]);
    let said = sites.amend(json!({"columns": {"extra": null}}));
    assert_mentions(&said, &["removed columns.extra"]);

    let original = sites.charter.clone();
    for change in [
        json!({"columns": {"age": {"bounds": [20, 80]}}}),
        json!({"sites": {"a": {"capacity": 201}}}),
        json!({"ids": "caseless"}),
    ] {
        assert_mentions(&sites.amend(change), &["no longer fits"]);
        refused(sites.study(&table_study()), &["no_data", "\"a\""]);
        assert_mentions(&sites.amend(original.clone()), &["still fits"]);
    }
    assert_eq!(sites.status("a")["snapshot"]["epoch"], epoch);
    assert_pooled(&sites, &sites.release(&table_study()), 0..9);
}

#[test]
fn a_bad_charter_is_refused_with_its_cause_and_the_old_one_stays() {
    let sites = two_sites(0..1, 0..1, json!({}));
    let [a, b] = ["a", "b"].map(|site| &sites.charter["sites"][site]["key"]);
    let before = sites.status("a");
    for (patch, part) in [
        (json!({"sites": {"b": null}}), "2 to 5 sites"),
        (json!({"sites": {"b": {"key": "nonsense"}}}), "sites.b.key"),
        (json!({"sites": {"b": {"key": a}}}), "same key"),
        (
            json!({"sites": {"a": {"key": b}, "b": {"key": a}}}),
            "peer_not_recognized",
        ),
        (json!({"sites": {"b": {"capacity": 0}}}), "at least 1"),
        (
            json!({"sites": {"b": {"capacity": 10_000_001}}}),
            "too_large",
        ),
        (json!({"compute": ["a", "a"]}), "`compute`"),
        (json!({"ids": null}), "`ids`"),
        (json!({"privacy": {"delta": 1e-41}}), "`delta`"),
        (json!({"privacy": {"epsilom": 1}}), "epsilom"),
        (json!({"columns": {"age": {"site": "z"}}}), "no site \"z\""),
        (
            json!({"columns": {"age": {"bounds": [9, 9]}}}),
            "columns.age",
        ),
        (
            json!({"columns": {"age": {"absent": 0}}}),
            "within `bounds`",
        ),
        (
            json!({"columns": {"AGE": {"site": "a", "bounds": [0, 1]}}}),
            "both match",
        ),
        (
            json!({"columns": {"sex": {"levels": ["f", "F "]}}}),
            "differs from another",
        ),
        (
            json!({"columns": {"sex": {"absent": "X"}}}),
            "one of the levels",
        ),
        (json!({"columns": {"sex": {"merge": "mean"}}}), "`merge`"),
        (
            json!({"columns": {"age": {"event": "smoker"}}}),
            "same site",
        ),
    ] {
        refused(sites.adopt("a", &merged(&sites.charter, patch)), &[part]);
    }
    assert_eq!(sites.status("a"), before);
}
