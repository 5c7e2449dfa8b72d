//! A whole study, with what it needs of the charter.

use std::borrow::Cow;
use std::collections::BTreeSet;

use weft_privacy::accounting::Privacy;
use weft_privacy::decimal::Decimal;
use weft_protocols::Site;
use weft_protocols::machine::Coarsening;

use super::statistic::Statistic;
use crate::charter::Charter;
use crate::error::Result;
use crate::study::variables::{Scope, Variable};

/// [`Study::resolve`](crate::study::Study::resolve) makes one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ResolvedStudy {
    pub epsilon: Decimal,
    /// Those that take part, sorted, unless all do. Every [`Site`] in the study is a place in
    /// the [pooled](ResolvedStudy::pooled) charter.
    pub sites: Option<Vec<String>>,
    pub scope: Scope,
    /// Never none.
    pub statistics: Vec<Statistic>,
    pub require_overlap: bool,
    /// These three are the charter's.
    pub privacy: Privacy,
    pub coarsening: Coarsening,
    pub min_distribution: u32,
}

impl ResolvedStudy {
    /// Its charter, with just the sites that take part.
    pub fn narrow<'a>(&self, charter: &'a Charter) -> Result<Cow<'a, Charter>> {
        charter.among(self.sites.as_deref())
    }

    /// The same, with each group as one site.
    pub fn pooled(&self, charter: &Charter) -> Result<Charter> {
        Ok(self.narrow(charter)?.pooled().into_owned())
    }

    /// The sites that it [involves](ResolvedStudy::involves).
    pub fn givers(&self) -> Vec<Site> {
        Vec::from_iter((0..self.scope.sites).filter(|&site| self.involves(site)))
    }

    /// The most patients that its [legs](crate::holders) take off a sum again. Only a false `overlap = "none"` leaves any
    /// of that showing.
    pub fn subtracted_patients(&self) -> usize {
        let terms = self
            .givers()
            .into_iter()
            .map(|it| self.scope.signed_legs(it));
        // All but one of the signed legs come in pairs that cancel.
        let pairs = terms.fold(1, usize::saturating_mul) / 2;
        pairs.saturating_mul(self.scope.most_counted())
    }

    /// Whether each site of a group does its part alone or with one other, so that no factor is dealt to the pair.
    pub fn sums_apart(&self) -> bool {
        let is_apart = |givers: Vec<Site>| {
            givers.len() <= 2 && !givers.iter().any(|&it| self.scope.is_linked_group(it))
        };
        self.scope.has_groups() && is_apart(self.givers())
    }

    /// Whether the site has a say in whom some statistic counts, or in what they add.
    pub fn involves(&self, site: Site) -> bool {
        let involves = |it: &Statistic| self.scope.involves(site, &it.question.complete_cases());
        self.statistics.iter().any(involves)
    }

    /// The names of those that its statistics and filters read.
    pub fn columns(&self) -> BTreeSet<String> {
        let asked = self
            .statistics
            .iter()
            .flat_map(|it| it.question.variables());
        let columns = asked
            .chain(self.scope.variables())
            .flat_map(Variable::columns);
        columns.map(|column| column.name.clone()).collect()
    }

    /// Whether `min_count` suppresses small counts, and with them the sums over their cells.
    pub fn suppresses(&self) -> bool {
        self.coarsening.min_count > 0
    }
}
