//! Writes a site's two files.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use super::lines::{ENVELOPES, Line, OPENING, Writer, failed, joined};
use crate::error::{Result, require, unusable};
use crate::home::{Evidence, Home, Identity};
use crate::session::Outset;
use crate::system::age::{self, Recipient};
use crate::system::files::write_new;

/// Returns how many sessions they have. With recipients, the opening is encrypted to them.
pub fn disclose(home: &Home, folder: &Path, recipients: &[Recipient]) -> Result<usize> {
    let site = &home.identity;
    home.disclose(|evidence| {
        std::fs::create_dir_all(folder).map_err(unusable(folder))?;
        let path = |kind| folder.join(format!("{}-{}.{kind}", site.name, evidence.number));
        let opening = create(&path(OPENING), |file| match recipients {
            [] => write_opening(evidence, site, file),
            _ => encrypted(recipients, file, |pipe| write_opening(evidence, site, pipe)),
        })?;
        let envelopes = create(&path(ENVELOPES), |file| {
            write_envelopes(evidence, site, file)
        })?;
        Ok(vec![opening, envelopes])
    })
}

fn create(path: &Path, write: impl FnOnce(&mut File) -> Result<String>) -> Result<String> {
    let mut digest = String::new();
    let is_new = write_new(path, |file| {
        digest = write(file).map_err(|cause| cause.at(path.display()))?;
        Ok(())
    })?;
    require!(
        is_new,
        BadRequest,
        "{} exists; name another folder",
        path.display()
    );
    Ok(digest)
}

fn encrypted<T>(
    recipients: &[Recipient],
    file: &mut File,
    write: impl FnOnce(io::PipeWriter) -> Result<T>,
) -> Result<T> {
    let (plain, pipe) = io::pipe().map_err(failed)?;
    std::thread::scope(|scope| {
        let encryption = scope.spawn(|| age::encrypt(recipients, plain, file));
        let written = write(pipe);
        // If this failed, the writer only saw its pipe close.
        joined(encryption).and(written)
    })
}

fn write_envelopes(evidence: &Evidence, site: &Identity, out: impl Write) -> Result<String> {
    let mut writer = Writer::new(out, ENVELOPES, site)?;
    for heading in &evidence.sessions {
        writer.line(&Line::Session(heading.clone()))?;
        evidence.envelopes(heading, |lines| writer.whole_lines(lines))?;
    }
    writer.finish()
}

/// What is damaged is left out, and the replay then says so. Otherwise damage would stop the `load` that mends it.
fn write_opening(evidence: &Evidence, site: &Identity, out: impl Write) -> Result<String> {
    let mut writer = Writer::new(out, OPENING, site)?;
    if let Some(info) = &evidence.snapshot {
        writer.line(&Line::Snapshot(info.clone()))?;
    }
    evidence.parts(|position, piece| {
        writer.line(&Line::Piece {
            position: position as u32,
            data: piece.into(),
        })
    })?;
    let mut in_force = None;
    for heading in &evidence.sessions {
        let outset = evidence.outset(heading)?;
        let charter = serde_json::from_str::<Outset>(&outset).map(|it| it.owner.charter);
        if let Ok(digest) = charter
            && in_force.replace(digest) != Some(digest)
        {
            writer.line(&Line::Charter(
                evidence.charter(&digest).unwrap_or_default(),
            ))?;
        }
        writer.line(&Line::Testimony {
            heading: heading.clone(),
            answers: evidence.answers(heading)?,
            outset,
        })?;
    }
    writer.finish()
}
