//! What follows the header: a salt, then the content in chunks under ChaCha20-Poly1305.
//!
//! A chunk's nonce has its number and whether it is the last, so none can be moved, dropped or added.

use std::io::{Read, Write};

use chacha20poly1305::{AeadInPlace, Nonce, Tag};

use super::{FileKey, cipher, damaged, failed};
use crate::error::{Result, error};
use crate::system::random::fresh;

const SALT_BYTES: usize = 16;
const CHUNK_BYTES: usize = 1 << 16;
const TAG_BYTES: usize = 16;

pub fn encrypt(file_key: &FileKey, plain: impl Read, mut out: impl Write) -> Result<()> {
    let salt = fresh::<SALT_BYTES>()?;
    out.write_all(&salt).map_err(failed)?;
    let cipher = cipher(&**file_key, &salt, "payload");
    for_each_chunk(plain, CHUNK_BYTES, |nonce, mut chunk| {
        let tag = cipher
            .encrypt_in_place_detached(&nonce, &[], &mut chunk)
            .map_err(|_| error!(TooLarge, "a chunk is too long to encrypt"))?;
        chunk.extend(tag);
        out.write_all(&chunk).map_err(failed)
    })
}

pub fn decrypt(file_key: &FileKey, mut payload: impl Read, mut out: impl Write) -> Result<()> {
    let salt = read_up_to(&mut payload, SALT_BYTES)?;
    let cipher = cipher(&**file_key, &salt, "payload");
    for_each_chunk(payload, CHUNK_BYTES + TAG_BYTES, |nonce, mut chunk| {
        let (content, tag) = chunk
            .split_last_chunk_mut::<TAG_BYTES>()
            // Only an empty file ends in an empty chunk.
            .filter(|(content, _)| !content.is_empty() || nonce == self::nonce(0, true))
            .ok_or_else(|| damaged("content"))?;
        cipher
            .decrypt_in_place_detached(&nonce, &[], content, &Tag::from(*tag))
            .map_err(|_| damaged("content"))?;
        out.write_all(content).map_err(failed)
    })
}

/// Only the last may be shorter than `length`. An empty source has one empty chunk.
fn for_each_chunk(
    mut source: impl Read,
    length: usize,
    mut take: impl FnMut(Nonce, Vec<u8>) -> Result<()>,
) -> Result<()> {
    let mut chunk = read_up_to(&mut source, length)?;
    let mut number = 0;
    loop {
        let next = read_up_to(&mut source, length)?;
        let is_last = next.is_empty();
        take(nonce(number, is_last), chunk)?;
        if is_last {
            return Ok(());
        }
        chunk = next;
        number += 1;
    }
}

/// The number in eleven big-endian bytes, then the flag.
fn nonce(number: u64, is_last: bool) -> Nonce {
    let mut nonce = Nonce::default();
    nonce[3..11].copy_from_slice(&number.to_be_bytes());
    nonce[11] = is_last.into();
    nonce
}

fn read_up_to(source: &mut impl Read, length: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length + TAG_BYTES);
    let mut limited = source.take(length as u64);
    limited.read_to_end(&mut bytes).map_err(failed)?;
    Ok(bytes)
}
