//! What a client keeps of a training: the rounds that it has joined, and what its last updates left over.

use serde_json::json;
use weft_stats::charter::Charter;
use weft_stats::key::Digest;
use weft_stats::syntax::to_base64;

use super::debit::Debit;
use super::handle::Home;
use crate::error::{Result, require};
use crate::system::clock::now;

impl Home {
    /// When it first joined the round, or else the time now. It joins at most `most` rounds, and only within its budget.
    pub fn may_join(
        &self,
        debit: &Debit,
        round: usize,
        most: usize,
        charter: &Charter,
    ) -> Result<i64> {
        let query = "SELECT time FROM joined_rounds WHERE training = ? AND round = ?";
        if let Some(since) = self
            .database
            .optional(query, (debit.id, round as i64), |row| row.get(0))?
        {
            return Ok(since);
        }
        let query = "SELECT count(*) FROM joined_rounds WHERE training = ?";
        require!(
            self.database.value::<i64>(query, [debit.id])? < most as i64,
            NotAllowed,
            "{:?} has joined the {most} rounds that `rounds_per_client` allows",
            self.identity.name
        );
        self.check_affordable(std::slice::from_ref(debit), charter)?;
        Ok(now())
    }

    /// It pays for the training unless it has. Returns when it first joined the round, which is `since` if it is new.
    pub fn join_round(
        &self,
        debit: Debit,
        round: usize,
        most: usize,
        since: i64,
        charter: &Charter,
    ) -> Result<i64> {
        let id = debit.id;
        self.database.atomically(|| {
            let since = since.min(self.may_join(&debit, round, most, charter)?);
            let insert = "INSERT OR IGNORE INTO joined_rounds VALUES (?, ?, ?)";
            if self.database.execute(insert, (id, round as i64, since))? > 0 {
                self.debit("contribute", &[debit], charter)?;
                self.record(
                    "contribution",
                    json!({"id": to_base64(&id), "round": round}),
                )?;
            }
            Ok(since)
        })
    }

    /// That of the last round before this one.
    pub fn residual(&self, training: &Digest, round: usize) -> Result<Option<Vec<u8>>> {
        let query = "SELECT unseal(data) FROM residuals WHERE training = ? AND round < ? ORDER BY round DESC LIMIT 1";
        self.database
            .optional(query, (training, round as i64), |row| row.get(0))
    }

    /// It keeps the one that this round started from too, in case the round is asked for again.
    pub fn keep_residual(&self, training: &Digest, round: usize, residual: &[u8]) -> Result<()> {
        let round = round as i64;
        self.database.atomically(|| {
            self.database.execute(
                "DELETE FROM residuals WHERE training = ?1
                 AND round IS NOT (SELECT max(round) FROM residuals WHERE training = ?1 AND round < ?2)",
                (training, round),
            )?;
            let insert = "INSERT INTO residuals VALUES (?, ?, seal(?))";
            self.database.execute(insert, (training, round, residual)).map(drop)
        })
    }

    pub fn erase_residuals(&self, training: &Digest) -> Result<()> {
        let delete = "DELETE FROM residuals WHERE training = ?";
        self.database.execute(delete, [training]).map(drop)
    }
}
