//! A study in plain words, for a custodian who must decide on it.

use super::spec::Filter;
use super::{Statistic, Study, Variable};
use crate::charter::Charter;
use crate::error::Result;

fn listed(items: impl IntoIterator<Item = String>) -> String {
    let mut items: Vec<String> = items.into_iter().collect();
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) }
}

fn variable(variable: &Variable, charter: &Charter) -> String {
    let mut notes = vec![format!("at {}", charter.columns[&variable.column].site)];
    notes.extend(variable.bounds.iter().map(|[low, high]| format!("clipped to {low} to {high}")));
    if !variable.breaks.is_empty() {
        notes.push(format!("cut at {}", listed(variable.breaks.iter().map(ToString::to_string))));
    }
    format!("{} ({})", variable.column, notes.join("; "))
}

fn condition(filter: &Filter, charter: &Charter) -> String {
    let limits = [
        ("at least", &filter.at_least),
        ("at most", &filter.at_most),
        ("above", &filter.above),
        ("below", &filter.below),
    ];
    let limits = limits.into_iter().filter_map(|(words, limit)| Some(format!("{words} {}", limit.as_ref()?)));
    let levels = filter.levels.iter().flatten().map(|level| format!("{:?}", level.0));
    format!("{} is {}", variable(&filter.column, charter), limits.chain(levels).collect::<Vec<_>>().join(" or "))
}

fn statistic(statistic: &Statistic, charter: &Charter) -> String {
    let columns = listed(statistic.variables().iter().map(|one| variable(one, charter)));
    match statistic {
        Statistic::Count {} => "The number of patients".into(),
        Statistic::Moments { .. } => format!("Means, variances and correlations of {columns}"),
        _ => format!("The number of patients in each of {} cells, by {columns}", statistic.cells(charter).len()),
    }
}

pub fn describe(study: &Study, charter: &Charter) -> Result<String> {
    let mut text = format!("It covers the patients who are at {}", listed(study.population().iter().cloned()));
    for (at, filter) in study.filters.iter().enumerate() {
        text += &format!("\n  {} {}", if at == 0 { "if" } else { "and" }, condition(filter, charter));
    }
    text += ".\nIt releases, with noise:\n";
    for (at, one) in study.statistics.iter().enumerate() {
        text += &format!("  {}. {}.\n", at + 1, statistic(one, charter));
    }
    let privacy = charter.privacy()?;
    Ok(format!(
        "{text}It costs epsilon {} and delta {} for each combination of snapshots, and epsilon {} to link them.\n",
        study.epsilon(),
        privacy.delta,
        privacy.link_epsilon
    ))
}

/// One line.
pub fn summary(study: &Study) -> String {
    let one = |statistic: &Statistic| {
        let columns: Vec<&str> = statistic.variables().iter().map(|variable| variable.column.as_str()).collect();
        format!("{}({})", statistic.name(), columns.join(", "))
    };
    let filtered = if study.filters.is_empty() { "" } else { ", filtered" };
    study.statistics.iter().map(one).collect::<Vec<_>>().join(" ") + filtered
}
