//! The two sizes of an expansion. They have the outputs and secrets of emp-ot's `ferret_b10` and `ferret_b12`, with twice
//! the noise, which a matrix as sparse as ours needs. docs/silent-ot.md has the attack. None may get deeper trees, more
//! outputs or a shorter secret.

/// Of learning parity with regular noise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameters {
    /// The weight of the noise. An expansion may stop short of it, which only shows fewer samples.
    pub trees: usize,
    /// One in 2^depth outputs has noise.
    pub depth: usize,
    /// The secret's length, a power of two.
    pub secret: usize,
}

/// For the first expansion, whose base transfers cost 2 bytes each.
pub const SMALL: Parameters = Parameters {
    trees: 1700,
    depth: 9,
    secret: 1 << 16,
};

/// For all later ones, since it sends under a third as much for each output.
pub const LARGE: Parameters = Parameters {
    trees: 3040,
    depth: 11,
    secret: 1 << 18,
};

impl Parameters {
    /// The same, with only as many trees as give `outputs`.
    pub fn cut_to(self, outputs: usize) -> Parameters {
        Parameters {
            trees: self.trees.min(outputs.div_ceil(self.leaves())),
            ..self
        }
    }

    pub const fn leaves(self) -> usize {
        1 << self.depth
    }

    pub const fn outputs(self) -> usize {
        self.trees * self.leaves()
    }

    /// The transfers that an expansion spends: the secret, and then one for each level of each tree.
    pub const fn base(self) -> usize {
        self.secret + self.trees * self.depth
    }

    /// A tree's first level needs none.
    pub const fn corrections_of_a_tree(self) -> usize {
        self.depth - 1
    }

    pub const fn corrections(self) -> usize {
        self.trees * self.corrections_of_a_tree()
    }
}
