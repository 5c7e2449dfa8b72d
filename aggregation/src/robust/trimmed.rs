//! The trimmed sum: each coordinate's values are sorted, and those in the middle are added up.

use weft_protocols::machine::Value;

use super::Inputs;
use super::assembly::Assembly;

/// Of all clients together. It allows 10⁴ parameters from 100 clients.
pub const MAX_VALUES: usize = 1 << 20;

pub fn sum(assembly: &mut Assembly, inputs: &Inputs, faulty: usize) -> Value {
    let Inputs { ball, shares, .. } = inputs;
    let clients = shares.len();
    let of_coordinate = |at: usize| shares.iter().map(move |share| share.elements[at]);
    let values = assembly.lift((0..ball.length).flat_map(of_coordinate), ball.radius());
    assembly.sum_of_ranks(&values, clients, faulty..clients - faulty)
}
