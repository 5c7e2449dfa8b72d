//! Signs requests as docs/analysts.md says. It shares no code with weft's relay.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use weft::home::{Home, Identity};
use weft_protocols::random::hash;
use weft_stats::key::Digest;
use weft_stats::syntax::{from_base64, to_base64};

use crate::support::{Sites, merged};

/// The third of a hello's fields.
const NONCE: std::ops::Range<usize> = 64..96;

/// For one session at a time.
pub struct Signer {
    identity: Identity,
    charter: Digest,
    /// By site.
    pub nonces: BTreeMap<String, Vec<u8>>,
}

fn text(value: &Value) -> &[u8] {
    value.as_str().unwrap_or_default().as_bytes()
}

fn number(value: &Value) -> [u8; 8] {
    value.as_u64().unwrap_or_default().to_le_bytes()
}

fn header_digest(envelope: &Value) -> Digest {
    let [session, from, to] = ["session", "from", "to"].map(|field| text(&envelope[field]));
    let [version, seq] = ["v", "seq"].map(|field| number(&envelope[field]));
    hash("weft envelope header", &[&version, session, from, to, &seq])
}

impl Signer {
    pub fn new(sites: &Sites, analyst: &str) -> Signer {
        Signer {
            identity: Home::open(sites.path(analyst).as_ref()).unwrap().identity,
            charter: sites.parsed_charter().digest(),
            nonces: BTreeMap::new(),
        }
    }

    pub fn signed(&self, site: &str, request: &Value) -> Value {
        let is_first = request["turn"] == 0;
        let nonce: &[u8] = if is_first {
            &[0; 32]
        } else {
            &self.nonces[site]
        };
        let job = request.get("job").map(Value::to_string).unwrap_or_default();
        let inbox = request["inbox"].as_array().unwrap();
        let mut headers = Vec::from_iter(inbox.iter().map(header_digest));
        headers.sort();
        let digest: Digest = hash(
            "weft request",
            &[
                &self.charter,
                nonce,
                text(&request["session"]),
                &number(&request["turn"]),
                job.as_bytes(),
                text(&request["input"]),
                &number(&request["max_bytes"]),
                &headers.concat(),
            ],
        );
        let analyst = json!({
            "key": self.identity.public(),
            "charter": to_base64(&self.charter),
            "sig": to_base64(&self.identity.sign(&digest)),
        });
        merged(request, json!({"analyst": analyst}))
    }

    pub fn call(&mut self, sites: &Sites, site: &str, request: &Value) -> Result<Value, String> {
        let response = sites.call(site, "step", &self.signed(site, request))?;
        if request["turn"] == 0 {
            self.read_hello(site, &response);
        }
        Ok(response)
    }

    /// From the response to turn 0.
    pub fn read_hello(&mut self, site: &str, response: &Value) {
        let hello = from_base64(response["outbox"][0]["body"].as_str().unwrap()).unwrap();
        self.nonces.insert(site.into(), hello[NONCE].into());
    }

    /// Relays a study up to the turn `stop`. Returns the request that each site would have got next.
    pub fn begin(&mut self, sites: &Sites, study: &Value, stop: u64) -> BTreeMap<String, Value> {
        let mut next = BTreeMap::new();
        let outcome = sites.study_through(study, |site, request| {
            if request["turn"] != stop {
                return self.call(sites, site, request);
            }
            next.insert(site.to_owned(), request.clone());
            match next.len() == sites.names.len() {
                true => Err("stopped".into()),
                false => Ok(json!({"status": "running", "outbox": []})),
            }
        });
        assert_eq!(outcome.err().as_deref(), Some("stopped"));
        next
    }
}
