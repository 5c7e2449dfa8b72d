//! Arrays as bytes: a line of JSON with each one's shape, then their values as floats of 4 little-endian bytes.

use std::io::{BufRead, ErrorKind, Read};

use serde::de::DeserializeOwned;

use super::document::Shapes;
use crate::error::{Error, Result, error};

/// Above what the most arrays take, with the longest names.
const MAX_LINE_BYTES: u64 = 1 << 23;
const READ_AT_ONCE: usize = 1 << 14;

pub fn to_bytes(floats: &[f32]) -> Vec<u8> {
    Vec::from_iter(floats.iter().map(|float| float.to_le_bytes())).into_flattened()
}

pub fn from_bytes(bytes: &[u8]) -> impl Iterator<Item = f32> {
    bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes)
}

pub struct ArrayReader<R> {
    pub input: R,
    /// In messages.
    pub name: &'static str,
}

impl<R: BufRead> ArrayReader<R> {
    pub fn line<T: DeserializeOwned>(&mut self) -> Result<T> {
        let mut line = Vec::new();
        let read = self
            .input
            .by_ref()
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line);
        read.map_err(|cause| self.unreadable(cause))?;
        serde_json::from_slice(&line).map_err(|cause| self.unreadable(cause))
    }

    /// All that there is, end to end.
    pub fn whole(mut self, wanted: &Shapes) -> Result<Vec<f32>> {
        let given = self.line()?;
        self.check_shapes(&given, wanted)?;
        let floats = self.floats(wanted.values().map(|it| it.iter().product::<usize>()).sum())?;
        self.finish().map(|()| floats)
    }

    /// Arrays that have one more dimension in front, of 1 to `most` patients. Returns each patient's, end to end.
    pub fn batch(&mut self, wanted: &Shapes, most: usize) -> Result<Vec<Vec<f32>>> {
        let given: Shapes = self.line()?;
        let first_dimension = given.values().next().and_then(|shape| shape.first());
        let count = first_dimension.map_or(1, |&count| count.clamp(1, most));
        let of_batch =
            |(name, shape): (&String, &Vec<usize>)| (name.clone(), [&[count], &shape[..]].concat());
        self.check_shapes(&given, &wanted.iter().map(of_batch).collect())?;
        let mut patients = vec![Vec::new(); count];
        for shape in wanted.values() {
            for floats in &mut patients {
                self.append(shape.iter().product(), floats)?;
            }
        }
        Ok(patients)
    }

    pub fn finish(mut self) -> Result<()> {
        let is_at_end = self.input.fill_buf().map(<[u8]>::is_empty);
        match is_at_end.map_err(|cause| self.unreadable(cause))? {
            true => Ok(()),
            false => Err(self.has_wrong_length("more")),
        }
    }

    fn floats(&mut self, count: usize) -> Result<Vec<f32>> {
        // With room for a vote.
        let mut floats = Vec::with_capacity(count + 1);
        self.append(count, &mut floats).map(|()| floats)
    }

    fn append(&mut self, count: usize, floats: &mut Vec<f32>) -> Result<()> {
        let mut buffer = vec![0; size_of::<f32>() * READ_AT_ONCE.min(count)];
        for start in (0..count).step_by(READ_AT_ONCE) {
            let bytes = &mut buffer[..size_of::<f32>() * READ_AT_ONCE.min(count - start)];
            let read = self.input.read_exact(bytes);
            read.map_err(|cause| match cause.kind() {
                ErrorKind::UnexpectedEof => self.has_wrong_length("fewer"),
                _ => self.unreadable(cause),
            })?;
            floats.extend(from_bytes(bytes));
        }
        Ok(())
    }

    fn check_shapes(&self, given: &Shapes, wanted: &Shapes) -> Result<()> {
        let mut names = wanted.keys().chain(given.keys());
        let Some(name) = names.find(|name| given.get(*name) != wanted.get(*name)) else {
            return Ok(());
        };
        let shape = |shapes: &Shapes| match shapes.get(name) {
            Some(shape) => format!("has the shape {shape:?}"),
            None => "is missing".into(),
        };
        Err(error!(
            BadRequest,
            "the array {name:?} {} in {}, and {} in the training",
            shape(given),
            self.name,
            shape(wanted)
        ))
    }

    fn has_wrong_length(&self, comparison: &str) -> Error {
        error!(
            BadRequest,
            "{} has {comparison} floats of 4 bytes than its shapes call for", self.name
        )
    }

    fn unreadable(&self, cause: impl std::fmt::Display) -> Error {
        error!(BadRequest, "{}: {cause}", self.name)
    }
}
