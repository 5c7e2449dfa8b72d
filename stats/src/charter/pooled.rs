//! A charter as a study sees it: with each group as one site.
//!
//! The sites of that view are *holders*. It keeps the compute pair as its first two, even if they are in a group, so that
//! whatever is planned from it numbers them as the protocols do. There they hold nothing.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::column::Column;
use super::document::Charter;
use super::group::Group;
use super::pin::{Pin, Role};
use crate::error::{Result, error, require};
use crate::key::check_name;

/// Groups, and sites outside any group. A product has a factor from each.
pub const MAX_HOLDERS: usize = 5;
/// The column that says which of a group's sites a patient is at.
pub(super) const SITE_COLUMN: &str = "site";

pub fn column_of_sites(group: &str) -> String {
    format!("{group}.{SITE_COLUMN}")
}

impl Charter {
    pub fn pooled(&self) -> Cow<'_, Charter> {
        if self.groups.is_empty() {
            return Cow::Borrowed(self);
        }
        let mut pooled = self.clone();
        pooled.whole = Some(self.whole.clone().unwrap_or_else(|| Arc::new(self.clone())));
        for (name, group) in std::mem::take(&mut pooled.groups) {
            let pins = Vec::from_iter(group.sites.iter().filter_map(|it| self.sites.get(it)));
            let Some(first) = pins.first() else { continue };
            for site in &group.sites {
                match pooled.sites.get_mut(site) {
                    Some(pin) if self.compute.contains(site) => pin.role = Role::InGroup,
                    _ => drop(pooled.sites.remove(site)),
                }
            }
            for column in self.site_columns(&name) {
                pooled
                    .columns
                    .insert(column, Column::of_sites(&name, &group.sites));
            }
            let pin = Pin {
                // A group signs nothing.
                key: first.key,
                capacity: pins.iter().map(|pin| pin.capacity).sum(),
                lists: group.lists,
                role: Role::Group(group),
            };
            pooled.sites.insert(name, pin);
        }
        Cow::Owned(pooled)
    }

    /// The name of a site's group, or else its own.
    pub fn holder_of<'a>(&'a self, site: &'a str) -> &'a str {
        let mut groups = self.groups.iter();
        let group = groups.find(|(_, group)| group.sites.iter().any(|it| it == site));
        group.map_or(site, |(name, _)| name)
    }

    /// It can't if all its sites are one group, whose `overlap` is not "link".
    pub fn can_link(&self) -> bool {
        let whole = self.whole();
        let is_all = |group: &Group| group.sites.len() == whole.sites.len() && !group.is_linked();
        !whole.groups.values().any(is_all)
    }

    /// Of a pooled charter: the group of that name.
    pub fn group(&self, holder: &str) -> Option<&Group> {
        match &self.sites.get(holder)?.role {
            Role::Group(group) => Some(group),
            Role::Site | Role::InGroup => None,
        }
    }

    /// Of a pooled charter, in the order of their names.
    pub fn holders(&self) -> impl Iterator<Item = &String> {
        let holders = self
            .sites
            .iter()
            .filter(|(_, pin)| !matches!(pin.role, Role::InGroup));
        holders.map(|(name, _)| name)
    }

    /// Of a pooled charter: the most patients who are at all of these holders, each as often as they count.
    pub fn most_in_common(&self, holders: &[&str]) -> usize {
        self.in_common(holders, Group::copies)
    }

    /// The same if a group's `overlap` is false. A ring must hold that, or one patient could wrap a sum around.
    pub fn most_counted_in_common(&self, holders: &[&str]) -> usize {
        self.in_common(holders, Group::possible_copies)
    }

    fn in_common(&self, holders: &[&str], of_group: fn(&Group) -> usize) -> usize {
        let copies = |holder: &str| self.group(holder).map_or(1, of_group);
        let all_copies: usize = holders.iter().map(|it| copies(it)).product();
        let most = |holder: &&str| {
            let capacity = self.sites.get(*holder)?.capacity;
            Some(capacity.saturating_mul(all_copies / copies(holder)))
        };
        holders.iter().filter_map(most).min().unwrap_or_default()
    }

    /// Refuses a name that is neither a group's nor that of a site outside any group.
    pub fn check_holder(&self, name: &str) -> Result<()> {
        let group = self.whole().holder_of(name);
        require!(
            group == name,
            BadRequest,
            "{name:?} is in the group {group:?}, so name that; its column `{group}.{SITE_COLUMN}` tells its sites apart"
        );
        if self.groups.contains_key(name) {
            return Ok(());
        }
        self.site(name).map(drop)
    }

    /// The names of a group's column of sites. The short one is there unless it could mean something else.
    fn site_columns(&self, group: &str) -> Vec<String> {
        let whole = self.whole();
        let is_clear = whole.groups.len() == 1 && !whole.columns.contains_key(SITE_COLUMN);
        let short = is_clear.then(|| SITE_COLUMN.to_owned());
        Vec::from_iter(short.into_iter().chain([column_of_sites(group)]))
    }

    pub(super) fn resolve_groups(&mut self) -> Result<()> {
        let mut grouped = BTreeSet::new();
        for name in Vec::from_iter(self.groups.keys().cloned()) {
            check_name("group", &name)?;
            self.resolve_group(&name, &mut grouped)
                .map_err(|cause| cause.at(format_args!("groups.{name}")))?;
        }
        let holders = self.groups.len() + self.sites.len() - grouped.len();
        require!(
            holders <= MAX_HOLDERS,
            BadRequest,
            "a charter has 2 to {MAX_HOLDERS} sites, where a group counts as one; put sites with the same columns in \
             a group"
        );
        Ok(())
    }

    fn resolve_group(&mut self, name: &str, grouped: &mut BTreeSet<String>) -> Result<()> {
        require!(
            !self.sites.contains_key(name),
            BadRequest,
            "a site has the same name"
        );
        let column = column_of_sites(name);
        require!(
            !self.columns.contains_key(&column),
            BadRequest,
            "the column {column:?} is the group's own, so the charter can't have one of that name"
        );
        let Some(group) = self.groups.get_mut(name) else {
            return Ok(());
        };
        group.resolve()?;
        for site in &group.sites {
            let pin = self.sites.get(site);
            let pin = pin.ok_or_else(|| error!(BadRequest, "the charter has no site {site:?}"))?;
            require!(
                pin.lists.is_none(),
                BadRequest,
                "`lists` goes on the group, not on its site {site:?}"
            );
            require!(
                grouped.insert(site.clone()),
                BadRequest,
                "{site:?} is in another group too"
            );
        }
        Ok(())
    }
}
