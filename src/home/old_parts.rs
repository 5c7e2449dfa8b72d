//! The parts of a snapshot that was replaced while sessions were open on it.
//!
//! No session copies a part before it is paid for and needs that part. A `load` therefore leaves the old ones in one
//! file, with a name beside each open session, which goes when the session ends. Each piece in it has the position of its
//! part and its length in front.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use super::handle::Home;
use super::parts::{KnownPart, PIECE_BYTES, Part};
use super::sessions::OLD_PARTS;
use super::snapshot::SnapshotInfo;
use crate::error::{Error, Result, error, unusable};
use crate::system::files::Draft;
use crate::system::seal::Seal;

type Number = u32;

fn gone() -> Error {
    let advice = "the site loaded new data as the session began; start a new session";
    error!(UnknownSession, "{advice}").ending()
}

impl Home {
    fn seal_of_old_parts(&self) -> Seal {
        self.database.seal().of(OLD_PARTS)
    }

    /// Under the home's lock. A session that has such a file already is on a still earlier snapshot.
    pub(super) fn leave_parts_to_sessions(&self) -> Result<()> {
        let open: Vec<String> = self
            .database
            .values("SELECT file FROM sessions WHERE open", [])?;
        let paths = open
            .iter()
            .map(|file| self.session_path(file).with_extension(OLD_PARTS));
        let paths = Vec::from_iter(paths.filter(|path| !path.exists()));
        // A damaged snapshot must not keep a good one out.
        let info = self.snapshot_info().ok().flatten();
        let Some(info) = info.filter(|_| !paths.is_empty()) else {
            return Ok(());
        };
        let seal = self.seal_of_old_parts();
        let mut draft = Draft::beside(&self.folder.join(OLD_PARTS))?;
        for position in 0..info.part_digests.len() {
            self.read_unchecked(position, |piece| {
                let piece = seal.close(piece)?;
                let [position, length] =
                    [position, piece.len()].map(|it| (it as Number).to_le_bytes());
                let mut fields = [&position[..], &length, &piece].into_iter();
                let written = fields.try_for_each(|bytes| draft.write_all(bytes));
                written.map_err(unusable(&self.folder))
            })?;
        }
        for path in &paths {
            link_or_copy(draft.path(), path).map_err(unusable(path))?;
        }
        Ok(())
    }

    /// Hands to `take` a part of the snapshot on which a session began. Only the end shows whether it was intact.
    pub fn read_part_for(
        &self,
        command: &str,
        session: &str,
        part: &KnownPart,
        take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        self.database.consistently(|| {
            let path = self.session_path(&self.file_name(command, session));
            if let Ok(file) = File::open(path.with_extension(OLD_PARTS)) {
                return read_old_part(file, &self.seal_of_old_parts(), part, take);
            }
            let is_theirs = |info: &SnapshotInfo| info.known(part.part).ok() == Some(*part);
            let info = self.snapshot_info()?.filter(is_theirs).ok_or_else(gone)?;
            self.read_part(&info, part.part, take)
        })
    }
}

fn read_old_part(
    file: File,
    seal: &Seal,
    KnownPart { part, digest }: &KnownPart,
    mut take: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let mut file = BufReader::new(file);
    let mut hasher = blake3::Hasher::new();
    while let Ok(piece) = next_piece(&mut file, *part, PIECE_BYTES + seal.overhead()) {
        let piece = seal.open(piece).ok_or_else(gone)?;
        hasher.update(&piece);
        take(&piece)?;
    }
    (hasher.finalize() == *digest)
        .then_some(())
        .ok_or_else(gone)
}

/// The end of the file is an error too.
fn next_piece(file: &mut BufReader<File>, part: Part, most: usize) -> io::Result<Vec<u8>> {
    loop {
        let mut numbers = [[0; size_of::<Number>()]; 2];
        file.read_exact(numbers.as_flattened_mut())?;
        let [position, length] = numbers.map(Number::from_le_bytes);
        if position as usize == part.position() {
            let mut piece = vec![0; most.min(length as usize)];
            return file.read_exact(&mut piece).map(|()| piece);
        }
        file.seek_relative(length.into())?;
    }
}

/// Sessions share one copy, where the file system allows it.
fn link_or_copy(source: &Path, target: &Path) -> io::Result<()> {
    std::fs::hard_link(source, target).or_else(|_| std::fs::copy(source, target).map(drop))
}
