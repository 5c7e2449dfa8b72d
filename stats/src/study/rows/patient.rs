//! What a site has for one slot, and the functions that read it.

use crate::charter::Charter;

#[derive(Clone, Copy)]
pub struct Patient<'a> {
    /// One for each of the site's columns: a number, a level's index, or NaN.
    pub values: &'a [f64],
    /// The first byte of the id's hash, if the site has the patient.
    pub id_byte: Option<u8>,
}

/// Works something out from one site's record of a patient.
pub type Read<T> = Box<dyn Fn(Patient) -> T + Send + Sync>;

/// Appends a patient's row, which has the same length for all. It allocates nothing else.
pub type RowMaker = Box<dyn Fn(Patient, &mut Vec<i32>) + Send + Sync>;

/// The values of a patient whom the site doesn't have.
pub fn absent(site: &str, charter: &Charter) -> Vec<f64> {
    charter
        .columns_of(site)
        .iter()
        .map(|(_, column)| column.absent().unwrap_or(f64::NAN))
        .collect()
}
