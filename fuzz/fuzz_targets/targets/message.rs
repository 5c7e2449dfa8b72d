//! Protocol messages behind the seal: what a faulty peer could send. The first byte picks the session, and every five
//! after it are an [`Edit`].
//!
//! Each session is run once, honestly, and every turn is kept. An input then takes one site up from the turn in which
//! the first changed message comes, so it costs a turn and not a session.

use std::cell::{OnceCell, RefCell};
use std::path::PathBuf;

use weft::home::{Debit, Home};
use weft::jobs::kernel::{ComputeJob, PsiJob, TriplesJob};
use weft::jobs::step::StepJob;
use weft::session::{Context, Input, Job, Start};
use weft_protocols::io::{Io, Resumable, Runner};
use weft_protocols::random::Random;
use weft_protocols::{Site, codec};
use weft_stats::syntax::to_base64;

use super::sites::{COMMANDS, Sites, job};
use super::streams::{Edit, FRAME, Memory, ROUNDS, SITES, secret};

/// In the first byte: the sites' ledgers differ, so that they catch up.
const LEDGERS_DIFFER: u8 = 4;
const SESSIONS: usize = 2 * COMMANDS.len();
/// For one input in so many the site goes on to its end. For the others it stops after the last changed message.
const RUNS_TO_THE_END: usize = 16;
/// Of an edit. Its stream is the number of a message.
const PLACE_BYTES: usize = 2;

thread_local! {
    static RECORDINGS: [OnceCell<Recording>; SESSIONS] = Default::default();
}

/// Whether the site came to its result.
pub fn run(sites: &Sites, input: &[u8]) -> bool {
    let Some((&first, edits)) = input.split_first() else {
        return false;
    };
    // All bytes decide it, or the fuzzer would breed long runs for the coverage that they have anyway.
    let sum: usize = input.iter().copied().map(usize::from).sum();
    let stops_early = !(sum + 1).is_multiple_of(RUNS_TO_THE_END);
    RECORDINGS.with(|recordings| {
        let recording = &recordings[usize::from(first) % SESSIONS];
        let recording = recording.get_or_init(|| Recording::new(sites, first));
        recording.edited(&Edit::all(edits, PLACE_BYTES), stops_early)
    })
}

type Protocol = Box<dyn Fn(&mut Io, &Home) -> Resumable<String>>;

/// One message, and its site just before it came.
struct Turn {
    site: Site,
    runner: Vec<u8>,
    blobs: Memory,
    database: Vec<u8>,
    from: Site,
    message: Vec<u8>,
}

struct Party {
    site: Site,
    runner: Runner,
    blobs: Memory,
    result: Option<weft_protocols::Result<String>>,
}

impl Party {
    /// As far as it goes. Returns what it has for its peers.
    fn advance(&mut self, protocol: &Protocol, home: &Home) -> Vec<(Site, Vec<u8>)> {
        if self.result.is_none() && self.runner.is_ready() {
            let secret = secret(0, self.site);
            let run = |io: &mut Io| protocol(io, home);
            self.result = self
                .runner
                .advance(&mut self.blobs, &secret, run)
                .transpose();
        }
        let peers = self.runner.peers().into_iter();
        let sent = peers.map(|to| (to, self.runner.take(&mut self.blobs, to).unwrap()));
        sent.filter(|(_, bytes)| !bytes.is_empty()).collect()
    }

    fn receive(&mut self, from: Site, message: &[u8]) {
        self.runner.deliver(&mut self.blobs, from, message).unwrap();
    }
}

struct Recording {
    homes: RefCell<[Home; SITES]>,
    protocol: Protocol,
    turns: Vec<Turn>,
    _folder: tempfile::TempDir,
}

fn database_of(home: &Home) -> PathBuf {
    home.folder.join("site.db")
}

impl Recording {
    fn new(sites: &Sites, first: u8) -> Recording {
        let folder = tempfile::tempdir().unwrap();
        let homes = sites.copies_in(folder.path());
        if first & LEDGERS_DIFFER != 0 {
            give_a_a_debit_that_b_lacks(sites, &homes);
        }
        let mut parties: [Party; SITES] = std::array::from_fn(|site| Party {
            site,
            runner: Runner::new(site, SITES, FRAME),
            blobs: Memory::default(),
            result: None,
        });
        let protocol = match COMMANDS[usize::from(first) % COMMANDS.len()] {
            "step" => start::<StepJob>(sites, &homes, &mut parties),
            "psi" => start::<PsiJob>(sites, &homes, &mut parties),
            "triples" => start::<TriplesJob>(sites, &homes, &mut parties),
            _ => start::<ComputeJob>(sites, &homes, &mut parties),
        };
        let mut in_flight = Vec::new();
        for party in &mut parties {
            let sent = party.advance(&protocol, &homes[party.site]);
            in_flight.extend(sent.into_iter().map(|(to, bytes)| (party.site, to, bytes)));
        }
        let mut turns = Vec::new();
        while !in_flight.is_empty() {
            assert!(turns.len() < SITES * ROUNDS);
            let (from, site, message) = in_flight.remove(0);
            let party = &mut parties[site];
            turns.push(Turn {
                site,
                runner: codec::encode(&party.runner).unwrap(),
                blobs: party.blobs.clone(),
                database: std::fs::read(database_of(&homes[site])).unwrap(),
                from,
                message: message.clone(),
            });
            party.receive(from, &message);
            let sent = party.advance(&protocol, &homes[site]);
            in_flight.extend(sent.into_iter().map(|(to, bytes)| (site, to, bytes)));
        }
        for party in parties {
            party.result.unwrap().unwrap();
        }
        Recording {
            homes: homes.into(),
            protocol,
            turns,
            _folder: folder,
        }
    }

    /// The first edit picks the site. Each other is of that message, or of one of the next that the site gets.
    fn edited(&self, edits: &[Edit], stops_early: bool) -> bool {
        let Some((first, others)) = edits.split_first() else {
            return true;
        };
        let from_then_on = &self.turns[first.stream % self.turns.len()..];
        let start = &from_then_on[0];
        let own = Vec::from_iter(from_then_on.iter().filter(|turn| turn.site == start.site));
        let later = others.iter().map(|edit| (edit.stream % own.len(), edit));
        let mut edits = Vec::from_iter(later.chain([(0, first)]));

        let home = &mut self.homes.borrow_mut()[start.site];
        if std::fs::read(database_of(home)).unwrap() != start.database {
            std::fs::write(database_of(home), &start.database).unwrap();
            *home = Home::open_unchanged(&home.folder).unwrap();
        }
        let mut party = Party {
            site: start.site,
            runner: codec::decode(&start.runner).unwrap(),
            blobs: start.blobs.clone(),
            result: None,
        };
        for (place, turn) in own.into_iter().enumerate() {
            if party.result.is_some() || (stops_early && edits.is_empty()) {
                break;
            }
            let mut message = turn.message.clone();
            for (_, edit) in edits.extract_if(.., |(at, _)| *at == place) {
                edit.apply_within(&mut message);
            }
            party.receive(turn.from, &message);
            party.advance(&self.protocol, home);
        }
        matches!(party.result, Some(Ok(_)))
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

fn start<J: Job + 'static>(
    sites: &Sites,
    homes: &[Home; SITES],
    parties: &mut [Party; SITES],
) -> Protocol {
    let start = |party: &mut Party| {
        let (job, input) = job(J::COMMAND, party.site);
        let input = input.to_string();
        let input = Input::parse(&input).unwrap();
        let started = J::start(Start {
            home: &homes[party.site],
            charter: &sites.charter,
            analyst: None,
            job: &job,
            input: Some(&input).filter(|input| !matches!(input, Input::Null)),
            blobs: &mut party.blobs,
            random: &mut Random::new([party.site as u8; 32]),
        });
        started.unwrap()
    };
    let started = parties.each_mut().map(start);
    let epochs = started.each_ref().map(|site| site.epoch);
    let lineages = homes.each_ref().map(|home| home.identity.lineage.clone());
    Box::new(move |io, home| {
        let context = Context {
            home,
            witness: &Default::default(),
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
