//! From the peer's messages to this party's share of each inner product.

use std::ops::Range;

use rayon::prelude::*;
use weft_circuits::Party;

use super::Crossing;
use crate::Result;
use crate::io::{Blob, Blobs, Reader};
use crate::lattice::{Blinding, DEGREE, Fraction, Packing, Rounded, dot_shifted};
use crate::sums::engine::Place;
use crate::sums::lattice::sheet::{Digested, Encrypted, InnerProduct, Messages};

impl Crossing<'_> {
    /// ⟨b, y⟩ so far, for each product of the peer's sheet.
    fn hashers_shares(&self) -> Blob<Fraction> {
        self.scope
            .blob("shares")
            .with_width(self.peers().products().count())
    }

    /// Adds some blocks of the peer's ciphertexts to this party's shares.
    pub(super) fn take_blocks(
        &self,
        blobs: &mut dyn Blobs,
        blocks: Range<usize>,
        sent: &[u8],
    ) -> Result<()> {
        let sheet = self.peers();
        let blindings = self.blindings(blobs)?;
        let mut shares = match blocks.start {
            0 => vec![Fraction::default(); sheet.products().count()],
            _ => self.hashers_shares().read(blobs, 0..1)?,
        };
        let mut sent = Reader::new(sent);
        for block in blocks {
            let kept = self.scope.child("kept blocks").blob(block);
            let packing = |encrypted: &Encrypted| sheet.packing(encrypted, block);
            let ciphertexts = self.unpack(blobs, &kept, &mut sent, &sheet.ciphertexts, packing)?;
            let factors = self.read_block(blobs, block)?;
            let products = |(digested, blinding): (&Digested, &Blinding)| -> Vec<Fraction> {
                let hashed = match &factors {
                    None => vec![blinding.first_block()],
                    Some(factors) => digested.blocks(sheet.stride, factors),
                };
                let product = |(column, product): (usize, &InnerProduct)| {
                    let blocks = ciphertexts[product.ciphertext].chunks(DEGREE).zip(&hashed);
                    blocks.map(|(b, y)| dot_shifted(b, y, column)).sum()
                };
                digested.products().map(product).collect()
            };
            let digests = sheet.digests.all.par_iter().zip(&blindings);
            let needed = digests.filter(|(digested, _)| digested.products().next().is_some());
            let parts: Vec<Fraction> = needed.flat_map_iter(products).collect();
            for (share, part) in shares.iter_mut().zip(parts) {
                *share += part;
            }
        }
        sent.finish()?;
        self.hashers_shares().write(blobs, 0, &shares)
    }

    /// −⟨s, d⟩, for each product of this party's sheet.
    fn encrypters_shares(&self, blobs: &mut dyn Blobs, sent: &[u8]) -> Result<Vec<Fraction>> {
        let sheet = self.own();
        let keys = self.keys(blobs)?;
        let mut sent = Reader::new(sent);
        let digests = self.unpack(
            blobs,
            &self.scope.blob("kept digests"),
            &mut sent,
            &sheet.digests,
            |digested| digested.packing,
        )?;
        sent.finish()?;
        let products = |(digested, digest): (&Digested, &Vec<Fraction>)| -> Vec<Fraction> {
            let share = |(column, product): (usize, &InnerProduct)| {
                keys[product.ciphertext].share(digest, column)
            };
            digested.products().map(share).collect()
        };
        Ok(sheet
            .digests
            .all
            .par_iter()
            .zip(&digests)
            .flat_map_iter(products)
            .collect())
    }

    pub(super) fn rounded_shares(
        &self,
        blobs: &mut dyn Blobs,
        digests: &[u8],
    ) -> Result<Vec<Rounded>> {
        let mut rounded = Vec::new();
        for (encrypter, sheet) in Party::BOTH.into_iter().zip(self.sheets) {
            let shares = if encrypter == self.me {
                self.encrypters_shares(blobs, digests)?
            } else {
                self.hashers_shares().read(blobs, 0..1)?
            };
            let round =
                |((_, product), share)| Rounded::new(share, sheet.ring_of(product), self.me);
            rounded.extend(sheet.products().zip(shares).map(round));
        }
        Ok(rounded)
    }

    /// Every one of some messages of the peer's. The first pass stores the kept ones, and later passes read them back.
    fn unpack<T: Sync>(
        &self,
        blobs: &mut dyn Blobs,
        store: &Blob<u8>,
        sent: &mut Reader,
        messages: &Messages<T>,
        packing: impl Fn(&T) -> Packing,
    ) -> Result<Vec<Vec<Fraction>>> {
        let packings = Vec::from_iter(messages.all.iter().map(packing));
        let (of_kept, of_fresh) = packings.split_at(messages.kept);
        let kept_bytes = of_kept.iter().map(|packing| packing.bytes()).sum();
        let kept = match self.place {
            Place::First => {
                let kept = sent.bytes(kept_bytes)?;
                store.write(blobs, 0, kept)?;
                kept.to_vec()
            }
            Place::Later => store.read(blobs, 0..kept_bytes)?,
        };
        let mut kept = Reader::new(&kept);
        let kept = of_kept.iter().map(|packing| kept.bytes(packing.bytes()));
        let fresh = of_fresh.iter().map(|packing| sent.bytes(packing.bytes()));
        let packed = kept.chain(fresh).collect::<Result<Vec<_>>>()?;
        packings
            .into_par_iter()
            .zip(packed)
            .map(|(packing, bytes)| packing.unpack(bytes))
            .collect()
    }
}
