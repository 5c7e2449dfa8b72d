//! From a float to the nearest integer, without the call that `round_ties_even` is on plain x86-64.

/// 1.5·2^52. Beside it, floats are one apart.
const SHIFT: f64 = (3u64 << 51) as f64;

/// Ties go to the even integer, NaN to zero, and whatever is beyond an `i32` to its nearest end.
#[inline]
pub fn rounded(value: f64) -> i32 {
    ((value + SHIFT) - SHIFT) as i32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_rounds_as_the_standard_library_does() {
        let powers = (-60..1024).map(|exponent| 2f64.powi(exponent));
        let halves = (0..2000).map(|count| f64::from(count) / 2.0);
        let near_the_end = (-4..4).map(|count| f64::from(i32::MAX) + f64::from(count) / 2.0);
        let special = [f64::NAN, f64::INFINITY, SHIFT];
        for centre in powers.chain(halves).chain(near_the_end).chain(special) {
            for value in [centre.next_down(), centre, centre.next_up()] {
                assert_eq!(rounded(value), value.round_ties_even() as i32, "{value}");
                assert_eq!(
                    rounded(-value),
                    (-value).round_ties_even() as i32,
                    "-{value}"
                );
            }
        }
    }
}
