//! Whom a study covers, and what the loss of a record can do to them.

use weft_protocols::Site;

use super::cohort::Cohort;
use super::filter::Filter;
use super::variable::Variable;

#[derive(Clone, Debug)]
pub struct Scope {
    /// How many take part.
    pub sites: usize,
    /// The sites at which a patient must be present, in the order of their names. Never none.
    pub population: Vec<Member>,
    /// Sorted.
    pub filters: Vec<Filter>,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub name: String,
    pub site: Site,
    pub capacity: usize,
}

impl Scope {
    pub fn requires(&self, site: Site) -> bool {
        self.population.iter().any(|member| member.site == site)
    }

    /// No count can exceed the smallest capacity in the population.
    pub fn most_patients(&self) -> usize {
        let capacities = self.population.iter().map(|member| member.capacity);
        capacities.min().unwrap_or_default()
    }

    /// Whether the site has a say in who is in the cohort.
    pub fn involves(&self, site: Site, cohort: &Cohort) -> bool {
        self.requires(site) || self.used_at(site, cohort).next().is_some()
    }

    /// Whether a patient of the cohort can lose a record, still count, and have another value of the variable.
    ///
    /// If not, a neighbouring data set either has the same value for them or lacks them altogether. That decides every
    /// sensitivity of a study.
    pub fn may_replace(&self, variable: &Variable, cohort: &Cohort) -> bool {
        variable
            .columns()
            .any(|column| self.counts_without(column.site, cohort))
    }

    /// Whether a patient may be in the cohort though `site` lacks them.
    fn counts_without(&self, site: Site, cohort: &Cohort) -> bool {
        !self.requires(site) && self.used_at(site, cohort).all(|it| it.is_filled_in(site))
    }

    /// The variables of the cohort and of the filters that are at `site`.
    fn used_at<'a>(&'a self, site: Site, cohort: &'a Cohort) -> impl Iterator<Item = &'a Variable> {
        let filtered = self.filters.iter().map(|filter| &filter.variable);
        let all = cohort.variables().chain(filtered);
        all.filter(move |variable| variable.is_at(site))
    }
}
