//! The command line.

mod allowance;
pub mod analyst;
mod anchor;
mod approve;
mod askers;
mod attrition;
mod capabilities;
mod concepts;
mod conduct;
mod custodian;
mod data;
mod demo;
mod doctor;
mod extract;
mod formula;
mod kept;
mod keys;
mod link;
mod load;
mod options;
mod output;
mod oversight;
pub mod plan;
mod predict;
mod progress;
mod rehearse;
mod relay;
mod run;
mod save;
mod schema;
mod serve;
mod sites;
mod status;
mod terminal;
mod training;
mod verified;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use options::{Format, HomeOption};
use terminal::{pretty, print, say};

use crate::error::Result;
use crate::jobs::kernel::{ComputeJob, PsiJob, TriplesJob};
use crate::jobs::step::StepJob;

/// Private studies across sites that may not pool their data
#[derive(Parser)]
#[command(name = "weft", version)]
enum Command {
    #[command(flatten)]
    Custodian(custodian::Command),
    #[command(flatten)]
    Oversight(oversight::Command),
    #[command(flatten)]
    Keys(keys::Command),
    #[command(flatten)]
    Conduct(conduct::Command),
    #[command(flatten)]
    Analyst(analyst::Command),
    /// Run a study many times in the clear, on made-up patients or your own; it needs no site and no budget
    Rehearse(Box<rehearse::Rehearse>),
    /// Check a home, or the connections to a charter's sites, and say what to mend; it spends nothing
    Doctor(Box<doctor::Doctor>),
    /// Expand concept sets with an OMOP vocabulary, and print them for a charter
    Concepts(concepts::Concepts),
    /// Clip, mask and prove a client's model update: floats on stdin, and its upload on stdout
    Contribute(training::Contribute),
    #[command(flatten)]
    Serve(Protocol),
    /// Relay for a client such as the Python or R package: messages on stdin and stdout
    #[command(subcommand)]
    Relay(relay::Job),
    /// Answer a relay's requests to one kernel job, for the site's own client
    Party(HomeOption),
    /// Save the release or log on stdin, replacing only an empty file or another of its kind
    Save { file: PathBuf },
    /// Run the example studies between temporary sites
    Demo,
    /// Print versions, commands, limits and the CPU features in use, as JSON
    Capabilities {
        #[arg(long, value_enum, default_value = "json")]
        format: Format,
    },
    /// Print the JSON Schema of a kind of document
    Schema { document: schema::Document },
    /// Print a script that completes weft's commands in a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
enum Protocol {
    /// Take one turn of a study or a training: JSON on stdin and stdout
    Step(serve::Options),
    /// Take one turn of a set intersection; for the site's own code only
    Psi(serve::Options),
    /// Take one turn of making Beaver triples; for the site's own code only
    Triples(serve::Options),
    /// Take one turn of a program on shares; for the site's own code only
    Compute(serve::Options),
}

impl Protocol {
    fn serve(self) -> Result<bool> {
        match self {
            Protocol::Step(options) => options.serve::<StepJob>(),
            Protocol::Psi(options) => options.serve::<PsiJob>(),
            Protocol::Triples(options) => options.serve::<TriplesJob>(),
            Protocol::Compute(options) => options.serve::<ComputeJob>(),
        }
    }
}

impl Command {
    /// False after a failure that the command has reported on stdout.
    fn run(self) -> Result<bool> {
        match self {
            Command::Serve(protocol) => return protocol.serve(),
            Command::Relay(job) => return job.relay(),
            Command::Doctor(doctor) => return doctor.run(),
            Command::Conduct(command) => return command.run(),
            Command::Oversight(command) => command.run()?,
            Command::Keys(command) => command.run()?,
            Command::Custodian(command) => command.run()?,
            Command::Analyst(command) => command.run()?,
            Command::Rehearse(rehearse) => rehearse.run()?,
            Command::Concepts(concepts) => concepts.run()?,
            Command::Contribute(contribute) => contribute.run()?,
            Command::Party(home) => relay::serve_party(&home)?,
            Command::Save { file } => save::save(&file)?,
            Command::Demo => demo::run()?,
            Command::Capabilities { format } => {
                format.print(&capabilities::list(), capabilities::text)?;
            }
            Command::Schema { document } => print(pretty(&document.schema()).as_bytes())?,
            Command::Completions { shell } => print_completions(shell)?,
        }
        Ok(true)
    }
}

fn print_completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "weft", &mut script);
    print(&script)
}

pub fn main() -> ExitCode {
    match crate::system::memory::protect().and_then(|()| Command::parse().run()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            say(&format!("weft: {error}"));
            ExitCode::FAILURE
        }
    }
}
