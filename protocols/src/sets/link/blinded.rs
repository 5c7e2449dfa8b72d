//! Linkage of three or more sites, by blinded evaluation. The *merger* alone learns how many ids are at 2, 3, … sites,
//! with noise that only the *mixer* knows.
//!
//! 1. Each site gets F(id) = H(id)^(k0·k1) for its padded ids by blinded evaluation, where the mixer has k0 and the
//!    merger k1.
//! 2. It sends each to the mixer, ElGamal-encrypted to the merger.
//! 3. The mixer adds dummies of each multiplicity, shuffles, raises everything to t and rerandomises.
//! 4. The merger decrypts, drops duplicates, and tops up with random points.
//! 5. The mixer removes t and publishes the sorted tags. A slot is a place in that list.
//!
//! A record of the pair costs one hash to the group, eleven multiplications and 208 bytes, and 16 for each further site.
//! docs/linkage.md gives each party's view.

use curve25519_dalek::ristretto::RistrettoBasepointTable;
use curve25519_dalek::{RistrettoPoint, Scalar};
use rayon::prelude::*;

use super::linked::Linked;
use crate::group::{Encoded, Tag, blind, decode, encode, encode_doubled, half, raise, tag, tags};
use crate::io::{Blob, Blobs, Flow, Io, Journalled, Message, Resumable, Step, Traffic};
use crate::random::Random;
use crate::sets::ids::{Ids, in_steps};
use crate::{EVALUATOR, Error, GARBLER, Result, Site, further_sites, party_of};

const MIXER: Site = GARBLER;
const MERGER: Site = EVALUATOR;

/// (n·G, F + n·P), for a nonce n and the merger's public key P.
type Ciphertext = [Encoded; 2];

/// The public parameters.
pub(super) struct BlindedLinkage<'a> {
    pub capacities: &'a [usize],
    /// The most dummy ids of any one multiplicity.
    pub most_dummies: usize,
}

/// The site that applies its key first to `site`'s blinded ids.
fn first_helper(site: Site) -> Site {
    if site == MIXER { MERGER } else { MIXER }
}

/// The site that applies its key last, and returns them.
fn last_helper(site: Site) -> Site {
    if site == MERGER { MIXER } else { MERGER }
}

impl BlindedLinkage<'_> {
    /// The length of the slot list.
    pub fn slots(&self) -> usize {
        self.records() + self.dummy_records()
    }

    pub fn traffic(&self) -> Traffic {
        let sites = || 0..self.capacities.len();
        let points = |site: Site| Vec::<Encoded>::length(self.capacities[site]);
        let ciphertexts = |site: Site| Vec::<Ciphertext>::length(self.capacities[site]);
        let relayed = further_sites(self.capacities.len()).map(points).sum();
        let mut traffic = Traffic::default();
        traffic.phase(sites().map(|site| Flow::new(site, first_helper(site), points(site))));
        traffic.alongside(sites().map(|site| Flow::new(MERGER, site, Encoded::length(()))));
        traffic.phase([Flow::new(MIXER, MERGER, relayed)]);
        traffic.phase(sites().map(|site| Flow::new(last_helper(site), site, points(site))));
        traffic.phase(sites().map(|site| Flow::new(site, MIXER, ciphertexts(site))));
        traffic.phase([Flow::new(
            MIXER,
            MERGER,
            Vec::<Ciphertext>::length(self.slots()),
        )]);
        traffic.phase([Flow::new(
            MERGER,
            MIXER,
            Vec::<Encoded>::length(self.slots()),
        )]);
        traffic.phase(sites().map(|site| Flow::new(MIXER, site, Vec::<Tag>::length(self.slots()))));
        traffic
    }

    /// Links the stored ids, and calls `keep` in the last step. Only the mixer calls `dummies`, for the number of dummy
    /// ids of multiplicity 2, 3, …
    pub fn run<T: Journalled>(
        &self,
        io: &mut Io,
        ids: &Ids,
        dummies: impl FnOnce() -> Result<Vec<usize>>,
        keep: impl FnOnce(&mut Step, Linked) -> Result<T>,
    ) -> Resumable<T> {
        io.stage("link");
        io.within("align", |io| {
            let run = Run::begin(io, self, ids)?;
            let public = run.evaluate(io)?;
            run.encrypt(io, &public)?;
            let finish = |step: &mut Step, list: Vec<Tag>| {
                let linked = run.find_slots(step.blobs, &list)?;
                keep(step, linked)
            };
            if run.me == MIXER {
                run.fill_pool(io, dummies)?;
                run.mix(io, &public)?;
                return run.publish(io, finish);
            }
            if run.me == MERGER {
                run.merge(io)?;
            }
            io.receive("list", MIXER, self.slots(), finish)
        })
    }

    fn records(&self) -> usize {
        self.capacities.iter().sum()
    }

    /// Enough for the most dummies of every multiplicity.
    fn dummy_records(&self) -> usize {
        (2..=self.capacities.len()).sum::<usize>() * self.most_dummies
    }

    /// `counts` of multiplicity 2, 3, …, and single ones up to the fixed total. Any two random points encrypt a random
    /// point.
    fn dummies(&self, random: &mut Random, counts: &[usize]) -> Result<Vec<Ciphertext>> {
        let fresh = random_points(random, 2 * self.dummy_records())?;
        let repeated = counts.iter().zip(2..);
        let multiplicities = repeated
            .flat_map(|(&count, multiplicity)| {
                std::iter::repeat_n(multiplicity, count.min(self.most_dummies))
            })
            .chain(std::iter::repeat(1));
        let dummies = fresh.as_chunks().0.iter().zip(multiplicities);
        let copies =
            dummies.flat_map(|(&dummy, multiplicity)| std::iter::repeat_n(dummy, multiplicity));
        Ok(copies.take(self.dummy_records()).collect())
    }
}

/// Whose blinded ids one of the pair applies its key to, where they come from and where they go.
struct Route {
    owner: Site,
    from: Site,
    to: Site,
}

/// One site's part.
struct Run<'a> {
    linkage: &'a BlindedLinkage<'a>,
    me: Site,
    ids: &'a Ids,
    /// k0 or k1; 1 at a further site.
    key: Scalar,
    blinding: Scalar,
    /// t at the mixer; the decryption key at the merger.
    secret: Scalar,
    /// Of this site's F(id).
    own_tags: Blob<Tag>,
    /// At the mixer.
    pool: Blob<Ciphertext>,
}

impl<'a> Run<'a> {
    fn begin(io: &mut Io, linkage: &'a BlindedLinkage<'a>, ids: &'a Ids) -> Resumable<Run<'a>> {
        let me = io.me();
        let mut random = Random::new(io.step("secrets", |step| Ok(step.random.array()))?);
        Ok(Run {
            linkage,
            me,
            ids,
            key: party_of(me).map_or(Scalar::ONE, |_| random.scalar()),
            blinding: random.scalar(),
            secret: random.scalar(),
            own_tags: io.scope().blob("own tags"),
            pool: io.scope().blob("pool"),
        })
    }

    fn capacity(&self) -> usize {
        self.linkage.capacities[self.me]
    }

    /// Step 1: sends out this site's blinded ids, and applies its key to the others'. Returns the merger's public key.
    fn evaluate(&self, io: &mut Io) -> Resumable<RistrettoPoint> {
        let own_public = || encode(&RistrettoPoint::mul_base(&self.secret));
        if self.me == MERGER {
            io.step("public key", |step| step.broadcast(&own_public()))?;
        }
        io.for_each("blind", in_steps(self.capacity()), |io, chunk| {
            io.step("send", |step| {
                let ids = self.ids.padded.read(step.blobs, chunk)?;
                step.send(
                    first_helper(self.me),
                    &blind(&ids, self.blinding * self.key)?,
                )
            })
        })?;
        let public = match self.me {
            MERGER => own_public(),
            _ => io.receive("public key", MERGER, (), |_, key: Encoded| Ok(key))?,
        };
        io.for_each("help", self.routes(), |io, Route { owner, from, to }| {
            io.for_each(
                "raise",
                in_steps(self.linkage.capacities[owner]),
                |io, chunk| {
                    io.receive(
                        "pass on",
                        from,
                        chunk.len(),
                        |step, points: Vec<Encoded>| step.send(to, &raise(&points, self.key)?),
                    )
                },
            )
        })?;
        Ok(decode(&public)?)
    }

    /// In the order of the streams.
    fn routes(&self) -> Vec<Route> {
        let further = further_sites(self.linkage.capacities.len());
        match self.me {
            MIXER => further
                .chain([MERGER])
                .map(|owner| Route {
                    owner,
                    from: owner,
                    to: MERGER,
                })
                .collect(),
            MERGER => [MIXER]
                .into_iter()
                .chain(further)
                .map(|owner| Route {
                    owner,
                    from: MIXER,
                    to: owner,
                })
                .collect(),
            _ => vec![],
        }
    }

    /// Step 2: unblinds each F(id), keeps its tag, and pools its encryption at the mixer.
    fn encrypt(&self, io: &mut Io, public: &RistrettoPoint) -> Resumable<()> {
        io.for_each("encrypt", in_steps(self.capacity()), |io, chunk| {
            io.receive(
                "send",
                last_helper(self.me),
                chunk.len(),
                |step, points: Vec<Encoded>| {
                    let unblind = half(self.blinding.invert());
                    let public = &RistrettoBasepointTable::create(public);
                    let encoded = encode_doubled(
                        &with_nonces(&mut step.random, &points),
                        |(point, nonce)| {
                            let value = decode(point)? * unblind;
                            Ok([
                                value,
                                RistrettoPoint::mul_base(nonce),
                                value + public * nonce,
                            ])
                        },
                    )?;
                    let records = encoded.as_chunks::<3>().0.iter();
                    let (tags, ciphertexts): (Vec<Tag>, Vec<Ciphertext>) = records
                        .map(|&[value, ciphertext @ ..]| (tag(&value), ciphertext))
                        .unzip();
                    self.own_tags.write(step.blobs, chunk.start, &tags)?;
                    match self.me {
                        MIXER => self.pool.write(step.blobs, chunk.start, &ciphertexts),
                        _ => step.send(MIXER, &ciphertexts),
                    }
                },
            )
        })
    }

    /// Step 3, at the mixer: adds the others' ciphertexts and the dummies to its own, and shuffles.
    fn fill_pool(
        &self,
        io: &mut Io,
        dummies: impl FnOnce() -> Result<Vec<usize>>,
    ) -> Resumable<()> {
        let capacities = self.linkage.capacities;
        io.for_each("collect", MIXER + 1..capacities.len(), |io, site| {
            let before: usize = capacities[..site].iter().sum();
            io.for_each("from a site", in_steps(capacities[site]), |io, chunk| {
                io.receive(
                    "store",
                    site,
                    chunk.len(),
                    |step, ciphertexts: Vec<Ciphertext>| {
                        self.pool
                            .write(step.blobs, before + chunk.start, &ciphertexts)
                    },
                )
            })
        })?;
        io.step("shuffle", |step| {
            // Stored first, since a pool that grew in memory would be there twice.
            let dummies = self.linkage.dummies(&mut step.random, &dummies()?)?;
            self.pool
                .write(step.blobs, self.linkage.records(), &dummies)?;
            drop(dummies);
            let mut pool = self.pool.read(step.blobs, 0..self.linkage.slots())?;
            step.random.shuffle(&mut pool);
            self.pool.write(step.blobs, 0, &pool)
        })
    }

    /// The rest of step 3: raises each ciphertext to t, rerandomises it, and sends it to the merger.
    fn mix(&self, io: &mut Io, public: &RistrettoPoint) -> Resumable<()> {
        io.for_each("mix", in_steps(self.linkage.slots()), |io, chunk| {
            io.step("send", |step| {
                let pool = self.pool.read(step.blobs, chunk)?;
                let t = half(self.secret);
                let public = &RistrettoBasepointTable::create(public);
                let mixed = encode_doubled(
                    &with_nonces(&mut step.random, &pool),
                    |([first, second], nonce)| {
                        Ok([
                            decode(first)? * t + RistrettoPoint::mul_base(nonce),
                            decode(second)? * t + public * nonce,
                        ])
                    },
                )?;
                step.send(MERGER, &mixed)
            })
        })
    }

    /// Step 4, at the merger.
    fn merge(&self, io: &mut Io) -> Resumable<()> {
        let slots = self.linkage.slots();
        let decrypted = io.scope().blob::<Encoded>("decrypted");
        io.for_each("decrypt", in_steps(slots), |io, chunk| {
            io.receive(
                "store",
                MIXER,
                chunk.len(),
                |step, ciphertexts: Vec<Ciphertext>| {
                    let values = encode_doubled(&ciphertexts, |[first, second]| {
                        Ok([decode(second)? - decode(first)? * self.secret])
                    })?;
                    decrypted.write(step.blobs, chunk.start, &values)
                },
            )
        })?;
        io.step("merge", |step| {
            let mut values = decrypted.read(step.blobs, 0..slots)?;
            values.par_sort_unstable();
            values.dedup();
            // As many as could be needed, so that the turn's length doesn't tell how many are.
            let most_missing = slots - self.linkage.capacities.iter().max().unwrap_or(&0);
            let fresh = random_points(&mut step.random, most_missing)?;
            values.extend(fresh.into_iter().take(slots - values.len()));
            values.par_sort_unstable();
            step.send(MIXER, &values)
        })
    }

    /// Step 5, at the mixer. `finish` gets the list.
    fn publish<T: Journalled>(
        &self,
        io: &mut Io,
        finish: impl FnOnce(&mut Step, Vec<Tag>) -> Result<T>,
    ) -> Resumable<T> {
        let slots = self.linkage.slots();
        let unsorted = io.scope().blob::<Tag>("list");
        io.for_each("unmix", in_steps(slots), |io, chunk| {
            io.receive(
                "store",
                MERGER,
                chunk.len(),
                |step, points: Vec<Encoded>| {
                    // The merger's encoding doubled them.
                    let values = raise(&points, half(self.secret.invert()))?;
                    unsorted.write(step.blobs, chunk.start, &tags(&values))
                },
            )
        })?;
        io.step("publish", |step| {
            let mut list = unsorted.read(step.blobs, 0..slots)?;
            list.par_sort_unstable();
            step.broadcast(&list)?;
            finish(step, list)
        })
    }

    fn find_slots(&self, blobs: &mut dyn Blobs, list: &[Tag]) -> Result<Linked> {
        let tags = self.own_tags.read(blobs, 0..self.capacity())?;
        let slot_of = |tag| match list.binary_search(tag) {
            Ok(slot) => Ok(slot as u32),
            Err(_) => Err(Error::Peer("an id has no slot")),
        };
        let slots: Vec<u32> = tags.iter().map(slot_of).collect::<Result<_>>()?;
        Ok(Linked {
            digest: blake3::hash(list.as_flattened()).into(),
            slots: self.ids.by_row(blobs, &slots)?,
        })
    }
}

fn with_nonces<T: Copy>(random: &mut Random, items: &[T]) -> Vec<(T, Scalar)> {
    items.iter().map(|&item| (item, random.scalar())).collect()
}

fn random_points(random: &mut Random, count: usize) -> Result<Vec<Encoded>> {
    let mut points = Vec::with_capacity(count);
    for chunk in in_steps(count) {
        let uniform = Vec::from_iter(chunk.map(|_| random.array()));
        points.extend(encode_doubled(&uniform, |uniform| {
            Ok([RistrettoPoint::from_uniform_bytes(uniform)])
        })?);
    }
    Ok(points)
}
