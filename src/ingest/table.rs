//! Some columns of a table, read cell by cell as for a snapshot, but with no ids and no merging.

use weft_stats::charter::Column;

use super::columns::ColumnReader;
use super::header::Wanted;
use super::id_reader::MAX_ROWS;
use super::numbers::Numbers;
use super::options::Options;
use super::source::Source;
use crate::error::{Result, require};

pub struct Table {
    /// The number by which each row is found in its source, such as its line.
    pub places: Vec<u64>,
    /// For each column and row: the number, the days since 1970 or the level's index. NaN if it is missing.
    pub columns: Vec<Vec<f64>>,
}

pub struct TableReader<'a> {
    pub wanted: Wanted,
    columns: Vec<ColumnReader<'a>>,
    numbers: Numbers,
}

impl<'a> TableReader<'a> {
    pub fn new(columns: impl Iterator<Item = (&'a str, &'a Column)>, options: &Options) -> Self {
        let columns: Vec<ColumnReader> = columns
            .map(|(name, column)| ColumnReader::new(name, column, options.dates))
            .collect();
        TableReader {
            wanted: Wanted::new(columns.iter().map(|reader| reader.name)),
            columns,
            numbers: Numbers::new(options.decimal),
        }
    }

    pub fn read(mut self, mut source: impl Source) -> Result<Table> {
        let positions = self.wanted.positions_in(source.header())?;
        let mut places = Vec::new();
        let mut columns = vec![Vec::new(); self.columns.len()];
        while let Some(row) = source.next_row(&positions)? {
            require!(
                places.len() < MAX_ROWS,
                TooLarge,
                "the file has more than {MAX_ROWS} rows"
            );
            places.push(row.place.number);
            let readers = self.columns.iter_mut();
            for ((reader, &cell), column) in readers.zip(&row.cells).zip(&mut columns) {
                column.push(reader.read(cell, row.place, &mut self.numbers)?);
            }
        }
        self.numbers.check_marks(source.implies_decimal_point())?;
        Ok(Table { places, columns })
    }
}
