//! Reports for a terminal.

use comfy_table::{CellAlignment, Table, presets};
use weft_stats::estimates::overlaps::OverlapEstimate;
use weft_stats::estimates::{Number, Report, Row};
use weft_stats::study::{ResolvedStudy, words};

use super::digits;
use super::grid::Grid;
use super::pivot::Pooled;
use super::sections;
use super::visible::visible;

/// Spaces before each column, and before a panel's lines.
const INDENT: &str = "  ";

/// Lines whose cells line up: the first `text_columns` to the left and the rest to the right.
pub fn aligned(rows: &[Vec<String>], text_columns: usize) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    for row in rows {
        // An escape is wider than the character that it stands for.
        table.add_row(row.iter().map(|cell| visible(cell)));
    }
    for (place, column) in table.column_iter_mut().enumerate() {
        column.set_padding((INDENT.len() as u16, 0));
        if place >= text_columns {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    let lines = table.lines();
    lines
        .map(|line| line.trim_end().to_owned() + "\n")
        .collect()
}

/// For a number without an interval: a count in full, and anything else to four digits.
pub fn number(value: Option<Number>) -> String {
    match value {
        Some(Number::Count(count)) => count.to_string(),
        Some(Number::Real(real)) => digits::number(real),
        None => "-".into(),
    }
}

pub fn bytes(count: u64) -> String {
    indicatif::DecimalBytes(count).to_string()
}

/// The exact value of a row of the statistic at an index, where it is known.
pub type Truth<'a> = &'a dyn Fn(usize, &Row) -> Option<f64>;

/// With `truth`, estimates have the pooled value beside them, for the demo.
pub fn report(report: &Report, truth: Option<Truth>) -> String {
    let mut text = format!(
        "Verified release under {}: epsilon {}, delta {}, {:?} noise\n{}{}\n",
        report.charter,
        report.epsilon,
        delta(report.delta),
        report.mechanism,
        subset(&report.study),
        sections::about_intervals(report.confidence)
    );
    if !report.overlaps.is_empty() {
        text += &format!("\nLinkage\n{}", overlaps(&report.overlaps));
    }
    let statistics = report.study.statistics.iter().zip(&report.results);
    for (place, (statistic, result)) in statistics.enumerate() {
        let question = &statistic.question;
        let pooled = truth.map(|truth| move |row: &Row| truth(place, row));
        let pooled = pooled.as_ref().map(|pooled| pooled as Pooled);
        text += &format!("\n{}. {}\n", place + 1, sections::title(question));
        text += &grids(&sections::grids(
            question,
            result,
            report.confidence,
            pooled,
        ));
    }
    text
}

/// Who takes part and who is covered, in whole lines. It is empty unless the study leaves a site out.
pub fn subset(study: &ResolvedStudy) -> String {
    match study.sites {
        Some(_) => words::cohort(study) + "\n",
        None => String::new(),
    }
}

pub fn overlaps(overlaps: &[OverlapEstimate]) -> String {
    grids(&sections::overlaps(overlaps))
}

fn grids(grids: &[Grid]) -> String {
    Vec::from_iter(grids.iter().map(grid)).join("\n")
}

fn grid(grid: &Grid) -> String {
    let row = |label: String, cells: &[String]| [&[label], cells].concat();
    let mut rows = vec![row(grid.corner.clone(), &grid.header)];
    for panel in &grid.panels {
        let indent = if panel.heading.is_some() { INDENT } else { "" };
        rows.extend(panel.heading.iter().map(|heading| vec![heading.clone()]));
        for line in &panel.lines {
            rows.push(row(format!("{indent}{}", line.label), &line.cells));
        }
    }
    let indented = |line: &String| format!("{INDENT}{line}\n");
    let caption = grid.caption.iter().map(indented);
    let notes = grid.notes.iter().map(indented);
    caption.chain([aligned(&rows, 1)]).chain(notes).collect()
}

/// With an exponent, unless it is zero.
pub fn delta(delta: f64) -> String {
    if delta == 0.0 {
        "0".into()
    } else {
        format!("{delta:e}")
    }
}
