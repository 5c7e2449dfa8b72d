//! Files in the age format, version 1, encrypted to X25519 keys. The `age` program reads and writes the same.
//!
//! A random file key is wrapped for each recipient in the `header`, and keys the `payload`.

mod header;
mod keys;
mod payload;

use std::io::{self, BufRead, Read, Write};

use chacha20poly1305::{ChaCha20Poly1305, KeyInit};
use hkdf::Hkdf;
use sha2::Sha256;
use zeroize::Zeroizing;

use crate::error::{Error, Result, error};
use crate::system::random::fresh;
pub use header::VERSION_LINE;
pub use keys::{Identities, Recipient};

/// How a file starts that `age --armor` wrote, as text. weft reads only the binary form.
pub const ARMOR_START: &str = "-----BEGIN AGE";

type FileKey = Zeroizing<[u8; 16]>;

pub fn encrypt(recipients: &[Recipient], plain: impl Read, mut out: impl Write) -> Result<()> {
    let file_key = Zeroizing::new(fresh()?);
    let header = header::write(recipients, &file_key)?;
    out.write_all(header.as_bytes()).map_err(failed)?;
    payload::encrypt(&file_key, plain, out)
}

/// After an error `out` may have a part of the file, which must not be used.
pub fn decrypt(identities: &Identities, mut file: impl BufRead, out: impl Write) -> Result<()> {
    let file_key = header::read(identities, &mut file)?;
    payload::decrypt(&file_key, file, out)
}

/// For a file that turns out to be encrypted.
pub fn needed(identities: Option<&Identities>) -> Result<&Identities> {
    identities.ok_or_else(|| {
        error!(
            BadRequest,
            "it is encrypted; name the file of a recipient's secret key with `--identity`"
        )
    })
}

/// HKDF-SHA-256.
fn derive(secret: &[u8], salt: &[u8], label: &str) -> Zeroizing<[u8; 32]> {
    let mut key = Zeroizing::new([0; 32]);
    Hkdf::<Sha256>::new(Some(salt), secret)
        .expand(label.as_bytes(), &mut *key)
        .expect("HKDF gives up to 255 blocks, and this is one");
    key
}

fn cipher(secret: &[u8], salt: &[u8], label: &str) -> ChaCha20Poly1305 {
    ChaCha20Poly1305::new((&*derive(secret, salt, label)).into())
}

fn failed(cause: io::Error) -> Error {
    error!(BadRequest, "{cause}")
}

fn damaged(part: &str) -> Error {
    error!(
        CorruptState,
        "the encrypted file is damaged or cut short, in its {part}"
    )
}
