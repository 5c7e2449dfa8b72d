//! A study as the analyst writes it, and its canonical form, in which two studies that mean the same are equal.

use std::collections::BTreeSet;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use crate::charter::{Charter, check_bounds, check_epsilon};
use crate::decimal::Decimal;
use crate::error::{Result, error, require};
use crate::syntax::{Label, list, optional_list, typed};

pub const MAX_STATISTICS: usize = 32;
pub const MAX_FILTERS: usize = 64;
pub const MAX_COLUMNS: usize = 32;
/// Numbers in one release.
pub const MAX_SUMS: usize = 100_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Study {
    epsilon: Option<Decimal>,
    #[serde(default, deserialize_with = "optional_list")]
    population: Option<Vec<String>>,
    #[serde(default, rename = "where", deserialize_with = "list")]
    pub filters: Vec<Filter>,
    #[serde(deserialize_with = "list")]
    pub statistics: Vec<Statistic>,
}

/// A column, with any tighter bounds or breaks. In canonical form a numeric one always has its bounds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct Variable {
    pub column: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bounds: Option<[Decimal; 2]>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub breaks: Vec<Decimal>,
}

impl Serialize for Variable {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        Variable::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Variable {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Variable, D::Error> {
        let value = Value::deserialize(deserializer)?;
        Variable::deserialize(if value.is_string() { json!({"column": value}) } else { value })
            .map_err(serde::de::Error::custom)
    }
}

/// In canonical form it has one condition.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Filter {
    pub column: Variable,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at_least: Option<Decimal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at_most: Option<Decimal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub above: Option<Decimal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub below: Option<Decimal>,
    #[serde(default, rename = "in", deserialize_with = "optional_list", skip_serializing_if = "Option::is_none")]
    pub levels: Option<Vec<Label>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum Statistic {
    Count {},
    Table {
        #[serde(deserialize_with = "list")]
        columns: Vec<Variable>,
    },
    Moments {
        #[serde(deserialize_with = "list")]
        columns: Vec<Variable>,
    },
    /// In canonical form the breaks are the column's.
    Histogram {
        column: Variable,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        breaks: Vec<Decimal>,
    },
}

impl Study {
    /// Checks a study against the charter, and gives its canonical form.
    pub fn new(value: &Value, charter: &Charter) -> Result<Study> {
        let mut study: Study = typed(value)?;
        let most = &charter.privacy()?.epsilon;
        let epsilon = study.epsilon.get_or_insert_with(|| most.clone());
        require!(*epsilon <= *most, NotAllowed, "the study asks for epsilon {epsilon}, and the charter allows {most}");
        check_epsilon("epsilon", epsilon)?;

        let population = study.population.get_or_insert_with(|| default_population(charter));
        population.sort();
        population.dedup();
        population.iter().try_for_each(|site| charter.site(site).map(drop)).map_err(|cause| cause.at("population"))?;
        require!(!population.is_empty(), BadRequest, "`population` must name at least one site");

        require!(study.filters.len() <= MAX_FILTERS, TooLarge, "a study has at most {MAX_FILTERS} filters");
        let conditions: Result<Vec<_>> = study.filters.into_iter().map(|filter| filter.conditions(charter)).collect();
        study.filters = conditions
            .map_err(|cause| cause.at("where"))?
            .into_iter()
            .flatten()
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect();

        require!(!study.statistics.is_empty(), BadRequest, "a study needs at least one statistic");
        require!(study.statistics.len() <= MAX_STATISTICS, TooLarge, "a study has at most {MAX_STATISTICS} statistics");
        for (at, statistic) in study.statistics.iter_mut().enumerate() {
            statistic.resolve(charter).map_err(|cause| cause.at(format_args!("statistics[{at}]")))?;
        }
        let sums = study.statistics.iter().map(|statistic| statistic.sums(charter)).fold(0, usize::saturating_add);
        require!(sums <= MAX_SUMS, TooLarge, "a study releases at most {MAX_SUMS} numbers");
        Ok(study)
    }

    pub fn epsilon(&self) -> Decimal {
        self.epsilon.clone().unwrap_or_default()
    }

    /// No count can exceed the smallest capacity in the population.
    pub fn most_patients(&self, charter: &Charter) -> usize {
        self.population().iter().filter_map(|site| Some(charter.sites.get(site)?.capacity)).min().unwrap_or_default()
    }

    pub fn population(&self) -> &[String] {
        self.population.as_deref().unwrap_or_default()
    }
}

/// A site that has only `absent` columns lists cases, not a cohort. One with no column is there for its list.
fn default_population(charter: &Charter) -> Vec<String> {
    let lists_cases = |site: &str| {
        let columns = charter.columns_of(site);
        !columns.is_empty() && columns.iter().all(|(_, column)| column.absent().is_some())
    };
    charter.sites.keys().filter(|site| !lists_cases(site)).cloned().collect()
}

impl Variable {
    fn resolve(&mut self, charter: &Charter) -> Result<()> {
        let name = &self.column;
        let Some([least, most]) = &charter.column(name)?.bounds else {
            require!(
                self.bounds.is_none() && self.breaks.is_empty(),
                BadRequest,
                "{name:?} has levels, so it takes no `bounds` or `breaks`"
            );
            return Ok(());
        };
        let bounds = self.bounds.get_or_insert_with(|| [least.clone(), most.clone()]);
        check_bounds(bounds)?;
        require!(
            *least <= bounds[0] && bounds[1] <= *most,
            BadRequest,
            "the `bounds` of {name:?} must lie within the charter's, {least} to {most}"
        );
        require!(self.breaks.len() <= MAX_SUMS, TooLarge, "{name:?} has more than {MAX_SUMS} `breaks`");
        let rising = self.breaks.len() != 1 && self.breaks.is_sorted_by(|a, b| a < b);
        require!(rising, BadRequest, "the `breaks` of {name:?} must be two or more rising numbers");
        Ok(())
    }

    /// Its levels, or the lower break of each bin.
    pub fn labels(&self, charter: &Charter) -> Vec<String> {
        let levels = charter
            .columns
            .get(&self.column)
            .into_iter()
            .flat_map(|column| &column.levels)
            .map(|level| level.0.clone());
        levels.chain(self.breaks.windows(2).map(|bin| bin[0].to_string())).collect()
    }
}

impl Filter {
    fn conditions(mut self, charter: &Charter) -> Result<Vec<Filter>> {
        self.column.resolve(charter)?;
        let (name, known) = (&self.column.column, &charter.column(&self.column.column)?.levels);
        require!(self.column.breaks.is_empty(), BadRequest, "a filter takes no `breaks`");
        let none = Filter {
            column: self.column.clone(),
            at_least: None,
            at_most: None,
            above: None,
            below: None,
            levels: None,
        };
        let mut conditions = vec![
            Filter { at_least: self.at_least, ..none.clone() },
            Filter { at_most: self.at_most, ..none.clone() },
            Filter { above: self.above, ..none.clone() },
            Filter { below: self.below, ..none.clone() },
        ];
        conditions.retain(|condition| *condition != none);
        match self.levels {
            None if known.is_empty() && !conditions.is_empty() => Ok(conditions),
            Some(mut levels) if !known.is_empty() && conditions.is_empty() && !levels.is_empty() => {
                levels.sort();
                levels.dedup();
                if let Some(Label(level)) = levels.iter().find(|level| !known.contains(level)) {
                    return Err(error!(BadRequest, "{name:?} has no level {level:?}"));
                }
                Ok(vec![Filter { levels: Some(levels), ..none }])
            }
            _ if known.is_empty() => Err(error!(
                BadRequest,
                "{name:?} is a number, so filter it with `at_least`, `at_most`, `above` or `below`"
            )),
            _ => Err(error!(BadRequest, "{name:?} has levels, so filter it with `in` and at least one of them")),
        }
    }
}

impl Statistic {
    pub fn name(&self) -> &'static str {
        match self {
            Statistic::Count {} => "count",
            Statistic::Table { .. } => "table",
            Statistic::Moments { .. } => "moments",
            Statistic::Histogram { .. } => "histogram",
        }
    }

    pub fn variables(&self) -> &[Variable] {
        match self {
            Statistic::Count {} => &[],
            Statistic::Table { columns } | Statistic::Moments { columns } => columns,
            Statistic::Histogram { column, .. } => std::slice::from_ref(column),
        }
    }

    /// Every other statistic is a table of counts.
    pub fn is_moments(&self) -> bool {
        matches!(self, Statistic::Moments { .. })
    }

    /// The cells of a table, each as one index for each variable. The last varies fastest.
    pub fn cells(&self, charter: &Charter) -> Vec<Vec<usize>> {
        self.variables().iter().fold(vec![vec![]], |cells, variable| {
            let count = variable.labels(charter).len();
            cells.iter().flat_map(|cell| (0..count).map(move |index| [&cell[..], &[index]].concat())).collect()
        })
    }

    fn sums(&self, charter: &Charter) -> usize {
        let variables = self.variables();
        if self.is_moments() {
            return (variables.len() + 1) * (variables.len() + 2) / 2;
        }
        variables.iter().map(|variable| variable.labels(charter).len()).fold(1, usize::saturating_mul)
    }

    fn resolve(&mut self, charter: &Charter) -> Result<()> {
        let moments = self.is_moments();
        let variables = match self {
            Statistic::Count {} => return Ok(()),
            Statistic::Table { columns } | Statistic::Moments { columns } => &mut columns[..],
            Statistic::Histogram { column, breaks } => {
                require!(
                    column.breaks.is_empty() != breaks.is_empty(),
                    BadRequest,
                    "a histogram needs `breaks`, given once"
                );
                column.breaks.append(breaks);
                std::slice::from_mut(column)
            }
        };
        require!(!variables.is_empty(), BadRequest, "`columns` is empty");
        require!(variables.len() <= MAX_COLUMNS, TooLarge, "a statistic has at most {MAX_COLUMNS} columns");
        let mut names = BTreeSet::new();
        for variable in variables {
            variable.resolve(charter)?;
            let (name, numeric, binned) = (&variable.column, variable.bounds.is_some(), !variable.breaks.is_empty());
            require!(names.insert(name), BadRequest, "{name:?} is named twice");
            require!(
                !moments || (numeric && !binned),
                BadRequest,
                "moments take numeric columns without `breaks`, and {name:?} is not one"
            );
            require!(moments || numeric == binned, BadRequest, "{name:?} is a number, so a table needs its `breaks`");
        }
        Ok(())
    }
}
