//! A turn's steps, and a conversation's turns.

use guildhall_proto::common::journal_entry::Step;
use guildhall_proto::common::{FileChange, JournalEntry, ToolCall, ToolResult, Usage};
use guildhall_proto::runtime::{Exchange, GetTranscriptResponse};

use crate::reader::t;
use crate::ui::*;
use crate::visit::Visit;

const CHANNELS: [&str; 4] = ["api:", "discord:", "telegram:", "slack:"];

/// The page of the message that a turn goes back to, if one started it.
pub fn why(turn_id: &str) -> Option<String> {
    let message_id = turn_id.split('/').next().filter(|id| CHANNELS.iter().any(|channel| id.starts_with(channel)))?;
    Some(href("/messages/why", &[("id", message_id)]))
}

pub fn message_link(turn_id: &str) -> Html {
    why(turn_id).map(|page| link(&page, t("Explain"))).into()
}

pub fn trace(visit: &Visit, trace_id: &str) -> Html {
    (!trace_id.is_empty()).then(|| link(&format!("{}/trace/{trace_id}", visit.jaeger), t("Open in Jaeger"))).into()
}

pub fn cost(usage: Option<Usage>) -> Html {
    let words = |usage: Usage| {
        format!("{} · {} {}", dollars(usage.micro_usd), usage.input_tokens + usage.output_tokens, t("tokens"))
    };
    usage.map(words).unwrap_or_default().into()
}

/// Each model call, and the tool calls that it asked for.
pub fn journal(entries: &[JournalEntry]) -> Html {
    steps(entries, true)
}

fn steps(entries: &[JournalEntry], with_models: bool) -> Html {
    let step = |(place, entry): (usize, &JournalEntry)| {
        let Some(Step::ModelReply(reply)) = &entry.step else { return Html::default() };
        // A provider may use a call's id again in a later step, so only the results that follow this one count.
        let results = entries[place + 1..].iter().map_while(|entry| match &entry.step {
            Some(Step::ToolResult(result)) => Some(result),
            _ => None,
        });
        let results: Vec<&ToolResult> = results.collect();
        let calls = reply
            .tool_calls
            .iter()
            .map(|call| tool_call(call, results.iter().copied().find(|it| it.call_id == call.id)));
        let model =
            with_models.then(|| group("step", html![t("Model"), " ", code(&reply.model), " ", cost(reply.usage)]));
        html![model, calls.collect::<Html>()]
    };
    group("steps", entries.iter().enumerate().map(step).collect::<Html>())
}

fn tool_call(call: &ToolCall, result: Option<&ToolResult>) -> Html {
    let status = result.map_or_else(|| badge("running"), |result| state(result.status()));
    folded(html![code(&call.name), " ", status], group("stack", html![json(&call.arguments_json), result.map(outcome)]))
}

/// What a call returned, and what it really changed.
pub fn outcome(result: &ToolResult) -> Html {
    let receipt = result.receipt.clone().unwrap_or_default();
    let changed = facts([
        ("Files changed", changes(&receipt.files)),
        ("Exit code", receipt.exit_code.map(count).into()),
        ("Delivery", code(&receipt.delivery_id)),
    ]);
    html![exact(&result.content), changed]
}

pub fn changes(files: &[FileChange]) -> Html {
    list(files.iter().map(|file| {
        let kind = match (file.sha256_before.as_str(), file.sha256_after.as_str()) {
            ("", _) => "created",
            (_, "") => "removed",
            _ => "edited",
        };
        html![code(&file.path), " ", badge(kind)]
    }))
}

pub fn transcript(transcript: &GetTranscriptResponse) -> Html {
    let summary = folded(t("Summary of earlier turns"), markdown(&transcript.summary));
    group("talk", html![summary, transcript.exchanges.iter().map(exchange).collect::<Html>()])
}

fn exchange(exchange: &Exchange) -> Html {
    let inputs = exchange.inputs.iter().map(|input| {
        let is_person = !input.speaker.is_empty() && !input.speaker.starts_with("agent:");
        let speaker = (input.speaker != "api:operator").then(|| aside(&input.speaker));
        let said = group(if is_person { "said" } else { "said relayed" }, html![speaker, &input.text]);
        html![said, group("context", folded(t("Context and files"), exact(input.preamble.trim())))]
    });
    let explain = exchange.turn_ids.first().map(|id| message_link(id));
    let reply = html![
        steps(&exchange.steps, false),
        markdown(&exchange.reply),
        notice("", ticked(&exchange.remark)),
        aside(html![time(exchange.end_time), " ", explain]),
    ];
    html![inputs.collect::<Html>(), group("reply", reply)]
}
