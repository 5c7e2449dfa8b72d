//! An example's sites, each a process of its own with a temporary home.

use std::collections::HashMap;
use std::time::Instant;

use tempfile::TempDir;
use weft_protocols::sets::Id;
use weft_stats::charter::Charter;
use weft_stats::estimates::Report;
use weft_stats::syntax;

use crate::cli::run::relay;
use crate::cli::sites::this_binary;
use crate::cli::terminal::print;
use crate::error::{Result, unusable};
use crate::home::Home;
use crate::ingest;
use crate::relay::Transport;
use crate::render::text;
use crate::session::DEFAULT_MAX_BYTES;

pub struct Site {
    pub name: &'static str,
    pub csv: &'static str,
}

/// By column: a number, or the place of a level.
pub type Patient = HashMap<String, f64>;

pub struct Consortium {
    pub charter: Charter,
    /// The patients whom every site has. The examples have no filter and no missing value.
    pub pooled: Vec<Patient>,
    transports: Vec<Transport>,
    /// The homes last as long as this does.
    _folder: TempDir,
}

impl Consortium {
    /// The charter has a placeholder for each key, such as `LAB_KEY`. It prints what each site has.
    pub fn set_up(charter: &str, sites: &[Site]) -> Result<Consortium> {
        let folder = tempfile::tempdir().map_err(unusable(&std::env::temp_dir()))?;
        let mut text = charter.to_owned();
        let mut homes = vec![];
        for Site { name, .. } in sites {
            let home = Home::init(&folder.path().join(name), name)?;
            let placeholder = format!("{}_KEY", name.to_uppercase());
            text = text.replace(&placeholder, &home.identity.public().to_string());
            homes.push(home);
        }
        let charter = Charter::parse(&text)?;
        let weft = this_binary()?;
        let mut files = vec![];
        let mut transports = vec![];
        for (home, site) in homes.iter().zip(sites) {
            home.adopt(&text)?;
            files.push(load(home, &charter, site)?);
            let path = folder.path().join(site.name);
            transports.push(Transport::local(site.name, &weft, "step", &path, true));
        }
        Ok(Consortium {
            charter,
            pooled: pool(&files),
            transports,
            _folder: folder,
        })
    }

    /// It prints what the study took.
    pub fn run(&mut self, study: &str) -> Result<Report> {
        let started = Instant::now();
        let (_, content, outcome) = relay(
            &self.charter,
            &syntax::parse(study)?,
            &mut self.transports,
            DEFAULT_MAX_BYTES,
            None,
        )?;
        let report = Report::new(&content, &self.charter, &Default::default())?;
        let cost = format!(
            "It took {} in {} rounds and {:.1} s.\n",
            text::bytes(outcome.bytes),
            outcome.rounds,
            started.elapsed().as_secs_f64()
        );
        print(cost.as_bytes())?;
        Ok(report)
    }
}

/// One site's file.
struct Loaded {
    columns: Vec<String>,
    ids: Vec<Id>,
    /// For each column and id.
    values: Vec<Vec<f64>>,
}

fn load(home: &Home, charter: &Charter, site: &Site) -> Result<Loaded> {
    let options = ingest::Options {
        id: vec!["patient_id".into()],
        ..Default::default()
    };
    let (snapshot, summary) = ingest::read(charter, site.name, site.csv.as_bytes(), &options)?;
    home.freeze(charter, &snapshot, 1)?;
    let columns: Vec<String> = summary.columns.into_iter().map(|it| it.name).collect();
    let line = format!(
        "The {} has {} patients, with {}.\n",
        site.name,
        summary.patients,
        columns.join(", ")
    );
    print(line.as_bytes())?;
    Ok(Loaded {
        columns,
        ids: snapshot.ids()?,
        values: snapshot.columns()?,
    })
}

fn pool(files: &[Loaded]) -> Vec<Patient> {
    let patient = |id| {
        let mut patient = Patient::new();
        for file in files {
            let at = file.ids.binary_search(id).ok()?;
            for (name, values) in file.columns.iter().zip(&file.values) {
                patient.insert(name.clone(), values[at]);
            }
        }
        Some(patient)
    };
    files[0].ids.iter().filter_map(patient).collect()
}
