//! The sums for somebody who holds every site's rows. It defines what each engine must come to.

use std::collections::BTreeMap;

use super::description::{Factor, Function, Joint, Product, SiteFactor, Sums};

/// Each sum modulo 2^64. `rows` has each site's rows for the same `slots`, which need not be all of them.
pub fn totals(sums: &Sums, slots: usize, rows: &[Vec<i32>], table: &[u32]) -> Vec<i64> {
    let of_site = |factor: &SiteFactor| -> Vec<i64> {
        let rows = rows[factor.site].chunks_exact(sums.table.row_length(factor.site));
        rows.map(|row| factor.value(row)).collect()
    };
    let mut results = Vec::new();
    for joint in &sums.joints {
        let terms: Vec<Vec<i64>> = joint.terms.iter().map(of_site).collect();
        results.extend(joint_results(joint, slots, &terms, table));
    }

    let all_sums = || sums.batches.iter().flat_map(|batch| &batch.sums);
    let mut columns = BTreeMap::new();
    for factor in all_sums().flatten().flat_map(|product| &product.factors) {
        columns.entry(factor).or_insert_with(|| match factor {
            Factor::Site(factor) => of_site(factor),
            Factor::Joint { result, .. } => results[*result].clone(),
        });
    }
    let total = |product: &Product| {
        let mut values = vec![product.times; slots];
        for factor in &product.factors {
            for (value, factor) in values.iter_mut().zip(&columns[factor]) {
                *value = value.wrapping_mul(*factor);
            }
        }
        values.into_iter().fold(0, i64::wrapping_add)
    };
    all_sums()
        .map(|sum| sum.iter().map(total).fold(0, i64::wrapping_add))
        .collect()
}

/// Each of a joint's results, for every slot.
fn joint_results(joint: &Joint, slots: usize, terms: &[Vec<i64>], table: &[u32]) -> Vec<Vec<i64>> {
    let sum_in = |slot: usize| terms.iter().map(|term| term[slot]).sum();
    let arguments: Vec<i64> = (0..slots).map(sum_in).collect();
    match &joint.function {
        Function::Within(ranges) => {
            let is_within = |&[low, high]: &[i64; 2]| {
                arguments
                    .iter()
                    .map(|&sum| ((low <= sum) & (sum < high)).into())
                    .collect()
            };
            ranges.iter().map(is_within).collect()
        }
        Function::Read { shift, widths, .. } => {
            let last = table.len() as i64 - 1;
            let entry = |sum: &i64| i64::from(table[(sum >> shift).clamp(0, last) as usize]);
            let field = |(at, width): (usize, &usize)| {
                let start: usize = widths[..at].iter().sum();
                arguments
                    .iter()
                    .map(|sum| entry(sum) >> start & ((1 << width) - 1))
                    .collect()
            };
            widths.iter().enumerate().map(field).collect()
        }
        Function::Select(keys) => {
            let both = || terms[0].iter().zip(&terms[1]);
            let selected =
                |key| both().map(move |(first, second)| second * i64::from(first == key));
            keys.iter().map(|key| selected(key).collect()).collect()
        }
    }
}
