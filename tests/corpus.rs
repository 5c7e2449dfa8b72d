//! Replays the fuzzers' corpus, which holds an input for each crash that they found.

#[path = "../fuzz/fuzz_targets/targets/mod.rs"]
mod targets;

/// How the names of hostile inputs begin. Any other is an honest seed.
const HOSTILE: [&str; 4] = ["changed", "crash-", "edited-", "signed"];
const TARGETS: [&str; 12] = [
    "charter", "envelope", "message", "program", "protocol", "release", "request", "round",
    "study", "training", "update", "upload",
];

/// A seed that is refused at the door would leave the fuzzer nothing behind it to try.
#[test]
fn no_input_panics_and_every_honest_seed_is_accepted() {
    let corpus = std::path::Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/fuzz/corpus"));
    assert_eq!(corpus.read_dir().unwrap().count(), TARGETS.len());
    for target in TARGETS {
        let mut seeds = 0;
        for file in corpus.join(target).read_dir().unwrap().map(Result::unwrap) {
            let name = file.file_name().into_string().unwrap();
            println!("{target}/{name}");
            let accepted = targets::run(target, &std::fs::read(file.path()).unwrap());
            if !HOSTILE.iter().any(|start| name.starts_with(start)) {
                assert!(accepted, "{target}/{name} is refused");
                seeds += 1;
            }
        }
        assert!(seeds > 0, "{target} has no honest seed");
    }
}

#[test]
fn a_refused_input_is_not_counted_as_accepted() {
    let release =
        include_str!("../fuzz/corpus/release/tables").replace(r#""format":1"#, r#""format":99"#);
    let inputs: [&[u8]; 12] = [
        b"{}",
        br#"[{"sig": "AAAA"}]"#,
        // It zeroes the start of what a sends to b in a study.
        &[0, 0, 0, 0, 63, 0],
        b"{}",
        // It spoils the start of what each of the pair sends in silent OT.
        &[2, 1, 0, 0, 0, 63, 255, 3, 0, 0, 0, 63, 255],
        release.as_bytes(),
        b"0{}",
        br#"0{"/job/round": 1}"#,
        b"{}",
        b"{}",
        b"{}",
        &[0, 0, 1],
    ];
    for (target, input) in TARGETS.into_iter().zip(inputs) {
        assert!(!targets::run(target, input), "{target}");
    }
}
