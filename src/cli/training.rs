//! `weft contribute`, and the options that name a round.

use std::fs::File;
use std::io::{BufReader, Write};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use weft_stats::charter::{Charter, Unit};

use super::options::HomeOption;
use super::terminal::widen_pipes;
use crate::error::{Result, error, unusable};
use crate::system::documents;
use crate::training::{ArrayReader, Contribution, Message, Plan, Round, Setting, Training};

#[derive(clap::Args)]
pub struct RoundOptions {
    training: PathBuf,
    /// Rounds count from 0
    #[arg(long)]
    round: usize,
    /// A hash or a name of the model that the round starts from; all must give the same
    #[arg(long, default_value = "", hide_default_value = true)]
    model: String,
    /// Under `adaptive_clip`, the last round's `next_clip`
    #[arg(long)]
    clip: Option<f64>,
    /// For `trust` and `centred_clipping`, the server's arrays, in the form of an update
    #[arg(long, value_name = "FILE")]
    reference: Option<PathBuf>,
}

impl RoundOptions {
    pub fn read(self, charter: &Charter) -> Result<(Round, Setting)> {
        let training = Training::read(&documents::read(&self.training)?, charter)
            .map_err(|cause| cause.at(self.training.display()))?;
        let read_reference = |path: &Path| {
            let input = BufReader::new(File::open(path).map_err(unusable(path))?);
            let name = "the reference";
            ArrayReader { input, name }.whole(&training.arrays)
        };
        let reference = self.reference.as_deref().map(read_reference).transpose()?;
        let setting = Setting::new(&training, self.clip, reference)?;
        let plan = Plan::new(training, charter)?;
        Ok((
            Round::new(plan, self.round, self.model, setting.digest())?,
            setting,
        ))
    }
}

#[derive(clap::Args)]
pub struct Contribute {
    #[command(flatten)]
    home: HomeOption,
    #[command(flatten)]
    round: RoundOptions,
}

impl Contribute {
    pub fn run(self) -> Result<()> {
        widen_pipes();
        let home = self.home.open()?;
        let charter = home.charter()?;
        let (round, setting) = self.round.read(&charter)?;
        let contribution = Contribution::join(&home, &charter, &round, &setting)?;
        let [header, masked] = converse(contribution, &round.plan.training)?;
        write(&[&header, &masked])
    }
}

/// The first line tells the caller that it is worth training.
fn converse(contribution: Contribution, training: &Training) -> Result<Message> {
    say(json!({"unit": training.unit}))?;
    let mut reader = ArrayReader {
        input: std::io::stdin().lock(),
        name: "the update",
    };
    if training.unit != Unit::Patient {
        return contribution.of_update(reader.whole(&training.arrays)?);
    }
    let asked = contribution.ask(reader.line()?)?;
    say(json!({"patients": asked.patients}))?;
    let message = contribution.of_patients(&asked, |most| reader.batch(&training.arrays, most))?;
    reader.finish().map(|()| message)
}

fn say(line: Value) -> Result<()> {
    write(&[format!("{line}\n").as_bytes()])
}

fn write(parts: &[&[u8]]) -> Result<()> {
    let mut stdout = std::io::stdout().lock();
    parts
        .iter()
        .try_for_each(|part| stdout.write_all(part))
        .and_then(|()| stdout.flush())
        .map_err(|cause| error!(BadRequest, "stdout: {cause}"))
}
