//! What this build can do, for a program that has to decide whether it will serve.

use std::collections::BTreeMap;

use clap::CommandFactory;
use serde_json::{Value, json};
use weft_protocols::ring::{MAX_RING, MIN_RING};

use crate::jobs::kernel;
use crate::jobs::kernel::program;
use crate::jobs::step::StepJob;
use crate::session::Job;
use crate::system::documents;
use crate::{home, ingest, session, training};
use weft_stats::{charter, formula, study, syntax};

pub fn list() -> Value {
    let command = super::Command::command();
    json!({
        "version": env!("CARGO_PKG_VERSION"),
        "protocol_version": session::PROTOCOL_VERSION,
        "envelope_version": session::envelope::VERSION,
        "release_format": study::FORMAT,
        "commands": command.get_subcommands().map(|command| command.get_name()).collect::<Vec<_>>(),
        "statistics": ["count", "table", "histogram", "moments", "survival", "regression"],
        "families": study::family::NAMES.as_slice(),
        "cpu_features": weft_protocols::simd::features(),
        "limits": limits(),
    })
}

fn limits() -> BTreeMap<&'static str, usize> {
    BTreeMap::from([
        ("sites", weft_protocols::MAX_SITES),
        ("holders", charter::MAX_HOLDERS),
        ("clients", charter::MAX_CLIENTS),
        ("training_parameters", training::MAX_PARAMETERS),
        ("training_rounds", training::MAX_ROUNDS),
        ("legs", weft_stats::holders::MAX_LEGS),
        ("capacity", charter::MAX_CAPACITY),
        ("pooled_slots", weft_stats::linkage::MAX_POOLED_SLOTS),
        ("laid_out_values", study::MAX_ROW_VALUES),
        ("file_rows", ingest::MAX_ROWS),
        ("statistics", study::MAX_STATISTICS),
        ("filters", study::MAX_FILTERS),
        ("statistic_columns", study::MAX_COLUMNS),
        ("released_numbers", study::MAX_SUMS),
        ("released_parts", study::MAX_PARTS),
        ("coefficients", study::MAX_PARAMETERS),
        ("intervals", study::MAX_INTERVALS),
        ("formula_bytes", formula::MAX_LENGTH),
        ("formula_nesting", formula::MAX_DEPTH),
        ("models", study::MAX_MODELS),
        ("min_ring", MIN_RING),
        ("max_ring", MAX_RING),
        ("program_steps", program::MAX_STEPS),
        ("table_bits", program::MAX_TABLE_BITS),
        ("vector_length", program::MAX_LENGTH),
        ("vector_bytes", kernel::MAX_VECTOR_BYTES),
        ("stored_bytes", kernel::MAX_STORED_BYTES),
        ("kept_vectors", home::MAX_KEPT_VECTORS),
        ("kept_bytes", home::MAX_KEPT_BYTES),
        ("min_max_bytes", session::MIN_MAX_BYTES),
        ("default_max_bytes", session::DEFAULT_MAX_BYTES),
        ("request_bytes", session::MAX_REQUEST_BYTES),
        ("result_bytes", session::MAX_RESULT_BYTES),
        ("traffic_bytes", weft_protocols::MAX_TRAFFIC_BYTES),
        ("session_seconds", home::SESSION_SECONDS as usize),
        ("open_sessions", home::MAX_OPEN_SESSIONS as usize),
        ("debits", home::MAX_DEBITS),
        ("recomputations", home::MAX_RECOMPUTATIONS as usize),
        ("session_bytes", home::MAX_SESSION_BYTES as usize),
        ("undebited_bytes", home::MAX_UNDEBITED_BYTES as usize),
        ("step_request_bytes", StepJob::MAX_REQUEST_BYTES),
        ("study_bytes", StepJob::MAX_JOB_BYTES),
        ("nesting", syntax::MAX_NESTING),
        ("file_bytes", documents::MAX_FILE_BYTES),
        ("charter_columns", charter::MAX_CHARTER_COLUMNS),
        (
            "logged_refusals_a_day",
            home::MAX_FREE_ENTRIES_A_DAY as usize,
        ),
    ])
}

pub fn text(capabilities: &Value) -> String {
    toml::to_string(capabilities).unwrap_or_default()
}
