//! The lifetime budget. Sites reserve first and debit once all have reserved, so that none pays for a release that
//! another must refuse. Nothing is refunded, and nothing is debited twice.

use num_rational::BigRational;
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};
use serde::Serialize;

use super::sessions::file_name;
use super::{Home, now};
use crate::charter::Privacy;
use crate::decimal::Decimal;
use crate::error::{Result, require};
use crate::identity::Digest;

/// An abandoned session holds budget this long. A debit checks the budget again, so a short time is safe.
const RESERVATION_SECONDS: i64 = 600;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Cost {
    pub epsilon: Decimal,
    pub delta: Decimal,
}

pub struct Debit {
    pub id: Digest,
    pub cost: Cost,
    pub purpose: String,
}

impl Debit {
    pub fn for_linkage(id: Digest, privacy: &Privacy) -> Debit {
        Debit {
            id,
            cost: Cost { epsilon: privacy.link_epsilon.clone(), delta: privacy.delta.clone() },
            purpose: "linkage".into(),
        }
    }
}

impl Cost {
    fn plus(&self, other: &Cost) -> Cost {
        let sum = |a: &Decimal, b: &Decimal| -> BigRational { a.exact() + b.exact() };
        Cost {
            epsilon: Decimal::from_exact(sum(&self.epsilon, &other.epsilon)),
            delta: Decimal::from_exact(sum(&self.delta, &other.delta)),
        }
    }

    fn fits(&self, limit: &Cost) -> bool {
        self.epsilon <= limit.epsilon && self.delta <= limit.delta
    }
}

impl FromSql for Decimal {
    fn column_result(value: ValueRef) -> FromSqlResult<Decimal> {
        value.as_str()?.parse().map_err(|_| FromSqlError::InvalidType)
    }
}

impl Home {
    fn total(&self, query: &str) -> Result<Cost> {
        let mut statement = self.database.prepare(query)?;
        let mut costs = statement.query_map([], |row| Ok(Cost { epsilon: row.get(0)?, delta: row.get(1)? }))?;
        costs.try_fold(Cost::default(), |total, cost| Ok(total.plus(&cost?)))
    }

    pub fn spent(&self) -> Result<Cost> {
        self.total("SELECT epsilon, delta FROM debits")
    }

    /// Each debit's time, cost and purpose, oldest first.
    pub fn debits(&self) -> Result<Vec<(String, Cost, String)>> {
        let mut statement = self.database.prepare(
            "SELECT strftime('%FT%TZ', time, 'unixepoch'), epsilon, delta, purpose FROM debits ORDER BY rowid",
        )?;
        let rows = statement
            .query_map([], |row| Ok((row.get(0)?, Cost { epsilon: row.get(1)?, delta: row.get(2)? }, row.get(3)?)))?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    /// A session keeps its charter, but a total that the custodian has since lowered binds it too.
    fn limit(&self, session: &Privacy) -> Result<Cost> {
        let adopted = self.charter()?.privacy.map(|privacy| (privacy.total_epsilon, privacy.total_delta));
        let (epsilon, delta) = adopted.unwrap_or_default();
        Ok(Cost { epsilon: epsilon.min(session.total_epsilon.clone()), delta: delta.min(session.total_delta.clone()) })
    }

    /// Those not yet paid for, if the budget covers them.
    fn affordable<'a>(&self, debits: &'a [Debit], limit: &Cost) -> Result<Vec<&'a Debit>> {
        let mut unpaid = Vec::new();
        for debit in debits {
            if !self.database.prepare("SELECT 1 FROM debits WHERE id = ?")?.exists([debit.id])? {
                unpaid.push(debit);
            }
        }
        let (spent, cost) = (self.spent()?, unpaid.iter().fold(Cost::default(), |cost, debit| cost.plus(&debit.cost)));
        require!(
            unpaid.is_empty() || spent.plus(&cost).fits(limit),
            BudgetExhausted,
            "this costs epsilon {} and delta {}; {:?} has spent {} of {} and {} of {}",
            cost.epsilon,
            cost.delta,
            self.identity.name,
            spent.epsilon,
            limit.epsilon,
            spent.delta,
            limit.delta
        );
        Ok(unpaid)
    }

    /// A reservation lapses with its session, and a retry doesn't prolong it.
    pub fn reserve(&self, command: &str, session: &str, debits: &[Debit], privacy: &Privacy) -> Result<()> {
        self.atomically(|| {
            self.database.execute(
                "DELETE FROM reservations WHERE expires <= ? OR id IN (SELECT id FROM debits)
                 OR session NOT IN (SELECT file FROM sessions WHERE open)",
                [now()],
            )?;
            let limit = self.limit(privacy)?;
            let unpaid = self.affordable(debits, &limit)?;
            for Debit { id, cost, .. } in &unpaid {
                let row = (
                    id,
                    cost.epsilon.to_string(),
                    cost.delta.to_string(),
                    file_name(command, session),
                    now() + RESERVATION_SECONDS,
                );
                self.database.execute(
                    "INSERT INTO reservations SELECT ?1, ?2, ?3, ?4, coalesce(min(expires), ?5)
                     FROM reservations WHERE id = ?1",
                    row,
                )?;
            }
            let promised = self.spent()?.plus(&self.total("SELECT epsilon, delta FROM reservations GROUP BY id")?);
            require!(
                unpaid.is_empty() || promised.fits(&limit),
                Busy,
                "other sessions have reserved the rest of the budget, for up to ten minutes"
            );
            Ok(())
        })
    }

    pub fn debit(&self, debits: &[Debit], privacy: &Privacy) -> Result<()> {
        self.atomically(|| {
            for Debit { id, cost, purpose } in self.affordable(debits, &self.limit(privacy)?)? {
                let row = (id, cost.epsilon.to_string(), cost.delta.to_string(), purpose, now());
                self.database.execute("INSERT INTO debits VALUES (?, ?, ?, ?, ?)", row)?;
            }
            Ok(())
        })
    }
}
