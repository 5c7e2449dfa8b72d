//! What a session hears from its home, which a replay can't ask again: the ledger has moved on, and the key is secret.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde::de::DeserializeOwned;
use weft_stats::key::Digest;

use crate::error::{Result, error};

#[derive(Default)]
pub enum Witness {
    #[default]
    Absent,
    Recording(RefCell<Heard>),
    Replaying {
        answers: String,
        /// How many of their bytes have been given.
        given: Cell<usize>,
        carried: RefCell<Carried>,
    },
}

/// In one turn.
#[derive(Default)]
pub struct Heard {
    /// A line of JSON each.
    pub answers: String,
    /// Every peer's receipt has come.
    pub is_paid: bool,
}

/// What goes from one session to another through the home, and depends on data: links and settled sums. A site's word
/// for those counts only if a replay has made them.
#[derive(Default)]
pub struct Carried {
    pub made: BTreeSet<Digest>,
    /// With what each is.
    pub relied_on: BTreeMap<Digest, &'static str>,
    /// Whether the replay came past every peer's receipt, whatever the site says.
    pub is_paid: bool,
}

impl Witness {
    pub(super) fn replaying(answers: &str) -> Witness {
        Witness::Replaying {
            answers: answers.into(),
            given: Cell::new(0),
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
            Witness::Recording(heard) => {
                let answer = question()?;
                let line = serde_json::to_string(&answer)
                    .map_err(|cause| error!(CorruptState, "evidence can't be written: {cause}"))?;
                heard.borrow_mut().answers.extend([&line, "\n"]);
                Ok(answer)
            }
            Witness::Replaying { answers, given, .. } => {
                let line = answers[given.get()..].split_inclusive('\n').next();
                given.set(given.get() + line.map_or(0, str::len));
                let answer = line.and_then(|line| serde_json::from_str(line).ok());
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

    pub fn sees_payment(&self) {
        match self {
            Witness::Absent => {}
            Witness::Recording(heard) => heard.borrow_mut().is_paid = true,
            Witness::Replaying { carried, .. } => carried.borrow_mut().is_paid = true,
        }
    }

    pub(super) fn into_heard(self) -> Heard {
        match self {
            Witness::Recording(heard) => heard.into_inner(),
            Witness::Absent | Witness::Replaying { .. } => Heard::default(),
        }
    }

    pub(super) fn into_carried(self) -> Carried {
        match self {
            Witness::Replaying { carried, .. } => carried.into_inner(),
            Witness::Absent | Witness::Recording(_) => Carried::default(),
        }
    }
}
