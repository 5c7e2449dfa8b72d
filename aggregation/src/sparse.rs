//! Keeping only an update's largest coordinates, in work that follows from its length.

/// Of a float's bits. Without the sign, they are in the order of magnitudes.
const DIGIT_BITS: u32 = 8;

fn magnitude(value: f32) -> u32 {
    value.abs().to_bits()
}

/// Leaves the `count` largest in magnitude, and of equals the earliest. Returns what it took out.
pub fn keep_largest(update: &mut [f32], count: usize) -> Vec<f32> {
    let (least, mut equals) = least_kept(update, count.min(update.len()));
    let take_out = |value: &mut f32| {
        let is_equal = (magnitude(*value) == least) & (equals > 0);
        equals -= usize::from(is_equal);
        let is_kept = is_equal | (magnitude(*value) > least);
        let rest;
        (*value, rest) = std::hint::select_unpredictable(is_kept, (*value, 0.0), (0.0, *value));
        rest
    };
    update.iter_mut().map(take_out).collect()
}

/// The least magnitude that is kept, digit by digit, and how many of that magnitude are.
fn least_kept(update: &[f32], mut count: usize) -> (u32, usize) {
    let mut known = 0_u64;
    for shift in (0..u32::BITS).step_by(DIGIT_BITS as usize).rev() {
        let mut by_digit = [0; 1 << DIGIT_BITS];
        for &value in update {
            let head = u64::from(magnitude(value) >> shift);
            by_digit[usize::from(head as u8)] += usize::from(head >> DIGIT_BITS == known);
        }
        let mut digit = by_digit.len() - 1;
        while by_digit[digit] < count {
            count -= by_digit[digit];
            digit -= 1;
        }
        known = known << DIGIT_BITS | digit as u64;
    }
    (known as u32, count)
}
