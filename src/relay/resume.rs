//! Going on where an earlier run of the same job broke off.
//!
//! Sites can't tell this from a slow relay, so their own rules keep anything from being paid for or drawn twice.

use std::io;
use std::path::{Path, PathBuf};

use weft_protocols::io::Progress;
use weft_protocols::random::hash;
use weft_stats::syntax::{canonical, to_base64};

use super::check;
use super::checkpoint::{Checkpoint, make_folder};
use super::failure::Failure;
use super::position::Position;
use super::round::call_sites;
use super::session::{FirstTurn, Outcome, Session, run_sessions, showing};
use super::signer::Signer;
use super::transport::Transport;
use super::watch::Notice;
use crate::error::{Code, Error, require};
use crate::render::visible;
use crate::session::PROTOCOL_VERSION;
use crate::system::disk::try_writing;

/// Where an analyst's runs keep their positions.
pub struct Runs {
    pub notify: fn(Notice),
}

impl Runs {
    /// Returns the folder if a run could keep its position there.
    pub fn try_folder() -> io::Result<PathBuf> {
        let folder = folder()?;
        let tried = make_folder(&folder).and_then(|()| try_writing(&folder));
        tried.map_err(naming(&folder))?;
        Ok(folder)
    }

    pub(super) fn run(
        &self,
        sites: &mut [Transport],
        first_turn: &FirstTurn,
        show: impl FnMut(&Progress),
    ) -> Result<Outcome, Failure> {
        let (mut checkpoint, saved) = self.open(first_turn).unzip();
        let earlier = saved.flatten().and_then(|it| Position::decode(&it, sites));
        let mut show = showing(show);
        let mut after_round = |position: &Position| {
            self.save(&mut checkpoint, position);
            show(position);
        };
        let outcome = earlier
            .and_then(|position| self.go_on(sites, first_turn, position, &mut after_round))
            .unwrap_or_else(|| run_sessions(sites, first_turn, &mut after_round));
        if let Some(checkpoint) = checkpoint {
            self.close(checkpoint, outcome.as_ref().err());
        }
        outcome
    }

    fn open(&self, first_turn: &FirstTurn) -> Option<(Checkpoint, Option<Vec<u8>>)> {
        let analyst = first_turn.signer.map(Signer::key);
        let terms = (
            first_turn.charter,
            first_turn.job,
            first_turn.max_bytes,
            analyst,
        );
        let name = hash(
            "weft run",
            &[
                &PROTOCOL_VERSION.to_le_bytes(),
                canonical(&terms).as_bytes(),
            ],
        );
        folder()
            .and_then(|folder| {
                Checkpoint::open(&folder, u128::from_le_bytes(name)).map_err(naming(&folder))
            })
            .inspect_err(|cause| self.warn_unsaved(cause))
            .ok()
    }

    /// A run that can't be saved is still worth finishing.
    fn save(&self, checkpoint: &mut Option<Checkpoint>, position: &Position) {
        if let Some(open) = checkpoint
            && !position.is_at_the_end()
            && let Err(cause) = open.write(&position.encode())
        {
            self.warn_unsaved(&cause);
            checkpoint.take().into_iter().for_each(Checkpoint::remove);
        }
    }

    fn close(&self, checkpoint: Checkpoint, failure: Option<&Failure>) {
        match failure {
            Some(failure) if !failure.is_a_verdict() && !checkpoint.is_empty() => {
                if failure.code() == Code::Unreachable {
                    self.tell("Run it again within a day, and it goes on where it stopped.");
                }
            }
            _ => checkpoint.remove(),
        }
    }

    /// None if a new session must take over. That follows any refusal, whose cause may have been mended since.
    fn go_on(
        &self,
        sites: &mut [Transport],
        first_turn: &FirstTurn,
        position: Position,
        after_round: &mut impl FnMut(&Position),
    ) -> Option<Result<Outcome, Failure>> {
        let outcome = match check_unchanged(sites, first_turn, &position) {
            Ok(()) => {
                let turn = position.turn;
                self.tell(&format!("Going on from round {turn} of an earlier run."));
                Session::new(sites, first_turn, position).run(after_round)
            }
            // A paused site would refuse a new session too.
            Err(failure) if failure.code() == Code::NotAllowed => return Some(Err(failure)),
            Err(failure) => Err(failure),
        };
        match outcome {
            Err(failure) if failure.code() != Code::Unreachable => {
                let cause = Error::from(failure).message;
                self.tell(&format!(
                    "Starting anew, since the earlier run can't go on: {cause}"
                ));
                None
            }
            outcome => Some(outcome),
        }
    }

    fn warn_unsaved(&self, cause: &io::Error) {
        self.tell(&format!(
            "If this run breaks off it must start anew, since its position can't be kept in WEFT_RUNS: {cause}"
        ));
    }

    fn tell(&self, line: &str) {
        (self.notify)(Notice::Recovery(&visible(line)));
    }
}

fn folder() -> io::Result<PathBuf> {
    let named = std::env::var_os("WEFT_RUNS").filter(|folder| !folder.is_empty());
    // Not `weft`, which on Windows is the default home.
    let default = || dirs::cache_dir().map(|cache| cache.join("weft-runs"));
    let folder = named.map(PathBuf::from).or_else(default);
    folder.ok_or_else(|| io::Error::other("there is no cache folder here"))
}

fn naming(folder: &Path) -> impl FnOnce(io::Error) -> io::Error {
    move |cause| io::Error::other(format!("{}: {cause}", folder.display()))
}

/// A session keeps its charter and its snapshot, but whoever runs a study now means those that the sites have now.
fn check_unchanged(
    sites: &mut [Transport],
    first_turn: &FirstTurn,
    position: &Position,
) -> Result<(), Failure> {
    let charter = first_turn.charter.map(|digest| to_base64(&digest));
    for (at, answer) in call_sites(sites, check::requests(sites.len()))? {
        let now = check::readiness(answer)?;
        let then = &position.standings[at];
        require!(
            now.charter == charter && now.epoch == then.epoch,
            JobMismatch,
            "{:?} has other data or another charter now",
            then.site
        );
    }
    Ok(())
}
