//! The shape of SoftSpoken's matrix.

use crate::ot::base;

/// The security parameter: base transfers, columns of the matrix, and bits of a label.
pub const COLUMNS: usize = base::TRANSFERS;

/// How the columns are grouped. A group shares one correction, so wider ones trade more AES for fewer bytes.
#[derive(Clone, Copy)]
pub struct Grouping {
    /// The columns of a group. IKNP has 1.
    pub width: usize,
}

/// 4 bytes a transfer.
pub const NARROW: Grouping = Grouping { width: 4 };
/// 2 bytes a transfer, for eight times the AES.
pub const WIDE: Grouping = Grouping { width: 8 };

impl Grouping {
    pub fn groups(self) -> usize {
        COLUMNS / self.width
    }

    /// The seeds of one group.
    pub fn leaves(self) -> usize {
        1 << self.width
    }
}
