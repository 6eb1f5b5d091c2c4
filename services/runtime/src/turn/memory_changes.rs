//! `/memory`: showing what was changed in an audience's notes, and taking a change back.

use guildhall_proto::instant;
use guildhall_proto::memory::{Change, ChangeCause};
use guildhall_text::markdown::fenced;
use guildhall_text::{say, truncate};
use tonic::{Code, Status};

use super::context::TurnContext;
use crate::peers::is_outage;

const SHOWN: usize = 5;
const LISTED_CHARS: usize = 600;

pub async fn command(context: &TurnContext<'_>) -> Result<String, Status> {
    let TurnContext { runtime, turn, language, .. } = *context;
    let words: Vec<String> = turn.text.split_whitespace().map(str::to_lowercase).collect();
    let (is_undo, rest) = match words.split_first() {
        Some((first, rest)) if ["undo", "취소", "되돌리기"].contains(&first.as_str()) => (true, rest),
        _ => (false, words.as_slice()),
    };
    let number = match rest {
        [] => None,
        [word] if let Ok(number @ 1..) = word.trim_start_matches('#').parse::<u32>() => Some(number),
        _ => return Ok(say!(language, "memory-how")),
    };
    let answer = if !is_undo {
        runtime.peers.memory_changes(turn).await.map(|changes| list(context, changes, number))
    } else if context.audience.is_room() && !turn.sender_is_owner {
        Ok(say!(language, "memory-undo-for-owners"))
    } else {
        let undone = runtime.peers.undo_memory_change(turn, number.unwrap_or(0)).await;
        undone.map(|change| describe(context, &change, LISTED_CHARS))
    };
    answer.or_else(|status| match status.code() {
        _ if is_outage(&status) => Err(status),
        Code::NotFound => Ok(say!(language, "memory-no-such-change")),
        Code::Aborted => Ok(say!(language, "memory-changed-since")),
        _ => Ok(say!(language, "memory-failed", cause = status.message())),
    })
}

fn list(context: &TurnContext, changes: Vec<Change>, number: Option<u32>) -> String {
    let chars = if number.is_some() { usize::MAX } else { LISTED_CHARS };
    let wanted = changes.iter().filter(|change| number.is_none_or(|number| number == change.number)).take(SHOWN);
    let shown: Vec<String> = wanted.map(|change| describe(context, change, chars)).collect();
    match (shown.is_empty(), number) {
        (true, None) => say!(context.language, "memory-no-changes"),
        (true, Some(_)) => say!(context.language, "memory-no-such-change"),
        (false, _) => format!("{}\n{}", shown.join("\n"), say!(context.language, "memory-how")),
    }
}

fn describe(context: &TurnContext, change: &Change, chars: usize) -> String {
    let (language, number) = (context.language, change.number);
    let time =
        context.config.timezone().to_datetime(instant(change.create_time)).strftime("%Y-%m-%d %H:%M").to_string();
    let heading = match change.cause() {
        _ if change.is_undone => say!(language, "memory-undone", number = number, time = time),
        ChangeCause::Consolidation => say!(language, "memory-consolidation", number = number, time = time),
        _ => say!(language, "memory-correction", number = number, time = time),
    };
    format!("{heading}\n{}", fenced("diff", &truncate(&change.diff, chars)))
}
