//! How the relay reaches a site: a process that lives for the session, or a new one for each request.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use crate::error::{Code, Result, error};
use crate::session::{MAX_REQUEST_BYTES, Request, Response};

/// A request that gets no response, or is damaged on its way, is repeated, which is always safe.
const ATTEMPTS: usize = 6;
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(15);

pub struct Transport {
    pub name: String,
    command: Vec<OsString>,
    streams: bool,
    child: Option<Child>,
    expected: usize,
}

impl Transport {
    /// `command` is the analyst's own, for the shell. It must end in `weft step --stream` somewhere.
    pub fn shell(name: &str, command: &str) -> Transport {
        let shell = if cfg!(windows) { ["cmd", "/C"] } else { ["sh", "-c"] };
        Transport {
            name: name.into(),
            command: [shell[0], shell[1], command].map(Into::into).into(),
            streams: true,
            child: None,
            expected: 0,
        }
    }

    /// A home on this machine, served by the binary `weft`.
    pub fn local(name: &str, weft: &Path, command: &str, home: &Path, streams: bool) -> Transport {
        let mut flag = OsString::from("--home=");
        flag.push(home);
        let command =
            [weft.into(), command.into(), flag].into_iter().chain(streams.then(|| "--stream".into())).collect();
        Transport { name: name.into(), command, streams, child: None, expected: 0 }
    }

    pub fn call(&mut self, request: Request) -> Result<Response> {
        let (turn, mut line) = (request.turn, request.into_json());
        line.push(b'\n');
        let mut failure = String::new();
        for attempt in 1..=ATTEMPTS {
            let response = if turn == 0 { self.first_exchange(&line) } else { self.exchange(&line) };
            if response.is_err() || !self.streams {
                self.close(response.is_err());
            }
            let garbled = |response: &Response| response.error.iter().any(|error| error.code == Code::BadEnvelope);
            match response {
                Ok(response) if attempt == ATTEMPTS || !garbled(&response) => return Ok(response),
                Ok(_) => {}
                Err(cause) => failure = cause.to_string(),
            }
            // A command that has only ended needs no rest.
            if (2..ATTEMPTS).contains(&attempt) {
                std::thread::sleep(std::time::Duration::from_millis(50 << attempt));
            }
        }
        Err(error!(BadRequest, "no response in {ATTEMPTS} attempts from {:?}: {failure}", self.command))
    }

    /// No turn has a time limit, but silence at the start is most often a command without `--stream`.
    fn first_exchange(&mut self, line: &[u8]) -> std::io::Result<Response> {
        let (name, (answered, waiting)) = (self.name.clone(), std::sync::mpsc::channel::<()>());
        std::thread::spawn(move || {
            if waiting.recv_timeout(PATIENCE) == Err(std::sync::mpsc::RecvTimeoutError::Timeout) {
                let _ =
                    writeln!(std::io::stderr(), "Still waiting for {name}. Does its command run `weft step --stream`?");
            }
        });
        let response = self.exchange(line);
        drop(answered);
        response
    }

    fn exchange(&mut self, line: &[u8]) -> std::io::Result<Response> {
        let child = match &mut self.child {
            Some(child) => child,
            none => none.insert(
                Command::new(&self.command[0])
                    .args(&self.command[1..])
                    .stdin(Stdio::piped())
                    .stdout(Stdio::piped())
                    .spawn()?,
            ),
        };
        let closed = || std::io::Error::other("it closed its output");
        child.stdin.as_mut().ok_or_else(closed)?.write_all(line)?;
        if !self.streams {
            child.stdin = None;
        }
        // A site says nothing between responses, so a buffer for this one alone loses nothing.
        let mut output =
            BufReader::with_capacity(1 << 16, child.stdout.as_mut().ok_or_else(closed)?.take(MAX_REQUEST_BYTES as u64));
        // Responses are mostly of one size, so this saves growing the buffer.
        let mut response = Vec::with_capacity(self.expected);
        // A login may print a greeting first.
        while !response.starts_with(b"{") {
            response.clear();
            if output.read_until(b'\n', &mut response)? == 0 {
                return Err(closed());
            }
        }
        self.expected = response.len() + response.len() / 16;
        Ok(serde_json::from_slice(&response)?)
    }

    fn close(&mut self, by_force: bool) {
        if let Some(mut child) = self.child.take() {
            (child.stdin, child.stdout) = (None, None);
            // There is nothing to do about a process that won't end, and its last response is already in hand.
            if by_force {
                let _ = child.kill();
            }
            let _ = child.wait();
        }
    }
}

impl Drop for Transport {
    fn drop(&mut self) {
        self.close(false);
    }
}
