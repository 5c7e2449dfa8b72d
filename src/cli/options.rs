//! Options that several commands take.

use std::path::PathBuf;

use clap::builder::RangedU64ValueParser;
use serde::Serialize;
use weft_stats::estimates::Confidence;

use super::anchor::check_anchored;
use super::terminal::{pretty, print};
use crate::error::{Result, error};
use crate::home::Home;
use crate::session::{DEFAULT_MAX_BYTES, MIN_MAX_BYTES};

const HOME_VARIABLE: &str = "WEFT_HOME";

#[derive(Clone, Default, clap::Args)]
pub struct HomeOption {
    /// The site's folder [default: weft in the platform's data folder]
    #[arg(long, env = HOME_VARIABLE, value_name = "DIR")]
    home: Option<PathBuf>,
}

impl HomeOption {
    /// As if `--home` were left out.
    pub fn absent() -> HomeOption {
        HomeOption {
            home: std::env::var_os(HOME_VARIABLE).map(PathBuf::from),
        }
    }

    pub fn is_named(&self) -> bool {
        self.home.is_some()
    }

    pub fn folder(&self) -> Result<PathBuf> {
        let default = || dirs::data_local_dir().map(|data| data.join("weft"));
        self.home
            .clone()
            .or_else(default)
            .ok_or_else(|| error!(BadRequest, "there is no data folder here; pass `--home`"))
    }

    pub fn open(&self) -> Result<Home> {
        let home = self.open_anchored_or_not()?;
        check_anchored(&home)?;
        Ok(home)
    }

    pub fn open_anchored_or_not(&self) -> Result<Home> {
        let folder = self.folder()?;
        Home::open(&folder).map_err(|cause| cause.at(folder.display()))
    }
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

impl Format {
    pub fn print<T: Serialize>(self, value: &T, text: impl FnOnce(&T) -> String) -> Result<()> {
        match self {
            Format::Text => print(text(value).as_bytes()),
            Format::Json => print(pretty(value).as_bytes()),
        }
    }
}

#[derive(clap::Args)]
pub struct Limit {
    /// The most JSON that a site sends or receives in a round
    #[arg(long, default_value_t = DEFAULT_MAX_BYTES)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(MIN_MAX_BYTES as u64..))]
    pub max_bytes: usize,
}

#[derive(Clone, clap::Args)]
#[group(skip)]
pub struct Level {
    /// The level of every interval
    #[arg(long, default_value_t = Confidence::USUAL.level())]
    level: f64,
}

impl Level {
    pub fn confidence(&self) -> Result<Confidence> {
        Ok(Confidence::new(self.level)?)
    }
}
