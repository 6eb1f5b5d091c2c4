//! A decision and what followed it, for a person and for a script.

use guildhall_proto::common::{ToolResult, TurnStatus, journal_entry};
use guildhall_proto::router::{Decision, ExplainResponse, HandOff, MessageSummary, Outcome, Step, TurnReport};
use guildhall_report::{DecisionReport, StepReport};
use guildhall_router::answering;
use guildhall_text::Language;
use serde_json::{Value, json};

use crate::output;

/// An enum's value without its type: `CAUSE_KIND_HAND_OFF` is `hand-off`.
pub fn word(name: &str) -> String {
    let prefixes = ["OUTCOME_", "TURN_STATUS_", "TOOL_STATUS_", "DELIVERY_STATUS_", "CAUSE_KIND_"];
    prefixes.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name).to_lowercase().replace('_', "-")
}

pub fn present(text: &str) -> Option<&str> {
    (!text.is_empty()).then_some(text)
}

pub fn step_json(step: &Step) -> Value {
    json!({
        "rule": step.rule,
        "passed": step.passed,
        "configPath": present(&step.config_path),
        "line": (step.line > 0).then_some(step.line),
        "isDefault": step.is_default,
        "detail": step.detail,
    })
}

pub fn decision_json(decision: &Decision) -> Value {
    let first = decision.assignments.first().filter(|_| decision.outcome() == Outcome::Answer);
    json!({
        "outcome": word(decision.outcome().as_str_name()),
        "agent": first.map(|first| &first.agent_id),
        "sessionKey": first.map(|first| &first.session_key),
        "reason": decision.reason,
        "steps": decision.steps.iter().map(step_json).collect::<Value>(),
        "fix": present(&decision.fix),
        "agents": answering(decision).collect::<Value>(),
        "audience": first.map(|first| &first.audience),
    })
}

pub fn summary_json(message: &MessageSummary) -> Value {
    json!({
        "messageId": message.message_id,
        "time": output::time(message.create_time),
        "room": message.room,
        "accountId": message.account_id,
        "senderId": message.sender.as_ref().map(|sender| &sender.id),
        "outcome": word(message.outcome().as_str_name()),
        "reason": message.reason,
        "agents": message.agent_ids,
        "fix": present(&message.fix),
    })
}

pub fn stored_json(explained: &ExplainResponse, trace_url: Option<&str>) -> Value {
    let decision = explained.decision.clone().unwrap_or_default();
    let copies = explained.copies.iter().map(|copy| {
        json!({ "accountId": copy.account_id, "outcome": word(copy.outcome().as_str_name()), "reason": copy.reason })
    });
    let followed = json!({
        "configVersion": decision.config_version,
        "copies": copies.collect::<Value>(),
        "turns": explained.turns.iter().map(turn_json).collect::<Value>(),
        "handOffs": explained.hand_offs.iter().map(hand_off_json).collect::<Value>(),
        "traceId": present(&explained.trace_id),
        "traceUrl": trace_url,
    });
    let parts = [explained.message.as_ref().map(summary_json).unwrap_or_default(), decision_json(&decision), followed];
    parts.iter().filter_map(Value::as_object).flatten().map(|(key, value)| (key.clone(), value.clone())).collect()
}

fn turn_json(turn: &TurnReport) -> Value {
    let result = turn.result.as_ref();
    let usage = result.and_then(|result| result.usage).map(|usage| {
        json!({ "inputTokens": usage.input_tokens, "outputTokens": usage.output_tokens, "usd": usage.micro_usd as f64 / 1e6 })
    });
    let delivery = turn.delivery.as_ref().map(|delivery| {
        let status = word(delivery.status().as_str_name());
        json!({ "id": delivery.id, "status": status, "postedIds": delivery.posted_ids, "detail": present(&delivery.detail) })
    });
    json!({
        "turnId": turn.turn_id,
        "agent": turn.agent_id,
        "cause": turn.cause.as_ref().map(|cause| word(cause.kind().as_str_name())),
        "status": status(turn),
        "model": result.and_then(|result| present(&result.model)),
        "text": result.map(|result| &result.text),
        "usage": usage,
        "tools": tools(turn).map(|call| json!({ "tool": call.tool, "status": word(call.status().as_str_name()) })).collect::<Value>(),
        "delivery": delivery,
    })
}

fn hand_off_json(hand_off: &HandOff) -> Value {
    json!({
        "from": hand_off.from_agent_id,
        "to": hand_off.to_agent_id,
        "turnId": present(&hand_off.turn_id),
        "stopped": hand_off.turn_id.is_empty(),
        "step": hand_off.step.as_ref().map(step_json),
        "fix": present(&hand_off.fix),
    })
}

fn status(turn: &TurnReport) -> String {
    turn.result.as_ref().map_or_else(|| "unfinished".to_owned(), |result| word(result.status().as_str_name()))
}

fn tools(turn: &TurnReport) -> impl Iterator<Item = &ToolResult> {
    turn.journal.iter().filter_map(|entry| match &entry.step {
        Some(journal_entry::Step::ToolResult(result)) => Some(result),
        _ => None,
    })
}

pub fn sender(message: &MessageSummary) -> String {
    let sender = message.sender.clone().unwrap_or_default();
    let name = sender.name.split_whitespace().collect::<Vec<_>>().join(" ");
    if name.is_empty() || name == sender.id { sender.id } else { format!("{name} ({})", sender.id) }
}

pub fn stored(explained: &ExplainResponse, trace_url: Option<&str>) -> String {
    let decision = explained.decision.clone().unwrap_or_default();
    let message = explained.message.clone().unwrap_or_default();
    let report = DecisionReport::new(&decision, Language::En);
    let bot = present(&message.account_id).filter(|_| !message.room.starts_with("api:"));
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
    let cause = turn.cause.as_ref().map(|cause| match present(&cause.from_agent_id) {
        Some(from) => format!(" ({} from {from})", word(cause.kind().as_str_name())),
        None => format!(" ({})", word(cause.kind().as_str_name())),
    });
    let mut lines = vec![format!("Turn of {}{}: {}", turn.agent_id, cause.unwrap_or_default(), status(turn))];
    lines.extend(tools(turn).map(|call| format!("  tool {}: {}", call.tool, word(call.status().as_str_name()))));
    if let Some(result) = &turn.result {
        if let (Some(model), Some(usage)) = (present(&result.model), result.usage) {
            let (tokens, usd) = (usage.input_tokens + usage.output_tokens, usage.micro_usd as f64 / 1e6);
            lines.push(format!("  model {model}: {tokens} tokens, ${usd:.4}"));
        }
        if matches!(result.status(), TurnStatus::Failed | TurnStatus::Refused) {
            lines.extend(result.text.lines().map(|line| format!("  {line}")));
        }
        match &turn.delivery {
            Some(delivery) => {
                let (status, parts) = (word(delivery.status().as_str_name()), delivery.posted_ids.len());
                lines.push(format!("  delivery: {status}, {parts} posted {}", delivery.detail).trim_end().to_owned());
            }
            None if !result.delivery_id.is_empty() => lines.push("  delivery: waiting for the gateway".to_owned()),
            None => {}
        }
    }
    for hand_off in hand_offs.iter().filter(|hand_off| hand_off.from_turn_id == turn.turn_id) {
        lines.extend(hand_off.step.as_ref().map(|step| StepReport::new(step, Language::En).plain()));
        lines.extend(present(&hand_off.fix).map(|fix| format!("{}Fix: {fix}", " ".repeat(StepReport::DETAIL_COLUMN))));
    }
    lines.join("\n")
}
