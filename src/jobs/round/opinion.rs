//! What one site makes of one upload.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use weft_aggregation::field::Field;
use weft_aggregation::proof::Verdict;
use weft_protocols::io::{Message, Reader};
use weft_protocols::{Error, Result};

use super::listed::Listed;
use crate::home::Remembered;

#[derive(Serialize, Deserialize)]
pub struct Opinion {
    is_before_restore: bool,
    is_ahead: bool,
    is_used_up: bool,
    /// The site's share, encoded.
    verdict: Vec<u8>,
}

impl Opinion {
    pub fn new(
        field: Field,
        verdict: Verdict,
        upload: &Listed,
        remembered: &Remembered,
    ) -> Opinion {
        let since = upload.header.since;
        let mut encoded = Vec::new();
        verdict.encode(field, &mut encoded);
        Opinion {
            is_before_restore: since <= remembered.after,
            is_ahead: since > remembered.until,
            is_used_up: remembered.used_up.contains(&upload.client),
            verdict: encoded,
        }
    }
}

/// Why an upload is left out, given the server's share of its verdict and both sites' opinions.
pub fn objection(
    field: Field,
    of_server: &[u8],
    [own, other]: [&Opinion; 2],
) -> Result<Option<&'static str>> {
    let decode =
        |share| Verdict::decode(field, share).ok_or(Error::Peer("a verdict is not in the field"));
    let shares = [
        decode(of_server)?,
        decode(&own.verdict)?,
        decode(&other.verdict)?,
    ];
    Ok(if own.is_before_restore || other.is_before_restore {
        Some("it joined this round before a site was restored, or within a minute after")
    } else if own.is_ahead || other.is_ahead {
        Some("its clock is more than a minute ahead of a site's")
    } else if own.is_used_up || other.is_used_up {
        Some("it has been in all the rounds that `rounds_per_client` allows")
    } else if !Verdict::sum(field, &shares).accepts(field) {
        Some("its proof of the update's norm fails")
    } else {
        None
    })
}

#[derive(Serialize, Deserialize)]
pub struct Opinions(pub Vec<Opinion>);

impl Message for Opinions {
    /// And the number of uploads.
    type Shape = (Field, usize);

    fn length((field, uploads): Self::Shape) -> usize {
        uploads * (3 * size_of::<bool>() + Verdict::bytes(field))
    }

    fn encode(&self) -> Cow<'_, [u8]> {
        let mut bytes = Vec::new();
        for opinion in &self.0 {
            bytes.extend(
                [
                    opinion.is_before_restore,
                    opinion.is_ahead,
                    opinion.is_used_up,
                ]
                .map(u8::from),
            );
            bytes.extend(&opinion.verdict);
        }
        bytes.into()
    }

    fn read(reader: &mut Reader, (field, uploads): Self::Shape) -> Result<Opinions> {
        let opinion = |_| {
            Ok(Opinion {
                is_before_restore: reader.flag()?,
                is_ahead: reader.flag()?,
                is_used_up: reader.flag()?,
                verdict: reader.values(Verdict::bytes(field))?,
            })
        };
        (0..uploads)
            .map(opinion)
            .collect::<Result<_>>()
            .map(Opinions)
    }
}
