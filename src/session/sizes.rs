//! How `max_bytes` is shared out among a site's peers, and what the channels add to a protocol's traffic.

use weft_protocols::io::Traffic;
use weft_stats::key::Digest;

use super::envelope::{MAX_OVERHEAD, SEAL_BYTES};
use super::hello::Hello;
use super::request::MIN_MAX_BYTES;
use crate::error::{Result, require};

/// The first sealed envelope starts with so many.
pub(super) const TRANSCRIPT_BYTES: usize = size_of::<Digest>();
/// One for the hellos, and one in which the last envelopes arrive.
const ROUNDS_AROUND_A_PROTOCOL: u64 = 2;
/// Above this `max_bytes` buys nothing but memory.
const LARGEST_USEFUL: usize = 64 << 20;

/// As much of the least `max_bytes` as each peer has among five sites.
const LEAST_ENVELOPE: usize = MIN_MAX_BYTES / 4;

/// Refuses a `max_bytes` that leaves each of so many sites too little.
pub fn check_max_bytes(max_bytes: usize, sites: usize) -> Result<()> {
    let least = MIN_MAX_BYTES.max(LEAST_ENVELOPE * (sites - 1));
    require!(
        max_bytes >= least,
        BadRequest,
        "`max_bytes` must be at least {least}"
    );
    Ok(())
}

/// Only a long lineage can outgrow the least `max_bytes`.
pub(super) fn check_room_for_hello(bytes: usize, max_bytes: usize, sites: usize) -> Result<()> {
    let least = (MAX_OVERHEAD + bytes.div_ceil(3) * 4) * (sites - 1);
    require!(
        max_bytes >= least,
        BadRequest,
        "`max_bytes` must be at least {least}, for the keys that this site has had"
    );
    Ok(())
}

/// The protocol bytes that a site may send one peer in a round.
pub fn frame(max_bytes: usize, sites: usize) -> usize {
    let envelope = max_bytes.min(LARGEST_USEFUL) / (sites - 1);
    let base64_body = envelope - MAX_OVERHEAD;
    base64_body / 4 * 3 - SEAL_BYTES - TRANSCRIPT_BYTES
}

/// The bytes and rounds of a whole session whose protocol sends `traffic`. Both are close estimates.
pub fn estimate(traffic: &Traffic, sites: usize, max_bytes: usize) -> (u64, u64) {
    let frame = frame(max_bytes, sites);
    let handshake = sites * (sites - 1) * (Hello::BYTES + TRANSCRIPT_BYTES);
    let seals = traffic.envelopes(frame) * SEAL_BYTES as u64;
    (
        traffic.bytes() + handshake as u64 + seals,
        traffic.rounds(frame) + ROUNDS_AROUND_A_PROTOCOL,
    )
}
