//! The handshake, and the sealed streams that follow it.
//!
//! Each site signs a hello with a fresh X25519 key. The key for each direction comes from the two sites' hellos.
//! The first sealed envelope starts with a digest of all hellos, so that sites who were shown different ones stop.

use serde::{Deserialize, Serialize};
use weft_protocols::io::Runner;
use weft_protocols::random::{Seed, hash};
use weft_protocols::{MAX_SITES, Site};
use weft_stats::charter::Charter;
use weft_stats::key::{Digest, PublicKey};
use weft_stats::lineage::Lineage;
use weft_stats::syntax::from_base64;
use x25519_dalek::StaticSecret;

use super::envelope::{Direction, Envelope, Header, Nonce, Received, VERSION};
use super::hello::{Greeting, Hello};
use super::sizes::{TRANSCRIPT_BYTES, check_room_for_hello, frame};
use crate::error::{Result, error, require};
use crate::home::Identity;

const HELLO_SEQ: u64 = 0;
/// The first sealed envelope, which starts with the transcript.
const TRANSCRIPT_SEQ: u64 = 1;
/// What a first envelope announces. Its signature is for the recipient to check.
pub fn announced(envelope: &Envelope) -> Option<Hello> {
    Hello::from_body(&from_base64(&envelope.body)?)
}

/// What a site commits to in its hello.
pub struct Terms {
    pub job: Digest,
    pub max_bytes: usize,
    pub epoch: Digest,
}

/// A site's randomness for one handshake.
#[derive(Clone, Copy)]
pub struct Fresh {
    /// Of its X25519 key.
    pub secret: Seed,
    pub nonce: Seed,
}

/// What a complete handshake gives.
pub struct Established {
    pub epochs: Vec<Digest>,
    pub lineages: Vec<Lineage>,
    pub transcript: Digest,
    /// This site's own, for the protocol's randomness.
    pub secret: Seed,
    /// For each site, one that only it and this site know.
    pub pair_secrets: Vec<Seed>,
}

/// This site itself is one of the peers.
#[derive(Serialize, Deserialize)]
struct Peer {
    name: String,
    pinned: PublicKey,
    /// It has the pinned key, and once the hello has come it ends with that one's.
    lineage: Lineage,
    hello: Option<Hello>,
    outgoing: Direction,
    incoming: Direction,
    pair_secret: Seed,
    sent: u64,
    received: u64,
    transcript: Option<Digest>,
}

/// A later envelope whose signature has been checked.
struct Sealed<'a> {
    from: Site,
    header: &'a Header,
    body: &'a mut [u8],
}

#[derive(Serialize, Deserialize)]
pub struct Channels {
    session: String,
    me: Site,
    max_bytes: usize,
    own: Hello,
    secret: Seed,
    peers: Vec<Peer>,
    /// The names of the charter's other sites.
    left_out: Vec<String>,
}

impl Channels {
    /// Also returns this site's hellos.
    pub fn open(
        identity: &Identity,
        charter: &Charter,
        session: &str,
        terms: &Terms,
        fresh: Fresh,
    ) -> Result<(Channels, Vec<Envelope>)> {
        let own = Hello {
            key: identity.public().0,
            exchange: x25519_dalek::PublicKey::from(&StaticSecret::from(fresh.secret)).to_bytes(),
            nonce: fresh.nonce,
            charter: charter.digest(),
            job: terms.job,
            limit: hash("weft max_bytes", &[&(terms.max_bytes as u64).to_le_bytes()]),
            epoch: terms.epoch,
        };
        let peer = |name: &str| Peer {
            name: name.into(),
            pinned: charter.sites[name].key,
            lineage: match name == identity.name {
                true => identity.lineage.clone(),
                false => Lineage::new(charter.sites[name].key),
            },
            hello: (name == identity.name).then_some(own),
            outgoing: Direction::default(),
            incoming: Direction::default(),
            pair_secret: Seed::default(),
            sent: 0,
            received: 0,
            transcript: None,
        };
        let me = charter.site(&identity.name)?;
        let mut channels = Channels {
            session: session.into(),
            me,
            max_bytes: terms.max_bytes,
            own,
            secret: fresh.secret,
            peers: charter.site_names().into_iter().map(peer).collect(),
            left_out: charter.left_out().into_iter().map(String::from).collect(),
        };
        let others = (0..channels.peers.len()).filter(|&site| site != me);
        let body = own.to_body(&identity.lineage);
        check_room_for_hello(body.len(), terms.max_bytes, channels.peers.len())?;
        let hellos = others
            .map(|site| channels.next_header(site).sign(identity, &body))
            .collect();
        Ok((channels, hellos))
    }

    /// With empty streams to these peers.
    pub fn new_runner(&self) -> Runner {
        let sites = self.peers.len();
        Runner::new(self.me, sites, frame(self.max_bytes, sites))
    }

    pub fn established(&self) -> Option<Established> {
        let transcript = self.transcript()?;
        Some(Established {
            epochs: self.hellos()?.iter().map(|hello| hello.epoch).collect(),
            lineages: self.peers.iter().map(|it| it.lineage.clone()).collect(),
            transcript,
            secret: hash("weft session secret", &[&self.secret, &transcript]),
            pair_secrets: self.peers.iter().map(|peer| peer.pair_secret).collect(),
        })
    }

    /// Each peer whose hello has come: its name, the key that the session's charter pins, and its lineage.
    pub fn greeted(&self) -> impl Iterator<Item = (&str, &PublicKey, &Lineage)> {
        let others = self.peers.iter().enumerate().filter(|it| it.0 != self.me);
        let greeted = others.map(|it| it.1).filter(|peer| peer.hello.is_some());
        greeted.map(|peer| (peer.name.as_str(), &peer.pinned, &peer.lineage))
    }

    pub fn send(
        &mut self,
        identity: &Identity,
        to: Site,
        nonce: Nonce,
        bytes: &[u8],
    ) -> Result<Envelope> {
        let transcript = self
            .transcript()
            .ok_or_else(|| error!(CorruptState, "nothing is sent before the handshake ends"))?;
        let header = self.next_header(to);
        let start = if header.seq == TRANSCRIPT_SEQ {
            &transcript[..]
        } else {
            &[]
        };
        let body = header.seal(&mut self.peers[to].outgoing, nonce, [start, bytes])?;
        Ok(header.sign(identity, &body))
    }

    /// Takes an inbox sorted by sender and sequence number, and returns each sender's bytes. After an error this
    /// value must be dropped.
    pub fn receive<'a>(&mut self, inbox: &'a mut [Received]) -> Result<Vec<(Site, &'a [u8])>> {
        for envelope in inbox.iter() {
            self.check_address(&envelope.header)?;
            self.count(&envelope.header)?;
        }
        self.check_size(inbox)?;
        let (greetings, sealed) = self.verify(inbox)?;
        self.accept(&greetings)?;
        let streams = sealed
            .into_iter()
            .map(|sealed| self.unseal(sealed))
            .collect::<Result<_>>()?;
        self.check_transcripts()?;
        Ok(streams)
    }

    /// For an auditor: the bytes in the next of the envelopes that a peer has from this site. None unless this site
    /// signed it, and sealed it at that place in this very session.
    pub(super) fn read_sent<'a>(&mut self, to: Site, sent: &'a mut Received) -> Option<&'a [u8]> {
        let (header, body) = sent.verify(|_| Some(PublicKey(self.own.key))).ok()?;
        if header.seq == HELLO_SEQ {
            return (Hello::from_body(body)?.to_bytes() == self.own.to_bytes()).then_some(&[]);
        }
        let bytes = header.unseal(&mut self.peers[to].outgoing, body).ok()?;
        let is_first = header.seq == TRANSCRIPT_SEQ;
        bytes.get(usize::from(is_first) * TRANSCRIPT_BYTES..)
    }

    pub(super) fn own_name(&self) -> &str {
        self.name_of(self.me)
    }

    pub(super) fn name_of(&self, site: Site) -> &str {
        &self.peers[site].name
    }

    fn site_named(&self, name: &str) -> Option<Site> {
        self.peers.iter().position(|peer| peer.name == name)
    }

    /// Every site's, once all have come.
    fn hellos(&self) -> Option<Vec<Hello>> {
        self.peers.iter().map(|peer| peer.hello).collect()
    }

    pub fn transcript(&self) -> Option<Digest> {
        let bytes = Vec::from_iter(self.hellos()?.into_iter().flat_map(Hello::to_bytes));
        Some(hash("weft transcript", &[&bytes]))
    }

    fn next_header(&mut self, to: Site) -> Header {
        let header = Header {
            v: VERSION,
            session: self.session.clone(),
            from: self.peers[self.me].name.clone(),
            to: self.peers[to].name.clone(),
            seq: self.peers[to].sent,
        };
        self.peers[to].sent += 1;
        header
    }

    fn check_address(&self, header: &Header) -> Result<()> {
        let name = &self.peers[self.me].name;
        if header.v != VERSION {
            Err(header.refuse(format_args!("has version {}, not {VERSION}", header.v)))
        } else if header.session != self.session {
            Err(header.refuse("belongs to another session"))
        } else if header.to != *name || header.from == *name {
            Err(header.refuse(format_args!("is not addressed to {name:?} by a peer")))
        } else {
            Ok(())
        }
    }

    /// It must be its sender's next. A stranger's is refused later, with a better message.
    fn count(&mut self, header: &Header) -> Result<()> {
        let Some(site) = self.site_named(&header.from) else {
            return Ok(());
        };
        let next = &mut self.peers[site].received;
        if header.seq != *next {
            let fault = if header.seq < *next {
                "is repeated"
            } else {
                "comes after a gap"
            };
            return Err(header.refuse(format_args!("{fault}; the next is {next}")));
        }
        *next += 1;
        Ok(())
    }

    /// As a JSON list: an opening bracket, and after each envelope a comma or the closing one.
    fn check_size(&self, inbox: &[Received]) -> Result<()> {
        let bytes = 1 + inbox
            .iter()
            .map(|envelope| envelope.json_bytes + 1)
            .sum::<usize>();
        require!(
            bytes <= self.max_bytes,
            TooLarge,
            "the inbox has {bytes} bytes, and `max_bytes` is {}",
            self.max_bytes
        );
        Ok(())
    }

    /// Checks every signature. An envelope that comes with its sender's hello is checked against that hello's key, so
    /// that a site with a new key is reported as such.
    fn verify<'a>(
        &self,
        inbox: &'a mut [Received],
    ) -> Result<(Vec<Greeting<'a>>, Vec<Sealed<'a>>)> {
        let mut greetings = Vec::<Greeting>::new();
        let mut sealed = Vec::new();
        for envelope in inbox {
            if envelope.header.seq == HELLO_SEQ {
                require!(
                    greetings.len() < MAX_SITES,
                    BadEnvelope,
                    "there are more first envelopes than sites"
                );
                let (header, body) =
                    envelope.verify(|body| Some(PublicKey(Hello::from_body(body)?.key)))?;
                greetings.push(Greeting::read(header, body)?);
            } else {
                let sender = &envelope.header.from;
                let from = self
                    .site_named(sender)
                    .ok_or_else(|| envelope.header.refuse("is from no site of the session"))?;
                let greeting = greetings
                    .iter()
                    .find(|greeting| greeting.header.from == *sender);
                let key = greeting.map_or(self.peers[from].lineage.last(), |greeting| {
                    PublicKey(greeting.hello.key)
                });
                let (header, body) = envelope.verify(|_| Some(key))?;
                sealed.push(Sealed { from, header, body });
            }
        }
        Ok((greetings, sealed))
    }

    /// Each check goes through all hellos before the next, so that the error is the same in any order of sites.
    fn accept(&mut self, greetings: &[Greeting]) -> Result<()> {
        let sites = greetings
            .iter()
            .map(|greeting| self.recognise(greeting))
            .collect::<Result<Vec<_>>>()?;
        for Greeting { header, hello, .. } in greetings {
            require!(
                hello.charter == self.own.charter,
                CharterMismatch,
                "{:?} has adopted a different charter",
                header.from
            );
        }
        for (site, greeting) in sites.into_iter().zip(greetings) {
            self.check_same_job(greeting)?;
            self.derive_keys(site, greeting)?;
        }
        Ok(())
    }

    /// The sender, if the charter pins its key or one that it has replaced.
    fn recognise(
        &self,
        Greeting {
            header,
            hello,
            lineage,
        }: &Greeting,
    ) -> Result<Site> {
        let name = header.shown_sender();
        let key = PublicKey(hello.key);
        require!(
            !self.left_out.contains(&header.from),
            JobMismatch,
            "{name:?} has a different job: this one's `sites` leave it out"
        );
        let site = self.site_named(&header.from);
        let site = site.ok_or_else(|| {
            error!(
                PeerNotRecognized,
                "the charter has no site {name:?}, whose key is {key}"
            )
        })?;
        let pinned = self.peers[site].pinned;
        require!(
            lineage.since(&pinned).is_some(),
            PeerNotRecognized,
            "{name:?} presents the key {key}, but the charter pins {pinned}. Ask its custodian directly, not \
             through the analyst. If it lost its home, it should `weft restore` a backup. If the new key is \
             really its own, every site must adopt a charter that pins it"
        );
        Ok(site)
    }

    fn check_same_job(&self, Greeting { header, hello, .. }: &Greeting) -> Result<()> {
        let name = &header.from;
        require!(
            hello.job == self.own.job,
            JobMismatch,
            "{name:?} has a different job, command or protocol version"
        );
        require!(
            hello.limit == self.own.limit,
            JobMismatch,
            "{name:?} has a different `max_bytes`"
        );
        Ok(())
    }

    fn derive_keys(&mut self, site: Site, greeting: &Greeting) -> Result<()> {
        let &Greeting { header, hello, .. } = greeting;
        let shared = StaticSecret::from(self.secret).diffie_hellman(&hello.exchange.into());
        if !shared.was_contributory() {
            return Err(header.refuse("has an exchange key of low order"));
        }
        let direction = |from: Hello, to: Hello| {
            Direction::new(hash(
                "weft envelope key",
                &[
                    shared.as_bytes(),
                    self.session.as_bytes(),
                    &from.to_bytes(),
                    &to.to_bytes(),
                ],
            ))
        };
        let peer = &mut self.peers[site];
        peer.hello = Some(hello);
        peer.lineage = greeting.lineage.clone();
        peer.outgoing = direction(self.own, hello);
        peer.incoming = direction(hello, self.own);
        let mut hellos = [self.own, hello].map(Hello::to_bytes);
        hellos.sort();
        peer.pair_secret = hash("weft pair secret", &[shared.as_bytes(), &hellos.concat()]);
        Ok(())
    }

    fn unseal<'a>(
        &mut self,
        Sealed { from, header, body }: Sealed<'a>,
    ) -> Result<(Site, &'a [u8])> {
        let peer = &mut self.peers[from];
        let bytes = header.unseal(&mut peer.incoming, body)?;
        if header.seq != TRANSCRIPT_SEQ {
            return Ok((from, bytes));
        }
        let (transcript, rest) = bytes
            .split_first_chunk()
            .ok_or_else(|| header.refuse("is too short"))?;
        peer.transcript = Some(*transcript);
        Ok((from, rest))
    }

    fn check_transcripts(&self) -> Result<()> {
        let Some(own) = self.transcript() else {
            return Ok(());
        };
        for peer in &self.peers {
            require!(
                peer.transcript.is_none_or(|theirs| theirs == own),
                BadEnvelope,
                "{:?} was shown a different handshake",
                peer.name
            );
        }
        Ok(())
    }
}
