//! Signing requests with the key in an analyst's home.

use weft_stats::charter::Charter;
use weft_stats::key::{Digest, PublicKey};

use super::transport::Transport;
use crate::error::{Error, Result, error};
use crate::home::{Asker, Home, Identity};
use crate::session::{Nonce, Request, Signature};

pub struct Signer {
    identity: Identity,
    charter: Digest,
}

impl Signer {
    /// None for a charter without analysts, and then no home is opened.
    pub fn for_sites<'a>(
        charter: &Charter,
        sites: impl IntoIterator<Item = &'a Transport>,
    ) -> Result<Option<Signer>> {
        if charter.analysts.is_empty() {
            return Ok(None);
        }
        let needed =
            "the charter's sites serve only its analysts, so name your home with `--analyst`";
        // A session has one analyst, or its sites would refuse each other.
        let home = sites.into_iter().find_map(|site| site.analyst.as_deref());
        let folder = home.ok_or_else(|| error!(BadRequest, "{needed}"))?;
        let in_the_home = |cause: Error| cause.at(folder.display()).at(needed);
        let home = Home::open(folder).map_err(in_the_home)?;
        let own = home.identity.lineage.keys();
        let pinned = own.filter(|key| charter.analyst_with(key).is_some()).last();
        let key = pinned.unwrap_or(home.identity.public());
        Asker::pinned(key, charter).map_err(in_the_home)?;
        let identity = home.identity_with(&key).map_err(in_the_home)?;
        Ok(Some(Signer {
            identity,
            charter: charter.digest(),
        }))
    }

    pub fn key(&self) -> PublicKey {
        self.identity.public()
    }

    pub fn sign(&self, request: &Request, nonce: &Nonce) -> Signature {
        Signature::new(&self.identity, request, &self.charter, nonce)
    }
}
