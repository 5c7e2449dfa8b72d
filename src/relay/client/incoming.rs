//! A message from the client: a line of JSON, then as many bytes as that says. So the client need not look into a
//! response, which may have line ends of its own.

use std::io::{BufRead, Read};

use serde::Deserialize;

use crate::error::{Result, error, require};
use crate::session::MAX_REQUEST_BYTES;

/// A header holds little more than a site's name or a party's state.
const MAX_HEADER_BYTES: u64 = 1 << 16;

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// The body is the party's task.
    Party { state: Option<String> },
    /// The body is a relay's request to the party.
    Request,
    /// The body is what the site answered.
    Response { site: String, call: Option<u64> },
    /// The body says why the site gave no answer.
    Lost { site: String, call: Option<u64> },
    /// The same as the end of stdin, which a forked client may be unable to bring about.
    Stop,
}

#[derive(Deserialize)]
struct Header {
    #[serde(flatten)]
    event: Event,
    bytes: usize,
}

pub struct Message {
    pub event: Event,
    pub body: Vec<u8>,
}

pub fn receive() -> Result<Message> {
    let unreadable = |cause| error!(BadRequest, "stdin: {cause}");
    let mut stdin = std::io::stdin().lock();
    let mut line = Vec::new();
    let mut limited = stdin.by_ref().take(MAX_HEADER_BYTES);
    if limited.read_until(b'\n', &mut line).map_err(unreadable)? == 0 {
        return Ok(Message {
            event: Event::Stop,
            body: Vec::new(),
        });
    }
    let header: Header = serde_json::from_slice(&line)
        .map_err(|cause| error!(BadRequest, "malformed message: {cause}"))?;
    require!(
        header.bytes <= MAX_REQUEST_BYTES,
        TooLarge,
        "a message has at most {MAX_REQUEST_BYTES} bytes"
    );
    let mut body = vec![0; header.bytes];
    stdin.read_exact(&mut body).map_err(unreadable)?;
    Ok(Message {
        event: header.event,
        body,
    })
}
