//! A disclosed file: lines of JSON, of which the first says whose it is and the last signs all the others.

use std::io::{self, BufRead, BufWriter, Read, Write};

use serde::{Deserialize, Serialize};
use weft_protocols::random::hash;
use weft_stats::charter::Charter;
use weft_stats::key::Digest;
use weft_stats::lineage::Lineage;
use weft_stats::syntax::{from_base64, to_base64};

use crate::error::{Error, Result, error, require};
use crate::home::{Heading, Identity, SnapshotInfo, in_base64};
use crate::session::MAX_REQUEST_BYTES;

const FORMAT: u64 = 1;
pub const ENVELOPES: &str = "envelopes";
pub const OPENING: &str = "opening";

#[derive(Serialize, Deserialize)]
struct Title {
    format: u64,
    /// [`ENVELOPES`] or [`OPENING`], which is also the file's extension.
    kind: String,
    site: String,
    #[serde(with = "in_base64")]
    keys: Vec<u8>,
}

/// Any line but the title or an envelope.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Line {
    /// The envelopes of that session follow.
    Session(Heading),
    Snapshot(SnapshotInfo),
    Piece {
        position: u32,
        #[serde(with = "in_base64")]
        data: Vec<u8>,
    },
    /// That of the testimonies which follow.
    Charter(String),
    Testimony {
        heading: Heading,
        outset: String,
        answers: String,
    },
    Signature(String),
}

/// How every envelope's line starts, and no other.
const ENVELOPE_START: &[u8] = br#"{"v":"#;

pub fn is_envelope(line: &[u8]) -> bool {
    line.starts_with(ENVELOPE_START)
}

pub fn failed(cause: io::Error) -> Error {
    error!(BadRequest, "{cause}")
}

pub fn malformed() -> Error {
    error!(
        BadRequest,
        "it is damaged or cut short, or is not from `weft disclose`"
    )
}

/// Of the thread that encrypts or decrypts a file.
pub fn joined(thread: std::thread::ScopedJoinHandle<Result<()>>) -> Result<()> {
    thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn signed(content: &blake3::Hasher) -> Digest {
    hash("weft disclosure", &[content.finalize().as_bytes()])
}

pub struct Writer<'a, W: Write> {
    out: BufWriter<W>,
    content: blake3::Hasher,
    site: &'a Identity,
}

impl<'a, W: Write> Writer<'a, W> {
    pub fn new(out: W, kind: &str, site: &'a Identity) -> Result<Self> {
        let mut writer = Writer {
            out: BufWriter::new(out),
            content: blake3::Hasher::new(),
            site,
        };
        writer.line(&Title {
            format: FORMAT,
            kind: kind.into(),
            site: site.name.clone(),
            keys: site.lineage.to_bytes(),
        })?;
        Ok(writer)
    }

    pub fn line(&mut self, line: &impl Serialize) -> Result<()> {
        let mut json = serde_json::to_vec(line).map_err(|cause| failed(cause.into()))?;
        json.push(b'\n');
        self.whole_lines(&json)
    }

    pub fn whole_lines(&mut self, lines: &[u8]) -> Result<()> {
        self.content.update(lines);
        self.out.write_all(lines).map_err(failed)
    }

    /// Returns the digest that it signs.
    pub fn finish(mut self) -> Result<String> {
        let digest = signed(&self.content);
        self.line(&Line::Signature(to_base64(&self.site.sign(&digest))))?;
        self.out.flush().map_err(failed)?;
        Ok(to_base64(&digest))
    }
}

/// The next line with its end, or nothing at the end of the file.
pub fn read_line(file: &mut impl BufRead) -> Result<Vec<u8>> {
    let mut line = Vec::new();
    let mut limited = file.take(MAX_REQUEST_BYTES as u64);
    limited.read_until(b'\n', &mut line).map_err(failed)?;
    Ok(line)
}

/// Nothing that it gives is known to be the site's until it has given None.
pub struct Reader<R> {
    file: R,
    content: blake3::Hasher,
    pub site: String,
    lineage: Lineage,
}

impl<R: BufRead> Reader<R> {
    pub fn new(mut file: R, kind: &str, charter: &Charter) -> Result<Self> {
        let line = read_line(&mut file)?;
        let title: Title = serde_json::from_slice(&line).map_err(|_| malformed())?;
        require!(
            title.format == FORMAT && title.kind == kind,
            BadRequest,
            "this weft reads files of the kind {kind:?} in format {FORMAT}, and it is none"
        );
        let site = title.site;
        charter.site(&site)?;
        let pinned = charter.key_of(&site)?;
        let lineage = Lineage::read(&title.keys).and_then(|keys| keys.since(&pinned));
        let lineage = lineage.ok_or_else(|| {
            error!(
                PeerNotRecognized,
                "it is not from the {site:?} whose key the charter pins"
            )
        })?;
        let mut content = blake3::Hasher::new();
        content.update(&line);
        Ok(Reader {
            file,
            content,
            site,
            lineage,
        })
    }

    /// The bytes that have been read.
    pub fn position(&self) -> u64 {
        self.content.count()
    }

    /// It passes over envelopes.
    pub fn next_line(&mut self) -> Result<Option<Line>> {
        loop {
            let line = read_line(&mut self.file)?;
            if is_envelope(&line) {
                self.content.update(&line);
                continue;
            }
            match serde_json::from_slice(&line).map_err(|_| malformed())? {
                Line::Signature(signature) => return self.check(&signature).map(|()| None),
                other => {
                    self.content.update(&line);
                    return Ok(Some(other));
                }
            }
        }
    }

    fn check(&mut self, signature: &str) -> Result<()> {
        let signature = from_base64(signature).unwrap_or_default();
        let key = self.lineage.last();
        require!(
            key.verifies(&signed(&self.content), &signature)
                && read_line(&mut self.file)?.is_empty(),
            BadRequest,
            "it was changed, or {:?} did not sign it",
            self.site
        );
        Ok(())
    }
}
