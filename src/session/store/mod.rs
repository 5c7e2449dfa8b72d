//! A session's two files. A turn happens entirely or not at all, wherever its process is killed.
//!
//! Blobs are cut into pages. A turn writes those that it changed where the last turn has none. Then it replaces the
//! *head*, a small file that says where each page is and has its checksum. Only the head is synced, so pages of a
//! short session may never reach the disk. A power cut may therefore cost the session, which the checksums show, but can't
//! take it back to a turn that it has answered.

mod blobs;
mod file;
mod head;
mod pages;

use std::path::Path;

use serde::{Deserialize, Serialize};
use weft_protocols::codec;
use weft_protocols::io::Blobs;
use weft_stats::key::Digest;

use super::job::PROTOCOL_VERSION;
use super::request::Status;
use crate::error::{Result, error};
use crate::home::PAGES;
use crate::system::seal::Seal;
use blobs::{Blob, Index, Paged};
pub use file::SESSION_IN_USE;
use file::damaged;
use head::Head;
use pages::Pages;

/// A blob that is read and written whole.
#[derive(Clone, Copy)]
pub enum Record {
    Job,
    State,
    Result,
    Response,
}

impl Record {
    /// No protocol's blob has such a name, since those are in scopes.
    fn name(self) -> &'static str {
        match self {
            Record::Job => "job",
            Record::State => "state",
            Record::Result => "result",
            Record::Response => "response",
        }
    }
}

/// The last turn that was answered.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Last {
    pub turn: u64,
    pub request: Digest,
    /// Of its response.
    pub status: Option<Status>,
}

impl Last {
    pub fn has_ended(&self) -> bool {
        self.status != Some(Status::Running)
    }
}

/// What the head has. Once the session has ended, that is followed by the last response.
#[derive(Serialize, Deserialize)]
struct Summary<I> {
    version: u64,
    last: Last,
    index: I,
}

pub struct Store {
    // The head is dropped last, since it holds the lock.
    blobs: Paged,
    head: Head,
    last: Option<Last>,
    seal: Seal,
    /// As the head had it, and so sealed.
    summary: Vec<u8>,
    /// Likewise, of a session that had ended.
    last_response: Vec<u8>,
}

impl Store {
    /// Takes the session's lock. Dropping the store without a commit undoes everything.
    pub fn open(path: &Path, seal: Seal) -> Result<Store> {
        let head = Head::lock(path)?;
        let pages = Pages::open(&path.with_extension(PAGES), seal.clone())?;
        // Or those could be the pages of a later session of this name.
        head.check_not_erased()?;
        let Some([summary, last_response]) = head.read()? else {
            return Ok(Store {
                blobs: Paged::new(pages, Index::default()),
                head,
                seal,
                last: None,
                summary: Vec::new(),
                last_response: Vec::new(),
            });
        };
        let opened = seal.open(summary.clone()).ok_or_else(damaged)?;
        // A map is encoded as a list, and is quicker to build from that than one key at a time.
        let decoded = codec::decode::<Summary<Vec<(String, Blob)>>>(&opened)
            .ok()
            .filter(|decoded| decoded.version == PROTOCOL_VERSION)
            .ok_or_else(|| error!(UnknownSession, "another version of weft began the session"))?;
        Ok(Store {
            blobs: Paged::new(pages, Index::from_iter(decoded.index)),
            head,
            seal,
            last: Some(decoded.last),
            summary,
            last_response,
        })
    }

    /// None until turn 0 has been answered.
    pub fn last(&self) -> Option<Last> {
        self.last
    }

    pub fn blobs(&mut self) -> &mut dyn Blobs {
        &mut self.blobs
    }

    /// All of one that is there, and of which nothing was discarded.
    pub fn whole_blob(&mut self, name: &str) -> Result<Option<Vec<u8>>> {
        self.blobs.whole(name)
    }

    pub fn record(&mut self, record: Record) -> Result<Vec<u8>> {
        let name = record.name();
        self.whole_blob(name)?
            .ok_or_else(|| error!(CorruptState, "the session's file lacks its {name}"))
    }

    pub fn set_record(&mut self, record: Record, bytes: &[u8]) -> Result<()> {
        self.blobs.replace(record.name(), bytes)
    }

    /// Writes the pages that are only in memory. They count once the turn is committed.
    pub fn flush(&mut self) -> Result<()> {
        self.blobs.flush()
    }

    /// Ends a turn of a session that goes on.
    pub fn commit(&mut self, last: Last) -> Result<()> {
        let summary = encode(last, self.blobs.save()?)?;
        self.head.write([&self.seal.close(&summary)?, &[]])
    }

    /// Ends the last turn. Its response may have a private result, so it goes in the head, and all else is erased.
    pub fn end(&mut self, last: Last, response: &[u8]) -> Result<()> {
        let summary = encode(last, &Index::default())?;
        let parts = [self.seal.close(&summary)?, self.seal.close(response)?];
        self.head.write([&parts[0], &parts[1]])?;
        self.scrub()
    }

    /// The last turn's response. Its process may have been killed, or its disk have failed, before the head was synced.
    pub fn repeat(&mut self) -> Result<Vec<u8>> {
        self.head
            .write_current([&self.summary, &self.last_response])?;
        if self.last.is_some_and(|last| last.has_ended()) {
            self.scrub()?;
            let response = std::mem::take(&mut self.last_response);
            return self.seal.open(response).ok_or_else(damaged);
        }
        self.record(Record::Response)
    }

    fn scrub(&mut self) -> Result<()> {
        self.blobs.erase()?;
        self.head.erase_earlier_values()
    }
}

fn encode(last: Last, index: &Index) -> Result<Vec<u8>> {
    Ok(codec::encode(&Summary {
        version: PROTOCOL_VERSION,
        last,
        index,
    })?)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::path::PathBuf;

    use weft_protocols::random::Random;

    use super::*;
    use crate::error::Code;

    const SLOT_BYTES: usize = 4096;
    const RUNNING: Last = Last {
        turn: 0,
        request: [0; 32],
        status: Some(Status::Running),
    };

    fn new_session(folder: &Path) -> PathBuf {
        let path = folder.join("session.db");
        for file in [&path, &path.with_extension(PAGES)] {
            std::fs::write(file, "").unwrap();
        }
        path
    }

    fn open(path: &Path) -> Result<Store> {
        Store::open(path, Seal::default())
    }

    fn below(random: &mut Random, limit: usize) -> usize {
        u32::from_le_bytes(random.array()) as usize % limit
    }

    /// Reads, writes or empties one of a few blobs, in the store and in the model.
    fn act(store: &mut Store, model: &mut BTreeMap<String, Vec<u8>>, random: &mut Random) {
        let name = format!("test/{}", below(random, 4));
        let blob = model.entry(name.clone()).or_default();
        let offset = below(random, blob.len() + 1);
        // The longest overflows the cache within a few writes.
        let most = [10, 5000, 200_000, 200_000, 6 << 20][below(random, 5)];
        let length = below(random, most);
        match below(random, 7) {
            0 => {
                store.blobs().discard(&name, usize::MAX).unwrap();
                blob.clear();
            }
            1..=3 => {
                let bytes = random.bytes(length);
                store.blobs().write(&name, offset, &bytes).unwrap();
                blob.resize(blob.len().max(offset + length), 0);
                blob[offset..][..length].copy_from_slice(&bytes);
            }
            _ => {
                let mut bytes = vec![0; length.min(blob.len() - offset)];
                store.blobs().read(&name, offset, &mut bytes).unwrap();
                assert!(bytes == blob[offset..][..bytes.len()]);
            }
        }
    }

    #[test]
    fn a_turn_is_kept_whole_or_undone_whole() {
        keep_and_undo_turns(&Seal::default());
        keep_and_undo_turns(&Seal::new([7; 32]));
    }

    fn keep_and_undo_turns(seal: &Seal) {
        let open = |path| Store::open(path, seal.clone());
        let folder = tempfile::tempdir().unwrap();
        let path = new_session(folder.path());
        let random = &mut Random::new([1; 32]);
        let mut committed = BTreeMap::<String, Vec<u8>>::new();
        for turn in 0..12 {
            let mut store = open(&path).unwrap();
            let mut model = committed.clone();
            for _ in 0..40 {
                act(&mut store, &mut model, random);
            }
            if turn % 3 == 2 {
                // As if it were killed just before its head was written.
                store.blobs.save().unwrap();
            } else {
                store.commit(RUNNING).unwrap();
                committed = model;
            }
            drop(store);
            let mut store = open(&path).unwrap();
            for (name, blob) in &committed {
                assert!(store.whole_blob(name).unwrap().unwrap_or_default() == *blob);
            }
        }
    }

    #[test]
    fn a_queue_goes_on_after_its_front_is_discarded() {
        const TURN_BYTES: usize = 100_000;
        let folder = tempfile::tempdir().unwrap();
        let path = new_session(folder.path());
        let stream = Random::new([2; 32]).bytes(20 * TURN_BYTES);
        for (turn, bytes) in stream.chunks(TURN_BYTES).enumerate() {
            let mut store = open(&path).unwrap();
            let blobs = store.blobs();
            let start = turn * TURN_BYTES;
            blobs.write("test/queue", start, bytes).unwrap();
            let front = start.saturating_sub(TURN_BYTES);
            let mut read = vec![0; start - front];
            blobs.read("test/queue", front, &mut read).unwrap();
            assert!(read == stream[front..start]);
            blobs.discard("test/queue", start).unwrap();
            store.commit(RUNNING).unwrap();
        }
        let pages = path.with_extension(PAGES).metadata().unwrap();
        assert!(pages.len() < 5 * TURN_BYTES as u64);
        let mut store = open(&path).unwrap();
        assert!(store.blobs().read("test/queue", 0, &mut [0]).is_err());
    }

    #[test]
    fn room_is_used_again_and_the_end_leaves_only_the_response() {
        let folder = tempfile::tempdir().unwrap();
        let path = new_session(folder.path());
        let size_of_pages = || path.with_extension(PAGES).metadata().unwrap().len();
        let response = vec![7; 1 << 20];
        for _ in 0..10 {
            let mut store = open(&path).unwrap();
            store.set_record(Record::Response, &response).unwrap();
            store.commit(RUNNING).unwrap();
        }
        assert_eq!(size_of_pages(), 2 << 20);
        let done = Last {
            status: Some(Status::Done),
            ..RUNNING
        };
        open(&path).unwrap().end(done, b"done").unwrap();
        assert_eq!(open(&path).unwrap().repeat().unwrap(), b"done");
        let head = std::fs::read(&path).unwrap();
        let (slots, values) = head.split_at(2 * SLOT_BYTES);
        assert!(slots[..SLOT_BYTES] == slots[SLOT_BYTES..]);
        assert!(values.iter().filter(|&&byte| byte != 0).count() < 16);
        assert_eq!(size_of_pages(), 0);
    }

    #[test]
    fn no_damage_to_the_slots_takes_a_session_back() {
        let folder = tempfile::tempdir().unwrap();
        let path = new_session(folder.path());
        let last_turn_with = |head: &[u8]| {
            std::fs::write(&path, head).unwrap();
            open(&path).map(|store| store.last().map(|last| last.turn))
        };
        for turn in 0..4 {
            let mut store = open(&path).unwrap();
            let status = Some(Status::Done);
            match turn {
                3 => store.end(
                    Last {
                        turn,
                        status,
                        ..RUNNING
                    },
                    b"done",
                ),
                _ => store.commit(Last { turn, ..RUNNING }),
            }
            .unwrap();
            drop(store);
            let whole = std::fs::read(&path).unwrap();
            let flipped = |places: &[usize]| {
                let mut head = whole.clone();
                places.iter().for_each(|&place| head[place] ^= 1);
                head
            };
            for lost in [flipped(&[0, SLOT_BYTES]), whole[..SLOT_BYTES].to_vec()] {
                let refusal = last_turn_with(&lost).unwrap_err();
                assert_eq!(refusal.code, Code::UnknownSession);
                assert!(refusal.message.contains("damaged"));
            }
            // The next turn starts from a damaged slot, and mends it.
            let slots = [turn % 2, 1 - turn % 2].map(|slot| slot as usize * SLOT_BYTES);
            for slot in slots {
                assert_eq!(last_turn_with(&flipped(&[slot])).unwrap(), Some(turn));
            }
        }
    }

    #[cfg(unix)]
    #[test]
    fn a_session_that_is_erased_during_a_turn_does_not_commit() {
        let folder = tempfile::tempdir().unwrap();
        let path = new_session(folder.path());
        let mut store = open(&path).unwrap();
        std::fs::remove_file(&path).unwrap();
        new_session(folder.path());
        let refusal = store.commit(RUNNING).unwrap_err();
        assert_eq!(refusal.code, Code::UnknownSession);
    }
}
