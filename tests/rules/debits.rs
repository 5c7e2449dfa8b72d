//! Reserving, debiting and catching up, as in `src/jobs/admission/` and `src/home/budget.rs`.
//!
//! The totals cover one of two studies. Two sessions are open at a time, and the analyst may replace either by a new one
//! for any study, any number of times. It delays any message, reservations lapse at any time, and sites are restored.

use crate::search::{Model, changed};

const OVERSPENT: &str = "more is computed than the totals allow";
const UNPAID: &str = "a site computes what its peer never debited";
const FORGOTTEN: &str =
    "a site debits or refuses without a debit that its peer had when the session began";

#[derive(Clone, Copy)]
struct Rules {
    checks_again_at_the_debit: bool,
    waits_for_receipts: bool,
    catches_up: bool,
    /// Otherwise a debit that was taken over counts as agreed to.
    doubts_inherited_debits: bool,
    /// Whether each site may be restored, to before any debit.
    is_restored: [bool; 2],
}

const RULES: Rules = Rules {
    checks_again_at_the_debit: true,
    waits_for_receipts: true,
    catches_up: true,
    doubts_inherited_debits: true,
    is_restored: [true, false],
};

/// A bit for each.
type Studies = u8;
const STUDIES: [Studies; 2] = [1, 2];
const TOTAL: u32 = 1;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Ledger {
    spent: Studies,
    /// Those that it debited itself.
    agreed: Studies,
}

/// What a site has sent so far in a session.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Sent {
    #[default]
    Nothing,
    Offer,
    Debits,
    SecondOffer,
    Receipt,
    Data,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Side {
    sent: Sent,
    /// Its ledger at its first offer, and when it sent its debits.
    summary: Studies,
    debits: Studies,
    /// In its last offer.
    consents: bool,
    has_reservation: bool,
    /// A restore took the session, but not the messages that it had sent.
    is_lost: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Session {
    /// Zero before the analyst's first.
    study: Studies,
    sides: [Side; 2],
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct State {
    ledgers: [Ledger; 2],
    sessions: [Session; 2],
    computed: Studies,
    broken: Option<&'static str>,
}

impl Rules {
    fn affords(&self, ledger: Ledger, study: Studies, reserved: Studies) -> bool {
        let paid = if self.doubts_inherited_debits {
            ledger.agreed
        } else {
            ledger.spent
        };
        paid & study != 0 || (ledger.spent | study | reserved).count_ones() <= TOTAL
    }

    fn offer(&self, state: &mut State, at: usize, site: usize) {
        let other = state.sessions[1 - at];
        let reserved = other.study * u8::from(other.sides[site].has_reservation);
        let session = &mut state.sessions[at];
        let consents = self.affords(state.ledgers[site], session.study, reserved);
        session.sides[site].consents = consents;
        session.sides[site].has_reservation = consents;
    }

    /// None while it waits for its peer, and once it has refused or finished.
    fn step(&self, mut state: State, at: usize, site: usize) -> Option<State> {
        let Session { study, sides } = state.sessions[at];
        let (own, peer) = (sides[site], sides[1 - site]);
        let ledger = state.ledgers[site];
        let catches_up = self.catches_up && own.summary != peer.summary;
        let skips_waiting = own.sent == Sent::Receipt && !self.waits_for_receipts;
        if study == 0 || own.is_lost || peer.sent < own.sent && !skips_waiting {
            return None;
        }
        let sent = match own.sent {
            Sent::Nothing => {
                state.sessions[at].sides[site].summary = ledger.spent;
                self.offer(&mut state, at, site);
                Sent::Offer
            }
            Sent::Offer if catches_up => {
                state.sessions[at].sides[site].debits = ledger.spent;
                Sent::Debits
            }
            Sent::Debits => {
                state.ledgers[site].spent |= peer.debits;
                self.offer(&mut state, at, site);
                Sent::SecondOffer
            }
            Sent::Offer | Sent::SecondOffer => {
                if !peer.is_lost && peer.summary & !ledger.spent != 0 {
                    return Some(changed(state, |it| it.broken = Some(FORGOTTEN)));
                }
                let holds = !self.checks_again_at_the_debit || self.affords(ledger, study, 0);
                (own.consents && peer.consents && holds).then_some(())?;
                state.ledgers[site].spent |= study;
                state.ledgers[site].agreed |= study;
                state.sessions[at].sides[site].has_reservation = false;
                Sent::Receipt
            }
            Sent::Receipt => {
                state.computed |= study;
                let promises = [
                    (state.computed.count_ones() > TOTAL, OVERSPENT),
                    (peer.sent < Sent::Receipt, UNPAID),
                ];
                state.broken = promises
                    .into_iter()
                    .find_map(|(is_broken, promise)| is_broken.then_some(promise));
                Sent::Data
            }
            Sent::Data => return None,
        };
        state.sessions[at].sides[site].sent = sent;
        Some(state)
    }
}

fn restore(state: &mut State, site: usize) {
    state.ledgers[site] = Ledger::default();
    for session in &mut state.sessions {
        let side = &mut session.sides[site];
        side.is_lost = side.sent > Sent::Nothing;
        side.has_reservation = false;
    }
}

impl Model for Rules {
    type State = State;

    fn successors(&self, state: State) -> Vec<State> {
        let mut next = Vec::new();
        for at in 0..state.sessions.len() {
            for site in 0..state.ledgers.len() {
                next.extend(self.step(state, at, site));
                next.push(changed(state, |it| {
                    it.sessions[at].sides[site].has_reservation = false
                }));
            }
            for study in STUDIES {
                next.push(changed(state, |it| {
                    it.sessions[at] = Session {
                        study,
                        ..Session::default()
                    }
                }));
            }
        }
        for site in (0..state.ledgers.len()).filter(|&site| self.is_restored[site]) {
            next.push(changed(state, |it| restore(it, site)));
        }
        // The order of the sessions means nothing.
        next.iter_mut().for_each(|it| it.sessions.sort());
        next
    }

    fn broken(&self, state: State) -> Option<&'static str> {
        state.broken
    }
}

#[test]
fn the_totals_hold_while_either_of_the_pair_remembers() {
    let states = RULES.check().unwrap();
    for study in STUDIES {
        assert!(states.iter().any(|state| state.computed == study));
    }
    // A debit that is taken over can pass the total, and is then of no use.
    assert!(
        states
            .iter()
            .any(|state| state.ledgers[1].spent.count_ones() > TOTAL)
    );
}

#[test]
fn each_rule_is_needed() {
    let without = |change: fn(&mut Rules)| changed(RULES, change).check().err();
    assert_eq!(
        without(|it| it.checks_again_at_the_debit = false),
        Some(OVERSPENT)
    );
    assert_eq!(without(|it| it.waits_for_receipts = false), Some(UNPAID));
    assert_eq!(without(|it| it.catches_up = false), Some(FORGOTTEN));
    assert_eq!(
        without(|it| it.doubts_inherited_debits = false),
        Some(OVERSPENT)
    );
    assert_eq!(without(|it| it.is_restored = [true; 2]), Some(OVERSPENT));
}
