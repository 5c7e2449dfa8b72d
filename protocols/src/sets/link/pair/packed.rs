//! Slots, or shares of them, as they are sent.

use crate::bits::{BitReader, BitWriter};

pub fn packed_bytes(count: usize, bits: usize) -> usize {
    (count * bits).div_ceil(8)
}

/// The low `bits` bits of each.
pub fn pack(slots: impl IntoIterator<Item = u32>, bits: usize) -> Vec<u8> {
    let mut writer = BitWriter::default();
    for slot in slots {
        writer.push(slot.into(), bits);
    }
    writer.finish()
}

/// It goes on with zeros past the end.
pub fn unpack(bytes: &[u8], bits: usize) -> impl Iterator<Item = u32> {
    let mut reader = BitReader::new(bytes);
    std::iter::repeat_with(move || reader.take(bits) as u32)
}
