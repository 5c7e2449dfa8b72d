//! A study's session: admit it against the budget, link, sum, add noise, open, and sign.
//!
//! A release's identity fixes everything that goes into its sums, and each party's noise bits are a keyed function
//! of that identity. So a retry gives the same release, and the same noise never meets other values.

use serde::{Deserialize, Serialize};
use serde_json::json;
use weft_protocols::io::{Blobs, Io, Step};
use weft_protocols::pair::Pair;
use weft_protocols::random::hash;
use weft_protocols::sets::store_ids;
use weft_protocols::{Site, codec, party_of, sums};

use super::release::FORMAT;
use super::rows::RowMaker;
use super::{Content, Part, Plan, Release, Study};
use crate::admission::Admission;
use crate::charter::Charter;
use crate::decimal::Decimal;
use crate::error::{Result, error, require};
use crate::home::{Debit, SnapshotInfo};
use crate::identity::{Digest, SIGNATURE_BYTES};
use crate::linkage::Dummies;
use crate::session::{Context, Job, PROTOCOL_VERSION, Start, Started};
use crate::syntax::{self, canonical, to_base64};

const COLUMNS: &str = "study/columns";
const SLOTS: &str = "study/slots";
const PATIENTS: &str = "study/patients";
const SLOTS_AT_ONCE: usize = 4096;
/// The digest of the link that a site holds, or zeros; whether it holds the release; and its number of id columns.
pub(super) const TERMS_BYTES: usize = size_of::<Digest>() + 2;

#[derive(Serialize, Deserialize)]
pub struct StudyJob {
    /// Both in canonical form. The session keeps them whatever the site adopts later.
    charter: String,
    study: String,
    plan: Plan,
    digest: Digest,
    id_columns: u8,
}

impl Job for StudyJob {
    const COMMAND: &str = "step";
    const MAX_JOB_BYTES: usize = 2 << 20;
    /// The largest inbox, and room for a writer that indents it.
    const MAX_REQUEST_BYTES: usize = 80 << 20;
    const PUBLIC_ERRORS: bool = true;

    fn start(Start { home, charter, job, input, blobs, random }: Start) -> Result<Started<Self>> {
        require!(input.is_none(), BadRequest, "`step` takes no `input`; a site's data comes from `weft load`");
        let (study, name) = (Study::new(job, charter)?, &home.identity.name);
        home.check_approved(charter, &study)?;
        let plan = Plan::new(&study, charter)?;
        let (SnapshotInfo { epoch, id_columns, .. }, snapshot) = home.snapshot(charter)?;
        // All is padded to the capacity, since the file's size decides when the session is dropped.
        let capacity = charter.sites[name].capacity;
        store_ids(blobs, random, &snapshot.ids, capacity)?;
        blobs.write(PATIENTS, 0, &(snapshot.ids.len() as u32).to_le_bytes())?;
        blobs.write(SLOTS, 0, &vec![0; 4 * capacity])?;
        for (at, mut column) in snapshot.parts().skip(1).enumerate() {
            column.resize(8 * capacity, 0);
            blobs.write(COLUMNS, at * column.len(), &column)?;
        }
        let (charter, study) = (canonical(charter), canonical(&study));
        let digest = hash(
            "weft study",
            &[&PROTOCOL_VERSION.to_le_bytes(), charter.as_bytes(), study.as_bytes(), &codec::encode(&plan)?],
        );
        Ok(Started { job: StudyJob { charter, study, plan, digest, id_columns }, digest, epoch })
    }

    fn run(&self, io: &mut Io, context: &Context) -> weft_protocols::Result<String> {
        let charter = Charter::parse(&self.charter)?;
        let id = hash("weft release identity", &[&self.digest, context.epochs.as_flattened()]);
        let session =
            Session { job: self, plan: &self.plan, link_id: link_id(&charter, context.epochs), id, charter, context };
        session.run(io)
    }
}

/// All that the linked histogram and its noise depend on. A new column or budget doesn't change it.
fn link_id(charter: &Charter, epochs: &[Digest]) -> Digest {
    let guarantee = charter.link_guarantee();
    let terms = json!([
        charter.site_names(),
        charter.sites,
        charter.ids,
        guarantee.epsilon.to_string(),
        guarantee.delta.to_string()
    ]);
    hash("weft link identity", &[&PROTOCOL_VERSION.to_le_bytes(), canonical(&terms).as_bytes(), epochs.as_flattened()])
}

struct Session<'a> {
    job: &'a StudyJob,
    plan: &'a Plan,
    context: &'a Context<'a>,
    charter: Charter,
    id: Digest,
    link_id: Digest,
}

impl Session<'_> {
    fn run(&self, io: &mut Io) -> weft_protocols::Result<String> {
        let (me, home) = (io.me(), self.context.home);
        let traffic =
            io.step(|_| Ok([true, false].map(|with_linkage| self.plan.traffic(with_linkage).moved_by(me))))?;
        io.expect(traffic[0]);
        let admission = self.admission()?;
        let offers =
            admission.offers(io, || home.check_approved(&self.charter, &self.study()?), |step| self.terms(step))?;
        let terms: Vec<&[u8]> = offers.terms().collect();
        let holds: Vec<bool> = terms.iter().map(|terms| terms[32] == 1).collect();
        if let Some(holder) = holds.iter().position(|&holds| holds) {
            return self.replay(io, &holds, holder);
        }
        admission.pay(io, &offers, || {
            let same_ids = terms.iter().all(|other| other[33] == terms[me][33]);
            require!(
                same_ids,
                NoData,
                "the sites loaded their ids from different numbers of columns, so none could match"
            );
            home.check_approved(&self.charter, &self.study()?)
        })?;
        if terms[me][..32] != [0; 32] && terms.iter().all(|other| other[..32] == terms[me][..32]) {
            io.expect(traffic[1]);
        } else {
            let dummies = || Ok(Dummies::new(&self.charter).draw(&home.identity, &self.link_id)?);
            self.plan.linkage.run(io, dummies, |step, linked| {
                home.keep_link(&self.link_id, &self.context.epochs[me], &linked)?;
                store_slots(step.blobs, &linked.slots)
            })?;
        }
        io.step(|step| self.lay_out_rows(step.blobs))?;
        let pair = party_of(me).map(|party| Pair::connect(io, party, &self.plan.choosers())).transpose()?;
        match &pair {
            Some(pair) => {
                self.plan.sums.run(io, pair)?;
                io.step(|step| self.hand_over_sums(step.blobs))?;
            }
            None => self.plan.sums.deal(io)?,
        }
        io.stage("noise");
        self.plan.program.run(io, pair.as_ref(), &home.identity.derive("weft release noise", &self.id))?;
        self.sign(io)
    }

    fn study(&self) -> Result<Study> {
        syntax::typed(&syntax::parse(&self.job.study)?)
    }

    fn admission(&self) -> Result<Admission<'_>> {
        let link = Debit::for_linkage(self.link_id, self.charter.privacy()?);
        let debits = vec![link, Debit::new(self.id, self.plan.cost(&self.study()?, &self.charter)?, &self.job.study)];
        Ok(Admission { context: self.context, command: StudyJob::COMMAND, charter: &self.charter, debits })
    }

    fn terms(&self, step: &mut Step) -> weft_protocols::Result<Vec<u8>> {
        let (home, mut digest) = (self.context.home, Digest::default());
        if let Some(link) = home.link(&self.link_id)? {
            store_slots(step.blobs, &link.slots)?;
            digest = link.digest;
        }
        Ok([&digest[..], &[home.release(&self.id)?.is_some().into(), self.job.id_columns]].concat())
    }

    /// The first site that holds the release sends it to those that don't.
    fn replay(&self, io: &mut Io, holds: &[bool], holder: Site) -> weft_protocols::Result<String> {
        let (me, Context { home, session, .. }) = (io.me(), self.context);
        let from = if holds[me] { vec![] } else { vec![holder] };
        io.expect(0);
        io.gather_sized(&from, |step, received| {
            for json in received {
                let release = syntax::parse_json(&String::from_utf8_lossy(&json)).unwrap_or_default();
                home.keep_release(&self.id, &self.charter, &release, session)?;
            }
            let stored = home.release(&self.id)?.ok_or_else(|| error!(CorruptState, "a stored release is gone"))?;
            let json = stored.release.to_string();
            let mut lacking = (0..holds.len()).filter(|&site| me == holder && !holds[site]);
            lacking.try_for_each(|site| step.send_sized(site, json.as_bytes()))?;
            home.record_free("replay", json!({"id": to_base64(&self.id), "session": session}))?;
            Ok(json)
        })
    }

    /// Puts each patient's row in their slot, and the row of an absent patient in every other.
    fn lay_out_rows(&self, blobs: &mut dyn Blobs) -> weft_protocols::Result<()> {
        let name = &self.context.home.identity.name;
        let (patients, capacity) = (
            u32::from_le_bytes(codec::array(&blobs.read(PATIENTS, 0..4)?)?) as usize,
            self.charter.sites[name].capacity,
        );
        let columns = blobs.read(COLUMNS, 0..8 * capacity * self.charter.columns_of(name).len())?;
        let value =
            |column: usize, patient: usize| f64::from_le_bytes(columns.as_chunks().0[column * capacity + patient]);
        let mut patient_in = vec![None; self.plan.linkage.slots()];
        for (patient, slot) in blobs.read(SLOTS, 0..4 * patients)?.as_chunks().0.iter().enumerate() {
            patient_in[u32::from_le_bytes(*slot) as usize] = Some(patient as u32);
        }
        let (maker, mut written) = (RowMaker::new(&self.study()?, &self.charter, name), 0);
        for slots in patient_in.chunks(SLOTS_AT_ONCE) {
            let mut rows = Vec::new();
            for patient in slots {
                maker.push(patient.map(|patient| move |column| value(column, patient as usize)), &mut rows);
            }
            blobs.write(sums::ROWS, written, rows.as_flattened())?;
            written += 4 * rows.len();
        }
        Ok(())
    }

    fn hand_over_sums(&self, blobs: &mut dyn Blobs) -> weft_protocols::Result<()> {
        let mut totals = self.plan.sums.totals(blobs)?.into_iter();
        self.plan.groups.iter().try_for_each(|group| {
            let shares: Vec<u64> = totals.by_ref().take(group.length).collect();
            blobs.write(&group.sums.blob(), 0, &self.plan.program.ring(group.sums).encode(&shares))
        })
    }

    fn content(&self, step: &mut Step, me: Site) -> Result<serde_json::Value> {
        let (study, program) = (self.study()?, &self.plan.program);
        let mut statistics: Vec<Vec<Part>> = study.statistics.iter().map(|_| vec![]).collect();
        for (index, group) in self.plan.groups.iter().enumerate() {
            let opened = program.output(step.blobs, me, index)?.unwrap_or_default();
            let values = program
                .ring(program.outputs()[index].0)
                .signed_values(&opened)
                .map(|value| Decimal::from_exact(value.into()));
            let noise = Decimal::from_exact(group.noise.parameter().clone());
            statistics[group.statistic].push(Part { kind: group.kind, noise, values: values.collect() });
        }
        let epochs = self.charter.site_names().into_iter().zip(self.context.epochs);
        Ok(json!(Content {
            format: FORMAT,
            id: to_base64(&self.id),
            charter: to_base64(&self.charter.digest()),
            epochs: epochs.map(|(name, epoch)| (name.into(), to_base64(epoch))).collect(),
            epsilon: study.epsilon(),
            delta: self.charter.privacy()?.delta.clone(),
            mechanism: self.plan.mechanism,
            distance_bits: self.plan.distance_bits,
            study,
            statistics,
        }))
    }

    fn sign(&self, io: &mut Io) -> weft_protocols::Result<String> {
        io.stage("sign");
        let (me, home) = (io.me(), self.context.home);
        let own: Vec<u8> = io.step(|step| {
            let signature = home.identity.sign(&Release::digest(&self.content(step, me)?));
            step.broadcast(&signature).map(|()| signature.to_vec())
        })?;
        io.receive_all(SIGNATURE_BYTES, |step, mut signatures| {
            signatures.insert(me, own);
            let signatures = self
                .charter
                .site_names()
                .into_iter()
                .zip(signatures)
                .map(|(name, signature)| (name.into(), to_base64(&signature)));
            let release = json!(Release { content: self.content(step, me)?, signatures: signatures.collect() });
            home.keep_release(&self.id, &self.charter, &release, self.context.session)?;
            Ok(release.to_string())
        })
    }
}

fn store_slots(blobs: &mut dyn Blobs, slots: &[u32]) -> weft_protocols::Result<()> {
    blobs.write(SLOTS, 0, &slots.iter().flat_map(|slot| slot.to_le_bytes()).collect::<Vec<_>>())
}
