//! weft's runtime: all that touches a file, a clock or another process. Programs use it through the binary.
//!
//! Each module imports only those before it: `error`, `system`, `ingest`, `home`, `training`, `session`, `render`, `jobs`, `audit`,
//! `relay`, `cli`.

pub mod audit;
pub mod cli;
pub mod error;
pub mod home;
pub mod ingest;
pub mod jobs;
pub mod relay;
pub mod render;
pub mod session;
pub mod system;
pub mod training;
