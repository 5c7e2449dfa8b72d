//! What each target does with an input. None may panic. tests/corpus.rs replays the corpus through the same code.

mod federation;
mod message;
mod program_run;
mod protocol;
mod round;
mod sites;
mod streams;
mod training;

use serde_json::{Value, json};
use sites::{COMMANDS, Sites};
use weft::cli::plan::Forecast;
use weft::session::DEFAULT_MAX_BYTES;
use weft::session::envelope::Envelope;
use weft_stats::charter::Charter;
use weft_stats::estimates::{Options, Report};
use weft_stats::study::{Release, Study, words};
use weft_stats::syntax::{self, canonical, from_base64, to_base64};

thread_local! {
    static SITES: Sites = Sites::new();
}

/// Whether the input was accepted, and so reached all that its target is there to try.
pub fn run(target: &str, input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    SITES.with(|sites| match target {
        "request" => request(sites, input),
        "envelope" => envelope(sites, input),
        "message" => message::run(sites, input),
        "charter" => charter(&text),
        "study" => study(sites, &text),
        "program" => program(sites, &text),
        "protocol" => protocol::run(input),
        "release" => release(sites, &text),
        "training" => training::document(&text),
        "round" => round::run(input),
        "update" => training::update(input),
        "upload" => training::upload(input),
        _ => panic!("no target {target}"),
    })
}

/// The first byte picks the command, and each line is a request. It is accepted if a session starts.
fn request(sites: &Sites, input: &[u8]) -> bool {
    let Some((&command, lines)) = input.split_first() else {
        return false;
    };
    let homes = sites.fresh();
    let mut started = false;
    for line in lines.split(|&byte| byte == b'\n').take(4) {
        let command = COMMANDS[usize::from(command) % COMMANDS.len()];
        let first = sites::respond(&homes[0], command, line);
        assert_eq!(first, sites::respond(&homes[0], command, line));
        started |= first["status"] == "running";
    }
    started
}

/// A JSON merge patch on each of b's first envelopes to a. With `"resign": true` b signs the result, and `"body"` is
/// then XORed into the true one. Anything else that is changed must be refused.
fn envelope(sites: &Sites, input: &[u8]) -> bool {
    let Ok(patches) = serde_json::from_slice::<Vec<serde_json::Map<String, Value>>>(input) else {
        return false;
    };
    let homes = sites.fresh();
    let call = |site: usize, request: Value| {
        sites::respond(&homes[site], "triples", request.to_string().as_bytes())
    };
    let (job, _) = sites::job("triples", 0);
    let mut outboxes = [0, 1, 2]
        .map(|site| call(site, json!({"session": "s", "turn": 0, "job": job}))["outbox"].take());
    let mut accepted = false;
    for (turn, mut patch) in (1..4).zip(patches) {
        let inbox = |name: &str| -> Vec<Value> {
            outboxes
                .iter()
                .flat_map(syntax::items)
                .filter(|envelope| envelope["to"] == name)
                .cloned()
                .collect()
        };
        let mut inboxes = ["a", "b", "c"].map(inbox);
        let Some(honest) = inboxes[0].first().cloned() else {
            break;
        };
        let resign = patch.remove("resign").is_some();
        let mask = patch.get("body").cloned().unwrap_or_default();
        patch
            .into_iter()
            .filter(|(key, _)| honest.get(key).is_some())
            .for_each(|(key, value)| inboxes[0][0][key] = value);
        if let (true, Ok(changed)) = (
            resign,
            serde_json::from_value::<Envelope>(inboxes[0][0].clone()),
        ) {
            let mut body = honest["body"]
                .as_str()
                .and_then(from_base64)
                .unwrap_or_default();
            body.iter_mut()
                .zip(mask.as_str().unwrap_or_default().bytes())
                .for_each(|(byte, mask)| *byte ^= mask & 31);
            inboxes[0][0] = json!(changed.header.sign(&homes[1].identity, &body));
        }
        let mut responses = [0, 1, 2].map(|site| {
            call(
                site,
                json!({"session": "s", "turn": turn, "inbox": inboxes[site]}),
            )
        });
        assert!(resign || inboxes[0][0] == honest || responses[0]["error"].is_object());
        accepted = responses[0]["status"].is_string();
        outboxes = responses
            .each_mut()
            .map(|response| response["outbox"].take());
    }
    accepted
}

/// Its canonical form is a charter with the same digest, and a count under it can be planned or is refused.
fn charter(text: &str) -> bool {
    let Ok(charter) = Charter::parse(text) else {
        return false;
    };
    assert_eq!(
        Charter::parse(&canonical(&charter))
            .map(|again| again.digest())
            .ok(),
        Some(charter.digest())
    );
    charter.privacy.iter().for_each(|privacy| {
        drop(privacy.account(&[weft::home::Debit::for_linkage([0; 32], privacy).cost]))
    });
    if charter.sites.values().all(|pin| pin.capacity < 100_000) {
        let _ = Forecast::new(
            &json!({"statistics": [{"type": "count"}]}),
            &charter,
            DEFAULT_MAX_BYTES,
            &Default::default(),
        );
    }
    true
}

fn study(sites: &Sites, text: &str) -> bool {
    let Ok((study, value)) =
        syntax::parse(text).and_then(|value| Ok((Study::new(&value, &sites.charter)?, value)))
    else {
        return false;
    };
    assert_eq!(
        Study::new(&json!(study), &sites.charter)
            .map(|again| canonical(&again))
            .ok(),
        Some(canonical(&study))
    );
    assert!(words::describe(&study, &sites.charter).is_ok());
    let forecast = Forecast::new(
        &value,
        &sites.charter,
        DEFAULT_MAX_BYTES,
        &Default::default(),
    );
    forecast.map(|forecast| forecast.text()).is_ok()
}

fn program(sites: &Sites, text: &str) -> bool {
    syntax::parse(text).is_ok_and(|program| {
        let find = |name: &str| sites.originals[0].kept_vector(name);
        weft::jobs::kernel::program::Compiled::new(&program, &sites.charter, &find).is_ok()
    })
}

/// As it stands, and then signed by all sites, so that what lies behind the signatures is reached too.
fn release(sites: &Sites, text: &str) -> bool {
    let Ok(mut release) = syntax::parse(text) else {
        return false;
    };
    let _ = Release::verify(&release, &sites.charter);
    let Some(content) = release
        .get_mut("content")
        .filter(|content| content.is_object())
    else {
        return false;
    };
    content["charter"] = to_base64(&sites.charter.digest()).into();
    let digest = Release::digest(content);
    let sign = |identity: &weft::home::Identity| {
        (
            identity.name.clone(),
            to_base64(&identity.sign(&digest)).into(),
        )
    };
    release["signatures"] = Value::Object(
        sites
            .originals
            .iter()
            .map(|home| sign(&home.identity))
            .collect(),
    );
    let Ok(content) = Release::verify(&release, &sites.charter) else {
        return false;
    };
    let options = Options {
        ridge: 0.1,
        lasso: 0.1,
        ..Options::default()
    };
    let Ok(report) = Report::new(&content, &sites.charter, &options) else {
        return false;
    };
    let printed = [
        weft::render::text::report(&report, None),
        weft::render::html::report(&report, &content, &sites.charter),
        String::from_utf8(weft::render::csv::report(&report)).unwrap(),
    ];
    assert!(printed.iter().all(|text| !text.contains("NaN")) || text.contains("NaN"));
    // Every report has counts, even one that can derive nothing from them.
    let has_estimate = |table: &weft_stats::estimates::Table| {
        table.rows.iter().any(|row| {
            !["n", "at_risk", "events"].contains(&row.term.name()) && row.estimate.is_some()
        })
    };
    report.results.iter().all(has_estimate)
}
