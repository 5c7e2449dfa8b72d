//! How many studies like one the charter's totals allow, at a site that has spent nothing.

use serde::Serialize;
use weft_privacy::accounting::{Balance, Cost, Privacy};

use crate::home::MAX_DEBITS;

#[derive(Serialize)]
pub struct Allowance {
    /// After one linkage, if the study needs any.
    studies_allowed: usize,
    /// If each has a linkage of its own.
    studies_allowed_relinking: usize,
}

impl Allowance {
    pub fn new(privacy: &Privacy, study: Cost, linkage: Option<&Cost>) -> Allowance {
        let unspent = Balance::new(privacy, &[]);
        let room = |first: &[Cost], each: &[Cost]| {
            let in_ledger = (MAX_DEBITS - first.len()) / each.len();
            unspent.after(first).room_for(each).min(in_ledger)
        };
        let linkage = Vec::from_iter(linkage.cloned());
        let study = [study];
        Allowance {
            studies_allowed: room(&linkage, &study),
            studies_allowed_relinking: room(&[], &[&linkage[..], &study].concat()),
        }
    }

    pub fn text(&self) -> String {
        let studies = match self.studies_allowed {
            1 => "1 such study".into(),
            count => format!("{count} such studies"),
        };
        let relinking = match self.studies_allowed_relinking {
            count if count == self.studies_allowed => String::new(),
            count => format!(", or {count} if each links new snapshots"),
        };
        format!("allow {studies} in all{relinking}")
    }
}
