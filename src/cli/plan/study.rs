//! The plan of a study.

use serde::Serialize;
use serde_json::Value;
use weft_stats::charter::Charter;
use weft_stats::estimates::forecast::{Margin, WantedError};
use weft_stats::estimates::spread::Spread;
use weft_stats::query::{Kind, Part};
use weft_stats::rehearsal::{MODEL_DRAWS, Outlook};
use weft_stats::study::{Mechanism, Plan, ResolvedStudy, Study};
use weft_stats::syntax::to_base64;

use super::allowance::Allowance;
use super::cost::{Cost, SLOW_RELAY};
use super::patients::Patients;
use crate::error::Result;
use crate::jobs::study::traffic;
use crate::render::text::{self, aligned, number};

/// The standard deviation of the noise in one of a statistic's parts.
#[derive(Serialize)]
pub struct PartNoise {
    kind: Kind,
    sd: f64,
}

#[derive(Serialize)]
pub struct StudyForecast {
    /// Its digest.
    charter: String,
    /// In canonical form, as its release will have it.
    study: Study,
    epsilon: f64,
    delta: f64,
    link_epsilon: f64,
    link_delta: f64,
    total_epsilon: f64,
    #[serde(flatten)]
    allowance: Allowance,
    mechanism: Mechanism,
    patients: usize,
    margins: Vec<Margin>,
    /// Only with a regression in steps: how its patients were made up, if they were.
    #[serde(skip_serializing_if = "Option::is_none")]
    assumed: Option<Vec<String>>,
    /// For each statistic, in the order of the release's parts.
    noise: Vec<Vec<PartNoise>>,
    and_gates: u64,
    #[serde(flatten)]
    cost: Cost,
    once_linked: Cost,
    #[serde(skip)]
    subset: String,
}

impl StudyForecast {
    pub fn new(
        job: &Value,
        charter: &Charter,
        max_bytes: usize,
        patients: &Patients,
        wanted: Option<&WantedError>,
    ) -> Result<StudyForecast> {
        let mut resolved = ResolvedStudy::new(job, charter)?;
        let charter = &*resolved.narrow(charter)?;
        resolved.check_allowed(charter)?;
        let data = patients.read(&resolved, &charter.pooled())?;
        let outlook = Outlook::new(&resolved, charter, data, wanted)?;
        resolved.epsilon = outlook.epsilon;
        let plan = Plan::new(&resolved, charter)?;
        let cost = plan.cost(&resolved);
        let link_cost = plan.linkage.as_ref().map(|_| resolved.privacy.link_cost());
        let of_link = link_cost.clone().unwrap_or_default();
        Ok(StudyForecast {
            charter: to_base64(&charter.digest()),
            study: resolved.canonical(),
            epsilon: resolved.epsilon.to_f64(),
            delta: cost.shown_delta().to_f64(),
            link_epsilon: of_link.epsilon.to_f64(),
            link_delta: of_link.delta.to_f64(),
            total_epsilon: resolved.privacy.total_epsilon.to_f64(),
            allowance: Allowance::new(&resolved.privacy, cost, link_cost.as_ref()),
            mechanism: plan.mechanism,
            patients: outlook.patients,
            margins: outlook.margins,
            assumed: outlook.assumed,
            noise: noise_of_parts(&plan, &resolved),
            and_gates: plan.and_gates(),
            cost: Cost::new(&traffic::of_new_study(&plan, true), charter, max_bytes),
            once_linked: Cost::new(&traffic::of_new_study(&plan, false), charter, max_bytes),
            subset: text::subset(&resolved),
        })
    }

    pub fn text(&self) -> String {
        let StudyForecast {
            epsilon,
            delta,
            link_epsilon,
            link_delta,
            total_epsilon,
            mechanism,
            patients,
            subset,
            ..
        } = self;
        let [delta, link_delta] = [delta, link_delta].map(|it| text::delta(*it));
        let rows: Vec<_> = self.margins.iter().map(margin_row).collect();
        let linking = match *link_epsilon > 0.0 {
            true => {
                format!("linking new snapshots costs epsilon {link_epsilon} and delta {link_delta}")
            }
            false => "it needs no linkage".into(),
        };
        let once_linked = |cost: String| match *link_epsilon > 0.0 {
            true => format!("; once linked, {cost}"),
            false => String::new(),
        };
        format!(
            "{subset}budget   epsilon {epsilon} of a lifetime {total_epsilon}, delta {delta}; {linking}\n\
             totals   {}\n\
             traffic  {}{}\n\
             time     {} {SLOW_RELAY}{}\n\
             noise    {mechanism:?}\n\
             95% margins for {patients} patients spread evenly over the bounds and levels; skewed data gives wider ones\n{}{}{}",
            self.allowance.text(),
            self.cost.text(),
            once_linked(self.once_linked.text()),
            self.cost.time(),
            once_linked(self.once_linked.time()),
            aligned(&rows, 3),
            String::from_iter(self.margins.iter().filter_map(reason_line)),
            self.assumed
                .as_deref()
                .map(about_models)
                .unwrap_or_default()
        )
    }
}

fn noise_of_parts(plan: &Plan, study: &ResolvedStudy) -> Vec<Vec<PartNoise>> {
    let of_part = |part: &Part| PartNoise {
        kind: part.kind,
        sd: Spread::new(plan.mechanism, &part.noise).variance().sqrt(),
    };
    // Only their noise matters.
    let opened = vec![0; plan.opened_before(plan.passes.len())];
    let of_statistic = |at| plan.parts(at, &opened).iter().map(of_part).collect();
    (0..study.statistics.len()).map(of_statistic).collect()
}

fn margin_row(margin: &Margin) -> Vec<String> {
    let size = if margin.margin.is_none() {
        "not estimable".into()
    } else {
        format!("± {}", number(margin.margin))
    };
    vec![
        format!("statistics[{}]", margin.statistic),
        margin.term.to_string(),
        margin.of.join(", "),
        size,
    ]
}

fn reason_line(margin: &Margin) -> Option<String> {
    let remark = margin.remark.as_ref()?;
    let mut name = margin_row(margin);
    name.pop();
    let advice = remark.advice.as_ref().map(|advice| format!("; {advice}"));
    let name = name.join(" ");
    Some(format!(
        "{} is not estimable: {remark}{}\n",
        name.trim_end(),
        advice.unwrap_or_default()
    ))
}

fn about_models(assumed: &[String]) -> String {
    let patients = if assumed.is_empty() {
        "the data"
    } else {
        "these made-up patients"
    };
    let lines = String::from_iter(assumed.iter().map(|line| format!("  {line}\n")));
    format!(
        "a model's `coef` margins are instead from {MODEL_DRAWS} fits to {patients}, \
         and there is none unless 9 in 10 gave it\n\
         {lines}`weft rehearse` shows how often each row is given, and how often it would show an effect\n"
    )
}
