//! One request to a site's command, and the wait for its response.

use std::fmt;
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use super::invocation::Invocation;
use super::printed::{Stdout, Tail};
use super::process::Process;
use crate::error::Code;
use crate::relay::answer::{self, Reply};
use crate::relay::failure::{Cause, Failure, overdue};
use crate::relay::transport::Call;
use crate::relay::watch::{Notice, Watch};
use crate::session::MAX_REQUEST_BYTES;

/// Its process starts when it is needed, and again after it has ended or failed.
pub struct SiteCommand {
    invocation: Invocation,
    /// Whether one process answers many requests.
    streams: bool,
    process: Option<Process>,
}

/// Why a command gave no response.
enum Silence {
    NotStarted(std::io::Error),
    Closed,
    Damaged(serde_json::Error),
    TooLong,
    Prompt,
    Overdue(Duration),
}

impl SiteCommand {
    pub fn new(invocation: Invocation, streams: bool) -> SiteCommand {
        SiteCommand {
            invocation,
            streams,
            process: None,
        }
    }

    pub fn call(&mut self, site: &str, call: &Call, watch: Watch) -> Reply {
        let mut wait = Wait {
            site,
            is_first: call.is_first,
            logs_in: self.process.is_none(),
            watch,
            stdout: Stdout::default(),
            has_hinted: false,
            suspects_prompt: false,
        };
        match self.exchange(call, &mut wait) {
            Ok(reply) => reply,
            Err(silence) => Err(self.give_up(&silence, &wait.stdout.tail())),
        }
    }

    fn exchange(&mut self, call: &Call, wait: &mut Wait) -> Result<Reply, Silence> {
        let process = match &mut self.process {
            Some(process) => process,
            none => {
                let started = Process::start(self.invocation.command(), wait.watch.notify);
                none.insert(started.map_err(Silence::NotStarted)?)
            }
        };
        process.send_line(call.request);
        if !self.streams {
            process.end_input();
        }
        let reply = answer::read(wait.response(process)?).map_err(Silence::Damaged)?;
        if !process.takes_input() {
            self.process = None;
        }
        Ok(reply)
    }

    /// Ends the process, and quotes the end of what it printed.
    fn give_up(&mut self, silence: &Silence, stdout: &Tail) -> Failure {
        let stderr = self.process.take().map(Process::kill).unwrap_or_default();
        let printed = format!("{}\n{}", stdout.text(), stderr.text());
        let quote = match printed.trim() {
            "" => "It printed nothing.".into(),
            words => format!("It printed:\n{words}"),
        };
        let cause = match silence {
            Silence::Prompt => Cause::Prompt,
            Silence::Overdue(_) => Cause::Overdue,
            _ => Cause::Known(Code::Unreachable),
        };
        let message = format!("no response from {}: {silence}. {quote}", self.invocation);
        Failure::new(cause, message)
    }
}

/// It ends at the turn's time limit, or sooner if the command looks to be waiting at a prompt.
struct Wait<'a> {
    site: &'a str,
    is_first: bool,
    /// Whether the command is started for this request.
    logs_in: bool,
    watch: Watch,
    stdout: Stdout,
    has_hinted: bool,
    suspects_prompt: bool,
}

impl Wait<'_> {
    fn response(&mut self, process: &mut Process) -> Result<&[u8], Silence> {
        let Watch {
            patience,
            turn_limit,
            ..
        } = self.watch;
        let started = Instant::now();
        loop {
            let left = turn_limit.saturating_sub(started.elapsed());
            if left.is_zero() {
                return Err(Silence::Overdue(turn_limit));
            }
            match process.read(patience.min(left)) {
                Ok(bytes) if self.stdout.push(&bytes) => break,
                Ok(_) if self.is_too_long() => return Err(Silence::TooLong),
                Ok(_) => {}
                Err(RecvTimeoutError::Timeout) if left < patience => {}
                Err(RecvTimeoutError::Timeout) => self.on_silence(process)?,
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        match self.stdout.response() {
            Some(response) => Ok(response),
            None if self.suspects_prompt => Err(Silence::Prompt),
            None => Err(Silence::Closed),
        }
    }

    fn is_too_long(&self) -> bool {
        let response = self.stdout.response();
        response.is_some_and(|response| response.len() > MAX_REQUEST_BYTES)
    }

    fn on_silence(&mut self, process: &mut Process) -> Result<(), Silence> {
        let stdout_prompts = self.stdout.tail().ends_in_mid_line();
        if stdout_prompts && self.is_first {
            return Err(Silence::Prompt);
        }
        if stdout_prompts || process.stderr().ends_in_mid_line() {
            // It may be a slow turn or a slow login. Either still answers without more input; a prompt ends.
            process.end_input();
            self.suspects_prompt = self.is_first || self.logs_in;
        }
        if self.is_first && !self.has_hinted {
            self.has_hinted = true;
            let hint = format!(
                "Still waiting for {}. Does its command run `weft step --stream`?",
                self.site
            );
            (self.watch.notify)(Notice::Waiting(&hint));
        }
        Ok(())
    }
}

impl fmt::Display for Silence {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Silence::NotStarted(cause) => write!(formatter, "it can't be started: {cause}"),
            Silence::Closed => write!(formatter, "it closed its output"),
            Silence::Damaged(cause) => write!(formatter, "its answer is not a response: {cause}"),
            Silence::TooLong => write!(
                formatter,
                "its answer has more than {MAX_REQUEST_BYTES} bytes"
            ),
            Silence::Overdue(limit) => write!(formatter, "{}", overdue(*limit)),
            Silence::Prompt => write!(
                formatter,
                "it stopped in mid-line, as at a prompt, which weft can't answer"
            ),
        }
    }
}
