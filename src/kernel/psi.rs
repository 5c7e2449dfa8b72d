//! `psi`: the ids that all sites have, or with `"reveal": "slots"` the hidden linkage.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use weft_protocols::io::{Io, Traffic};
use weft_protocols::random::hash;
use weft_protocols::sets::{Id, psi, store_ids};

use super::check_purpose;
use super::values::Integer;
use crate::charter::Charter;
use crate::data::{IdRule, exact_id};
use crate::error::{Result, error, require};
use crate::identity::Digest;
use crate::linkage::Dummies;
use crate::session::{Context, Job, Start, Started};
use crate::syntax::{canonical, items, typed};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Spec {
    purpose: String,
    #[serde(default)]
    reveal: Reveal,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reveal {
    #[default]
    Rows,
    Slots,
}

#[derive(Serialize, Deserialize)]
pub enum PsiJob {
    Rows {
        capacities: Vec<usize>,
    },
    Slots {
        dummies: Box<Dummies>,
        /// Stands in for an epoch: it is the same exactly when this site's ids, the job and the charter are.
        token: Digest,
    },
}

/// Ids compare as the charter says, and byte for byte if it doesn't.
fn read_ids(input: Option<&Value>, charter: &Charter, capacity: usize) -> Result<Vec<Id>> {
    let only_field =
        input.and_then(Value::as_object).filter(|fields| fields.len() == 1).and_then(|fields| fields.get("ids"));
    let given = items(only_field.ok_or_else(|| error!(BadRequest, "`input` must be {{\"ids\": [...]}}"))?);
    require!(
        given.len() <= capacity,
        TooLarge,
        "there are {} ids, and this site's `capacity` is {capacity}",
        given.len()
    );
    let mut positions = HashMap::with_capacity(given.len());
    let read = |(at, value): (usize, &Value)| {
        let id = read_id(value, charter.ids).map_err(|cause| cause.at(format_args!("ids[{at}]")))?;
        match positions.insert(id, at) {
            Some(earlier) => Err(error!(BadRequest, "ids[{earlier}] and ids[{at}] are the same id")),
            None => Ok(id),
        }
    };
    given.iter().enumerate().map(read).collect()
}

fn read_id(value: &Value, rule: Option<IdRule>) -> Result<Id> {
    let text = value.as_str().map(String::from).or_else(|| Some(Integer::from_json(value)?.0.to_string()));
    let text = text.ok_or_else(|| error!(BadRequest, "an id is a string, or an integer below 2^53"))?;
    let id = match rule {
        Some(rule) => rule.id(&[text.trim()]).map_err(|(_, cause)| cause)?,
        None => (!text.is_empty()).then(|| exact_id(&[text.as_bytes()])),
    };
    id.ok_or_else(|| error!(BadRequest, "the id is blank or stands for a missing value"))
}

impl Job for PsiJob {
    const COMMAND: &str = "psi";

    fn start(Start { home, charter, job, input, blobs, random }: Start) -> Result<Started<Self>> {
        let (spec, capacity): (Spec, _) = (typed(job)?, charter.sites[&home.identity.name].capacity);
        check_purpose(&spec.purpose)?;
        let (mut ids, digest): (_, Digest) =
            (read_ids(input, charter, capacity)?, hash("weft psi", &[canonical(&spec).as_bytes()]));
        store_ids(blobs, random, &ids, capacity)?;
        let job = if spec.reveal == Reveal::Rows {
            PsiJob::Rows { capacities: charter.capacities() }
        } else {
            ids.sort_unstable();
            let subject = hash("weft psi input", &[&charter.digest(), &digest, ids.as_flattened()]);
            PsiJob::Slots {
                dummies: Box::new(Dummies::new(charter)),
                token: home.identity.derive("weft psi token", &subject),
            }
        };
        Ok(Started { job, digest, epoch: Digest::default() })
    }

    fn run(&self, io: &mut Io, context: &Context) -> weft_protocols::Result<Result<String>> {
        let me = io.me();
        let (dummies, token) = match self {
            PsiJob::Rows { capacities } => {
                io.expect(psi::traffic(capacities).moved_by(me));
                return Ok(Ok(json!({"rows": psi::intersect(io, capacities)?}).to_string()));
            }
            PsiJob::Slots { dummies, token } => (dummies, token),
        };
        let (linkage, mut traffic) = (dummies.linkage(), Traffic::default());
        traffic.phase((1..io.sites()).map(|site| (site, 0, token.len())));
        io.expect(traffic.then(&linkage.traffic()).moved_by(me));
        // The dummies are the same exactly when all inputs are, so neither a retry nor a change exposes them.
        let needs: Vec<_> = io.peers().into_iter().filter(|_| me == 0).map(|peer| (peer, token.len())).collect();
        let subject: Digest = io.gather(&needs, |step, tokens| {
            if me != 0 {
                step.send(0, token)?;
            }
            Ok(hash("weft psi link identity", &[token, &tokens.concat()]))
        })?;
        let draw = || Ok(dummies.draw(&context.home.identity.derive("weft link dummies", &subject))?);
        linkage
            .run(io, draw, |_, linked| Ok(json!({"slots": linked.slots, "size": linkage.slots()}).to_string()))
            .map(Ok)
    }
}
