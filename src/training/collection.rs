//! The server's side of a round. Uploads are added up as they are checked, so its memory doesn't grow with the clients.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};
use weft_aggregation::encoding::Mean;
use weft_aggregation::proof::{matches, upload_bytes};
use weft_aggregation::share::Share;
use weft_aggregation::sum::Sum;
use weft_protocols::EVALUATOR;
use weft_stats::charter::Charter;
use weft_stats::key::Digest;
use weft_stats::syntax::{from_base64, to_base64};

use super::document::Shapes;
use super::floats::to_bytes;
use super::header::Header;
use super::receipt::{Answer, Receipt, Record};
use super::round::{Request, Round};
use super::setting::Setting;
use crate::error::{Error, Result, require, unusable};

/// Each is in memory while it is checked.
const MAX_CHECKED_AT_ONCE: usize = 8;

pub struct Collection<'a> {
    charter: &'a Charter,
    round: &'a Round,
    setting: &'a Setting,
    checked: BTreeMap<String, Checked>,
    /// Of the server's shares of those.
    sum: Sum,
    /// With the cause.
    rejected: BTreeMap<String, String>,
    /// The cause for each upload that names no client.
    unreadable: Vec<String>,
}

struct Checked {
    file: PathBuf,
    digest: Digest,
    /// Its entry in the request.
    for_the_pair: String,
}

#[derive(Serialize)]
pub struct Collected {
    accepted: Vec<String>,
    rejected: BTreeMap<String, String>,
    unreadable: Vec<String>,
    receipt: Receipt,
    /// Under `adaptive_clip`, the next round's.
    next_clip: Option<f64>,
    arrays: Shapes,
    /// Floats of 4 little-endian bytes, in base64url.
    mean: String,
}

impl<'a> Collection<'a> {
    /// Of a client's good uploads the first counts.
    pub fn new(
        charter: &'a Charter,
        round: &'a Round,
        setting: &'a Setting,
        files: &[PathBuf],
    ) -> Result<Collection<'a>> {
        let mut collection = Collection {
            charter,
            round,
            setting,
            checked: BTreeMap::new(),
            sum: Sum::new(round.plan.ball),
            rejected: BTreeMap::new(),
            unreadable: Vec::new(),
        };
        for files in files.chunks(rayon::current_num_threads().min(MAX_CHECKED_AT_ONCE)) {
            let check = |file: &PathBuf| {
                let upload = collection.read(file)?;
                let sender = Header::sender(&upload, charter);
                let outcome = sender.map(|client| (client, collection.check(file, &upload)));
                Ok((outcome, upload))
            };
            let mut counted = Vec::new();
            for (outcome, upload) in files.par_iter().map(check).collect::<Result<Vec<_>>>()? {
                if collection.enter(outcome) {
                    counted.push(upload);
                }
            }
            let header_bytes = Header::bytes(&round.plan.ball);
            let shares = counted
                .iter()
                .map(|upload| Share::Masked(&upload[header_bytes..]));
            collection.sum.add(&Vec::from_iter(shares));
        }
        collection.check_enough()?;
        Ok(collection)
    }

    /// Of a file that is too long, one byte too many.
    fn read(&self, path: &Path) -> Result<Vec<u8>> {
        let ball = &self.round.plan.ball;
        let most = Header::bytes(ball) + upload_bytes(ball) + 1;
        let mut upload = Vec::with_capacity(most);
        std::fs::File::open(path)
            .and_then(|file| file.take(most as u64).read_to_end(&mut upload))
            .map_err(unusable(path))?;
        Ok(upload)
    }

    /// The header, and the server's share.
    fn open<'u>(&self, upload: &'u [u8]) -> Result<(Header, &'u [u8])> {
        let (header, masked) = Header::read(upload, self.round)?;
        require!(
            matches(&self.round.plan.ball, masked, &header.digests),
            BadEnvelope,
            "its vector is not the one that was signed"
        );
        Ok((header, masked))
    }

    fn check(&self, file: &Path, upload: &[u8]) -> Result<Checked> {
        let ball = &self.round.plan.ball;
        let (header, masked) = self.open(upload)?;
        let mut for_the_pair = upload[..Header::bytes(ball)].to_vec();
        let verdict = header.verdict(ball, Share::Masked(masked));
        verdict.encode(ball.field, &mut for_the_pair);
        Ok(Checked {
            file: file.into(),
            digest: header.digest(),
            for_the_pair: to_base64(&for_the_pair),
        })
    }

    /// Whether it counts.
    fn enter(&mut self, outcome: Result<(&str, Result<Checked>)>) -> bool {
        match outcome {
            Err(cause) => self.unreadable.push(cause.message),
            Ok((client, _)) if self.checked.contains_key(client) => {}
            Ok((client, Ok(checked))) => {
                self.rejected.remove(client);
                self.checked.insert(client.into(), checked);
                return true;
            }
            Ok((client, Err(Error { message, .. }))) => {
                self.rejected.insert(client.into(), message);
            }
        }
        false
    }

    fn check_enough(&self) -> Result<()> {
        let named = self
            .rejected
            .iter()
            .map(|(client, cause)| format!("{client}: {cause}"));
        let unnamed = self.unreadable.iter().cloned();
        self.round
            .check_enough(self.checked.len(), named.chain(unnamed))
    }

    pub fn request(&self) -> Result<Request> {
        Ok(Request {
            training: json!(self.round.plan.training),
            round: self.round.number,
            model: self.round.model.clone(),
            setting: self.round.setting,
            sites: self.charter.of_pair()?.sites.keys().cloned().collect(),
            uploads: self
                .checked
                .values()
                .map(|it| it.for_the_pair.clone())
                .collect(),
        })
    }

    /// What goes to `site` beside the request.
    pub fn input_for(&self, site: &str) -> Result<Value> {
        let plan = &self.round.plan;
        if plan.training.rule().is_none() || self.charter.site(site).ok() != Some(EVALUATOR) {
            return Ok(Value::Null);
        }
        let shares = self
            .checked
            .values()
            .map(|checked| self.read_again(checked));
        Ok(to_base64(&shares.collect::<Result<Vec<_>>>()?.concat()).into())
    }

    /// The server's share.
    fn read_again(&self, Checked { file, digest, .. }: &Checked) -> Result<Vec<u8>> {
        let upload = self.read(file)?;
        let (header, masked) = self
            .open(&upload)
            .map_err(|cause| cause.at(file.display()))?;
        require!(
            header.digest() == *digest,
            BadRequest,
            "{} changed during the round",
            file.display()
        );
        Ok(masked.into())
    }

    /// From the answer of each of the pair, by its name.
    pub fn finish(mut self, answers: &BTreeMap<String, Answer>) -> Result<Collected> {
        for (client, cause) in answers.values().flat_map(|answer| &answer.rejected) {
            if let Some(checked) = self.checked.remove(client) {
                self.sum
                    .subtract(Share::Masked(&self.read_again(&checked)?));
                self.rejected.insert(client.clone(), cause.clone());
            }
        }
        self.check_enough()?;
        let receipt = self.receipt(answers)?;
        self.add_answers(answers)?;

        let plan = &self.round.plan;
        let training = &plan.training;
        let count = plan.count(self.checked.keys(), self.charter);
        let Mean { mut values, excess } =
            self.setting.encoding(plan).mean(self.sum.integers(), count);
        if let Some(threshold) = training.threshold.as_ref().map(|it| it.to_f64() as f32) {
            let small = values.iter_mut().filter(|value| value.abs() < threshold);
            small.for_each(|value| *value = 0.0);
        }
        Ok(Collected {
            accepted: self.checked.into_keys().collect(),
            rejected: self.rejected,
            unreadable: self.unreadable,
            receipt,
            next_clip: excess.and_then(|excess| self.setting.next_clip(training, excess)),
            arrays: training.arrays.clone(),
            mean: to_base64(&to_bytes(&values)),
        })
    }

    fn receipt(&self, answers: &BTreeMap<String, Answer>) -> Result<Receipt> {
        let accepted = self.checked.keys().cloned().collect();
        let list = Header::list(self.checked.values().map(|checked| checked.digest));
        let signature =
            |(site, answer): (&String, &Answer)| (site.clone(), answer.signature.clone());
        let receipt = Receipt {
            content: json!(Record::new(self.charter, self.round, accepted, &list)),
            signatures: answers.iter().map(signature).collect(),
        };
        receipt.verify(self.charter)?;
        Ok(receipt)
    }

    /// That leaves the noisy sum. Under a rule on shares, either answer is all of it.
    fn add_answers(&mut self, answers: &BTreeMap<String, Answer>) -> Result<()> {
        let plan = &self.round.plan;
        let mut parts = Vec::from_iter(answers);
        if plan.training.rule().is_some() {
            parts.dedup_by_key(|(_, answer)| &answer.sum);
            require!(
                parts.len() == 1,
                CorruptState,
                "the pair gave different sums"
            );
            self.sum = Sum::new(plan.ball);
        }
        for (site, answer) in parts {
            require!(
                from_base64(&answer.sum).is_some_and(|bytes| self.sum.add_encoded(&bytes)),
                CorruptState,
                "{site:?} answered with no sum of the training's length"
            );
        }
        Ok(())
    }
}
