//! For each bin, shares of a *cell*: zeros and the large site's slot if it has the bin's id, and otherwise random bits.
//!
//! Each bin b has an oblivious PRF, from one entry (u, t; k) of a VOLE. For its id x the small site sends u ⊕ h(x), where
//! h is the low bits of a fingerprint. The large site sets K = k ⊕ (u ⊕ h(x))·Δ = t ⊕ h(x)·Δ, and
//!
//! F(y, b) = H(y, b, K ⊕ h(y)·Δ).
//!
//! The small site knows F(x, b) = H(x, b, t), and any other value takes Δ. The large site sends a store from (y, b) to
//! slot ⊕ F(y, b) ⊕ pad, with one fresh pad for each bin. The pad is its share, and the small site's is what the store
//! gives for (x, b), less F(x, b).

use rayon::prelude::*;

use super::bins::Bins;
use super::entries::{Entries, Entry, Key};
use super::packed::packed_bytes;
use super::sizes::{LARGE, Part, RoundTrip, SMALL, Sizes, chosen_by_small};
use crate::Result;
use crate::bits::{BitReader, BitWriter};
use crate::io::{Blob, Io, Message, Resumable, Scope, Step};
use crate::pair::{Demand, Transfers};
use crate::random::{Seed, hash};
use crate::sets::cuckoo::Fingerprint;
use crate::sets::okvs::{Okvs, Shape};
use crate::sets::vole::Vole;

pub fn demand(sizes: Sizes) -> Demand {
    chosen_by_small(sizes.bins * sizes.input_bits())
}

pub fn bytes(sizes: Sizes) -> RoundTrip {
    let input_bits = sizes.input_bits();
    let request = |part: Part| packed_bytes(part.bins.len(), input_bits);
    let store = |part: Part| Okvs::length(store_of(sizes, &part));
    RoundTrip {
        requests: sizes.parts().map(request).sum(),
        answers: sizes.parts().map(store).sum(),
    }
}

fn store_of(sizes: Sizes, part: &Part) -> Shape {
    Shape {
        keys: part.entries,
        bits: sizes.cell_bits(),
    }
}

/// The PRF's hash, H.
struct Outputs(Seed);

impl Outputs {
    fn new(seed: &Seed) -> Outputs {
        Outputs(hash("weft pair linkage outputs", &[seed]))
    }

    fn of(&self, key: &Key, secret: u128) -> u128 {
        let mut input = [0; size_of::<Key>() + size_of::<u128>()];
        input[..size_of::<Key>()].copy_from_slice(bytemuck::bytes_of(key));
        input[size_of::<Key>()..].copy_from_slice(&secret.to_le_bytes());
        let digest = blake3::keyed_hash(&self.0, &input);
        bytemuck::cast::<[u8; 32], [u128; 2]>(digest.into())[0]
    }
}

pub struct Lookup {
    sizes: Sizes,
    input_bits: usize,
    vole: Vole,
    /// At the small site: F of each bin's id.
    outputs: Blob<u128>,
    /// This site's share for each bin, in its low bits.
    pub cells: Blob<u128>,
}

impl Lookup {
    pub fn new(scope: &Scope, sizes: Sizes, transfers: Transfers) -> Lookup {
        let input_bits = sizes.input_bits();
        Lookup {
            sizes,
            input_bits,
            vole: Vole::new(transfers.into_random(), input_bits),
            outputs: scope.blob("outputs"),
            cells: scope.blob("cells"),
        }
    }

    /// At the small site.
    pub fn ask(&self, io: &mut Io, bins: &Bins, seed: &Seed) -> Resumable<()> {
        let hash = Outputs::new(seed);
        io.for_each("ask for cells", self.sizes.parts(), |io, part| {
            io.step("send", |step| {
                let keys = keys_of(step, bins, &part)?;
                let entries = self.vole.received(step.blobs, part.bins.clone())?;
                let outputs = keys.par_iter().zip(&entries);
                let outputs: Vec<u128> =
                    outputs.map(|(key, entry)| hash.of(key, entry.t)).collect();
                self.outputs.write(step.blobs, part.bins.start, &outputs)?;
                let mut request = BitWriter::default();
                for (key, entry) in keys.iter().zip(&entries) {
                    request.push_wide(entry.u ^ self.input(&key.fingerprint), self.input_bits);
                }
                step.send(LARGE.index(), &request.finish())
            })
        })
    }

    /// At the large site.
    pub fn answer(&self, io: &mut Io, entries: &Entries, seed: &Seed) -> Resumable<()> {
        let hash = Outputs::new(seed);
        io.for_each("cells", self.sizes.parts(), |io, part| {
            let length = packed_bytes(part.bins.len(), self.input_bits);
            io.receive("store", SMALL.index(), length, |step, request: Vec<u8>| {
                let entries = entries.of_part(step, &part)?;
                let store = self.store(step, &hash, &part, &entries, &request)?;
                step.send(SMALL.index(), &store)
            })
        })
    }

    /// At the small site.
    pub fn finish(&self, io: &mut Io, bins: &Bins) -> Resumable<()> {
        io.for_each("cells", self.sizes.parts(), |io, part| {
            let shape = store_of(self.sizes, &part);
            io.receive("read", LARGE.index(), shape, |step, store: Okvs| {
                let keys = keys_of(step, bins, &part)?;
                let mut cells = self.outputs.read(step.blobs, part.bins.clone())?;
                let with_keys = cells.par_iter_mut().zip(&keys);
                with_keys.for_each(|(cell, key)| *cell ^= store.get(key));
                self.cells.write(step.blobs, part.bins.start, &cells)
            })
        })
    }

    /// Keeps the pads.
    fn store(
        &self,
        step: &mut Step,
        hash: &Outputs,
        part: &Part,
        entries: &[Entry],
        request: &[u8],
    ) -> Result<Okvs> {
        let delta = self.vole.delta(step.blobs)?;
        let mut request = BitReader::new(request);
        let mut prf_keys = self.vole.sent(step.blobs, part.bins.clone())?;
        for key in &mut prf_keys {
            *key ^= delta.times(request.take_wide(self.input_bits));
        }
        let fresh_pad = |_| u128::from_le_bytes(step.random.array());
        let pads = Vec::from_iter(part.bins.clone().map(fresh_pad));
        self.cells.write(step.blobs, part.bins.start, &pads)?;

        let value = |Entry { key, slot }: &Entry| {
            let at = key.bin as usize - part.bins.start;
            let secret = prf_keys[at] ^ delta.times(self.input(&key.fingerprint));
            u128::from(*slot) ^ hash.of(key, secret) ^ pads[at]
        };
        let values: Vec<u128> = entries.par_iter().map(value).collect();
        let keys = Vec::from_iter(entries.iter().map(|entry| entry.key));
        Okvs::new(&mut step.random, &keys, &values, self.sizes.cell_bits())
    }

    /// h.
    fn input(&self, fingerprint: &Fingerprint) -> u128 {
        u128::from_le_bytes(*fingerprint) & ((1 << self.input_bits) - 1)
    }
}

fn keys_of(step: &mut Step, bins: &Bins, part: &Part) -> Result<Vec<Key>> {
    let fingerprints = bins.fingerprints.read(step.blobs, part.bins.clone())?;
    let keys = fingerprints.into_iter().zip(part.bins.start as u32..);
    Ok(Vec::from_iter(
        keys.map(|(fingerprint, bin)| Key { fingerprint, bin }),
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::sets::known_answers::{self, array, size, wide};

    #[test]
    fn the_prf_has_its_known_answer() {
        let case = known_answers::of("output");
        let key = Key {
            fingerprint: array(&case["fingerprint"]),
            bin: size(&case["bin"]) as u32,
        };
        let output = Outputs::new(&array(&case["seed"])).of(&key, wide(&case["secret"]));
        assert_eq!(output, wide(&case["value"]));
    }

    #[test]
    fn the_sizes_are_those_whose_chances_of_failure_were_worked_out() {
        for case in known_answers::of("sizes").as_array().unwrap() {
            let [small, large] = [0, 1].map(|at| size(&case["capacities"][at]));
            let sizes = Sizes::new(small, large);
            let found = json!({
                "capacities": [small, large],
                "bins": sizes.bins,
                "parts": sizes.parts().count(),
                "entries": sizes.parts().map(|part| part.entries).sum::<usize>(),
                "bits": [sizes.slot_bits(), sizes.check_bits(), sizes.input_bits()],
                "store_bytes": bytes(sizes).answers,
            });
            assert_eq!(&found, case);
        }
    }
}
