//! The part of `weft status` that says who has spent what, and which studies await approval.

use serde::Serialize;
use weft_stats::charter::Charter;
use weft_stats::study::{Study, words};
use weft_stats::syntax;

use super::status::list;
use crate::error::Result;
use crate::home::{Account, Home, Pending};
use crate::render::text::delta;

/// An analyst chooses a study's names, and must not fill the custodian's screen with them.
const MAX_SUMMARY_CHARACTERS: usize = 100;

#[derive(Serialize)]
pub struct Askers {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    analysts: Vec<Account>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pending: Vec<Pending>,
}

impl Askers {
    pub fn new(home: &Home, charter: Option<&Charter>) -> Result<Askers> {
        let analysts = charter.map(|charter| home.accounts(charter)).transpose()?;
        Ok(Askers {
            analysts: analysts.unwrap_or_default(),
            pending: home.pending()?,
        })
    }

    pub fn text(&self) -> String {
        let account = |account: &Account| vec![account.analyst.clone(), figures(account)];
        let awaiting = "Awaiting approval; see one with `weft approve --pending ID --dry-run`";
        list("Spent by analysts", &self.analysts, account) + &list(awaiting, &self.pending, cells)
    }
}

/// What is spent, and of any allowance what is left.
pub fn figures(account: &Account) -> String {
    let mut text = format!("epsilon {}", account.spent_epsilon);
    if let Some((allowance, left)) = account.allowance_epsilon.zip(account.left_epsilon) {
        text += &format!(" of {allowance} ({left} left)");
    }
    text += &format!(", delta {}", delta(account.spent_delta));
    if let Some((allowance, left)) = account.allowance_delta.zip(account.left_delta) {
        text += &format!(" of {allowance:e} ({left:e} left)");
    }
    text
}

/// For the end of a debit's row.
pub fn asked_by(analyst: Option<&str>) -> String {
    analyst.map_or(String::new(), |name| format!("; asked by {name}"))
}

fn cells(pending: &Pending) -> Vec<String> {
    let mut cells = vec![pending.id.clone(), pending.time.clone()];
    cells.extend(pending.analyst.clone());
    let summary = syntax::typed::<Study>(&pending.study).map(|study| words::summary(&study));
    cells.push(on_one_line(&summary.unwrap_or_default()));
    cells
}

/// So that no name in a study can pass for another row of the list.
fn on_one_line(text: &str) -> String {
    let line = Vec::from_iter(text.split_whitespace()).join(" ");
    match line.char_indices().nth(MAX_SUMMARY_CHARACTERS) {
        Some((end, _)) => format!("{}...", &line[..end]),
        None => line,
    }
}
