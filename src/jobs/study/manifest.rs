//! What a session will take of the charter and the snapshot. Columns that it doesn't use are no part of it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use weft_stats::charter::{Charter, Excerpt};

use crate::error::Result;
use crate::home::{Home, KnownPart, Part, SnapshotInfo};

/// The parts are copied only once the session is paid for.
#[derive(Serialize, Deserialize)]
pub struct Manifest {
    /// How many rows come before the padding. As bytes, so that the job's length doesn't follow it.
    patients: [u8; size_of::<u32>()],
    pub ids: KnownPart,
    pub id_bytes: KnownPart,
    pub columns: Vec<UsedColumn>,
}

/// One of the site's columns that the session uses.
#[derive(Serialize, Deserialize)]
pub struct UsedColumn {
    pub values: Values,
    /// Its place among a patient's values.
    pub in_patient: usize,
}

#[derive(Serialize, Deserialize)]
pub enum Values {
    Part(KnownPart),
    /// The same for all, as a site's name is in its group's column of sites.
    Level(usize),
}

impl Manifest {
    /// For this site's part of the `used` columns. Each is read once, so that nobody pays for a damaged one.
    pub fn new(
        home: &Home,
        charter: &Charter,
        excerpt: &Excerpt,
        used: &BTreeSet<String>,
    ) -> Result<(Manifest, SnapshotInfo)> {
        let site = &home.identity.name;
        let whole = excerpt.charter()?;
        let narrowed = whole.among(charter.subset().as_deref())?;
        let pooled = narrowed.pooled();
        let of_holder = pooled.columns_of(charter.holder_of(site));
        let in_snapshot = charter.columns_of(site);
        let mut columns = Vec::new();
        let info = home.with_snapshot(charter, |info| {
            let checked = |part| home.read_part(info, part, |_| Ok(())).and(info.known(part));
            checked(Part::IdBytes)?;
            for (in_patient, (name, column)) in of_holder.iter().enumerate() {
                if !used.contains(*name) {
                    continue;
                }
                let values = if column.names_sites {
                    let level = column.levels.iter().position(|level| level.0 == *site);
                    level.map(Values::Level)
                } else {
                    let place = in_snapshot.iter().position(|it| it.0 == *name);
                    let part = place.map(|place| checked(Part::Column(place)));
                    part.transpose()?.map(Values::Part)
                };
                columns.extend(values.map(|values| UsedColumn { values, in_patient }));
            }
            Ok(())
        })?;
        let manifest = Manifest {
            patients: (info.patients as u32).to_le_bytes(),
            ids: info.known(Part::Ids)?,
            id_bytes: info.known(Part::IdBytes)?,
            columns,
        };
        Ok((manifest, info))
    }

    pub fn patients(&self) -> usize {
        u32::from_le_bytes(self.patients) as usize
    }
}
