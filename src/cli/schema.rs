//! JSON Schemas, from the types that read and write each document.

use schemars::{Schema, schema_for};

use crate::charter::Charter;
use crate::kernel::program::Spec;
use crate::session::{Request, Response};
use crate::study::{Release, Study};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Document {
    Charter,
    Study,
    Program,
    Request,
    Response,
    Release,
}

impl Document {
    pub fn schema(self) -> Schema {
        match self {
            Document::Charter => schema_for!(Charter),
            Document::Study => schema_for!(Study),
            Document::Program => schema_for!(Spec),
            Document::Request => schema_for!(Request),
            Document::Response => schema_for!(Response),
            Document::Release => schema_for!(Release),
        }
    }
}
