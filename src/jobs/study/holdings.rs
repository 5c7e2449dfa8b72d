//! The session's own copy of the link and of the columns that it uses, and what it makes of them.
//!
//! Padding is stored, linked and laid out just as patients are, so the work follows from the capacity alone.

use std::ops::Range;

use rayon::prelude::*;
use weft_protocols::io::{Blob, Blobs, Chunks, Scope, Step};
use weft_protocols::sets::{Id, Ids};
use weft_protocols::sums::{Duty, Order};
use weft_protocols::{Error, Result, Site};
use weft_stats::study::rows::Patient;

use super::manifest::{Manifest, Values};
use crate::home::KnownPart;
use crate::ingest::doubles;
use crate::session::Context;

/// Laid-out values in memory at once: 512 MiB. With more, the columns are read again for each such window of slots.
const VALUES_IN_A_WINDOW: usize = 1 << 27;
/// Stored values, and fields made of them, in memory at once beside the window.
const VALUES_IN_A_BATCH: usize = 1 << 21;
/// Rows for one thread at a time, so that their fields stay in its cache.
const ROWS_IN_A_TASK: usize = 2048;

/// Appends a patient's fields.
type MakeRow<'a> = &'a (dyn Fn(Patient, &mut Vec<i32>) + Send + Sync);

/// Where a site's rows go.
struct Slots {
    count: usize,
    /// For each row, padding too.
    of_rows: Vec<u32>,
}

pub struct Holdings<'a> {
    manifest: &'a Manifest,
    capacity: usize,
    /// Only after [`Holdings::store_ids`].
    pub ids: Ids,
    /// The first byte of each row's id.
    id_bytes: Blob<u8>,
    /// One after another, each with a double for every row.
    columns: Blob<u8>,
    /// Each row's slot: in the link, until a study aligns two sites afresh. See [`Holdings::slots_with`].
    pub slots: Blob<u32>,
    /// The noisy count for each two sites.
    pub overlaps: Blob<i64>,
    /// The fields of each slot, for the sums in hand. Each leg has the blob of its number.
    pub laid_out: Blob<i32>,
    /// What the passes have opened so far.
    pub opened: Blob<i64>,
}

impl<'m> Holdings<'m> {
    pub fn new(capacity: usize, manifest: &'m Manifest) -> Holdings<'m> {
        let scope = Scope::new("study");
        Holdings {
            manifest,
            capacity,
            ids: Ids::in_scope(&scope),
            id_bytes: scope.blob("id bytes"),
            columns: scope.blob("columns"),
            slots: scope.blob("slots"),
            overlaps: scope.blob("overlaps"),
            laid_out: scope.blob("laid out"),
            opened: scope.blob("opened"),
        }
    }

    /// All that it takes to lay out rows with no column.
    pub fn store_id_bytes(&self, blobs: &mut dyn Blobs, context: &Context) -> Result<()> {
        copy(context, &self.manifest.id_bytes, blobs, &self.id_bytes, 0)
    }

    /// All but the ids, which only an alignment needs.
    pub fn store_columns(&self, blobs: &mut dyn Blobs, context: &Context) -> Result<()> {
        self.store_id_bytes(blobs, context)?;
        for (number, column) in self.manifest.columns.iter().enumerate() {
            let start = self.offset_of(number, 0);
            match column.values {
                Values::Part(part) => copy(context, &part, blobs, &self.columns, start)?,
                Values::Level(level) => {
                    let bytes = (level as f64).to_le_bytes().repeat(self.capacity);
                    self.columns.write(blobs, start, &bytes)?;
                }
            }
        }
        Ok(())
    }

    /// Fills [`Holdings::ids`], padding too.
    pub fn store_ids(&self, step: &mut Step, context: &Context) -> Result<()> {
        let mut ids = Vec::with_capacity(self.capacity * size_of::<Id>());
        context.read_part(&self.manifest.ids, |piece| {
            ids.extend_from_slice(piece);
            Ok(())
        })?;
        let (ids, _) = ids.as_chunks();
        self.ids
            .store(step.blobs, &mut step.random, ids, self.capacity)
    }

    /// In the table that it has with one peer, or else in the common one.
    pub fn slots_with(&self, peer: Option<Site>) -> Blob<u32> {
        peer.map_or(self.slots.clone(), |peer| self.slots.numbered(peer))
    }

    pub fn read_slots(&self, blobs: &mut dyn Blobs, peer: Option<Site>) -> Result<Vec<u32>> {
        self.slots_with(peer).read(blobs, 0..self.capacity)
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    fn slots_in(&self, blobs: &mut dyn Blobs, order: Order) -> Result<Slots> {
        let Order::Aligned { slots: count, peer } = order else {
            return Ok(Slots {
                count: self.capacity,
                of_rows: (0..self.capacity as u32).collect(),
            });
        };
        let of_rows = self.read_slots(blobs, peer)?;
        if !of_rows.iter().all(|&slot| (slot as usize) < count) {
            return Err(Error::State("the link does not fit the charter"));
        }
        Ok(Slots { count, of_rows })
    }

    /// Fills [`Holdings::laid_out`] for one leg. `of_holder` appends the fields of the duty's holder. `absent` has the
    /// values of a patient whom the site doesn't have, and may stop short of the site's last columns.
    ///
    /// It makes a row for each of its own, patient or padding, and one for all slots that get none of those.
    pub fn lay_out(
        &self,
        blobs: &mut dyn Blobs,
        duty: &Duty,
        absent: &[f64],
        of_holder: Option<MakeRow>,
    ) -> Result<()> {
        let nobody = Patient {
            values: absent,
            id_byte: None,
        };
        let make_row = |patient: Patient, row: &mut Vec<i32>| {
            if let Some(make_row) = of_holder {
                make_row(if duty.has_nobody { nobody } else { patient }, row);
            }
            if let Some(must_have) = duty.must_have {
                row.push((patient.id_byte.is_some() != must_have).into());
            }
        };
        let mut of_nobody = Vec::new();
        make_row(nobody, &mut of_nobody);
        let width = of_nobody.len();
        if width == 0 {
            return Ok(());
        }
        let slots = self.slots_in(blobs, duty.order)?;
        let batches = Chunks::new(self.capacity, VALUES_IN_A_BATCH / (width + absent.len()));
        for window_slots in Chunks::new(slots.count, VALUES_IN_A_WINDOW / width).iter() {
            let mut window = Window {
                fields: of_nobody.repeat(window_slots.len()),
                slots: window_slots,
                width,
            };
            for rows in batches.iter() {
                let batch = self.batch(blobs, rows.clone(), absent)?;
                window.fill(&batch, &slots.of_rows[rows], &make_row);
            }
            self.laid_out.numbered(duty.leg).write(
                blobs,
                window.slots.start * width,
                &window.fields,
            )?;
        }
        Ok(())
    }

    fn batch<'a>(
        &self,
        blobs: &mut dyn Blobs,
        rows: Range<usize>,
        absent: &'a [f64],
    ) -> Result<Batch<'a>> {
        let mut columns = Vec::new();
        for (number, column) in self.manifest.columns.iter().enumerate() {
            if column.in_patient < absent.len() {
                let bytes = self.offset_of(number, rows.start)..self.offset_of(number, rows.end);
                columns.push(Column {
                    place: column.in_patient,
                    values: doubles(&self.columns.read(blobs, bytes)?).collect(),
                });
            }
        }
        Ok(Batch {
            patients: (self.manifest.patients()).saturating_sub(rows.start),
            id_bytes: self.id_bytes.read(blobs, rows)?,
            columns,
            absent,
        })
    }

    /// In [`Holdings::columns`].
    fn offset_of(&self, column: usize, row: usize) -> usize {
        (column * self.capacity + row) * size_of::<f64>()
    }
}

/// A part of the snapshot, into `blob` from `at` on.
fn copy(
    context: &Context,
    part: &KnownPart,
    blobs: &mut dyn Blobs,
    blob: &Blob<u8>,
    mut at: usize,
) -> Result<()> {
    Ok(context.read_part(part, |piece| {
        blob.write(blobs, at, piece)?;
        at += piece.len();
        Ok(())
    })?)
}

/// The fields of some consecutive slots.
struct Window {
    slots: Range<usize>,
    width: usize,
    fields: Vec<i32>,
}

impl Window {
    /// Lays out those of the batch's rows whose slots are in the window.
    fn fill(
        &mut self,
        batch: &Batch,
        slots: &[u32],
        make_row: &(impl Fn(Patient, &mut Vec<i32>) + Sync),
    ) {
        let mut rows = Vec::from_iter(0..slots.len());
        rows.retain(|&row| self.slots.contains(&(slots[row] as usize)));
        let fields_of = |rows: &[usize]| {
            let mut values = batch.absent.to_vec();
            let mut fields = Vec::with_capacity(rows.len() * self.width);
            for &row in rows {
                make_row(batch.patient(row, &mut values), &mut fields);
            }
            fields
        };
        let made: Vec<Vec<i32>> = rows.par_chunks(ROWS_IN_A_TASK).map(fields_of).collect();
        let made = made.iter().flat_map(|fields| fields.chunks(self.width));
        for (&row, fields) in rows.iter().zip(made) {
            let start = (slots[row] as usize - self.slots.start) * self.width;
            self.fields[start..][..self.width].copy_from_slice(fields);
        }
    }
}

/// Some consecutive rows of the snapshot.
struct Batch<'a> {
    /// Rows from this one on are padding.
    patients: usize,
    id_bytes: Vec<u8>,
    columns: Vec<Column>,
    absent: &'a [f64],
}

struct Column {
    /// Among a patient's values.
    place: usize,
    values: Vec<f64>,
}

impl Batch<'_> {
    /// A row of padding is an absent patient. `values` is room for its values.
    #[inline]
    fn patient<'v>(&self, row: usize, values: &'v mut [f64]) -> Patient<'v> {
        let is_patient = row < self.patients;
        for column in &self.columns {
            // Read for padding too, or its rows would be quicker by a miss of the cache.
            let stored = std::hint::black_box(column.values[row]);
            let absent = self.absent[column.place];
            values[column.place] = if is_patient { stored } else { absent };
        }
        Patient {
            values,
            id_byte: is_patient.then_some(self.id_bytes[row]),
        }
    }
}
