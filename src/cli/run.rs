//! `weft run`.

use std::path::PathBuf;

use serde_json::Value;
use weft_stats::charter::Charter;
use weft_stats::study::{Content, words};

use super::output::Output;
use super::progress::Bar;
use super::sites::Sites;
use super::terminal::{pretty, print, say};
use crate::error::Result;
use crate::relay::jobs::Consortium;
use crate::relay::{Notice, Outcome, Runs, Transport};
use crate::render::text;
use crate::system::documents;

#[derive(clap::Args)]
pub struct Run {
    charter: PathBuf,
    study: PathBuf,
    /// Where to save the release [default: stdout]
    #[arg(long)]
    out: Option<PathBuf>,
    #[command(flatten)]
    sites: Sites,
}

impl Run {
    pub fn run(self) -> Result<()> {
        let charter = documents::read_charter(&self.charter)?;
        let study = documents::read(&self.study)?;
        let mut sites = self.sites.transports(Notice::print)?;
        let output = self.out.as_deref().map(Output::new).transpose()?;
        let max_bytes = self.sites.limit.max_bytes;
        let runs = Runs {
            notify: Notice::print,
        };
        let (release, content, outcome) =
            relay(&charter, &study, &mut sites, max_bytes, Some(&runs))?;
        let json = pretty(&release);
        match output {
            Some(output) => output.replace(json.as_bytes())?,
            None => print(json.as_bytes())?,
        }
        say(&format!(
            "The release is signed and verified. It took {} in {} rounds.",
            text::bytes(outcome.bytes),
            outcome.rounds
        ));
        if content.study.sites.is_some() {
            say(&words::cohort(&content.study.resolve(&charter)?));
        }
        Ok(())
    }
}

/// Relays a study under a progress bar, and returns its verified release.
pub fn relay(
    charter: &Charter,
    study: &Value,
    sites: &mut [Transport],
    max_bytes: usize,
    runs: Option<&Runs>,
) -> Result<(Value, Content, Outcome)> {
    let mut consortium = Consortium {
        charter,
        sites,
        max_bytes,
    };
    let bar = Bar::new();
    let released = consortium.study(study, runs, |progress| bar.show(progress))?;
    Ok((released.release, released.content, released.outcome))
}
