//! What every part of one site's session needs.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use weft_stats::charter::Charter;
use weft_stats::key::Digest;
use weft_stats::linkage::patients_token;
use weft_stats::study::rows;
use weft_stats::syntax::to_base64;

use super::holdings::Holdings;
use super::terms::Terms;
use crate::error::Result;
use crate::home::{Debit, EpochSecret};
use crate::jobs::admission::Admission;
use crate::session::Context;

pub struct Session<'a> {
    pub context: &'a Context<'a>,
    /// With just the sites that take part.
    pub charter: Charter,
    /// The same, with each group as one site.
    pub pooled: Charter,
    pub holdings: Holdings<'a>,
    /// To its snapshot and the secret of its noise, under an auditable charter.
    pub commitment: Option<Digest>,
    pub secret: EpochSecret,
    /// How many columns the site's ids were read from.
    pub id_columns: u8,
}

impl Session<'_> {
    /// This site's.
    pub fn name(&self) -> &str {
        &self.context.home.identity.name
    }

    /// The values of a patient whom this site doesn't have.
    pub fn absent(&self) -> Vec<f64> {
        let holder = self.charter.holder_of(self.name());
        rows::absent(holder, &self.pooled)
    }

    /// By site.
    pub fn epochs(&self) -> BTreeMap<String, String> {
        self.by_site(|epoch| to_base64(epoch))
    }

    /// By site, the part of its epoch that a link is for.
    pub fn patients_tokens(&self) -> BTreeMap<String, String> {
        self.by_site(|epoch| to_base64(patients_token(epoch)))
    }

    fn by_site(&self, of_epoch: impl Fn(&Digest) -> String) -> BTreeMap<String, String> {
        let names = self.charter.site_names().into_iter().map(String::from);
        names
            .zip(self.context.epochs.iter().map(of_epoch))
            .collect()
    }

    /// Of a site that holds nothing yet.
    pub fn terms(&self) -> Terms {
        Terms {
            commitment: self.commitment,
            id_columns: self.id_columns,
            ..Terms::default()
        }
    }

    pub fn admission(&self, debits: Vec<Debit>) -> Admission<'_> {
        Admission {
            context: self.context,
            charter: &self.charter,
            debits,
            counts_at_once: self.charter.auditable,
        }
    }

    /// Logs that a stored release or link was given again.
    pub fn record_replay(&self, id: &Value) -> Result<()> {
        let analyst = self.context.analyst.map(|analyst| &analyst.name);
        let details = json!({"id": id, "session": self.context.session, "analyst": analyst});
        self.context.ask(|home| home.record_free("replay", details))
    }
}
