//! The checks of a home. It is opened as it is, so one on a full disk or of an earlier format stays untouched.

use std::path::Path;

use weft_stats::charter::Charter;

use super::findings::{Finding, Verdict};
use crate::cli::anchor::check_anchored;
use crate::error::{Code, Error, Result};
use crate::home::{Checkup, Home, KEY_COMMAND, Standing, check_local};
use crate::render::text;
use crate::system::disk;
use crate::system::locality::Locality;

const RESTORE: &str = "Move the home aside, and bring back its last backup with `weft restore`.";
const FREE_THE_HOME: &str = "Run weft as the home's owner, on a writable disk with room, and end any command that holds the home.";
const BACK_UP: &str = "Run `weft backup FILE --recipient KEY`, and keep the file on another disk.";
const LOAD: &str = "Run `weft load`.";
/// Room for a few studies of middling sites.
const LEAST_FREE_BYTES: u64 = 1 << 30;
/// More than a time service ever corrects at once.
const CLOCK_SLACK_SECONDS: i64 = 300;

pub fn examine_home(folder: &Path) -> Vec<Finding> {
    let home = match open(folder) {
        Ok(home) => home,
        Err(verdict) => return vec![verdict.of(None, "home")],
    };
    let name = &home.identity.name;
    let mut checks = vec![
        (
            "home",
            Ok(Verdict::ok(format!(
                "{} belongs to {name}",
                folder.display()
            ))),
        ),
        ("seal", Ok(seal(&home))),
        ("disk", disk(&home)),
        (
            "database",
            Checkup(&home).database().map(|()| Verdict::ok("whole")),
        ),
        (
            "log",
            Checkup(&home)
                .log()
                .map(|()| Verdict::ok("whole and signed")),
        ),
        ("ledger", ledger(&home)),
        ("anchor", Ok(anchor(&home))),
        ("releases", releases(&home)),
        ("kept", kept(&home)),
    ];
    checks.extend(under_the_charter(&home));
    checks.extend([
        ("serving", serving(&home)),
        ("clock", clock(&home)),
        ("backup", backup(&home)),
    ]);
    checks
        .into_iter()
        .map(|(check, verdict)| verdict.unwrap_or_else(failed).of(None, check))
        .collect()
}

fn open(folder: &Path) -> std::result::Result<Home, Verdict> {
    let home = Home::open_unchanged(folder).map_err(|error| {
        let error = error.at(folder.display());
        match error.code {
            _ if error.message.contains(KEY_COMMAND) => Verdict::problem(
                error.message,
                "Mend that command, or name another that prints the home's key with `weft seal --set`.",
            ),
            Code::BadRequest => Verdict::problem(
                error.message,
                "Name the home with `--home`, or make one with `weft init`.",
            ),
            Code::NotAllowed => {
                Verdict::problem(error.message, "Let only its owner read the home.")
            }
            Code::CorruptState => Verdict::problem(
                error.message,
                format!("{RESTORE} But if a newer weft has used it, upgrade this one."),
            ),
            _ => failed(error),
        }
    })?;
    if Checkup(&home).has_current_format().map_err(failed)? {
        return Ok(home);
    }
    Err(Verdict::problem(
        "it has an earlier format, which can't be checked",
        "Run `weft status`, which migrates it. The earlier weft can't read it afterwards.",
    ))
}

/// For a check that has no better advice.
fn failed(error: Error) -> Verdict {
    let mend = if error.code == Code::Busy {
        FREE_THE_HOME
    } else {
        RESTORE
    };
    Verdict::problem(error.message, mend)
}

/// For a part that can be mended without a restore.
fn if_damaged(verdict: Result<Verdict>, mend: &str) -> Result<Verdict> {
    verdict.or_else(|error| match error.code {
        Code::CorruptState => Ok(Verdict::problem(error.message, mend)),
        _ => Err(error),
    })
}

fn seal(home: &Home) -> Verdict {
    Verdict::ok(match home.is_sealed() {
        true => "its command gives the key",
        false => "none, so only the disk protects its key and data",
    })
}

fn disk(home: &Home) -> Result<Verdict> {
    Checkup(home).writing()?;
    let localities = Checkup(home).localities();
    let free_bytes = disk::free_bytes(&home.folder);
    Ok(judge_localities(&localities).unwrap_or_else(|| judge_room(free_bytes)))
}

/// None if all are local.
fn judge_localities(localities: &[Locality]) -> Option<Verdict> {
    if let Err(refusal) = check_local(localities) {
        return Some(Verdict::problem(
            refusal.message,
            "End every weft command that uses it, and move its folder to a local disk.",
        ));
    }
    localities.iter().find_map(|locality| match locality {
        Locality::Unclear(kind) => Some(Verdict::warning(
            format!("the home is on {kind}, which may lead to another machine"),
            "Unless it is a disk that only this machine uses, move the home to one.",
        )),
        Locality::Local | Locality::Network(_) => None,
    })
}

fn judge_room(free_bytes: Option<u64>) -> Verdict {
    match free_bytes {
        Some(free) if free < LEAST_FREE_BYTES => Verdict::warning(
            format!("only {} are free", text::bytes(free)),
            "Make room. `weft cancel` erases all sessions.",
        ),
        Some(free) => Verdict::ok(format!("writable, with {} free", text::bytes(free))),
        None => Verdict::ok("writable"),
    }
}

fn ledger(home: &Home) -> Result<Verdict> {
    let debits = Checkup(home).ledger()?;
    Ok(Verdict::ok(format!("sealed and signed; debits: {debits}")))
}

fn anchor(home: &Home) -> Verdict {
    match check_anchored(home).and_then(|()| home.standing()) {
        Ok(Standing::Unanchored) => {
            Verdict::ok("none, so only its peers remember what a restore forgets")
        }
        Ok(Standing::Level { version }) => Verdict::ok(format!("up to date, at version {version}")),
        Ok(Standing::Ahead) => Verdict::warning(
            "it lacks the home's last change",
            "Run `weft anchor --catch-up`, which updates it.",
        ),
        Err(error) if error.code == Code::NotAllowed => {
            Verdict::problem(error.message, "Run `weft anchor --set LINE`.")
        }
        Err(error) => Verdict::problem(
            error.message,
            "Once the anchor gives its record, run `weft anchor --catch-up`. \
             If the record is gone for good, run `weft anchor --remove --lost`.",
        ),
    }
}

fn releases(home: &Home) -> Result<Verdict> {
    let ids = home.releases()?;
    let mut damaged = 0;
    for id in &ids {
        damaged += usize::from(home.release(id)?.is_none());
    }
    if damaged == 0 {
        return Ok(Verdict::ok(format!("{} verified", ids.len())));
    }
    Ok(Verdict::warning(
        format!("{damaged} of {} damaged", ids.len()),
        "Have those studies run again, which is free while the charter and the snapshots are the same.",
    ))
}

fn kept(home: &Home) -> Result<Verdict> {
    let names = home.kept_names()?;
    let read = names
        .iter()
        .try_for_each(|name| home.kept_residues(&home.kept_vector(name)?).map(drop));
    if_damaged(
        read.map(|()| Verdict::ok(format!("{} whole", names.len()))),
        "Erase it with `weft forget`, and run the program that kept it again.",
    )
}

fn under_the_charter(home: &Home) -> Vec<(&'static str, Result<Verdict>)> {
    const ADOPT: &str = "Run `weft adopt` on the consortium's charter.";
    let charter = match home.adopted() {
        Ok(Some(charter)) => charter,
        Ok(None) => return vec![("charter", Ok(Verdict::problem("none is adopted", ADOPT)))],
        Err(error) => return vec![("charter", if_damaged(Err(error), ADOPT))],
    };
    let mut checks = vec![("charter", Ok(Verdict::ok(&charter.name)))];
    // A training's client has no snapshot.
    if charter.sites.contains_key(&home.identity.name) {
        checks.push(("snapshot", if_damaged(snapshot(home, &charter), LOAD)));
    }
    checks.push(("budget", budget(home, &charter)));
    checks
}

fn snapshot(home: &Home, charter: &Charter) -> Result<Verdict> {
    match Checkup(home).snapshot(charter) {
        Err(error) if error.code == Code::NoData => {
            Ok(Verdict::no_snapshot(charter, &home.identity.name, LOAD))
        }
        checked => checked.map(|()| Verdict::ok("whole, and it fits the charter")),
    }
}

fn budget(home: &Home, charter: &Charter) -> Result<Verdict> {
    let Some(privacy) = &charter.privacy else {
        return Ok(Verdict::ok("the charter has none, so it allows no studies"));
    };
    let spent = format!(
        "epsilon {} of {} is spent",
        home.spent()?.epsilon,
        privacy.total_epsilon
    );
    if Checkup(home).affords_a_study(privacy)? {
        return Ok(Verdict::ok(spent));
    }
    Ok(Verdict::warning(
        format!(
            "{spent}, and the totals may not cover a study at epsilon {}",
            privacy.epsilon
        ),
        "Studies can ask for a smaller `epsilon`. Larger totals need a new charter at every site.",
    ))
}

fn serving(home: &Home) -> Result<Verdict> {
    Ok(if home.is_paused()? {
        Verdict::problem(
            "the site is paused",
            "Run `weft resume` when it should answer again.",
        )
    } else if home.needs_approval()? {
        Verdict::ok("approved studies only")
    } else {
        Verdict::ok("any study that the charter allows")
    })
}

fn clock(home: &Home) -> Result<Verdict> {
    let behind = Checkup(home).seconds_to_last_entry()?;
    if behind <= CLOCK_SLACK_SECONDS {
        return Ok(Verdict::ok("not behind the log"));
    }
    Ok(Verdict::warning(
        format!("it is {behind} seconds behind the log's last entry"),
        "Check this machine's time. Sessions and reservations expire by it.",
    ))
}

fn backup(home: &Home) -> Result<Verdict> {
    Ok(match Checkup(home).last_backup()? {
        Some(entry) if Checkup(home).has_rotated_since(&entry)? => Verdict::warning(
            "the last has a key that was since replaced, which peers refuse",
            BACK_UP,
        ),
        Some(entry) => {
            let time = entry["time"].as_str().unwrap_or_default();
            let form = match (entry.get("recipients"), entry.get("deferred")) {
                (Some(_), _) => ", encrypted",
                (None, None) => ", unencrypted",
                // A mark on a full disk doesn't say.
                (None, Some(_)) => "",
            };
            Verdict::ok(format!("the last was at {time}{form}"))
        }
        None => Verdict::warning(
            "the log has none, and a lost home would mean a new key",
            BACK_UP,
        ),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_disk_that_is_nearly_full_gets_a_warning() {
        let status = |free| json!(judge_room(Some(free)))["status"].clone();
        assert_eq!(status(LEAST_FREE_BYTES), "ok");
        assert_eq!(status(LEAST_FREE_BYTES - 1), "warning");
    }

    #[test]
    fn a_network_is_a_problem_and_what_may_be_one_a_warning() {
        let status = |localities: &[_]| json!(judge_localities(localities))["status"].clone();
        let fuse = Locality::Unclear("FUSE");
        assert_eq!(status(&[Locality::Local]), json!(null));
        assert_eq!(status(&[Locality::Local, fuse]), "warning");
        assert_eq!(status(&[fuse, Locality::Network("NFS")]), "problem");
    }
}
