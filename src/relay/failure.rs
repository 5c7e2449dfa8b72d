//! Why a relay got no result, and what might mend that.

use std::time::Duration;

use crate::error::{Code, Error, error};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub cause: Cause,
    pub message: String,
    /// Where it happened, if at one site.
    pub site: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    Known(Code),
    /// The code of a newer site, or of a program that stands before a site.
    Foreign(String),
    /// A site's command waits for a person.
    Prompt,
    /// A turn passed its time limit.
    Overdue,
    /// An earlier process of the site is still taking the turn, though its caller has gone.
    StillWorking,
    /// Nothing moved in a round.
    Stall,
}

/// The gravest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remedy {
    GiveUp,
    RepeatRequest,
    NewSession,
}

impl Failure {
    pub fn new(cause: Cause, message: String) -> Failure {
        Failure {
            cause,
            message,
            site: None,
        }
    }

    pub fn at_site(self, name: &str) -> Failure {
        Failure {
            site: Some(name.into()),
            ..self
        }
    }

    pub fn code(&self) -> Code {
        match self.cause {
            Cause::Known(code) => code,
            Cause::Foreign(_) => Code::CorruptState,
            Cause::Prompt | Cause::Overdue => Code::Unreachable,
            Cause::StillWorking | Cause::Stall => Code::Busy,
        }
    }

    /// Whether the sites have judged the job, so that nothing of its session is worth keeping. `not_allowed` may be a pause.
    pub fn is_a_verdict(&self) -> bool {
        matches!(
            self.code(),
            Code::BoundExceeded
                | Code::BudgetExhausted
                | Code::CharterMismatch
                | Code::JobMismatch
                | Code::NoData
                | Code::PeerNotRecognized
                | Code::TooLarge
        )
    }

    pub fn remedy(&self) -> Remedy {
        match self.cause {
            Cause::Known(Code::Unreachable | Code::BadEnvelope)
            | Cause::Overdue
            | Cause::StillWorking => Remedy::RepeatRequest,
            Cause::Known(Code::Busy | Code::UnknownSession | Code::TurnConflict) | Cause::Stall => {
                Remedy::NewSession
            }
            // A prompt would only come again, and repeated logins can lock an account.
            Cause::Known(_) | Cause::Foreign(_) | Cause::Prompt => Remedy::GiveUp,
        }
    }
}

/// The words for [`Cause::Overdue`].
pub fn overdue(limit: Duration) -> String {
    format!(
        "it passed the turn limit of {} seconds",
        limit.as_secs_f64()
    )
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Failure::new(Cause::Known(error.code), error.message)
    }
}

impl From<weft_stats::error::Error> for Failure {
    fn from(error: weft_stats::error::Error) -> Failure {
        Error::from(error).into()
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Error {
        let mut error = error!(CorruptState, "{}", failure.message);
        error.code = failure.code();
        if let Cause::Foreign(code) = &failure.cause {
            error = error.at(code);
        }
        match &failure.site {
            Some(site) => error.at(site),
            None => error,
        }
    }
}
