//! weft's runtime: charters, homes, sessions, studies and the kernel commands. Programs use it through the binary.

pub mod charter;
pub mod cli;
pub mod data;
pub mod decimal;
pub mod error;
pub mod home;
pub mod identity;
pub mod kernel;
pub mod linkage;
pub mod relay;
pub mod report;
pub mod session;
pub mod study;
pub mod syntax;

/// A turn allocates and frees megabytes for each batch. The system allocator would hand them back to the kernel
/// each time, which doubles the cost of a transfer.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
