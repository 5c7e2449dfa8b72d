//! A study on the session's snapshots: what names it, and the stored release that may answer it.

use serde_json::{Value, json};
use weft_protocols::io::{Io, Resumable};
use weft_protocols::random::hash;
use weft_stats::key::Digest;
use weft_stats::study::{Plan, ResolvedStudy, Study, Subject};
use weft_stats::syntax::{self, canonical, to_base64};

use super::session::Session;
use super::terms::Holder;
use crate::error::{Result, error};
use crate::home::{Home, Proposal};

/// Raise it with any change to a sum, or to which random bits make its noise. Otherwise an unfinished study could meet
/// its old noise with new values, or get a second draw for one debit. The pinned releases fail until it is raised.
pub const VALUES_VERSION: u64 = 8;

pub struct Question<'a> {
    pub session: &'a Session<'a>,
    pub canonical: &'a str,
    /// As it is approved and signed.
    pub written: Study,
    pub study: ResolvedStudy,
}

impl<'a> Question<'a> {
    pub fn new(session: &'a Session<'a>, canonical: &'a str) -> Result<Question<'a>> {
        let written: Study = syntax::typed(&syntax::parse(canonical)?)?;
        Ok(Question {
            session,
            canonical,
            study: written.resolve(&session.charter)?,
            written,
        })
    }

    /// Of the debit, of the release, and of its noise. How the sums are computed is no part of it.
    pub fn identity(&self, plan: &Plan) -> Digest {
        let Subject { question, epochs } = self.subject();
        let noise = canonical(&plan.noise_terms());
        hash(
            "weft release identity",
            &[
                &VALUES_VERSION.to_le_bytes(),
                &question,
                epochs.as_bytes(),
                noise.as_bytes(),
            ],
        )
    }

    /// By the charter, and by this site's custodian.
    pub fn check_allowed(&self) -> Result<()> {
        self.study.check_allowed(&self.session.charter)?;
        self.session
            .context
            .home
            .check_approved(&self.session.charter, Proposal::Study(&self.written))
    }

    /// The id of this site's release on it.
    pub fn stored_id(&self) -> Result<Option<Digest>> {
        let stored_id = |home: &Home| Ok(home.release_on(&self.subject())?.map(|it| it.id));
        self.session.context.ask(stored_id)
    }

    /// It must answer this question, and have every site's signature.
    pub fn keep(&self, release: &Value) -> Result<()> {
        let Session {
            context, charter, ..
        } = self.session;
        context.ask(|home| home.keep_release(&self.subject(), charter, release, context.session))
    }

    /// The holder sends its release to those that lack it. It is public already, so nothing is paid.
    pub fn replay(&self, io: &mut Io, holder: &Holder) -> Resumable<String> {
        let me = io.me();
        let from = Vec::from_iter(holder.lacking.contains(&me).then_some(holder.site));
        io.expect(0);
        io.gather_sized("replay", &from, |step, received| {
            let release = match received.first() {
                Some(json) => self.accept(json)?,
                None => self.stored()?,
            };
            let json = release.to_string();
            if me == holder.site {
                holder
                    .lacking
                    .iter()
                    .try_for_each(|&site| step.send_sized(site, json.as_bytes()))?;
            }
            self.session.record_replay(&release["content"]["id"])?;
            Ok(json)
        })
    }

    fn subject(&self) -> Subject {
        let charter = to_base64(&self.session.charter.digest());
        Subject::of(
            &json!({"charter": charter, "study": self.written, "epochs": self.session.epochs()}),
        )
    }

    fn stored(&self) -> Result<Value> {
        let stored = |home: &Home| Ok(home.release_on(&self.subject())?.map(|it| it.release));
        let release = self.session.context.ask(stored)?;
        release.ok_or_else(|| error!(CorruptState, "a stored release is gone"))
    }

    /// What is not JSON is refused as any other unsigned release is.
    fn accept(&self, json: &[u8]) -> Result<Value> {
        let release = syntax::parse_json(&String::from_utf8_lossy(json)).unwrap_or_default();
        self.keep(&release)?;
        Ok(release)
    }
}
