//! A whole charter, and what can be looked up in it.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use weft_privacy::accounting::{Privacy, default_link_epsilon};
use weft_privacy::calibrate::Guarantee;
use weft_privacy::decimal::Decimal;
use weft_protocols::random::hash;
use weft_protocols::{MAX_SITES, Site};

use super::analysts::Analyst;
use super::clients::{Client, Trainings};
use super::column::Column;
use super::events::{Concepts, Index, Layout};
use super::group::Group;
use super::id_parts::{IdParts, IdRule};
use super::pin::Pin;
use super::rules::Rules;
use crate::error::{Error, Result, error};
use crate::key::Digest;
use crate::syntax::{self, canonical};

/// Without `[privacy]`, a linkage has a δ of 10 to this power.
const DEFAULT_LINK_DELTA_EXPONENT: i32 = -9;

/// Checked, and with its defaults filled in. A field added later must stay out of the JSON unless it is set, or
/// the digests in stored releases would no longer match.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(description = "What the custodians agree on: sites, budget, columns and rules.")]
pub struct Charter {
    pub name: String,
    #[serde(default)]
    pub(super) compute: Vec<String>,
    /// The sites at which a patient must be present, in a study that gives no `population` of its own.
    #[serde(
        default,
        deserialize_with = "syntax::optional_list",
        skip_serializing_if = "Option::is_none"
    )]
    #[schemars(with = "Option<syntax::List<String>>")]
    pub(super) population: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ids: Option<IdRule>,
    #[serde(default, skip_serializing_if = "IdParts::is_empty")]
    pub id_parts: IdParts,
    #[schemars(extend("minProperties" = 2, "maxProperties" = MAX_SITES))]
    pub sites: BTreeMap<String, Pin>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub groups: BTreeMap<String, Group>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub clients: BTreeMap<String, Client>,
    /// If there are any, a site serves only them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub analysts: BTreeMap<String, Analyst>,
    #[serde(default, skip_serializing_if = "syntax::is_default")]
    pub trainings: Trainings,
    /// Whether each site keeps what an auditor needs to replay its studies.
    #[serde(default, skip_serializing_if = "syntax::is_default")]
    pub auditable: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub privacy: Option<Privacy>,
    #[serde(default, skip_serializing_if = "Concepts::is_empty")]
    pub concepts: Concepts,
    /// The layouts of long tables that are not OMOP's.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tables: BTreeMap<String, Layout>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub index: Option<Index>,
    #[serde(default)]
    pub columns: BTreeMap<String, Column>,
    #[serde(default, skip_serializing_if = "syntax::is_default")]
    pub rules: Rules,
    /// What [`Charter::among`] cut this one from. Only a whole charter can be read back from its JSON.
    #[serde(skip)]
    pub(super) whole: Option<Arc<Charter>>,
    /// Worked out once, as it is read. An [`Excerpt`](super::Excerpt) has that of the charter that it is from.
    #[serde(skip)]
    pub(super) digest_of_whole: Option<Digest>,
}

impl Charter {
    /// As the custodians adopted it, with any sites that a job leaves out.
    pub fn whole(&self) -> &Charter {
        self.whole.as_deref().unwrap_or(self)
    }

    pub fn digest(&self) -> Digest {
        let whole = self.whole();
        whole
            .digest_of_whole
            .unwrap_or_else(|| hash("weft charter", &[canonical(whole).as_bytes()]))
    }

    /// The charter's sites that the job leaves out.
    pub fn left_out(&self) -> Vec<&str> {
        let all = self.whole().sites.keys().map(String::as_str);
        all.filter(|name| !self.sites.contains_key(*name)).collect()
    }

    /// The sites in the order that protocols number them: the pair, then the others.
    pub fn site_names(&self) -> Vec<&str> {
        let others = self.sites.keys().filter(|it| !self.compute.contains(it));
        let names = self.compute.iter().chain(others);
        names.map(String::as_str).collect()
    }

    pub fn site(&self, name: &str) -> Result<Site> {
        let place = self.site_names().iter().position(|&site| site == name);
        place.ok_or_else(|| self.no_such_site(name))
    }

    fn no_such_site(&self, name: &str) -> Error {
        if self.left_out().contains(&name) || self.whole().groups.contains_key(name) {
            return error!(BadRequest, "{name:?} takes no part: `sites` leaves it out");
        }
        let names = self.whole().site_names();
        error!(
            BadRequest,
            "the charter has no site {name:?}; it has {names:?}"
        )
    }

    pub fn capacities(&self) -> Vec<usize> {
        let names = self.site_names().into_iter();
        names.map(|name| self.sites[name].capacity).collect()
    }

    pub fn column(&self, name: &str) -> Result<&Column> {
        self.columns
            .get(name)
            .ok_or_else(|| self.no_such_column(name))
    }

    pub(crate) fn no_such_column(&self, name: &str) -> Error {
        let columns = &self.whole().pooled().columns;
        if let Some(Column { site, .. }) = columns.get(name) {
            return error!(
                BadRequest,
                "the column {name:?} is at {site:?}, which `sites` leaves out"
            );
        }
        let names = columns.keys();
        error!(
            BadRequest,
            "the charter has no column {name:?}; it has {names:?}"
        )
    }

    /// Its own or its group's, in the order of their names, which is that of a snapshot.
    pub fn columns_of<'a>(&'a self, site: &str) -> Vec<(&'a str, &'a Column)> {
        let holder = self.holder_of(site);
        self.columns
            .iter()
            .filter(|(_, column)| column.site == holder)
            .map(|(name, column)| (name.as_str(), column))
            .collect()
    }

    pub fn privacy(&self) -> Result<&Privacy> {
        self.privacy.as_ref().ok_or_else(|| {
            error!(
                NotAllowed,
                "the charter has no [privacy], so it allows no study"
            )
        })
    }

    /// What linkage may reveal. A charter without `[privacy]` can still link through `psi`.
    pub fn link_guarantee(&self) -> Guarantee {
        match &self.privacy {
            Some(privacy) => Guarantee {
                epsilon: privacy.link_epsilon.exact().clone(),
                delta: privacy.link_cost().delta.exact().clone(),
            },
            None => Guarantee {
                epsilon: default_link_epsilon().exact().clone(),
                delta: Decimal::new(1, DEFAULT_LINK_DELTA_EXPONENT).exact().clone(),
            },
        }
    }

    /// All that a site's snapshot depends on. The snapshot fits exactly while this stays the same.
    pub fn schema_of(&self, site: &str) -> String {
        let columns = self.columns_of(site).into_iter();
        let columns = BTreeMap::from_iter(columns.map(|(name, it)| (name, it.without_rules())));
        let capacity = self.sites.get(site).map(|pin| pin.capacity);
        let mut schema = json!({"ids": self.ids, "capacity": capacity, "columns": columns});
        if !self.id_parts.is_empty() {
            schema["id_parts"] = json!(self.id_parts);
        }
        if let Some(ingredients) = self.ingredients_of(site) {
            schema["recipes"] = ingredients;
        }
        // So that no study rests on a link from before the sites kept evidence.
        if self.auditable {
            schema["auditable"] = json!(true);
        }
        // Its ids may then be local ones, which must not outlive that.
        if !self.can_link() {
            schema["can_link"] = json!(false);
        }
        canonical(&schema)
    }
}
