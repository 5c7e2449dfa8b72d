//! Requests on stdin, responses on stdout.

use std::io::{BufRead, Read};

use super::{HomeOption, print};
use crate::error::{Result, error};
use crate::home::Home;
use crate::session::{Job, Reply, Response, refuse, respond};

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
}

fn caller(name: &str) -> std::result::Result<String, &'static str> {
    let plain = (1..=200).contains(&name.len()) && !name.contains(char::is_control);
    if plain { Ok(name.into()) } else { Err("a caller's name is 1 to 200 bytes of printable text") }
}

impl Options {
    fn open(&self) -> Result<Home> {
        let mut home = self.home.open()?;
        home.caller.clone_from(&self.caller);
        Ok(home)
    }

    /// False if a single request was refused. In a stream a refusal is just one more line.
    pub fn serve<J: Job>(&self) -> Result<bool> {
        let mut stdin = std::io::BufReader::with_capacity(1 << 16, std::io::stdin().lock());
        let unreadable = |cause| error!(BadRequest, "stdin: {cause}");
        loop {
            let (mut request, mut limited) = (Vec::new(), stdin.by_ref().take(J::MAX_REQUEST_BYTES as u64 + 1));
            let read =
                if self.stream { limited.read_until(b'\n', &mut request) } else { limited.read_to_end(&mut request) };
            let reply = match read.map_err(unreadable)? {
                0 if self.stream => return Ok(true),
                bytes if bytes > J::MAX_REQUEST_BYTES => {
                    if self.stream && !request.ends_with(b"\n") {
                        stdin.skip_until(b'\n').map_err(unreadable)?;
                    }
                    let error = error!(TooLarge, "a request has at most {} bytes", J::MAX_REQUEST_BYTES);
                    self.open().iter().for_each(|home| refuse::<J>(home, None, &error));
                    Err(error)
                }
                _ if self.stream && request.trim_ascii().is_empty() => continue,
                _ => self.open().and_then(|home| respond::<J>(&home, &request)),
            };
            let reply = reply.unwrap_or_else(|error| Reply::from(Response::failure(error)));
            print(&reply.json)?;
            print(b"\n")?;
            if !self.stream {
                return Ok(!reply.failed);
            }
        }
    }
}
