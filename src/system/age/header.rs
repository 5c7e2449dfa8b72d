//! The text that a file starts with: the version, a stanza for each recipient, and a MAC of those under the file key.
//!
//! ```text
//! age-encryption.org/v1
//! -> X25519 EPHEMERAL
//! BODY
//! --- MAC
//! ```

use std::io::{BufRead, Read};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD as BASE64;
use hmac::{Hmac, Mac};
use sha2::Sha256;

use super::keys::{Identities, Recipient, Wrapped};
use super::{FileKey, damaged, derive, failed};
use crate::error::{Result, error};

pub const VERSION_LINE: &str = "age-encryption.org/v1\n";
const X25519_STANZA: &str = "-> X25519 ";
/// The MAC covers all up to the end of this.
const LAST_LINE: &str = "---";
/// Room for thousands of recipients.
const MAX_BYTES: u64 = 1 << 20;

fn mac(file_key: &FileKey, stanzas: &str) -> Hmac<Sha256> {
    Hmac::<Sha256>::new_from_slice(&*derive(&**file_key, &[], "header"))
        .expect("HMAC takes a key of any length")
        .chain_update(stanzas)
        .chain_update(LAST_LINE)
}

pub fn write(recipients: &[Recipient], file_key: &FileKey) -> Result<String> {
    let mut stanzas = String::from(VERSION_LINE);
    for recipient in recipients {
        let wrapped = recipient.wrap(file_key)?;
        let ephemeral = BASE64.encode(wrapped.ephemeral);
        let body = BASE64.encode(wrapped.body);
        stanzas += &format!("{X25519_STANZA}{ephemeral}\n{body}\n");
    }
    let mac = BASE64.encode(mac(file_key, &stanzas).finalize().into_bytes());
    Ok(format!("{stanzas}{LAST_LINE} {mac}\n"))
}

/// Leaves `file` at the start of the payload.
pub fn read(identities: &Identities, file: &mut impl BufRead) -> Result<FileKey> {
    let (stanzas, stated_mac) = split(file)?;
    let file_key = wrapped_keys(&stanzas)?
        .iter()
        .find_map(|wrapped| identities.unwrap(wrapped).transpose())
        .transpose()?
        .ok_or_else(|| {
            error!(
                NotAllowed,
                "it is encrypted to none of the identity file's keys, or its header is damaged"
            )
        })?;
    mac(&file_key, &stanzas)
        .verify_slice(&stated_mac)
        .map_err(|_| damaged("header"))?;
    Ok(file_key)
}

/// The lines before the last, and the MAC.
fn split(file: &mut impl BufRead) -> Result<(String, [u8; 32])> {
    let mut limited = file.take(MAX_BYTES);
    let mut stanzas = String::new();
    loop {
        let mut line = Vec::new();
        limited.read_until(b'\n', &mut line).map_err(failed)?;
        let line = str::from_utf8(&line)
            .ok()
            .and_then(|line| line.strip_suffix('\n'))
            .filter(|line| !line.contains('\r'))
            .ok_or_else(|| damaged("header"))?;
        match line.split_once(' ') {
            Some((LAST_LINE, mac)) => return Ok((stanzas, decode(mac)?)),
            _ => stanzas.extend([line, "\n"]),
        }
    }
}

/// Stanzas of other types are for other programs, and only the MAC checks them.
fn wrapped_keys(stanzas: &str) -> Result<Vec<Wrapped>> {
    let mut lines = stanzas.lines();
    let mut keys = Vec::new();
    while let Some(line) = lines.next() {
        if let Some(ephemeral) = line.strip_prefix(X25519_STANZA) {
            keys.push(Wrapped {
                ephemeral: decode(ephemeral)?,
                body: decode(lines.next().unwrap_or_default())?,
            });
        }
    }
    Ok(keys)
}

fn decode(text: &str) -> Result<[u8; 32]> {
    let bytes = BASE64.decode(text).unwrap_or_default();
    bytes.try_into().map_err(|_| damaged("header"))
}
