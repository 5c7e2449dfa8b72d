//! The kernel commands through the binary, beside their peers.

use serde_json::{Value, json};
use weft::relay::Outcome;
use weft_stats::syntax::to_base64;

use crate::figures::Figures;
use crate::peers::peer;
use crate::primitives::unit_nanoseconds;
use crate::relayed::{Way, baseline, session};
use crate::simulator::random;
use crate::support::{Sites, WEFT, merged};
use crate::usage::Measured;

/// Of a batch of values. Times are in seconds.
struct Cost {
    count: usize,
    bytes: f64,
    cpu: f64,
    wall: f64,
    rounds: Option<u64>,
}

impl Cost {
    fn of(count: usize, run: &Measured<Outcome>) -> Cost {
        Cost {
            count,
            bytes: run.value.bytes as f64,
            cpu: run.cpu,
            wall: run.wall,
            rounds: Some(run.value.rounds),
        }
    }

    fn of_peer(count: usize, figures: &Value) -> Cost {
        let [bytes, cpu, wall] =
            ["bytes", "cpu", "wall"].map(|field| figures[field].as_f64().unwrap());
        Cost {
            count,
            bytes,
            cpu,
            wall,
            rounds: None,
        }
    }

    fn each(&self, total: f64) -> f64 {
        total / self.count as f64
    }

    /// For each value. `unit` is in nanoseconds.
    fn row(&self, name: &str, unit: f64) -> Value {
        let hundreds_of_blocks = (self.each(self.cpu) * 1e9 / unit / 100.0) as u64;
        json!([
            name,
            self.count,
            self.each(self.bytes) as u64,
            self.each(self.cpu) * 1e6,
            hundreds_of_blocks * 100,
            self.each(self.wall) * 1e6,
            self.rounds
        ])
    }
}

/// The least of two runs, since other load only adds.
fn best_of_two(sites: &Sites, count: usize, command: &str, job: &Value, inputs: &[Value]) -> Cost {
    let job = merged(job, json!({"purpose": "bench", "encoding": "packed"}));
    let [first, second] = [(); 2].map(|()| session(sites, command, &job, inputs, Way::default()));
    Cost {
        cpu: first.cpu.min(second.cpu),
        wall: first.wall.min(second.wall),
        ..Cost::of(count, &first)
    }
}

fn triples(sites: &Sites, ring: usize, count: usize) -> Cost {
    best_of_two(
        sites,
        count,
        "triples",
        &json!({"ring": ring, "count": count}),
        &[],
    )
}

/// One step on the shared vectors x and y, in a ring one bit short of whole bytes.
fn step(sites: &Sites, ring: usize, count: usize, step: Value) -> Cost {
    let shared = json!({"length": count, "shared": true});
    let job = json!({
        "ring": ring,
        "modular": true,
        "inputs": {"x": shared, "y": shared},
        "steps": [merged(&step, json!({"let": "z"}))],
        "outputs": {"z": "shares"},
    });
    let shares = |seed| {
        let bytes = random(seed).bytes(count * ring.div_ceil(8));
        json!({"packed": to_base64(&Vec::from_iter(bytes.iter().map(|byte| byte >> 1)))})
    };
    let inputs = [1, 3].map(|seed| json!({"x": shares(seed), "y": shares(seed + 1)}));
    best_of_two(sites, count, "compute", &job, &inputs)
}

pub fn operations(figures: &mut Figures) {
    const COMPARISONS_IN_MPYC: usize = 1000;
    let sites = &Sites::new(&[1, 1], json!({}));
    let unit = unit_nanoseconds();
    let truncate = json!({"op": "truncate", "args": ["x"], "shift": 16});
    let less = json!({"op": "less", "args": ["x", "y"]});
    let laplace = json!({"op": "laplace", "args": ["x"], "scale": 1});
    let gaussian = json!({"op": "gaussian", "args": ["x"], "sigma": 1400});

    figures.table(&[
        "For each value",
        "In a batch of",
        "Bytes",
        "CPU, µs",
        "AES blocks",
        "Wall, µs",
        "Rounds for the batch",
    ]);
    let mut row = |name: &str, cost: &Cost| figures.row(cost.row(name, unit));
    row("Triple, Ring63", &triples(sites, 63, 100_000));
    row("Triple, Ring127", &triples(sites, 127, 30_000));
    row(
        "Floor truncation, Ring63",
        &step(sites, 63, 30_000, truncate.clone()),
    );
    row(
        "Floor truncation, Ring127",
        &step(sites, 127, 20_000, truncate),
    );
    let own = step(sites, 63, 20_000, less);
    row("Signed comparison, full range, Ring63", &own);
    row(
        "Laplace at scale 1, Ring63",
        &step(sites, 63, 10_000, laplace),
    );
    row(
        "Gaussian at σ = 1,400, Ring63",
        &step(sites, 63, 2000, gaussian),
    );
    if let Some(mpyc) = peer("mpyc", COMPARISONS_IN_MPYC) {
        let theirs = Cost::of_peer(COMPARISONS_IN_MPYC, &mpyc);
        row(
            &format!(
                "Comparison in MPyC {}, three parties",
                mpyc["version"].as_str().unwrap()
            ),
            &theirs,
        );
        figures.ratio(
            "Comparison, Ring63: times MPyC's rate",
            theirs.each(theirs.wall) / own.each(own.wall),
        );
    }
}

/// `psi` on sites of which each shares seven eighths of its ids with the next.
fn intersect(sites: &Sites, patients: usize, reveal: &str) -> Cost {
    let ids = |site: usize| {
        Vec::from_iter((0..patients).map(|id| format!("p{}", id + site * patients / 8)))
    };
    let inputs = Vec::from_iter((0..sites.names.len()).map(|site| json!({"ids": ids(site)})));
    let job = json!({"purpose": "bench", "reveal": reveal});
    Cost::of(
        inputs.len() * patients,
        &session(sites, "psi", &job, &inputs, Way::default()),
    )
}

pub fn psi(figures: &mut Figures) {
    const COUNT: usize = 100_000;
    let row = |name: &str, cost: &Cost| json!([name, cost.cpu, cost.wall, cost.bytes / 1e6]);
    let own = intersect(&Sites::new(&[COUNT; 2], json!({})), COUNT, "rows");
    figures.table(&["PSI of 100,000 ids a side", "CPU, s", "Wall, s", "MB"]);
    figures.row(row("weft", &own));
    for (name, title) in [
        ("openmined", "openmined.psi, ECDH"),
        ("spu", "spu, from OT"),
    ] {
        let Some(measured) = peer(name, COUNT) else {
            continue;
        };
        let theirs = Cost::of_peer(own.count, &measured);
        figures.row(row(
            &format!("{title} ({})", measured["version"].as_str().unwrap()),
            &theirs,
        ));
        figures.ratio(
            &format!("`psi`: CPU of {name} over weft's"),
            theirs.cpu / own.cpu,
        );
        figures.ratio(
            &format!("`psi`: wall time of {name} over weft's"),
            theirs.wall / own.wall,
        );
    }
}

pub fn linkage(figures: &mut Figures) {
    const COUNT: usize = 10_000;
    figures.table(&[
        "Linkage of 10,000 patients a site",
        "CPU a record, µs",
        "Times `psi`",
        "Cores in use",
        "Bytes a record",
        "Rounds",
    ]);
    let own = [2, 3, 5].map(|count| (format!("{count} sites"), WEFT.to_string(), count));
    let old = baseline().map(|binary| ("2 sites, in 0.1.0".to_string(), binary, 2));
    for (name, binary, count) in own.into_iter().chain(old) {
        let sites = Sites::running(&binary, &vec![COUNT; count], json!({}));
        let [psi, link] = ["rows", "slots"].map(|reveal| intersect(&sites, COUNT, reveal));
        figures.row(json!([
            name,
            link.each(link.cpu) * 1e6,
            link.cpu / psi.cpu,
            link.cpu / link.wall,
            link.each(link.bytes) as u64,
            link.rounds
        ]));
    }
}
