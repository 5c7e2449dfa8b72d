//! The uploads that the server lists, as far as a site sees them.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use weft_aggregation::Ball;
use weft_aggregation::proof::{Verdict, matches, upload_bytes};
use weft_aggregation::share::Share;
use weft_protocols::io::{Blob, Scope};
use weft_protocols::{EVALUATOR, Site};
use weft_stats::charter::Charter;
use weft_stats::syntax::from_base64;

use crate::error::{Result, error, require};
use crate::session::{Input, Start};
use crate::training::{Header, Round};

#[derive(Serialize, Deserialize)]
pub struct Listed {
    pub client: String,
    pub header: Header,
    /// The server's share, encoded.
    pub verdict: Vec<u8>,
}

impl Listed {
    fn read(entry: &str, round: &Round, charter: &Charter) -> Result<Listed> {
        let bytes =
            from_base64(entry).ok_or_else(|| error!(BadRequest, "it is not in base64url"))?;
        let client = Header::sender(&bytes, charter)?;
        let (header, verdict) = Header::read(&bytes, round)?;
        require!(
            Verdict::decode(round.plan.ball.field, verdict).is_some(),
            BadRequest,
            "it doesn't end in the server's share of a verdict"
        );
        Ok(Listed {
            client: client.into(),
            header,
            verdict: verdict.into(),
        })
    }

    /// An honest server has left out every upload that this refuses.
    pub fn read_all(entries: &[String], round: &Round, charter: &Charter) -> Result<Vec<Listed>> {
        let mut uploads: Vec<Listed> = Vec::new();
        for (at, entry) in entries.iter().enumerate() {
            // Not as `bad_envelope`, which tells a relay to try again.
            let upload = Listed::read(entry, round, charter)
                .map_err(|cause| error!(BadRequest, "uploads[{at}]: {}", cause.message))?;
            require!(
                uploads
                    .last()
                    .is_none_or(|last| last.client < upload.client),
                BadRequest,
                "`uploads` must have each client at most once, in the order of their names"
            );
            uploads.push(upload);
        }
        round.check_enough(uploads.len(), [])?;
        Ok(uploads)
    }
}

/// The server's share of each listed update, at the site that takes them for a rule on shares.
pub fn servers_shares(round: &Round, site: Site) -> Option<Blob<u8>> {
    let Ball { length, field, .. } = round.plan.ball;
    let blob = Scope::new("uploads").blob("shares");
    let takes_them = site == EVALUATOR && round.plan.training.rule().is_some();
    takes_them.then(|| blob.with_width(length * field.bytes()))
}

/// In a plain sum, a vector that the server forces in is one that it knows. Under a rule, others' updates decide whether
/// it is kept, so it must be in the ball. The site therefore works out the server's share of each verdict again.
pub fn store_servers_shares(start: &mut Start, round: &Round, uploads: &[Listed]) -> Result<()> {
    let site = start.charter.site(&start.home.identity.name)?;
    let Some(blob) = servers_shares(round, site) else {
        require!(
            start.input.is_none(),
            BadRequest,
            "this site takes no `input` for this round"
        );
        return Ok(());
    };
    let bytes = match start.input {
        Some(Input::Text(text)) => from_base64(text).unwrap_or_default(),
        _ => Vec::new(),
    };
    let ball = &round.plan.ball;
    let shares = Vec::from_iter(bytes.chunks(upload_bytes(ball)));
    let is_true = |(
        share,
        Listed {
            header, verdict, ..
        },
    ): (&&[u8], &Listed)| {
        matches(ball, share, &header.digests)
            && Verdict::decode(ball.field, verdict)
                == Some(header.verdict(ball, Share::Masked(share)))
    };
    require!(
        shares.len() == uploads.len() && shares.par_iter().zip(uploads).all(is_true),
        BadRequest,
        "`input` must have the server's share of each upload as its client signed it, and `uploads` that share's verdict"
    );
    for (at, share) in shares.into_iter().enumerate() {
        blob.write(start.blobs, at, &share[..ball.length * ball.field.bytes()])?;
    }
    Ok(())
}
