//! How long the relay waits for a site, and what the analyst is told meanwhile.

use std::io::Write;
use std::time::Duration;

/// A site's first turn takes far less.
pub const PATIENCE: Duration = Duration::from_secs(15);
/// Twice the CPU of a whole study of tables at the largest capacity.
pub const TURN_LIMIT: Duration = Duration::from_secs(600);
/// Long enough for a server to restart.
pub const RETRY_FOR: Duration = Duration::from_secs(300);

#[derive(Clone, Copy)]
pub struct Watch {
    /// The silence after which a command may be waiting for a person.
    pub patience: Duration,
    /// The wait after which a response counts as lost.
    pub turn_limit: Duration,
    /// How long an outage may last.
    pub retry_for: Duration,
    pub notify: fn(Notice),
}

/// Its text is fit for a terminal.
#[derive(Clone, Copy)]
pub enum Notice<'a> {
    /// Part of a command's stderr. A login may need the analyst to act on it now.
    Stderr(&'a str),
    /// A hint about a command that is silent in its first turn.
    Waiting(&'a str),
    /// What the relay does about an outage, or about a run that broke off.
    Recovery(&'a str),
}

impl Notice<'_> {
    pub fn print(notice: Notice) {
        // With stderr closed there is nobody to tell.
        let _ = match notice {
            Notice::Stderr(text) => write!(std::io::stderr(), "{text}"),
            Notice::Waiting(line) | Notice::Recovery(line) => writeln!(std::io::stderr(), "{line}"),
        };
    }
}

impl Default for Watch {
    fn default() -> Watch {
        Watch {
            patience: PATIENCE,
            turn_limit: TURN_LIMIT,
            retry_for: RETRY_FOR,
            notify: Notice::print,
        }
    }
}
