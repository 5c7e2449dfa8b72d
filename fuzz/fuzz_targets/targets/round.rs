//! A round's messages after the uploads. The first byte picks the message and the training.
//!
//! The pair's streams take [`Edit`]s. The others take a JSON object, whose keys point to the values that it replaces.

use std::cell::RefCell;
use std::collections::BTreeMap;

use serde_json::{Map, Value, json};
use weft::home::Home;
use weft::jobs::step::StepJob;
use weft::session::{Context, Input, Job, Start};
use weft::training::Receipt;
use weft_protocols::PAIR;
use weft_protocols::io::Halt;
use weft_protocols::random::Random;
use weft_stats::syntax::typed;

use super::federation::{Federation, SITES};
use super::streams::{Edit, Memory, all_finish};

/// Of an edit.
const PLACE_BYTES: usize = 3;
const MESSAGES: u8 = 4;

thread_local! {
    static FEDERATIONS: [Federation; 3] = [
        json!(null),
        json!({"rule": "trimmed_mean", "faulty": 1}),
        json!({"rule": "multi_krum", "faulty": 1}),
    ]
    .map(Federation::new);
}

pub fn run(input: &[u8]) -> bool {
    let Some((&first, change)) = input.split_first() else {
        return false;
    };
    FEDERATIONS.with(|federations| {
        let federation = &federations[usize::from(first / MESSAGES) % federations.len()];
        let collection = federation.collection();
        let inputs = SITES.map(|site| collection.input_for(site).unwrap());
        let request = json!({"job": collection.request().unwrap(), "inputs": inputs});
        let honest = || session(federation, &request, &[]).unwrap();
        match first % MESSAGES {
            0 => replaced(request.clone(), change)
                .and_then(|it| session(federation, &it, &[]))
                .is_some(),
            1 => session(federation, &request, &Edit::all(change, PLACE_BYTES)).is_some(),
            2 => {
                let answers = replaced(honest(), change).and_then(|it| typed(&it).ok());
                answers.is_some_and(|answers| collection.finish(&answers).is_ok())
            }
            _ => {
                let collected = collection.finish(&typed(&honest()).unwrap()).unwrap();
                receipt(federation, &json!(collected)["receipt"], change)
            }
        }
    })
}

fn replaced(mut document: Value, change: &[u8]) -> Option<Value> {
    for (pointer, value) in serde_json::from_slice::<Map<String, Value>>(change).ok()? {
        *document.pointer_mut(&pointer)? = value;
    }
    Some(document)
}

/// It must verify exactly if it is unchanged.
fn receipt(federation: &Federation, signed: &Value, change: &[u8]) -> bool {
    let Some(changed) = replaced(signed.clone(), change) else {
        return false;
    };
    let receipt = typed::<Receipt>(&changed);
    let verifies = receipt.is_ok_and(|it| it.verify(&federation.charter).is_ok());
    assert_eq!(verifies, changed == *signed);
    verifies
}

/// Each site's answer, if both give one.
fn session(federation: &Federation, request: &Value, edits: &[Edit]) -> Option<Value> {
    let homes: [Home; 2] = federation.fresh_sites();
    let mut blobs: [Memory; 2] = Default::default();
    let start = |me: usize| {
        let input = request["inputs"][me].to_string();
        let input = Input::parse(&input).ok()?;
        let started = StepJob::start(Start {
            home: &homes[me],
            charter: &federation.charter,
            analyst: None,
            job: &request["job"],
            input: Some(&input).filter(|input| !matches!(input, Input::Null)),
            blobs: &mut blobs[me],
            random: &mut Random::new([me as u8; 32]),
        });
        started
            .ok()
            .map(|it| it.job)
            .filter(|it| matches!(it, StepJob::Round(_)))
    };
    let [first, second] = PAIR.map(start);
    let jobs = [first?, second?];
    let lineages = PAIR.map(|site| homes[site].identity.lineage.clone());
    let answers = RefCell::new(BTreeMap::new());
    // A request that starts may still be refused, as with too few good proofs, and that ends the session too.
    all_finish(blobs, edits, |io| {
        let me = io.me();
        let context = Context {
            home: &homes[me],
            command: StepJob::COMMAND,
            session: "s",
            analyst: None,
            epochs: &[[0; 32]; 2],
            witness: &Default::default(),
            lineages: &lineages,
            pair_secrets: &[[0; 32]; 2],
            transcript: &[0; 32],
        };
        match jobs[me].run(io, &context) {
            Ok(answer) => {
                let answer: Value = serde_json::from_str(&answer).unwrap();
                answers.borrow_mut().insert(SITES[me], answer);
                Ok(())
            }
            Err(Halt::Failed(_)) => Ok(()),
            Err(waiting) => Err(waiting),
        }
    });
    let answers = answers.into_inner();
    (answers.len() == SITES.len()).then(|| json!(answers))
}
