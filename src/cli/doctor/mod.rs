//! `weft doctor`: what would stop a home or a connection from serving a study, and how to mend it. It spends nothing.

mod connections;
mod findings;
mod home;

use std::path::PathBuf;

pub use connections::examine_connections;
pub use findings::Diagnosis;

use super::options::{Format, HomeOption};
use super::sites::Sites;
use crate::error::{Result, require};
use crate::relay::Notice;
use crate::system::documents;

#[derive(clap::Args)]
pub struct Doctor {
    /// Check the connections to this charter's sites, and a home only if one is named
    charter: Option<PathBuf>,
    #[command(flatten)]
    home: HomeOption,
    #[command(flatten)]
    sites: Sites,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Doctor {
    /// False if it found a problem.
    pub fn run(self) -> Result<bool> {
        let mut sites = self.sites.transports(Notice::print)?;
        require!(
            self.charter.is_some() || sites.is_empty(),
            BadRequest,
            "give the charter to check the sites against"
        );
        let mut findings = Vec::new();
        if self.charter.is_none() || self.home.is_named() {
            findings.extend(home::examine_home(&self.home.folder()?));
        }
        if let Some(charter) = &self.charter {
            findings.extend(examine_connections(
                &documents::read_charter(charter)?,
                &mut sites,
            )?);
        }
        let diagnosis = Diagnosis::new(findings);
        self.format.print(&diagnosis, Diagnosis::text)?;
        Ok(diagnosis.healthy)
    }
}
