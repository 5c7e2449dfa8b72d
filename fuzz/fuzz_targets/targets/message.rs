//! Protocol messages behind the seal: what a faulty peer could send. The first byte picks the command, and every five
//! after it are an [`Edit`].

use weft::home::{Debit, Home};
use weft::jobs::kernel::{ComputeJob, PsiJob, TriplesJob};
use weft::jobs::step::StepJob;
use weft::session::{Context, Input, Job, Start};
use weft_protocols::Site;
use weft_protocols::random::Random;
use weft_stats::syntax::to_base64;

use super::sites::{COMMANDS, Sites, job};
use super::streams::{Edit, Memory, SITES, all_finish};

/// In the first byte: the sites' ledgers differ, so that they catch up.
const LEDGERS_DIFFER: u8 = 4;
/// Of an edit.
const PLACE_BYTES: usize = 2;

pub fn run(sites: &Sites, input: &[u8]) -> bool {
    let Some((&first, edits)) = input.split_first() else {
        return false;
    };
    let homes = sites.fresh();
    let edits = Edit::all(edits, PLACE_BYTES);
    if first & LEDGERS_DIFFER != 0 {
        give_a_a_debit_that_b_lacks(sites, &homes);
    }
    match COMMANDS[usize::from(first) % COMMANDS.len()] {
        "step" => session::<StepJob>(sites, &homes, &edits),
        "psi" => session::<PsiJob>(sites, &homes, &edits),
        "triples" => session::<TriplesJob>(sites, &homes, &edits),
        _ => session::<ComputeJob>(sites, &homes, &edits),
    }
}

fn give_a_a_debit_that_b_lacks(sites: &Sites, homes: &[Home; SITES]) {
    let privacy = sites.charter.privacy().unwrap();
    let mut debit = Debit::for_linkage([1; 32], privacy);
    let sign = |home: &Home| {
        (
            home.identity.public(),
            to_base64(&home.identity.sign(&debit.digest())),
        )
    };
    debit.signatures = homes[..2].iter().map(sign).collect();
    homes[0].debit("earlier", &[debit], &sites.charter).unwrap();
}

/// Whether every site got its result.
fn session<J: Job>(sites: &Sites, homes: &[Home; SITES], edits: &[Edit]) -> bool {
    let mut blobs: [Memory; SITES] = Default::default();
    let start = |me: Site| {
        let (job, input) = job(J::COMMAND, me);
        let input = input.to_string();
        let input = Input::parse(&input).unwrap();
        let started = J::start(Start {
            home: &homes[me],
            charter: &sites.charter,
            analyst: None,
            job: &job,
            input: Some(&input).filter(|input| !matches!(input, Input::Null)),
            blobs: &mut blobs[me],
            random: &mut Random::new([me as u8; 32]),
        });
        started.unwrap()
    };
    let started: [_; SITES] = std::array::from_fn(start);
    let epochs = started.each_ref().map(|site| site.epoch);
    let lineages = homes.each_ref().map(|home| home.identity.lineage.clone());
    all_finish(blobs, edits, |io| {
        let context = Context {
            home: &homes[io.me()],
            command: J::COMMAND,
            session: "s",
            analyst: None,
            epochs: &epochs,
            lineages: &lineages,
            pair_secrets: &[[0; 32]; SITES],
            transcript: &[0; 32],
        };
        started[io.me()].job.run(io, &context)
    })
}
