//! A stored message and what followed it, as text.

use guildhall_domain::{Platform, RoomId};
use guildhall_proto::common::{Cause, Delivery, PostState, ToolResult, TurnStatus, journal_entry};
use guildhall_proto::router::{ExplainResponse, HandOff, MessageSummary, TurnReport};
use guildhall_report::{DecisionReport, StepReport};
use guildhall_text::{Language, one_line};

use crate::output::{self, non_empty, word};

/// Such as `hand-off`.
pub fn cause_word(cause: &Cause) -> String {
    cause.kind().as_str_name().trim_start_matches("CAUSE_KIND_").to_lowercase().replace('_', "-")
}

pub fn status(turn: &TurnReport) -> String {
    turn.result.as_ref().map_or_else(|| "unfinished".to_owned(), |result| word(result.status().as_str_name()))
}

pub fn tools(turn: &TurnReport) -> impl Iterator<Item = &ToolResult> {
    turn.journal.iter().filter_map(|entry| match &entry.step {
        Some(journal_entry::Step::ToolResult(result)) => Some(result),
        _ => None,
    })
}

pub fn sender(message: &MessageSummary) -> String {
    let sender = message.sender.clone().unwrap_or_default();
    let name = one_line(&sender.name);
    if name.is_empty() || name == sender.id { sender.id } else { format!("{name} ({})", sender.id) }
}

pub fn stored(explained: &ExplainResponse, trace_url: Option<&str>) -> String {
    let decision = explained.decision.clone().unwrap_or_default();
    let message = explained.message.clone().unwrap_or_default();
    let report = DecisionReport::new(&decision, Language::En);
    let bot =
        non_empty(&message.account_id).filter(|_| RoomId::from(message.room.as_str()).platform() != Platform::API);
    let mut parts = vec![
        format!(
            "{}: {}\nFrom {} in {}{}, at {}, under config version {}",
            message.message_id,
            report.plain_headline(),
            sender(&message),
            message.room,
            bot.map(|account| format!(", received by bot {account}")).unwrap_or_default(),
            output::time(message.create_time),
            decision.config_version
        ),
        report.plain_body(),
    ];
    let copies: Vec<String> =
        explained.copies.iter().map(|copy| format!("{} ({})", copy.account_id, copy.reason)).collect();
    parts.extend((!copies.is_empty()).then(|| format!("Other bots' copies: {}", copies.join(", "))));
    parts.extend(explained.turns.iter().map(|turn| turn_lines(turn, &explained.hand_offs)));
    parts.extend(trace_url.map(|url| format!("Trace: {url}")));
    parts.join("\n\n")
}

fn turn_lines(turn: &TurnReport, hand_offs: &[HandOff]) -> String {
    let cause = turn.cause.as_ref().map(|cause| match non_empty(&cause.from_agent_id) {
        Some(from) => format!(" ({} from {from})", cause_word(cause)),
        None => format!(" ({})", cause_word(cause)),
    });
    let mut lines = vec![format!("Turn of {}{}: {}", turn.agent_id, cause.unwrap_or_default(), status(turn))];
    lines.extend(tools(turn).map(|call| format!("  tool {}: {}", call.tool, word(call.status().as_str_name()))));
    if let Some(result) = &turn.result {
        if let (Some(model), Some(usage)) = (non_empty(&result.model), result.usage) {
            let (tokens, usd) = (usage.input_tokens + usage.output_tokens, output::dollars(usage.micro_usd));
            lines.push(format!("  model {model}: {tokens} tokens, ${usd:.4}"));
        }
        if matches!(result.status(), TurnStatus::Failed | TurnStatus::Refused) {
            lines.extend(result.text.lines().map(|line| format!("  {line}")));
        }
        match &turn.delivery {
            Some(delivery) => lines.extend(delivery_lines(delivery)),
            None if !result.delivery_id.is_empty() => lines.push("  delivery: waiting for the gateway".to_owned()),
            None => {}
        }
    }
    for hand_off in hand_offs.iter().filter(|hand_off| hand_off.from_turn_id == turn.turn_id) {
        lines.extend(hand_off.step.as_ref().map(|step| StepReport::new(step, Language::En).plain()));
        lines
            .extend(non_empty(&hand_off.fix).map(|fix| format!("{}Fix: {fix}", " ".repeat(StepReport::DETAIL_COLUMN))));
    }
    lines.join("\n")
}

fn delivery_lines(delivery: &Delivery) -> impl Iterator<Item = String> {
    let status = match delivery.wait_time {
        Some(_) => format!("waiting since {}", output::time(delivery.wait_time)),
        None => word(delivery.status().as_str_name()),
    };
    let line = format!("  delivery: {status}, {} posted {}", delivery.posted_ids.len(), delivery.detail);
    let receipt = (delivery.receipt() != PostState::Unspecified).then(|| {
        format!("  receipt: {} at {}", word(delivery.receipt().as_str_name()), output::time(delivery.receipt_time))
    });
    std::iter::once(line.trim_end().to_owned()).chain(receipt)
}
