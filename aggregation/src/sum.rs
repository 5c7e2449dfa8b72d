//! Each party adds up its shares of the accepted updates. A site adds noise too, and the server adds all three sums.

use rayon::prelude::*;
use weft_protocols::random::Seed;

use crate::CHUNK;
use crate::ball::Ball;
use crate::noise::Dealer;
use crate::share::Share;

pub struct Sum {
    ball: Ball,
    pub(crate) elements: Vec<u64>,
}

impl Sum {
    pub fn new(ball: Ball) -> Sum {
        Sum {
            ball,
            elements: vec![0; ball.length],
        }
    }

    /// For −p ≤ each integer < p.
    pub fn of_integers(ball: Ball, integers: &[i64]) -> Sum {
        let element = |&integer: &i64| ball.field.of_integer(integer);
        Sum {
            ball,
            elements: integers.iter().map(element).collect(),
        }
    }

    /// Each chunk of the sum takes all of them while it is in the cache.
    pub fn add(&mut self, shares: &[Share]) {
        let field = self.ball.field;
        self.for_each_chunk(|start, sums| {
            for share in shares {
                field.add_to(sums, &share.elements(field, start..start + sums.len()));
            }
        });
    }

    pub fn subtract(&mut self, share: Share) {
        let field = self.ball.field;
        self.for_each_chunk(|start, sums| {
            field.subtract_from(sums, &share.elements(field, start..start + sums.len()));
        });
    }

    pub fn add_noise(&mut self, dealer: &Dealer, seed: &Seed) {
        let field = self.ball.field;
        let element = |draw: i64| draw.rem_euclid(field.modulus() as i64) as u64;
        self.for_each_chunk(|start, sums| {
            let draws = dealer.draw(seed, start, sums.len()).into_iter();
            field.add_to(sums, &Vec::from_iter(draws.map(element)));
        });
    }

    /// Adds another party's [`Sum::to_bytes`]. False, with nothing added, if they are no such sum.
    #[must_use]
    pub fn add_encoded(&mut self, bytes: &[u8]) -> bool {
        let is_sum = bytes.len() == self.ball.length * self.ball.field.bytes()
            && self.ball.field.encodes_elements(bytes);
        if is_sum {
            self.add(&[Share::Masked(bytes)]);
        }
        is_sum
    }

    fn for_each_chunk(&mut self, change: impl Fn(usize, &mut [u64]) + Sync) {
        let chunks = self.elements.par_chunks_mut(CHUNK).enumerate();
        chunks.for_each(|(index, sums)| change(index * CHUNK, sums));
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.ball.field.encode(&self.elements, &mut bytes);
        bytes
    }

    pub fn integers(&self) -> impl Iterator<Item = i64> {
        let centred = |&element: &u64| self.ball.field.centred(element);
        self.elements.iter().map(centred)
    }
}
