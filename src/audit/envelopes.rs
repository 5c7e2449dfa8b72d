//! What each site says that it received, by session. Only the places are kept, since the envelopes may be large.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use weft_stats::charter::Charter;
use weft_stats::key::Digest;

use super::lines::{ENVELOPES, Line, Reader, is_envelope, malformed, read_line};
use crate::error::{Result, require, unusable};
use crate::home::Heading;
use crate::session::replay::Envelopes;

struct Place {
    heading: Heading,
    file: PathBuf,
    start: u64,
}

#[derive(Default)]
pub struct Archive {
    /// By transcript and receiver.
    places: BTreeMap<(Digest, String), Place>,
}

impl Archive {
    pub fn add(&mut self, path: &Path, charter: &Charter) -> Result<()> {
        let file = BufReader::new(File::open(path).map_err(unusable(path))?);
        let mut reader = Reader::new(file, ENVELOPES, charter)?;
        while let Some(line) = reader.next_line()? {
            let Line::Session(heading) = line else {
                return Err(malformed());
            };
            let key = (heading.transcript, reader.site.clone());
            let place = Place {
                heading,
                file: path.into(),
                start: reader.position(),
            };
            require!(
                self.places.insert(key, place).is_none(),
                BadRequest,
                "{:?} has disclosed a session twice; keep only the later of its disclosures of one snapshot",
                reader.site
            );
        }
        Ok(())
    }

    pub fn received(&self, transcript: &Digest, site: &str) -> Result<Option<Envelopes<'static>>> {
        let Some(place) = self.places.get(&(*transcript, site.into())) else {
            return Ok(None);
        };
        let mut file = BufReader::new(File::open(&place.file).map_err(unusable(&place.file))?);
        file.seek(SeekFrom::Start(place.start))
            .map_err(unusable(&place.file))?;
        let mut next = move || {
            let line = read_line(&mut file)?;
            let envelope = is_envelope(&line).then(|| serde_json::from_slice(&line));
            envelope.transpose().map_err(|_| malformed())
        };
        let envelopes = std::iter::from_fn(move || next().transpose());
        Ok(Some(Box::new(envelopes.fuse())))
    }

    /// Each site that has evidence of the session, with what it says of it.
    pub fn headings(&self, transcript: &Digest) -> BTreeMap<&str, &Heading> {
        let from_its_first = self.places.range((*transcript, String::new())..);
        let of_session = from_its_first.take_while(|((own, _), _)| own == transcript);
        of_session
            .map(|((_, site), place)| (site.as_str(), &place.heading))
            .collect()
    }

    /// The sessions in which a peer says that it had the receipt of `site`, each with that peer.
    pub fn paid_by(&self, site: &str) -> Result<Vec<(&Heading, &str)>> {
        let mut sessions = Vec::new();
        for ((transcript, peer), Place { heading, .. }) in &self.places {
            if !heading.is_paid || peer == site {
                continue;
            }
            let mut received = self.received(transcript, peer)?.into_iter().flatten();
            if received.any(|envelope| envelope.is_ok_and(|it| it.header.from == site)) {
                sessions.push((heading, peer.as_str()));
            }
        }
        Ok(sessions)
    }
}
