//! The layered circuits that this process has built.
//!
//! A layer on XOR shares takes some twenty turns, and building a sampler's or a link's circuit costs more than a turn of it. Circuits
//! are public, so a process that serves many turns may keep them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use serde::Serialize;
use weft_circuits::layered::Layered;

use crate::codec;
use crate::random::hash;

/// More than a study's layer commonly has. Past it all are dropped, which bounds the memory.
const MAX_KEPT: usize = 64;

static BUILT: Mutex<BTreeMap<[u8; 32], Arc<Layered>>> = Mutex::new(BTreeMap::new());

/// `build` must depend on `description` alone.
pub fn layered<D: Serialize>(description: &D, build: impl FnOnce() -> Layered) -> Arc<Layered> {
    let Ok(encoded) = codec::encode(description) else {
        return Arc::new(build());
    };
    let kind = std::any::type_name::<D>().as_bytes();
    let key = hash("weft layered circuit", &[kind, &encoded]);
    let kept = || BUILT.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(circuit) = kept().get(&key) {
        return circuit.clone();
    }
    let circuit = Arc::new(build());
    let mut kept = kept();
    if kept.len() >= MAX_KEPT {
        kept.clear();
    }
    kept.insert(key, circuit.clone());
    circuit
}
