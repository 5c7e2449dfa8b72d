//! Offering and paying.

use weft_protocols::io::{Io, Message, Resumable, Step, Traffic};
use weft_protocols::{Result, Site};
use weft_stats::charter::Charter;
use weft_stats::key::{Digest, SIGNATURE_BYTES};
use weft_stats::lineage::Lineage;
use weft_stats::syntax::to_base64;

use super::ledgers;
use super::offer::{Offer, OfferShape, Offers, Refusal, Terms};
use crate::error::{Error, error, require};
use crate::home::{Debit, Home};
use crate::session::Context;

/// Whether this site will go on.
type Consent = crate::error::Result<()>;

/// Proof that every site of this session has entered a debit, and was shown the same offers. Only [`Admission::pay`]
/// makes one.
#[must_use]
pub struct Paid {
    debit: Debit,
}

impl Paid {
    /// The identity of the linkage or the release that it pays for.
    pub fn id(&self) -> Digest {
        self.debit.id
    }

    /// Before a session computes it. One debit covers only a few attempts.
    pub fn count_attempt(&self, io: &mut Io, context: &Context) -> Resumable<()> {
        io.step("count attempt", |_| {
            Ok(context
                .ask(|home| home.count_attempt(&self.debit, context.session, context.transcript))?)
        })
    }
}

/// What admission sends when the ledgers agree.
pub fn traffic<T: Terms>(sites: usize, debits: usize) -> Traffic {
    let mut traffic = Traffic::default();
    traffic.everyone(sites, Offer::<T>::length(OfferShape { sites, debits }));
    traffic.everyone(sites, Digest::length(()));
    traffic
}

pub struct Admission<'a> {
    pub context: &'a Context<'a>,
    pub charter: &'a Charter,
    /// All are reserved together. Each needs those before it, as a study needs its linkage.
    pub debits: Vec<Debit>,
    /// Whether the session counts as an attempt with its debit already. A site then has evidence of every session in
    /// which a peer has had its receipt.
    pub counts_at_once: bool,
}

impl Admission<'_> {
    /// A refusal waits for [`Admission::pay`], so that ledgers catch up even when the budget is gone. A site signs only
    /// what is `allowed`, since its signature can make it pay.
    pub fn offers<T: Terms>(
        &self,
        io: &mut Io,
        allowed: impl Fn() -> Consent,
        terms: impl Fn(&mut Step) -> Result<T>,
    ) -> Resumable<Offers<T>> {
        io.stage("admission");
        let first = io.within("offers", |io| self.exchange(io, 0, &allowed, &terms))?;
        if (0..io.sites()).all(|site| first.at_odds_with(site).is_empty()) {
            return Ok(first);
        }
        io.within("catch up", |io| {
            ledgers::catch_up(io, self.context, self.charter, &first.at_odds_with(io.me()))?;
            let second = self.exchange(io, 1, &allowed, &terms)?;
            Ok(Offers {
                earlier: first.current,
                ..second
            })
        })
    }

    /// Returns once every site has entered the debit with this `id`, and those before it. Later ones stay reserved.
    /// `allowed` may still refuse.
    pub fn pay<T: Terms>(
        &self,
        io: &mut Io,
        offers: &Offers<T>,
        id: &Digest,
        allowed: impl FnOnce() -> Consent,
    ) -> Resumable<Paid> {
        let last = self.debits.iter().position(|debit| debit.id == *id);
        let last = last.ok_or_else(|| error!(CorruptState, "a debit was never offered"))?;
        let seen: Digest = io.step("debit", |step| {
            offers.check_reserved(&self.charter.site_names())?;
            self.context.ask(|home| {
                allowed()?;
                let debits = self.signed_debits(offers)?;
                let Context {
                    session,
                    transcript,
                    ..
                } = self.context;
                home.debit(session, &debits[..=last], self.charter)?;
                if self.counts_at_once {
                    home.count_attempt(&debits[last], session, transcript)?;
                }
                Ok(())
            })?;
            let seen = offers.digest();
            step.broadcast(&seen)?;
            Ok(seen)
        })?;
        io.receive_all("receipts", (), |_, receipts: Vec<Digest>| {
            require!(
                receipts.iter().all(|receipt| *receipt == seen),
                CorruptState,
                "the sites were shown different runs of a restored site"
            );
            self.context.witness.sees_payment();
            Ok(())
        })?;
        Ok(Paid {
            debit: self.debits[last].clone(),
        })
    }

    fn exchange<T: Terms>(
        &self,
        io: &mut Io,
        round: u8,
        allowed: &impl Fn() -> Consent,
        terms: &impl Fn(&mut Step) -> Result<T>,
    ) -> Resumable<Offers<T>> {
        let me = io.me();
        let (own, own_refusal) = io.step("offer", |step| {
            let reserve = |home: &Home| Ok(allowed().and_then(|()| self.reserve(home)).err());
            let refusal = self.context.ask(reserve)?;
            let offer = self.offer(me, round, refusal.as_ref(), terms(step)?)?;
            step.broadcast(&offer)?;
            Ok((offer, refusal))
        })?;
        let shape = OfferShape {
            sites: io.sites(),
            debits: self.debits.len(),
        };
        let mut current = io.receive_all("others", shape, |_, offers: Vec<Offer<T>>| Ok(offers))?;
        current.insert(me, own);
        Ok(Offers {
            current,
            earlier: vec![],
            own_refusal,
        })
    }

    fn reserve(&self, home: &Home) -> Consent {
        let Context {
            command, session, ..
        } = self.context;
        home.reserve(command, session, &self.charged_debits(), self.charter)
    }

    /// In the name of the session's analyst, if it has one.
    fn charged_debits(&self) -> Vec<Debit> {
        let charged = |debit: &Debit| Debit {
            analyst: self.context.analyst.cloned(),
            ..debit.clone()
        };
        self.debits.iter().map(charged).collect()
    }

    fn offer<T>(&self, me: Site, round: u8, refusal: Option<&Error>, terms: T) -> Result<Offer<T>> {
        let sign = |debit: &Debit| match refusal {
            None => self.context.sign(&debit.digest()),
            Some(_) => Ok(vec![0; SIGNATURE_BYTES]),
        };
        Ok(Offer {
            refusal: refusal.map(Refusal::of).transpose()?,
            summaries: ledgers::summaries(self.context, me, round)?,
            signatures: self
                .charged_debits()
                .iter()
                .map(sign)
                .collect::<crate::error::Result<_>>()?,
            terms,
        })
    }

    /// Each debit with every site's signature, once those have been checked.
    fn signed_debits<T>(&self, offers: &Offers<T>) -> crate::error::Result<Vec<Debit>> {
        let mut debits = self.charged_debits();
        for (at, debit) in debits.iter_mut().enumerate() {
            let endorsed = |(lineage, offer): (&Lineage, &Offer<T>)| {
                let signature = lineage.endorse(&offer.signatures[at]);
                (lineage.first(), to_base64(&signature))
            };
            let signers = self.context.lineages.iter().zip(&offers.current);
            debit.signatures = signers.map(endorsed).collect();
            require!(
                debit.is_signed(),
                CorruptState,
                "the sites differ on what this costs"
            );
        }
        Ok(debits)
    }
}
