//! What a command must provide to run in a session.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use weft_protocols::io::{Blobs, Io, Resumable};
use weft_protocols::random::{Random, Seed};
use weft_stats::charter::Charter;
use weft_stats::key::Digest;
use weft_stats::lineage::Lineage;

use super::input::Input;
use super::request::MAX_REQUEST_BYTES;
use super::witness::Witness;
use crate::error::{Result, require};
use crate::home::{Asker, Home, KnownPart};

/// Raise it with any change to what a protocol sends, or to what a session stores. No release or link depends on it.
pub const PROTOCOL_VERSION: u64 = 12;

/// What a command does in a session. It is stored at turn 0 and never changes.
pub trait Job: Serialize + DeserializeOwned {
    const COMMAND: &str;
    /// For `job` and `input` together, as JSON.
    const MAX_JOB_BYTES: usize = MAX_REQUEST_BYTES;
    const MAX_REQUEST_BYTES: usize = MAX_REQUEST_BYTES;
    /// Whether the log may have its errors' messages. Those of a job with a private input may quote it.
    const PUBLIC_ERRORS: bool = false;
    /// Whether an analyst begins it, and not the site. A charter with analysts then needs one of them to sign each
    /// request, and its sessions may hold little until they are paid for.
    const SERVES_ANALYSTS: bool = false;

    /// Checks the job and the input, and fixes all that the session will need of this site's data.
    fn start(start: Start) -> Result<Started<Self>>;

    /// The protocol. Its result is JSON.
    fn run(&self, io: &mut Io, context: &Context) -> Resumable<String>;
}

pub struct Start<'a> {
    pub home: &'a Home,
    pub charter: &'a Charter,
    pub analyst: Option<&'a Asker>,
    pub job: &'a Value,
    pub input: Option<&'a Input<'a>>,
    pub blobs: &'a mut dyn Blobs,
    pub random: &'a mut Random,
}

pub struct Started<J> {
    pub job: J,
    /// Of the job's meaning. All sites must have the same.
    pub digest: Digest,
    /// Of what it reads from the home: this site's snapshot, or a program's kept inputs.
    pub epoch: Digest,
    /// Those that take part, unless all do.
    pub sites: Option<Vec<String>>,
    /// Whether the site keeps evidence of it. All that it wants of the home must then go through [`Context::ask`].
    pub is_auditable: bool,
}

impl<J> Started<J> {
    pub fn without_snapshot(job: J, digest: Digest) -> Started<J> {
        Started {
            job,
            digest,
            epoch: Digest::default(),
            sites: None,
            is_auditable: false,
        }
    }

    pub fn map<K>(self, wrap: impl FnOnce(J) -> K) -> Started<K> {
        Started {
            job: wrap(self.job),
            digest: self.digest,
            epoch: self.epoch,
            sites: self.sites,
            is_auditable: self.is_auditable,
        }
    }
}

pub struct Context<'a> {
    pub home: &'a Home,
    pub witness: &'a Witness,
    pub command: &'a str,
    pub session: &'a str,
    pub analyst: Option<&'a Asker>,
    /// Of every site that takes part.
    pub epochs: &'a [Digest],
    pub lineages: &'a [Lineage],
    /// Of the handshake: the same at all sites, and in no other session.
    pub transcript: &'a Digest,
    /// For each other site, from the handshake: one that only it and this site know.
    pub pair_secrets: &'a [Seed],
}

impl Context<'_> {
    /// What the home says now, or in a replay what it said then.
    pub fn ask<T: Serialize + DeserializeOwned>(
        &self,
        question: impl FnOnce(&Home) -> Result<T>,
    ) -> Result<T> {
        self.witness.answer(|| question(self.home))
    }

    /// The check is for a replay, in which a site could otherwise pass anything that it sent off as its signature.
    pub fn sign(&self, digest: &Digest) -> Result<Vec<u8>> {
        let signature = self.ask(|home| Ok(home.identity.sign(digest).to_vec()))?;
        require!(
            self.home.identity.public().verifies(digest, &signature),
            CorruptState,
            "the site's own signature doesn't hold"
        );
        Ok(signature)
    }

    /// Of the snapshot on which the session began.
    pub fn read_part(&self, part: &KnownPart, take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.home
            .read_part_for(self.command, self.session, part, take)
    }
}
