//! Reduces the rows of any source to a snapshot.

use std::path::Path;

use weft_stats::charter::Charter;

use super::columns::ColumnReader;
use super::header::Wanted;
use super::id_columns::IdColumns;
use super::id_reader::IdReader;
use super::merge::Merger;
use super::numbers::Numbers;
use super::options::Options;
use super::patients::{Patient, Rows};
use super::snapshot::Snapshot;
use super::source::{Row, Source};
use super::summary::Summary;
use crate::error::{Result, require};

pub struct Reducer<'a> {
    site: &'a str,
    capacity: usize,
    /// The id's columns, then the charter's.
    wanted: Wanted,
    ids: IdReader<'a>,
    columns: Vec<ColumnReader<'a>>,
    /// One for all columns, since a table has one decimal mark.
    numbers: Numbers,
    rows: Rows,
    scratch: Option<&'a Path>,
}

impl<'a> Reducer<'a> {
    pub fn new(charter: &'a Charter, site: &'a str, options: &'a Options) -> Result<Reducer<'a>> {
        charter.site(site)?;
        let id_columns = IdColumns::new(charter, options)?;
        let id_headers = id_columns.headers();
        require!(
            id_headers.iter().all(|name| !name.trim().is_empty()),
            BadRequest,
            "`--id` has an empty column name"
        );
        let columns: Vec<ColumnReader> = charter
            .columns_of(site)
            .into_iter()
            .map(|(name, column)| ColumnReader::new(name, column, options.dates))
            .collect();
        let names = columns.iter().map(|reader| reader.name);
        let scratch = options.scratch.as_deref();
        Ok(Reducer {
            site,
            capacity: charter.sites[site].capacity,
            wanted: Wanted::new(id_headers.into_iter().chain(names)),
            ids: IdReader::new(id_columns, &options.real_id),
            rows: Rows::new(columns.len(), scratch),
            columns,
            numbers: Numbers::new(options.decimal),
            scratch,
        })
    }

    /// For a source that has to search for its header.
    pub fn wanted(&self) -> &Wanted {
        &self.wanted
    }

    pub fn reduce(mut self, mut source: impl Source) -> Result<(Snapshot, Summary)> {
        let positions = self.wanted.positions_in(source.header())?;
        while let Some(row) = source.next_row(&positions)? {
            self.add(&row)?;
        }
        self.ids.check_not_empty()?;
        self.numbers.check_marks(source.implies_decimal_point())?;
        self.merge()
    }

    fn add(&mut self, row: &Row) -> Result<()> {
        let (id_cells, cells) = row.cells.split_at(self.ids.width());
        let Some(id) = self.ids.read(id_cells, row.place)? else {
            return Ok(());
        };
        let each = self.columns.iter_mut().zip(cells);
        let values = each.map(|(column, &cell)| column.read(cell, row.place, &mut self.numbers));
        self.rows.push(&id, values)
    }

    fn merge(mut self) -> Result<(Snapshot, Summary)> {
        let mut snapshot = Snapshot::new(self.columns.len(), self.scratch);
        let mergers = (0..self.columns.len()).map(|place| Merger::new(place, &self.columns));
        let mut mergers = Vec::from_iter(mergers);
        for bucket in self.rows.buckets() {
            let bucket = bucket?;
            let patients = bucket.patients();
            self.ids.count_rows(&patients);
            let ids = Vec::from_iter(patients.iter().map(Patient::id));
            snapshot.append(Snapshot::IDS, ids.as_flattened())?;
            for (part, merger) in snapshot.column_parts().zip(&mut mergers) {
                snapshot.append(part, &merger.merge(&bucket, &patients))?;
            }
        }
        self.ids.check_all()?;
        let patients = snapshot.patients();
        require!(
            patients <= self.capacity,
            TooLarge,
            "the file has {patients} patients, and the charter's `capacity` for {:?} is {}",
            self.site,
            self.capacity
        );
        let summary = Summary {
            rows: self.ids.kept() + self.ids.left_out(),
            patients,
            merged: self.ids.kept() - patients,
            left_out: self.ids.left_out(),
            columns: mergers.into_iter().map(|merger| merger.summary).collect(),
        };
        Ok((snapshot, summary))
    }
}
