//! Brings a home or a backup of an earlier format up to date, in one transaction.

use serde_json::Value;
use weft_protocols::random::{Seed, hash};
use weft_stats::key::Digest;
use weft_stats::study::Subject;
use zeroize::Zeroizing;

use super::database::{Database, FORMAT};
use super::handle::Home;
use super::snapshot::SnapshotInfo;
use super::{anchor, sealing};
use crate::error::Result;
use crate::ingest::Snapshot;

/// A link of format 1 has no overlaps, so it is dropped, and the next study links again.
const SET_ASIDE: &str = "
ALTER TABLE approvals RENAME TO old_approvals;
ALTER TABLE snapshot RENAME TO old_snapshot;
ALTER TABLE snapshot_parts RENAME TO old_parts;
ALTER TABLE releases RENAME TO old_releases;
DROP TABLE link;
DROP TABLE reservations;
";
const CLEAR_UP: &str = "
INSERT INTO approvals SELECT study, charter, NULL FROM old_approvals;
DROP TABLE old_approvals;
DROP TABLE old_snapshot;
DROP TABLE old_parts;
DROP TABLE old_releases;
";

struct OldSnapshot {
    /// Without the digests of its parts as yet.
    info: SnapshotInfo,
    checksum: Digest,
}

/// To a new home too.
pub(super) fn add_tables_of_format_2(database: &Database) -> Result<()> {
    database.batch(include_str!("format_2.sql"))?;
    database.batch(sealing::TABLE)?;
    database.batch(anchor::TABLES)?;
    database.set_format(2)
}

impl Home {
    pub(super) fn migrate(&self) -> Result<()> {
        if self.database.format()? == FORMAT {
            return Ok(());
        }
        self.database.atomically(|| {
            // Another process may have been first.
            if self.database.format()? == 1 {
                self.migrate_to_format_2()?;
            }
            Ok(())
        })
    }

    fn migrate_to_format_2(&self) -> Result<()> {
        self.database.batch(SET_ASIDE)?;
        add_tables_of_format_2(&self.database)?;
        if let Some(old) = self.old_snapshot()? {
            self.pad_snapshot(old)?;
        }
        self.index_releases()?;
        self.database.batch(CLEAR_UP)
    }

    fn old_snapshot(&self) -> Result<Option<OldSnapshot>> {
        self.database
            .optional("SELECT * FROM old_snapshot", [], |row| {
                let epoch = row.get("epoch")?;
                let digest = row.get("digest")?;
                let info = SnapshotInfo {
                    epoch,
                    secret: self.secret_of_old_epoch(&epoch, &digest),
                    schema: row.get("schema")?,
                    patients: row.get("patients")?,
                    id_columns: row.get("id_columns")?,
                    digest,
                    part_digests: Vec::new(),
                };
                let checksum = row.get("checksum")?;
                Ok(OldSnapshot { info, checksum })
            })
    }

    /// Every copy of this home must come to the same secret, or one debit could get two draws.
    fn secret_of_old_epoch(&self, epoch: &Digest, digest: &Digest) -> Zeroizing<Seed> {
        let subject = hash("weft snapshot of format 1", &[epoch, digest]);
        Zeroizing::new(self.identity.derive("weft epoch secret", &subject))
    }

    /// A damaged snapshot gets no parts, so it stays damaged until the next `load`.
    fn pad_snapshot(&self, OldSnapshot { mut info, checksum }: OldSnapshot) -> Result<()> {
        let rows = self.old_rows()?;
        let is_intact = checksum_of_format_1(&info) == checksum && rows.digest() == info.digest;
        let schema: Value = serde_json::from_str(&info.schema).unwrap_or_default();
        if is_intact && let Some(capacity) = schema["capacity"].as_u64() {
            info.part_digests = self.store_parts(&rows, capacity as usize)?;
        }
        self.store_info(&info)
    }

    fn old_rows(&self) -> Result<Snapshot> {
        let parts: u16 = self.database.value("SELECT count(*) FROM old_parts", [])?;
        let columns = usize::from(parts).saturating_sub(Snapshot::FIRST_COLUMN);
        let mut rows = Snapshot::new(columns, Some(&self.folder));
        let mut part = 0;
        let query = "SELECT data FROM old_parts ORDER BY position";
        self.database.blobs(query, [], |bytes| {
            rows.append(part, bytes)?;
            part += 1;
            Ok(())
        })?;
        Ok(rows)
    }

    fn index_releases(&self) -> Result<()> {
        let database = &self.database;
        let ids: Vec<Digest> = database.values("SELECT id FROM old_releases ORDER BY rowid", [])?;
        for id in ids {
            let json: Vec<u8> =
                database.value("SELECT json FROM old_releases WHERE id = ?", [id])?;
            let release: Value = serde_json::from_slice(&json).unwrap_or_default();
            let subject = Subject::of(&release["content"]);
            database.execute(
                "INSERT INTO releases SELECT id, charter, ?, ?, json FROM old_releases WHERE id = ?",
                (subject.question, subject.epochs, id),
            )?;
        }
        Ok(())
    }
}

fn checksum_of_format_1(info: &SnapshotInfo) -> Digest {
    let schema = info.schema.as_bytes();
    hash(
        "weft stored snapshot",
        &[&info.epoch, schema, &info.counts(), &info.digest],
    )
}
