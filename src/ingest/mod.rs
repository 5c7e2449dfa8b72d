//! From a custodian's table to a snapshot: one bounded value for each patient and column.
//!
//! A format is a [`Source`] of rows. The [`Reducer`] reads ids and values from any source, and merges each patient's rows.

mod columns;
mod dates;
mod delimited;
mod header;
mod id_columns;
mod id_reader;
mod ids;
mod levels;
mod merge;
mod missing;
mod numbers;
mod numeral;
mod options;
mod patients;
mod placeholders;
mod quantities;
mod reducer;
mod snapshot;
mod source;
mod spill;
mod summary;
mod table;

use std::io::Read;

use weft_stats::charter::{Charter, Column};

use crate::error::Result;
pub use dates::DateOrder;
use delimited::Delimited;
pub use header::{Header, Wanted};
pub use id_columns::IdColumns;
pub use id_reader::MAX_ROWS;
pub use ids::read_id;
pub use numbers::Mark;
pub use options::Options;
pub use reducer::Reducer;
pub use snapshot::{Snapshot, doubles};
pub use source::{Cell, Place, Row, Source};
pub use summary::{ColumnSummary, Summary};
pub use table::Table;
use table::TableReader;

/// Reads a file of delimited text.
pub fn read(
    charter: &Charter,
    site: &str,
    file: impl Read,
    options: &Options,
) -> Result<(Snapshot, Summary)> {
    let reducer = Reducer::new(charter, site, options)?;
    let source = Delimited::open(file, options.encoding.as_deref(), reducer.wanted())?;
    reducer.reduce(source)
}

/// Reads these columns of a file of delimited text, row for row. The options for ids don't apply.
pub fn read_table<'a>(
    columns: impl Iterator<Item = (&'a str, &'a Column)>,
    file: impl Read,
    options: &Options,
) -> Result<Table> {
    let reader = TableReader::new(columns, options);
    let source = Delimited::open(file, options.encoding.as_deref(), &reader.wanted)?;
    reader.read(source)
}
