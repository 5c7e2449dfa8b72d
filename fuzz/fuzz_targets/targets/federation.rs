//! The compute pair, and clients that have each made an upload for one round.

use std::path::PathBuf;

use serde_json::{Value, json};
use weft::home::Home;
use weft::training::{Collection, Contribution, Plan, Round, Setting, Training};
use weft_stats::charter::Charter;

use super::sites::copy;

pub const SITES: [&str; 2] = ["a", "b"];
const CLIENTS: [&str; 5] = ["c0", "c1", "c2", "c3", "c4"];

pub struct Federation {
    folder: tempfile::TempDir,
    pub charter: Charter,
    pub round: Round,
    setting: Setting,
    pub uploads: Vec<PathBuf>,
}

impl Federation {
    pub fn new(robust: Value) -> Federation {
        let folder = tempfile::tempdir().unwrap();
        let init = |name| Home::init(&folder.path().join(name), name).unwrap();
        let (sites, clients) = (SITES.map(init), CLIENTS.map(init));
        let pins = |homes: &[Home]| {
            let pin = |home: &Home| json!({"key": home.identity.public(), "capacity": 50});
            Value::from_iter(homes.iter().map(|home| (&home.identity.name, pin(home))))
        };
        let charter = json!({
            "name": "fuzz", "sites": pins(&sites), "clients": pins(&clients),
            "trainings": {"units": ["client", "patient", "none"], "overlap": 2, "min_clients": 3},
            "privacy": {"epsilon": 10, "delta": 1e-6, "total_epsilon": 10, "total_delta": 1e-3},
        });
        for home in sites.iter().chain(&clients) {
            home.adopt(&charter.to_string()).unwrap();
        }
        let charter = sites[0].charter().unwrap();
        let mut training = json!({"name": "fuzz", "unit": "client", "rounds": 1, "clip": 1, "min_clients": 5, "arrays": {"w": [3]}});
        if !robust.is_null() {
            training["robust"] = robust;
        }
        let plan = Plan::new(Training::read(&training, &charter).unwrap(), &charter).unwrap();
        let setting = Setting::default();
        let round = Round::new(plan, 0, String::new(), setting.digest()).unwrap();
        let upload = |client: &Home| {
            let contribution = Contribution::join(client, &charter, &round, &setting).unwrap();
            let file = folder
                .path()
                .join(format!("{}.upload", client.identity.name));
            std::fs::write(
                &file,
                contribution.of_update(vec![0.5; 3]).unwrap().concat(),
            )
            .unwrap();
            file
        };
        Federation {
            uploads: clients.iter().map(upload).collect(),
            folder,
            charter,
            round,
            setting,
        }
    }

    pub fn collect(&self, uploads: &[PathBuf]) -> Option<Collection<'_>> {
        Collection::new(&self.charter, &self.round, &self.setting, uploads).ok()
    }

    pub fn collection(&self) -> Collection<'_> {
        self.collect(&self.uploads).unwrap()
    }

    /// They have answered nothing.
    pub fn fresh_sites(&self) -> [Home; 2] {
        SITES.map(|name| copy(self.folder.path(), name))
    }
}
