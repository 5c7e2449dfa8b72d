//! Whom a study covers, and what the loss of a record can do to them.

use std::collections::BTreeMap;

use weft_protocols::Site;

use super::cohort::Cohort;
use super::outlook::Outlook;
use super::tree::{Condition, Variable};
use crate::charter::{Charter, Group};

/// Its sites are those of the [pooled](Charter::pooled) charter, so a group is one.
#[derive(Clone, Debug)]
pub struct Scope {
    /// How many take part.
    pub sites: usize,
    /// The sites at which a patient must be present, in the order of their names. Never none.
    pub population: Vec<Member>,
    /// A patient stays if each is TRUE. They are sorted, and none is an `All`.
    pub filters: Vec<Condition>,
    groups: BTreeMap<Site, Group>,
    most_patients: usize,
    most_counted: usize,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub name: String,
    pub site: Site,
}

impl Scope {
    pub fn new(charter: &Charter, population: Vec<Member>, filters: Vec<Condition>) -> Scope {
        let names = Vec::from_iter(population.iter().map(|member| member.name.as_str()));
        let group = |(site, name)| Some((site, charter.group(name)?.clone()));
        let groups = charter
            .site_names()
            .into_iter()
            .enumerate()
            .filter_map(group);
        Scope {
            sites: charter.sites.len(),
            most_patients: charter.most_in_common(&names),
            most_counted: charter.most_counted_in_common(&names),
            groups: groups.collect(),
            population,
            filters,
        }
    }

    pub fn requires(&self, site: Site) -> bool {
        self.population.iter().any(|member| member.site == site)
    }

    /// No count can exceed it. Without groups it is the smallest capacity in the population.
    pub fn most_patients(&self) -> usize {
        self.most_patients
    }

    /// No count can exceed it even if a group's `overlap` is false.
    pub fn most_counted(&self) -> usize {
        self.most_counted
    }

    pub fn has_groups(&self) -> bool {
        !self.groups.is_empty()
    }

    /// Whether it is a group that counts a patient at the first of its sites that has them.
    pub fn is_linked_group(&self, site: Site) -> bool {
        self.groups.get(&site).is_some_and(Group::is_linked)
    }

    /// Outside the population, an unlinked group adds a leg for each site, and takes off one for each but the first.
    pub fn signed_legs(&self, site: Site) -> usize {
        match self.groups.get(&site) {
            Some(group) if !group.is_linked() && !self.requires(site) => 2 * group.sites.len() - 1,
            _ => 1,
        }
    }

    /// The most times that one patient counts: once for each choice of a site that has them from every group. Each of
    /// those changes as a patient of single sites would, so every sensitivity is multiplied by this.
    pub fn copies(&self) -> usize {
        let required = self.groups.iter().filter(|&(&site, _)| self.requires(site));
        required.map(|(_, group)| group.copies()).product()
    }

    /// Those that the filters test.
    pub fn variables(&self) -> impl Iterator<Item = &Variable> {
        self.filters.iter().flat_map(Condition::variables)
    }

    /// Whether the site has a say in who is in the cohort.
    pub fn involves(&self, site: Site, cohort: &Cohort) -> bool {
        let mut used = cohort.variables().chain(self.variables());
        self.requires(site) || used.any(|variable| variable.is_at(site))
    }

    /// Whether a patient of the cohort can lose a record, still count, and have another value of the variable.
    ///
    /// If not, a neighbouring data set has the same value for them, or just one of the two counts them. That may be the
    /// one without the record, as under a filter for missing values. This decides every sensitivity of a study.
    pub fn may_replace(&self, variable: &Variable, cohort: &Cohort) -> bool {
        // In a linked group, the record at the next site takes the place of the lost one.
        let may_lose = |site| self.is_linked_group(site) || self.counts_without(site, cohort);
        variable.columns().any(|column| may_lose(column.site))
    }

    /// Whether a patient who loses a record and stays in the population keeps the variable's value, or their lack of one.
    pub fn is_fixed(&self, variable: &Variable) -> bool {
        let is_needed = |site| self.requires(site) && !self.is_linked_group(site);
        variable.columns().all(|column| is_needed(column.site))
    }

    /// Whether a patient may be in the cohort though `site` lacks them, whatever the other sites have or lack.
    fn counts_without(&self, site: Site, cohort: &Cohort) -> bool {
        let outlook = Outlook::without(site);
        !self.requires(site)
            && cohort.variables().all(|it| outlook.may_have(it))
            && self.filters.iter().all(|it| outlook.may_hold(it))
    }
}
