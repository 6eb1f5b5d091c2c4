//! Reading a turn's journal: what is to be done next, and whether to go on at all.

use guildhall_proto::common::{JournalEntry, ModelReply, ToolCall, ToolResult, ToolStatus, journal_entry::Step};

use crate::text::identifier;

/// The same call with the same result, this many times in one turn, is a loop.
const REPEATS: usize = 5;

pub fn replies(steps: &[JournalEntry]) -> impl Iterator<Item = &ModelReply> {
    steps.iter().filter_map(|entry| match &entry.step {
        Some(Step::ModelReply(reply)) => Some(reply),
        _ => None,
    })
}

pub fn results(steps: &[JournalEntry]) -> impl Iterator<Item = &ToolResult> {
    steps.iter().filter_map(|entry| match &entry.step {
        Some(Step::ToolResult(result)) => Some(result),
        _ => None,
    })
}

/// The first call that has no result: its reply's position, its index in that reply, and the call.
pub fn next_call(steps: &[JournalEntry]) -> Option<(usize, usize, &ToolCall)> {
    let position = steps.iter().rposition(|entry| matches!(entry.step, Some(Step::ModelReply(_))))?;
    let index = steps.len() - position - 1;
    Some((position, index, replies(&steps[position..]).next()?.tool_calls.get(index)?))
}

/// The summary and its model, when the last step was a report that ends a task.
pub fn task_report(steps: &[JournalEntry]) -> Option<(String, &str)> {
    results(steps.last_chunk::<1>()?)
        .find(|result| result.tool == "task_report" && result.status() == ToolStatus::Ok)?;
    let position = steps.iter().rposition(|entry| matches!(entry.step, Some(Step::ModelReply(_))))?;
    let reply = replies(&steps[position..]).next()?;
    let arguments: serde_json::Value =
        serde_json::from_str(&reply.tool_calls.get(steps.len() - position - 2)?.arguments_json).ok()?;
    Some((arguments["summary"].as_str().unwrap_or_default().to_owned(), &reply.model))
}

/// Why the model must not be asked again.
pub fn reason_to_stop(steps: &[JournalEntry], most: u32) -> Option<String> {
    let calls = replies(steps).flat_map(|reply| &reply.tool_calls);
    let done: Vec<_> =
        calls.zip(results(steps)).map(|(call, result)| (&call.name, &call.arguments_json, &result.content)).collect();
    let latest = replies(steps).last().map_or(0, |reply| reply.tool_calls.len());
    let is_loop = |call: &&_| done.iter().filter(|other| other == call).count() >= REPEATS;
    if let Some((tool, ..)) = done.iter().rev().take(latest).find(is_loop) {
        let tool = identifier(tool);
        return Some(format!(
            "I stopped: I was in a loop, and had called `{tool}` {REPEATS} times with the same result."
        ));
    }
    (replies(steps).count() >= most as usize)
        .then(|| format!("I stopped: this turn reached its budget of {most} steps (`budget.stepsPerTurn`)."))
}
