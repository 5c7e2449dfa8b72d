//! Noise is keyed by the sites' seeds and epochs, so fixing both in the homes seeds a test.

use std::path::Path;

use weft::home::Home;
use weft::identity::{Identity, PublicKey};

fn database(home: &Path) -> rusqlite::Connection {
    rusqlite::Connection::open(home.join("site.db")).unwrap()
}

/// Before the home adopts a charter. Returns its new key.
pub fn fix_seed(home: &Path, byte: u8) -> PublicKey {
    let identity = Identity::new(String::new(), [byte; 32]);
    let (key, seal) = (identity.public(), identity.derive("weft ledger seal", blake3::hash(b"[]").as_bytes()));
    database(home).execute("UPDATE identity SET seed = ?, key = ?", ([byte; 32], key.0)).unwrap();
    database(home).execute("UPDATE state SET ledger_seal = ?", [seal]).unwrap();
    key
}

/// After it has loaded its data.
pub fn fix_epoch(home: &Path) {
    let mut info = Home::open(home).unwrap().snapshot_info().unwrap().unwrap();
    info.epoch = [3; 32];
    database(home).execute("UPDATE snapshot SET epoch = ?, checksum = ?", (info.epoch, info.checksum())).unwrap();
}
