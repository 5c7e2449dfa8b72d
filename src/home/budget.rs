//! The lifetime budget. Sites reserve first and debit once all have reserved, so that none pays for a release that
//! another must refuse.

use std::collections::BTreeMap;

use weft_privacy::accounting::{Balance, Charge, Cost, Privacy, Spent};
use weft_stats::charter::Charter;
use weft_stats::key::Digest;
use weft_stats::syntax::canonical;

use super::asker::Asker;
use super::database::json;
use super::debit::Debit;
use super::handle::Home;
use super::ledger::Entry;
use crate::error::{Result, require};
use crate::system::clock::now;

/// An abandoned session holds budget this long. A debit checks the budget again, so a short time is safe.
const RESERVATION_SECONDS: i64 = 600;
/// Within these, a turn can read the whole ledger and a peer can be sent it in one message.
pub const MAX_DEBITS: usize = 10_000;
const MAX_PURPOSE_BYTES: i64 = 1 << 28;

/// A cost that is not yet in the ledger.
struct Claim {
    id: Digest,
    cost: Cost,
    analyst: Option<Asker>,
}

impl Claim {
    fn of(debit: &Debit) -> Claim {
        Claim {
            id: debit.id,
            cost: debit.cost.clone(),
            analyst: debit.analyst.clone(),
        }
    }

    /// Whether it is for the same thing as `debit`, in another analyst's name.
    fn rivals(&self, debit: &Debit) -> bool {
        self.id == debit.id && self.analyst != debit.analyst
    }
}

/// Those of `debits` that the site has yet to agree to.
fn unpaid<'a>(ledger: &[Entry], debits: &'a [Debit]) -> Vec<&'a Debit> {
    let is_paid = |debit: &Debit| {
        ledger
            .iter()
            .any(|entry| entry.id == debit.id && !entry.inherited)
    };
    debits.iter().filter(|debit| !is_paid(debit)).collect()
}

/// The analyst who pays for it. A debit that was taken over keeps the one that it came with.
fn payer<'a>(ledger: &'a [Entry], debit: &'a Debit) -> Option<&'a Asker> {
    let entry = ledger.iter().find(|entry| entry.id == debit.id);
    entry
        .map_or(&debit.analyst, |entry| &entry.analyst)
        .as_ref()
}

/// A debit that was taken over is not charged again. With a stolen key of this site, a peer could have made it cheap.
fn check_same_costs(ledger: &[Entry], unpaid: &[&Debit]) -> Result<()> {
    let price = |cost: &Cost| Cost {
        accounting: None,
        ..cost.clone()
    };
    let differs = |debit: &&Debit| {
        let entry = ledger.iter().find(|entry| entry.id == debit.id);
        entry.is_some_and(|entry| price(&entry.cost) != price(&debit.cost))
    };
    require!(
        !unpaid.iter().any(differs),
        CorruptState,
        "a debit that this site took over has another cost than what it is for"
    );
    Ok(())
}

/// One for each id that the ledger lacks.
fn new_claims(ledger: &[Entry], claims: impl Iterator<Item = Claim>) -> Vec<Claim> {
    let mut by_id = BTreeMap::from_iter(claims.map(|claim| (claim.id, claim)));
    for entry in ledger {
        by_id.remove(&entry.id);
    }
    by_id.into_values().collect()
}

impl Home {
    pub fn spent(&self) -> Result<Spent> {
        let privacy = self.adopted()?.and_then(|charter| charter.privacy);
        let charges = self.charges(&self.ledger()?)?;
        Ok(Balance::new(&privacy.unwrap_or_default(), &charges).spent())
    }

    /// Holds budget for a session. `charter` is the session's.
    pub fn reserve(
        &self,
        command: &str,
        session: &str,
        debits: &[Debit],
        charter: &Charter,
    ) -> Result<()> {
        self.database.atomically(|| {
            if charter.auditable {
                self.check_room_for_evidence()?;
            }
            self.drop_lapsed_reservations()?;
            let unpaid = self.affordable(debits, Vec::new(), charter)?;
            let reserved = self.reservations()?;
            // Otherwise two analysts who race for one study could each be charged for it at a different site.
            require!(
                !reserved
                    .iter()
                    .any(|claim| unpaid.iter().any(|debit| claim.rivals(debit))),
                Busy,
                "another analyst has reserved the same study or linkage, for up to ten minutes"
            );
            require!(
                reserved.is_empty() || self.affordable(debits, reserved, charter).is_ok(),
                Busy,
                "other sessions have reserved the rest of the budget, for up to ten minutes"
            );
            let holder = self.file_name(command, session);
            for debit in unpaid {
                self.add_reservation(debit, &holder)?;
            }
            Ok(())
        })
    }

    /// It holds nothing, so a later debit may still be refused.
    pub(super) fn check_affordable(&self, debits: &[Debit], charter: &Charter) -> Result<()> {
        self.affordable(debits, Vec::new(), charter).map(drop)
    }

    pub fn debit(&self, session: &str, debits: &[Debit], charter: &Charter) -> Result<()> {
        self.database.atomically(|| {
            for debit in self.affordable(debits, Vec::new(), charter)? {
                self.enter(debit, session, None)?;
            }
            self.seal_ledger()
        })
    }

    /// Takes over the debits that this site signed and has lost, whatever the budget: they may have been spent. What
    /// the session reserved without knowing of them is given up.
    pub fn inherit(
        &self,
        command: &str,
        session: &str,
        peer: &str,
        debits: &[Debit],
    ) -> Result<()> {
        self.database.atomically(|| {
            self.database.execute(
                "DELETE FROM reservations WHERE session = ?",
                [self.file_name(command, session)],
            )?;
            self.enter_lost(debits, session, peer)
        })
    }

    /// The unpaid ones of `debits`, if the budget covers them and `reserved`. A session keeps its `charter`, but a
    /// total or an allowance that the custodian has since lowered binds it too.
    fn affordable<'a>(
        &self,
        debits: &'a [Debit],
        reserved: Vec<Claim>,
        charter: &Charter,
    ) -> Result<Vec<&'a Debit>> {
        let ledger = self.ledger()?;
        charter.privacy()?;
        let adopted = self.adopted_other_than(&charter.digest())?;
        let unpaid = unpaid(&ledger, debits);
        if unpaid.is_empty() {
            return Ok(unpaid);
        }
        check_same_costs(&ledger, &unpaid)?;
        let claims = unpaid.iter().copied().map(Claim::of).chain(reserved);
        let claims = new_claims(&ledger, claims);
        let costs = Vec::from_iter(claims.iter().map(|claim| claim.cost.clone()));
        let expenses = Vec::from_iter(claims.iter().map(|it| (&it.cost, it.analyst.as_ref())));
        let payers = Vec::from_iter(unpaid.iter().filter_map(|debit| payer(&ledger, debit)));
        self.check_room(ledger.len() + costs.len())?;
        let charges = self.charges(&ledger)?;
        for binding in adopted.iter().chain([charter]) {
            self.check_shares_of_room(binding, &payers, &claims)?;
            self.check_allowances(binding, &payers, &ledger, &expenses)?;
            self.check_totals(
                &binding.privacy.clone().unwrap_or_default(),
                &charges,
                &costs,
            )?;
        }
        Ok(unpaid)
    }

    fn check_room(&self, debits: usize) -> Result<()> {
        let query = "SELECT coalesce(sum(octet_length(purpose)), 0) FROM debits";
        let purpose_bytes: i64 = self.database.value(query, [])?;
        require!(
            debits <= MAX_DEBITS && purpose_bytes < MAX_PURPOSE_BYTES,
            BudgetExhausted,
            "a ledger holds at most {MAX_DEBITS} debits and {MAX_PURPOSE_BYTES} bytes of studies"
        );
        Ok(())
    }

    /// So that an analyst with an allowance can't fill the ledger with tiny studies, and stop the others.
    fn check_shares_of_room(
        &self,
        charter: &Charter,
        payers: &[&Asker],
        claims: &[Claim],
    ) -> Result<()> {
        let query = "SELECT count(*), coalesce(sum(octet_length(purpose)), 0) FROM debits JOIN payers USING (id)
                     WHERE analyst ->> 'name' = ? OR analyst ->> 'key' = ?";
        let shares = charter.analysts.len() as i64;
        for (analyst, allowance) in Asker::all(charter) {
            if allowance.is_none() || !payers.iter().any(|payer| payer.is(&analyst)) {
                continue;
            }
            let names = (&analyst.name, analyst.key.to_string());
            let (debits, bytes): (i64, i64) =
                self.database.one(query, names, |row| row.try_into())?;
            let is_theirs =
                |claim: &&Claim| claim.analyst.as_ref().is_some_and(|it| it.is(&analyst));
            let claimed = claims.iter().filter(is_theirs).count() as i64;
            require!(
                debits + claimed <= MAX_DEBITS as i64 / shares
                    && bytes < MAX_PURPOSE_BYTES / shares,
                BudgetExhausted,
                "at {:?} the analyst {:?} has filled their share of the ledger, with {debits} debits and {bytes} bytes of studies",
                self.identity.name,
                analyst.name
            );
        }
        Ok(())
    }

    fn check_totals(&self, privacy: &Privacy, ledger: &[Charge], costs: &[Cost]) -> Result<()> {
        let balance = Balance::new(privacy, ledger);
        require!(
            balance.after(costs).fits(),
            BudgetExhausted,
            "{:?} {}",
            self.identity.name,
            balance.shortfall(costs)
        );
        Ok(())
    }

    fn reservations(&self) -> Result<Vec<Claim>> {
        self.database
            .rows("SELECT id, cost, analyst FROM reservations", [], |row| {
                Ok(Claim {
                    id: row.get("id")?,
                    cost: json(row, "cost")?,
                    analyst: json(row, "analyst")?,
                })
            })
    }

    /// It expires with the first reservation of the same debit, so a retry doesn't prolong it.
    fn add_reservation(&self, debit: &Debit, holder: &str) -> Result<()> {
        let expires = now() + RESERVATION_SECONDS;
        self.database.execute(
            "INSERT INTO reservations SELECT ?1, ?2, ?3, coalesce(min(expires), ?4), ?5 FROM reservations WHERE id = ?1",
            (debit.id, canonical(&debit.cost), holder, expires, canonical(&debit.analyst)),
        )?;
        Ok(())
    }

    /// A reservation lapses with its time, its debit or its session. One that would last longer than any can was made
    /// while the clock was ahead.
    fn drop_lapsed_reservations(&self) -> Result<()> {
        self.database.execute(
            "DELETE FROM reservations WHERE expires <= ?1 OR expires > ?1 + ?2 OR id IN (SELECT id FROM debits)
             OR session NOT IN (SELECT file FROM sessions WHERE open)",
            [now(), RESERVATION_SECONDS],
        )?;
        Ok(())
    }
}
