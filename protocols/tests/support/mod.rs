//! Runs a protocol among sites in one process, with seeded randomness.
#![allow(dead_code, reason = "each test, benchmark and fuzz target uses a part")]

use std::collections::HashMap;

use weft_protocols::io::{Blobs, Io, Resumable, Runner, Traffic};
use weft_protocols::ot::{Direction, Receiver, Sender, Source};
use weft_protocols::random::{Random, Seed, hash};
use weft_protocols::{Error, Result, Site, codec};

#[derive(Clone, Default)]
pub struct Memory(HashMap<String, Vec<u8>>);

impl Blobs for Memory {
    fn read(&mut self, name: &str, offset: usize, bytes: &mut [u8]) -> Result<()> {
        let blob = self.0.get(name).map_or(&[][..], |blob| blob);
        let written = blob.get(offset..offset + bytes.len());
        bytes.copy_from_slice(written.ok_or(Error::State("never written"))?);
        Ok(())
    }

    fn write(&mut self, name: &str, offset: usize, bytes: &[u8]) -> Result<()> {
        let blob = self.0.entry(name.into()).or_default();
        assert!(offset <= blob.len(), "a gap in {name}");
        blob.resize(blob.len().max(offset + bytes.len()), 0);
        blob[offset..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    fn discard(&mut self, _: &str, _: usize) -> Result<()> {
        Ok(())
    }
}

/// What one site sent another in one round.
pub struct Sent {
    pub round: usize,
    pub from: Site,
    pub to: Site,
    pub bytes: Vec<u8>,
}

pub struct Outcome<T> {
    pub results: Vec<T>,
    pub blobs: Vec<Memory>,
    pub rounds: usize,
    pub sent: Vec<Sent>,
}

impl<T> Outcome<T> {
    pub fn bytes(&self) -> usize {
        self.sent.iter().map(|sent| sent.bytes.len()).sum()
    }

    /// All that a relay would see.
    pub fn shape(&self) -> Vec<[usize; 4]> {
        self.sent
            .iter()
            .map(|sent| [sent.round, sent.from, sent.to, sent.bytes.len()])
            .collect()
    }

    pub fn stream(&self, from: Site, to: Site) -> Vec<u8> {
        let own = self
            .sent
            .iter()
            .filter(|sent| sent.from == from && sent.to == to);
        own.flat_map(|sent| sent.bytes.clone()).collect()
    }

    pub fn assert_planned(&self, traffic: &Traffic) {
        for site in 0..self.results.len() {
            let own = self
                .sent
                .iter()
                .filter(|sent| sent.from == site || sent.to == site);
            let moved: u64 = own.map(|sent| sent.bytes.len() as u64).sum();
            assert_eq!(moved, traffic.moved_by(site), "site {site}");
        }
    }
}

pub fn random(seed: u64) -> Random {
    Random::new(hash("test seed", &[&seed.to_le_bytes()]))
}

pub fn secret(seed: u64, site: Site) -> Seed {
    hash("test secret", &[&seed.to_le_bytes(), &site.to_le_bytes()])
}

struct Participant<T> {
    runner: Runner,
    secret: Seed,
    blobs: Memory,
    result: Option<T>,
}

impl<T> Participant<T> {
    /// The runner is stored and read back, as it would be between processes. Returns what it has for each peer.
    fn take_turn(
        &mut self,
        protocol: &dyn Fn(&mut Io) -> Resumable<T>,
    ) -> Result<Vec<(Site, Vec<u8>)>> {
        self.runner = codec::decode(&codec::encode(&self.runner)?)?;
        if self.result.is_none() && self.runner.is_ready() {
            self.result = self
                .runner
                .advance(&mut self.blobs, &self.secret, protocol)?;
        }
        let peers = self.runner.peers().into_iter();
        peers
            .map(|to| Ok((to, self.runner.take(&mut self.blobs, to)?)))
            .collect()
    }

    fn is_done(&self) -> bool {
        self.result.is_some() && self.runner.is_drained()
    }
}

pub struct Network<'a> {
    pub sites: usize,
    pub frame: usize,
    pub seed: u64,
    /// Whether, in a round, nothing gets through from one site to another.
    pub is_held_up: &'a dyn Fn(usize, Site, Site) -> bool,
}

impl Network<'_> {
    /// It fails as a relay would, on a round in which nothing moves and no progress advances.
    pub fn run<T>(&self, protocol: &dyn Fn(&mut Io) -> Resumable<T>) -> Result<Outcome<T>> {
        let mut sites = Vec::from_iter((0..self.sites).map(|me| Participant {
            runner: Runner::new(me, self.sites, self.frame),
            secret: secret(self.seed, me),
            blobs: Memory::default(),
            result: None,
        }));
        let mut sent = Vec::<Sent>::new();
        let mut in_flight = Vec::new();
        let mut round = 0;
        while !sites.iter().all(Participant::is_done) {
            let mut has_advanced = false;
            for (from, site) in sites.iter_mut().enumerate() {
                let before = (site.runner.progress().done, site.is_done());
                for (to, bytes) in site
                    .take_turn(protocol)?
                    .into_iter()
                    .filter(|(_, bytes)| !bytes.is_empty())
                {
                    in_flight.push(sent.len());
                    sent.push(Sent {
                        round,
                        from,
                        to,
                        bytes,
                    });
                }
                has_advanced |= (site.runner.progress().done, site.is_done()) > before;
            }
            assert!(
                has_advanced || !in_flight.is_empty(),
                "a stall in round {round}"
            );
            for at in in_flight.extract_if(.., |&mut at| {
                !(self.is_held_up)(round, sent[at].from, sent[at].to)
            }) {
                let site = &mut sites[sent[at].to];
                site.runner
                    .deliver(&mut site.blobs, sent[at].from, &sent[at].bytes)?;
            }
            round += 1;
        }
        let (results, blobs) = sites
            .into_iter()
            .filter_map(|site| Some((site.result?, site.blobs)))
            .unzip();
        Ok(Outcome {
            results,
            blobs,
            rounds: round,
            sent,
        })
    }
}

/// Over a network that delivers everything at once.
pub fn run<T>(
    sites: usize,
    frame: usize,
    seed: u64,
    protocol: impl Fn(&mut Io) -> Resumable<T>,
) -> Outcome<T> {
    let network = Network {
        sites,
        frame,
        seed,
        is_held_up: &|_, _, _| false,
    };
    network.run(&protocol).unwrap()
}

/// Both ends of one direction of transfers, each with the blobs that its set-up left.
pub struct Ends {
    pub sender: Box<dyn Sender>,
    pub senders_blobs: Memory,
    pub receiver: Box<dyn Receiver>,
    pub receivers_blobs: Memory,
}

impl Ends {
    pub fn set_up(source: &dyn Source, chosen: usize) -> Ends {
        let direction = Direction {
            sender: 0,
            receiver: 1,
            chosen,
            random: 0,
        };
        let mut outcome = run(2, 1 << 20, 1, |io| match io.me() {
            0 => Ok((Some(source.set_up_sender(io, direction)?), None)),
            _ => Ok((None, Some(source.set_up_receiver(io, direction)?))),
        });
        outcome.assert_planned(&source.set_up_traffic(direction));
        Ends {
            sender: outcome.results[0].0.take().unwrap(),
            senders_blobs: std::mem::take(&mut outcome.blobs[0]),
            receiver: outcome.results[1].1.take().unwrap(),
            receivers_blobs: std::mem::take(&mut outcome.blobs[1]),
        }
    }
}
