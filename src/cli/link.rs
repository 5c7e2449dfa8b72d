//! `weft link`.

use std::path::PathBuf;

use super::options::Format;
use super::progress::Bar;
use super::sites::{Sites, Subset};
use crate::error::Result;
use crate::relay::jobs::Consortium;
use crate::relay::{Notice, Runs};
use crate::render::text;
use crate::system::documents;

#[derive(clap::Args)]
pub struct Link {
    charter: PathBuf,
    #[command(flatten)]
    sites: Sites,
    #[command(flatten)]
    subset: Subset,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Link {
    pub fn run(self) -> Result<()> {
        let mut consortium = Consortium {
            charter: &documents::read_charter(&self.charter)?,
            sites: &mut self.sites.transports(Notice::print)?,
            max_bytes: self.sites.limit.max_bytes,
        };
        let runs = Runs {
            notify: Notice::print,
        };
        let bar = Bar::new();
        let linked = consortium.link(self.subset.names(), Some(&runs), |progress| {
            bar.show(progress)
        })?;
        drop(bar);
        self.format
            .print(&linked, |linked| text::overlaps(&linked.overlaps))
    }
}
