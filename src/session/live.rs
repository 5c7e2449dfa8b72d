//! A session between two turns: its channels, its protocol, and how that ended.

use serde::{Deserialize, Serialize};
use weft_protocols::codec;
use weft_protocols::io::Runner;
use weft_protocols::random::{Random, hash};
use weft_stats::key::Digest;

use super::channel::{Channels, Established, Fresh, Terms, check_max_bytes, frame};
use super::envelope::{Envelope, Received};
use super::job::{Context, Job, PROTOCOL_VERSION, Start};
use super::owner::Owner;
use super::request::{DEFAULT_MAX_BYTES, Parsed, Reply, Response, Status};
use super::store::{Record, Store};
use crate::error::{Error, Result, error};
use crate::home::{Home, Identity};

#[derive(Serialize, Deserialize)]
pub struct Live {
    pub owner: Owner,
    channels: Channels,
    runner: Runner,
    /// Once the protocol is over.
    outcome: Option<Result<()>>,
    /// In the turn that made it. If it has to wait for a later one, it does so in its own record.
    #[serde(skip)]
    result: Option<Vec<u8>>,
}

/// What turn 0 makes.
pub struct Begun {
    pub live: Live,
    pub hellos: Vec<Envelope>,
    /// Of the job's meaning.
    pub digest: Digest,
}

impl Live {
    /// Starts the job, stores it, and opens the channels.
    pub fn begin<J: Job>(
        home: &Home,
        store: &mut Store,
        request: &Parsed,
        random: &mut Random,
    ) -> Result<Begun> {
        let job = request
            .job
            .as_ref()
            .ok_or_else(|| error!(BadRequest, "turn 0 needs a `job`"))?;
        let max_bytes = request.max_bytes.unwrap_or(DEFAULT_MAX_BYTES);
        let charter = home.charter()?;
        let nonce = random.array();
        let owner = Owner::new::<J>(request, &charter, nonce)?;
        let started = J::start(Start {
            home,
            charter: &charter,
            analyst: owner.analyst.as_ref(),
            job,
            input: request.input.as_ref(),
            blobs: store.blobs(),
            random,
        })?;
        store.set_record(Record::Job, &codec::encode(&started.job)?)?;

        let terms = Terms {
            job: hash(
                "weft job",
                &[
                    J::COMMAND.as_bytes(),
                    &PROTOCOL_VERSION.to_le_bytes(),
                    &started.digest,
                ],
            ),
            max_bytes,
            epoch: started.epoch,
        };
        let fresh = Fresh {
            secret: random.array(),
            nonce,
        };
        let charter = charter.among(started.sites.as_deref())?;
        let sites = charter.sites.len();
        check_max_bytes(max_bytes, sites)?;
        let (channels, hellos) =
            Channels::open(&home.identity, &charter, &request.session, &terms, fresh)?;
        let runner = Runner::new(
            charter.site(&home.identity.name)?,
            sites,
            frame(max_bytes, sites),
        );
        Ok(Begun {
            live: Live {
                owner,
                channels,
                runner,
                outcome: None,
                result: None,
            },
            hellos,
            digest: started.digest,
        })
    }

    pub fn load(store: &mut Store) -> Result<Live> {
        Ok(codec::decode(&store.record(Record::State)?)?)
    }

    pub fn save(&self, store: &mut Store) -> Result<()> {
        if let Some(result) = &self.result {
            store.set_record(Record::Result, result)?;
        }
        store.set_record(Record::State, &codec::encode(self)?)
    }

    pub fn channels(&self) -> &Channels {
        &self.channels
    }

    pub fn receive(&mut self, store: &mut Store, inbox: &mut [Received]) -> Result<()> {
        for (from, bytes) in self.channels.receive(inbox)? {
            self.runner.deliver(store.blobs(), from, bytes)?;
        }
        Ok(())
    }

    /// In every turn, so that a session stops once the home learns that a peer's key was replaced.
    pub fn follow_peers(&self, home: &Home) -> Result<()> {
        let mut greeted = self.channels.greeted();
        greeted.try_for_each(|(peer, lineage)| home.follow(peer, &lineage))
    }

    /// Runs the protocol as far as it goes. An error that no later turn could mend becomes the session's outcome, and is
    /// returned for the log; any other refuses the turn.
    pub fn advance<J: Job>(
        &mut self,
        home: &Home,
        store: &mut Store,
        session: &str,
    ) -> Result<Option<Error>> {
        if self.outcome.is_some() || !self.runner.is_ready() {
            return Ok(None);
        }
        let Some(Established {
            epochs,
            lineages,
            transcript,
            secret,
            pair_secrets,
        }) = self.channels.established()
        else {
            return Ok(None);
        };
        let job: J = codec::decode(&store.record(Record::Job)?)?;
        let context = Context {
            home,
            command: J::COMMAND,
            session,
            analyst: self.owner.analyst.as_ref(),
            epochs: &epochs,
            lineages: &lineages,
            transcript: &transcript,
            pair_secrets: &pair_secrets,
        };
        match self
            .runner
            .advance(store.blobs(), &secret, |io| job.run(io, &context))
            .map_err(Error::from)
        {
            Ok(None) => {}
            Ok(Some(json)) => {
                self.result = Some(json.into());
                self.outcome = Some(Ok(()));
            }
            Err(error) if error.ends_session() => self.outcome = Some(Err(error)),
            Err(error) => return Err(error),
        }
        Ok(self.outcome.clone().and_then(Result::err))
    }

    /// At most a frame for each peer.
    pub fn outbox(
        &mut self,
        store: &mut Store,
        identity: &Identity,
        random: &mut Random,
    ) -> Result<Vec<Envelope>> {
        let mut outbox = Vec::new();
        for peer in self.runner.peers() {
            let bytes = self.runner.take(store.blobs(), peer)?;
            if !bytes.is_empty() {
                outbox.push(self.channels.send(identity, peer, random.array(), &bytes)?);
            }
        }
        Ok(outbox)
    }

    pub fn reply(&mut self, store: &mut Store, outbox: Vec<Envelope>) -> Result<Reply> {
        let status = match self.outcome.as_ref().filter(|_| self.runner.is_drained()) {
            // An error has no outbox, so it waits until the peers have what they need to reach it too.
            Some(Err(error)) if outbox.is_empty() => {
                return Ok(Response::failure(error.clone()).into());
            }
            Some(Ok(())) => Status::Done,
            _ => Status::Running,
        };
        let reply = Reply::from(Response {
            status: Some(status),
            outbox: Some(outbox),
            progress: Some(self.runner.progress()),
            ..Response::default()
        });
        if status == Status::Running {
            return Ok(reply);
        }
        let result = match self.result.take() {
            Some(result) => result,
            None => store.record(Record::Result)?,
        };
        Ok(reply.with_result(&result))
    }
}
