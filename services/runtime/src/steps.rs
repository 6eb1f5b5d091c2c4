//! Reading a turn's journal: what is to be done next, and whether to go on at all.

use guildhall_proto::common::{
    Button, JournalEntry, ModelReply, ToolCall, ToolResult, ToolStatus, journal_entry::Step,
};

use guildhall_text::{Language, say, truncate_bytes};

use crate::localized::Localized;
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

/// Why the turn must stop, if the model is in a loop.
pub fn looping(steps: &[JournalEntry]) -> Option<Localized> {
    let calls = replies(steps).flat_map(|reply| &reply.tool_calls);
    let done: Vec<_> =
        calls.zip(results(steps)).map(|(call, result)| (&call.name, &call.arguments_json, &result.content)).collect();
    let latest = replies(steps).last().map_or(0, |reply| reply.tool_calls.len());
    let is_loop = |call: &&_| done.iter().filter(|other| other == call).count() >= REPEATS;
    let tool = identifier(done.iter().rev().take(latest).find(is_loop)?.0);
    Some(Localized::new(|language| say!(language, "stopped-in-loop", tool = tool, count = REPEATS)))
}

/// A button for each task that the turn has started, as many as a post can hold.
pub fn cancel_buttons(steps: &[JournalEntry], language: Language) -> impl Iterator<Item = Button> {
    const MAX_BUTTONS: usize = 4;
    let ids = results(steps).flat_map(|result| &result.receipt).map(|receipt| &receipt.started_task_id);
    let button = move |id: &String| Button {
        label: say!(language, "button-cancel-task", task = truncate_bytes(id, 6)),
        command: format!("/stop {id}"),
    };
    ids.filter(|id| !id.is_empty()).take(MAX_BUTTONS).map(button)
}

/// The texts that the turn's tools have posted where its reply goes.
pub fn posted_here(steps: &[JournalEntry]) -> impl Iterator<Item = &str> {
    let receipts = results(steps).filter(|result| result.status() == ToolStatus::Ok).flat_map(|result| &result.receipt);
    receipts.map(|receipt| receipt.posted_here.as_str()).filter(|text| !text.is_empty())
}

/// Removes the stored reasoning from an exchange, after a provider has refused it.
pub fn forget_states(exchange: &mut guildhall_proto::runtime::Exchange) {
    exchange.reply_state = None;
    for entry in &mut exchange.steps {
        if let Some(Step::ModelReply(reply)) = &mut entry.step {
            reply.state = None;
        }
    }
}
