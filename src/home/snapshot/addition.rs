//! New columns for the patients who are frozen already, so that their links stay.
//!
//! The patients and their order never depend on the new file. If a link stayed only when that had the same ids, the other
//! sites would learn whether a single patient had come or gone.

use serde_json::Value;
use weft_protocols::sets::Id;
use weft_stats::charter::Charter;
use weft_stats::key::Digest;
use weft_stats::linkage::{PATIENTS_TOKEN_BYTES, patients_token};

use super::SnapshotInfo;
use crate::error::{Result, error, require};
use crate::home::handle::Home;
use crate::home::parts::Part;
use crate::ingest::Snapshot;
use crate::system::random::fresh;

const MISSING: [u8; 8] = f64::NAN.to_le_bytes();

impl Home {
    /// Takes from `file` only the columns that the snapshot lacks. Returns how many of its patients are not in the file,
    /// and so miss those.
    ///
    /// The epoch is new, so every study has a new identity and new noise. Its patients' token and its secret stay, so a
    /// linkage has the identity, the dummies and the noise that it had.
    pub fn add_columns(&self, charter: &Charter, file: &Snapshot, id_columns: u8) -> Result<usize> {
        let site = &self.identity.name;
        require!(
            !charter.auditable,
            NotAllowed,
            "new columns would keep the secret of the noise, which an auditor gets; under `auditable`, load all anew"
        );
        self.database.atomically(|| {
            let old = self
                .snapshot_info()?
                .ok_or_else(|| error!(NoData, "{site:?} has no snapshot to add columns to"))?;
            let earlier = without_new_columns(charter, site, &old)?;
            require!(
                id_columns == old.id_columns,
                BadRequest,
                "the snapshot's ids were read from {} columns, and these from {id_columns}",
                old.id_columns
            );
            let ids = self.unpadded(&old, Part::Ids)?;
            let rows = rows_in_file(ids.as_chunks().0, file)?;
            let lacking = rows.iter().filter(|row| row.is_none()).count();
            require!(
                2 * lacking <= rows.len(),
                BadRequest,
                "the file lacks {lacking} of the snapshot's {} patients; check that it has the same kind of id",
                rows.len()
            );

            let old_columns = earlier.columns_of(site);
            let columns = charter.columns_of(site);
            let mut joined = Snapshot::new(columns.len(), Some(&self.folder));
            joined.append(Snapshot::IDS, &ids)?;
            for (part, (name, _)) in joined.column_parts().zip(columns) {
                let values = match old_columns.iter().position(|(old, _)| *old == name) {
                    Some(place) => self.unpadded(&old, Part::Column(place))?,
                    None => values_in_rows(file, part, &rows)?,
                };
                joined.append(part, &values)?;
            }

            let mut epoch: Digest = fresh()?;
            epoch[..PATIENTS_TOKEN_BYTES].copy_from_slice(patients_token(&old.epoch));
            self.replace_snapshot(charter, &joined, id_columns, epoch, old.secret)?;
            self.record_load(charter, Some(&old.epoch))?;
            Ok(lacking)
        })
    }

    fn unpadded(&self, info: &SnapshotInfo, part: Part) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.read_part(info, part, |piece| {
            bytes.extend_from_slice(piece);
            Ok(())
        })?;
        bytes.truncate(info.patients as usize * part.row_bytes());
        Ok(bytes)
    }
}

/// The charter that the snapshot fits, if `charter` only adds columns to that.
fn without_new_columns(charter: &Charter, site: &str, old: &SnapshotInfo) -> Result<Charter> {
    require!(
        !old.fits(charter, site),
        BadRequest,
        "the snapshot has all of the charter's columns already"
    );
    let schema: Value = serde_json::from_str(&old.schema).unwrap_or_default();
    let mut earlier = charter.clone();
    earlier
        .columns
        .retain(|name, _| schema["columns"].get(name).is_some());
    // A first recipe that needs the index changes who the site's patients are.
    let has_same_index = earlier.index_of(site).is_some() == charter.index_of(site).is_some();
    require!(
        old.fits(&earlier, site) && has_same_index,
        BadRequest,
        "the charter changes more of {site:?} than new columns, so its data must be loaded anew"
    );
    Ok(earlier)
}

/// For each of `ids`. A snapshot's are sorted.
fn rows_in_file(ids: &[Id], file: &Snapshot) -> Result<Vec<Option<usize>>> {
    let in_file = file.ids()?;
    Ok(ids
        .iter()
        .map(|id| in_file.binary_search(id).ok())
        .collect())
}

fn values_in_rows(file: &Snapshot, part: usize, rows: &[Option<usize>]) -> Result<Vec<u8>> {
    let mut in_file = Vec::new();
    file.read(part, |bytes| {
        in_file.extend_from_slice(bytes.as_chunks().0);
        Ok(())
    })?;
    let value = |row: &Option<usize>| row.map_or(MISSING, |row| in_file[row]);
    Ok(rows.iter().flat_map(value).collect())
}
