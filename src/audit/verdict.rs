//! What the replays come to, for each site.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use weft_stats::key::Digest;
use weft_stats::syntax::to_base64;

use super::envelopes::Archive;
use super::opening::Opened;
use crate::error::Result;
use crate::home::Heading;
use crate::session::replay::{Comparison, Replayed};

pub struct Session {
    pub heading: Heading,
    pub replayed: Result<Replayed>,
}

/// From the best to the worst.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Conduct {
    #[default]
    Followed,
    /// The files don't show that it followed, and that may be the fault of another site or of a crash.
    Unconfirmed,
    /// It signed a message that doesn't follow from what it disclosed.
    Deviated,
}

#[derive(Serialize)]
pub struct Finding {
    pub session: String,
    pub transcript: String,
    pub conduct: Conduct,
    pub reason: String,
}

#[derive(Serialize)]
pub struct Committed {
    pub epoch: String,
    /// The site's log has it too, from the time of the `load`.
    pub commitment: String,
}

#[derive(Default, Serialize)]
pub struct Site {
    /// The worst of its sessions', and at best unconfirmed if no peer has envelopes of any.
    pub conduct: Conduct,
    pub snapshots: Vec<Committed>,
    pub sessions: Vec<Finding>,
}

#[derive(Serialize)]
pub struct Report {
    /// Those that have an opening.
    pub sites: BTreeMap<String, Site>,
}

impl Report {
    pub(super) fn new(openings: Vec<Opened>, archive: &Archive) -> Result<Report> {
        let mut by_site = BTreeMap::<String, Vec<Opened>>::new();
        for opened in openings {
            by_site.entry(opened.site.clone()).or_default().push(opened);
        }
        let judged = |(name, openings): (String, Vec<Opened>)| {
            let site = Site::new(&name, &openings, archive)?;
            Ok((name, site))
        };
        let sites = by_site.into_iter().map(judged).collect::<Result<_>>()?;
        Ok(Report { sites })
    }

    pub fn all_followed(&self) -> bool {
        let mut sites = self.sites.values();
        sites.all(|site| site.conduct == Conduct::Followed)
    }
}

impl Site {
    fn new(name: &str, openings: &[Opened], archive: &Archive) -> Result<Site> {
        let sessions = || openings.iter().flat_map(|opened| &opened.sessions);
        // Or a site could be cleared on its own word that nothing was paid.
        let has_a_witness = sessions().any(|it| archive.headings(&it.heading.transcript).len() > 1);

        let mut site = Site::default();
        if !has_a_witness {
            site.conduct = Conduct::Unconfirmed;
        }
        let mut seen = BTreeSet::new();
        for opened in openings {
            // What a replay made on another snapshot fits other rows.
            let replays = opened
                .sessions
                .iter()
                .filter_map(|it| it.replayed.as_ref().ok());
            let made = replays
                .flat_map(|it| it.carried.made.iter().copied())
                .collect();
            for Session { heading, replayed } in &opened.sessions {
                seen.insert(heading.transcript);
                let finding = match replayed {
                    Ok(replayed) => judge(replayed, &made, &archive.headings(&heading.transcript)),
                    Err(error) => (Conduct::Unconfirmed, error.message.clone()),
                };
                site.add(heading, finding);
            }
        }
        for (heading, peer) in archive.paid_by(name)? {
            if seen.insert(heading.transcript) {
                let reason =
                    format!("{peer} had its receipt in this session, and it has not disclosed it");
                site.add(heading, (Conduct::Unconfirmed, reason));
            }
        }
        let committed = |[epoch, commitment]: [Digest; 2]| Committed {
            epoch: to_base64(&epoch),
            commitment: to_base64(&commitment),
        };
        let snapshots = openings.iter().filter_map(|opened| opened.snapshot);
        site.snapshots = snapshots.map(committed).collect();
        Ok(site)
    }

    fn add(&mut self, heading: &Heading, (conduct, reason): (Conduct, String)) {
        self.conduct = self.conduct.max(conduct);
        self.sessions.push(Finding {
            session: heading.session.clone(),
            transcript: to_base64(&heading.transcript),
            conduct,
            reason,
        });
    }
}

/// `made` has the links and sums of all the site's replays on this snapshot.
fn judge(
    replayed: &Replayed,
    made: &BTreeSet<Digest>,
    headings: &BTreeMap<&str, &Heading>,
) -> (Conduct, String) {
    let is_paid = replayed.carried.is_paid || headings.values().any(|heading| heading.is_paid);
    let has_finished = |peer: &str| headings.get(peer).is_some_and(|it| it.is_finished);
    let mut compared = 0;
    let mut faults = Vec::new();
    for (peer, comparison) in &replayed.comparisons {
        let mut doubt = |reason| faults.push((Conduct::Unconfirmed, reason));
        match comparison {
            Comparison::Same { is_whole: false, .. } if has_finished(peer) => {
                doubt(format!("{peer} finished without all that its record leads to"));
            }
            Comparison::Same { bytes, .. } => compared += bytes,
            // The relay may have stopped before that peer's debit.
            Comparison::Absent if !is_paid => {}
            Comparison::Absent => doubt(format!("the envelopes of {peer} are not there")),
            Comparison::Forged => doubt(format!("{peer} has an envelope that it did not send in this session")),
            Comparison::Longer { bytes } => doubt(format!(
                "its record leads to {bytes} bytes for {peer}, and it sent more"
            )),
            Comparison::Differs { byte, stage } => faults.push((
                Conduct::Deviated,
                format!(
                    "what it sent {peer} doesn't follow from its snapshot and its randomness, from byte {byte} on, by the stage {stage:?}"
                ),
            )),
        }
    }
    for (digest, what) in &replayed.carried.relied_on {
        if !made.contains(digest) {
            let reason = format!("it took {what} from its home that no disclosed session made");
            faults.push((Conduct::Unconfirmed, reason));
        }
    }
    let followed = || {
        (
            Conduct::Followed,
            format!("{compared} bytes are as they should be"),
        )
    };
    faults.into_iter().max().unwrap_or_else(followed)
}
