//! Pausing a schedule that keeps paying a model to find nothing to do.

use guildhall_proto::common::{CauseKind, JournalEntry, Turn};

use crate::steps::results;

pub fn is_scheduled(turn: &Turn) -> bool {
    turn.cause.as_ref().is_some_and(|cause| cause.kind() == CauseKind::Schedule)
}

/// The name that a scheduled turn's idle runs are counted under.
pub fn schedule(turn: &Turn) -> &str {
    if turn.report_to.is_empty() { &turn.session_key } else { &turn.report_to }
}

/// Whether the agent only read its files and kept its own notes. A run that did anything else was not idle.
pub fn stayed_local(steps: &[JournalEntry]) -> bool {
    results(steps).all(|result| {
        let files = result.receipt.as_ref().map_or(&[][..], |receipt| &receipt.files);
        result.properties().is_local || matches!(files, [file] if file.path == "state.md")
    })
}
