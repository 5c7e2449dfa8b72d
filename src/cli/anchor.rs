//! `weft anchor`: a record outside the home, by which a restore or a rollback is caught.

use super::options::HomeOption;
use super::terminal::print;
use crate::error::{Result, error, require};
use crate::home::{CaughtUp, Home};

/// Unlike the anchor's command it is kept outside the home, so no rollback undoes it.
const REQUIRED_VARIABLE: &str = "WEFT_ANCHORED";

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("action").required(true)))]
pub struct Anchor {
    #[command(flatten)]
    home: HomeOption,
    /// Use this command of the shell to read and replace the record; it must hold no secret
    #[arg(long, group = "action", value_name = "LINE")]
    set: Option<String>,
    /// Enter the debits and rounds that the anchor has and the home has lost
    #[arg(long, group = "action")]
    catch_up: bool,
    /// Go on without an anchor, if the home is not behind it
    #[arg(long, group = "action")]
    remove: bool,
    /// Remove an anchor that is gone for good, although it can't confirm the home
    #[arg(long, conflicts_with_all = ["set", "catch_up"])]
    lost: bool,
}

impl Anchor {
    pub fn run(self) -> Result<()> {
        let home = self.home.open_anchored_or_not()?;
        if self.remove {
            home.remove_anchor(self.lost)?;
            return print(b"The home has no anchor now.\n");
        }
        let command = self
            .set
            .or(home.anchor_command()?)
            .ok_or_else(|| error!(BadRequest, "the home has no anchor; name one with `--set`"))?;
        let said = match home.anchor_to(&command)? {
            None => "The home has lost nothing, and the anchor is up to date.\n".into(),
            Some(CaughtUp { debits }) => format!(
                "The home was behind its anchor, and has caught up. Debits taken over: {debits}.\n"
            ),
        };
        print(said.as_bytes())
    }
}

/// That the home has an anchor, if the environment says that it must.
pub fn check_anchored(home: &Home) -> Result<()> {
    let is_required = std::env::var_os(REQUIRED_VARIABLE).is_some_and(|it| !it.is_empty());
    require!(
        !is_required || home.anchor_command()?.is_some(),
        NotAllowed,
        "{REQUIRED_VARIABLE} is set and the home has no anchor; its custodian can name it with `weft anchor --set`"
    );
    Ok(())
}
