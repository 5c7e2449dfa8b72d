//! Retries of one paid release, as in `src/jobs/study/opening.rs`. A site's data may differ from session to session.
//!
//! Two sessions are open at a time, and the analyst may replace either by a new one, any number of times.

use crate::search::{Model, changed};

const TWO_OPENINGS: &str = "two computations are opened under one noise";

#[derive(Clone, Copy)]
struct Rules {
    /// Whether the garbler, and the evaluator, store their first message and send no other.
    settles: [bool; 2],
    /// Whether each may be restored to before it did.
    forgets: [bool; 2],
}

const GARBLER: usize = 0;
const EVALUATOR: usize = 1;

/// Which of two snapshots gave the sums.
type Sums = bool;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Session {
    computes: Sums,
    /// Whether each site has offered, and if so whether it had a message stored.
    offers: [Option<bool>; 2],
    /// The message that each has sent.
    sent: [Option<Sums>; 2],
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct State {
    stored: [Option<Sums>; 2],
    sessions: [Session; 2],
    opened: [bool; 2],
}

impl Rules {
    fn settle(&self, state: &mut State, site: usize, sums: Sums) -> Sums {
        match self.settles[site] {
            true => *state.stored[site].get_or_insert(sums),
            false => sums,
        }
    }

    /// None if the site has nothing to do, or has lost what it should send.
    fn step(&self, mut state: State, at: usize, site: usize) -> Option<State> {
        let session = state.sessions[at];
        if session.offers[site].is_none() {
            state.sessions[at].offers[site] = Some(state.stored[site].is_some());
            return Some(state);
        }
        let sums = match (site, session.offers[GARBLER]?, session.offers[EVALUATOR]?) {
            _ if session.sent[site].is_some() => return None,
            (GARBLER, true, _) => state.stored[GARBLER]?,
            (GARBLER, false, _) => self.settle(&mut state, site, session.sent[EVALUATOR]?),
            (_, true, _) => return None,
            (_, false, true) => state.stored[EVALUATOR]?,
            (_, false, false) => self.settle(&mut state, site, session.computes),
        };
        state.sessions[at].sent[site] = Some(sums);
        // The evaluator's message is under the garbler's pad.
        state.opened[usize::from(sums)] |= site == GARBLER;
        Some(state)
    }
}

impl Model for Rules {
    type State = State;

    fn successors(&self, state: State) -> Vec<State> {
        let mut next = Vec::new();
        for at in 0..state.sessions.len() {
            next.extend(
                [GARBLER, EVALUATOR]
                    .into_iter()
                    .filter_map(|site| self.step(state, at, site)),
            );
            for computes in [false, true] {
                next.push(changed(state, |it| {
                    it.sessions[at] = Session {
                        computes,
                        ..Session::default()
                    }
                }));
            }
        }
        for site in [GARBLER, EVALUATOR]
            .into_iter()
            .filter(|&site| self.forgets[site])
        {
            next.push(changed(state, |it| it.stored[site] = None));
        }
        next
    }

    fn broken(&self, state: State) -> Option<&'static str> {
        (state.opened == [true; 2]).then_some(TWO_OPENINGS)
    }
}

#[test]
fn one_computation_is_opened_while_either_of_the_pair_remembers() {
    for forgets in [[true, false], [false, true]] {
        let states = Rules {
            settles: [true; 2],
            forgets,
        }
        .check()
        .unwrap();
        assert!(
            states.iter().any(|state| state.opened[0])
                && states.iter().any(|state| state.opened[1])
        );
    }
}

#[test]
fn two_are_opened_if_the_one_that_remembers_does_not_settle_or_if_both_forget() {
    for (settles, forgets) in [
        ([true, false], [true, false]),
        ([false, true], [false, true]),
        ([true, true], [true, true]),
    ] {
        assert_eq!(Rules { settles, forgets }.check().err(), Some(TWO_OPENINGS));
    }
}
