//! What the sites' custodians set up, and what they do in the middle of the sessions.

use std::collections::BTreeMap;

use chacha20::ChaCha20Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::{ALLOWANCE, ANALYSTS, LINK_EPSILON, TOTAL_EPSILON, Tally, World};
use crate::support::*;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/anchor.sh");

#[derive(Clone, Copy)]
pub enum Event {
    Load,
    /// Of one site, from its last backup.
    Restore,
    /// Of one site, which then takes a new backup.
    Rotate,
    /// Of every site at once, if one has an anchor.
    RestoreAll,
}

impl World {
    /// Every third has three sites, and every second has analysts. Of four in five, one of the pair has an anchor.
    pub fn new(seed: u64) -> World {
        let privacy = json!({"total_epsilon": TOTAL_EPSILON, "link_epsilon": LINK_EPSILON});
        let mut sites = two_sites(0..12, 0..16, small_charter(json!({"privacy": privacy})));
        if seed % 3 == 2 {
            let third = json!({"key": sites.init("c"), "capacity": 16});
            sites.names.push("c".into());
            sites.amend(json!({"sites": {"c": third}, "population": ["a", "b", "c"]}));
            reload(&sites, "c", 0..16);
        }
        let analysts: &[&str] = if seed % 2 == 1 { &ANALYSTS } else { &[] };
        if !analysts.is_empty() {
            let pin =
                |name: &&str| json!({"key": sites.init(name), "allowance": {"epsilon": ALLOWANCE}});
            let pins = Value::from_iter(analysts.iter().map(|name| (*name, pin(name))));
            sites.amend(json!({"analysts": pins}));
        }
        let mut world = World {
            rng: ChaCha20Rng::seed_from_u64(seed),
            sites,
            analysts,
            anchored: ["a", "b", "a", "b"].get(seed as usize % 5).copied(),
            cohorts: BTreeMap::new(),
            releases: BTreeMap::new(),
            seen: Vec::new(),
            tally: Tally::new(),
        };
        world.load();
        std::fs::create_dir(world.sites.path("anchor")).unwrap();
        for site in &world.sites.names {
            world.name_anchor(site);
            world.sites.back_up(site);
        }
        world
    }

    fn name_anchor(&self, site: &str) {
        if self.anchored == Some(site) {
            let command = format!("sh '{SCRIPT}' '{}'", self.sites.path("anchor"));
            self.sites
                .run(site, &["anchor", "--set", &command])
                .unwrap();
        }
    }

    fn load(&mut self) {
        let patients = self.rng.random_range(5..16);
        reload(&self.sites, "a", 0..patients);
        let status = self.sites.status("a");
        let epoch = status["snapshot"]["epoch"].as_str().unwrap();
        self.cohorts.insert(epoch.into(), patients);
    }

    fn restore(&self, site: &str) {
        let sites = &self.sites;
        std::fs::remove_file(sites.database_path(site)).unwrap();
        sites
            .run(site, &["restore", &sites.backup_path(site)])
            .unwrap();
        self.name_anchor(site);
        sites.run(site, &["resume"]).unwrap();
    }

    pub fn happen(&mut self, event: Event) {
        let site = &self.sites.names.choose(&mut self.rng).unwrap().clone();
        match event {
            Event::Load => {
                self.load();
                self.count("load");
            }
            Event::RestoreAll if self.anchored.is_some() => {
                self.sites.names.iter().for_each(|site| self.restore(site));
                self.count("restore of all");
            }
            Event::Restore | Event::RestoreAll => {
                self.restore(site);
                self.count("restore");
            }
            Event::Rotate => {
                self.sites.rotate(site);
                std::fs::remove_file(self.sites.backup_path(site)).unwrap();
                self.sites.back_up(site);
                self.count("rotation");
            }
        }
    }
}
