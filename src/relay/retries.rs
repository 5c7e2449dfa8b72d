//! How often a relay tries again, and how long it rests first.

use std::time::{Duration, Instant};

use crate::error::Result;
use crate::system::random::fresh;

/// The rest before each of a request's first repeats. A command that has only ended needs none.
pub const REPEAT_RESTS: [Duration; 5] = [
    Duration::ZERO,
    Duration::from_millis(200),
    Duration::from_millis(400),
    Duration::from_millis(800),
    Duration::from_millis(1600),
];

/// After those the rests go on doubling up to this, so that a site which is back is soon noticed.
const LONGEST_REST: Duration = Duration::from_secs(20);

/// What a failure earns.
#[derive(Clone, Copy)]
pub struct Allowance {
    /// Whether it gets the [`REPEAT_RESTS`], however long those repeats take.
    pub has_first_repeats: bool,
    /// From the round's first failure.
    pub retry_for: Duration,
}

/// The repeats of one round.
pub struct Repeats {
    first_failure: Instant,
    made: usize,
    last_rest: Duration,
}

impl Repeats {
    pub fn start() -> Repeats {
        Repeats {
            first_failure: Instant::now(),
            made: 0,
            last_rest: Duration::ZERO,
        }
    }

    /// The rest before the next one. None once any site that needs it has used up its allowance.
    pub fn next_rest(
        &mut self,
        allowances: impl IntoIterator<Item = Allowance>,
    ) -> Option<Duration> {
        let first_rest = REPEAT_RESTS.get(self.made).copied();
        let mut rest = first_rest.unwrap_or(LONGEST_REST.min(2 * self.last_rest));
        self.last_rest = rest;
        self.made += 1;
        for allowance in allowances {
            if first_rest.is_none() || !allowance.has_first_repeats {
                let left = allowance
                    .retry_for
                    .saturating_sub(self.first_failure.elapsed());
                if left.is_zero() {
                    return None;
                }
                rest = rest.min(left);
            }
        }
        Some(rest)
    }

    /// Whether the one that comes now is the first after the [`REPEAT_RESTS`].
    pub fn begin_to_back_off(&self) -> bool {
        self.made == REPEAT_RESTS.len() + 1
    }
}

/// The sessions that a relay starts for one job, and so the most that a party lets it start.
pub const MAX_SESSIONS: u32 = 4;

/// Half the shortest rest before a second session, which lets another analyst's turn end.
const LEAST_REST_MILLISECONDS: u64 = 128;

/// It doubles each time, and is random so that two analysts who blocked each other don't come back together.
pub fn rest_after(failed_sessions: u32) -> Result<Duration> {
    let [jitter] = fresh()?;
    let milliseconds = LEAST_REST_MILLISECONDS + u64::from(jitter);
    Ok(Duration::from_millis(milliseconds << failed_sessions))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rests(allowances: &[Allowance]) -> Vec<u128> {
        let mut repeats = Repeats::start();
        let rests = std::iter::from_fn(|| repeats.next_rest(allowances.iter().copied()));
        rests.take(10).map(|rest| rest.as_millis()).collect()
    }

    #[test]
    fn rests_double_up_to_the_longest_unless_one_site_has_no_time_left() {
        let outage = Allowance {
            has_first_repeats: true,
            retry_for: Duration::MAX,
        };
        let doubling = [0, 200, 400, 800, 1600, 3200, 6400, 12_800, 20_000, 20_000];
        assert_eq!(rests(&[outage]), doubling);
        let never_reached = Allowance {
            retry_for: Duration::ZERO,
            ..outage
        };
        assert_eq!(rests(&[outage, never_reached]), doubling[..5]);
    }
}
