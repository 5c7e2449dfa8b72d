//! One column's cells, as numbers or as levels.

use std::collections::HashMap;

use super::dates::{self, DateOrder};
use super::numbers::Numbers;
use crate::charter::Column;
use crate::decimal::Decimal;
use crate::error::{Result, error};
use crate::syntax::fold;

/// How R, pandas, SAS, Stata, SQL and Excel write a missing value.
const MISSING: [&str; 13] =
    ["", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "null", "#null!", "\\n", "."];

pub fn is_missing(cell: &str) -> bool {
    let special = matches!(cell.as_bytes(), [b'.', code] if code.is_ascii_alphabetic() || *code == b'_');
    special || MISSING.iter().any(|spelling| spelling.eq_ignore_ascii_case(cell))
}

pub struct ColumnReader<'a> {
    pub name: &'a str,
    pub column: &'a Column,
    /// One for each row, not yet clipped.
    pub values: Vec<f64>,
    dates: Option<DateOrder>,
    folded: HashMap<String, f64>,
    /// Spellings already met, since folding is slow.
    seen: HashMap<String, f64>,
}

impl<'a> ColumnReader<'a> {
    pub fn new(name: &'a str, column: &'a Column, dates: Option<DateOrder>) -> Self {
        let folded = column.levels.iter().enumerate().map(|(index, level)| (fold(&level.0), index as f64)).collect();
        ColumnReader { name, column, values: vec![], dates, folded, seen: HashMap::new() }
    }

    pub fn push(&mut self, cell: &str, numbers: &mut Numbers, place: impl Fn() -> String) -> Result<()> {
        let value = if self.column.bounds.is_some() {
            // Among levels "None" is more likely a level that the charter forgot.
            match is_missing(cell) || cell == "None" || cell == "NaT" {
                true => f64::NAN,
                false if self.column.is_date() => dates::parse(cell, self.dates)?,
                false => numbers.parse(cell, place)?,
            }
        } else if let Some(&known) = self.seen.get(cell) {
            known
        } else {
            let level = self.level(cell)?;
            *self.seen.entry(cell.into()).or_insert(level)
        };
        self.values.push(value);
        Ok(())
    }

    /// A cell that spells a missing value is a level only if the charter spells a level just so.
    fn level(&self, cell: &str) -> Result<f64> {
        let found = self.folded.get(&fold(cell)).copied();
        match found.map(|index| &self.column.levels[index as usize].0) {
            None if is_missing(cell) => Ok(f64::NAN),
            Some(level) if is_missing(cell) && level != cell => Err(error!(
                BadRequest,
                "{cell:?} may be missing or the level {level:?}; spell it as the level, or leave it blank"
            )),
            _ => found.or_else(|| self.numeric_level(cell)).ok_or_else(|| {
                let levels: Vec<&str> = self.column.levels.iter().map(|level| level.0.as_str()).take(20).collect();
                error!(BadRequest, "{cell:?} is not one of the charter's levels {levels:?}")
            }),
        }
    }

    /// pandas writes the level 1 as 1.0 when the column has a gap, and Excel writes 01 as 1. Software never adds
    /// a leading zero, so a cell that has one is another code.
    fn numeric_level(&self, cell: &str) -> Option<f64> {
        let padded = matches!(cell.as_bytes(), [b'0', b'0'..=b'9', ..]);
        let value: Decimal = cell.strip_suffix(",0").unwrap_or(cell).parse().ok().filter(|_| !padded)?;
        let mut equal = self.folded.iter().filter(|(level, _)| level.parse().as_ref() == Ok(&value));
        equal.next().filter(|_| equal.next().is_none()).map(|(_, &index)| index)
    }
}
