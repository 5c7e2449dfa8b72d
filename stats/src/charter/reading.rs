//! Checks a charter, and fills in its defaults.

use std::collections::BTreeSet;

use weft_protocols::MAX_SITES;

use super::budget::check_privacy;
use super::column::{Column, Pairing};
use super::document::Charter;
use super::pooled::MAX_HOLDERS;
use crate::error::{Result, require};
use crate::key::check_name;
use crate::syntax::{self, fold, is_printable};

pub const MAX_CHARTER_COLUMNS: usize = 1000;

impl Charter {
    pub fn parse(text: &str) -> Result<Charter> {
        let mut charter: Charter = syntax::typed(&syntax::parse(text)?)?;
        require!(
            is_printable(&charter.name),
            BadRequest,
            "`name` must be printable text"
        );
        charter.check_sites()?;
        charter.check_clients()?;
        charter.check_analysts()?;
        charter.resolve_groups()?;
        charter.resolve_compute()?;
        charter
            .resolve_population()
            .map_err(|cause| cause.at("population"))?;
        charter.expand_kept_dates()?;
        require!(
            charter.columns.len() <= MAX_CHARTER_COLUMNS,
            TooLarge,
            "a charter has at most {MAX_CHARTER_COLUMNS} columns"
        );
        if let Some(privacy) = &charter.privacy {
            check_privacy(privacy).map_err(|cause| cause.at("privacy"))?;
        }
        charter.resolve_columns()?;
        charter.resolve_recipes()?;
        charter
            .id_parts
            .check()
            .map_err(|cause| cause.at("id_parts"))?;
        let pooled = charter.pooled();
        let is_known =
            |name: &str| pooled.columns.contains_key(name) || pooled.holders().any(|it| it == name);
        charter
            .rules
            .check(is_known)
            .map_err(|cause| cause.at("rules"))?;
        charter.digest_of_whole = Some(charter.digest());
        Ok(charter)
    }

    fn check_sites(&self) -> Result<()> {
        require!(
            (2..=MAX_SITES).contains(&self.sites.len()),
            BadRequest,
            "a charter has 2 to {MAX_HOLDERS} sites, or up to {MAX_SITES} in groups"
        );
        let mut keys = BTreeSet::new();
        for (name, pin) in &self.sites {
            check_name("site", name)?;
            require!(
                keys.insert(pin.key),
                BadRequest,
                "sites.{name}: another site has the same key"
            );
            pin.check()
                .map_err(|cause| cause.at(format_args!("sites.{name}")))?;
        }
        Ok(())
    }

    fn resolve_compute(&mut self) -> Result<()> {
        if self.compute.is_empty() {
            self.compute = self.sites.keys().take(2).cloned().collect();
        }
        self.compute.sort();
        let is_pair = matches!(&self.compute[..], [a, b] if a != b);
        require!(
            is_pair && self.compute.iter().all(|it| self.sites.contains_key(it)),
            BadRequest,
            "`compute` must name two different sites of the charter"
        );
        Ok(())
    }

    fn resolve_population(&mut self) -> Result<()> {
        if let Some(population) = &mut self.population {
            population.sort();
            population.dedup();
            require!(
                !population.is_empty(),
                BadRequest,
                "it must name at least one site"
            );
        }
        let mut names = self.population.iter().flatten();
        names.try_for_each(|name| self.check_holder(name))
    }

    fn resolve_columns(&mut self) -> Result<()> {
        require!(
            self.ids.is_some() || self.columns.is_empty(),
            BadRequest,
            "with [columns], `ids` must be \"text\", \"caseless\" or \"integer\""
        );
        let written = self.clone();
        let mut headers = BTreeSet::new();
        for (name, column) in &mut self.columns {
            require!(
                is_printable(name),
                BadRequest,
                "the column name {name:?} is blank or has control characters"
            );
            require!(
                headers.insert((column.site.clone(), fold(name))),
                BadRequest,
                "two columns of one site would both match the header {name:?}"
            );
            resolve_column(name, column, &written)
                .map_err(|cause| cause.at(format_args!("columns.{name}")))?;
        }
        Ok(())
    }
}

fn resolve_column(name: &str, column: &mut Column, written: &Charter) -> Result<()> {
    written.check_holder(&column.site)?;
    column.resolve_values()?;
    let event = column.event.as_ref().map(|event| written.column(event));
    let ends_in_this = |time: &&Column| time.event.as_deref() == Some(name);
    column.resolve_merge(Pairing {
        event: event.transpose()?,
        times: written.columns.values().filter(ends_in_this).count(),
    })
}
