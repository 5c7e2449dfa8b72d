//! A charter without the columns that a study doesn't use, so that they cost its turns nothing.
//!
//! For that study it answers as the whole does, digest and rules included. The rules look at unused columns too, but
//! only at their names, their sites and whether they have `absent`. So those that a rule names stay in outline, and of
//! the others one of each kind at each site. An excerpt has no site's schema.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::column::Column;
use super::document::Charter;
use super::pooled::SITE_COLUMN;
use crate::error::{Result, error};
use crate::key::Digest;
use crate::syntax::canonical;

#[derive(Serialize, Deserialize)]
pub struct Excerpt {
    json: String,
    /// Of the whole charter.
    pub digest: Digest,
}

impl Excerpt {
    pub fn new(charter: &Charter, used: &BTreeSet<String>) -> Excerpt {
        let whole = charter.whole();
        let charter = Charter {
            name: whole.name.clone(),
            compute: whole.compute.clone(),
            population: whole.population.clone(),
            ids: whole.ids,
            id_parts: whole.id_parts.clone(),
            sites: whole.sites.clone(),
            groups: whole.groups.clone(),
            analysts: whole.analysts.clone(),
            auditable: whole.auditable,
            privacy: whole.privacy.clone(),
            // A round has its plan and has checked its uploads by the time that it makes one.
            clients: BTreeMap::new(),
            trainings: Default::default(),
            // Only `load` reads these.
            concepts: Default::default(),
            tables: BTreeMap::new(),
            index: None,
            columns: columns_that_matter(whole, used),
            rules: whole.rules.clone(),
            whole: None,
            digest_of_whole: None,
        };
        Excerpt {
            json: canonical(&charter),
            digest: whole.digest(),
        }
    }

    /// The whole has been checked, so this is not.
    pub fn charter(&self) -> Result<Charter> {
        let charter = serde_json::from_str(&self.json)
            .map_err(|cause| error!(CorruptState, "the session's charter is damaged: {cause}"))?;
        Ok(Charter {
            digest_of_whole: Some(self.digest),
            ..charter
        })
    }
}

fn columns_that_matter(whole: &Charter, used: &BTreeSet<String>) -> BTreeMap<String, Column> {
    let mut named: BTreeSet<&str> = whole.rules.names().map(String::as_str).collect();
    // Without it, the name would pass to a group's own column.
    named.insert(SITE_COLUMN);
    let mut kinds = BTreeSet::new();
    let mut columns = BTreeMap::new();
    for (name, column) in &whole.columns {
        if used.contains(name) {
            columns.insert(name.clone(), column.clone());
        } else if named.contains(name.as_str())
            || kinds.insert((&column.site, column.absent().is_some()))
        {
            columns.insert(name.clone(), column.outline());
        }
    }
    columns
}
