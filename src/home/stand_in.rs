//! A temporary home in which an auditor replays another site. It is sealed under a key that only this process has.

use tempfile::TempDir;
use weft_protocols::sets::Id;
use weft_stats::charter::Charter;
use weft_stats::lineage::Lineage;

use super::folder::{self, DATABASE, SESSIONS};
use super::handle::Home;
use super::parts::Part;
use super::snapshot::SnapshotInfo;
use crate::error::{Result, error, require, unusable};
use crate::ingest::doubles;
use crate::system::files::touch;
use crate::system::seal::Seal;

pub struct StandIn {
    home: Home,
    // It is removed after the database is closed.
    _folder: TempDir,
    pieces: i64,
}

impl StandIn {
    pub fn new(site: &str) -> Result<StandIn> {
        let temporary = TempDir::new().map_err(unusable(&std::env::temp_dir()))?;
        let path = temporary.path();
        folder::make_private(&path.join(SESSIONS))?;
        let file = path.join(DATABASE);
        touch(&file).map_err(unusable(&file))?;
        let home = Home::write_new(path, &file, site, |it| it.use_seal(&Seal::fleeting()?))?;
        home.database.batch("PRAGMA synchronous = OFF")?;
        Ok(StandIn {
            home,
            _folder: temporary,
            pieces: 0,
        })
    }

    pub fn take_snapshot(&self, info: &SnapshotInfo) -> Result<()> {
        self.home.store_info(info)
    }

    /// The next of the part at that position.
    pub fn take_piece(&mut self, position: u32, piece: &[u8]) -> Result<()> {
        self.pieces += 1;
        let insert = "INSERT INTO snapshot_parts VALUES (?, ?, seal(?))";
        let database = &self.home.database;
        database
            .execute(insert, (position, self.pieces, piece))
            .map(drop)
    }

    /// As the site was when a session began. It shows those keys, but none of its signatures holds.
    pub fn pose(&mut self, lineage: &Lineage, charter: &str) -> Result<&Home> {
        let home = &mut self.home;
        home.identity.lineage = lineage.clone();
        home.cancel_sessions()?;
        let before = home.database.state::<Option<[u8; 32]>>("charter")?;
        let charter = home.adopt(charter)?;
        if before != Some(charter.digest()) {
            check_rows(home, &charter).inspect_err(|_| {
                home.database.batch("UPDATE state SET charter = NULL").ok();
            })?;
        }
        Ok(home)
    }
}

/// That the snapshot is one that `load` could have made.
fn check_rows(home: &Home, charter: &Charter) -> Result<()> {
    let site = &home.identity.name;
    let capacity = charter.capacities()[charter.site(site)?];
    let unfit = || error!(BadRequest, "its snapshot is not one that `load` makes");
    let check = |info: &SnapshotInfo| {
        require!(
            (0..=capacity as i64).contains(&info.patients),
            BadRequest,
            "its snapshot has more patients than its capacity"
        );
        let columns = charter.columns_of(site);
        let mut first_bytes = Vec::<u8>::new();
        for part in Part::all(columns.len()) {
            let mut bytes = Vec::new();
            home.read_part(info, part, |piece| {
                bytes.extend_from_slice(piece);
                Ok(())
            })?;
            let has_its_values = match part {
                Part::Column(place) => doubles(&bytes).all(|it| columns[place].1.can_hold(it)),
                Part::Ids => {
                    first_bytes.extend(bytes.iter().step_by(size_of::<Id>()));
                    are_distinct(bytes.as_chunks().0.to_vec())
                }
                Part::IdBytes => bytes == first_bytes,
            };
            if bytes.len() != capacity * part.row_bytes() || !has_its_values {
                return Err(unfit());
            }
        }
        Ok(())
    };
    home.with_snapshot(charter, check).map(drop)
}

/// An id that is there twice would show whether a peer has it.
fn are_distinct(mut ids: Vec<Id>) -> bool {
    ids.sort_unstable();
    ids.is_sorted_by(|a, b| a < b)
}
