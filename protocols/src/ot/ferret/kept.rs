//! The expansions that this process has derived.
//!
//! Deriving a large one costs as much as 300,000 labels, and most turns read fewer. So a process that serves many turns
//! keeps the last few. They follow from what the session stores, so one that starts afresh gets the same.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::expansion::Expansion;
use crate::random::Seed;

/// Of one direction, at 4.7 MB each: enough for the two ends of a pipeline and their ancestors.
const KEPT_EXPANSIONS: usize = 8;
/// Both directions, at both parties where one process plays them.
const KEPT_DIRECTIONS: usize = 4;

/// Values by their keys, the last used first.
pub struct Recent<K, V> {
    entries: VecDeque<(K, V)>,
    capacity: usize,
}

impl<K: PartialEq, V: Clone> Recent<K, V> {
    const fn new(capacity: usize) -> Recent<K, V> {
        Recent {
            entries: VecDeque::new(),
            capacity,
        }
    }

    pub fn get(&mut self, key: K) -> Option<V> {
        let place = self.entries.iter().position(|(kept, _)| *kept == key)?;
        let (key, value) = self.entries.remove(place)?;
        Some(self.insert(key, value))
    }

    /// `key` is not there yet.
    pub fn insert(&mut self, key: K, value: V) -> V {
        self.entries.push_front((key, value.clone()));
        self.entries.truncate(self.capacity);
        value
    }
}

/// One direction's, by their indices.
pub type Expansions = Recent<usize, Arc<Expansion>>;
type Directions = Recent<Seed, Arc<Mutex<Expansions>>>;

static DIRECTIONS: Mutex<Directions> = Mutex::new(Recent::new(KEPT_DIRECTIONS));

fn directions() -> MutexGuard<'static, Directions> {
    DIRECTIONS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `name` must cover all that a direction's expansions follow from.
pub fn expansions(name: Seed) -> Arc<Mutex<Expansions>> {
    let mut directions = directions();
    let none = || Arc::new(Mutex::new(Recent::new(KEPT_EXPANSIONS)));
    directions
        .get(name)
        .unwrap_or_else(|| directions.insert(name, none()))
}

/// Drops the secrets of silent OT that this process keeps between turns. Call it when a session ends.
pub fn forget_expansions() {
    directions().entries.clear();
}
