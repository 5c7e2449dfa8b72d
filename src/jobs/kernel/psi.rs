//! `psi`: the ids that all sites have, or with `"reveal": "slots"` the hidden linkage.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::json;
use weft_protocols::io::{Io, Resumable, Scope, Traffic};
use weft_protocols::random::hash;
use weft_protocols::sets::Ids;
use weft_protocols::sets::link::Linkage;
use weft_protocols::sets::psi::Method;
use weft_stats::charter::{Charter, MAX_HOLDERS};
use weft_stats::linkage::Dummies;
use weft_stats::syntax::{canonical, typed};

use super::ids::read_ids;
use super::request::check_purpose;
use crate::error::{Result, require};
use crate::home::Debit;
use crate::jobs::admission::{self, Admission, Paid};
use crate::session::{Context, Job, Start, Started};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Spec {
    purpose: String,
    #[serde(default)]
    reveal: Reveal,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    method: Option<Pinned>,
}

/// The methods that a job may insist on.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Pinned {
    Ecdh,
}

#[derive(Default, Serialize, Deserialize)]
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
        method: Method,
    },
    /// The charter is in canonical form.
    Slots { charter: String },
}

/// `json!` would first make a value of each row.
fn rows_as_json(rows: &[u32]) -> String {
    // Its types can't fail to serialise.
    serde_json::to_string(&HashMap::from([("rows", rows)])).unwrap_or_default()
}

fn stored_ids() -> Ids {
    Ids::in_scope(&Scope::new("psi"))
}

/// It shows no overlaps, so all of `link_epsilon` hides the histogram.
fn dummies_of(charter: &Charter) -> Result<Dummies> {
    Ok(Dummies::new(charter, &charter.link_guarantee().epsilon)?)
}

impl Job for PsiJob {
    const COMMAND: &str = "psi";

    fn start(start: Start) -> Result<Started<Self>> {
        let spec: Spec = typed(start.job)?;
        check_purpose(&spec.purpose)?;
        let charter = start.charter;
        require!(
            charter.sites.len() <= MAX_HOLDERS,
            TooLarge,
            "`psi` takes a charter of at most {MAX_HOLDERS} sites"
        );
        if matches!(spec.reveal, Reveal::Slots) {
            require!(
                spec.method.is_none() || Linkage::shows_histogram(charter.sites.len()),
                BadRequest,
                "two sites find their slots by oblivious transfer, so `method` can't be \"ecdh\" with `reveal` \"slots\""
            );
            dummies_of(charter)?.check_size()?;
        }
        let capacity = charter.sites[&start.home.identity.name].capacity;
        let ids = read_ids(start.input, charter, capacity)?;
        stored_ids().store(start.blobs, start.random, &ids, capacity)?;
        let job = match spec.reveal {
            Reveal::Rows => PsiJob::Rows {
                capacities: charter.capacities(),
                method: match spec.method {
                    Some(Pinned::Ecdh) => Method::Ecdh,
                    None => Method::quickest(&charter.capacities()),
                },
            },
            Reveal::Slots => PsiJob::Slots {
                charter: canonical(charter),
            },
        };
        Ok(Started::without_snapshot(
            job,
            hash("weft psi", &[canonical(&spec).as_bytes()]),
        ))
    }

    fn run(&self, io: &mut Io, context: &Context) -> Resumable<String> {
        match self {
            PsiJob::Rows { capacities, method } => {
                io.expect(method.traffic(capacities).moved_by(io.me()));
                let rows = method.intersect(io, &stored_ids(), capacities)?;
                Ok(rows_as_json(&rows))
            }
            PsiJob::Slots { charter } => {
                let charter = Charter::parse(charter)?;
                let dummies = dummies_of(&charter)?;
                io.expect(traffic_for_slots(&charter, &dummies).moved_by(io.me()));
                let admitted = admit(io, context, &charter)?;
                find_slots(io, &admitted, &dummies)
            }
        }
    }
}

/// Leave to link. It costs what a study's linkage does wherever there is a budget, since more than two sites show the
/// same noisy histogram.
enum Admitted {
    Paid { _proof: Box<Paid> },
    CharterHasNoBudget,
}

fn admit(io: &mut Io, context: &Context, charter: &Charter) -> Resumable<Admitted> {
    let Some(privacy) = &charter.privacy else {
        return Ok(Admitted::CharterHasNoBudget);
    };
    // Without snapshots every linkage is a new one.
    let id = hash("weft psi linkage", &[context.transcript]);
    let admission = Admission {
        context,
        charter,
        debits: vec![Debit::for_linkage(id, privacy)],
        counts_at_once: false,
    };
    let offers = admission.offers(io, || Ok(()), |_| Ok(()))?;
    Ok(Admitted::Paid {
        _proof: Box::new(admission.pay(io, &offers, &id, || Ok(()))?),
    })
}

fn find_slots(io: &mut Io, _: &Admitted, dummies: &Dummies) -> Resumable<String> {
    let linkage = dummies.linkage();
    let key = io.step("dummies' key", |step| Ok(step.random.array()))?;
    let draw = || Ok(dummies.draw(&key)?);
    linkage.run(io, &stored_ids(), draw, |_, linked| {
        Ok(json!({"slots": linked.slots, "size": linkage.slots()}).to_string())
    })
}

fn traffic_for_slots(charter: &Charter, dummies: &Dummies) -> Traffic {
    let admission = match charter.privacy {
        Some(_) => admission::traffic::<()>(charter.sites.len(), 1),
        None => Traffic::default(),
    };
    admission.then(&dummies.linkage().traffic())
}
