//! Replacing the site's own key, and following its peers when they replace theirs.

use serde_json::json;
use weft_protocols::random::Seed;
use weft_stats::key::{Digest, PublicKey};
use weft_stats::lineage::{Lineage, MAX_ROTATIONS};
use weft_stats::syntax::canonical;
use zeroize::Zeroizing;

use super::chain::{ROTATE, ROTATED};
use super::database::Database;
use super::handle::Home;
use super::identity::Identity;
use crate::error::{Result, error, require};
use crate::system::random::fresh;

/// The first format in which a key can be rotated.
const SINCE_FORMAT: i64 = 2;

fn checksum(identity: &Identity, keys: &str) -> Digest {
    identity.derive("weft lineage", blake3::hash(keys.as_bytes()).as_bytes())
}

/// Adds the keys that it has replaced. A checksum spares every turn the check of their signatures.
pub(super) fn with_lineage(mut identity: Identity, database: &Database) -> Result<Identity> {
    if database.format()? < SINCE_FORMAT || !database.exists("SELECT 1 FROM lineage", [])? {
        return Ok(identity);
    }
    let query = "SELECT keys, checksum FROM lineage";
    let (keys, stored): (String, Digest) = database.one(query, [], |row| row.try_into())?;
    let lineage = serde_json::from_str(&keys).ok();
    identity.lineage = lineage
        .filter(|_| stored == checksum(&identity, &keys))
        .ok_or_else(|| {
            error!(
                CorruptState,
                "the site's former keys are damaged; restore the home from a backup"
            )
        })?;
    Ok(identity)
}

impl Home {
    /// Returns the new key. Nothing of it follows from the old seed, so no earlier backup has it.
    pub fn rotate(self) -> Result<PublicKey> {
        let (old, database) = (&self.identity, &self.database);
        require!(
            old.lineage.rotations() < MAX_ROTATIONS,
            TooLarge,
            "a home's key can be rotated {MAX_ROTATIONS} times"
        );
        let seed: Zeroizing<Seed> = Zeroizing::new(fresh()?);
        let new = old.successor(*seed);
        database.atomically(|| {
            let ledger = self.ledger()?;
            // Their hellos have the old key.
            self.cancel_sessions()?;
            self.record(ROTATE, json!({"former": old.public(), "key": new.public()}))?;
            self.record_as(&new, ROTATED)?;
            database.batch("INSERT INTO former_seeds SELECT key, seed FROM identity")?;
            self.erase_unpinned_seeds()?;

            let update = "UPDATE identity SET seed = seal(?), key = ?";
            database.execute(update, (&*seed, new.public().0))?;
            let keys = canonical(&new.lineage);
            database.batch("DELETE FROM lineage")?;
            let insert = "INSERT INTO lineage VALUES (?, ?)";
            database.execute(insert, (&keys, checksum(&new, &keys)))?;
            self.seal_ledger_as(&new, &ledger)?;
            database.hold_to_keys()
        })?;
        Ok(new.public())
    }

    /// Those before the key that the adopted charter pins. Whatever was encrypted to them is then safe from this home.
    pub(super) fn erase_unpinned_seeds(&self) -> Result<()> {
        let Some(charter) = self.adopted()? else {
            return Ok(());
        };
        let pinned = charter.key_of(&self.identity.name)?;
        for key in self.identity.lineage.keys().take_while(|it| *it != pinned) {
            let delete = "DELETE FROM former_seeds WHERE key = ?";
            self.database.execute(delete, [key.0])?;
        }
        Ok(())
    }

    /// For what has no handshake in which to show a later key: an upload, and an analyst's request.
    pub fn identity_with(&self, pinned: &PublicKey) -> Result<Identity> {
        let query = "SELECT unseal(seed) FROM former_seeds WHERE key = ?1
                     UNION ALL SELECT unseal(seed) FROM identity WHERE key = ?1";
        let name = &self.identity.name;
        let read = |row: &rusqlite::Row| Ok(Identity::new(name.clone(), row.get(0)?));
        let identity = self.database.optional(query, [pinned.0], read)?;
        identity.filter(|it| it.public() == *pinned).ok_or_else(|| {
            error!(
                NotAllowed,
                "{name:?} no longer has the key {pinned}; the charter must pin its present one"
            )
        })
    }

    /// Takes a peer's keys from the pinned one on. Once a key is known to be replaced it is refused, and so is any other
    /// successor that it names.
    pub fn follow(&self, peer: &str, lineage: &Lineage) -> Result<()> {
        let database = &self.database;
        let has_any = database.exists("SELECT 1 FROM successions", [])?;
        let is_known = lineage.rotations() == 0 && !has_any;
        if is_known || self.unfollowed(peer, lineage)?.is_empty() {
            return Ok(());
        }
        database.locally(|| {
            for [former, next] in self.unfollowed(peer, lineage)? {
                database.execute("INSERT INTO successions VALUES (?, ?)", [former.0, next.0])?;
                self.record(
                    "follow",
                    json!({"site": peer, "former": former, "key": next}),
                )?;
            }
            Ok(())
        })
    }

    /// The successions of a peer's `lineage` that are new here.
    fn unfollowed(&self, peer: &str, lineage: &Lineage) -> Result<Vec<[PublicKey; 2]>> {
        let nexts = lineage.keys().skip(1).map(Some).chain([None]);
        let mut new = Vec::new();
        for (former, next) in lineage.keys().zip(nexts) {
            let Some(known) = self.successor_of(&former)? else {
                new.extend(next.map(|next| [former, next]));
                continue;
            };
            require!(
                next == Some(known),
                PeerNotRecognized,
                "{peer:?} presents the key {}, but has replaced {former} with {known}. Ask its custodian directly, not \
                 through the analyst. If it restored an earlier backup and has no later one, it should `weft rotate`, and \
                 every site adopt a charter that pins the new key",
                lineage.last()
            );
        }
        Ok(new)
    }

    fn successor_of(&self, key: &PublicKey) -> Result<Option<PublicKey>> {
        let query = "SELECT next FROM successions WHERE former = ?";
        self.database
            .optional(query, [key.0], |row| row.get(0).map(PublicKey))
    }

    /// The key that this site has followed a `pinned` one to, if that has been replaced.
    pub fn followed_to(&self, pinned: &PublicKey) -> Result<Option<PublicKey>> {
        let mut last = None;
        for _ in 0..MAX_ROTATIONS {
            match self.successor_of(&last.unwrap_or(*pinned))? {
                Some(next) => last = Some(next),
                None => break,
            }
        }
        Ok(last)
    }
}
