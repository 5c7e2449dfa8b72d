//! Every debit that the site has signed. Nothing is refunded, and nothing is entered twice.
//!
//! A seal keyed from the site's seed covers all debits, so a ledger that has lost or changed a row is never used.

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::Row;
use serde::Serialize;
use serde_json::json;
use weft_privacy::accounting::{Accounting, Charge, Cost};
use weft_stats::charter::Pin;
use weft_stats::key::{Digest, PublicKey};
use weft_stats::lineage::Lineage;
use weft_stats::syntax::{canonical, from_base64, to_base64};

use super::asker::Asker;
use super::database::json;
use super::debit::Debit;
use super::handle::Home;
use super::identity::Identity;
use crate::error::{Result, require};
use crate::system::clock::now;

const DAMAGED: &str = "the ledger is damaged; restore the home from a backup";

/// A debit without its purpose, which may be long.
#[derive(Serialize)]
pub struct Entry {
    pub id: Digest,
    pub cost: Cost,
    pub signatures: BTreeMap<PublicKey, String>,
    /// Left out if there is none, since the seals of earlier versions don't have it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) analyst: Option<Asker>,
    /// Taken over from a peer, and not yet found to fit this site's own budget.
    pub(super) inherited: bool,
}

/// A query for [`read_debit`].
pub(super) const DEBITS: &str =
    "SELECT id, cost, purpose, coalesce(analyst, 'null') AS analyst, signatures, time
                                 FROM debits LEFT JOIN payers USING (id)";

pub(super) fn read_debit(row: &Row) -> rusqlite::Result<Debit> {
    Ok(Debit {
        id: row.get("id")?,
        cost: json(row, "cost")?,
        purpose: row.get("purpose")?,
        analyst: json(row, "analyst")?,
        signatures: json(row, "signatures")?,
    })
}

fn seal_of(identity: &Identity, entries: &[Entry]) -> Digest {
    let digest = blake3::hash(canonical(&entries).as_bytes());
    identity.derive("weft ledger seal", digest.as_bytes())
}

impl Home {
    /// Oldest first.
    pub fn ledger(&self) -> Result<Vec<Entry>> {
        self.database.consistently(|| {
            let entries = self.unchecked_entries()?;
            let stored: Digest = self.database.state("ledger_seal")?;
            require!(
                seal_of(&self.identity, &entries) == stored,
                CorruptState,
                "{DAMAGED}"
            );
            Ok(entries)
        })
    }

    /// The costs of the ledger's `entries`, each with its accounting. For a debit of version 0.1.0 only the log has that,
    /// and one that it doesn't show counts by plain sums. What costs nothing belongs to no period.
    pub(super) fn charges(&self, entries: &[Entry]) -> Result<Vec<Charge>> {
        let costly = || entries.iter().filter(|it| it.cost != Cost::default());
        let under_renyi = match costly().all(|it| it.cost.accounting.is_some()) {
            true => BTreeSet::new(),
            false => self.entered_under_renyi()?,
        };
        let logged = |entry: &Entry| match under_renyi.contains(&to_base64(&entry.id)) {
            true => Accounting::Renyi,
            false => Accounting::Basic,
        };
        let charge = |entry: &Entry| Charge {
            cost: entry.cost.clone(),
            accounting: entry.cost.accounting.unwrap_or_else(|| logged(entry)),
        };
        Ok(costly().map(charge).collect())
    }

    /// The debits' ids, as the log writes them.
    fn entered_under_renyi(&self) -> Result<BTreeSet<String>> {
        let query = "SELECT entry ->> 'id' AS debit, entry ->> '$.privacy.accounting' IS 'renyi' AS is_renyi
                     FROM log WHERE free_for IS NULL AND json_valid(entry)
                     AND (entry ->> 'event' = 'adopt' OR entry ->> 'cost' IS NOT NULL) ORDER BY seq";
        let adoptions_and_debits: Vec<(Option<String>, bool)> =
            self.database.rows(query, [], |row| {
                Ok((row.get("debit")?, row.get("is_renyi")?))
            })?;
        let mut is_in_force = false;
        let mut ids = BTreeSet::new();
        for (debit, adopts_renyi) in adoptions_and_debits {
            match debit {
                None => is_in_force = adopts_renyi,
                Some(id) => ids.extend(is_in_force.then_some(id)),
            }
        }
        Ok(ids)
    }

    fn unchecked_entries(&self) -> Result<Vec<Entry>> {
        let query = "SELECT id, cost, signatures, coalesce(analyst, 'null') AS analyst, inherited
                     FROM debits LEFT JOIN payers USING (id) ORDER BY debits.rowid";
        self.database.rows(query, [], |row| {
            Ok(Entry {
                id: row.get("id")?,
                cost: json(row, "cost")?,
                signatures: json(row, "signatures")?,
                analyst: json(row, "analyst")?,
                inherited: row.get("inherited")?,
            })
        })
    }

    /// Only for a new ledger, or after [`Home::ledger`] has passed in this transaction: it would seal damage in.
    pub(super) fn seal_ledger(&self) -> Result<()> {
        self.seal_ledger_as(&self.identity, &self.unchecked_entries()?)
    }

    pub(super) fn seal_ledger_as(&self, identity: &Identity, entries: &[Entry]) -> Result<()> {
        let seal = seal_of(identity, entries);
        self.database
            .execute("UPDATE state SET ledger_seal = ?", [seal])?;
        Ok(())
    }

    /// With its time.
    pub fn debit_of(&self, id: &Digest) -> Result<(Debit, String)> {
        let read = |row: &Row| Ok((read_debit(row)?, row.get("time")?));
        let (debit, time) = self
            .database
            .one(&format!("{DEBITS} WHERE id = ?"), [id], read)?;
        require!(debit.is_signed(), CorruptState, "{DAMAGED}");
        Ok((debit, self.database.timestamp(time)?))
    }

    /// Enters those of a peer's debits that this site signed and has lost.
    pub(super) fn enter_lost(&self, debits: &[Debit], session: &str, peer: &str) -> Result<()> {
        let known: BTreeSet<Digest> = self.ledger()?.iter().map(|entry| entry.id).collect();
        for debit in debits.iter().filter(|debit| !known.contains(&debit.id)) {
            require!(
                debit.signatures.contains_key(&self.identity.first_key())
                    && debit.is_signed()
                    && !debit.is_refund(),
                CorruptState,
                "{peer:?} sent a debit that this site never signed"
            );
            self.enter(debit, session, Some(peer))?;
            self.count_forgotten_attempt(&debit.id)?;
        }
        self.seal_ledger()
    }

    /// Enters a debit, or only notes whether it is inherited if it is there. The caller then seals the ledger.
    pub(super) fn enter(&self, debit: &Debit, session: &str, from: Option<&str>) -> Result<()> {
        let is_inherited = from.is_some();
        let updated = self.database.execute(
            "UPDATE debits SET inherited = ? WHERE id = ?",
            (is_inherited, debit.id),
        )?;
        if updated > 0 {
            return Ok(());
        }
        let cost = canonical(&debit.cost);
        let signatures = canonical(&debit.signatures);
        self.database.execute(
            "INSERT INTO debits VALUES (?, ?, ?, ?, ?, ?)",
            (
                debit.id,
                cost,
                signatures,
                is_inherited,
                now(),
                &debit.purpose,
            ),
        )?;
        if let Some(analyst) = &debit.analyst {
            self.database.execute(
                "INSERT INTO payers VALUES (?, ?)",
                (debit.id, canonical(analyst)),
            )?;
        }
        let (kind, subject) = debit.subject();
        let mut details = json!({
            "id": to_base64(&debit.id),
            "cost": debit.cost,
            kind: subject,
            "session": session,
            "analyst": debit.analyst_name(),
            "from": from,
        });
        if debit.is_linkage() {
            details["sites"] = json!(self.signers(debit)?);
        }
        self.record(kind, details)
    }

    /// Their names in the adopted charter, sorted. One that it no longer pins goes by its key.
    fn signers(&self, debit: &Debit) -> Result<BTreeSet<String>> {
        let sites = self.charter()?.sites;
        let name = |(first, signature): (&PublicKey, &String)| {
            let signer = Lineage::of_signature(first, &from_base64(signature).unwrap_or_default());
            let is_pinned = |pin: &Pin| signer.iter().any(|it| it.since(&pin.key).is_some());
            let site = sites.iter().find(|(_, pin)| is_pinned(pin));
            site.map_or_else(|| first.to_string(), |(name, _)| name.clone())
        };
        Ok(debit.signatures.iter().map(name).collect())
    }
}
