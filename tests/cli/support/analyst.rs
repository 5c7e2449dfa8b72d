//! The analyst's commands, and the rows of a report.

use std::collections::BTreeMap;

use serde_json::Value;
use weft::relay::{Relay, Transport};

use super::binary::{WEFT, text, weft_at};
use super::json::parse_json;
use super::sites::Sites;

/// For each statistic, its rows by their term and `of`, joined with spaces.
pub type Rows = Vec<BTreeMap<String, Value>>;

pub fn keyed(report: &Value) -> Rows {
    let keyed_rows = |result: &Value| {
        let rows = result["rows"].as_array().unwrap();
        rows.iter().map(|row| (key_of(row), row.clone())).collect()
    };
    let results = report["results"].as_array().unwrap();
    results.iter().map(keyed_rows).collect()
}

fn key_of(row: &Value) -> String {
    let words = std::iter::once(&row["term"]).chain(row["of"].as_array().unwrap());
    let words: Vec<&str> = words.map(|word| word.as_str().unwrap()).collect();
    words.join(" ")
}

impl Sites {
    /// Runs `plan`, `verify`, `report` or `audit` on the charter and a document.
    pub fn analyse(
        &self,
        command: &str,
        document: &Value,
        options: &[&str],
    ) -> Result<String, String> {
        let charter = self.path("charter.toml");
        let document = self.write("document.json", document.to_string());
        let args = [&[command, &charter, &document], options].concat();
        text(weft_at(&self.binary, &args, b""))
    }

    pub fn plan(&self, job: &Value) -> Result<Value, String> {
        self.analyse("plan", job, &["--format=json"])
            .map(parse_json)
    }

    pub fn report(&self, release: &Value) -> Rows {
        let report = self.analyse("report", release, &["--format=json"]);
        keyed(&parse_json(report.unwrap()))
    }

    pub fn ask(&self, study: &Value) -> Rows {
        self.report(&self.release(study))
    }

    /// The option by which `run` and `link` reach a site.
    pub fn local(&self, site: &str) -> String {
        format!("--local={site}={}", self.path(site))
    }

    /// Through streams, for a study of many rounds. Also gives its bytes and rounds.
    pub fn run_study(&self, job: &Value) -> (Value, [u64; 2]) {
        let local = |name: &String| {
            Transport::local(name, WEFT.as_ref(), "step", self.path(name).as_ref(), true)
        };
        let mut transports: Vec<Transport> = self.names.iter().map(local).collect();
        let mut relay = Relay {
            sites: &mut transports,
            charter: &self.parsed_charter(),
            job,
            inputs: &[],
            max_bytes: None,
        };
        let outcome = relay.run(|_| ()).unwrap();
        let release = parse_json(outcome.results[0].get());
        (release, [outcome.bytes, outcome.rounds])
    }
}
