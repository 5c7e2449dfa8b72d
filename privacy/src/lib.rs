//! weft's differential privacy, all in exact arithmetic. It has no I/O, and knows nothing of studies.
//!
//! | Module | Answers |
//! |---|---|
//! | [`sensitivity`] | How far can one patient move these sums? |
//! | [`calibrate`] | What noise hides that, for a given budget? |
//! | [`budget`] | What may these sums spend, and by which calibration? |
//! | [`allocation`] | Which mechanism does a release use, and how is its budget split? |
//! | [`training`] | What noise do all rounds of a training need? |
//! | [`accounting`] | What do all releases cost together? |

pub mod accounting;
pub mod allocation;
pub mod budget;
pub mod calibrate;
mod curve;
pub mod decimal;
pub mod pure;
pub mod sensitivity;
pub mod training;
