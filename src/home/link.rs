//! The links that go with the snapshot, one for each set of sites. Each is stored at the site's capacity, as the
//! snapshot is.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use weft_protocols::random::hash;
use weft_stats::key::Digest;
use weft_stats::linkage::patients_token;
use weft_stats::syntax::{canonical, to_base64};

use super::database::json;
use super::handle::Home;
use crate::error::Result;

/// Of each site of a link, by its name: the [`patients_token`] of its epoch.
type Epochs = BTreeMap<String, String>;

/// What a linkage leaves at one site.
#[derive(Serialize, Deserialize)]
pub struct Link {
    /// Sites whose digests differ don't hold the same link.
    pub digest: Digest,
    /// For each table that the site is in and each row of the padded snapshot, 4 bytes.
    #[serde(with = "super::in_base64")]
    pub slots: Vec<u8>,
    /// For each two sites, 8 bytes.
    pub overlaps: Vec<u8>,
}

impl Link {
    pub fn checksum(&self, id: &Digest) -> Digest {
        hash(
            "weft stored link",
            &[id, &self.digest, &self.slots, &self.overlaps],
        )
    }
}

impl Home {
    /// A damaged link counts as none, and is redone at no cost.
    pub fn link(&self, id: &Digest) -> Result<Option<Link>> {
        let query = "SELECT digest, unseal(slots) AS slots, overlaps, unseal(checksum) AS checksum FROM link WHERE id = ?";
        let intact = self.database.optional(query, [id], |row| {
            let link = Link {
                digest: row.get("digest")?,
                slots: row.get("slots")?,
                overlaps: row.get("overlaps")?,
            };
            let checksum: Vec<u8> = row.get("checksum")?;
            Ok((checksum == link.checksum(id)).then_some(link))
        })?;
        Ok(intact.flatten())
    }

    /// Keeps a link in place of those that it outdates, unless the patients that it is for have been replaced.
    pub fn keep_link(&self, id: &Digest, epochs: &Epochs, link: &Link) -> Result<()> {
        self.database.atomically(|| {
            let current = self
                .snapshot_info()?
                .map(|info| to_base64(patients_token(&info.epoch)));
            if current.as_ref() != epochs.get(&self.identity.name) {
                return Ok(());
            }
            self.drop_links_outdated_by(epochs)?;
            self.database.execute(
                "INSERT INTO link VALUES (?, ?, ?, seal(?), ?, seal(?))",
                (
                    id,
                    canonical(epochs),
                    link.digest,
                    &link.slots,
                    &link.overlaps,
                    link.checksum(id),
                ),
            )?;
            Ok(())
        })
    }

    fn drop_links_outdated_by(&self, new: &Epochs) -> Result<()> {
        let query = "SELECT rowid, epochs FROM link";
        let links: Vec<(i64, Option<Epochs>)> = self.database.rows(query, [], |row| {
            Ok((row.get("rowid")?, json(row, "epochs").ok()))
        })?;
        for (row, old) in links {
            if old.is_none_or(|old| outdates(new, &old)) {
                self.database
                    .execute("DELETE FROM link WHERE rowid = ?", [row])?;
            }
        }
        Ok(())
    }
}

/// The old link is of the same sites, or of a snapshot that one of them has replaced.
fn outdates(new: &Epochs, old: &Epochs) -> bool {
    let is_replaced = |(site, epoch)| new.get(site).is_some_and(|now| now != epoch);
    old == new || old.iter().any(is_replaced)
}
