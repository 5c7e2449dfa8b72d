//! Comparing two sites' ledgers, and catching up. A site that was restored from a backup learns here what it has spent.

use std::collections::BTreeSet;

use weft_protocols::io::{Io, Resumable};
use weft_protocols::random::{Seed, hash};
use weft_protocols::{Error, Result, Site};
use weft_stats::charter::Charter;
use weft_stats::key::Digest;
use weft_stats::lineage::Lineage;
use weft_stats::syntax::canonical;

use super::offer::Summary;
use crate::home::Debit;
use crate::session::Context;

/// For each site, the ids of the debits in this site's ledger that it signed.
fn shared_debits(context: &Context) -> Result<Vec<BTreeSet<Digest>>> {
    let shared: Vec<_> = context.ask(|home| {
        let ledger = home.ledger()?;
        let signed_by = |key| {
            let signed = ledger
                .iter()
                .filter(|entry| entry.signatures.contains_key(&key));
            signed.map(|entry| entry.id).collect()
        };
        let keys = context.lineages.iter().map(Lineage::first);
        Ok(keys.map(signed_by).collect())
    })?;
    // In a replay it is the site's word.
    if shared.len() != context.lineages.len() {
        return Err(Error::State("the shared debits are not of these sites"));
    }
    Ok(shared)
}

fn concatenated(ids: &BTreeSet<Digest>) -> Vec<u8> {
    ids.iter().flatten().copied().collect()
}

/// For each site, of the debits that this one shares with it. Every site sees them all, so each is keyed by a secret of
/// its two. Otherwise a site could test guesses at the studies that it was left out of. They differ
/// in each `round` of offers, or a site would see which of two had been behind.
pub fn summaries(context: &Context, me: Site, round: u8) -> Result<Vec<Summary>> {
    let mut shared = shared_debits(context)?;
    // The others have no use for a summary of the whole ledger.
    shared[me].clear();
    let summary = |(ids, secret): (&BTreeSet<Digest>, &Seed)| {
        hash(
            "weft shared debits",
            &[secret, context.transcript, &[round], &concatenated(ids)],
        )
    };
    Ok(shared
        .iter()
        .zip(context.pair_secrets)
        .map(summary)
        .collect())
}

/// Sends each of `peers` the ids of the debits that the two share, and then the debits that it lacks.
pub fn catch_up(
    io: &mut Io,
    context: &Context,
    charter: &Charter,
    peers: &[Site],
) -> Resumable<()> {
    io.step("send ids", |step| {
        let shared = shared_debits(context)?;
        peers
            .iter()
            .try_for_each(|&peer| step.send_sized(peer, &concatenated(&shared[peer])))
    })?;
    io.gather_sized("send debits", peers, |step, lists| {
        let shared = shared_debits(context)?;
        for (&peer, list) in peers.iter().zip(lists) {
            let lacking = debits_not_in(&list, &shared[peer], context)?;
            step.send_sized(peer, canonical(&lacking).as_bytes())?;
        }
        Ok(())
    })?;
    io.gather_sized("inherit", peers, |_, lists| {
        for (&peer, list) in peers.iter().zip(lists) {
            let debits: Vec<Debit> = serde_json::from_slice(&list)
                .map_err(|_| Error::Peer("its debits can't be read"))?;
            let peer = charter.site_names()[peer];
            context.ask(|home| home.inherit(context.command, context.session, peer, &debits))?;
        }
        Ok(())
    })
}

/// Those of `shared` that a peer's list of ids lacks. They are oldest first, which keeps the periods of accounting whole.
fn debits_not_in(list: &[u8], shared: &BTreeSet<Digest>, context: &Context) -> Result<Vec<Debit>> {
    let (ids, []) = list.as_chunks() else {
        return Err(Error::Peer("its list of debits has the wrong length"));
    };
    let theirs = BTreeSet::from_iter(ids.iter().copied());
    Ok(context.ask(|home| {
        let ids = home.ledger()?.into_iter().map(|entry| entry.id);
        ids.filter(|id| shared.contains(id) && !theirs.contains(id))
            .map(|id| Ok(home.debit_of(&id)?.0))
            .collect()
    })?)
}
