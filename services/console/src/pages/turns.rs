//! A turn's steps, and a conversation's turns.

use guildhall_config::platforms::Descriptor;
use guildhall_domain::{MessageId, PersonId, Platform, Speaker};
use guildhall_proto::common::journal_entry::Step;
use guildhall_proto::common::{FileChange, JournalEntry, ToolCall, ToolResult, Usage};
use guildhall_proto::runtime::{Exchange, GetTranscriptResponse};

use super::names;
use crate::reader::t;
use crate::ui::*;
use crate::visit::Visit;

/// A link to the message that a turn goes back to, if a message started it.
pub fn message_link(turn_id: &str) -> Html {
    let has_platform = |id: &MessageId| id.platform() == Platform::API || Descriptor::rules_of(id.platform()).is_some();
    let message = turn_id.split('/').next().and_then(|id| id.parse().ok()).filter(has_platform);
    message.map(|id| link(&href("/messages/why", &[("id", &id)]), t!("explain"))).into()
}

pub fn trace(visit: &Visit, trace_id: &str) -> Html {
    (!trace_id.is_empty()).then(|| link(&format!("{}/trace/{trace_id}", visit.jaeger), t!("open-in-jaeger"))).into()
}

pub fn cost(usage: Option<Usage>) -> Html {
    let words =
        |usage: Usage| t!("usage", cost = dollars(usage.micro_usd), tokens = usage.input_tokens + usage.output_tokens);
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
        let model = with_models
            .then(|| group("step", html![t!("model-call"), " ", code(&reply.model), " ", cost(reply.usage)]));
        html![model, calls.collect::<Html>()]
    };
    group("steps", entries.iter().enumerate().map(step).collect::<Html>())
}

fn tool_call(call: &ToolCall, result: Option<&ToolResult>) -> Html {
    let status = result.map_or_else(|| badge(Tone::Warn, t!("state-running")), |result| state(result.status()));
    folded(html![code(&call.name), " ", status], group("stack", html![json(&call.arguments_json), result.map(outcome)]))
}

/// What a call returned, and what it really changed.
pub fn outcome(result: &ToolResult) -> Html {
    let receipt = result.receipt.clone().unwrap_or_default();
    let changed = facts([
        (t!("files-changed"), changes(&receipt.files)),
        (t!("exit-code"), receipt.exit_code.map(count).into()),
        (t!("delivery"), code(&receipt.delivery_id)),
    ]);
    html![exact(&result.content), changed]
}

pub fn changes(files: &[FileChange]) -> Html {
    list(files.iter().map(|file| {
        let kind = match (file.sha256_before.as_str(), file.sha256_after.as_str()) {
            ("", _) => t!("state-created"),
            (_, "") => t!("state-removed"),
            _ => t!("state-edited"),
        };
        html![code(&file.path), " ", badge(Tone::Plain, kind)]
    }))
}

pub fn transcript(transcript: &GetTranscriptResponse) -> Html {
    let summary = folded(t!("earlier-summary"), markdown(&transcript.summary));
    group("talk", html![summary, transcript.exchanges.iter().map(exchange).collect::<Html>()])
}

fn exchange(exchange: &Exchange) -> Html {
    let inputs = exchange.inputs.iter().map(|input| {
        let person = Speaker::parse(&input.speaker).and_then(Speaker::into_person);
        let is_operator = person.as_ref().is_some_and(|person| *person == PersonId::OPERATOR);
        let speaker = (!is_operator)
            .then(|| aside(person.as_ref().map_or_else(|| input.speaker.clone(), |it| names::person(it))));
        let said = group(if person.is_some() { "said" } else { "said relayed" }, html![speaker, &input.text]);
        html![said, group("context", folded(t!("context-and-files"), exact(input.preamble.trim())))]
    });
    let explain = exchange.turn_ids.first().map(|id| message_link(id));
    let reply = html![
        steps(&exchange.steps, false),
        markdown(&exchange.reply),
        notice(Tone::Plain, ticked(&exchange.remark)),
        aside(html![time(exchange.end_time), " ", explain]),
    ];
    html![inputs.collect::<Html>(), group("reply", reply)]
}
