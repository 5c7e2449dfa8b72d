//! `weft allowance`.

use std::path::PathBuf;

use super::askers::figures;
use super::options::Format;
use super::sites::{Sites, Subset};
use crate::error::Result;
use crate::jobs::allowance::Statement;
use crate::relay::Notice;
use crate::relay::jobs::Consortium;
use crate::render::text::delta;
use crate::system::documents;

#[derive(clap::Args)]
#[command(mut_arg("names", |it| it.help("Ask only these sites, which include the compute pair [default: all]")))]
pub struct Allowance {
    charter: PathBuf,
    #[command(flatten)]
    sites: Sites,
    #[command(flatten)]
    subset: Subset,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Allowance {
    pub fn run(self) -> Result<()> {
        let statements = Consortium {
            charter: &documents::read_charter(&self.charter)?,
            sites: &mut self.sites.transports(Notice::print)?,
            max_bytes: self.sites.limit.max_bytes,
        }
        .allowance(self.subset.names())?;
        self.format.print(&statements, |statements| {
            statements.sites.iter().map(text).collect()
        })
    }
}

fn text(statement: &Statement) -> String {
    format!(
        "{}\n  {} has spent {}\n  all together have spent epsilon {} of {}, delta {} of {}\n",
        statement.site,
        statement.account.analyst,
        figures(&statement.account),
        statement.site_spent_epsilon,
        statement.total_epsilon,
        delta(statement.site_spent_delta),
        delta(statement.total_delta)
    )
}
