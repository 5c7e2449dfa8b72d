//! IKNP extension in its SoftSpoken form, with the per-column consistency check of the revised KOS paper.
//!
//! Let r[x] be the stream of seed x in a group. The receiver has u = ⊕ r[x] and, for each of the group's
//! columns, v[j] = ⊕ x_j·r[x]. The sender, who lacks r[d], has ⊕ (x_j ⊕ d_j)·r[x] = v[j] ⊕ d_j·u. The receiver sends
//! u ⊕ c, and the sender corrects its columns to v[j] ⊕ Δ_j·c. The rows of the two matrices are the labels.
//!
//! The check catches a receiver who uses different c in different groups. With h a POLYVAL hash keyed by a digest of
//! the corrections, it shows h(c) and a digest of every h(v[j]); a last block of random choices masks h(c).
//!
//! A batch has no state but a random nonce, which starts its streams. The receiver expands its labels again when
//! the answer comes, which is cheaper than storing them. Each group has counters of its own, so a guess at a seed can
//! be tested against one group alone.

use polyval::Polyval;
use polyval::universal_hash::UniversalHash;
use subtle::ConstantTimeEq;

use super::parameters::{COLUMNS, Grouping};
use super::transpose::transpose;
use crate::block::{AES_BATCH, Aes, Block, blocks};
use crate::io::{Chunks, Reader};
use crate::ot::source::{Labels, Request};
use crate::random::{Random, Seed, hash};
use crate::simd::vectorised;
use crate::{Error, Result};

/// Streams are added up sixteen at a time, which gives the parts of four columns.
const FOLDED_COLUMNS: usize = 4;
const FOLDED_STREAMS: usize = 1 << FOLDED_COLUMNS;

pub struct ReceiverKeys {
    pub grouping: Grouping,
    /// Group after group.
    pub seeds: Vec<Block>,
}

pub struct SenderKeys {
    pub grouping: Grouping,
    pub delta: Block,
    /// The first of each group is unknown.
    pub seeds: Vec<Block>,
}

/// Blocks in a column, with the one that masks the check.
fn height(count: usize) -> usize {
    count.div_ceil(COLUMNS) + 1
}

/// The nonce, and a correction u ⊕ c for each group.
fn body_bytes(grouping: Grouping, count: usize) -> usize {
    Block::BYTES * (1 + grouping.groups() * height(count))
}

/// The body, h(c), and the digest of the columns' hashes.
pub fn request_bytes(grouping: Grouping, count: usize) -> usize {
    body_bytes(grouping, count) + Block::BYTES + size_of::<Seed>()
}

impl ReceiverKeys {
    pub fn request(&self, random: &mut Random, count: usize, choices: &[u8]) -> Request {
        self.request_and_matrix(random, count, choices).0
    }

    /// A request for choices that it draws, and the labels.
    pub fn random_transfers(&self, random: &mut Random, count: usize) -> (Request, Vec<Block>) {
        let choices = random.bytes(count.div_ceil(8));
        let (request, matrix) = self.request_and_matrix(random, count, &choices);
        (request, transpose(&matrix, count))
    }

    fn request_and_matrix(
        &self,
        random: &mut Random,
        count: usize,
        choices: &[u8],
    ) -> (Request, Vec<Block>) {
        let nonce = Block::from_bytes(&random.array());
        let height = height(count);
        let mut padded = choices.to_vec();
        padded.resize((height - 1) * Block::BYTES, 0);
        padded.extend(random.array::<{ Block::BYTES }>());
        let choices: Vec<Block> = blocks(&padded).collect();

        let mut bytes = Vec::with_capacity(request_bytes(self.grouping, count));
        bytes.extend(nonce.to_bytes());
        let mut correction = choices.clone();
        let matrix = expand(
            self.grouping,
            &self.seeds,
            nonce,
            height,
            Streams::All,
            |group| {
                for ((correction, &u), &c) in correction.iter_mut().zip(group.sum).zip(&choices) {
                    *correction = u ^ c;
                }
                bytes.extend_from_slice(bytemuck::cast_slice(&correction));
            },
        );
        let check = Check::new(&bytes);
        bytes.extend(check.hash(&choices).to_bytes());
        bytes.extend(check.digest(&matrix, |_| Block::default()));
        (Request { nonce, bytes }, matrix)
    }

    pub fn labels(&self, count: usize, nonce: Block) -> Vec<Block> {
        let matrix = expand(
            self.grouping,
            &self.seeds,
            nonce,
            height(count),
            Streams::InColumns,
            |_| (),
        );
        transpose(&matrix, count)
    }
}

impl SenderKeys {
    /// Giving each q colour 0 flips some choices. They stay uniform, and become the colours of the receiver's labels.
    pub fn random_labels(&self, count: usize, request: &[u8]) -> Result<Labels> {
        let mut batch = self.labels(count, request)?;
        for label in &mut batch.labels {
            *label = label.of_colour_zero(self.delta);
        }
        Ok(batch)
    }

    pub fn labels(&self, count: usize, request: &[u8]) -> Result<Labels> {
        let mut reader = Reader::new(request);
        let body = reader.bytes(body_bytes(self.grouping, count))?;
        let hashed_choices: Block = reader.value()?;
        let claimed: Seed = reader.value()?;
        reader.finish()?;
        let nonce: Block = Reader::new(body).value()?;
        let corrections = body[Block::BYTES..].as_chunks().0;

        let height = height(count);
        let matrix = expand(
            self.grouping,
            &self.seeds,
            nonce,
            height,
            Streams::InColumns,
            |group| {
                let correction = &corrections[group.index * height..];
                for (level, column) in group.columns.chunks_exact_mut(height).enumerate() {
                    correct(
                        column,
                        correction,
                        self.delta.bit(self.grouping.width * group.index + level),
                    );
                }
            },
        );
        let expected = Check::new(body).digest(&matrix, |column| {
            hashed_choices.times(self.delta.bit(column))
        });
        if !bool::from(expected.ct_eq(&claimed)) {
            return Err(Error::Peer("an OT request failed its consistency check"));
        }
        Ok(Labels {
            nonce,
            labels: transpose(&matrix, count),
        })
    }
}

/// Adds `bit`·`correction` to a column, in the same time for either bit.
fn correct(column: &mut [Block], correction: &[[u8; Block::BYTES]], bit: bool) {
    let bit = std::hint::black_box(bit);
    vectorised(
        #[inline(always)]
        || {
            for (block, correction) in column.iter_mut().zip(correction) {
                *block ^= Block::from_bytes(correction).times(bit);
            }
        },
    );
}

/// Which of a group's streams are expanded.
#[derive(Clone, Copy)]
enum Streams {
    /// As u needs.
    All,
    /// All but the first, which is in no column and which the sender lacks.
    InColumns,
}

/// One group's part of the matrix.
struct Group<'a> {
    index: usize,
    /// Its columns, one after another.
    columns: &'a mut [Block],
    /// u, if all streams were expanded.
    sum: &'a [Block],
}

/// The matrix, column after column. `visit` gets each group while it is still in the cache.
fn expand(
    grouping: Grouping,
    seeds: &[Block],
    nonce: Block,
    height: usize,
    wanted: Streams,
    mut visit: impl FnMut(Group),
) -> Vec<Block> {
    let skipped = match wanted {
        Streams::All => 0,
        Streams::InColumns => 1,
    };
    let mut matrix = bytemuck::zeroed_vec(COLUMNS * height);
    let mut streams = bytemuck::zeroed_box::<[[Block; AES_BATCH]; FOLDED_STREAMS]>();
    let mut counters = vec![Block::default(); height];
    let mut sum = vec![Block::default(); height];
    let groups = matrix
        .chunks_exact_mut(grouping.width * height)
        .zip(seeds.chunks_exact(grouping.leaves()));
    for (index, (columns, seeds)) in groups.enumerate() {
        for (row, counter) in counters.iter_mut().enumerate() {
            *counter = nonce ^ Block([row as u64, index as u64]);
        }
        sum.fill(Block::default());
        for (high_bits, seeds) in seeds.chunks_exact(FOLDED_STREAMS).enumerate() {
            let ciphers = Vec::from_iter(seeds.iter().map(|&seed| Aes::new(seed)));
            let skipped = if high_bits == 0 { skipped } else { 0 };
            for rows in Chunks::new(height, AES_BATCH).iter() {
                for (cipher, stream) in ciphers.iter().zip(streams.iter_mut()).skip(skipped) {
                    cipher.encrypt(&counters[rows.clone()], stream);
                }
                let columns = columns
                    .chunks_exact_mut(height)
                    .map(|column| &mut column[rows.clone()]);
                let sum = &mut sum[rows.clone()];
                vectorised(
                    #[inline(always)]
                    || add_streams(&mut streams, high_bits, columns, sum),
                );
            }
        }
        visit(Group {
            index,
            columns,
            sum: &sum,
        });
    }
    matrix
}

/// Adds to each column j the streams whose index has bit j set, and all of them to `sum`. Their indices differ only in
/// the low bits. It writes over the first.
#[inline(always)]
fn add_streams<'a>(
    streams: &mut [[Block; AES_BATCH]; FOLDED_STREAMS],
    high_bits: usize,
    mut columns: impl Iterator<Item = &'a mut [Block]>,
    sum: &'a mut [Block],
) {
    let low_columns = std::array::from_fn(|_| columns.next().unwrap_or_default());
    fold(streams, low_columns);
    let set = columns
        .enumerate()
        .filter_map(|(bit, column)| (high_bits >> bit & 1 == 1).then_some(column));
    for total in set.chain([sum]) {
        let words = bytemuck::cast_slice_mut::<Block, u64>(total).iter_mut();
        for (word, part) in words.zip(bytemuck::cast_slice::<Block, u64>(&streams[0])) {
            *word ^= part;
        }
    }
}

/// Adds to each column j the streams whose place has bit j set, and replaces the first stream by the XOR of all.
#[inline(always)]
fn fold(
    streams: &mut [[Block; AES_BATCH]; FOLDED_STREAMS],
    columns: [&mut [Block]; FOLDED_COLUMNS],
) {
    let streams: &mut [[u64; 2 * AES_BATCH]; FOLDED_STREAMS] = bytemuck::cast_mut(streams);
    let words = 2 * columns[0].len().min(AES_BATCH);
    // Slices of one known length let the loop run without bounds checks.
    let [bit_0, bit_1, bit_2, bit_3] = columns;
    let bit_0 = first_words(bit_0, words);
    let bit_1 = first_words(bit_1, words);
    let bit_2 = first_words(bit_2, words);
    let bit_3 = first_words(bit_3, words);
    for at in 0..words {
        // The XOR of the streams with each value of the index's low two bits, and of its high two.
        let mut low = [0; 4];
        let mut high = [0; 4];
        for (leaf, stream) in streams.iter().enumerate() {
            low[leaf % 4] ^= stream[at];
            high[leaf / 4] ^= stream[at];
        }
        bit_0[at] ^= low[1] ^ low[3];
        bit_1[at] ^= low[2] ^ low[3];
        bit_2[at] ^= high[1] ^ high[3];
        bit_3[at] ^= high[2] ^ high[3];
        streams[0][at] = high[0] ^ high[1] ^ high[2] ^ high[3];
    }
}

#[inline(always)]
fn first_words(blocks: &mut [Block], words: usize) -> &mut [u64] {
    &mut bytemuck::cast_slice_mut(blocks)[..words]
}

/// h.
struct Check(Polyval);

impl Check {
    fn new(body: &[u8]) -> Check {
        // BLAKE3 is fastest on input that starts a chunk, hence the inner hash.
        let key = hash::<{ Block::BYTES }>("weft OT challenge", &[blake3::hash(body).as_bytes()]);
        Check(Polyval::new(&key.into()))
    }

    fn hash(&self, column: &[Block]) -> Block {
        let mut polyval = self.0.clone();
        polyval.update_padded(bytemuck::cast_slice(column));
        Block::from_bytes(&polyval.finalize().into())
    }

    /// A digest of h(column j) ⊕ offset(j) over all columns.
    fn digest(&self, matrix: &[Block], offset: impl Fn(usize) -> Block) -> Seed {
        let columns = matrix.chunks_exact(matrix.len() / COLUMNS).enumerate();
        let hashes =
            Vec::from_iter(columns.map(|(index, column)| self.hash(column) ^ offset(index)));
        hash("weft OT check", &[bytemuck::cast_slice(&hashes)])
    }
}
