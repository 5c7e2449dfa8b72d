//! `weft rotate` and `weft seal`: the site's own key, and the key that its home is encrypted under.

use super::options::HomeOption;
use super::terminal::{print, say};
use crate::error::Result;
use crate::home::Home;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Replace the site's key, and print the new one; its peers follow without a new charter
    Rotate(HomeOption),
    /// Encrypt the home's secrets and data under a key that a command prints, as one that asks a KMS does
    Seal(Seal),
}

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("action").required(true)))]
pub struct Seal {
    #[command(flatten)]
    home: HomeOption,
    /// This command of the shell prints a secret key of age; it must hold no secret itself
    #[arg(long, group = "action", value_name = "LINE")]
    set: Option<String>,
    /// Store everything unencrypted again
    #[arg(long, group = "action")]
    remove: bool,
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Command::Rotate(home) => rotate(home.open()?),
            Command::Seal(Seal { home, set, .. }) => match set {
                Some(line) => seal(&home, &line),
                None => unseal(&home.open()?),
            },
        }
    }
}

fn rotate(home: Home) -> Result<()> {
    let key = home.rotate()?;
    say(
        "Take a new backup now: once peers have seen the new key, they refuse a home that is restored from an earlier one. \
         The new key:",
    );
    print(format!("{key}\n").as_bytes())
}

fn seal(home: &HomeOption, line: &str) -> Result<()> {
    let folder = home.folder()?;
    Home::seal(&folder, line).map_err(|cause| cause.at(folder.display()))?;
    print(b"Sealed. The home, and each backup from now on, opens only with the key that the command prints.\n")
}

fn unseal(home: &Home) -> Result<()> {
    home.unseal()?;
    print(b"The home is no longer sealed.\n")
}
