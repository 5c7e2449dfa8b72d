//! The snapshot, the link that goes with it, and the releases that this site has signed.

use rusqlite::OptionalExtension;
use weft_protocols::random::hash;
use weft_protocols::sets::link::Linked;

use super::Home;
use crate::charter::Charter;
use crate::data::Snapshot;
use crate::error::{Result, error, require};
use crate::identity::{Digest, fresh};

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
}

fn link_checksum(id: &Digest, digest: &Digest, slots: &[u8]) -> Digest {
    hash("weft stored link", &[id, digest, slots])
}

impl Home {
    pub fn snapshot_info(&self) -> Result<Option<SnapshotInfo>> {
        let info =
            self.database.query_one("SELECT epoch, schema, patients, id_columns, digest FROM snapshot", [], |row| {
                Ok(SnapshotInfo {
                    epoch: row.get(0)?,
                    schema: row.get(1)?,
                    patients: row.get(2)?,
                    id_columns: row.get(3)?,
                    digest: row.get(4)?,
                })
            });
        Ok(info.optional()?)
    }

    /// Replaces the snapshot in one transaction, overwriting the old one and its link.
    pub fn freeze(&self, charter: &Charter, snapshot: &Snapshot, id_columns: u8) -> Result<()> {
        let epoch: Digest = fresh()?;
        self.atomically(|| {
            self.database.execute_batch("DELETE FROM snapshot; DELETE FROM snapshot_parts; DELETE FROM link")?;
            let row = (
                epoch,
                charter.schema_of(&self.identity.name),
                snapshot.ids.len() as i64,
                id_columns,
                snapshot.digest(),
            );
            self.database.execute("INSERT INTO snapshot VALUES (?, ?, ?, ?, ?)", row)?;
            for (position, part) in (0i64..).zip(snapshot.parts()) {
                self.database.execute("INSERT INTO snapshot_parts VALUES (?, ?)", (position, part))?;
            }
            Ok(())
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

    pub fn release(&self, id: &Digest) -> Result<Option<String>> {
        Ok(self.database.query_one("SELECT json FROM releases WHERE id = ?", [id], |row| row.get(0)).optional()?)
    }

    pub fn keep_release(&self, id: &Digest, json: &str) -> Result<()> {
        self.database.execute("INSERT OR REPLACE INTO releases VALUES (?, ?)", (id, json))?;
        Ok(())
    }
}
