//! The analyst's commands.

use std::path::{Path, PathBuf};

use serde_json::Value;
use weft_stats::charter::Charter;
use weft_stats::estimates::{Options, Report, Requests};
use weft_stats::study::Release;
use weft_stats::syntax::typed;

use super::allowance::Allowance;
use super::formula::Formula;
use super::link::Link;
use super::options::{Format, Level, Limit};
use super::plan::{Assumptions, Forecast};
use super::predict::{Predict, Terms};
use super::run::Run;
use super::terminal::{pretty, print};
use super::verified::read_verified;
use crate::error::{Error, Result};
use crate::render::{csv, html, text, with_printed_tables};
use crate::system::documents;
use crate::training::Receipt;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what a study or a program would cost; it needs no data, and a site only for kept inputs
    Plan {
        charter: PathBuf,
        /// A study, a training, or a program for `compute`
        job: PathBuf,
        #[command(flatten)]
        limit: Limit,
        #[command(flatten)]
        assumed: Assumptions,
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// Link the sites' patients now, and show with noise how many each two have in common
    Link(Link),
    /// Relay a study between the sites, and save its release
    Run(Run),
    /// Ask the sites what an analyst has spent, and what is left; it spends nothing
    Allowance(Allowance),
    /// Check that every site of its study signed a release, or the compute pair a training's receipt
    Verify { charter: PathBuf, release: PathBuf },
    /// Verify a release, and print its estimates
    Report {
        charter: PathBuf,
        release: PathBuf,
        #[arg(long, value_enum, default_value = "text")]
        format: ReportFormat,
        #[command(flatten)]
        options: Box<ReportOptions>,
    },
    /// Verify a release, and print a regression's prediction for each row of a CSV or TSV file
    Predict(Predict),
    /// Verify a release, and print as JSON the names of a regression's coefficients and the columns that `predict` needs
    Terms(Terms),
    /// Print as JSON the regression that a formula stands for; it needs no charter
    Formula(Formula),
}

#[derive(Clone, clap::Args)]
#[group(skip)]
pub struct ReportOptions {
    #[command(flatten)]
    pub level: Level,
    /// In tables that have it, the column that is the exposure or the test [default: the first]
    #[arg(long, value_name = "COLUMN")]
    pub exposure: Option<String>,
    /// In tables that have it, the column that is the outcome or the truth [default: the second]
    #[arg(long, value_name = "COLUMN")]
    pub outcome: Option<String>,
    /// A standard population's size in each stratum, for direct standardisation [default: the cohort's]
    #[arg(long, value_delimiter = ',', value_name = "SIZES")]
    pub standard: Vec<f64>,
    /// A reference population's risk in each stratum, for indirect standardisation [default: the cohort's]
    #[arg(long, value_delimiter = ',', value_name = "RISKS")]
    pub reference_risks: Vec<f64>,
    /// Of histograms, besides the median
    #[arg(long, value_delimiter = ',', value_name = "LEVELS", default_values_t = Options::default().quantiles)]
    pub quantiles: Vec<f64>,
    /// The ridge penalty of least squares, logistic and Cox models
    #[arg(long, default_value_t = 0.0)]
    pub ridge: f64,
    /// The lasso penalty of least squares, logistic and Cox models
    #[arg(long, default_value_t = 0.0)]
    pub lasso: f64,
    /// Test some terms or coefficients of a regression together, as in 'stage, age'
    #[arg(long, value_name = "NAMES")]
    pub test: Vec<String>,
    /// A linear combination of coefficients, as in 'stageIII - stageII + 10*age'
    #[arg(long, value_name = "SUM", allow_hyphen_values = true)]
    pub contrast: Vec<String>,
    /// The difference between two patterns of column values, as in 'age=70, sex=M vs age=50'
    #[arg(long, value_name = "PATTERNS")]
    pub compare: Vec<String>,
    /// A variable's effect within the levels of those that it interacts with [default: of two-way interactions]
    #[arg(long, value_name = "VARIABLE")]
    pub effect: Vec<String>,
    /// For --effect, values of the variable or of one that it interacts with, as in 'age=50,70'
    #[arg(long, value_name = "VALUES")]
    pub at: Vec<String>,
    /// Adjusted survival curves by a factor, or by values as in 'age=50,70' [default: the first factor]
    #[arg(long, value_name = "VARIABLE")]
    pub curves: Vec<String>,
    /// The place, from 1, of the only regression that those requests are for [default: each that has their names]
    #[arg(long, value_name = "PLACE")]
    pub statistic: Option<usize>,
}

impl TryFrom<ReportOptions> for Options {
    type Error = Error;

    fn try_from(options: ReportOptions) -> Result<Options> {
        Ok(Options {
            confidence: options.level.confidence()?,
            exposure: options.exposure,
            outcome: options.outcome,
            standard: options.standard,
            reference_risks: options.reference_risks,
            quantiles: options.quantiles,
            ridge: options.ridge,
            lasso: options.lasso,
            requests: Requests {
                tests: options.test,
                contrasts: options.contrast,
                comparisons: options.compare,
                effects: options.effect,
                values: options.at,
                curves: options.curves,
                statistic: options.statistic,
                only_coefficients: false,
            },
        })
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum ReportFormat {
    Text,
    Json,
    Csv,
    Html,
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Command::Plan {
                charter,
                job,
                limit,
                assumed,
                format,
            } => {
                let job = documents::read(&job)?;
                let charter = documents::read_charter(&charter)?;
                let forecast = Forecast::new(&job, &charter, limit.max_bytes, &assumed)?;
                format.print(&forecast, Forecast::text)
            }
            Command::Link(link) => link.run(),
            Command::Allowance(allowance) => allowance.run(),
            Command::Run(run) => run.run(),
            Command::Predict(predict) => predict.run(),
            Command::Terms(terms) => terms.run(),
            Command::Formula(formula) => formula.run(),
            Command::Verify { charter, release } => verify(&charter, &release),
            Command::Report {
                charter,
                release,
                format,
                options,
            } => report(&charter, &release, format, &Options::try_from(*options)?),
        }
    }
}

fn verify(charter: &Path, release: &Path) -> Result<()> {
    let charter = documents::read_charter(charter)?;
    let document = documents::read(release)?;
    if Receipt::is_one(&document) {
        return verify_receipt(&document, &charter).map_err(|cause| cause.at(release.display()));
    }
    let content =
        Release::verify(&document, &charter).map_err(|cause| cause.at(release.display()))?;
    let charter = charter.among(content.study.sites.as_deref())?;
    let name = &charter.name;
    let sites = charter.site_names().join(", ");
    let left_out = charter.left_out().join(", ");
    let line = if left_out.is_empty() {
        format!("Signed by every site of {name}: {sites}.\n")
    } else {
        format!(
            "Signed by every site of its study under {name}: {sites}. It leaves out {left_out}.\n"
        )
    };
    print(line.as_bytes())
}

fn verify_receipt(document: &Value, charter: &Charter) -> Result<()> {
    let record = typed::<Receipt>(document)?.verify(charter)?;
    let training = record.training;
    let cost = match training.epsilon {
        Some(epsilon) => format!(
            "cost epsilon {epsilon} and delta {} for the unit {}",
            record.delta,
            serde_json::json!(training.unit)
        ),
        None => "have no differential privacy".into(),
    };
    let line = format!(
        "Signed by the compute pair of {}: round {} of {:?}, from {} clients. Its {} rounds {cost}.\n",
        charter.name,
        record.round,
        training.name,
        record.accepted.len(),
        training.rounds,
    );
    print(line.as_bytes())
}

fn report(charter: &Path, release: &Path, format: ReportFormat, options: &Options) -> Result<()> {
    let charter = documents::read_charter(charter)?;
    let content = read_verified(release, &charter)?;
    let report = with_printed_tables(Report::new(&content, &charter, options)?);
    print(&match format {
        ReportFormat::Text => text::report(&report, None).into_bytes(),
        ReportFormat::Json => pretty(&report).into_bytes(),
        ReportFormat::Csv => csv::report(&report),
        ReportFormat::Html => html::report(&report, &content, &charter).into_bytes(),
    })
}
