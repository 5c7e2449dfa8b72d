//! The charter: the pins, the policy and the schema that all parties share.
//!
//! `analysts`, `budget`, `clients`, `column`, `cuts`, `events`, `group`, `id_parts`, `pin` and `rules` are its parts, and `document` is the whole. The
//! rest work on the whole: `reading` checks it, `population` and `permission` apply it, `subset` narrows it to a job's
//! sites and `excerpt` to a study's columns, `pooled` makes one site of each group, and `changes` compares two.

mod analysts;
mod budget;
mod changes;
mod clients;
mod column;
mod cuts;
mod document;
pub mod events;
mod excerpt;
mod group;
mod id_parts;
mod permission;
mod pin;
mod pooled;
mod population;
mod reading;
mod rules;
mod shown;
mod subset;

pub use analysts::{Allowance, Analyst};
pub use budget::{check_delta, check_epsilon, resolve_epsilon};
pub use clients::{Client, MAX_CLIENTS, Trainings, Unit};
pub use column::{Column, Merge, check_bounds};
pub use document::Charter;
pub use excerpt::Excerpt;
pub use group::Group;
pub use id_parts::{IdPart, IdPartType, IdParts, IdRule, MAX_ID_PARTS};
pub use pin::{Lists, MAX_CAPACITY, Pin};
pub use pooled::{MAX_HOLDERS, column_of_sites};
pub use reading::MAX_CHARTER_COLUMNS;
pub use rules::Rules;
