//! Homes in a temporary folder, and their custodians' commands.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use weft_stats::charter::Charter;

use super::binary::{WEFT, text, weft_at};
use super::json::{merge, parse_json};

pub struct Sites {
    folder: tempfile::TempDir,
    sessions: AtomicUsize,
    /// The one that they all run.
    pub binary: String,
    pub names: Vec<String>,
    pub charter: Value,
}

impl Sites {
    /// Sites a, b, … under a charter at ε = 50, whose fields `fields` replaces.
    pub fn new(capacities: &[usize], fields: Value) -> Sites {
        Sites::running(WEFT, capacities, fields)
    }

    pub fn running(binary: &str, capacities: &[usize], fields: Value) -> Sites {
        let privacy =
            json!({"epsilon": 50, "delta": 1e-6, "total_epsilon": 5000, "total_delta": 1e-3});
        let mut sites = Sites {
            folder: tempfile::tempdir().unwrap(),
            sessions: 0.into(),
            binary: binary.into(),
            names: Vec::new(),
            charter: json!({"name": "test", "ids": "text", "privacy": privacy}),
        };
        for (name, capacity) in ('a'..).map(String::from).zip(capacities) {
            let key = sites.init(&name);
            sites.charter["sites"][&name] = json!({"key": key, "capacity": capacity});
            sites.names.push(name);
        }
        sites.amend(fields);
        sites
    }

    /// Makes a home, and returns its key.
    pub fn init(&self, site: &str) -> String {
        let printed = self.run(site, &["init", "--name", site]).unwrap();
        printed.trim().into()
    }

    /// Merges `fields` into the charter, and has every site adopt it. Returns what the first said.
    pub fn amend(&mut self, fields: Value) -> String {
        merge(&mut self.charter, fields);
        let path = self.write("charter.toml", toml::to_string(&self.charter).unwrap());
        let adopt = |site: &String| self.run(site, &["adopt", &path]).unwrap();
        let mut said: Vec<String> = self.names.iter().map(adopt).collect();
        said.remove(0)
    }

    /// Offers one site a charter, in JSON.
    pub fn adopt(&self, site: &str, charter: &Value) -> Result<String, String> {
        let path = self.write("offered.json", charter.to_string());
        self.run(site, &["adopt", &path])
    }

    pub fn parsed_charter(&self) -> Charter {
        Charter::parse(&self.charter.to_string()).unwrap()
    }

    pub fn path(&self, name: &str) -> String {
        self.folder.path().join(name).to_str().unwrap().into()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        std::fs::write(self.path(name), content).unwrap();
        self.path(name)
    }

    pub(super) fn new_session_name(&self) -> String {
        format!("s{}", self.sessions.fetch_add(1, Ordering::Relaxed))
    }

    pub fn run(&self, site: &str, args: &[&str]) -> Result<String, String> {
        text(weft_at(
            &self.binary,
            &[args, &["--home", &self.path(site)]].concat(),
            b"",
        ))
    }

    pub fn load(
        &self,
        site: &str,
        file: impl AsRef<[u8]>,
        options: &[&str],
    ) -> Result<Value, String> {
        let home = self.path(site);
        let command = ["load", "-", "--id=id", "--format=json", "--home", &home];
        text(weft_at(
            &self.binary,
            &[&command, options].concat(),
            file.as_ref(),
        ))
        .map(parse_json)
    }

    pub fn status(&self, site: &str) -> Value {
        parse_json(self.run(site, &["status", "--format=json"]).unwrap())
    }

    /// Each site's ε.
    pub fn spent(&self) -> Vec<f64> {
        let spent = |site: &String| self.status(site)["budget"]["spent_epsilon"].as_f64();
        self.names.iter().map(|site| spent(site).unwrap()).collect()
    }

    /// At every site. It also lets them compute the study, and link, five more times.
    pub fn approve(&self, study: &Value) {
        let file = self.write("approved.json", study.to_string());
        for site in &self.names {
            self.run(site, &["approve", &file]).unwrap();
            self.run(site, &["approve", "--link"]).unwrap();
        }
    }

    pub fn log(&self, site: &str) -> Value {
        parse_json(self.run(site, &["log", "--format=json"]).unwrap())
    }

    /// The entries of a site's log for one event.
    pub fn logged(&self, site: &str, event: &str) -> Vec<Value> {
        let log = self.log(site);
        let signed = log["entries"].as_array().unwrap();
        let entries = signed.iter().map(|signed| signed["entry"].clone());
        entries.filter(|entry| entry["event"] == event).collect()
    }

    /// Returns its new key.
    pub fn rotate(&self, site: &str) -> String {
        self.run(site, &["rotate"]).unwrap().trim().into()
    }

    pub fn back_up(&self, site: &str) {
        self.run(site, &["backup", &self.backup_path(site)])
            .unwrap();
    }

    /// Loses the site's database, and brings back its backup.
    pub fn restore(&self, site: &str) {
        std::fs::remove_file(self.database_path(site)).unwrap();
        self.run(site, &["restore", &self.backup_path(site)])
            .unwrap();
        self.run(site, &["resume"]).unwrap();
    }

    pub fn backup_path(&self, site: &str) -> String {
        self.path(&format!("{site}.backup"))
    }

    pub fn database_path(&self, site: &str) -> String {
        self.path(&format!("{site}/site.db"))
    }
}
