//! The snapshot, with the secret of its epoch.

mod addition;

use serde::{Deserialize, Serialize};
use serde_json::json;
use weft_protocols::random::{Seed, hash};
use weft_stats::charter::Charter;
use weft_stats::key::Digest;
use weft_stats::syntax::to_base64;
use zeroize::Zeroizing;

use super::handle::Home;
use super::parts::{KnownPart, Part};
use crate::error::{Error, Result, error, require};
use crate::ingest::Snapshot;
use crate::system::random::fresh;

#[derive(Clone, Serialize, Deserialize)]
pub struct SnapshotInfo {
    /// A random token, never a hash of data.
    pub epoch: Digest,
    /// The next `load` of patients erases it, so a backup holds no key to the noise of later epochs.
    pub secret: Zeroizing<Seed>,
    pub(super) schema: String,
    /// The rows that come before the padding.
    pub patients: i64,
    pub id_columns: u8,
    /// Of the patients' rows. It never leaves the site.
    pub digest: Digest,
    /// Of each stored part, with its padding.
    pub(super) part_digests: Vec<Digest>,
}

impl SnapshotInfo {
    pub fn fits(&self, charter: &Charter, site: &str) -> bool {
        self.schema == charter.schema_of(site)
    }

    /// It ties the epoch to the data, since noise that an epoch has drawn must never meet other values.
    pub fn checksum(&self) -> Digest {
        hash(
            "weft stored snapshot",
            &[
                &self.epoch,
                &*self.secret,
                self.schema.as_bytes(),
                &self.counts(),
                &self.digest,
                self.part_digests.as_flattened(),
            ],
        )
    }

    /// It binds the site to this snapshot and to the secret of its noise. That secret hides the rest.
    pub fn commitment(&self) -> Digest {
        hash("weft snapshot commitment", &[&self.checksum()])
    }

    pub fn known(&self, part: Part) -> Result<KnownPart> {
        let digest = *self.part_digests.get(part.position()).ok_or_else(damaged)?;
        Ok(KnownPart { part, digest })
    }

    /// As a checksum takes them.
    pub(super) fn counts(&self) -> Vec<u8> {
        [self.patients, self.id_columns.into()]
            .map(i64::to_le_bytes)
            .concat()
    }
}

fn damaged() -> Error {
    error!(CorruptState, "the snapshot is damaged; load it again")
}

impl Home {
    pub fn snapshot_info(&self) -> Result<Option<SnapshotInfo>> {
        let query = "SELECT epoch, unseal(secret) AS secret, schema, unseal(patients) AS patients, id_columns,
                     unseal(digest) AS digest, unseal(part_digests) AS part_digests, checksum FROM snapshot";
        let stored = self.database.optional(query, [], |row| {
            let part_digests: Vec<u8> = row.get("part_digests")?;
            let info = SnapshotInfo {
                epoch: row.get("epoch")?,
                secret: Zeroizing::new(row.get("secret")?),
                schema: row.get("schema")?,
                patients: row.get("patients")?,
                id_columns: row.get("id_columns")?,
                digest: row.get("digest")?,
                part_digests: part_digests.as_chunks().0.to_vec(),
            };
            let checksum: Digest = row.get("checksum")?;
            Ok((info, checksum))
        })?;
        let Some((info, checksum)) = stored else {
            return Ok(None);
        };
        if info.checksum() != checksum {
            return Err(damaged());
        }
        Ok(Some(info))
    }

    /// Replaces the snapshot in one transaction, overwriting the old one, its secret and its link.
    pub fn freeze(&self, charter: &Charter, snapshot: &Snapshot, id_columns: u8) -> Result<()> {
        self.database.atomically(|| {
            let epoch: Digest = fresh()?;
            self.database.batch("DELETE FROM link")?;
            self.replace_snapshot(
                charter,
                snapshot,
                id_columns,
                epoch,
                Zeroizing::new(fresh()?),
            )?;
            self.record_load(charter, None)
        })
    }

    /// The log goes to an auditor, so it says nothing of the data, not even how many patients there are.
    fn record_load(&self, charter: &Charter, adds_to: Option<&Digest>) -> Result<()> {
        let info = self.snapshot_info()?.ok_or_else(damaged)?;
        let details = json!({
            "epoch": to_base64(&info.epoch),
            "adds_to": adds_to.map(|epoch| to_base64(epoch)),
            "commitment": charter.auditable.then(|| to_base64(&info.commitment())),
        });
        self.record("load", details)
    }

    fn replace_snapshot(
        &self,
        charter: &Charter,
        snapshot: &Snapshot,
        id_columns: u8,
        epoch: Digest,
        secret: Zeroizing<Seed>,
    ) -> Result<()> {
        let name = &self.identity.name;
        self.clear_evidence()?;
        self.leave_parts_to_sessions()?;
        self.database
            .batch("DELETE FROM snapshot; DELETE FROM snapshot_parts")?;
        self.store_info(&SnapshotInfo {
            epoch,
            secret,
            schema: charter.schema_of(name),
            patients: snapshot.patients() as i64,
            id_columns,
            digest: snapshot.digest(),
            part_digests: self.store_parts(snapshot, charter.sites[name].capacity)?,
        })
    }

    pub(super) fn store_info(&self, info: &SnapshotInfo) -> Result<()> {
        self.database.execute(
            "INSERT INTO snapshot VALUES (?, seal(?), ?, seal(?), ?, seal(?), seal(?), ?)",
            (
                info.epoch,
                &*info.secret,
                &info.schema,
                info.patients,
                info.id_columns,
                info.digest,
                info.part_digests.as_flattened(),
                info.checksum(),
            ),
        )?;
        Ok(())
    }

    /// Calls `read` if the snapshot fits `charter`. No `load` can replace it meanwhile.
    pub fn with_snapshot(
        &self,
        charter: &Charter,
        read: impl FnOnce(&SnapshotInfo) -> Result<()>,
    ) -> Result<SnapshotInfo> {
        let name = &self.identity.name;
        self.database.consistently(|| {
            let info = self
                .snapshot_info()?
                .ok_or_else(|| error!(NoData, "{name:?} has loaded no data"))?;
            require!(
                info.fits(charter, name),
                NoData,
                "the columns, capacity or ids of {name:?} changed since its last `load`"
            );
            read(&info)?;
            Ok(info)
        })
    }

    /// Hands a part to `take`, some rows at a time. Only the end shows whether it was intact.
    pub fn read_part(
        &self,
        info: &SnapshotInfo,
        part: Part,
        take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        if self.read_unchecked(part.position(), take)? != info.known(part)?.digest {
            return Err(damaged());
        }
        Ok(())
    }

    pub(super) fn check_snapshot(&self, charter: &Charter) -> Result<()> {
        let mut parts = Part::all(charter.columns_of(&self.identity.name).len());
        let check =
            |info: &SnapshotInfo| parts.try_for_each(|part| self.read_part(info, part, |_| Ok(())));
        self.with_snapshot(charter, check).map(drop)
    }
}
