//! The start of an upload, which is all of it that the pair sees. The server's share follows it.

use serde::{Deserialize, Serialize};
use weft_aggregation::Ball;
use weft_aggregation::proof::{Verdict, sections, verify};
use weft_aggregation::share::Share;
use weft_protocols::io::Reader;
use weft_protocols::random::hash;
use weft_stats::charter::Charter;
use weft_stats::key::{Digest, PublicKey, SIGNATURE_BYTES};

use super::round::Round;
use crate::error::{Result, error, require};
use crate::home::Identity;

const MAGIC: [u8; 8] = *b"weft-up1";

/// On the wire: the magic, these fields in order with integers in 8 little-endian bytes, and a signature.
#[derive(Clone, Serialize, Deserialize)]
pub struct Header {
    client: [u8; 32],
    training: Digest,
    round: u64,
    model: Digest,
    /// When the client first contributed to this round, in seconds since 1970.
    pub since: i64,
    /// A fresh X25519 key, from which each of the pair gets its seed.
    pub(super) exchange: [u8; 32],
    /// Of each section of the server's share.
    pub digests: Vec<Digest>,
}

impl Header {
    /// As yet without digests.
    pub(super) fn new(client: PublicKey, round: &Round, since: i64, exchange: [u8; 32]) -> Header {
        Header {
            client: client.0,
            training: round.plan.id,
            round: round.number as u64,
            model: round.model_digest(),
            since,
            exchange,
            digests: Vec::new(),
        }
    }

    pub fn bytes(ball: &Ball) -> usize {
        let fixed = MAGIC.len() + 4 * size_of::<Digest>() + 2 * size_of::<u64>();
        fixed + sections(ball).len() * size_of::<Digest>() + SIGNATURE_BYTES
    }

    fn before_digests(&self) -> Vec<u8> {
        [
            &MAGIC[..],
            &self.client,
            &self.training,
            &self.round.to_le_bytes(),
            &self.model,
            &self.since.to_le_bytes(),
            &self.exchange,
        ]
        .concat()
    }

    /// The seeds and the challenges follow from it, so neither is of use under another client, plan, round or model.
    pub fn context(&self) -> Digest {
        hash("weft upload context", &[&self.before_digests()])
    }

    /// What the client signs.
    pub fn digest(&self) -> Digest {
        hash(
            "weft upload",
            &[&self.context(), self.digests.as_flattened()],
        )
    }

    /// One party's share of its proof's verdict.
    pub fn verdict(&self, ball: &Ball, share: Share) -> Verdict {
        verify(ball, share, &self.context(), &self.digests)
    }

    /// Of the uploads in a round's sum.
    pub fn list(digests: impl Iterator<Item = Digest>) -> Digest {
        hash(
            "weft accepted uploads",
            &[Vec::from_iter(digests).as_flattened()],
        )
    }

    pub(super) fn signed(&self, client: &Identity) -> Vec<u8> {
        let signature = client.sign(&self.digest());
        [
            &self.before_digests(),
            self.digests.as_flattened(),
            &signature,
        ]
        .concat()
    }

    /// The name of the client that an upload says it is from.
    pub fn sender<'a>(upload: &[u8], charter: &'a Charter) -> Result<&'a str> {
        let key = upload.strip_prefix(&MAGIC).and_then(<[u8]>::first_chunk);
        let key =
            key.ok_or_else(|| error!(BadEnvelope, "it is not an upload of this version of weft"))?;
        let found = charter
            .clients
            .iter()
            .find(|(_, client)| client.key.0 == *key);
        let (name, _) = found.ok_or_else(|| {
            error!(
                PeerNotRecognized,
                "the charter has no client with the key {}",
                PublicKey(*key)
            )
        })?;
        Ok(name)
    }

    /// That of an upload for this round, and what follows it. [`Header::sender`] says whose key signed it.
    pub fn read<'a>(upload: &'a [u8], round: &Round) -> Result<(Header, &'a [u8])> {
        let too_short = |_| error!(BadEnvelope, "it is cut short");
        let mut reader = Reader::new(upload);
        let mut header = Header::read_before_digests(&mut reader).map_err(too_short)?;
        header.check_is_for(round)?;
        let ball = &round.plan.ball;
        header.digests = reader.values(sections(ball).len()).map_err(too_short)?;
        let signature = reader.bytes(SIGNATURE_BYTES).map_err(too_short)?;
        require!(
            PublicKey(header.client).verifies(&header.digest(), signature),
            BadEnvelope,
            "its signature doesn't match"
        );
        Ok((header, &upload[Header::bytes(ball)..]))
    }

    fn read_before_digests(reader: &mut Reader) -> weft_protocols::Result<Header> {
        reader.bytes(MAGIC.len())?;
        Ok(Header {
            client: reader.value()?,
            training: reader.value()?,
            round: reader.value()?,
            model: reader.value()?,
            since: reader.value()?,
            exchange: reader.value()?,
            digests: Vec::new(),
        })
    }

    fn check_is_for(&self, round: &Round) -> Result<()> {
        require!(
            self.training == round.plan.id,
            JobMismatch,
            "it is for another training, or was made under another charter"
        );
        require!(
            self.round == round.number as u64,
            JobMismatch,
            "it is for round {}",
            self.round
        );
        require!(
            self.model == round.model_digest(),
            JobMismatch,
            "it is for another model, clipping bound or reference"
        );
        Ok(())
    }
}
