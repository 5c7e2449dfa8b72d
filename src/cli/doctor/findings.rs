//! What the doctor finds, as text and as JSON.

use serde::Serialize;
use weft_stats::charter::Charter;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Ok,
    /// Studies can run.
    Warning,
    Problem,
}

/// What one check shows.
#[derive(Serialize)]
pub struct Verdict {
    status: Status,
    message: String,
    mend: Option<String>,
}

impl Verdict {
    pub fn ok(message: impl Into<String>) -> Verdict {
        Verdict {
            status: Status::Ok,
            message: message.into(),
            mend: None,
        }
    }

    pub fn warning(message: impl Into<String>, mend: impl Into<String>) -> Verdict {
        Verdict {
            status: Status::Warning,
            message: message.into(),
            mend: Some(mend.into()),
        }
    }

    pub fn problem(message: impl Into<String>, mend: impl Into<String>) -> Verdict {
        Verdict {
            status: Status::Problem,
            ..Verdict::warning(message, mend)
        }
    }

    /// A site with no columns may be there only for trainings or the kernel, which need none.
    pub fn no_snapshot(charter: &Charter, site: &str, mend: &str) -> Verdict {
        const MESSAGE: &str = "there is none that fits the charter, so no study can run";
        if charter.columns_of(site).is_empty() {
            Verdict::warning(MESSAGE, mend)
        } else {
            Verdict::problem(MESSAGE, mend)
        }
    }

    /// `site` is the one that a connection leads to. None stands for this machine.
    pub fn of(self, site: Option<&str>, check: &'static str) -> Finding {
        Finding {
            site: site.map(String::from),
            check,
            verdict: self,
        }
    }
}

#[derive(Serialize)]
pub struct Finding {
    site: Option<String>,
    check: &'static str,
    #[serde(flatten)]
    verdict: Verdict,
}

impl Finding {
    fn text(&self) -> String {
        const INDENT: &str = "\n         ";
        let Verdict {
            status,
            message,
            mend,
        } = &self.verdict;
        let status = match status {
            Status::Ok => "ok",
            Status::Warning => "warning",
            Status::Problem => "PROBLEM",
        };
        let site = self.site.as_ref().map(|site| format!("{site}, "));
        let mend = mend.as_ref().map(|mend| format!("{INDENT}-> {mend}"));
        // A site wrote some messages, and no line of one may pass for a finding.
        format!(
            "{status:8} {}{}: {}{}\n",
            site.unwrap_or_default(),
            self.check,
            message.replace('\n', INDENT),
            mend.unwrap_or_default()
        )
    }
}

#[derive(Serialize)]
pub struct Diagnosis {
    /// It may have warnings.
    pub healthy: bool,
    findings: Vec<Finding>,
}

impl Diagnosis {
    pub fn new(findings: Vec<Finding>) -> Diagnosis {
        Diagnosis {
            healthy: findings
                .iter()
                .all(|it| it.verdict.status != Status::Problem),
            findings,
        }
    }

    pub fn text(&self) -> String {
        let findings: String = self.findings.iter().map(Finding::text).collect();
        let summary = if self.healthy {
            "No problem was found."
        } else {
            "Mend each problem, and run this again."
        };
        format!("{findings}\n{summary} Nothing was spent.\n")
    }
}
