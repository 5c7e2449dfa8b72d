//! Sites, clients c0, c1, … and one training.

use std::path::PathBuf;

use serde_json::{Value, json};
use weft::error::Error;
use weft::relay::Transport;
use weft::relay::jobs::Consortium;
use weft::session::DEFAULT_MAX_BYTES;
use weft::training::{Collection, Plan, Round, Setting, Training};
use weft_stats::syntax::from_base64;

use crate::support::{Sites, WEFT, merged, weft};

pub const LENGTH: usize = 10_000;

pub fn training(fields: Value) -> Value {
    let usual = json!({
        "name": "test", "unit": "client", "rounds": 3, "clip": 1, "min_clients": 2, "arrays": {"w": [100, 100]},
    });
    merged(&usual, fields)
}

pub struct Federation {
    pub sites: Sites,
    pub clients: Vec<String>,
    pub training: Value,
}

impl Federation {
    pub fn new(clients: usize, training: Value) -> Federation {
        Federation::with_sites(2, clients, training)
    }

    pub fn with_sites(sites: usize, clients: usize, training: Value) -> Federation {
        let sites = Sites::new(&vec![1; sites], json!({}));
        let clients = Vec::from_iter((0..clients).map(|at| format!("c{at}")));
        let pins = Value::from_iter(
            clients
                .iter()
                .map(|name| (name, json!({"key": sites.init(name)}))),
        );
        let mut federation = Federation {
            sites,
            clients,
            training,
        };
        federation.amend(json!({"clients": pins}));
        federation
    }

    /// It allows every unit, for clients that have so many patients.
    pub fn of_any_unit(clients: usize, capacity: usize, training: Value) -> Federation {
        let mut federation = Federation::new(clients, training);
        let pins = federation
            .clients
            .iter()
            .map(|name| (name, json!({"capacity": capacity})));
        let trainings =
            json!({"units": ["client", "patient", "none"], "overlap": "none", "min_clients": 3});
        federation.amend(json!({"clients": Value::from_iter(pins), "trainings": trainings}));
        federation
    }

    pub fn amend(&mut self, fields: Value) {
        self.sites.amend(fields);
        for client in &self.clients {
            self.sites.adopt(client, &self.sites.charter).unwrap();
        }
    }

    pub fn contribute_raw(
        &self,
        home: &str,
        round: usize,
        model: &str,
        stdin: &[u8],
    ) -> Result<Vec<u8>, String> {
        let training = self.sites.write("training.json", self.training.to_string());
        let home = self.sites.path(home);
        let round = round.to_string();
        let output = weft(
            &[
                "contribute",
                &training,
                "--home",
                &home,
                "--round",
                &round,
                "--model",
                model,
            ],
            stdin,
        );
        match output.status.success() {
            // Its lines of JSON come first.
            true => {
                let start = output.stdout.windows(8).position(|it| it == b"weft-up1");
                Ok(output.stdout[start.unwrap()..].into())
            }
            false => Err(String::from_utf8(output.stderr).unwrap()),
        }
    }

    pub fn contribute(
        &self,
        client: usize,
        round: usize,
        model: &str,
        update: &[f32],
    ) -> Result<Vec<u8>, String> {
        let mut stdin = format!("{}\n", self.training["arrays"]).into_bytes();
        stdin.extend(update.iter().flat_map(|value| value.to_le_bytes()));
        self.contribute_raw(&self.clients[client], round, model, &stdin)
    }

    /// Of each client's update, in turn.
    pub fn collect_updates(&self, round: usize, updates: &[Vec<f32>]) -> Value {
        let upload =
            |(client, update): (_, &Vec<f32>)| self.contribute(client, round, "", update).unwrap();
        self.collect(
            round,
            &Vec::from_iter(updates.iter().enumerate().map(upload)),
        )
        .unwrap()
    }

    /// Of an update that is `value` everywhere.
    pub fn upload(&self, client: usize, round: usize, value: f32) -> Vec<u8> {
        self.contribute(client, round, "", &[value; LENGTH])
            .unwrap()
    }

    pub fn uploads(&self, round: usize, value: f32) -> Vec<Vec<u8>> {
        Vec::from_iter((0..self.clients.len()).map(|client| self.upload(client, round, value)))
    }

    pub fn round(&self, number: usize) -> Round {
        let charter = self.sites.parsed_charter();
        let plan = Plan::new(Training::read(&self.training, &charter).unwrap(), &charter).unwrap();
        Round::new(plan, number, String::new(), Setting::default().digest()).unwrap()
    }

    fn files(&self, uploads: &[Vec<u8>]) -> Vec<PathBuf> {
        let file = |(at, upload)| self.sites.write(&format!("upload {at}"), upload).into();
        uploads.iter().enumerate().map(file).collect()
    }

    /// The job that an honest server gives the pair.
    pub fn request(&self, round: usize, uploads: &[Vec<u8>]) -> Value {
        let charter = self.sites.parsed_charter();
        let round = self.round(round);
        json!(
            Collection::new(&charter, &round, &Setting::default(), &self.files(uploads))
                .unwrap()
                .request()
                .unwrap()
        )
    }

    pub fn collect(&self, round: usize, uploads: &[Vec<u8>]) -> Result<Value, String> {
        let charter = &self.sites.parsed_charter();
        let round = self.round(round);
        let setting = Setting::default();
        let collection = Collection::new(charter, &round, &setting, &self.files(uploads))
            .map_err(|it| it.to_string())?;
        let local = |name: &String| {
            Transport::local(
                name,
                WEFT.as_ref(),
                "step",
                self.sites.path(name).as_ref(),
                true,
            )
        };
        let mut consortium = Consortium {
            charter,
            sites: &mut Vec::from_iter(self.sites.names.iter().rev().map(local)),
            max_bytes: DEFAULT_MAX_BYTES,
        };
        let collected = consortium.round(collection, |_| ());
        collected
            .map(|it| json!(it))
            .map_err(|failure| Error::from(failure).to_string())
    }
}

pub fn mean_of(collected: &Value) -> Vec<f64> {
    let bytes = from_base64(collected["mean"].as_str().unwrap()).unwrap();
    let floats = bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes);
    floats.map(f64::from).collect()
}

/// That every coordinate of the mean is `wanted`, but for the planned noise.
pub fn assert_near(federation: &Federation, collected: &Value, wanted: f64) {
    let mean = mean_of(collected);
    assert_eq!(mean.len(), LENGTH);
    let plan = federation.sites.plan(&federation.training).unwrap();
    let sd =
        plan["noise_sd"].as_f64().unwrap() / collected["accepted"].as_array().unwrap().len() as f64;
    assert!(mean.iter().all(|value| (value - wanted).abs() < 8.0 * sd));
    let average = mean.iter().sum::<f64>() / LENGTH as f64;
    assert!(
        (average - wanted).abs() < 7.0 * sd / (LENGTH as f64).sqrt(),
        "{average}, not {wanted}"
    );
}
