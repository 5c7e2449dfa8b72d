//! Those who may contribute model updates, and the trainings that they may be asked for.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::document::Charter;
use super::group::{Overlap, OverlapRule};
use super::pin::MAX_CAPACITY;
use crate::error::{Result, require};
use crate::key::{PublicKey, check_name};

pub const MAX_CLIENTS: usize = 1000;
/// Of two clients, each could take its own update from an exact sum.
const LEAST_IN_AN_EXACT_SUM: usize = 3;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Client {
    pub key: PublicKey,
    /// The most patients that it has. The unit `patient` needs it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capacity: Option<usize>,
}

/// What a training's noise hides.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    /// All of one client's data.
    Client,
    /// One patient.
    Patient,
    /// There is no noise, and only single updates are hidden.
    None,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Trainings {
    /// Those that a training may have.
    pub units: BTreeSet<Unit>,
    /// "none", or the most clients that one patient is at. The unit `patient` needs it.
    #[serde(skip_serializing_if = "Option::is_none")]
    overlap: Option<Overlap>,
    /// The least `min_clients` that a training may have. The unit `none` needs it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_clients: Option<usize>,
}

impl Default for Trainings {
    fn default() -> Trainings {
        Trainings {
            units: [Unit::Client].into(),
            overlap: None,
            min_clients: None,
        }
    }
}

impl Trainings {
    /// The most clients that one patient is at.
    pub fn copies(&self) -> usize {
        match self.overlap {
            Some(Overlap::AtMost(most)) => most,
            _ => 1,
        }
    }

    fn check(&self, clients: &BTreeMap<String, Client>) -> Result<()> {
        let is_overlap = match self.overlap {
            None => !self.units.contains(&Unit::Patient),
            Some(Overlap::Rule(rule)) => rule == OverlapRule::None,
            Some(Overlap::AtMost(most)) => (1..=clients.len()).contains(&most),
        };
        require!(
            is_overlap,
            BadRequest,
            "trainings: for the unit `patient`, `overlap` must be \"none\", or the most of the {} clients that one patient is at",
            clients.len()
        );
        require!(
            !self.units.contains(&Unit::None) || self.min_clients >= Some(LEAST_IN_AN_EXACT_SUM),
            BadRequest,
            "trainings: the unit `none` needs a `min_clients` of at least {LEAST_IN_AN_EXACT_SUM}"
        );
        for (name, client) in clients {
            let is_capacity = |capacity| (1..=MAX_CAPACITY).contains(&capacity);
            require!(
                client
                    .capacity
                    .map_or(!self.units.contains(&Unit::Patient), is_capacity),
                BadRequest,
                "clients.{name}: for the unit `patient`, `capacity` must be from 1 to {MAX_CAPACITY}"
            );
        }
        Ok(())
    }
}

impl Charter {
    /// That of a site or of a client.
    pub fn key_of(&self, name: &str) -> Result<PublicKey> {
        match self.clients.get(name) {
            Some(client) => Ok(client.key),
            None => self.site(name).map(|_| self.sites[name].key),
        }
    }

    pub(super) fn check_clients(&self) -> Result<()> {
        require!(
            self.clients.len() <= MAX_CLIENTS,
            TooLarge,
            "a charter has at most {MAX_CLIENTS} clients"
        );
        let mut keys = BTreeSet::from_iter(self.sites.values().map(|pin| pin.key));
        for (name, client) in &self.clients {
            check_name("client", name)?;
            require!(
                !self.sites.contains_key(name),
                BadRequest,
                "clients.{name}: a site has the same name; give the client a home and a name of its own"
            );
            require!(
                keys.insert(client.key),
                BadRequest,
                "clients.{name}: a site or another client has the same key"
            );
        }
        self.trainings.check(&self.clients)
    }
}
