//! What an anchor holds: one line of JSON, signed by the site. It has no secret, and nothing of the site's data.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use weft_protocols::random::hash;
use weft_stats::key::{Digest, PublicKey};
use weft_stats::syntax::{canonical, from_base64};

use crate::error::{Result, error, require};
use crate::home::database::Database;
use crate::home::debit::Debit;
use crate::home::identity::Identity;
use crate::home::ledger::{DEBITS, read_debit};

const FORMAT: u64 = 1;

#[derive(Serialize, Deserialize)]
pub struct Record {
    /// One more than that of the record before.
    pub version: u64,
    /// Of the last change.
    pub token: Digest,
    /// The home has given this anchor up.
    pub is_retired: bool,
    pub debits: Vec<Debit>,
    /// A training, a round that this client joined, and when.
    joined: Vec<(Digest, i64, i64)>,
    /// A training, and the last round that this site answered.
    answered: Vec<(Digest, i64)>,
    /// A training, a client, its number of rounds, and its last.
    counted: Vec<(Digest, String, i64, i64)>,
}

#[derive(Deserialize)]
struct Signed<'a> {
    format: u64,
    #[serde(borrow)]
    content: &'a RawValue,
    signature: String,
}

fn digest(content: &str) -> Digest {
    hash("weft anchor record", &[content.as_bytes()])
}

fn last_token(database: &Database) -> Result<Digest> {
    database.value("SELECT token FROM changes ORDER BY rowid DESC LIMIT 1", [])
}

impl Record {
    /// Of the home as it is now.
    pub fn of(database: &Database, version: u64) -> Result<Record> {
        let debits = database.rows(&format!("{DEBITS} ORDER BY debits.rowid"), [], read_debit)?;
        let joined = "SELECT training, round, time FROM joined_rounds";
        let answered = "SELECT training, round FROM answered_rounds";
        let counted = "SELECT training, client, rounds, last FROM counted_rounds";
        Ok(Record {
            version,
            token: last_token(database)?,
            is_retired: false,
            debits,
            joined: database.rows(joined, [], |row| row.try_into())?,
            answered: database.rows(answered, [], |row| row.try_into())?,
            counted: database.rows(counted, [], |row| row.try_into())?,
        })
    }

    pub fn line(&self, site: &Identity) -> String {
        let content = canonical(self);
        let signature = site.sign_as(&site.first_key(), &digest(&content));
        format!("{{\"format\":{FORMAT},\"content\":{content},\"signature\":\"{signature}\"}}\n")
    }

    pub fn parse(line: &[u8], key: &PublicKey) -> Result<Record> {
        let unreadable = |_| {
            error!(
                CorruptState,
                "the anchor's record is damaged, or is not one"
            )
        };
        let signed: Signed = serde_json::from_slice(line).map_err(unreadable)?;
        require!(
            signed.format == FORMAT,
            CorruptState,
            "the anchor's record has format {}, and this weft reads format {FORMAT}",
            signed.format
        );
        let content = signed.content.get();
        let signature = from_base64(&signed.signature).unwrap_or_default();
        require!(
            key.vouches_for(&digest(content), &signature),
            CorruptState,
            "the anchor's record was changed, or is another site's"
        );
        serde_json::from_str(content).map_err(unreadable)
    }

    pub fn check_is_not_retired(&self) -> Result<()> {
        require!(
            !self.is_retired,
            CorruptState,
            "this anchor was given up, so the home has been rolled back; its custodian names the later one with \
             `weft anchor --set`, or if there is none runs `weft anchor --remove --lost`"
        );
        Ok(())
    }

    /// Whether the home has been in this record's state, and has lost no debit since.
    pub fn is_known_to(&self, database: &Database) -> Result<bool> {
        for debit in &self.debits {
            if !database.exists("SELECT 1 FROM debits WHERE id = ?", [debit.id])? {
                return Ok(false);
            }
        }
        database.exists("SELECT 1 FROM changes WHERE token = ?", [self.token])
    }

    pub fn is_last_of(&self, database: &Database) -> Result<bool> {
        Ok(self.token == last_token(database)?)
    }

    /// Adds them to the home's own.
    pub fn enter_rounds(&self, database: &Database) -> Result<()> {
        for &joined in &self.joined {
            database.execute(
                "INSERT OR IGNORE INTO joined_rounds VALUES (?, ?, ?)",
                joined,
            )?;
        }
        // The secret of that round's noise is lost. No list has a digest of zeros, so the round is never answered again.
        for &answered in &self.answered {
            database.execute(
                "INSERT INTO answered_rounds VALUES (?1, ?2, zeroblob(32), seal(randomblob(32)))
                 ON CONFLICT DO UPDATE SET round = ?2, list = excluded.list, secret = excluded.secret WHERE round <= ?2",
                answered,
            )?;
        }
        for (training, client, rounds, last) in &self.counted {
            database.execute(
                "INSERT INTO counted_rounds VALUES (?1, ?2, ?3, ?4)
                 ON CONFLICT DO UPDATE SET rounds = max(rounds, ?3), last = max(last, ?4)",
                (training, client, rounds, last),
            )?;
        }
        Ok(())
    }
}
