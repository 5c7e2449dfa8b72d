//! The checks of the way to each site, and of what is at its end.

use weft_stats::charter::Charter;
use weft_stats::key::PublicKey;
use weft_stats::syntax::to_base64;

use super::findings::{Finding, Verdict};
use crate::error::{Code, Result, require};
use crate::relay::{Cause, Failure, Runs, Signer, Transport, check_each};
use crate::session::{PROTOCOL_VERSION, Readiness};

pub fn examine_connections(charter: &Charter, sites: &mut [Transport]) -> Result<Vec<Finding>> {
    let mut given = Vec::from_iter(sites.iter().map(|site| site.name.clone()));
    given.sort();
    require!(
        !given.is_empty()
            && given.is_sorted_by(|earlier, later| earlier < later)
            && given.iter().all(|name| charter.sites.contains_key(name)),
        BadRequest,
        "give some or all of {:?}, each once; these were given: {given:?}",
        charter.sites.keys()
    );
    let mut findings = vec![runs().of(None, "runs")];
    findings.extend(analyst(charter, sites).map(|it| it.of(None, "analyst")));
    let mut replies = check_each(sites)?;
    for name in charter.sites.keys() {
        let verdicts = match replies.remove(name) {
            Some(Ok(readiness)) => answered(charter, name, &readiness),
            Some(Err(failure)) => vec![("connection", failed(failure))],
            None => vec![("connection", not_given())],
        };
        findings.extend(
            verdicts
                .into_iter()
                .map(|(check, it)| it.of(Some(name), check)),
        );
    }
    Ok(findings)
}

fn runs() -> Verdict {
    match Runs::try_folder() {
        Ok(folder) => Verdict::ok(format!("their positions are kept in {}", folder.display())),
        Err(cause) => Verdict::warning(
            format!("one that breaks off must start anew: {cause}"),
            "Set WEFT_RUNS to a folder that you can write.",
        ),
    }
}

/// None under a charter without analysts.
fn analyst(charter: &Charter, sites: &[Transport]) -> Option<Verdict> {
    Some(match Signer::for_sites(charter, sites).transpose()? {
        Ok(signer) => {
            let name = charter.analyst_with(&signer.key()).unwrap_or_default();
            Verdict::ok(format!("you sign as {name}"))
        }
        Err(error) => Verdict::problem(
            error.message,
            "Name the home whose key the charter pins, or have the custodians pin yours.",
        ),
    })
}

fn not_given() -> Verdict {
    Verdict::warning(
        "none was given",
        "Give one, unless your studies leave this site out.",
    )
}

fn failed(failure: Failure) -> Verdict {
    let mend = match failure.cause {
        Cause::Prompt => {
            "Make its login ask for nothing, as with an ssh key in an agent and a known host key."
        }
        Cause::Overdue => {
            "Check that the site is up, and that its command runs `weft step --stream`."
        }
        Cause::Known(Code::Unreachable) => {
            "Check the address, the login and the command. Run by hand, it should answer the line {} with an error in JSON."
        }
        Cause::Known(Code::BadRequest) => {
            "Check the home that its command names. If that is right, its weft is too old for a check; have it upgraded."
        }
        _ => "Ask its custodian to run `weft doctor`.",
    };
    Verdict::problem(failure.message, mend)
}

fn answered(charter: &Charter, name: &str, site: &Readiness) -> Vec<(&'static str, Verdict)> {
    if site.site != name {
        let message = format!("it leads to the site {:?}", site.site);
        return vec![(
            "connection",
            Verdict::problem(message, "Give each site under its own name."),
        )];
    }
    let mut verdicts = vec![
        ("connection", Verdict::ok("it answers")),
        ("version", version(site)),
        ("key", key(site, &charter.sites[name].key)),
    ];
    if site.charter == Some(to_base64(&charter.digest())) {
        verdicts.push(("charter", Verdict::ok("the same")));
        verdicts.push(("snapshot", snapshot(charter, site)));
    } else {
        verdicts.push(("charter", other_charter(site)));
    }
    verdicts
}

fn version(site: &Readiness) -> Verdict {
    const OWN: &str = env!("CARGO_PKG_VERSION");
    const MEND: &str = "Run one version of weft here and at every site.";
    let message = format!(
        "it has {} with protocol {}, and this is {OWN} with protocol {PROTOCOL_VERSION}",
        site.version, site.protocol_version
    );
    if site.protocol_version != PROTOCOL_VERSION {
        Verdict::problem(message, MEND)
    } else if site.version != OWN {
        Verdict::warning(message, MEND)
    } else {
        Verdict::ok(OWN)
    }
}

fn key(site: &Readiness, pinned: &PublicKey) -> Verdict {
    let announced = &site.key;
    if site.former_keys.contains(pinned) {
        return Verdict::ok(format!("rotated from the pinned one to {announced}"));
    }
    if announced == pinned {
        return Verdict::ok("the pinned one");
    }
    Verdict::problem(
        format!("it has {announced}, and the charter pins {pinned}"),
        "Check that its command names the right home. A new key needs a new charter at every site.",
    )
}

fn other_charter(site: &Readiness) -> Verdict {
    match site.charter {
        Some(_) => Verdict::problem(
            "it has adopted a different one",
            "Get its charter, which `weft status --charter` prints there, or have its custodian adopt yours.",
        ),
        None => Verdict::problem(
            "it has adopted none",
            "Ask its custodian to run `weft adopt`.",
        ),
    }
}

fn snapshot(charter: &Charter, site: &Readiness) -> Verdict {
    match site.epoch {
        Some(_) => Verdict::ok("it fits the charter"),
        None => Verdict::no_snapshot(charter, &site.site, "Ask its custodian to run `weft load`."),
    }
}
