//! Ending a running call when the work that asked for it is stopped.

use guildhall_store::lineage_after;

use crate::call::Call;
use crate::tool::{Entry, Output, ToolError};

/// Returns the reason once the call's work is stopped.
pub async fn until_stopped(call: &Call) -> String {
    call.store().until_stopped(&lineage_after(&call.turn)).await
}

/// Gives up waiting for a read or an MCP server. A built-in effect runs to its end, so that its receipt is whole:
/// `exec` ends its own command, and the others are short.
pub async fn unless_stopped(
    call: &Call,
    entry: &Entry,
    run: impl Future<Output = Result<Output, ToolError>>,
) -> Result<Output, ToolError> {
    if entry.properties.changes && !entry.handler.is_external() {
        return run.await;
    }
    tokio::select! {
        ended = run => ended,
        why = until_stopped(call) => Err(ToolError::Unknown(format!("its work was stopped before the answer came ({why})"))),
    }
}
