//! What a turn's journal shows that it did.

use guildhall_proto::common::journal_entry::Step;
use guildhall_proto::common::{FileChange, ToolCall, ToolResult, ToolStatus, TurnStatus};
use guildhall_store::TurnRecord;
use guildhall_text::{Language, say};

pub fn results(record: &TurnRecord) -> impl DoubleEndedIterator<Item = &ToolResult> {
    record.journal.iter().filter_map(|entry| match &entry.step {
        Some(Step::ToolResult(result)) => Some(result),
        _ => None,
    })
}

pub fn count(record: &TurnRecord, status: ToolStatus) -> u32 {
    results(record).filter(|result| result.status() == status).count().try_into().unwrap_or(u32::MAX)
}

/// How many later turns its calls will start.
pub fn awaited(record: &TurnRecord) -> u32 {
    let is_repeat = |result: &&ToolResult| result.receipt.as_ref().is_some_and(|receipt| receipt.was_already_pending);
    count(record, ToolStatus::Pending) - results(record).filter(is_repeat).count() as u32
}

/// The files that it is known to have written. A command's receipt is no proof, since it lists others' changes too.
pub fn written(record: &TurnRecord) -> impl Iterator<Item = &FileChange> {
    results(record)
        .filter(|result| !result.properties().runs_commands)
        .flat_map(|result| &result.receipt)
        .flat_map(|receipt| &receipt.files)
}

/// Whether it ran something that can change a file and leave no receipt for it.
pub fn ran_commands(record: &TurnRecord) -> bool {
    results(record).any(|result| {
        let is_effect = is_effect(result);
        match result.status() {
            ToolStatus::Refused => false,
            // These end outside the turn, so their receipts are not in its journal.
            ToolStatus::Pending | ToolStatus::Unknown => is_effect,
            _ => is_effect && !result.properties().is_verifiable,
        }
    })
}

/// A line for each effect that did not happen, or is not known to have happened.
pub fn unfinished_effects(record: &TurnRecord, language: Language) -> Vec<String> {
    let effects = results(record).filter(|result| is_effect(result));
    let described = effects.filter_map(|result| match result.status() {
        ToolStatus::Failed => Some(say!(language, "effect-failed", tool = result.tool)),
        ToolStatus::Refused => Some(say!(language, "effect-refused", tool = result.tool)),
        ToolStatus::Unknown => Some(say!(language, "effect-unknown", tool = result.tool)),
        ToolStatus::Pending => Some(say!(language, "effect-waiting", tool = result.tool)),
        ToolStatus::Ok | ToolStatus::Unspecified => None,
    });
    described.collect()
}

/// A result with no receipt counts as an effect.
fn is_effect(result: &ToolResult) -> bool {
    result.receipt.as_ref().is_none_or(|receipt| receipt.is_effect)
}

/// Each call with its result, beginning with the one whose approval started the turn.
pub fn calls(record: &TurnRecord) -> impl Iterator<Item = (&ToolCall, &ToolResult)> {
    let cause = record.turn.cause.as_ref();
    let decided = cause.and_then(|cause| cause.decided_call.as_ref().zip(cause.decided_result.as_ref()));
    // Results follow their reply in the order of its calls.
    let mut asked = [].iter();
    let own = record.journal.iter().flat_map(|entry| &entry.step).filter_map(move |step| match step {
        Step::ModelReply(reply) => {
            asked = reply.tool_calls.iter();
            None
        }
        Step::ToolResult(result) => Some((asked.next()?, result)),
    });
    decided.into_iter().chain(own)
}

/// What the model was told of a result. For an approved call, that is the turn's text.
pub fn output<'a>(record: &'a TurnRecord, result: &'a ToolResult) -> &'a str {
    let decided = record.turn.cause.as_ref().and_then(|cause| cause.decided_result.as_ref());
    if decided == Some(result) { &record.turn.text } else { &result.content }
}

/// The last call of this tool that ran.
pub fn last_call<'a>(record: &'a TurnRecord, tool: &str) -> Option<&'a ToolCall> {
    let ran = calls(record).filter(|(_, result)| result.tool == tool && result.status() == ToolStatus::Ok);
    ran.last().map(|(call, _)| call)
}

/// The verdicts that came with the turn, and that no person has been shown.
pub fn verdicts(record: &TurnRecord) -> &[String] {
    record.turn.cause.as_ref().map_or(&[], |cause| &cause.verdicts)
}

pub fn micro_usd(record: &TurnRecord) -> u64 {
    record.result.as_ref().and_then(|result| result.usage.as_ref()).map_or(0, |usage| usage.micro_usd)
}

/// The turn's reply, or why it has none.
pub fn reply(record: &TurnRecord) -> Result<&str, &str> {
    match &record.result {
        Some(result) if matches!(result.status(), TurnStatus::Answered | TurnStatus::Silent) => Ok(&result.text),
        Some(result) if !result.text.is_empty() => Err(&result.text),
        _ => Err("the turn was stopped"),
    }
}
