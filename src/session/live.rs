//! A session between two turns: its channels, its protocol, and how that ended.

use serde::{Deserialize, Serialize};
use weft_protocols::codec;
use weft_protocols::io::Runner;
use weft_protocols::random::{Random, hash};
use weft_stats::charter::Charter;
use weft_stats::key::Digest;

use super::channel::{Channels, Established, Fresh, Terms};
use super::envelope::{Envelope, Received};
use super::input::Input;
use super::job::{Context, Job, PROTOCOL_VERSION, Start};
use super::owner::Owner;
use super::request::{DEFAULT_MAX_BYTES, Parsed, Reply, Response, Status};
use super::sizes::check_max_bytes;
use super::store::{Record, Store};
use super::testimony::{Outset, Testimony};
use super::witness::Witness;
use crate::error::{Code, Error, Result, error};
use crate::home::{Home, Identity};
use crate::system::random::fresh;

#[derive(Serialize, Deserialize)]
pub struct Live {
    pub owner: Owner,
    pub(super) channels: Channels,
    pub(super) runner: Runner,
    pub(super) testimony: Option<Testimony>,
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

/// The others are the site's own, and pass with time or with its custodian's help.
fn may_be_of_a_peer(error: &Error) -> bool {
    !matches!(
        error.code,
        Code::Busy | Code::NotAllowed | Code::UnknownSession
    )
}

impl Live {
    /// Checks turn 0, and starts from it.
    pub fn begin<J: Job>(home: &Home, store: &mut Store, request: &Parsed) -> Result<Begun> {
        let job = request
            .job
            .as_ref()
            .ok_or_else(|| error!(BadRequest, "turn 0 needs a `job`"))?;
        let charter = home.charter()?;
        let outset = Outset {
            protocol_version: PROTOCOL_VERSION,
            session: request.session.clone(),
            job: job.clone(),
            max_bytes: request.max_bytes.unwrap_or(DEFAULT_MAX_BYTES),
            owner: Owner::new::<J>(request, &charter, fresh()?)?,
            lineage: home.identity.lineage.clone(),
            seed: fresh()?,
        };
        Live::start::<J>(home, store, &charter, &outset, request.input.as_ref())
    }

    /// Starts the job, stores it, and opens the channels.
    pub fn start<J: Job>(
        home: &Home,
        store: &mut Store,
        charter: &Charter,
        outset: &Outset,
        input: Option<&Input>,
    ) -> Result<Begun> {
        let Outset {
            max_bytes, owner, ..
        } = outset;
        let max_bytes = *max_bytes;
        let random = &mut Random::new(outset.seed);
        let started = J::start(Start {
            home,
            charter,
            analyst: owner.analyst.as_ref(),
            job: &outset.job,
            input,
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
            nonce: owner.nonce,
        };
        let charter = charter.among(started.sites.as_deref())?;
        check_max_bytes(max_bytes, charter.sites.len())?;
        let (channels, hellos) =
            Channels::open(&home.identity, &charter, &outset.session, &terms, fresh)?;
        let runner = channels.new_runner();
        Ok(Begun {
            live: Live {
                owner: owner.clone(),
                testimony: started.is_auditable.then(|| Testimony::new(outset)),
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

    pub fn receive(&mut self, store: &mut Store, inbox: &mut [Received]) -> Result<()> {
        if let Some(testimony) = &mut self.testimony {
            testimony.receive(inbox);
        }
        for (from, bytes) in self.channels.receive(inbox)? {
            self.runner.deliver(store.blobs(), from, bytes)?;
        }
        Ok(())
    }

    /// In every turn, so that a session stops once a peer's key is known to be replaced, or a later one is pinned.
    pub fn follow_peers(&self, home: &Home) -> Result<()> {
        let adopted = home.adopted_other_than(&self.owner.charter)?;
        for (peer, pinned, lineage) in self.channels.greeted() {
            let pin = adopted.as_ref().and_then(|charter| charter.sites.get(peer));
            let since = lineage.since(pin.map_or(pinned, |pin| &pin.key));
            let since = since.ok_or_else(|| {
                error!(
                    PeerNotRecognized,
                    "this site has adopted a charter that pins another key for {peer:?}"
                )
            })?;
            home.follow(peer, &since)?;
        }
        Ok(())
    }

    /// As [`Live::advance`], and keeps any evidence of the turn.
    pub fn advance_on_record<J: Job>(
        &mut self,
        home: &Home,
        store: &mut Store,
        session: &str,
    ) -> Result<Option<Error>> {
        let witness = match self.testimony {
            Some(_) => Witness::Recording(Default::default()),
            None => Witness::Absent,
        };
        let ending = match self.advance::<J>(home, store, session, &witness) {
            Err(error) if self.testimony.is_some() && may_be_of_a_peer(&error) => {
                // A refusal would undo the turn with its evidence, and let the peer try other bytes. Nothing more is sent.
                self.runner = self.channels.new_runner();
                self.outcome = Some(Err(error.clone()));
                Some(error)
            }
            other => other?,
        };
        if let Some(testimony) = &mut self.testimony
            && let Some(transcript) = self.channels.transcript()
        {
            testimony.hear(&witness.into_heard());
            let is_finished = matches!(self.outcome, Some(Ok(())));
            testimony.keep(home, session, &transcript, is_finished)?;
        }
        Ok(ending)
    }

    /// Runs the protocol as far as it goes. An error that no later turn could mend becomes the session's outcome, and is
    /// returned for the log; any other refuses the turn.
    pub fn advance<J: Job>(
        &mut self,
        home: &Home,
        store: &mut Store,
        session: &str,
        witness: &Witness,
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
            witness,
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
