//! The example studies between two temporary sites, with one real process a step.

use std::collections::HashMap;
use std::time::Instant;

use weft_protocols::sets::Id;
use weft_stats::charter::Charter;
use weft_stats::estimates::{Report, Row, Table, Term};
use weft_stats::syntax;

use super::run::relay;
use super::sites::this_binary;
use super::terminal::print;
use crate::error::{Result, unusable};
use crate::home::Home;
use crate::ingest;
use crate::relay::Transport;
use crate::render::text;
use crate::session::DEFAULT_MAX_BYTES;

const CHARTER: &str = include_str!("../../examples/charter.toml");
const STUDIES: [(&str, &str); 2] = [
    (
        include_str!("../../examples/study.toml"),
        "Linkage and a first study. No site or analyst sees the pooled column; the demo has both files.",
    ),
    (
        include_str!("../../examples/model.toml"),
        "A logistic model of seeing a doctor at all, which the clinic knows, on the plan, which the insurer knows.",
    ),
];
const SITES: [(&str, &str); 2] = [
    ("clinic", include_str!("../../examples/clinic.csv")),
    ("insurer", include_str!("../../examples/insurer.csv")),
];

pub fn run() -> Result<()> {
    let folder = tempfile::tempdir().map_err(unusable(&std::env::temp_dir()))?;
    let mut text = CHARTER.to_owned();
    let mut homes = vec![];
    for (name, _) in SITES {
        let home = Home::init(&folder.path().join(name), name)?;
        let placeholder = format!("{}_KEY", name.to_uppercase());
        text = text.replace(&placeholder, &home.identity.public().to_string());
        homes.push(home);
    }
    let charter = Charter::parse(&text)?;
    let weft = this_binary()?;
    let mut loaded = vec![];
    let mut sites = vec![];
    for (home, (name, file)) in homes.iter().zip(SITES) {
        home.adopt(&text)?;
        loaded.push(load(home, &charter, name, file)?);
        let path = folder.path().join(name);
        sites.push(Transport::local(name, &weft, "step", &path, false));
    }
    print(b"Data: RAND Health Insurance Experiment (public domain), with made-up ids.\n")?;
    let pooled = pool(&loaded);
    for (study, title) in STUDIES {
        let outcome = run_study(study, &charter, &mut sites, &pooled)?;
        print(format!("\n{title}\n{outcome}").as_bytes())?;
    }
    Ok(())
}

/// One site's file.
struct Loaded {
    columns: Vec<String>,
    ids: Vec<Id>,
    /// For each column and id.
    values: Vec<Vec<f64>>,
}

fn load(home: &Home, charter: &Charter, name: &str, file: &str) -> Result<Loaded> {
    let options = ingest::Options {
        id: vec!["patient_id".into()],
        ..Default::default()
    };
    let (snapshot, summary) = ingest::read(charter, name, file.as_bytes(), &options)?;
    home.freeze(charter, &snapshot, 1)?;
    let columns: Vec<String> = summary.columns.into_iter().map(|it| it.name).collect();
    let patients = summary.patients;
    let line = format!(
        "The {name} has {patients} patients, with {}.\n",
        columns.join(", ")
    );
    print(line.as_bytes())?;
    Ok(Loaded {
        columns,
        ids: snapshot.ids()?,
        values: snapshot.columns()?,
    })
}

/// Its cost and its estimates, in words.
fn run_study(
    study: &str,
    charter: &Charter,
    sites: &mut [Transport],
    pooled: &[Patient],
) -> Result<String> {
    let started = Instant::now();
    let (_, content, outcome) = relay(charter, &syntax::parse(study)?, sites, DEFAULT_MAX_BYTES)?;
    let mut report = Report::new(&content, charter, &Default::default())?;
    let seconds = started.elapsed().as_secs_f64();
    for table in &mut report.results {
        table.rows.retain(|row| is_shown(row.term));
    }
    let beside = |at: usize, row: &Row| truth(charter, pooled, &report.results[at], row);
    Ok(format!(
        "It took {} in {} rounds and {seconds:.1} s.\n{}",
        text::bytes(outcome.bytes),
        outcome.rounds,
        text::report(&report, Some(&beside))
    ))
}

/// `weft report` derives more.
fn is_shown(term: Term) -> bool {
    use Term::{Coefficient, Correlation, Count, Mean, SlopeRatio, Variance};
    matches!(
        term,
        Count | Mean | Variance | Correlation | Coefficient | SlopeRatio(_)
    )
}

type Patient<'a> = HashMap<&'a str, f64>;

/// The patients of both files. The example has no filter and no missing value.
fn pool(files: &[Loaded]) -> Vec<Patient<'_>> {
    let patient = |id| {
        let mut patient = Patient::new();
        for Loaded {
            columns,
            ids,
            values,
        } in files
        {
            let at = ids.binary_search(id).ok()?;
            for (name, values) in columns.iter().zip(values) {
                patient.insert(name, values[at]);
            }
        }
        Some(patient)
    };
    files[0].ids.iter().filter_map(patient).collect()
}

/// What a row estimates, from the pooled patients. The demo fits no pooled model.
fn truth(charter: &Charter, pooled: &[Patient], table: &Table, row: &Row) -> Option<f64> {
    let count = pooled.len() as f64;
    let mean = |name: &str| pooled.iter().map(|patient| patient[name]).sum::<f64>() / count;
    let covariance = |x: &str, y: &str| {
        let products: f64 = pooled.iter().map(|patient| patient[x] * patient[y]).sum();
        (products - count * mean(x) * mean(y)) / (count - 1.0)
    };
    let is_in_cell = |patient: &&Patient| {
        table.columns.iter().zip(&row.of).all(|(name, level)| {
            charter.columns[name].levels[patient[name.as_str()] as usize].0 == *level
        })
    };
    match (row.term, &row.of[..]) {
        (Term::Count, _) if table.layout.is_some() => {
            Some(pooled.iter().filter(is_in_cell).count() as f64)
        }
        (Term::Count, _) => Some(count),
        (Term::Mean, [x]) => Some(mean(x)),
        (Term::Variance, [x]) => Some(covariance(x, x)),
        (Term::Correlation, [x, y]) => {
            Some(covariance(x, y) / (covariance(x, x) * covariance(y, y)).sqrt())
        }
        _ => None,
    }
}
