//! The snapshot, the link that goes with it, and the releases that this site has signed.

use rusqlite::OptionalExtension;
use serde_json::{Value, json};
use weft_protocols::random::hash;
use weft_protocols::sets::link::Linked;

use super::Home;
use crate::charter::Charter;
use crate::data::Snapshot;
use crate::error::{Result, error, require};
use crate::identity::{Digest, fresh};
use crate::study::Release;
use crate::syntax::{self, to_base64};

pub struct SnapshotInfo {
    /// A random token, never a hash of data.
    pub epoch: Digest,
    schema: String,
    pub patients: i64,
    pub id_columns: u8,
    /// Of the content. It never leaves the site.
    pub digest: Digest,
}

impl SnapshotInfo {
    pub fn fits(&self, charter: &Charter, site: &str) -> bool {
        self.schema == charter.schema_of(site)
    }

    /// It ties the epoch to the data, since noise that an epoch has drawn must never meet other values.
    pub fn checksum(&self) -> Digest {
        let counts = [self.patients, self.id_columns.into()].map(i64::to_le_bytes);
        hash("weft stored snapshot", &[&self.epoch, self.schema.as_bytes(), counts.as_flattened(), &self.digest])
    }
}

pub struct Stored {
    pub release: Value,
    /// The text of the charter that it verifies against.
    pub charter: String,
}

fn link_checksum(id: &Digest, digest: &Digest, slots: &[u8]) -> Digest {
    hash("weft stored link", &[id, digest, slots])
}

impl Home {
    pub fn snapshot_info(&self) -> Result<Option<SnapshotInfo>> {
        let query = "SELECT epoch, schema, patients, id_columns, digest, checksum FROM snapshot";
        let row = self.database.query_one(query, [], |row| row.try_into()).optional()?;
        let Some((epoch, schema, patients, id_columns, digest, checksum)) = row else { return Ok(None) };
        let (info, checksum): (_, Digest) = (SnapshotInfo { epoch, schema, patients, id_columns, digest }, checksum);
        require!(info.checksum() == checksum, CorruptState, "the snapshot is damaged; load it again");
        Ok(Some(info))
    }

    /// Replaces the snapshot in one transaction, overwriting the old one and its link.
    pub fn freeze(&self, charter: &Charter, snapshot: &Snapshot, id_columns: u8) -> Result<()> {
        let (schema, patients) = (charter.schema_of(&self.identity.name), snapshot.ids.len() as i64);
        let info = SnapshotInfo { epoch: fresh()?, schema, patients, id_columns, digest: snapshot.digest() };
        self.atomically(|| {
            self.database.execute_batch("DELETE FROM snapshot; DELETE FROM snapshot_parts; DELETE FROM link")?;
            let row = (info.epoch, &info.schema, patients, id_columns, info.digest, info.checksum());
            self.database.execute("INSERT INTO snapshot VALUES (?, ?, ?, ?, ?, ?)", row)?;
            for (position, part) in (0i64..).zip(snapshot.parts()) {
                self.database.execute("INSERT INTO snapshot_parts VALUES (?, ?)", (position, part))?;
            }
            // The log goes to an auditor, so it says nothing of the data, not even how many patients there are.
            self.record("load", json!({"epoch": to_base64(&info.epoch)}))
        })
    }

    /// The snapshot, if it fits `charter`.
    pub fn snapshot(&self, charter: &Charter) -> Result<(SnapshotInfo, Snapshot)> {
        let (_reading, name) = (self.database.unchecked_transaction()?, &self.identity.name);
        let info = self.snapshot_info()?.ok_or_else(|| error!(NoData, "{name:?} has loaded no data"))?;
        require!(
            info.fits(charter, name),
            NoData,
            "the columns, capacity or `ids` of {name:?} changed since its last `load`"
        );
        let mut statement = self.database.prepare("SELECT data FROM snapshot_parts ORDER BY position")?;
        let snapshot = Snapshot::from_parts(statement.query_map([], |row| row.get(0))?)?;
        require!(snapshot.digest() == info.digest, CorruptState, "the snapshot of {name:?} is damaged; load it again");
        Ok((info, snapshot))
    }

    /// A damaged link counts as none, and is redone at no cost.
    pub fn link(&self, id: &Digest) -> Result<Option<Linked>> {
        let row = self
            .database
            .query_one("SELECT digest, slots, checksum FROM link WHERE id = ?", [id], |row| row.try_into());
        let row: Option<(Digest, Vec<u8>, Digest)> = row.optional()?;
        let intact = row.filter(|(digest, slots, checksum)| link_checksum(id, digest, slots) == *checksum);
        Ok(intact.map(|(digest, slots, _)| Linked {
            digest,
            slots: slots.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect(),
        }))
    }

    /// Keeps the newest link, unless the snapshot that it is for has been replaced.
    pub fn keep_link(&self, id: &Digest, epoch: &Digest, linked: &Linked) -> Result<()> {
        self.atomically(|| {
            if self.snapshot_info()?.is_some_and(|info| info.epoch == *epoch) {
                let slots: Vec<u8> = linked.slots.iter().flat_map(|slot| slot.to_le_bytes()).collect();
                self.database.execute("DELETE FROM link", [])?;
                self.database.execute(
                    "INSERT INTO link VALUES (?, ?, ?, ?)",
                    (id, linked.digest, &slots, link_checksum(id, &linked.digest, &slots)),
                )?;
            }
            Ok(())
        })
    }

    pub fn releases(&self) -> Result<Vec<Digest>> {
        self.rows("SELECT id FROM releases", [], |row| row.get(0))
    }

    /// A damaged release counts as none. A peer sends it again, or it is computed again at no cost.
    pub fn release(&self, id: &Digest) -> Result<Option<Stored>> {
        let row =
            self.database.query_one("SELECT charter, json FROM releases WHERE id = ?", [id], |row| row.try_into());
        let Some((digest, json)): Option<(Digest, Vec<u8>)> = row.optional()? else { return Ok(None) };
        let Ok((charter, text)) = self.charter_text(&digest) else { return Ok(None) };
        let release = syntax::parse_json(&String::from_utf8_lossy(&json)).ok();
        let intact =
            |release: &Value| Release::verify(release, &charter).is_ok_and(|content| content.id == to_base64(id));
        Ok(release.filter(intact).map(|release| Stored { release, charter: text }))
    }

    /// Checks a release that `session` made or was sent, and keeps it.
    pub fn keep_release(&self, id: &Digest, charter: &Charter, release: &Value, session: &str) -> Result<()> {
        let verified = Release::verify(release, charter).is_ok_and(|content| content.id == to_base64(id));
        require!(verified, CorruptState, "the sites did not all sign this study's release");
        self.atomically(|| {
            if self.release(id)?.is_none() {
                let row = (id, charter.digest(), release.to_string().into_bytes());
                self.database.execute("INSERT OR REPLACE INTO releases VALUES (?, ?, ?)", row)?;
                self.record("release", json!({"id": to_base64(id), "session": session}))?;
            }
            Ok(())
        })
    }
}
