//! The charter that the site has adopted, and the earlier ones that its releases verify against.

use serde_json::json;
use weft_stats::charter::Charter;
use weft_stats::key::Digest;
use weft_stats::syntax::to_base64;

use super::handle::Home;
use crate::error::{Result, error, require};

pub struct StoredCharter {
    pub charter: Charter,
    /// As the custodian gave it.
    pub text: String,
}

impl Home {
    pub(super) fn stored_charter(&self, digest: &Digest) -> Result<StoredCharter> {
        let query = "SELECT text FROM charters WHERE digest = ?";
        let text: String = self.database.value(query, [digest])?;
        match Charter::parse(&text) {
            Ok(charter) if charter.digest() == *digest => Ok(StoredCharter { charter, text }),
            _ => Err(error!(
                CorruptState,
                "the stored charter is damaged; adopt it again"
            )),
        }
    }

    pub fn adopted(&self) -> Result<Option<Charter>> {
        match self.database.state("charter")? {
            Some(digest) => Ok(Some(self.stored_charter(&digest)?.charter)),
            None => Ok(None),
        }
    }

    pub fn charter(&self) -> Result<Charter> {
        self.adopted()?.ok_or_else(|| {
            error!(
                NotAllowed,
                "this site has adopted no charter; run `weft adopt`"
            )
        })
    }

    /// The adopted charter, unless it has this digest. One of many columns is slow to read, and is most often the
    /// one that the session has.
    pub fn adopted_other_than(&self, digest: &Digest) -> Result<Option<Charter>> {
        if self.database.state::<Option<Digest>>("charter")? == Some(*digest) {
            return Ok(None);
        }
        self.charter().map(Some)
    }

    pub fn adopt(&self, text: &str) -> Result<Charter> {
        let charter = Charter::parse(text)?;
        self.check_pinned(&charter)?;
        let digest = charter.digest();
        let details = json!({
            "name": charter.name,
            "charter": to_base64(&digest),
            "privacy": charter.privacy,
        });
        let database = &self.database;
        database.atomically(|| {
            database.execute(
                "INSERT OR REPLACE INTO charters VALUES (?, ?)",
                (digest, text),
            )?;
            database.execute("UPDATE state SET charter = ?", [digest])?;
            self.erase_unpinned_seeds()?;
            self.record("adopt", details)
        })?;
        Ok(charter)
    }

    fn check_pinned(&self, charter: &Charter) -> Result<()> {
        let name = &self.identity.name;
        let pinned = charter.key_of(name)?;
        let own = self.identity.public();
        require!(
            self.identity.lineage.since(&pinned).is_some(),
            PeerNotRecognized,
            "the charter pins the key {pinned} for {name:?}, but this home's key is {own}"
        );
        Ok(())
    }
}
