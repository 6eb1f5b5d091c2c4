//! The sessions in an agent's database, in the shape that its files had.

use std::ops::ControlFlow;

use rusqlite::Row;
use rusqlite::types::ValueRef;
use serde_json::{Map, Value};

use super::log::{Log, MAX_LOG_BYTES};
use crate::commands::config::import::convert::Note;
use crate::commands::config::import::database::{Database, text};

/// OpenClaw compresses no larger event.
const MAX_INFLATED_BYTES: usize = 4 << 20;
/// So that rows with nothing in them have a bound too.
const ROW_OVERHEAD_BYTES: usize = 64;

/// What `sessions.json` held.
pub fn entries(database: &Database, not_carried: &mut Vec<Note>) -> Map<String, Value> {
    let columns = ["session_key", "current_session_id", "updated_at", "entry_json"];
    let rows = database.texts(("session_nodes", columns, "ORDER BY updated_at DESC"), "conversations", not_carried);
    let entry = |[key, id, updated, written]: [String; 4]| {
        let mut entry = Value::Object(serde_json::from_str(&written).unwrap_or_default());
        entry["sessionId"] = id.into();
        entry["updatedAt"] = updated.parse::<i64>().ok().into();
        for (old, new) in [("deliveryContext", "context"), ("origin", "origin")] {
            if let Some(moved) = entry["delivery"].get(new).cloned() {
                entry[old] = moved;
            }
        }
        (key, entry)
    };
    rows.into_iter().map(entry).collect()
}

/// How many transcripts it has, with those that had ended.
pub fn count(database: &Database) -> usize {
    let counted = database.texts(("session_windows", ["count(*)"], ""), "", &mut Vec::new()).pop();
    counted.and_then(|[count]| count.parse().ok()).unwrap_or_default()
}

/// What a session's file held.
pub fn log(database: &Database, session_id: &str) -> Result<Log, String> {
    let (mut lines, mut bytes, mut is_cut) = (Vec::new(), 0, false);
    let query = ("transcript_events", "*", "WHERE session_id = ? ORDER BY seq DESC");
    database.scan(query, [session_id], |row| {
        let line = event(row)?;
        bytes += line.len() + ROW_OVERHEAD_BYTES;
        is_cut = bytes as u64 > MAX_LOG_BYTES;
        lines.extend((!is_cut).then_some(line));
        Ok(if is_cut { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })?;
    if lines.is_empty() && is_cold(database, session_id) {
        return Err("OpenClaw has moved them to cold storage, which is not read".to_owned());
    }
    Ok(Log { is_cut, ..Log::parse(lines.iter().rev().map(String::as_str)) })
}

/// An event that can't be inflated is empty, and so counts as damaged. Before 2026.9.6, none was compressed.
fn event(row: &Row) -> rusqlite::Result<String> {
    Ok(match (row.get_ref("event_json")?, row.get_ref("event_zstd")) {
        (ValueRef::Null, Ok(ValueRef::Blob(frame))) => {
            text(ValueRef::Text(&zstd::bulk::decompress(frame, MAX_INFLATED_BYTES).unwrap_or_default()))
        }
        (plain, _) => text(plain),
    })
}

fn is_cold(database: &Database, session_id: &str) -> bool {
    let mut is_found = false;
    let outcome =
        database.scan(("session_transcript_cold_archives", "1", "WHERE session_id = ?"), [session_id], |_| {
            is_found = true;
            Ok(ControlFlow::Break(()))
        });
    outcome.is_ok() && is_found
}
