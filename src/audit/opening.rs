//! Replays every site that has an opening among the files of a folder.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use weft_stats::charter::Charter;
use weft_stats::key::Digest;

use super::envelopes::Archive;
use super::lines::{ENVELOPES, Line, OPENING, Reader, failed, joined, malformed};
use super::verdict::{Report, Session};
use crate::error::{Result, error, require, unusable};
use crate::home::{Heading, StandIn};
use crate::jobs::step::StepJob;
use crate::session::Outset;
use crate::session::replay::{Account, Replayed, replay};
use crate::system::age::{self, Identities};

/// One opening, replayed.
pub struct Opened {
    pub site: String,
    /// The epoch and the commitment, unless it has no snapshot.
    pub snapshot: Option<[Digest; 2]>,
    pub sessions: Vec<Session>,
}

/// `charter` says whose keys count. Each session is replayed under the charter that it had.
pub fn audit(charter: &Charter, folder: &Path, identities: Option<&Identities>) -> Result<Report> {
    let mut archive = Archive::default();
    for path in files_in(folder, ENVELOPES)? {
        let added = archive.add(&path, charter);
        added.map_err(|cause| cause.at(path.display()))?;
    }
    let mut openings = Vec::new();
    let mut epochs = BTreeSet::new();
    for path in files_in(folder, OPENING)? {
        let opened = decrypted(&path, identities, |file| open(file, charter, &archive));
        let opened = opened.map_err(|cause| cause.at(path.display()))?;
        let is_new = |[epoch, _]: [Digest; 2]| epochs.insert((opened.site.clone(), epoch));
        require!(
            opened.snapshot.is_none_or(is_new),
            BadRequest,
            "{:?} has opened one epoch twice; keep only the later of those disclosures",
            opened.site
        );
        openings.push(opened);
    }
    require!(
        !openings.is_empty(),
        NoData,
        "{} has no file that ends in .{OPENING}",
        folder.display()
    );
    Report::new(openings, &archive)
}

fn files_in(folder: &Path, extension: &str) -> Result<BTreeSet<PathBuf>> {
    let entries = folder.read_dir().map_err(unusable(folder))?;
    let paths = entries.map(|entry| entry.map(|entry| entry.path()));
    let mut paths: BTreeSet<PathBuf> =
        paths.collect::<io::Result<_>>().map_err(unusable(folder))?;
    paths.retain(|path| path.extension().is_some_and(|it| it == extension));
    Ok(paths)
}

fn decrypted<T>(
    path: &Path,
    identities: Option<&Identities>,
    read: impl FnOnce(&mut dyn BufRead) -> Result<T>,
) -> Result<T> {
    let mut file = BufReader::new(File::open(path).map_err(failed)?);
    let start = file.fill_buf().map_err(failed)?;
    if !start.starts_with(age::VERSION_LINE.as_bytes()) {
        return read(&mut file);
    }
    let identities = age::needed(identities)?;
    let (plain, pipe) = io::pipe().map_err(failed)?;
    std::thread::scope(|scope| {
        let decryption = scope.spawn(|| age::decrypt(identities, file, pipe));
        let mut plain = BufReader::new(plain);
        let outcome = read(&mut plain);
        // So that the decryption ends, and fails only for a cause of its own.
        io::copy(&mut plain, &mut io::sink()).map_err(failed)?;
        joined(decryption).and(outcome)
    })
}

fn open(file: &mut dyn BufRead, charter: &Charter, archive: &Archive) -> Result<Opened> {
    let mut reader = Reader::new(file, OPENING, charter)?;
    let mut stand_in = StandIn::new(&reader.site)?;
    let mut opened = Opened {
        site: reader.site.clone(),
        snapshot: None,
        sessions: Vec::new(),
    };
    let mut in_force = String::new();
    while let Some(line) = reader.next_line()? {
        // All sessions must meet the one snapshot.
        let has_begun = !opened.sessions.is_empty();
        match line {
            Line::Snapshot(info) if !has_begun && opened.snapshot.is_none() => {
                opened.snapshot = Some([info.epoch, info.commitment()]);
                stand_in.take_snapshot(&info)?;
            }
            Line::Piece { position, data } if !has_begun => stand_in.take_piece(position, &data)?,
            Line::Charter(text) => in_force = text,
            Line::Testimony {
                heading,
                outset,
                answers,
            } => {
                let testimony = Testimony {
                    site: &opened.site,
                    charter: &in_force,
                    heading: &heading,
                    outset: &outset,
                    answers: &answers,
                };
                let replayed = testimony.replay(&mut stand_in, archive);
                opened.sessions.push(Session { heading, replayed });
            }
            _ => return Err(malformed()),
        }
    }
    Ok(opened)
}

struct Testimony<'a> {
    site: &'a str,
    charter: &'a str,
    heading: &'a Heading,
    outset: &'a str,
    answers: &'a str,
}

impl Testimony<'_> {
    fn replay(&self, stand_in: &mut StandIn, archive: &Archive) -> Result<Replayed> {
        let transcript = self.heading.transcript;
        let outset: Outset = serde_json::from_str(self.outset).map_err(|_| {
            error!(
                BadRequest,
                "its record of the session's start can't be read"
            )
        })?;
        let received = archive
            .received(&transcript, self.site)?
            .ok_or_else(|| error!(NoData, "its own file of envelopes is not there"))?;
        let account = Account {
            transcript,
            outset: &outset,
            answers: self.answers,
            received,
        };
        let home = stand_in.pose(&outset.lineage, self.charter)?;
        replay::<StepJob>(home, account, |peer| archive.received(&transcript, peer))
    }
}
