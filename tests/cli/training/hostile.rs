//! Clients that cheat, and a server that wants a second look.

use ed25519_dalek::VerifyingKey;
use serde_json::{Value, json};
use weft::home::Home;
use weft::system::clock::now;
use weft::training::Setting;
use weft_aggregation::proof::prove;
use weft_protocols::random::hash;
use weft_stats::key::Digest;
use weft_stats::syntax::to_base64;
use x25519_dalek::{X25519_BASEPOINT_BYTES, x25519};

use super::federation::{Federation, LENGTH, assert_near, training};
use crate::support::{assert_mentions, flipped, merged, refused};

const KEY: std::ops::Range<usize> = 8..40;
const BEFORE_DIGESTS: usize = 152;

/// A client's own program, written from the documented format.
struct Forger<'a> {
    federation: &'a Federation,
    home: Home,
}

impl Forger<'_> {
    fn new<'a>(federation: &'a Federation, client: &str) -> Forger<'a> {
        let home = Home::open(federation.sites.path(client).as_ref()).unwrap();
        Forger { federation, home }
    }

    fn signed(&self, start: &[u8], digests: &[u8], masked: &[u8]) -> Vec<u8> {
        let context: Digest = hash("weft upload context", &[start]);
        let signature = self
            .home
            .identity
            .sign(&hash("weft upload", &[&context, digests]));
        [start, digests, &signature, masked].concat()
    }

    /// For round 0, of `times` an update at the clipping bound.
    fn upload(&self, times: f64, since: i64) -> Vec<u8> {
        let plan = self.federation.round(0).plan;
        let secret = [9; 32];
        let start = [
            &b"weft-up1"[..],
            &self.home.identity.public().0,
            &plan.id,
            &0_u64.to_le_bytes(),
            &hash::<32>("weft model", &[b"", &Setting::default().digest()]),
            &since.to_le_bytes(),
            &x25519(secret, X25519_BASEPOINT_BYTES),
        ]
        .concat();
        let context = hash("weft upload context", &[&start]);
        let seeds = ["a", "b"].map(|site| {
            let key = self.federation.sites.parsed_charter().sites[site].key.0;
            let point = VerifyingKey::from_bytes(&key).unwrap().to_montgomery();
            hash(
                "weft upload seed",
                &[&x25519(secret, point.to_bytes()), &key, &context],
            )
        });
        let update = [(times * 0.01 / Setting::default().encoding(&plan).step()) as i32; LENGTH];
        let upload = prove(&plan.ball, &update, &seeds, &context, &[8; 32]);
        self.signed(&start, upload.digests.as_flattened(), &upload.masked)
    }

    /// Another client's key exchange, vector and proof, under this one's name.
    fn copy(&self, victims: &[u8]) -> Vec<u8> {
        let header = weft::training::Header::bytes(&self.federation.round(0).plan.ball);
        let mut start = victims[..BEFORE_DIGESTS].to_vec();
        start[KEY].copy_from_slice(&self.home.identity.public().0);
        self.signed(
            &start,
            &victims[BEFORE_DIGESTS..header - 64],
            &victims[header..],
        )
    }
}

fn cause<'a>(collected: &'a Value, client: &str) -> &'a str {
    collected["rejected"][client].as_str().unwrap()
}

#[test]
fn a_client_that_scales_its_update_or_copies_anothers_is_rejected_by_name() {
    let federation = Federation::new(6, training(json!({})));
    let forger = |client| Forger::new(&federation, client);
    let honest = federation.upload(0, 0, 0.01);
    let uploads = [
        forger("c1").upload(1.0, now()),
        forger("c2").upload(100.0, now()),
        forger("c3").upload(1.2, now()),
        forger("c4").copy(&honest),
        forger("c5").upload(1.0, now() + 3600),
        honest,
    ];
    let collected = federation.collect(0, &uploads).unwrap();
    assert_eq!(collected["accepted"], json!(["c0", "c1"]));
    for client in ["c2", "c3", "c4"] {
        assert_mentions(cause(&collected, client), &["proof"]);
    }
    assert_mentions(cause(&collected, "c5"), &["clock"]);
    assert_near(&federation, &collected, 0.01);
}

#[test]
fn the_server_leaves_out_what_is_damaged_or_for_another_round() {
    let federation = Federation::new(7, training(json!({})));
    let mut uploads = federation.uploads(0, 0.01);
    let good = uploads[0].clone();
    uploads[0][2000] ^= 1;
    uploads[2][2000] ^= 1;
    uploads[3][BEFORE_DIGESTS] ^= 1;
    uploads[4].push(0);
    uploads[5] = federation.upload(5, 1, 0.01);
    uploads[6] = federation
        .contribute(6, 0, "other", &[0.01; LENGTH])
        .unwrap();
    let mut strangers = good.clone();
    strangers[KEY.start] ^= 1;
    uploads.extend([good.clone(), good, vec![], strangers]);

    let collected = federation.collect(0, &uploads).unwrap();
    assert_eq!(collected["accepted"], json!(["c0", "c1"]));
    for (client, part) in [
        ("c2", "vector"),
        ("c3", "signature"),
        ("c4", "vector"),
        ("c5", "round 1"),
        ("c6", "model"),
    ] {
        assert_mentions(cause(&collected, client), &[part]);
    }
    assert_mentions(
        &collected["unreadable"].to_string(),
        &["not an upload", "no client"],
    );
    assert_near(&federation, &collected, 0.01);
}

#[test]
fn a_round_has_one_answer() {
    let federation = Federation::new(3, training(json!({})));
    let uploads = federation.uploads(1, 0.01);
    let first = federation.collect(1, &uploads).unwrap();
    assert_eq!(federation.collect(1, &uploads).unwrap(), first);

    let answered = ["not_allowed", "has answered round 1"];
    refused(federation.collect(1, &uploads[1..]), &answered);
    let again = federation.uploads(1, 0.01);
    assert_ne!(again[0][2000..2100], uploads[0][2000..2100]);
    refused(federation.collect(1, &again), &answered);
    refused(
        federation.collect(0, &federation.uploads(0, 0.01)),
        &answered,
    );

    // A false share of a verdict would drop a client from the same request.
    let mut request = federation.request(1, &uploads);
    let entry = &mut request["uploads"][0];
    *entry = flipped(entry, entry.as_str().unwrap().len() - 10);
    refused(federation.sites.study(&request), &answered);
}

#[test]
fn a_site_checks_the_list_itself() {
    let federation = Federation::new(3, training(json!({})));
    let request = federation.request(0, &federation.uploads(0, 0.0));
    let entries = &request["uploads"];
    let of_round_1 = federation.request(1, &federation.uploads(1, 0.0));
    for (change, part) in [
        (json!({"uploads": [entries[0], entries[0]]}), "at most once"),
        (
            json!({"uploads": [entries[0], of_round_1["uploads"][1]]}),
            "it is for round 1",
        ),
        (
            json!({"uploads": [entries[0], flipped(&entries[1], 300)]}),
            "signature",
        ),
        (
            json!({"uploads": [entries[0], "", entries[1]]}),
            "not an upload",
        ),
        (json!({"model": "other"}), "another model"),
        (json!({"training": {"rounds": 1}}), "another training"),
        (json!({"sites": ["a"]}), "compute pair"),
    ] {
        refused(
            federation.sites.study(&merged(&request, change)),
            &["bad_request", part],
        );
    }
    assert_eq!(federation.sites.spent(), [0.0, 0.0]);
}

#[test]
fn restored_sites_answer_no_second_list() {
    let federation = Federation::new(3, training(json!({})));
    let sites = &federation.sites;
    ["a", "b"].into_iter().for_each(|site| sites.back_up(site));
    let uploads = federation.uploads(0, 0.01);
    federation.collect(0, &uploads).unwrap();
    ["a", "b"].into_iter().for_each(|site| sites.restore(site));
    refused(
        federation.collect(0, &uploads[1..]),
        &["no_data", "before a site was restored"],
    );

    // Ten minutes on, the server has the clients join the same round again.
    sites.execute_everywhere("UPDATE log SET time = time - 600");
    for client in &federation.clients {
        sites.execute(client, "UPDATE joined_rounds SET time = time - 600");
    }
    refused(
        federation.collect(0, &federation.uploads(0, 0.01)),
        &["before a site was restored"],
    );
    let next = federation.collect(1, &federation.uploads(1, 0.01)).unwrap();
    assert_near(&federation, &next, 0.01);
}

#[test]
fn one_site_that_remembers_is_enough() {
    let federation = Federation::new(3, training(json!({})));
    let uploads = federation.uploads(0, 0.01);
    federation.collect(0, &uploads).unwrap();
    federation.sites.execute("a", "DELETE FROM answered_rounds");
    refused(
        federation.collect(0, &uploads[1..]),
        &["\"b\" has answered round 0"],
    );
}

#[test]
fn a_retry_is_judged_by_the_time_of_its_first_request() {
    let federation = Federation::new(3, training(json!({})));
    let since = |client, ago| Forger::new(&federation, client).upload(1.0, now() - ago);
    let uploads = [since("c0", 3600), since("c1", 3600), since("c2", 0)];
    federation.collect(0, &uploads).unwrap();
    // As if it had been made an hour ago, when the clock of c2 was too far ahead.
    let forget = "DELETE FROM answered_rounds; UPDATE asked_rounds SET time = time - 3600";
    federation.sites.execute_everywhere(forget);
    assert_mentions(
        cause(&federation.collect(0, &uploads).unwrap(), "c2"),
        &["clock"],
    );
}

#[test]
fn the_pair_counts_a_clients_rounds_if_the_client_has_forgotten_them() {
    let federation = Federation::new(3, training(json!({"rounds_per_client": 1})));
    let upload = |client, round| federation.upload(client, round, 0.01);
    let uploads = [upload(0, 0), upload(1, 0)];
    let first = federation.collect(0, &uploads).unwrap();
    assert_eq!(federation.collect(0, &uploads).unwrap(), first);
    refused(
        federation.contribute(0, 1, "", &[0.0; LENGTH]),
        &["not_allowed", "`rounds_per_client`"],
    );
    federation.sites.execute("c0", "DELETE FROM joined_rounds");
    refused(
        federation.collect(1, &[upload(0, 1), upload(2, 1)]),
        &["no_data", "c0: it has been in all the rounds"],
    );
}

#[test]
fn a_site_takes_only_the_servers_shares_that_were_signed() {
    let robust = json!({"min_clients": 3, "robust": {"rule": "trimmed_mean", "faulty": 1}});
    let federation = Federation::new(3, training(robust));
    let uploads = federation.uploads(0, 0.01);
    let header = weft::training::Header::bytes(&federation.round(0).plan.ball);
    let shares = Vec::from_iter(uploads.iter().map(|it| &it[header..]));
    let honest = json!(to_base64(&shares.concat()));
    let start = |site, session: &str, input: &Value| {
        let job = federation.request(0, &uploads);
        let request = json!({"session": session, "turn": 0, "job": job, "input": input});
        federation.sites.call(site, "step", &request)
    };
    start("b", "honest", &honest).unwrap();
    refused(start("a", "first", &honest), &["takes no `input`"]);
    let swapped = json!(to_base64(&[shares[1], shares[0], shares[2]].concat()));
    let short = json!(to_base64(&shares[..2].concat()));
    for input in [flipped(&honest, 100_000), swapped, short, Value::Null] {
        refused(start("b", "false", &input), &["as its client signed it"]);
    }

    // With any share of a verdict that it liked, the server could have a long vector of its own client accepted.
    let mut job = federation.request(0, &uploads);
    let entry = &mut job["uploads"][0];
    *entry = flipped(entry, entry.as_str().unwrap().len() - 10);
    let request = json!({"session": "forged", "turn": 0, "job": job, "input": honest});
    refused(
        federation.sites.call("b", "step", &request),
        &["that share's verdict"],
    );
}
