//! The job `{"check": true}`: a site says who it is and what it is ready for. It starts no session and changes nothing.
//!
//! But for the versions, it tells a caller what the hellos or the refusal of a turn 0 would.

use serde::{Deserialize, Serialize};
use serde_json::value::to_raw_value;
use serde_json::{Value, json};
use weft_stats::key::PublicKey;
use weft_stats::syntax::to_base64;

use super::job::PROTOCOL_VERSION;
use super::request::{Parsed, Reply, Response, Status};
use crate::error::Result;
use crate::home::Home;

pub fn check_job() -> Value {
    json!({"check": true})
}

#[derive(Serialize, Deserialize)]
pub struct Readiness {
    pub site: String,
    pub key: PublicKey,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub former_keys: Vec<PublicKey>,
    pub version: String,
    pub protocol_version: u64,
    /// The adopted one's digest.
    pub charter: Option<String>,
    /// None unless it has a snapshot that fits that charter.
    pub epoch: Option<String>,
}

pub(super) fn is_check(request: &Parsed) -> bool {
    request.turn == 0 && request.input.is_none() && request.job == Some(check_job())
}

pub(super) fn answer(home: &Home) -> Result<Reply> {
    home.check_unpaused()?;
    let site = &home.identity.name;
    let charter = home.adopted()?;
    let snapshot = home
        .snapshot_info()?
        .filter(|snapshot| charter.as_ref().is_some_and(|it| snapshot.fits(it, site)));
    let readiness = Readiness {
        site: site.clone(),
        key: home.identity.public(),
        former_keys: home.identity.former_keys(),
        version: env!("CARGO_PKG_VERSION").into(),
        protocol_version: PROTOCOL_VERSION,
        charter: charter.map(|charter| to_base64(&charter.digest())),
        epoch: snapshot.map(|snapshot| to_base64(&snapshot.epoch)),
    };
    Ok(Reply::from(Response {
        status: Some(Status::Done),
        outbox: Some(Vec::new()),
        // Its types can't fail to serialise.
        result: to_raw_value(&readiness).ok(),
        ..Response::default()
    }))
}
