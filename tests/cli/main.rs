//! The binary, driven as an outside program would.

mod budget;
mod charter;
mod commands;
mod compute;
mod linkage;
mod load;
mod psi;
mod sessions;
mod studies;
mod support;
mod vectors;
