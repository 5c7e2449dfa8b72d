//! The slots that an engine works on: all of a table's, or only an anchor's, to which the other sites' rows are
//! [joined](super::join).

use serde::{Deserialize, Serialize};
use weft_circuits::Party;

use super::description::{Anchor, Table};
use crate::{Site, party_of};

/// A join costs thousands of bytes for each of the anchor's slots. With this share of a table it is not worth planning.
const MAX_ANCHOR_SHARE: usize = 3;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Extent {
    table_slots: usize,
    /// It is one of the pair.
    anchor: Option<Anchor>,
}

impl Extent {
    pub fn whole(table: &Table) -> Extent {
        Extent {
            table_slots: table.slots,
            anchor: None,
        }
    }

    /// The least, if any is small enough.
    pub fn anchored(table: &Table) -> Option<Extent> {
        let in_pair = table
            .anchors
            .iter()
            .filter(|it| party_of(it.site).is_some());
        let anchor = *in_pair.min_by_key(|anchor| anchor.slots)?;
        (MAX_ANCHOR_SHARE * anchor.slots < table.slots).then_some(Extent {
            table_slots: table.slots,
            anchor: Some(anchor),
        })
    }

    pub fn anchor(self) -> Option<Party> {
        party_of(self.anchor?.site)
    }

    pub fn slots(self) -> usize {
        self.anchor.map_or(self.table_slots, |anchor| anchor.slots)
    }

    /// How many rows a site lays out.
    pub fn rows_at(self, site: Site) -> usize {
        if self.is_joined(site) {
            self.table_slots
        } else {
            self.slots()
        }
    }

    /// Whether the site's rows are by other slots than the engine's.
    pub fn is_joined(self, site: Site) -> bool {
        self.anchor.is_some_and(|anchor| anchor.site != site)
    }

    /// Whether one of the pair knows the site's factor in each of the engine's slots. If not, both have shares of it.
    pub fn is_known(self, site: Site) -> bool {
        party_of(site).is_some() && !self.is_joined(site)
    }
}
