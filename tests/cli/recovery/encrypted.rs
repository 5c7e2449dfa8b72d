//! Backups in the age format. `age-keygen` made the keys in `age/`, and `age` 1.1.1 made `zeros.age`.

use std::path::Path;

use serde_json::json;
use weft::system::age::{self, Identities, Recipient};

use super::{noisy, seed, sites};
use crate::support::*;

const CHUNK_BYTES: usize = 1 << 16;
const TAG_BYTES: usize = 16;

fn fixture(name: &str) -> String {
    let root = env!("CARGO_MANIFEST_DIR");
    format!("{root}/tests/cli/recovery/age/{name}")
}

fn public_key(name: &str) -> String {
    let text = std::fs::read_to_string(fixture(name)).unwrap();
    let mut words = text.split_whitespace();
    words.find(|word| word.starts_with("age1")).unwrap().into()
}

fn encrypted(plain: &[u8]) -> Vec<u8> {
    let recipient = Recipient::parse(&public_key("first.key")).unwrap();
    let mut file = Vec::new();
    age::encrypt(&[recipient], plain, &mut file).unwrap();
    file
}

fn decrypted(file: &[u8]) -> Result<Vec<u8>, String> {
    let identities = Identities::read(fixture("first.key").as_ref()).unwrap();
    let mut plain = Vec::new();
    age::decrypt(&identities, file, &mut plain).map_err(|it| it.to_string())?;
    Ok(plain)
}

#[test]
fn a_file_of_the_age_program_opens() {
    let file = std::fs::read(fixture("zeros.age")).unwrap();
    assert!(decrypted(&file).unwrap() == [0; CHUNK_BYTES + 1]);
}

#[test]
fn content_of_any_length_comes_back_and_none_can_be_cut_off() {
    for length in [0, 1, CHUNK_BYTES - 1, CHUNK_BYTES, 2 * CHUNK_BYTES + 1] {
        let plain = Vec::from_iter((0..length).map(|at| (at % 251) as u8));
        assert!(decrypted(&encrypted(&plain)).unwrap() == plain);
    }
    let file = encrypted(&[7; 2 * CHUNK_BYTES]);
    let first_chunk = &file[..file.len() - CHUNK_BYTES - TAG_BYTES];
    refused(decrypted(first_chunk), &["corrupt_state", "cut short"]);
    refused(decrypted(&[&file[..], b"\0"].concat()), &["corrupt_state"]);
}

#[test]
fn every_changed_byte_and_every_cut_is_refused() {
    let file = encrypted(b"patients");
    for at in 0..file.len() {
        let mut changed = file.clone();
        changed[at] ^= 1;
        refused(decrypted(&changed), &["damaged"]);
        refused(decrypted(&file[..at]), &["damaged"]);
    }
}

#[test]
fn each_recipient_restores_the_whole_site() {
    let sites = sites();
    sites.release(&noisy(1.0));
    let before = sites.status("a");
    let backup = sites.path("backup.age");
    let keys = ["first.key", "second.key"];
    let [first, second] = keys.map(public_key);
    let command = [
        "backup",
        &backup,
        "--recipient",
        &first,
        "--recipient",
        &second,
    ];
    assert_mentions(&sites.run("a", &command).unwrap(), &["encrypted to"]);
    let file = std::fs::read(&backup).unwrap();
    for secret in [&seed(&sites, "a")[..], b"CREATE TABLE"] {
        assert!(!file.windows(secret.len()).any(|it| it == secret));
    }
    assert_mentions(&sites.run("a", &["doctor"]).unwrap(), &[", encrypted"]);
    let logged = &sites.logged("a", "backup")[0];
    assert_eq!(logged["recipients"], json!([first, second]));

    for key in keys {
        let restore = ["restore", &backup, "--identity", &fixture(key)];
        sites.run(key, &restore).unwrap();
        assert_eq!(sites.status(key), merged(&before, json!({"paused": true})));
    }
}

#[test]
fn a_wrong_key_or_a_damaged_backup_leaves_nothing_behind() {
    let sites = Sites::new(&[1, 1], json!({}));
    let backup = sites.path("backup.age");
    let back_up = |key: &str| sites.run("a", &["backup", &backup, "--recipient", key]);
    let identity = fixture("first.key");
    let text = std::fs::read_to_string(&identity).unwrap();
    let secret = text.lines().last().unwrap();
    let refusal = back_up(secret).unwrap_err();
    assert!(refusal.contains("public X25519 key") && !refusal.contains(secret));
    refused(back_up(&public_key("first.key")[..61]), &["mistyped"]);
    let zero = "age1qqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqq5cu47z";
    refused(back_up(zero), &["hides nothing"]);
    assert!(!Path::new(&backup).exists());

    back_up(&public_key("first.key")).unwrap();
    let restore = |file: &str, key: &str| sites.run("new", &["restore", file, "--identity", key]);
    refused(sites.run("new", &["restore", &backup]), &["`--identity`"]);
    refused(
        restore(&backup, &fixture("second.key")),
        &["not_allowed", "none of the identity file's keys"],
    );
    refused(restore(&backup, &sites.write("empty", "")), &["no key"]);
    refused(restore(&backup, &sites.path("charter.toml")), &["line 1"]);
    let armored = sites.write("armored", "-----BEGIN AGE ENCRYPTED FILE-----\n");
    refused(restore(&armored, &identity), &["bad_request", "armor"]);
    let file = std::fs::read(&backup).unwrap();
    let short = sites.write("short.age", &file[..file.len() - 1]);
    refused(restore(&short, &identity), &["corrupt_state", "short.age"]);
    assert_eq!(std::fs::read_dir(sites.path("new")).unwrap().count(), 0);
    restore(&backup, &identity).unwrap();
}
