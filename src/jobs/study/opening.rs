//! Computes one set of noisy sums v on shares, and opens it once, however often its session is begun again.
//!
//! The noise is the same in every retry. If a retry opened its sums too, a site that had changed its data in between
//! would get an exact difference. So each of the pair settles on one message, stores it, and never sends another:
//!
//! 1. The garbler sends its share plus a pad that is keyed by this session. That shows nothing, in any number of runs.
//! 2. The evaluator adds its share, and settles on (session, v + pad).
//! 3. The garbler removes that session's pad, settles on v, and sends it to everybody.
//!
//! A retry starts from the later of the two messages that is stored. Either party alone, if it is honest and has
//! kept its message, keeps the other sites from seeing a second computation. Every site learns v and nothing else.

use std::borrow::Cow;

use weft_circuits::Party;
use weft_protocols::io::{Blobs, Flow, Io, Message, Reader, Resumable, Scope, Step, Traffic};
use weft_protocols::machine::{Draws, Machine, Program};
use weft_protocols::pair::{Demands, Supplies};
use weft_protocols::random::expand;
use weft_protocols::sums::{Inputs, Legs, Place, Totals};
use weft_protocols::{EVALUATOR, GARBLER, Result, party_of};
use weft_stats::key::Digest;
use weft_stats::linkage::LinkPlan;
use weft_stats::query::Noising;
use weft_stats::study::{Pass, Plan};

use super::drawing;
use super::session::Session;
use crate::error::error;
use crate::home::Opening;
use crate::jobs::admission::Paid;

/// How far earlier sessions got.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Uncomputed,
    /// The evaluator has settled.
    Padded,
    /// The garbler has.
    Opened,
}

/// The evaluator's message. Homes keep it in this encoding.
struct Padded {
    /// Of the session whose pad it has.
    transcript: Digest,
    residues: Vec<u8>,
}

/// Its shape is the length of the residues.
impl Message for Padded {
    type Shape = usize;

    fn length(bytes: usize) -> usize {
        size_of::<Digest>() + bytes
    }

    fn encode(&self) -> Cow<'_, [u8]> {
        [&self.transcript[..], &self.residues].concat().into()
    }

    fn read(reader: &mut Reader, bytes: usize) -> Result<Padded> {
        Ok(Padded {
            transcript: reader.value()?,
            residues: reader.values(bytes)?,
        })
    }
}

/// Sums, and how they get their noise.
#[derive(Clone, Copy)]
pub struct NoisySums<'a> {
    sums: &'a Legs,
    place: Place,
    draws: &'a Draws,
    noising: &'a Noising,
}

impl<'a> NoisySums<'a> {
    /// `stages` has each pass's. A series starts, for this session, at the first of its passes that is uncomputed.
    pub fn of_passes(plan: &'a Plan, stages: &[Stage]) -> Vec<NoisySums<'a>> {
        let of_pass = |(at, pass): (usize, &'a Pass)| {
            let follows = pass.continues_series && stages[at - 1] == Stage::Uncomputed;
            let place = if follows { Place::Later } else { Place::First };
            NoisySums {
                sums: &pass.sums,
                place,
                draws: &plan.draws,
                noising: &pass.noising,
            }
        };
        plan.passes.iter().enumerate().map(of_pass).collect()
    }

    pub fn of_overlaps(plan: &'a LinkPlan) -> NoisySums<'a> {
        let overlaps = &plan.overlaps;
        NoisySums {
            sums: &overlaps.sums,
            place: Place::First,
            draws: &overlaps.draws,
            noising: &overlaps.noising,
        }
    }

    pub fn demands(self) -> Demands {
        self.sums.demands(self.place) + self.program().demand().into()
    }

    /// Of [`Opener::compute`], in a session that has these demands in all.
    pub fn computing_traffic(self, all: &Demands) -> Traffic {
        let sources = all.of_compute_pair.sources();
        self.sums
            .traffic(all, self.place)
            .then(&self.program().sharing_traffic(sources))
    }

    /// Of [`Opener::open`]. The padded share travels with the end of the computation.
    pub fn opening_traffic(self, stage: Stage, sites: usize) -> Traffic {
        let bytes = self.program().output_bytes();
        let mut traffic = Traffic::default();
        if stage == Stage::Uncomputed {
            traffic.prelude([Flow::new(GARBLER, EVALUATOR, bytes)]);
        }
        if stage != Stage::Opened {
            traffic.phase([Flow::new(EVALUATOR, GARBLER, Padded::length(bytes))]);
        }
        traffic.phase((0..sites).map(|site| Flow::new(GARBLER, site, bytes)));
        traffic
    }

    fn program(self) -> &'a Program {
        &self.noising.program
    }
}

/// One site's part.
pub struct Opener<'a> {
    session: &'a Session<'a>,
    noisy: NoisySums<'a>,
    machine: Machine<'a>,
    opening: Opening,
}

impl<'a> Opener<'a> {
    /// The noise and the settled messages are those of one pass of what was paid for.
    pub fn new(
        session: &'a Session<'a>,
        paid: &Paid,
        pass: u8,
        noisy: NoisySums<'a>,
    ) -> Opener<'a> {
        Opener {
            session,
            noisy,
            machine: Machine::new(noisy.program(), Scope::new("noise")),
            opening: Opening {
                id: paid.id(),
                pass,
            },
        }
    }

    /// From the noise that was drawn and the rows that this site has laid out, as far as the pair's shares of v. `table` is a model's link function.
    pub fn compute(&self, io: &mut Io, supplies: Supplies, table: &[u32]) -> Resumable<()> {
        let sums = self.noisy.sums;
        let holdings = &self.session.holdings;
        let inputs = Inputs {
            rows: &holdings.laid_out,
            slots: &holdings.slots,
            table,
            public_seed: self.session.context.transcript,
            place: self.noisy.place,
        };
        let (for_sums, for_noise) = supplies.split(&sums.demands(inputs.place))?;
        let totals = io.within("sums", |io| sums.run(io, for_sums, inputs))?;
        let Some((totals, for_noise)) = totals.zip(for_noise.of_compute_pair) else {
            return Ok(());
        };
        let me = for_noise.me();
        io.within("noise", |io| {
            io.step("take totals", |step| {
                self.store_inputs(step.blobs, me, &totals)
            })?;
            self.machine.share(io, for_noise, None)
        })
    }

    /// Gives v to `keep`, at every site. At [`Stage::Uncomputed`] it follows [`Opener::compute`].
    pub fn open(
        &self,
        io: &mut Io,
        stage: Stage,
        keep: impl FnOnce(&mut Step, Vec<i64>) -> Result<()>,
    ) -> Resumable<()> {
        let keep =
            |step: &mut Step, residues: Vec<u8>| keep(step, self.noisy.noising.values(&residues));
        io.within("open", |io| {
            match party_of(io.me()) {
                Some(Party::Garbler) => return self.as_garbler(io, stage, keep),
                Some(Party::Evaluator) => self.as_evaluator(io, stage)?,
                None => {}
            }
            io.receive("values", GARBLER, self.bytes(), keep)
        })
    }

    fn store_inputs(&self, blobs: &mut dyn Blobs, me: Party, totals: &Totals) -> Result<()> {
        let NoisySums { draws, noising, .. } = self.noisy;
        let program = &noising.program;
        let noise_key = self.session.secret.noise_key(&self.opening.id);
        let mut totals = totals.read(blobs)?.into_iter();
        for batch in &noising.batches {
            let sums = Vec::from_iter(totals.by_ref().take(program.length(batch.sums)));
            let sums = program.ring(batch.sums).encode(&sums);
            self.machine.store(blobs, batch.sums, &sums)?;
            let drawn = draws.shares(blobs, &drawing::scope(), me, batch.draws)?;
            let noise = noising.with_strays(batch, drawn, &noise_key);
            self.machine.store(blobs, batch.noise, &noise)?;
        }
        Ok(())
    }

    fn as_garbler(
        &self,
        io: &mut Io,
        stage: Stage,
        keep: impl FnOnce(&mut Step, Vec<u8>) -> Result<()>,
    ) -> Resumable<()> {
        let program = self.noisy.program();
        let announce = |step: &mut Step, values: Vec<u8>| {
            step.broadcast(&values)?;
            keep(step, values)
        };
        if stage == Stage::Opened {
            return io.step("announce again", |step| announce(step, self.settled()?));
        }
        if stage == Stage::Uncomputed {
            io.step("padded share", |step| {
                let share = self.machine.output_shares(step.blobs, Party::Garbler)?;
                let pad = self.pad(self.session.context.transcript);
                step.send(EVALUATOR, &program.add_outputs(&share, &pad))
            })?;
        }
        io.receive(
            "announce",
            EVALUATOR,
            self.bytes(),
            |step, padded: Padded| {
                let values =
                    program.subtract_outputs(&padded.residues, &self.pad(&padded.transcript));
                announce(step, self.settle(values)?)
            },
        )
    }

    fn as_evaluator(&self, io: &mut Io, stage: Stage) -> Resumable<()> {
        match stage {
            Stage::Uncomputed => io.receive(
                "settle",
                GARBLER,
                self.bytes(),
                |step, padded_share: Vec<u8>| {
                    let share = self.machine.output_shares(step.blobs, Party::Evaluator)?;
                    let padded = Padded {
                        transcript: *self.session.context.transcript,
                        residues: self.noisy.program().add_outputs(&share, &padded_share),
                    };
                    step.send(GARBLER, &self.settle(padded)?)
                },
            ),
            Stage::Padded => io.step("send again", |step| {
                step.send(GARBLER, &self.settled::<Padded>()?)
            }),
            Stage::Opened => Ok(()),
        }
    }

    fn bytes(&self) -> usize {
        self.noisy.program().output_bytes()
    }

    fn pad(&self, transcript: &Digest) -> Vec<u8> {
        let key = self
            .session
            .secret
            .pad_key(&self.opening.id, self.opening.pass, transcript);
        expand(&key, &[], self.bytes())
    }

    /// Stores `message`, unless another session has stored one first. Returns the one that is stored.
    fn settle<M: Message<Shape = usize>>(&self, message: M) -> Result<M> {
        let context = self.session.context;
        let message = message.encode().into_owned();
        context.witness.makes(|| self.opening.checksum(&message));
        let stored = context.ask(|home| home.settle_opening(&self.opening, message))?;
        self.decode_stored(Some(stored))
    }

    fn settled<M: Message<Shape = usize>>(&self) -> Result<M> {
        let context = self.session.context;
        self.decode_stored(context.ask(|home| home.opening_message(&self.opening))?)
    }

    fn decode_stored<M: Message<Shape = usize>>(&self, stored: Option<Vec<u8>>) -> Result<M> {
        if let Some(stored) = &stored {
            let witness = self.session.context.witness;
            witness.relies_on("sums", || self.opening.checksum(stored));
        }
        let message = stored.and_then(|bytes| M::decode(bytes, self.bytes()).ok());
        Ok(message
            .ok_or_else(|| error!(CorruptState, "sums that this site had stored are gone"))?)
    }
}
