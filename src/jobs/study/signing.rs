//! The last round of a study: every site signs what was opened, and keeps the release.

use serde_json::{Value, json};
use weft_protocols::Result;
use weft_protocols::io::{Blobs, Io, Resumable};
use weft_stats::key::{Digest, SIGNATURE_BYTES};
use weft_stats::study::{Content, FORMAT, Plan, Release};
use weft_stats::syntax::to_base64;

use super::linking::Linking;
use super::question::Question;
use crate::home::endorsed;
use crate::jobs::admission::Paid;

type Signature = [u8; SIGNATURE_BYTES];

/// Returns the release.
pub fn sign(
    io: &mut Io,
    question: &Question,
    plan: &Plan,
    linking: Option<&Linking>,
    paid: &Paid,
) -> Resumable<String> {
    io.stage("sign");
    let me = io.me();
    let session = question.session;
    let content = |blobs: &mut dyn Blobs| content(blobs, question, plan, linking, &paid.id());
    let own = io.step("sign", |step| {
        let signature = session
            .context
            .sign(&Release::digest(&content(step.blobs)?))?;
        step.broadcast(&signature)?;
        Ok(signature)
    })?;
    io.receive_all("release", (), |step, others: Vec<Signature>| {
        let mut signatures = Vec::from_iter(others.iter().map(|it| it.to_vec()));
        signatures.insert(me, own);
        let charter = &session.charter;
        let signers = charter
            .site_names()
            .into_iter()
            .zip(session.context.lineages);
        let under_pin = |((name, lineage), signature): ((&str, _), Vec<u8>)| {
            let pinned = &charter.sites[name].key;
            (name.to_owned(), endorsed(lineage, pinned, &signature))
        };
        let release = json!(Release {
            content: content(step.blobs)?,
            signatures: signers.zip(signatures).map(under_pin).collect()
        });
        question.keep(&release)?;
        Ok(release.to_string())
    })
}

fn content(
    blobs: &mut dyn Blobs,
    question: &Question,
    plan: &Plan,
    linking: Option<&Linking>,
    id: &Digest,
) -> Result<Value> {
    let Question { session, study, .. } = question;
    let opened = session
        .holdings
        .opened
        .read(blobs, 0..plan.opened_before(plan.passes.len()))?;
    let overlaps = linking.map(|it| it.shown_overlaps(blobs)).transpose()?;
    let parts = |at: usize| plan.parts(at, &opened);
    let statistics: Vec<_> = (0..study.statistics.len()).map(parts).collect();
    let content = Content {
        format: FORMAT,
        id: to_base64(id),
        charter: to_base64(&session.charter.digest()),
        epochs: session.epochs(),
        study: question.written.clone(),
        epsilon: study.epsilon.clone(),
        delta: study.privacy.delta_of(plan.mechanism),
        mechanism: plan.mechanism,
        distance_bits: plan.distance_bits,
        summaries: Content::summaries(study, &statistics),
        statistics,
        withheld: vec![],
        overlaps: overlaps.map(|it| it.for_release()).unwrap_or_default(),
    };
    Ok(json!(content.under_rules(study)))
}
