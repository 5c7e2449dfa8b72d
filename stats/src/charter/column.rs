//! A column of the schema. In memory its value is a float: the number, the days since 1970, the level's index, or NaN if missing.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use weft_privacy::decimal::Decimal;

use super::events::Recipe;
use crate::error::{Result, error, require};
use crate::point::Point;
use crate::syntax::{self, Label, fold, is_printable};

const MAX_LEVELS: usize = 10_000;
/// Every cell is compared with each of them.
const MAX_MISSING_CODES: usize = 100;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Column {
    pub site: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bounds: Option<[Point; 2]>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub levels: Vec<Label>,
    #[serde(skip_serializing_if = "Option::is_none")]
    absent: Option<Label>,
    /// Numbers, dates or text that stand for a missing value.
    #[serde(
        default,
        deserialize_with = "syntax::list",
        skip_serializing_if = "Vec::is_empty"
    )]
    #[schemars(with = "syntax::List<Label>")]
    pub missing_codes: Vec<Label>,
    /// Always set once the charter is read.
    pub merge: Option<Merge>,
    /// On a follow-up time: the column that says whether it ended in the event.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<Recipe>,
    /// The narrowest bin or range that a study may cut, in the column's units or in days.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_span: Option<Decimal>,
    /// If given, a study may cut it only at these points and at its bounds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub grid: Vec<Point>,
    /// On a date: a study may use only the days between it and another column.
    #[serde(default, skip_serializing_if = "syntax::is_default")]
    pub relative_only: bool,
    /// A group's column that says which of its sites a patient is at. No file has it.
    #[serde(skip)]
    pub names_sites: bool,
}

/// How a patient's several rows become one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Merge {
    Mean,
    Sum,
    Min,
    Max,
    Agree,
    /// For a time and its event together: the earliest event, else the last follow-up.
    Survival,
}

pub fn check_bounds(bounds: &[Point; 2]) -> Result<()> {
    require!(
        bounds[0].is_date == bounds[1].is_date,
        BadRequest,
        "`bounds` are two numbers or two dates"
    );
    require!(
        bounds[0].to_f64() < bounds[1].to_f64(),
        BadRequest,
        "the lower of `bounds` must come first and be below the upper"
    );
    Ok(())
}

pub(super) fn check_missing_codes(codes: &[Label]) -> Result<()> {
    require!(
        codes.len() <= MAX_MISSING_CODES,
        TooLarge,
        "there are at most {MAX_MISSING_CODES} `missing_codes`"
    );
    for Label(code) in codes {
        require!(
            is_printable(code),
            BadRequest,
            "the missing code {code:?} is blank or has control characters"
        );
    }
    Ok(())
}

/// How a column is tied to others as a time and its event.
pub(super) struct Pairing<'a> {
    /// The column that is its `event`.
    pub event: Option<&'a Column>,
    /// How many columns have it as theirs.
    pub times: usize,
}

impl Column {
    /// Checks what its values may be, and gives each one spelling.
    pub(super) fn resolve_values(&mut self) -> Result<()> {
        require!(
            self.bounds.is_some() == self.levels.is_empty(),
            BadRequest,
            "a column has either `bounds` or `levels`"
        );
        self.check_levels()?;
        self.bounds.as_ref().map_or(Ok(()), check_bounds)?;
        self.resolve_cuts()?;
        self.resolve_absent()?;
        self.resolve_missing_codes()
    }

    fn check_levels(&self) -> Result<()> {
        require!(
            self.levels.len() <= MAX_LEVELS,
            TooLarge,
            "a column has at most {MAX_LEVELS} levels"
        );
        let mut folded = BTreeSet::new();
        for Label(level) in &self.levels {
            require!(
                is_printable(level),
                BadRequest,
                "the level {level:?} is blank or has control characters"
            );
            require!(
                folded.insert(fold(level)),
                BadRequest,
                "the level {level:?} differs from another in case or spaces at most"
            );
        }
        Ok(())
    }

    fn resolve_absent(&mut self) -> Result<()> {
        match (&mut self.absent, &self.bounds) {
            (Some(Label(absent)), Some([low, high])) => {
                let value: Point = absent
                    .parse()
                    .map_err(|cause| error!(BadRequest, "`absent`: {cause}"))?;
                require!(
                    value.is_date == low.is_date && (low..=high).contains(&&value),
                    BadRequest,
                    "`absent` must lie within `bounds`"
                );
                *absent = value.to_string();
            }
            (Some(absent), None) => {
                require!(
                    self.levels.contains(absent),
                    BadRequest,
                    "`absent` must be one of the levels"
                )
            }
            (None, _) => {}
        }
        Ok(())
    }

    /// Gives the codes one spelling and one order, so that the digest depends only on their meaning.
    fn resolve_missing_codes(&mut self) -> Result<()> {
        check_missing_codes(&self.missing_codes)?;
        for Label(code) in &mut self.missing_codes {
            let number = code.parse::<Decimal>().ok();
            for Label(level) in &self.levels {
                let is_same =
                    fold(level) == fold(code) || (number.is_some() && level.parse().ok() == number);
                require!(
                    !is_same,
                    BadRequest,
                    "the missing code {code:?} is also the level {level:?}"
                );
            }
            // Among levels 09 and 9 are different codes.
            if let Ok(point) = code.parse::<Point>()
                && self.bounds.is_some()
            {
                *code = point.to_string();
            }
        }
        self.missing_codes.sort();
        self.missing_codes.dedup();
        Ok(())
    }

    pub(super) fn resolve_merge(&mut self, Pairing { event, times }: Pairing) -> Result<()> {
        if let Some(event) = event {
            let paired =
                self.bounds.is_some() && event.site == self.site && event.levels.len() == 2;
            require!(
                paired,
                BadRequest,
                "`event` goes on a time, and names a column of two levels at the same site"
            );
        }
        require!(
            times <= 1,
            BadRequest,
            "it is the `event` of more than one time"
        );
        // The first is the default.
        let allowed: &[Merge] = match &self.bounds {
            _ if times == 1 || self.event.is_some() => &[Merge::Survival],
            Some(_) if self.is_date() => &[Merge::Min, Merge::Max, Merge::Agree],
            Some(_) => &[
                Merge::Mean,
                Merge::Sum,
                Merge::Min,
                Merge::Max,
                Merge::Agree,
            ],
            None => &[Merge::Agree, Merge::Min, Merge::Max],
        };
        let merge = *self.merge.get_or_insert(allowed[0]);
        require!(
            allowed.contains(&merge),
            BadRequest,
            "`merge` must be one of {} here",
            serde_json::json!(allowed)
        );
        Ok(())
    }

    /// All that the rules ask of a column: its site, and whether it has `absent`.
    pub(super) fn outline(&self) -> Column {
        let level = "any".to_owned();
        Column {
            absent: self.absent.is_some().then(|| Label(level.clone())),
            ..Column::of_levels(&self.site, &[level])
        }
    }

    /// All that loading it depends on.
    pub(super) fn without_rules(&self) -> Column {
        Column {
            min_span: None,
            grid: vec![],
            relative_only: false,
            ..self.clone()
        }
    }

    pub(super) fn of_sites(group: &str, sites: &[String]) -> Column {
        Column {
            names_sites: true,
            ..Column::of_levels(group, sites)
        }
    }

    fn of_levels(site: &str, levels: &[String]) -> Column {
        Column {
            site: site.into(),
            bounds: None,
            absent: None,
            levels: levels.iter().cloned().map(Label).collect(),
            missing_codes: vec![],
            merge: Some(Merge::Agree),
            event: None,
            from: None,
            min_span: None,
            grid: vec![],
            relative_only: false,
            names_sites: false,
        }
    }

    pub fn is_date(&self) -> bool {
        self.bounds.as_ref().is_some_and(|bounds| bounds[0].is_date)
    }

    /// The value of a patient whom the site doesn't have.
    pub fn absent(&self) -> Option<f64> {
        let absent = self.absent.as_ref()?;
        self.levels
            .iter()
            .position(|level| level == absent)
            .map(|index| index as f64)
            .or_else(|| Some(absent.0.parse::<Point>().ok()?.to_f64()))
    }

    /// Whether a snapshot may have that value. A number is clipped as it is used, so any will do.
    pub fn can_hold(&self, value: f64) -> bool {
        let is_level = value.fract() == 0.0 && (0.0..self.levels.len() as f64).contains(&value);
        self.bounds.is_some() || value.is_nan() || is_level
    }

    /// The least and greatest value.
    pub fn limits(&self) -> [f64; 2] {
        self.bounds
            .as_ref()
            .map_or([0.0, self.levels.len() as f64 - 1.0], |bounds| {
                bounds.each_ref().map(Point::to_f64)
            })
    }
}
