//! What weft needs of the operating system.

pub mod age;
pub mod clock;
pub mod command;
pub mod disk;
pub mod documents;
pub mod files;
pub mod locality;
pub mod memory;
pub mod random;
pub mod seal;
