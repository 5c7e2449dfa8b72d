//! The vectors that programs keep under a name.
//!
//! A name belongs to the program that first kept it, and only another run of that program replaces it. So when a
//! session ends at one site alone, all that it read is still there, and running it again mends what it wrote.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::json;
use weft_protocols::random::hash;
use weft_stats::key::Digest;
use weft_stats::syntax::{canonical, to_base64};

use super::handle::Home;
use super::kept_vector::{Description, KeptVector};
use super::parts::PIECE_BYTES;
use crate::error::{Error, Result, error, require};
use crate::system::clock::now;

pub const MAX_KEPT_VECTORS: usize = 4096;
/// A session may write all of it in one transaction, for which the home's other commands wait.
pub const MAX_KEPT_BYTES: usize = 1 << 31;

/// A name that a session found free for it at turn 0.
#[derive(Serialize, Deserialize)]
pub struct Claim {
    description: Description,
    /// The earlier run of the same program that had the name then.
    replaces: Option<Digest>,
    /// The log's length then.
    since: i64,
}

/// A row of `kept`, as yet unchecked.
struct Row {
    description: String,
    run: Digest,
    digest: Digest,
    checksum: Digest,
    time: i64,
}

fn checksum(name: &str, description: &str, run: &Digest, digest: &Digest) -> Digest {
    let parts: [&[u8]; 4] = [name.as_bytes(), description.as_bytes(), run, digest];
    hash("weft kept vector", &parts)
}

fn damaged(name: &str) -> Error {
    error!(
        CorruptState,
        "the kept vector {name:?} is damaged; forget it, and run the program that made it again"
    )
}

impl Home {
    /// Oldest first.
    pub fn kept_vectors(&self) -> Result<Vec<KeptVector>> {
        self.database.consistently(|| {
            let names = self.kept_names()?;
            names.iter().map(|name| self.kept_vector(name)).collect()
        })
    }

    pub fn kept_names(&self) -> Result<Vec<String>> {
        let query = "SELECT name FROM kept ORDER BY rowid";
        self.database.values(query, [])
    }

    pub fn kept_vector(&self, name: &str) -> Result<KeptVector> {
        self.find_kept(name)?.ok_or_else(|| {
            error!(
                NoData,
                "this site keeps no vector {name:?}. If another site does, the session that made it didn't end \
                 here, or this site has forgotten it or was restored; run that program again at every site"
            )
        })
    }

    fn find_kept(&self, name: &str) -> Result<Option<KeptVector>> {
        let query = "SELECT description, run, unseal(digest) AS digest, unseal(checksum) AS checksum, time FROM kept WHERE name = ?";
        let row = self.database.optional(query, [name], |row| {
            Ok(Row {
                description: row.get("description")?,
                run: row.get("run")?,
                digest: row.get("digest")?,
                checksum: row.get("checksum")?,
                time: row.get("time")?,
            })
        })?;
        let Some(row) = row else {
            return Ok(None);
        };
        if checksum(name, &row.description, &row.run, &row.digest) != row.checksum {
            return Err(damaged(name));
        }
        Ok(Some(KeptVector {
            description: serde_json::from_str(&row.description).map_err(|_| damaged(name))?,
            run: row.run,
            time: self.database.timestamp(row.time)?,
            digest: row.digest,
        }))
    }

    /// This site's shares of it, or its values.
    pub fn kept_residues(&self, vector: &KeptVector) -> Result<Vec<u8>> {
        let name = &vector.description.name;
        let mut residues = Vec::with_capacity(vector.description.bytes_at(&self.identity.name));
        self.database.consistently(|| {
            require!(
                self.kept_vector(name)?.run == vector.run,
                Busy,
                "another session has just replaced the kept vector {name:?}"
            );
            let query = "SELECT unseal(data) FROM kept_pieces WHERE name = ? ORDER BY piece";
            self.database.blobs(query, [name], |piece| {
                residues.extend_from_slice(piece);
                Ok(())
            })
        })?;
        if blake3::hash(&residues) != vector.digest {
            return Err(damaged(name));
        }
        Ok(residues)
    }

    /// Checks that a session may keep these. It reserves nothing, so [`Home::keep`] checks again.
    pub fn claim(&self, descriptions: Vec<Description>) -> Result<Vec<Claim>> {
        let claim = |description: Description| {
            let earlier = self.find_kept(&description.name)?;
            require!(
                earlier
                    .iter()
                    .all(|earlier| earlier.description.program == description.program),
                BadRequest,
                "another program has kept a vector {:?} here; choose another name, or forget that one",
                description.name
            );
            Ok(Claim {
                description,
                replaces: earlier.map(|earlier| earlier.run),
                since: self.database.state("log_length")?,
            })
        };
        let claims: Vec<Claim> = descriptions.into_iter().map(claim).collect::<Result<_>>()?;
        self.check_room_to_keep(&claims)?;
        Ok(claims)
    }

    fn check_room_to_keep(&self, claims: &[Claim]) -> Result<()> {
        if claims.is_empty() {
            return Ok(());
        }
        let query = "SELECT name, bytes FROM kept";
        let sizes: Vec<(String, u32)> = self
            .database
            .rows(query, [], |row| Ok((row.get("name")?, row.get("bytes")?)))?;
        let widened = |(name, bytes): (String, u32)| (name, u64::from(bytes));
        let mut sizes = BTreeMap::from_iter(sizes.into_iter().map(widened));
        for Claim { description, .. } in claims {
            let bytes = description.bytes_at(&self.identity.name);
            sizes.insert(description.name.clone(), bytes as u64);
        }
        require!(
            sizes.len() <= MAX_KEPT_VECTORS && sizes.values().sum::<u64>() <= MAX_KEPT_BYTES as u64,
            TooLarge,
            "a home keeps at most {MAX_KEPT_VECTORS} vectors and {MAX_KEPT_BYTES} bytes; forget some"
        );
        Ok(())
    }

    /// Keeps all or none. `residues` gives what this site has of each claim, by its place.
    pub fn keep(
        &self,
        run: &Digest,
        claims: &[Claim],
        mut residues: impl FnMut(usize) -> Result<Vec<u8>>,
    ) -> Result<()> {
        self.database.atomically(|| {
            // A turn that was cut short after this transaction comes here again.
            let query = "SELECT 1 FROM kept WHERE run = ?";
            if self.database.exists(query, [run])? {
                return Ok(());
            }
            self.check_room_to_keep(claims)?;
            for (place, claim) in claims.iter().enumerate() {
                self.check_still_free(claim)?;
                self.write_kept(&claim.description, run, &residues(place)?)?;
            }
            let names = Vec::from_iter(claims.iter().map(|claim| &claim.description.name));
            self.record("keep", json!({"names": names, "run": to_base64(run)}))
        })
    }

    /// A session that ends late must not replace what a later one has kept at every site, nor bring back what the
    /// custodian has forgotten.
    fn check_still_free(&self, claim: &Claim) -> Result<()> {
        let name = &claim.description.name;
        let query = "SELECT 1 FROM log, json_each(entry, '$.names')
                     WHERE seq >= ? AND entry ->> 'event' = 'forget' AND value = ?";
        if self.database.exists(query, (claim.since, name))? {
            let forgotten = error!(
                BadRequest,
                "the vector {name:?} was forgotten here since this session began, so it keeps nothing"
            );
            return Err(forgotten.ending());
        }
        match self.find_kept(name)? {
            Some(other) if Some(other.run) != claim.replaces => Err(error!(
                BadRequest,
                "another session has kept a vector {name:?} here since this one began, so this one keeps nothing"
            )
            .ending()),
            _ => Ok(()),
        }
    }

    fn write_kept(&self, description: &Description, run: &Digest, residues: &[u8]) -> Result<()> {
        let name = &description.name;
        let text = canonical(description);
        let digest: Digest = blake3::hash(residues).into();
        let checksum = checksum(name, &text, run, &digest);
        self.erase_kept(name)?;
        self.database.execute(
            "INSERT INTO kept VALUES (?, ?, ?, seal(?), seal(?), ?, ?)",
            (
                name,
                &text,
                run,
                digest,
                checksum,
                residues.len() as i64,
                now(),
            ),
        )?;
        for (place, piece) in (0i64..).zip(residues.chunks(PIECE_BYTES)) {
            let statement = "INSERT INTO kept_pieces VALUES (?, ?, seal(?))";
            self.database.execute(statement, (name, place, piece))?;
        }
        Ok(())
    }

    /// Overwrites and unlists all of them, or none if one is not kept.
    pub fn forget(&self, names: &[String]) -> Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        self.database.atomically(|| {
            for name in names {
                require!(
                    self.erase_kept(name)?,
                    BadRequest,
                    "this site keeps no vector {name:?}, so nothing was forgotten; see `weft kept`"
                );
            }
            self.record("forget", json!({"names": names}))
        })
    }

    /// False if there was none.
    fn erase_kept(&self, name: &str) -> Result<bool> {
        let database = &self.database;
        database.execute("DELETE FROM kept_pieces WHERE name = ?", [name])?;
        Ok(database.execute("DELETE FROM kept WHERE name = ?", [name])? > 0)
    }
}
