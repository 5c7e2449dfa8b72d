//! Requests on stdin, responses on stdout.

use std::io::{BufRead, Read};

use super::{HomeOption, print};
use crate::error::{Result, error};
use crate::session::{Job, MAX_REQUEST_BYTES, Reply, Response, respond};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    home: HomeOption,
    /// Answer one request a line until stdin closes
    #[arg(long)]
    stream: bool,
}

impl Options {
    /// False if a single request was refused. In a stream a refusal is just one more line.
    pub fn serve<J: Job>(&self) -> Result<bool> {
        let mut stdin = std::io::BufReader::with_capacity(1 << 16, std::io::stdin().lock());
        let unreadable = |cause| error!(BadRequest, "stdin: {cause}");
        loop {
            let (mut request, mut limited) = (Vec::new(), stdin.by_ref().take(MAX_REQUEST_BYTES as u64 + 1));
            let read =
                if self.stream { limited.read_until(b'\n', &mut request) } else { limited.read_to_end(&mut request) };
            let reply = match read.map_err(unreadable)? {
                0 if self.stream => return Ok(true),
                bytes if bytes > MAX_REQUEST_BYTES => {
                    if self.stream && !request.ends_with(b"\n") {
                        stdin.skip_until(b'\n').map_err(unreadable)?;
                    }
                    Err(error!(TooLarge, "a request has at most {MAX_REQUEST_BYTES} bytes"))
                }
                _ if self.stream && request.trim_ascii().is_empty() => continue,
                _ => self.home.open().and_then(|home| respond::<J>(&home, &request)),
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
