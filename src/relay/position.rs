//! All that the relay holds of a session between two rounds. With it, any process can take the next one.
//!
//! A site answers a repeated request as it did before, so it doesn't matter how much of that round has happened already.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use weft_protocols::io::Progress;
use weft_stats::syntax::to_base64;

use super::transport::Transport;
use crate::error::Result;
use crate::session::Nonce;
use crate::session::envelope::{Envelope, splice};
use crate::system::random::fresh;

/// So many random bytes that no two sessions ever share a name.
const NAME_BYTES: usize = 18;

#[derive(Serialize, Deserialize)]
pub struct Position {
    pub session: String,
    /// The next.
    pub turn: u64,
    /// Of decoded bodies so far, in all directions.
    pub bytes: u64,
    /// In the order of the sites.
    pub standings: Vec<Standing>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Standing {
    pub site: String,
    /// As its hello announced it.
    pub epoch: Option<String>,
    /// Of its hello too. An analyst signs it with each later turn.
    pub nonce: Nonce,
    #[serde(skip)]
    pub inbox: Vec<Envelope>,
    pub progress: Option<Progress>,
    pub result: Option<Box<RawValue>>,
}

impl Position {
    /// Of a new session.
    pub fn start(sites: &[Transport]) -> Result<Position> {
        let standing = |site: &Transport| Standing {
            site: site.name.clone(),
            ..Standing::default()
        };
        Ok(Position {
            session: to_base64(&fresh::<NAME_BYTES>()?),
            turn: 0,
            bytes: 0,
            standings: sites.iter().map(standing).collect(),
        })
    }

    pub fn is_at_the_end(&self) -> bool {
        self.standings.iter().all(|site| site.result.is_some())
    }

    /// That of the site with the most to move, which is in every stage.
    pub fn progress(&self) -> Option<Progress> {
        let mut progress = self
            .standings
            .iter()
            .filter_map(|site| site.progress.as_ref())
            .max_by_key(|progress| progress.total)?
            .clone();
        // A site wrote it, and it goes to a terminal.
        progress.stage.retain(|letter| letter.is_ascii_lowercase());
        Some(progress)
    }

    /// JSON values: one without the inboxes, and then each of those, which [`splice`] writes much faster.
    pub fn encode(&self) -> Vec<Vec<u8>> {
        // Its types can't fail to serialise.
        let mut parts = vec![serde_json::to_vec(self).unwrap_or_default()];
        let inboxes = self.standings.iter().map(|site| &site.inbox);
        parts.extend(inboxes.map(|inbox| splice(b"[]", 0, inbox)));
        parts
    }

    /// None unless it is a position of just these sites, which may have been in another order.
    pub fn decode(bytes: &[u8], sites: &[Transport]) -> Option<Position> {
        let mut reader = serde_json::Deserializer::from_slice(bytes);
        let mut position = Position::deserialize(&mut reader).ok()?;
        for standing in &mut position.standings {
            standing.inbox = Vec::deserialize(&mut reader).ok()?;
        }
        let place = |standing: &Standing| sites.iter().position(|it| it.name == standing.site);
        position.standings.sort_by_key(place);
        let places = position.standings.iter().map(place);
        places.eq((0..sites.len()).map(Some)).then_some(position)
    }
}
