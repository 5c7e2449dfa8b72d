//! What makes a whole study well formed.

use std::collections::BTreeSet;

use serde_json::Value;

use super::columns::Columns;
use super::{filter, size, statistic};
use crate::charter::{Charter, Lists, resolve_epsilon};
use crate::error::{Result, require};
use crate::study::resolved::{ResolvedStudy, Statistic};
use crate::study::variables::{Member, Scope, Since, Variable};
use crate::study::written::{self, Study};
use crate::syntax::{refuse_blanks, typed};

pub const MAX_STATISTICS: usize = 32;

impl Study {
    /// Checks a study against the charter, and gives its canonical form.
    pub fn new(value: &Value, charter: &Charter) -> Result<Study> {
        Ok(ResolvedStudy::new(value, charter)?.canonical())
    }

    pub fn resolve(&self, charter: &Charter) -> Result<ResolvedStudy> {
        let taking_part = charter.among(self.sites.as_deref())?;
        let charter = &*taking_part.pooled();
        let privacy = charter.privacy()?;
        let columns = Columns::new(charter);
        let study = ResolvedStudy {
            epsilon: resolve_epsilon("study", self.epsilon.as_ref(), privacy)?,
            sites: taking_part.subset(),
            scope: Scope::new(
                charter,
                resolve_population(self, charter)?,
                filter::resolve(&self.filters, &columns)?,
            ),
            statistics: resolve_statistics(&self.statistics, &columns)?,
            require_overlap: self.require_overlap,
            privacy: privacy.clone(),
            coarsening: charter.rules.coarsening(),
            min_distribution: charter.rules.min_distribution,
        };
        if self.population.is_none() {
            check_default_population(&study, charter)?;
        }
        check_groups_outside_population(&study, charter)?;
        let has_model = study
            .statistics
            .iter()
            .any(|it| it.question.model().is_some());
        require!(
            !(has_model && privacy.is_pure()),
            NotAllowed,
            "a model in steps has Gaussian noise, and so needs a `delta` above 0 in the charter"
        );
        size::check(&study)?;
        Ok(study)
    }
}

impl ResolvedStudy {
    /// Reads a study, and checks it against the charter.
    pub fn new(value: &Value, charter: &Charter) -> Result<ResolvedStudy> {
        // serde would read a list by position, and `Charter::for_job` would then miss its `sites`.
        require!(
            value.is_object(),
            BadRequest,
            "a study is an object with `statistics`"
        );
        let written: Study = typed(value)?;
        // No canonical form has either, so this refuses no stored release. Empty `breaks` would leave a number uncut.
        refuse_blanks(value, &["breaks"])?;
        written.resolve(charter)
    }
}

fn resolve_population(written: &Study, charter: &Charter) -> Result<Vec<Member>> {
    let names = match &written.population {
        Some(names) => {
            require!(
                !names.is_empty(),
                BadRequest,
                "`population` must name at least one site"
            );
            names.clone()
        }
        None => default_population(charter)?,
    };
    let member = |name: String| {
        let site = charter
            .check_holder(&name)
            .and_then(|()| charter.site(&name));
        Ok(Member {
            site: site.map_err(|cause| cause.at("population"))?,
            name,
        })
    };
    BTreeSet::from_iter(names).into_iter().map(member).collect()
}

/// One that the custodians have stated is never cut down to the study's sites, since it would cover other patients.
fn default_population(charter: &Charter) -> Result<Vec<String>> {
    let names = charter.default_population();
    require!(
        !names.is_empty(),
        BadRequest,
        "give a `population`: every site of the study lists cases"
    );
    for name in &names {
        require!(
            charter.sites.contains_key(name),
            BadRequest,
            "give a `population`: the charter's has {name:?}, which `sites` leaves out"
        );
    }
    Ok(names)
}

fn resolve_statistics(written: &[written::Statistic], columns: &Columns) -> Result<Vec<Statistic>> {
    require!(
        !written.is_empty(),
        BadRequest,
        "a study needs at least one statistic"
    );
    require!(
        written.len() <= MAX_STATISTICS,
        TooLarge,
        "a study has at most {MAX_STATISTICS} statistics"
    );
    let resolve = |(at, statistic)| {
        statistic::resolve(statistic, columns)
            .map_err(|cause| cause.at(format_args!("statistics[{at}]")))
    };
    written.iter().enumerate().map(resolve).collect()
}

/// A site that ends follow-up may list only those with the event. Requiring it by default would then drop the censored.
fn check_default_population(study: &ResolvedStudy, charter: &Charter) -> Result<()> {
    let variables = study
        .statistics
        .iter()
        .flat_map(|it| it.question.variables());
    let leaves = variables
        .chain(study.scope.variables())
        .flat_map(Variable::leaves);
    let may_list_events = |it: &&Since| it.censor.is_some() && it.end.site != it.start.site;
    for Since { end, .. } in leaves.filter_map(Variable::since).filter(may_list_events) {
        let name = &end.declared.site;
        require!(
            !study.scope.requires(end.site) || charter.lists(name) == Some(Lists::Cohort),
            BadRequest,
            "give a `population`: if {name:?} lists only those with an event, leave it out"
        );
    }
    Ok(())
}

/// A patient whom such a group lacks counts once. It would be neither once nor as often as they are there.
fn check_groups_outside_population(study: &ResolvedStudy, charter: &Charter) -> Result<()> {
    for site in study.givers() {
        let name = charter.site_names()[site];
        require!(
            study.scope.requires(site) || charter.group(name).is_none_or(|it| it.copies() == 1),
            BadRequest,
            "a patient may be at several sites of {name:?} and count at each, so a study that uses its columns must have \
             it in its `population`; or the charter can give it `overlap = \"link\"`"
        );
    }
    Ok(())
}
