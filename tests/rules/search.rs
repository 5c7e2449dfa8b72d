//! A breadth-first search of all states.

use std::collections::{HashSet, VecDeque};
use std::hash::Hash;

pub trait Model {
    type State: Copy + Default + Eq + Hash;

    /// After each thing that can happen next.
    fn successors(&self, state: Self::State) -> Vec<Self::State>;

    /// The promise that a state breaks, if any.
    fn broken(&self, state: Self::State) -> Option<&'static str>;

    /// All states that can be reached, or the first promise that one breaks.
    fn check(&self) -> Result<HashSet<Self::State>, &'static str> {
        let mut seen = HashSet::from([Self::State::default()]);
        let mut waiting = VecDeque::from([Self::State::default()]);
        while let Some(state) = waiting.pop_front() {
            if let Some(promise) = self.broken(state) {
                return Err(promise);
            }
            let successors = self.successors(state).into_iter();
            waiting.extend(successors.filter(|&next| seen.insert(next)));
        }
        Ok(seen)
    }
}

pub fn changed<S>(mut state: S, change: impl FnOnce(&mut S)) -> S {
    change(&mut state);
    state
}
