//! What a site keeps of a training: the last round that it has answered, and how often each client was in one.
//!
//! A site answers each round for one list of uploads. A backup forgets that, so a restored site takes no upload for a
//! round that its client had joined by then.

use std::collections::BTreeSet;

use serde_json::json;
use weft_protocols::random::{Seed, hash};
use weft_stats::key::Digest;
use weft_stats::syntax::to_base64;

use super::handle::Home;
use crate::error::{Result, require};
use crate::system::clock::now;
use crate::system::random::fresh;

/// How far a client's clock may be ahead of a site's.
const SKEW_SECONDS: i64 = 60;

/// Which uploads for a round this site can take.
pub struct Remembered {
    /// The times at which the round may have been first joined, for the site to be sure that it has not answered it.
    pub after: i64,
    pub until: i64,
    /// The clients that have been in all the other rounds that they may be in.
    pub used_up: BTreeSet<String>,
}

/// The uploads in a round's sum.
pub struct Accepted<'a> {
    pub round: usize,
    pub list: Digest,
    pub clients: Vec<&'a str>,
    /// The most rounds that one client may be in.
    pub most: usize,
}

struct Answered {
    round: i64,
    list: Digest,
    secret: Seed,
}

impl Home {
    /// An upload that was taken before a restore has a time of at most `after`, whatever the client's clock said.
    ///
    /// A `request` that is repeated is judged by the time when it was first made, so that it gets the same list.
    pub fn remembered(
        &self,
        training: &Digest,
        round: usize,
        request: &Digest,
        most: usize,
    ) -> Result<Remembered> {
        self.database.execute(
            "INSERT INTO asked_rounds VALUES (?1, ?2, ?3)
             ON CONFLICT DO UPDATE SET request = ?2, time = ?3 WHERE request != ?2 OR time > ?3",
            (training, request, now()),
        )?;
        let query = "SELECT time FROM asked_rounds WHERE training = ?";
        let asked: i64 = self.database.value(query, [training])?;
        let query =
            "SELECT max(time) FROM log WHERE free_for IS NULL AND entry ->> 'event' = 'restore'";
        let restored: Option<i64> = self.database.value(query, [])?;
        Ok(Remembered {
            after: restored.map_or(i64::MIN, |time| time.saturating_add(SKEW_SECONDS)),
            until: asked.saturating_add(SKEW_SECONDS),
            used_up: self.used_up(training, round, most)?,
        })
    }

    fn used_up(&self, training: &Digest, round: usize, most: usize) -> Result<BTreeSet<String>> {
        let query =
            "SELECT client FROM counted_rounds WHERE training = ? AND rounds - (last = ?) >= ?";
        let clients = self
            .database
            .values(query, (training, round as i64, most as i64))?;
        Ok(clients.into_iter().collect())
    }

    /// Returns the secret of the round's noise, which is the same if the last round is asked for again with the same
    /// list. The next round erases it.
    pub fn answer_round(&self, training: &Digest, accepted: &Accepted) -> Result<Seed> {
        let Accepted { list, clients, .. } = accepted;
        let round = accepted.round as i64;
        self.database.atomically(|| {
            if let Some(last) = self.last_answered(training)?.filter(|last| last.round >= round) {
                require!(
                    last.round == round && last.list == *list,
                    NotAllowed,
                    "{:?} has answered round {} of this training, and answers no earlier one, nor that one for other uploads",
                    self.identity.name,
                    last.round
                );
                return Ok(last.secret);
            }
            self.count_clients(training, accepted)?;
            let secret = fresh()?;
            self.database.execute(
                "INSERT OR REPLACE INTO answered_rounds VALUES (?, ?, ?, seal(?))",
                (training, round, list, secret),
            )?;
            let details = json!({"id": to_base64(training), "round": round, "list": to_base64(list), "clients": clients.len()});
            self.record("round", details)?;
            Ok(secret)
        })
    }

    fn count_clients(&self, training: &Digest, accepted: &Accepted) -> Result<()> {
        // Sessions for several rounds may have been open at once, and each have seen room for one more.
        let used_up = self.used_up(training, accepted.round, accepted.most)?;
        for client in &accepted.clients {
            require!(
                !used_up.contains(*client),
                NotAllowed,
                "{client:?} has since been in the last round that `rounds_per_client` allows"
            );
            self.database.execute(
                "INSERT INTO counted_rounds VALUES (?1, ?2, 1, ?3) ON CONFLICT DO UPDATE SET rounds = rounds + 1, last = ?3",
                (training, client, accepted.round as i64),
            )?;
        }
        Ok(())
    }

    /// The text of a training's ρ, which `search` is asked for only once.
    pub fn calibration(
        &self,
        training: &Digest,
        search: impl FnOnce() -> String,
    ) -> Result<String> {
        let checksum = |rho: &str| hash::<32>("weft calibration", &[training, rho.as_bytes()]);
        let query = "SELECT rho, checksum FROM calibrations WHERE training = ?";
        let read = |row: &rusqlite::Row| Ok((row.get::<_, String>(0)?, row.get::<_, Digest>(1)?));
        if let Some((rho, stored)) = self.database.optional(query, [training], read)?
            && stored == checksum(&rho)
        {
            return Ok(rho);
        }
        let rho = search();
        let insert = "INSERT OR REPLACE INTO calibrations VALUES (?, ?, ?)";
        self.database
            .execute(insert, (training, &rho, checksum(&rho)))?;
        Ok(rho)
    }

    fn last_answered(&self, training: &Digest) -> Result<Option<Answered>> {
        let query =
            "SELECT round, list, unseal(secret) AS secret FROM answered_rounds WHERE training = ?";
        self.database.optional(query, [training], |row| {
            Ok(Answered {
                round: row.get("round")?,
                list: row.get("list")?,
                secret: row.get("secret")?,
            })
        })
    }

    /// The last that this home joined or answered.
    pub fn last_round(&self, training: &Digest) -> Result<Option<i64>> {
        self.database.value(
            "SELECT max(round) FROM (SELECT round FROM joined_rounds WHERE training = ?1
                                     UNION ALL SELECT round FROM answered_rounds WHERE training = ?1)",
            [training],
        )
    }
}
