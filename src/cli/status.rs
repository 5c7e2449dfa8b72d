//! What `weft status` shows.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use super::askers::{Askers, asked_by};
use crate::error::Result;
use crate::home::{Debit, Home, SnapshotInfo, TRAINING};
use crate::render::text::{self, aligned};
use weft_privacy::accounting::{Accounting, Privacy, Spent};
use weft_stats::charter::Charter;
use weft_stats::key::PublicKey;
use weft_stats::study::{Study, words};
use weft_stats::syntax::{self, is_default, to_base64};

/// Enough of a release's id for `weft export` to find it.
const SHORT_ID_CHARACTERS: usize = 12;

#[derive(Serialize)]
pub struct Status {
    name: String,
    key: PublicKey,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    former_keys: Vec<PublicKey>,
    /// The key that each peer has rotated to, if it has.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    followed_keys: BTreeMap<String, PublicKey>,
    #[serde(skip_serializing_if = "is_default")]
    sealed: bool,
    charter: Option<Adopted>,
    snapshot: Option<Frozen>,
    budget: Budget,
    paused: bool,
    approval_required: bool,
    open_sessions: i64,
    #[serde(skip_serializing_if = "is_default")]
    undisclosed_sessions: i64,
    kept_vectors: usize,
    releases: Vec<Paid>,
    /// Running one of these again costs nothing while the charter and the snapshots stay the same.
    unfinished: Vec<Paid>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    trainings: Vec<PaidTraining>,
    /// The sum of the trainings' ε for each unit, since the units protect different things.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    epsilon_by_unit: BTreeMap<String, f64>,
    #[serde(flatten)]
    askers: Askers,
}

#[derive(Serialize)]
struct Adopted {
    name: String,
    digest: String,
}

#[derive(Serialize)]
struct Frozen {
    epoch: String,
    patients: i64,
    fits: bool,
}

#[derive(Serialize)]
struct Budget {
    accounting: Accounting,
    spent_epsilon: f64,
    spent_delta: f64,
    total_epsilon: Option<f64>,
    total_delta: Option<f64>,
    linkages: usize,
}

#[derive(Serialize)]
struct Paid {
    id: String,
    time: String,
    epsilon: f64,
    delta: f64,
    study: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    analyst: Option<String>,
}

#[derive(Serialize)]
struct PaidTraining {
    id: String,
    time: String,
    epsilon: f64,
    delta: f64,
    training: Value,
    last_round: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    analyst: Option<String>,
}

/// The ledger, by what each debit was for.
#[derive(Default)]
struct Debits {
    releases: Vec<Paid>,
    unfinished: Vec<Paid>,
    trainings: Vec<PaidTraining>,
    linkages: usize,
}

fn followed_keys(home: &Home, charter: Option<&Charter>) -> Result<BTreeMap<String, PublicKey>> {
    let mut keys = BTreeMap::new();
    for (name, pin) in charter.iter().flat_map(|charter| &charter.sites) {
        keys.extend(home.followed_to(&pin.key)?.map(|key| (name.clone(), key)));
    }
    Ok(keys)
}

impl Status {
    pub fn new(home: &Home) -> Result<Status> {
        let name = &home.identity.name;
        let adopted = home.adopted()?;
        let charter = adopted.as_ref();
        let privacy = charter.and_then(|charter| charter.privacy.as_ref());
        let spent = home.spent()?;
        let debits = Debits::new(home)?;
        let snapshot = home.snapshot_info()?;
        Ok(Status {
            name: name.clone(),
            key: home.identity.public(),
            former_keys: home.identity.former_keys(),
            followed_keys: followed_keys(home, charter)?,
            sealed: home.is_sealed(),
            charter: charter.map(Adopted::new),
            snapshot: snapshot.map(|info| Frozen::new(&info, charter, name)),
            budget: Budget::new(&spent, privacy, debits.linkages),
            paused: home.is_paused()?,
            approval_required: home.needs_approval()?,
            open_sessions: home.open_sessions()?,
            undisclosed_sessions: home.undisclosed_sessions()?,
            kept_vectors: home.kept_names()?.len(),
            releases: debits.releases,
            unfinished: debits.unfinished,
            epsilon_by_unit: epsilon_by_unit(&debits.trainings),
            trainings: debits.trainings,
            askers: Askers::new(home, charter)?,
        })
    }

    pub fn text(&self) -> String {
        let paused = if self.paused { ", paused" } else { "" };
        let charter = self
            .charter
            .as_ref()
            .map_or("none", |charter| &charter.name);
        let snapshot = self.snapshot.as_ref().map_or("none".into(), Frozen::text);
        let approval = if self.approval_required {
            "required"
        } else {
            "not required"
        };
        let undisclosed = match self.undisclosed_sessions {
            0 => String::new(),
            count => format!(", {count} for `weft disclose`"),
        };
        let kept = match self.kept_vectors {
            0 => String::new(),
            count => format!("kept      {count}; see `weft kept`\n"),
        };
        let units = self.epsilon_by_unit.iter();
        let units = units.map(|(unit, epsilon)| {
            format!("          of which trainings of the unit {unit}: epsilon {epsilon}\n")
        });
        let sealed = if self.sealed { ", sealed" } else { "" };
        let former = self.former_keys.iter().rev();
        let followed = self.followed_keys.iter();
        [
            format!("site      {}{sealed}{paused}\n", self.name),
            format!("key       {}\n", self.key),
            former
                .map(|key| format!("          before it, {key}\n"))
                .collect(),
            followed
                .map(|(peer, key)| format!("peer      {peer} has rotated to {key}\n"))
                .collect(),
            format!("charter   {charter}\n"),
            format!("snapshot  {snapshot}\n"),
            format!("spent     {}\n", self.budget.text()),
            units.collect(),
            format!("linkages  {}\n", self.budget.linkages),
            format!("approval  {approval}\n"),
            format!("sessions  {} open{undisclosed}\n", self.open_sessions),
            kept,
            list("Releases", &self.releases, Paid::cells),
            list(
                "Paid for, but with no release here",
                &self.unfinished,
                Paid::cells,
            ),
            list("Trainings", &self.trainings, PaidTraining::cells),
            self.askers.text(),
        ]
        .concat()
    }
}

pub(super) fn list<T>(title: &str, debits: &[T], cells: fn(&T) -> Vec<String>) -> String {
    let rows: Vec<Vec<String>> = debits.iter().map(cells).collect();
    match rows.first() {
        Some(first) => format!("\n{title}\n{}", aligned(&rows, first.len())),
        None => String::new(),
    }
}

impl Debits {
    fn new(home: &Home) -> Result<Debits> {
        let stored = home.releases()?;
        let mut debits = Debits::default();
        for entry in home.ledger()? {
            let (debit, time) = home.debit_of(&entry.id)?;
            if debit.is_linkage() {
                debits.linkages += 1;
            } else if let (TRAINING, Some(training)) = debit.subject() {
                debits.trainings.push(PaidTraining {
                    id: to_base64(&debit.id),
                    time,
                    epsilon: debit.cost.epsilon.to_f64(),
                    delta: debit.cost.delta.to_f64(),
                    training,
                    last_round: home.last_round(&debit.id)?,
                    analyst: debit.analyst_name(),
                });
            } else if stored.contains(&debit.id) {
                debits.releases.push(Paid::new(&debit, time)?);
            } else {
                debits.unfinished.push(Paid::new(&debit, time)?);
            }
        }
        Ok(debits)
    }
}

impl Adopted {
    fn new(charter: &Charter) -> Adopted {
        Adopted {
            name: charter.name.clone(),
            digest: to_base64(&charter.digest()),
        }
    }
}

impl Frozen {
    fn new(info: &SnapshotInfo, charter: Option<&Charter>, site: &str) -> Frozen {
        Frozen {
            epoch: to_base64(&info.epoch),
            patients: info.patients,
            fits: charter.is_some_and(|charter| info.fits(charter, site)),
        }
    }

    fn text(&self) -> String {
        let misfit = if self.fits {
            ""
        } else {
            "; it no longer fits the charter"
        };
        format!("{} patients{misfit}", self.patients)
    }
}

impl Budget {
    fn new(spent: &Spent, privacy: Option<&Privacy>, linkages: usize) -> Budget {
        Budget {
            accounting: privacy
                .map(|privacy| privacy.accounting)
                .unwrap_or_default(),
            spent_epsilon: spent.epsilon.to_f64(),
            spent_delta: spent.delta.to_f64(),
            total_epsilon: privacy.map(|privacy| privacy.total_epsilon.to_f64()),
            total_delta: privacy.map(|privacy| privacy.total_delta.to_f64()),
            linkages,
        }
    }

    fn text(&self) -> String {
        let accounting = if self.accounting == Accounting::Renyi {
            ", by Rényi accounting"
        } else {
            ""
        };
        format!(
            "epsilon {} of {}, delta {} of {}{accounting}",
            self.spent_epsilon,
            self.total_epsilon.unwrap_or_default(),
            text::delta(self.spent_delta),
            text::delta(self.total_delta.unwrap_or_default()),
        )
    }
}

impl Paid {
    fn new(debit: &Debit, time: String) -> Result<Paid> {
        Ok(Paid {
            id: to_base64(&debit.id),
            time,
            epsilon: debit.cost.epsilon.to_f64(),
            delta: debit.cost.shown_delta().to_f64(),
            study: syntax::parse(&debit.purpose)?,
            analyst: debit.analyst_name(),
        })
    }

    fn cells(&self) -> Vec<String> {
        let summary = syntax::typed::<Study>(&self.study)
            .map(|study| words::summary(&study))
            .unwrap_or_default();
        vec![
            self.id[..SHORT_ID_CHARACTERS].into(),
            self.time.clone(),
            format!("epsilon {}", self.epsilon),
            summary + &asked_by(self.analyst.as_deref()),
        ]
    }
}

fn epsilon_by_unit(trainings: &[PaidTraining]) -> BTreeMap<String, f64> {
    let mut sums = BTreeMap::new();
    for paid in trainings.iter().filter(|paid| paid.epsilon > 0.0) {
        *sums.entry(paid.unit().into()).or_default() += paid.epsilon;
    }
    sums
}

impl PaidTraining {
    fn unit(&self) -> &str {
        self.training["unit"].as_str().unwrap_or_default()
    }

    fn cells(&self) -> Vec<String> {
        let training = &self.training;
        let used = self.last_round.map_or(0, |last| last + 1);
        vec![
            self.id[..SHORT_ID_CHARACTERS].into(),
            self.time.clone(),
            match self.unit() {
                "none" => "exact sums".into(),
                unit => format!("epsilon {} for a {unit}", self.epsilon),
            },
            format!(
                "{}, after {used} of {} rounds",
                training["name"], training["rounds"]
            ) + &asked_by(self.analyst.as_deref()),
        ]
    }
}
