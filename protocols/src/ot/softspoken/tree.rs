//! From base transfers to all-but-one transfers.
//!
//! For each group's bits d of Δ the receiver grows a GGM tree of seeds, and the sender learns all but seed d. At
//! each level the receiver masks the XOR of the left children and the XOR of the right ones with a base transfer's
//! two keys; the sender can open only the side off its path. A digest of the leaves' tags shows that they agree.
//!
//! The sender lacks one node in each level of each tree, and each level has a hash key of its own. So a guess at a node
//! can be tested against that one alone.
//!
//! The sender keeps seed x at position x ⊕ d, so that no address depends on Δ and the missing seed is at 0.

use std::borrow::Cow;

use subtle::ConstantTimeEq;

use super::parameters::Grouping;
use crate::block::Block;
use crate::io::{Message, Reader};
use crate::random::{Random, Seed, hash};
use crate::{Error, Result};

/// A commitment to a leaf.
type Tag = [Block; 2];

/// The receiver's message.
pub struct Trees {
    grouping: Grouping,
    /// Fresh. It keys the hashes.
    salt: Block,
    /// For each level of each tree, the masked XOR of the left children and that of the right ones.
    levels: Vec<[Block; 2]>,
    /// For each tree the XOR of its leaves' tags, from which the sender gets the tag that it lacks.
    tag_sums: Vec<Tag>,
    /// Of all tags.
    digest: Seed,
}

impl Message for Trees {
    type Shape = Grouping;

    fn length(grouping: Grouping) -> usize {
        let tree = grouping.width * size_of::<[Block; 2]>() + size_of::<Tag>();
        Block::BYTES + grouping.groups() * tree + size_of::<Seed>()
    }

    fn encode(&self) -> Cow<'_, [u8]> {
        let parts: [&[u8]; 4] = [
            &self.salt.to_bytes(),
            bytemuck::cast_slice(&self.levels),
            bytemuck::cast_slice(&self.tag_sums),
            &self.digest,
        ];
        parts.concat().into()
    }

    fn read(reader: &mut Reader, grouping: Grouping) -> Result<Trees> {
        Ok(Trees {
            grouping,
            salt: reader.value()?,
            levels: reader.values(grouping.groups() * grouping.width)?,
            tag_sums: reader.values(grouping.groups())?,
            digest: reader.value()?,
        })
    }
}

/// The sender's choices in the base transfers: at each level, the side off its path.
pub fn base_choices(delta: Block) -> Block {
    delta ^ Block([u64::MAX; 2])
}

impl Trees {
    /// The receiver's part, from both keys of each base transfer. It keeps the seeds.
    pub fn grow(
        grouping: Grouping,
        random: &mut Random,
        keys: &[[Block; 2]],
    ) -> (Trees, Vec<Block>) {
        let salt = Block::from_bytes(&random.array());
        let mut levels = keys.to_vec();
        let mut tag_sums = Vec::new();
        let mut seeds = Vec::new();
        let mut tags = Vec::new();
        for (group, levels) in levels.chunks_exact_mut(grouping.width).enumerate() {
            let tree = Tree { salt, group };
            let nodes = tree.grow(Block::from_bytes(&random.array()), levels);
            let leaves = tree.leaves(grouping.width, &nodes);
            tag_sums.push(xor_all(&leaves.tags));
            seeds.extend(leaves.seeds);
            tags.extend(leaves.tags);
        }
        let trees = Trees {
            grouping,
            salt,
            levels,
            tag_sums,
            digest: digest(&tags),
        };
        (trees, seeds)
    }

    /// The sender's part, from the chosen key of each base transfer.
    pub fn puncture(&self, delta: Block, keys: &[Block]) -> Result<Vec<Block>> {
        let depth = self.grouping.width;
        let mut seeds = Vec::new();
        let mut tags = Vec::new();
        for (group, &tag_sum) in self.tag_sums.iter().enumerate() {
            let tree = Tree {
                salt: self.salt,
                group,
            };
            let columns = group * depth..(group + 1) * depth;
            let path = Vec::from_iter(columns.clone().map(|column| delta.bit(column)));
            let nodes = tree.all_but_one(&self.levels[columns.clone()], &keys[columns], &path);
            let mut leaves = tree.leaves(depth, &nodes);
            leaves.tags[0] = xor_all(&[xor_all(&leaves.tags[1..]), tag_sum]);
            seeds.extend(leaves.seeds);
            tags.extend(in_receivers_order(leaves.tags, &path));
        }
        if !bool::from(digest(&tags).ct_eq(&self.digest)) {
            return Err(Error::Peer("the OT trees failed their consistency check"));
        }
        Ok(seeds)
    }
}

/// One group's.
struct Tree {
    salt: Block,
    group: usize,
}

struct Leaves {
    seeds: Vec<Block>,
    tags: Vec<Tag>,
}

impl Tree {
    /// The last nodes. It adds each level's two sums to `levels`.
    fn grow(&self, root: Block, levels: &mut [[Block; 2]]) -> Vec<Block> {
        let mut nodes = vec![Block::default(); 1 << levels.len()];
        nodes[0] = root;
        for (level, [lefts, rights]) in levels.iter_mut().enumerate() {
            let key = self.key(level);
            let width = 1 << level;
            for at in 0..width {
                let [left, right] = split(&key, nodes[at]);
                nodes[at] = left;
                nodes[at + width] = right;
                *lefts ^= left;
                *rights ^= right;
            }
        }
        nodes
    }

    /// The last nodes, each at its index ⊕ `path`. The one at 0 is unknown.
    fn all_but_one(&self, levels: &[[Block; 2]], keys: &[Block], path: &[bool]) -> Vec<Block> {
        let mut nodes = vec![Block::default(); 1 << path.len()];
        for (level, &turn) in path.iter().enumerate() {
            let key = self.key(level);
            let width = 1 << level;
            let [_, off_path] = swap_if(turn, levels[level]);
            let mut sibling = off_path ^ keys[level];
            for at in 1..width {
                let [along, off] = swap_if(turn, split(&key, nodes[at]));
                nodes[at] = along;
                nodes[at + width] = off;
                sibling ^= off;
            }
            nodes[width] = sibling;
        }
        nodes
    }

    fn leaves(&self, depth: usize, nodes: &[Block]) -> Leaves {
        let key = self.key(depth);
        let parts = nodes.iter().map(|&node| split::<3>(&key, node));
        let (seeds, tags) = parts.map(|[seed, tag @ ..]| (seed, tag)).unzip();
        Leaves { seeds, tags }
    }

    fn key(&self, level: usize) -> Seed {
        let place = [self.group as u8, level as u8];
        hash("weft OT tree level", &[&self.salt.to_bytes(), &place])
    }
}

/// Moves the tag at x ⊕ `path` to x, by swaps that don't branch on the path.
fn in_receivers_order(mut tags: Vec<Tag>, path: &[bool]) -> Vec<Tag> {
    for (level, &turn) in path.iter().enumerate() {
        let width = 1 << level;
        for pair in tags.chunks_exact_mut(2 * width) {
            let (lefts, rights) = pair.split_at_mut(width);
            for (left, right) in lefts
                .as_flattened_mut()
                .iter_mut()
                .zip(rights.as_flattened_mut())
            {
                [*left, *right] = swap_if(turn, [*left, *right]);
            }
        }
    }
    tags
}

/// Several blocks from one.
fn split<const N: usize>(key: &Seed, node: Block) -> [Block; N] {
    let mut blocks = [Block::default(); N];
    blake3::Hasher::new_keyed(key)
        .update(&node.to_bytes())
        .finalize_xof()
        .fill(bytemuck::cast_slice_mut(&mut blocks));
    blocks
}

fn xor_all(tags: &[Tag]) -> Tag {
    tags.iter().fold(Tag::default(), |sum, tag| {
        [sum[0] ^ tag[0], sum[1] ^ tag[1]]
    })
}

fn digest(tags: &[Tag]) -> Seed {
    hash("weft OT tree check", &[bytemuck::cast_slice(tags)])
}

fn swap_if(swap: bool, [left, right]: [Block; 2]) -> [Block; 2] {
    let change = (left ^ right).times(swap);
    [left ^ change, right ^ change]
}

#[cfg(test)]
mod tests {
    use super::super::parameters::{COLUMNS, NARROW, WIDE};
    use super::*;

    const DELTA: Block = Block([0x0123_4567_89ab_cdef, 0xfedc_ba98_7654_3210]);

    /// The receiver's seeds, and the sender's if it accepts the message after `change`.
    fn both_sides(
        grouping: Grouping,
        change: impl FnOnce(&mut [u8]),
    ) -> (Vec<Block>, Result<Vec<Block>>) {
        let mut random = Random::new([1; 32]);
        let pairs = Vec::from_iter(
            (0..COLUMNS).map(|_| [(); 2].map(|()| Block::from_bytes(&random.array()))),
        );
        let chosen = pairs
            .iter()
            .enumerate()
            .map(|(at, pair)| pair[usize::from(base_choices(DELTA).bit(at))]);
        let (trees, seeds) = Trees::grow(grouping, &mut random, &pairs);
        let mut bytes = trees.encode().into_owned();
        change(&mut bytes);
        let trees = Trees::decode(bytes, grouping).unwrap();
        (seeds, trees.puncture(DELTA, &Vec::from_iter(chosen)))
    }

    #[test]
    fn the_sender_gets_every_seed_but_the_one_that_delta_names() {
        for grouping in [NARROW, WIDE] {
            let leaves = grouping.leaves();
            let (all, punctured) = both_sides(grouping, |_| ());
            let punctured = punctured.unwrap();
            assert_eq!(punctured.len(), grouping.groups() * leaves);
            for (group, (all, held)) in all.chunks(leaves).zip(punctured.chunks(leaves)).enumerate()
            {
                let delta = u128::from_le_bytes(DELTA.to_bytes());
                let missing = (delta >> (grouping.width * group)) as usize % leaves;
                for (at, &seed) in held.iter().enumerate() {
                    assert_eq!(seed == all[at ^ missing], at > 0);
                }
            }
        }
    }

    #[test]
    fn an_inconsistent_tree_is_refused() {
        for grouping in [NARROW, WIDE] {
            let tag_sums = Block::BYTES + COLUMNS * size_of::<[Block; 2]>();
            for at in [0, 16, 112, tag_sums, Trees::length(grouping) - 32] {
                let (_, punctured) = both_sides(grouping, |bytes| {
                    bytes[at] ^= 1;
                    bytes[at + Block::BYTES] ^= 2;
                });
                assert!(punctured.is_err(), "byte {at}");
            }
        }
    }
}
