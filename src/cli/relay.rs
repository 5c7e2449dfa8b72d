//! `weft relay` and `weft party`, which work for a client such as the Python or R package.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use weft_protocols::io::Progress;

use super::doctor::{Diagnosis, examine_connections};
use super::options::HomeOption;
use super::output::{Document, Output};
use super::sites::{Assignment, Sites, Subset, assignment};
use super::terminal::{pretty, widen_pipes};
use super::training::RoundOptions;
use crate::error::Result;
use crate::relay::client::{self, Switchboard};
use crate::relay::jobs::Consortium;
use crate::relay::{Failure, Runs, Transport, relay_parties};
use crate::system::documents;
use crate::training::Collection;

type Relayed = std::result::Result<Value, Failure>;

const RUNS: Runs = Runs {
    notify: client::send_notice,
};

#[derive(clap::Subcommand)]
pub enum Job {
    /// A study, as `weft run` relays it
    Study {
        charter: PathBuf,
        study: PathBuf,
        /// Where to save the release as well
        #[arg(long)]
        out: Option<PathBuf>,
        #[command(flatten)]
        options: Options,
    },
    /// A linkage, as `weft link` relays it
    Link {
        charter: PathBuf,
        #[command(flatten)]
        subset: Subset,
        #[command(flatten)]
        options: Options,
    },
    /// The question of `weft allowance`
    Allowance {
        charter: PathBuf,
        #[command(flatten)]
        subset: Subset,
        #[command(flatten)]
        options: Options,
    },
    /// A round of a training, from the clients' uploads
    Round {
        charter: PathBuf,
        #[command(flatten)]
        round: RoundOptions,
        /// A file with one client's upload
        uploads: Vec<PathBuf>,
        #[command(flatten)]
        options: Options,
    },
    /// The checks of `weft doctor` on the connections
    Doctor {
        charter: PathBuf,
        #[command(flatten)]
        options: Options,
    },
    /// A kernel job, between parties that each have it
    Parties {
        /// One of the client's own parties, and its home, which is the default one if DIR is empty
        #[arg(long, value_name = "NAME=DIR", value_parser = assignment())]
        party: Vec<Assignment>,
        #[command(flatten)]
        options: Options,
    },
}

#[derive(clap::Args)]
pub struct Options {
    /// A site that the client calls itself
    #[arg(long, value_name = "NAME")]
    call: Vec<String>,
    #[command(flatten)]
    sites: Sites,
    /// Report progress after each round
    #[arg(long)]
    progress: bool,
}

impl Job {
    /// False if it failed, which the client has then been told.
    pub fn relay(self) -> Result<bool> {
        widen_pipes();
        let relayed = match self {
            Job::Study {
                charter,
                study,
                out,
                options,
            } => options.study(&charter, &study, out.as_deref()),
            Job::Link {
                charter,
                subset,
                options,
            } => options.link(&charter, &subset),
            Job::Allowance {
                charter,
                subset,
                options,
            } => options.allowance(&charter, &subset),
            Job::Round {
                charter,
                round,
                uploads,
                options,
            } => options.round(&charter, round, &uploads),
            Job::Doctor { charter, options } => options.doctor(&charter),
            Job::Parties { party, options } => options.parties(&party),
        };
        // The sites' commands have ended by now, so this is the last message.
        match &relayed {
            Ok(value) => client::send_done(value)?,
            Err(failure) => client::send_failure(failure)?,
        }
        Ok(relayed.is_ok())
    }
}

impl Options {
    fn study(&self, charter: &Path, study: &Path, out: Option<&Path>) -> Relayed {
        let charter = documents::read_charter(charter)?;
        let study = documents::read(study)?;
        let output = out
            .map(|out| Output::for_client(out, Document::Release))
            .transpose()?;
        let mut consortium = Consortium {
            charter: &charter,
            sites: &mut self.connect(Vec::new())?,
            max_bytes: self.sites.limit.max_bytes,
        };
        let release = consortium.study(&study, Some(&RUNS), self.show())?.release;
        if let Some(output) = output {
            output.replace(pretty(&release).as_bytes())?;
        }
        Ok(release)
    }

    fn link(&self, charter: &Path, subset: &Subset) -> Relayed {
        let mut consortium = Consortium {
            charter: &documents::read_charter(charter)?,
            sites: &mut self.connect(Vec::new())?,
            max_bytes: self.sites.limit.max_bytes,
        };
        Ok(json!(consortium.link(
            subset.names(),
            Some(&RUNS),
            self.show()
        )?))
    }

    fn allowance(&self, charter: &Path, subset: &Subset) -> Relayed {
        let mut consortium = Consortium {
            charter: &documents::read_charter(charter)?,
            sites: &mut self.connect(Vec::new())?,
            max_bytes: self.sites.limit.max_bytes,
        };
        Ok(json!(consortium.allowance(subset.names())?))
    }

    fn round(&self, charter: &Path, round: RoundOptions, uploads: &[PathBuf]) -> Relayed {
        let charter = &documents::read_charter(charter)?;
        let (round, setting) = round.read(charter)?;
        let mut consortium = Consortium {
            charter,
            sites: &mut self.connect(Vec::new())?,
            max_bytes: self.sites.limit.max_bytes,
        };
        let collection = Collection::new(charter, &round, &setting, uploads)?;
        Ok(json!(consortium.round(collection, self.show())?))
    }

    fn doctor(&self, charter: &Path) -> Relayed {
        let charter = documents::read_charter(charter)?;
        let findings = examine_connections(&charter, &mut self.connect(Vec::new())?)?;
        Ok(json!(Diagnosis::new(findings)))
    }

    fn parties(&self, own: &[Assignment]) -> Relayed {
        let parties = own.iter().map(own_party).collect::<Result<_>>()?;
        let mut sites = self.connect(parties)?;
        relay_parties(&mut sites, self.sites.limit.max_bytes, self.show())?;
        Ok(Value::Null)
    }

    /// Adds all other sites to the client's parties. From here on, stdin is read for them.
    fn connect(&self, mut sites: Vec<Transport>) -> Result<Vec<Transport>> {
        sites.extend(self.sites.transports(client::send_notice)?);
        let mut switchboard = Switchboard::default();
        let watch = self.sites.watch(client::send_notice);
        for site in &self.call {
            let site = Transport::client(site, switchboard.courier(site), watch);
            sites.push(self.sites.signing(site));
        }
        switchboard.listen()?;
        Ok(sites)
    }

    fn show(&self) -> fn(&Progress) {
        if self.progress {
            client::send_progress
        } else {
            |_| ()
        }
    }
}

fn own_party(Assignment { site, value }: &Assignment) -> Result<Transport> {
    let home = if value.is_empty() {
        HomeOption::absent().folder()?
    } else {
        value.into()
    };
    Ok(Transport::party(site, client::receive_party(home)?))
}

pub fn serve_party(home: &HomeOption) -> Result<()> {
    widen_pipes();
    client::serve_party(client::receive_party(home.folder()?)?)
}
