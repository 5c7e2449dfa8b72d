//! A job that is only a name and perhaps some sites, such as `{"link": true, "sites": ["clinic", "insurer"]}`.

use serde_json::{Value, json};

#[derive(Clone, Copy)]
pub struct FlagJob(pub(super) &'static str);

impl FlagJob {
    /// None stands for all sites.
    pub fn among(self, sites: Option<&[String]>) -> Value {
        match sites {
            Some(sites) => json!({self.0: true, "sites": sites}),
            None => json!({self.0: true}),
        }
    }

    pub(super) fn is(self, job: &Value) -> bool {
        let is_known = |field: &String| field == self.0 || field == "sites";
        job[self.0] == true && job.as_object().is_some_and(|it| it.keys().all(is_known))
    }
}
