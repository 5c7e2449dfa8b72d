//! Reaching into the homes, past the binary.

use std::path::PathBuf;

use serde_json::json;
use weft::session::Store;
use weft::system::seal::Seal;

use super::seeds;
use super::sites::Sites;

impl Sites {
    pub fn database(&self, site: &str) -> rusqlite::Connection {
        rusqlite::Connection::open(self.database_path(site)).unwrap()
    }

    pub fn execute(&self, site: &str, statements: &str) {
        self.database(site).execute_batch(statements).unwrap();
    }

    pub fn execute_everywhere(&self, statements: &str) {
        for site in &self.names {
            self.execute(site, statements);
        }
    }

    /// With `fix_epochs`, this seeds a test. It comes first.
    pub fn fix_seeds(&mut self) {
        for (name, byte) in self.names.iter().zip(1..) {
            let key = seeds::fix_seed(self.path(name).as_ref(), byte);
            self.charter["sites"][name]["key"] = json!(key);
        }
    }

    pub fn fix_epochs(&self) {
        for name in &self.names {
            seeds::fix_epoch(self.path(name).as_ref());
        }
    }

    pub fn set_epoch_secret(&self, site: &str, secret: [u8; 32]) {
        seeds::set_epoch(self.path(site).as_ref(), secret);
    }

    pub fn seed(&self, site: &str) -> [u8; 32] {
        let read = |row: &rusqlite::Row| row.get(0);
        let database = self.database(site);
        database
            .query_one("SELECT seed FROM identity", [], read)
            .unwrap()
    }

    /// Whether any file of the home has these bytes.
    pub fn stores(&self, site: &str, bytes: &[u8]) -> bool {
        let folders =
            [site, &format!("{site}/sessions")].map(|it| std::fs::read_dir(self.path(it)));
        let mut files = folders.into_iter().flatten().flatten().flatten();
        files.any(|file| {
            let content = std::fs::read(file.path()).unwrap_or_default();
            content.windows(bytes.len()).any(|window| window == bytes)
        })
    }

    /// A blob of the site's one session, if it has that.
    pub fn session_blob(&self, site: &str, name: &str) -> Option<Vec<u8>> {
        let mut store = Store::open(&self.session_files(site).pop()?, Seal::default()).unwrap();
        store.whole_blob(name).unwrap()
    }

    /// Writes over the start of such a blob, with checksums to match.
    pub fn forge_session_blob(&self, site: &str, name: &str, bytes: &[u8]) {
        let mut store =
            Store::open(&self.session_files(site).pop().unwrap(), Seal::default()).unwrap();
        store.blobs().write(name, 0, bytes).unwrap();
        store.commit(store.last().unwrap()).unwrap();
    }

    /// The sessions' heads. Asserts that no other file has outlived its head.
    pub fn session_files(&self, site: &str) -> Vec<PathBuf> {
        let entries = std::fs::read_dir(self.path(&format!("{site}/sessions"))).unwrap();
        let mut files: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
        for file in &files {
            assert!(files.contains(&file.with_extension("db")), "{file:?}");
        }
        files.retain(|file| file.extension().unwrap() == "db");
        files
    }
}
