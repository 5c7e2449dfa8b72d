//! Estimates and intervals, derived from a verified release. This is post-processing, so floats are safe here.

pub mod forecast;
mod moments;
mod spread;
pub mod text;

use serde::Serialize;
use serde_json::Value;
use spread::Spread;

use crate::charter::Charter;
use crate::decimal::Decimal;
use crate::error::{Result, error};
use crate::study::{Content, Mechanism, Part, Statistic};

#[derive(Serialize)]
pub struct Report {
    pub charter: String,
    pub epsilon: f64,
    pub delta: f64,
    pub mechanism: Mechanism,
    pub results: Vec<Table>,
}

#[derive(Serialize)]
pub struct Table {
    #[serde(rename = "type")]
    pub kind: &'static str,
    pub columns: Vec<String>,
    pub rows: Vec<Row>,
}

/// The numbers are null where there is no estimate.
#[derive(Serialize)]
pub struct Row {
    pub term: &'static str,
    pub of: Vec<String>,
    pub estimate: Value,
    pub low: Value,
    pub high: Value,
}

impl Row {
    fn new<T: Into<Value> + Copy>(term: &'static str, of: Vec<String>, numbers: Option<[T; 3]>) -> Row {
        let [estimate, low, high] = numbers.map(|numbers| numbers.map(Into::into)).unwrap_or_default();
        Row { term, of, estimate, low, high }
    }
}

impl Report {
    pub fn new(content: &Content, charter: &Charter) -> Result<Report> {
        let most = content.study.most_patients(charter) as i64;
        let counts = |part: &Part, labels: Vec<Vec<String>>| {
            let reach = Spread::new(content.mechanism, &part.noise).reach() as i64;
            let row = |(of, value): (_, &Decimal)| {
                let count = value.to_f64() as i64;
                Row::new(
                    "n",
                    of,
                    Some([count, count.saturating_sub(reach).max(0), count.saturating_add(reach).min(most)]),
                )
            };
            (labels.len() == part.values.len())
                .then(|| labels.into_iter().zip(&part.values).map(row).collect::<Vec<_>>())
        };
        let table = |(at, statistic): (usize, &Statistic)| {
            let (parts, variables) = (content.statistics.get(at)?, statistic.variables());
            let rows = if statistic.is_moments() {
                let mut rows = counts(parts.first()?, vec![vec![]])?;
                rows.extend(moments::rows(variables, parts, content.mechanism)?);
                rows
            } else {
                let labels: Vec<_> = variables.iter().map(|variable| variable.labels(charter)).collect();
                let name =
                    |cell: Vec<usize>| cell.iter().zip(&labels).map(|(&index, labels)| labels[index].clone()).collect();
                counts(parts.first()?, statistic.cells(charter).into_iter().map(name).collect())?
            };
            Some(Table {
                kind: statistic.name(),
                columns: variables.iter().map(|variable| variable.column.clone()).collect(),
                rows,
            })
        };
        let results = content.study.statistics.iter().enumerate().map(table).collect::<Option<_>>();
        Ok(Report {
            charter: charter.name.clone(),
            epsilon: content.epsilon.to_f64(),
            delta: content.delta.to_f64(),
            mechanism: content.mechanism,
            results: results.ok_or_else(|| error!(BadRequest, "the release's numbers don't fit its study"))?,
        })
    }
}
