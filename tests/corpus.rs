//! Replays the fuzzers' corpus, which holds an input for each crash that they found.

#[path = "../fuzz/fuzz_targets/targets/mod.rs"]
mod targets;

#[test]
fn no_input_of_the_corpus_panics() {
    let folders: Vec<_> = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/fuzz/corpus")).unwrap().collect();
    assert_eq!(folders.len(), 7);
    for folder in folders.into_iter().map(Result::unwrap) {
        for file in std::fs::read_dir(folder.path()).unwrap().map(Result::unwrap) {
            println!("{}", file.path().display());
            targets::run(folder.file_name().to_str().unwrap(), &std::fs::read(file.path()).unwrap());
        }
    }
}
