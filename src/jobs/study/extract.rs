//! What a session takes of the charter and the snapshot. Columns that it doesn't use are no part of it.

use std::collections::BTreeSet;

use weft_protocols::io::Blobs;
use weft_stats::charter::{Charter, Excerpt};

use super::holdings::{Holdings, UsedColumn};
use crate::error::Result;
use crate::home::{Home, SnapshotInfo};

/// Stores this site's part of the `used` columns in the session.
pub fn extract(
    home: &Home,
    charter: &Charter,
    used: &BTreeSet<String>,
    blobs: &mut dyn Blobs,
) -> Result<(Excerpt, SnapshotInfo)> {
    let site = &home.identity.name;
    let excerpt = Excerpt::new(charter, used);
    let in_snapshot = places(charter, site, used).into_iter();
    let in_patient = places(&excerpt.charter()?, site, used);
    let column = |(in_snapshot, in_patient)| UsedColumn {
        in_snapshot,
        in_patient,
    };
    let columns = Vec::from_iter(in_snapshot.zip(in_patient).map(column));
    let holdings = Holdings::new(charter.capacities()[charter.site(site)?]);
    let snapshot = home.with_snapshot(charter, |snapshot| {
        Ok(holdings.store_snapshot(blobs, home, snapshot, &columns)?)
    })?;
    Ok((excerpt, snapshot))
}

/// Of the used columns, among all that the charter has at the site.
fn places(charter: &Charter, site: &str, used: &BTreeSet<String>) -> Vec<usize> {
    let columns = charter.columns_of(site);
    let is_used = |&place: &usize| used.contains(columns[place].0);
    (0..columns.len()).filter(is_used).collect()
}
