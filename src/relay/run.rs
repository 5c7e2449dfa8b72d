//! One job, and the sites that it is relayed between.

use serde_json::Value;
use weft_protocols::io::Progress;
use weft_stats::charter::Charter;

use super::failure::Failure;
use super::resume::Runs;
use super::session::{FirstTurn, Outcome, run_sessions, showing};
use super::signer::Signer;
use super::transport::Transport;
use crate::error::require;

/// A job that the relay hands to the sites.
pub struct Relay<'a> {
    pub sites: &'a mut [Transport],
    pub charter: &'a Charter,
    pub job: &'a Value,
    /// For each site, if the command takes input.
    pub inputs: &'a [Value],
    pub max_bytes: Option<usize>,
}

impl Relay<'_> {
    pub fn run(&mut self, show: impl FnMut(&Progress)) -> Result<Outcome, Failure> {
        self.run_in(None, show)
    }

    /// With `runs`, it keeps its position there, and goes on from one that it finds.
    pub(super) fn run_in(
        &mut self,
        runs: Option<&Runs>,
        show: impl FnMut(&Progress),
    ) -> Result<Outcome, Failure> {
        let charter = self.charter.for_job(self.job)?;
        let sites = taking_part(self.sites, &charter)?;
        let signer = Signer::for_sites(self.charter, &*sites)?;
        let first_turn = FirstTurn {
            signer: signer.as_ref(),
            job: Some(self.job),
            inputs: self.inputs,
            charter: Some(self.charter.digest()),
            max_bytes: self.max_bytes,
        };
        match runs {
            Some(runs) => runs.run(sites, &first_turn, show),
            None => run_sessions(sites, &first_turn, &mut showing(show)),
        }
    }
}

/// Moves those that the job leaves out to the end, where nothing calls them, and returns the others in their order.
fn taking_part<'a>(
    sites: &'a mut [Transport],
    charter: &Charter,
) -> Result<&'a mut [Transport], Failure> {
    let left_out = charter.left_out();
    let is_left_out = |name: &String| left_out.contains(&name.as_str());
    let given = sorted_names(sites);
    let others = given.iter().copied().filter(|name| !is_left_out(name));
    require!(
        others.eq(charter.sites.keys()),
        BadRequest,
        "give each of {:?} once; these were given: {given:?}",
        charter.sites.keys()
    );
    sites.sort_by_key(|site| is_left_out(&site.name));
    Ok(&mut sites[..charter.sites.len()])
}

/// Relays a kernel job between parties, each of which has the job and keeps its result.
pub fn relay_parties(
    sites: &mut [Transport],
    max_bytes: usize,
    show: impl FnMut(&Progress),
) -> Result<Outcome, Failure> {
    let given = sorted_names(sites);
    require!(
        !given.is_empty() && given.is_sorted_by(|earlier, later| earlier < later),
        BadRequest,
        "give each site of the charter once; these were given: {given:?}"
    );
    let first_turn = FirstTurn {
        max_bytes: Some(max_bytes),
        ..FirstTurn::default()
    };
    run_sessions(sites, &first_turn, &mut showing(show))
}

fn sorted_names(sites: &[Transport]) -> Vec<&String> {
    let mut names: Vec<&String> = sites.iter().map(|site| &site.name).collect();
    names.sort();
    names
}
