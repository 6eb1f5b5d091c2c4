//! Pausing a schedule that keeps paying a model to find nothing to do.

use guildhall_proto::common::{CauseKind, JournalEntry, Turn};
use guildhall_store::redis::Cmd;
use guildhall_store::{Commit, RETENTION, Store, StoreError};

use super::steps::results;
use crate::notices::tell_owners;

/// A run that used any other tool looked at the world or changed it, so it was not idle.
const INWARD_TOOLS: [&str; 4] = ["read", "memory_search", "memory_get", "memory_write"];

/// Idle runs in a row, by schedule.
fn key(turn: &Turn) -> String {
    format!("idle:{}", turn.agent_id)
}

fn schedule(turn: &Turn) -> &str {
    if turn.report_to.is_empty() { &turn.session_key } else { &turn.report_to }
}

pub fn is_scheduled(turn: &Turn) -> bool {
    turn.cause.as_ref().is_some_and(|cause| cause.kind() == CauseKind::Schedule)
}

/// Whether the agent only read its files and kept its own notes.
pub fn stayed_inward(steps: &[JournalEntry]) -> bool {
    results(steps).all(|result| {
        let files = result.receipt.as_ref().map_or(&[][..], |receipt| &receipt.files);
        INWARD_TOOLS.contains(&result.tool.as_str()) || matches!(files, [file] if file.path == "state.md")
    })
}

/// Why a scheduled turn is not to run. The owners are told at the first such turn.
pub async fn pause(store: &Store, turn: &Turn, most: u32) -> Result<Option<String>, StoreError> {
    if !is_scheduled(turn) {
        return Ok(None);
    }
    let runs = store.query::<Option<u32>>(&Cmd::hget(key(turn), schedule(turn))).await?.unwrap_or(0);
    if runs < most {
        return Ok(None);
    }
    let text = format!(
        "`{}` is paused: {} found nothing to do {most} times in a row (`budget.idleRuns`). It runs again once \
         somebody writes to that agent.",
        schedule(turn),
        turn.agent_id
    );
    if runs == most {
        tell_owners(store, format!("idle:{}", turn.id), text.clone()).await?;
    }
    Ok(Some(text))
}

/// Counts a scheduled turn that was idle or paused; one that was neither starts the count again.
pub fn count(commit: &mut Commit, turn: &Turn, was_idle: bool) {
    if was_idle {
        commit.write(&Cmd::hincr(key(turn), schedule(turn), 1)).expire(&key(turn), RETENTION);
    } else {
        commit.write(&Cmd::hdel(key(turn), schedule(turn)));
    }
}

/// A person has written to the agent, so its schedules may have something new to do.
pub fn wake(commit: &mut Commit, turn: &Turn) {
    commit.write(&Cmd::del(key(turn)));
}
