//! weft's runtime: charters, homes, sessions, studies and the kernel commands. Programs use it through the binary.

pub mod admission;
pub mod budget;
pub mod charter;
pub mod cli;
pub mod data;
pub mod decimal;
pub mod error;
pub mod files;
pub mod home;
pub mod identity;
pub mod kernel;
pub mod linkage;
pub mod matrix;
pub mod memory;
pub mod point;
pub mod relay;
pub mod report;
pub mod session;
pub mod study;
pub mod syntax;
