//! Whole sessions through the binary, one process a step. CPU is that of all sites together.

use std::io::Write;
use std::path::Path;

use nix::sys::resource::UsageWho::RUSAGE_CHILDREN;
use serde_json::{Value, json};
use weft::charter::Charter;
use weft::relay::{Outcome, Relay, Transport};
use weft::report::text::bytes;
use weft::syntax::{parse, to_base64};

use crate::primitives::scalar_multiplication;
use crate::simulator::random;
use crate::support::{Sites, WEFT, merged, pick};
use crate::{Measured, header, measure, peak_megabytes};

fn session(sites: &Sites, command: &str, job: &Value, inputs: &[Value]) -> Measured<Outcome> {
    let charter = &Charter::parse(&sites.charter.to_string()).unwrap();
    let local = |name: &String| Transport::local(name, Path::new(WEFT), command, Path::new(&sites.path(name)), false);
    let sites = &mut sites.names.iter().map(local).collect::<Vec<_>>();
    measure(RUSAGE_CHILDREN, || Relay { sites, charter, job, inputs, max_bytes: None }.run(|_| ()).unwrap())
}

pub fn studies() {
    let (mut fields, multiplication) =
        (parse(include_str!("../examples/charter.toml")).unwrap(), scalar_multiplication());
    for column in fields["columns"].as_object_mut().unwrap().values_mut() {
        column["site"] = json!(if column["site"] == "clinic" { "a" } else { "b" });
    }
    let sites = Sites::new(&[5000; 2], json!({"columns": fields["columns"], "privacy": fields["privacy"]}));
    for (site, file) in [("a", include_str!("../examples/clinic.csv")), ("b", include_str!("../examples/insurer.csv"))]
    {
        sites.load(site, file.replacen("patient_id", "id", 1), &[]).unwrap();
    }
    header(&["The example study, capacity 5,000 a site", "CPU", "Multiplications a record", "Wall", "Bytes", "Rounds"]);
    for (name, epsilon) in [("with linkage", 1.0), ("once linked", 0.99)] {
        let study = merged(&parse(include_str!("../examples/study.toml")).unwrap(), json!({"epsilon": epsilon}));
        let Measured { value, cpu, wall } = session(&sites, "step", &study, &[]);
        println!(
            "| {name} | {cpu:.2} s | {:.1} | {wall:.2} s | {} | {} |",
            cpu * 1e5 / multiplication,
            bytes(value.bytes),
            value.rounds
        );
    }
}

pub fn kernel() {
    const COUNT: usize = 10_000;
    let sites = Sites::new(&[1, 1], json!({}));
    let print = |name: &str, Measured { value, cpu, .. }: Measured<Outcome>| {
        println!("| {name} | {} | {:.0} µs | {} |", value.bytes / COUNT as u64, cpu * 1e6 / COUNT as f64, value.rounds);
    };
    header(&["For each value, in a batch of 10,000", "Bytes", "CPU", "Rounds for the batch"]);
    for ring in [63, 127] {
        print(
            &format!("triple, Ring{ring}"),
            session(&sites, "triples", &json!({"purpose": "bench", "ring": ring, "count": COUNT}), &[]),
        );
    }
    for (name, ring, step) in [
        ("floor truncation", 63usize, json!({"op": "truncate", "args": ["x"], "shift": 16})),
        ("floor truncation", 127, json!({"op": "truncate", "args": ["x"], "shift": 16})),
        ("signed comparison, full range", 63, json!({"op": "less", "args": ["x", "y"]})),
        ("Laplace at scale 1", 63, json!({"op": "laplace", "args": ["x"], "scale": 1})),
        ("Gaussian at σ = 1,400", 63, json!({"op": "gaussian", "args": ["x"], "sigma": 1400})),
    ] {
        let shared = json!({"length": COUNT, "shared": true});
        let job = json!({"purpose": "bench", "ring": ring, "modular": true, "inputs": {"x": shared, "y": shared},
                         "steps": [merged(&step, json!({"let": "z"}))], "outputs": {"z": "shares"}});
        let shares = |seed| json!({"packed": to_base64(&random(seed).bytes(COUNT * ring.div_ceil(8)).iter().map(|byte| byte >> 1).collect::<Vec<_>>())});
        print(
            &format!("{name}, Ring{ring}"),
            session(&sites, "compute", &job, &[1, 3].map(|seed| json!({"x": shares(seed), "y": shares(seed + 1)}))),
        );
    }
}

pub fn triples() {
    let sites = Sites::new(&[1, 1], json!({}));
    header(&["Ring63 triples, packed", "CPU", "Wall", "Peak memory of a site", "Bytes", "Rounds"]);
    for count in [100_000, 1_000_000] {
        let Measured { value, cpu, wall } = session(
            &sites,
            "triples",
            &json!({"purpose": "bench", "ring": 63, "count": count, "encoding": "packed"}),
            &[],
        );
        println!(
            "| {count} | {cpu:.1} s | {wall:.1} s | {:.0} MB | {} | {} |",
            peak_megabytes(),
            bytes(value.bytes),
            value.rounds
        );
    }
}

pub fn linkage() {
    header(&[
        "Sites × patients",
        "CPU of `psi`",
        "CPU of linkage",
        "Ratio",
        "Cores in use",
        "CPU a record",
        "Bytes a record",
        "Rounds",
    ]);
    for (count, patients) in [(2, 10_000), (2, 100_000), (3, 10_000), (5, 10_000)] {
        let sites = Sites::new(&vec![patients; count], json!({}));
        let ids = |site: usize| json!({"ids": (0..patients).map(|id| format!("p{}", id + site * patients / 8)).collect::<Vec<_>>()});
        let inputs: Vec<Value> = (0..count).map(ids).collect();
        let [psi, link] = ["rows", "slots"]
            .map(|reveal| session(&sites, "psi", &json!({"purpose": "bench", "reveal": reveal}), &inputs));
        let (ratio, cores, each) =
            (link.cpu / psi.cpu, link.cpu / link.wall, link.value.bytes as usize / (count * patients));
        println!(
            "| {count} × {patients} | {:.1} s | {:.1} s | {ratio:.1} | {cores:.1} | {:.0} µs | {each} | {} |",
            psi.cpu,
            link.cpu,
            link.cpu * 1e6 / (count * patients) as f64,
            link.value.rounds
        );
    }
}

pub fn load() {
    let (number, level) =
        (json!({"site": "a", "bounds": [0, 100]}), json!({"site": "a", "levels": ["never", "former", "current"]}));
    let sites = Sites::new(
        &[1_000_000, 1],
        json!({"columns": {"age": number, "bmi": number, "visits": number, "smoker": level}}),
    );
    let mut file = std::io::BufWriter::new(std::fs::File::create(sites.path("big.csv")).unwrap());
    writeln!(file, "id,age,bmi,visits,smoker,note").unwrap();
    for row in 0..1_000_000 {
        let value = pick(row, "row", 9000);
        writeln!(
            file,
            "patient-{row:07},{},{}.{},{},{},checked",
            value % 90,
            value / 100,
            value % 100,
            value % 7,
            level["levels"][row % 3]
        )
        .unwrap();
    }
    drop(file);
    let Measured { cpu, wall, .. } =
        measure(RUSAGE_CHILDREN, || sites.run("a", &["load", &sites.path("big.csv"), "--id", "id"]).unwrap());
    header(&["`load`", "CPU", "Wall", "Peak memory"]);
    println!("| 1,000,000 rows, an id and four columns | {cpu:.1} s | {wall:.1} s | {:.0} MB |", peak_megabytes());
}
