//! A training's document, and a client's upload.

use serde_json::json;
use weft::cli::plan::Forecast;
use weft::home::Home;
use weft::session::DEFAULT_MAX_BYTES;
use weft::training::{Collection, Contribution, Plan, Round, Setting, Training};
use weft_stats::charter::Charter;
use weft_stats::syntax::{self, canonical};

thread_local! {
    static FEDERATION: Federation = Federation::new();
}

struct Federation {
    folder: tempfile::TempDir,
    charter: Charter,
    round: Round,
    upload: Vec<u8>,
}

impl Federation {
    fn new() -> Federation {
        let folder = tempfile::tempdir().unwrap();
        let [a, b, client] =
            ["a", "b", "client"].map(|name| Home::init(&folder.path().join(name), name).unwrap());
        let pin = |site: Home| json!({"key": site.identity.public(), "capacity": 1});
        let charter = json!({
            "name": "fuzz", "sites": {"a": pin(a), "b": pin(b)}, "clients": {"client": {"key": client.identity.public()}},
            "privacy": {"epsilon": 10, "delta": 1e-6, "total_epsilon": 10, "total_delta": 1e-3},
        });
        let charter = client.adopt(&charter.to_string()).unwrap();
        let training = json!({"name": "fuzz", "unit": "client", "rounds": 1, "clip": 1, "min_clients": 1, "arrays": {"w": [3]}});
        let plan = Plan::new(Training::read(&training, &charter).unwrap(), &charter).unwrap();
        let setting = Setting::default();
        let round = Round::new(plan, 0, String::new(), setting.digest()).unwrap();
        Federation {
            upload: Contribution::join(&client, &charter, &round, &setting)
                .unwrap()
                .of_update(vec![0.5; 3])
                .unwrap()
                .concat(),
            folder,
            charter,
            round,
        }
    }
}

/// Its canonical form reads as itself, and it can be planned or is refused.
pub fn document(text: &str) -> bool {
    FEDERATION.with(|Federation { charter, .. }| {
        let written = syntax::parse(text).unwrap_or_default();
        let Ok(training) = Training::read(&written, charter) else {
            return false;
        };
        let again = Training::read(&json!(training), charter).unwrap();
        assert_eq!(canonical(&again), canonical(&training));
        let forecast = Forecast::new(&written, charter, DEFAULT_MAX_BYTES, &Default::default());
        forecast.map(|forecast| forecast.text()).is_ok()
    })
}

/// Two bytes say how much to cut from an honest upload's end, and the rest is XORed into its start. The server must
/// take it exactly if that changes nothing.
pub fn upload(input: &[u8]) -> bool {
    let Some((&cut, mask)) = input.split_first_chunk() else {
        return false;
    };
    FEDERATION.with(|federation| {
        let mut upload = federation.upload.clone();
        upload.truncate(upload.len().saturating_sub(u16::from_le_bytes(cut).into()));
        upload
            .iter_mut()
            .zip(mask)
            .for_each(|(byte, mask)| *byte ^= mask);
        let file = federation.folder.path().join("upload");
        std::fs::write(&file, &upload).unwrap();
        let is_taken = Collection::new(
            &federation.charter,
            &federation.round,
            &Setting::default(),
            &[file],
        )
        .is_ok();
        assert_eq!(is_taken, upload == federation.upload);
        is_taken
    })
}
