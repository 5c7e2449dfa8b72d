//! What a session hears from its home, which a replay can't ask again: the ledger has moved on, and the key is secret.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::Serialize;
use serde::de::DeserializeOwned;
use weft_stats::key::Digest;

use crate::error::{Result, error};

#[derive(Default)]
pub enum Witness {
    #[default]
    Absent,
    /// The answers so far, as a line of JSON each.
    Recording(RefCell<String>),
    Replaying {
        answers: RefCell<VecDeque<String>>,
        carried: RefCell<Carried>,
    },
}

/// What goes from one session to another through the home, and depends on data: links and settled sums. A site's word
/// for those counts only if a replay has made them.
#[derive(Default)]
pub struct Carried {
    pub made: BTreeSet<Digest>,
    /// With what each is.
    pub relied_on: BTreeMap<Digest, &'static str>,
}

impl Witness {
    pub(super) fn replaying(answers: &str) -> Witness {
        Witness::Replaying {
            answers: RefCell::new(answers.lines().map(String::from).collect()),
            carried: RefCell::default(),
        }
    }

    /// An error is not recorded. It either undoes its turn or ends the session.
    pub(super) fn answer<T: Serialize + DeserializeOwned>(
        &self,
        question: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        match self {
            Witness::Absent => question(),
            Witness::Recording(answers) => {
                let answer = question()?;
                let line = serde_json::to_string(&answer)
                    .map_err(|cause| error!(CorruptState, "evidence can't be written: {cause}"))?;
                answers.borrow_mut().extend([&line, "\n"]);
                Ok(answer)
            }
            Witness::Replaying { answers, .. } => {
                let line = answers.borrow_mut().pop_front();
                let answer = line.and_then(|line| serde_json::from_str(&line).ok());
                answer.ok_or_else(|| error!(NoData, "the site's record ends here"))
            }
        }
    }

    pub fn makes(&self, digest: impl FnOnce() -> Digest) {
        if let Witness::Replaying { carried, .. } = self {
            carried.borrow_mut().made.insert(digest());
        }
    }

    pub fn relies_on(&self, what: &'static str, digest: impl FnOnce() -> Digest) {
        if let Witness::Replaying { carried, .. } = self {
            carried.borrow_mut().relied_on.insert(digest(), what);
        }
    }

    pub(super) fn into_answers(self) -> String {
        match self {
            Witness::Recording(answers) => answers.into_inner(),
            Witness::Absent | Witness::Replaying { .. } => String::new(),
        }
    }

    pub(super) fn into_carried(self) -> Carried {
        match self {
            Witness::Replaying { carried, .. } => carried.into_inner(),
            Witness::Absent | Witness::Recording(_) => Carried::default(),
        }
    }
}
