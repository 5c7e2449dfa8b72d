//! Whose a session is. Under a charter with analysts, only the one who signed turn 0 may take its later turns.

use serde::{Deserialize, Serialize};
use weft_stats::charter::Charter;
use weft_stats::key::{Digest, PublicKey};

use super::job::Job;
use super::request::Parsed;
use super::signed::Nonce;
use crate::error::{Result, error, require};
use crate::home::{Asker, Home};

#[derive(Clone, Serialize, Deserialize)]
pub struct Owner {
    /// None if the session takes no signatures.
    pub analyst: Option<Asker>,
    pub charter: Digest,
    pub nonce: Nonce,
}

impl Owner {
    /// Checks turn 0. `nonce` is the one that the site's hello will have.
    pub fn new<J: Job>(request: &Parsed, charter: &Charter, nonce: Nonce) -> Result<Owner> {
        let digest = charter.digest();
        let mut analyst = None;
        if J::SERVES_ANALYSTS {
            if let Some(signature) = &request.analyst {
                signature.check_charter(&digest)?;
            }
            analyst = admit(request.analyst.as_ref().map(|it| it.key), charter)?;
        }
        let owner = Owner {
            analyst,
            charter: digest,
            nonce,
        };
        owner.check_signature(request, &Nonce::default())?;
        Ok(owner)
    }

    /// Checks a later turn. A session keeps its charter, but stops once the adopted one would not admit its owner.
    pub fn check<J: Job>(&self, request: &Parsed, home: &Home) -> Result<()> {
        self.check_signature(request, &self.nonce)?;
        if J::SERVES_ANALYSTS
            && let Some(adopted) = home.adopted_other_than(&self.charter)?
            && !adopted.analysts.is_empty()
        {
            admit(self.analyst.as_ref().map(|it| it.key), &adopted)?;
        }
        Ok(())
    }

    fn check_signature(&self, request: &Parsed, nonce: &Nonce) -> Result<()> {
        match (&self.analyst, &request.analyst) {
            (None, None) => Ok(()),
            (None, Some(_)) => Err(error!(BadRequest, "this session takes no `analyst`")),
            (Some(owner), Some(signature)) if signature.key == owner.key => {
                signature.check_charter(&self.charter)?;
                signature.verify(request, &self.charter, nonce)
            }
            (Some(_), _) => Err(error!(
                NotAllowed,
                "only the analyst who began a session may take its turns"
            )),
        }
    }
}

/// Who has this key, if the charter needs to know.
fn admit(key: Option<PublicKey>, charter: &Charter) -> Result<Option<Asker>> {
    let Some(key) = key else {
        require!(
            charter.analysts.is_empty(),
            NotAllowed,
            "this site serves only its charter's analysts, and the request is not signed"
        );
        return Ok(None);
    };
    Asker::pinned(key, charter).map(Some)
}
