//! The compute pair's session for one round of a training.
//!
//! 1. Each site checks the clients' headers, and both pay for the training, unless they have.
//! 2. They exchange their shares of each proof's verdict, and so agree on who is accepted.
//! 3. Each records that list, durably, and answers with the sum of its masks and its own noise. Under a rule on
//!    shares they work out the noisy robust sum together instead.
//!
//! A site learns who took part, and whose proofs hold. Without such a rule it takes three rounds after the handshake.

mod answer;
mod job;
mod listed;
mod opinion;

pub use job::RoundJob;
