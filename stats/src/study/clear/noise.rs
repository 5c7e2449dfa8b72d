//! What a pass opens, from plain sums and plain draws.

use weft_protocols::machine::Draws;
use weft_protocols::random::Seed;

use crate::query::{Disclosure, Noising};

/// The key of each of the pair.
pub type NoiseKeys = [Seed; 2];

/// None unless there is one of `sums` for each value that the pass opens.
pub fn open(
    noising: &Noising,
    draws: &Draws,
    mut sums: &[i64],
    keys: &NoiseKeys,
) -> Option<Vec<i64>> {
    let mut opened: Vec<Vec<i64>> = vec![];
    for batch in &noising.batches {
        let noise = draws.in_clear(batch.draws, keys).ok()?;
        let exact = sums.split_off(..noise.len())?;
        let clamp = |(&sum, draw)| batch.clamp(i128::from(sum) + draw);
        let noisy = exact.iter().zip(noise).map(clamp);
        let values = match &batch.disclosure {
            &Disclosure::PLAIN => noisy.collect(),
            Disclosure::Coarsened(coarsening) => noisy.map(|it| coarsening.apply(it)).collect(),
            Disclosure::IfCounted(stretches) => {
                let counts = stretches
                    .iter()
                    .flat_map(|(batch, elements)| &opened[*batch][elements.clone()]);
                let shown = |(value, &count)| if count == 0 { 0 } else { value };
                noisy.zip(counts).map(shown).collect()
            }
        };
        opened.push(values);
    }
    sums.is_empty().then(|| opened.concat())
}
