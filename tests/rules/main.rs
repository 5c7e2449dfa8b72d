//! Model checks of the rules in docs/budget.md: every state that any schedule can reach, in a small model.
//!
//! The models are written from the rules and share no code with weft, which `tests/cli/hostile.rs` holds to them. Each
//! rule is also taken out, to show that the check then fails.

mod debits;
mod openings;
mod search;
