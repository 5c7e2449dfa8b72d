//! The options that say how to reach each site.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{OsStringValueParser, TypedValueParser};

use super::options::{HomeOption, Limit};
use crate::error::{Result, error};
use crate::relay::{Invocation, Notice, PATIENCE, RETRY_FOR, TURN_LIMIT, Transport, Watch};

#[derive(clap::Args)]
pub struct Sites {
    /// A site, and the shell command that starts its `weft step --stream`
    #[arg(long, value_name = "NAME=COMMAND", value_parser = assignment())]
    site: Vec<Assignment>,
    /// The same with no shell: give it once for the program, and once more for each argument
    #[arg(long, value_name = "NAME=WORD", value_parser = assignment())]
    program: Vec<Assignment>,
    /// A site whose home is on this machine
    #[arg(long, value_name = "NAME=DIR", value_parser = assignment())]
    local: Vec<Assignment>,
    /// Your own home, whose key signs if the charter has analysts [default: the default home]
    #[arg(long, env = "WEFT_ANALYST", value_name = "DIR")]
    analyst: Option<PathBuf>,
    /// How long a command may stop in mid-line, in its first turn, before that is taken for a prompt
    #[arg(long, value_name = "SECONDS", default_value_t = PATIENCE.as_secs_f64(), value_parser = seconds)]
    patience: f64,
    /// How long a site may take for a turn before its response counts as lost. It doubles whenever that happens
    #[arg(long, env = "WEFT_TURN_LIMIT", value_name = "SECONDS", default_value_t = TURN_LIMIT.as_secs_f64(), value_parser = seconds)]
    turn_limit: f64,
    /// How long to keep trying a site that has answered, and then stops
    #[arg(long, env = "WEFT_RETRY_FOR", value_name = "SECONDS", default_value_t = RETRY_FOR.as_secs_f64(), value_parser = seconds_or_zero)]
    retry_for: f64,
    #[command(flatten)]
    pub limit: Limit,
}

/// What a study says with its field `sites`.
#[derive(clap::Args)]
pub struct Subset {
    /// Link only these sites, which include the compute pair [default: all]
    #[arg(long = "sites", value_name = "NAMES", value_delimiter = ',')]
    names: Option<Vec<String>>,
}

impl Subset {
    pub fn names(&self) -> Option<&[String]> {
        self.names.as_deref()
    }
}

/// `NAME=VALUE`. The value may be a path, which need not be text.
#[derive(Clone)]
pub struct Assignment {
    pub site: String,
    pub value: OsString,
}

pub fn assignment() -> impl TypedValueParser<Value = Assignment> {
    OsStringValueParser::new().try_map(|word| split(&word).ok_or("expected a site's name, then ="))
}

#[cfg(unix)]
fn split(word: &OsStr) -> Option<Assignment> {
    use std::os::unix::ffi::OsStrExt;
    let mut parts = word.as_bytes().splitn(2, |&byte| byte == b'=');
    Some(Assignment {
        site: str::from_utf8(parts.next()?).ok()?.into(),
        value: OsStr::from_bytes(parts.next()?).into(),
    })
}

#[cfg(not(unix))]
fn split(word: &OsStr) -> Option<Assignment> {
    let (site, value) = word.to_str()?.split_once('=')?;
    Some(Assignment {
        site: site.into(),
        value: value.into(),
    })
}

fn seconds(text: &str) -> std::result::Result<f64, &'static str> {
    let seconds = text.parse().ok().filter(|&seconds: &f64| seconds > 0.0);
    seconds.ok_or("expected a number above 0")
}

fn seconds_or_zero(text: &str) -> std::result::Result<f64, &'static str> {
    let seconds = text.parse().ok().filter(|&seconds: &f64| seconds >= 0.0);
    seconds.ok_or("expected a number, 0 or more")
}

pub fn this_binary() -> Result<PathBuf> {
    std::env::current_exe()
        .map_err(|cause| error!(BadRequest, "weft can't find its own binary: {cause}"))
}

impl Sites {
    pub fn watch(&self, notify: fn(Notice)) -> Watch {
        let duration = |seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
        Watch {
            patience: duration(self.patience),
            turn_limit: duration(self.turn_limit),
            retry_for: duration(self.retry_for),
            notify,
        }
    }

    pub fn transports(&self, notify: fn(Notice)) -> Result<Vec<Transport>> {
        let watch = self.watch(notify);
        let mut sites = Vec::new();
        for Assignment { site, value } in &self.site {
            let shell = Invocation::Shell(value.clone());
            sites.push(Transport::command(site, shell, watch));
        }
        for (site, program) in self.programs() {
            sites.push(Transport::command(site, program, watch));
        }
        for Assignment { site, value } in &self.local {
            let step = Invocation::weft(&this_binary()?, "step", value.as_ref(), true);
            sites.push(Transport::command(site, step, watch));
        }
        Ok(sites.into_iter().map(|site| self.signing(site)).collect())
    }

    pub fn signing(&self, site: Transport) -> Transport {
        let default = || HomeOption::absent().folder().ok();
        site.for_analyst(self.analyst.clone().or_else(default))
    }

    fn programs(&self) -> impl Iterator<Item = (&str, Invocation)> {
        let mut words: BTreeMap<&str, Vec<OsString>> = BTreeMap::new();
        for Assignment { site, value } in &self.program {
            words.entry(site).or_default().push(value.clone());
        }
        words.into_iter().map(|(site, mut arguments)| {
            let program = arguments.remove(0);
            (site, Invocation::Program { program, arguments })
        })
    }
}
