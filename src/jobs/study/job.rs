//! Turn 0 of a study or a linkage: what is asked, and which of the site's data the session will take.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::json;
use weft_protocols::codec;
use weft_protocols::io::{Io, Resumable};
use weft_protocols::random::{Seed, hash};
use weft_stats::charter::{Charter, Excerpt};
use weft_stats::key::Digest;
use weft_stats::linkage::{LINK_VERSION, LinkPlan};
use weft_stats::study::{Plan, ResolvedStudy, Subject};
use weft_stats::syntax::{canonical, to_base64};

use super::holdings::Holdings;
use super::linking::Linking;
use super::manifest::Manifest;
use super::question::{Question, VALUES_VERSION};
use super::session::Session;
use super::studying::{Studying, replay_or_refuse};
use crate::error::{Error, Result};
use crate::home::{Asker, EpochSecret, Home};
use crate::jobs::flag::FlagJob;
use crate::session::{Context, Start, Started};

/// It links the sites and asks for nothing else.
pub const LINK: FlagJob = FlagJob("link");

#[derive(Serialize, Deserialize)]
pub struct StudyJob {
    /// The session keeps it whatever the site adopts later.
    charter: Excerpt,
    /// Those that take part, unless all do.
    sites: Option<Vec<String>>,
    task: Task,
    manifest: Manifest,
    /// Under an auditable charter.
    commitment: Option<Digest>,
    secret: Seed,
    id_columns: u8,
}

/// A study is kept in canonical form.
#[derive(Serialize, Deserialize)]
enum Task {
    Link(Box<LinkPlan>),
    Study {
        study: String,
        require_overlap: bool,
        plan: Box<Plan>,
    },
    /// A study that this site has answered, and that can't be planned today.
    Replay {
        study: String,
        refusal: Error,
    },
}

impl Task {
    fn link(home: &Home, charter: &Charter) -> Result<Task> {
        charter.privacy()?;
        home.check_link_approved(charter)?;
        Ok(Task::Link(Box::new(LinkPlan::new(charter)?)))
    }

    /// A stored release replays whatever has been forbidden, or found too large, since. Whether it is one for these
    /// snapshots shows only in the offers, so for an answered study such refusals wait until then.
    fn study(
        resolved: &ResolvedStudy,
        home: &Home,
        charter: &Charter,
        analyst: Option<&Asker>,
    ) -> Result<Task> {
        let study = resolved.canonical();
        let subject =
            Subject::of(&json!({"charter": to_base64(&charter.digest()), "study": study}));
        let is_answered = home.has_answered(&subject.question)?;
        if !is_answered {
            resolved.check_allowed(charter)?;
        }
        home.check_approved_or_list(charter, &study, analyst)?;
        match Plan::new(resolved, charter) {
            Ok(plan) => Ok(Task::Study {
                study: canonical(&study),
                require_overlap: resolved.require_overlap,
                plan: Box::new(plan),
            }),
            Err(refusal) if is_answered => Ok(Task::Replay {
                study: canonical(&study),
                refusal: refusal.into(),
            }),
            Err(refusal) => Err(refusal.into()),
        }
    }
}

impl StudyJob {
    pub fn start(start: Start) -> Result<Started<Self>> {
        let Start {
            home, charter, job, ..
        } = start;
        let charter = &*charter.for_job(job)?;
        // A site that is left out refuses before it looks at anything of its own.
        charter.site(&home.identity.name)?;
        let (task, columns) = if LINK.is(job) {
            (Task::link(home, charter)?, BTreeSet::new())
        } else {
            let study = ResolvedStudy::new(job, charter)?;
            (
                Task::study(&study, home, charter, start.analyst)?,
                study.columns(),
            )
        };
        let sites = charter.subset();
        let is_auditable = charter.auditable;
        let excerpt = Excerpt::new(charter, &columns);
        let (manifest, info) = Manifest::new(home, charter, &excerpt, &columns)?;

        let versions = [VALUES_VERSION, LINK_VERSION].map(u64::to_le_bytes);
        Ok(Started {
            digest: hash(
                "weft study",
                &[
                    versions.as_flattened(),
                    &excerpt.digest,
                    &codec::encode(&(&sites, &task))?,
                ],
            ),
            epoch: info.epoch,
            sites: sites.clone(),
            is_auditable,
            job: StudyJob {
                charter: excerpt,
                manifest,
                commitment: is_auditable.then(|| info.commitment()),
                sites,
                task,
                secret: *info.secret,
                id_columns: info.id_columns,
            },
        })
    }

    pub fn run(&self, io: &mut Io, context: &Context) -> Resumable<String> {
        let whole = self.charter.charter()?;
        let charter = whole.among(self.sites.as_deref())?.into_owned();
        let session = &Session {
            context,
            holdings: Holdings::new(charter.capacities()[io.me()], &self.manifest),
            commitment: self.commitment,
            pooled: charter.pooled().into_owned(),
            charter,
            secret: EpochSecret::new(self.secret),
            id_columns: self.id_columns,
        };
        match &self.task {
            Task::Link(plan) => Linking::run_alone(io, session, plan),
            Task::Study {
                study,
                require_overlap,
                plan,
            } => Studying::new(Question::new(session, study)?, plan, *require_overlap).run(io),
            Task::Replay { study, refusal } => {
                replay_or_refuse(io, &Question::new(session, study)?, refusal)
            }
        }
    }
}
