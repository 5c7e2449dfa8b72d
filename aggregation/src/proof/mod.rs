//! A proof, on shares, that ‖x‖² ≤ B over the integers. It follows PINE, with another argument for the sum of squares.
//!
//! The client shares these sections in turn. Each challenge is a hash of the server's shares so far.
//!
//! | Section | Holds | Its challenge |
//! |---|---|---|
//! | Update | x | Vectors Z of −1, 0 and 1 |
//! | Ranges | The Gram matrix of x. Bits that spell ‖x‖², each lane's part of it, and each ⟨Z, lane⟩ + W | Weights c to fold x by, and a ρ for each bit b |
//! | Folds | The Gram matrix of the vector so far, which starts as the folded x and the ρ·b | Weights c to fold it by, until one number y is left |
//! | Blinding | A random r, then y·r and r² | A weight c for r, and one for each linear check |
//!
//! Small projections show that no lane's squares wrap round p, and the rest that each sum is at most B. Each verifier
//! gives a [`Verdict`], and the three add up to (z, z², 0) for a uniform z. So they show nothing of x. An upload fixes
//! its own challenges, so a verifier that is asked twice says the same.

mod gram;
mod layout;
mod projections;
mod prover;
mod range;
mod transcript;
mod verifier;

pub use layout::{matches, sections, upload_bytes};
pub(crate) use projections::PROJECTIONS;
pub use prover::{Upload, prove};
pub use verifier::{Verdict, verify};
