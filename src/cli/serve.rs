//! Requests on stdin, responses on stdout.

use std::io::{self, BufRead, BufReader, Read};

use weft_protocols::ot::forget_expansions;

use super::anchor::check_anchored;
use super::options::HomeOption;
use super::terminal::{print, widen_pipes};
use crate::error::{Error, Result, error};
use crate::home::{HeldHome, Home};
use crate::session::{DEFAULT_MAX_BYTES, Job, Reply, Response, refuse, respond};

/// Room for a name and an address, in every entry of the log.
const MAX_CALLER_BYTES: usize = 200;
/// What a pipe usually holds.
const BUFFER_BYTES: usize = 1 << 16;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    home: HomeOption,
    /// Answer one request a line until stdin closes
    #[arg(long)]
    stream: bool,
    /// Who is asking, for the log; the transport's login should set it
    #[arg(long, value_name = "NAME", value_parser = caller)]
    caller: Option<String>,
    /// Reach only the sessions that began with this scope
    #[arg(long, value_name = "NAME")]
    scope: Option<String>,
}

fn caller(name: &str) -> std::result::Result<String, String> {
    if (1..=MAX_CALLER_BYTES).contains(&name.len()) && !name.contains(char::is_control) {
        Ok(name.into())
    } else {
        Err(format!(
            "a caller's name is 1 to {MAX_CALLER_BYTES} bytes of printable text"
        ))
    }
}

impl Options {
    /// False if a single request was refused. In a stream a refusal is just one more line.
    pub fn serve<J: Job>(&self) -> Result<bool> {
        widen_pipes();
        let stdin = BufReader::with_capacity(BUFFER_BYTES, io::stdin().lock());
        if self.stream {
            self.serve_stream::<J>(stdin).map(|()| true)
        } else {
            self.serve_once::<J>(stdin)
        }
    }

    fn serve_once<J: Job>(&self, stdin: impl Read) -> Result<bool> {
        let mut request = Vec::new();
        let mut limited = stdin.take(J::MAX_REQUEST_BYTES as u64 + 1);
        limited.read_to_end(&mut request).map_err(unreadable)?;
        let reply = self.reply::<J>(&mut HeldHome::default(), &request);
        print_line(reply.json)?;
        Ok(reply.status.is_some())
    }

    fn serve_stream<J: Job>(&self, mut stdin: impl BufRead) -> Result<()> {
        let mut home = HeldHome::default();
        let mut expected_bytes = 0;
        loop {
            let mut request = Vec::with_capacity(expected_bytes);
            read_line(&mut stdin, J::MAX_REQUEST_BYTES, &mut request).map_err(unreadable)?;
            if request.is_empty() {
                return Ok(());
            }
            if request.len() <= J::MAX_REQUEST_BYTES && request.trim_ascii().is_empty() {
                continue;
            }
            // Requests are mostly of one size, so a little more than the last saves growing the buffer.
            expected_bytes = (request.len() + request.len() / 16).min(2 * DEFAULT_MAX_BYTES);
            let reply = self.reply::<J>(&mut home, &request);
            if reply.status.is_none() {
                // Its session may have expired, or been cancelled by another process.
                forget_expansions();
            }
            print_line(reply.json)?;
        }
    }

    fn reply<J: Job>(&self, home: &mut HeldHome, request: &[u8]) -> Reply {
        let reply = if request.len() > J::MAX_REQUEST_BYTES {
            Err(self.refuse_too_large::<J>(home))
        } else {
            self.with_home(home, |home| respond::<J>(home, request))
        };
        reply.unwrap_or_else(|error| Response::failure(error).into())
    }

    fn refuse_too_large<J: Job>(&self, home: &mut HeldHome) -> Error {
        let error = error!(
            TooLarge,
            "a request has at most {} bytes",
            J::MAX_REQUEST_BYTES
        );
        // It stands even if the home can't be opened to log it.
        let _ = self.with_home(home, |home| {
            refuse::<J>(home, None, &error);
            Ok(())
        });
        error
    }

    fn with_home<T>(
        &self,
        held: &mut HeldHome,
        turn: impl FnOnce(&Home) -> Result<T>,
    ) -> Result<T> {
        // Without the folder's name, which is not the caller's to know.
        held.with(&self.home.folder()?, |home| {
            check_anchored(home)?;
            home.caller = self.caller.clone();
            home.scope = self.scope.clone().unwrap_or_default();
            turn(home)
        })
    }
}

/// Of a line that is too long it keeps one byte more than `limit`, and skips the rest.
fn read_line(stdin: &mut impl BufRead, limit: usize, line: &mut Vec<u8>) -> io::Result<()> {
    let mut limited = stdin.by_ref().take(limit as u64 + 1);
    limited.read_until(b'\n', line)?;
    if line.len() > limit && !line.ends_with(b"\n") {
        stdin.skip_until(b'\n')?;
    }
    Ok(())
}

fn print_line(mut json: Vec<u8>) -> Result<()> {
    json.push(b'\n');
    print(&json)
}

fn unreadable(cause: io::Error) -> Error {
    error!(BadRequest, "stdin: {cause}")
}
