//! Three small sites, which each input finds as they were made.

use std::path::Path;

use serde_json::{Value, json};
use weft::home::Home;
use weft::jobs::kernel::{ComputeJob, PsiJob, TriplesJob};
use weft::jobs::step::StepJob;
use weft::session::{self, Reply, Response};
use weft_stats::charter::Charter;

pub const COMMANDS: [&str; 4] = ["step", "psi", "triples", "compute"];
const FILES: [(&str, &str); 3] = [
    ("a", "id,sex,age,born\np1,F,30,1970-01-01\np2,M,50,\n"),
    ("b", "id,bmi\np2,20\np3,31\n"),
    ("c", "id,died,on\np2,yes,2001-01-01\n"),
];

pub struct Sites {
    folder: tempfile::TempDir,
    pub charter: Charter,
    pub originals: [Home; 3],
}

impl Sites {
    pub fn new() -> Sites {
        let folder = tempfile::tempdir().unwrap();
        let originals = FILES.map(|(name, _)| Home::init(&folder.path().join(name), name).unwrap());
        let pin = |site: usize| json!({"key": originals[site].identity.public(), "capacity": 3});
        let charter = json!({
            "name": "fuzz", "ids": "text", "sites": {"a": pin(0), "b": pin(1), "c": pin(2)},
            "privacy": {"epsilon": 1, "delta": 0.01, "total_epsilon": 500, "total_delta": 0.5, "link_epsilon": 100},
            "columns": {
                "sex": {"site": "a", "levels": ["F", "M"]},
                "age": {"site": "a", "bounds": [20, 90]},
                "born": {"site": "a", "bounds": ["1900-01-01", "1999-12-31"]},
                "on": {"site": "c", "bounds": ["2000-01-01", "2009-12-31"], "absent": "2009-12-31"},
                "bmi": {"site": "b", "bounds": [15, 45]},
                "died": {"site": "c", "levels": ["no", "yes"], "absent": "no"},
            },
        });
        for (home, (name, file)) in originals.iter().zip(FILES) {
            let charter = home.adopt(&charter.to_string()).unwrap();
            let id = vec!["id".into()];
            let read = weft::ingest::read(
                &charter,
                name,
                file.as_bytes(),
                &weft::ingest::Options {
                    id,
                    ..Default::default()
                },
            );
            home.freeze(&charter, &read.unwrap().0, 1).unwrap();
        }
        Sites {
            charter: originals[0].charter().unwrap(),
            folder,
            originals,
        }
    }

    pub fn fresh(&self) -> [Home; 3] {
        self.copies_in(self.folder.path())
    }

    pub fn copies_in(&self, folder: &Path) -> [Home; 3] {
        FILES.map(|(name, _)| copy_to(self.folder.path(), name, folder))
    }
}

/// A copy of one of the homes in `folder`.
pub fn copy(folder: &Path, name: &str) -> Home {
    copy_to(folder, name, folder)
}

fn copy_to(folder: &Path, name: &str, target: &Path) -> Home {
    let original = folder.join(name);
    let copy = target.join(format!("{name}-copy"));
    let _ = std::fs::remove_dir_all(&copy);
    std::fs::create_dir(&copy).unwrap();
    std::fs::set_permissions(&copy, original.metadata().unwrap().permissions()).unwrap();
    std::fs::copy(original.join("site.db"), copy.join("site.db")).unwrap();
    Home::open(&copy).unwrap()
}

/// An honest job, and the site's input.
pub fn job(command: &str, site: usize) -> (Value, Value) {
    let inputs = json!({"x": {"length": 1, "owner": "c", "bound": 9}, "y": {"length": 1, "shared": true, "bound": 9}});
    let steps = json!([{"let": "p", "op": "mul", "args": ["x", "y"], "shift": 1}]);
    match command {
        "step" => (
            json!({"statistics": [{"type": "table", "columns": ["sex", "died"]}]}),
            Value::Null,
        ),
        "psi" => (
            json!({"purpose": "fuzz"}),
            json!({"ids": ["p1", format!("q{site}")]}),
        ),
        "triples" => (
            json!({"purpose": "fuzz", "ring": 8, "count": 2}),
            Value::Null,
        ),
        _ => (
            json!({"purpose": "fuzz", "ring": 12, "inputs": inputs, "steps": steps, "outputs": {"p": ["a", "c"], "y": {"keep": "y"}}}),
            if site == 2 {
                json!({"x": [3]})
            } else {
                json!({"y": [2]})
            },
        ),
    }
}

pub fn respond(home: &Home, command: &str, request: &[u8]) -> Value {
    let reply = match command {
        "step" => session::respond::<StepJob>(home, request),
        "psi" => session::respond::<PsiJob>(home, request),
        "triples" => session::respond::<TriplesJob>(home, request),
        _ => session::respond::<ComputeJob>(home, request),
    };
    serde_json::from_slice(
        &reply
            .unwrap_or_else(|error| Reply::from(Response::failure(error)))
            .json,
    )
    .unwrap()
}
