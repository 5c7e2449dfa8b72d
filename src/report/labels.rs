//! A row's `of` in words, for the page: a level with its column, a bin with both its ends, a contrast with its reference.

use std::collections::BTreeMap;

use super::{Options, Row, tables};
use crate::charter::Charter;
use crate::study::{Question, Transform, Variable};

const CONTRASTS: [&str; 7] = [
    "risk_difference",
    "risk_ratio",
    "odds_ratio",
    "mh_risk_difference",
    "mh_risk_ratio",
    "mh_odds_ratio",
    "mean_difference",
];

pub fn name(variable: &Variable) -> String {
    let column =
        variable.since.as_ref().map_or(variable.column.clone(), |since| format!("{} − {since}", variable.column));
    match variable.transform {
        Some(Transform::Log) => format!("log({column})"),
        Some(Transform::Log1p) => format!("log(1 + {column})"),
        None => column,
    }
}

struct Named<'a> {
    variable: &'a Variable,
    levels: BTreeMap<String, String>,
    first: String,
}

impl Named<'_> {
    fn new<'a>(variable: &'a Variable, charter: &Charter) -> Named<'a> {
        let (labels, bins) = (variable.labels(charter), variable.breaks.len().saturating_sub(1));
        let words = |at: usize| match at < bins {
            true => format!("{} to {}{}", labels[at], if at + 1 < bins { "<" } else { "" }, variable.breaks[at + 1]),
            false => labels[at].clone(),
        };
        let first = if labels.is_empty() { String::new() } else { words(0) };
        Named { variable, first, levels: (0..labels.len()).map(|at| (labels[at].clone(), words(at))).collect() }
    }

    fn level(&self, label: &str, contrast: bool) -> String {
        let against = if contrast { format!(" against {}", self.first) } else { String::new() };
        format!("{} {}{against}", name(self.variable), self.levels.get(label).map_or(label, |words| words))
    }
}

pub fn in_words(rows: &[Row], question: &Question, charter: &Charter, options: &Options) -> Vec<Row> {
    let all: Vec<Named> = question.variables().into_iter().map(|variable| Named::new(variable, charter)).collect();
    let find = |column: &str| all.iter().find(|named| named.variable.column == column);
    let column = |label: &String| find(label).map_or(label.clone(), |named| name(named.variable));
    let level = |of: Option<&Variable>, label: &String, contrast: bool| {
        of.and_then(|variable| find(&variable.column)).map_or(label.clone(), |named| named.level(label, contrast))
    };
    let word = |row: &Row, at: usize, label: &String| {
        let contrast = CONTRASTS.contains(&row.term);
        match question {
            Question::Table { columns } if ["n", "proportion"].contains(&row.term) => {
                level(columns.get(at), label, false)
            }
            Question::Table { columns } => {
                level(tables::roles(columns, options).0.map(|at| &columns[at]), label, contrast)
            }
            Question::Histogram { column, .. } if row.term == "n" => level(Some(column), label, false),
            Question::Moments { by: Some(by), .. } if at + 1 == row.of.len() => level(Some(by), label, contrast),
            Question::Moments { .. } if at == 0 && ["component_variance", "loading"].contains(&row.term) => {
                format!("component {label}")
            }
            Question::Moments { .. } | Question::Regression(_) => column(label),
            Question::Survival(_) if at == 0 && row.term != "median" => format!("at {label}"),
            Question::Survival(survival) if row.term == "incidence" && at + 1 == row.of.len() => {
                level(survival.event.as_ref(), label, false)
            }
            Question::Survival(survival) => level(survival.by.as_ref(), label, false),
            _ => label.clone(),
        }
    };
    let of = |row: &Row| match (question, &row.of[..]) {
        (Question::Regression(_), [column, label]) => {
            vec![level(find(column).map(|named| named.variable), label, true)]
        }
        _ => row.of.iter().enumerate().map(|(at, label)| word(row, at, label)).collect(),
    };
    rows.iter().map(|row| Row { of: of(row), ..row.clone() }).collect()
}
