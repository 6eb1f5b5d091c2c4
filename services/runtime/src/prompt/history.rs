//! Exchanges as a run of messages that fits a model's window and that every provider accepts.

use std::collections::HashSet;

use guildhall_proto::common::{ToolCall, journal_entry::Step};
use guildhall_proto::runtime::Exchange;
use prost::Message as _;

use super::Prompt;
use crate::guard::reply::NO_REPLY;
use crate::text::{code_line, identifier, paragraphs};

/// Allowed for what a provider wraps around each message or tool.
pub const FRAMING_BYTES: usize = 32;
const LONGEST_CALL_ID: usize = 40;
const NOT_RUN: &str = "Not run: the turn ended first.";
const REMOVED: &str = "This result was removed to make room. Call the tool again if you need it.";

#[derive(Debug, Clone, PartialEq)]
pub enum Message {
    User(String),
    Assistant(String),
    /// A call and its result are one value, so no request can hold one without the other.
    ToolUse {
        text: String,
        calls: Vec<(ToolCall, String)>,
    },
}

impl Message {
    pub fn bytes(&self) -> usize {
        let call = |(call, result): &(ToolCall, String)| call.encoded_len() + result.len() + 2 * FRAMING_BYTES;
        FRAMING_BYTES
            + match self {
                Self::User(text) | Self::Assistant(text) => text.len(),
                Self::ToolUse { text, calls } => text.len() + calls.iter().map(call).sum::<usize>(),
            }
    }
}

pub fn total_bytes(messages: &[Message]) -> usize {
    messages.iter().map(Message::bytes).sum()
}

/// About what an exchange takes in a request, without building its messages.
pub fn exchange_bytes(exchange: &Exchange) -> usize {
    let inputs: usize = exchange.inputs.iter().map(|input| input.preamble.len() + input.text.len()).sum();
    let steps: usize = exchange.steps.iter().map(|step| step.encoded_len() + FRAMING_BYTES).sum();
    inputs + steps + exchange.reply.len() + exchange.remark.len() + 2 * FRAMING_BYTES
}

/// The latest exchanges that fit in `room` bytes together.
pub fn latest_within(exchanges: &[Exchange], room: usize) -> &[Exchange] {
    let mut used = 0;
    let too_many = exchanges.iter().rposition(|exchange| {
        used += exchange_bytes(exchange);
        used > room
    });
    &exchanges[too_many.map_or(0, |index| index + 1)..]
}

/// The conversation in about `room` bytes. The oldest exchanges go first, then the present turn's oldest results.
/// What was just said, and the latest results, are never cut.
pub fn fit(prompt: &Prompt, room: usize) -> Vec<Message> {
    let mut present = Vec::new();
    push_turn(&mut present, prompt.present);
    let mut messages = Vec::new();
    if !prompt.summary.is_empty() {
        let heading = code_line("Your summary of the earlier part of this conversation");
        messages.push(Message::User(format!("{heading}\n{}", prompt.summary)));
        messages.push(Message::Assistant("Understood.".to_owned()));
    }
    let used = total_bytes(&messages) + total_bytes(&present);
    remove_old_results(&mut present, used.saturating_sub(room));
    for exchange in latest_within(prompt.past, room.saturating_sub(used)) {
        push_turn(&mut messages, exchange);
        let remark = if exchange.remark.is_empty() { String::new() } else { code_line(&exchange.remark) };
        let reply = paragraphs([exchange.reply.as_str(), &remark]);
        messages.push(Message::Assistant(if reply.is_empty() { NO_REPLY.to_owned() } else { reply }));
    }
    messages.append(&mut present);
    make_calls_portable(&mut messages);
    messages
}

fn push_turn(messages: &mut Vec<Message>, exchange: &Exchange) {
    let steps = &exchange.steps;
    for position in 0..=steps.len() {
        let inputs = exchange.inputs.iter().filter(|input| input.after_steps as usize == position);
        let said: Vec<String> = inputs.map(|input| format!("{}\n{}", input.preamble, input.text)).collect();
        match paragraphs(said.iter().map(|text| text.strip_prefix('\n').unwrap_or(text))) {
            text if !text.trim().is_empty() => messages.push(Message::User(text)),
            _ if position == 0 => messages.push(Message::User(code_line("The message has no text"))),
            _ => {}
        }
        if let Some(Step::ModelReply(reply)) = steps.get(position).and_then(|entry| entry.step.as_ref()) {
            let results = steps[position + 1..].iter().map_while(|entry| match &entry.step {
                Some(Step::ToolResult(result)) if result.content.is_empty() => Some("(no output)"),
                Some(Step::ToolResult(result)) => Some(result.content.as_str()),
                _ => None,
            });
            let mut results = results.fuse();
            let calls =
                reply.tool_calls.iter().map(|call| (call.clone(), results.next().unwrap_or(NOT_RUN).to_owned()));
            messages.push(Message::ToolUse { text: reply.text.trim().to_owned(), calls: calls.collect() });
        }
    }
}

fn remove_old_results(messages: &mut [Message], mut excess: usize) {
    let latest = messages.iter().rposition(|message| matches!(message, Message::ToolUse { .. })).unwrap_or(0);
    for message in &mut messages[..latest] {
        let Message::ToolUse { calls, .. } = message else { continue };
        for (_, result) in calls {
            if excess > 0 && result.len() > REMOVED.len() {
                excess = excess.saturating_sub(result.len() - REMOVED.len());
                *result = REMOVED.to_owned();
            }
        }
    }
}

/// One provider repeats ids that another refuses, and a name that a model made up must not spoil every later request.
fn make_calls_portable(messages: &mut [Message]) {
    let mut seen = HashSet::new();
    for message in messages {
        let Message::ToolUse { calls, .. } = message else { continue };
        for (call, _) in calls {
            call.name = identifier(&call.name);
            let mut spare = seen.len();
            while call.id.len() > LONGEST_CALL_ID || identifier(&call.id) != call.id || !seen.insert(call.id.clone()) {
                call.id = format!("call_{spare}");
                spare += 1;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use guildhall_proto::common::{JournalEntry, ModelReply, ToolResult};
    use proptest::prelude::*;

    use super::*;
    use crate::prompt::input::question;
    use crate::prompt::system::SystemPrompt;

    /// Each step is a number of calls, and how many of them were answered. A result repeats its call's arguments.
    fn exchange(text: &str, steps: &[(usize, usize)]) -> Exchange {
        let mut exchange = question(text.to_owned());
        for (step, &(calls, answered)) in steps.iter().enumerate() {
            let call = |index| ToolCall {
                id: "call#read#0".to_owned(),
                name: "read".to_owned(),
                arguments_json: format!("{text} {step} {index} {}", "가".repeat(40)),
                ..ToolCall::default()
            };
            let reply = ModelReply { tool_calls: (0..calls).map(call).collect(), ..ModelReply::default() };
            exchange.steps.push(JournalEntry { step: Some(Step::ModelReply(reply)) });
            exchange.steps.extend((0..answered.min(calls)).map(|index| JournalEntry {
                step: Some(Step::ToolResult(ToolResult {
                    content: call(index).arguments_json,
                    ..ToolResult::default()
                })),
            }));
        }
        exchange
    }

    fn fitted(past: &[Exchange], present: &Exchange, room: usize) -> Vec<Message> {
        let system = SystemPrompt::default();
        fit(&Prompt { past, ..Prompt::question(&system, present) }, room)
    }

    #[test]
    fn the_oldest_exchanges_are_left_out_first() {
        let past = ["one", "two"].map(|text| Exchange { reply: text.to_uppercase(), ..question(text.to_owned()) });
        let expected = [Message::User("two".into()), Message::Assistant("TWO".into()), Message::User("now".into())];
        assert_eq!(fitted(&past, &question("now".to_owned()), 120), expected);
    }

    #[test]
    fn a_long_turn_loses_its_oldest_results_and_keeps_the_latest() {
        let messages = fitted(&[], &exchange("go", &[(1, 1), (1, 1)]), 0);
        let [_, Message::ToolUse { calls: old, .. }, Message::ToolUse { calls: new, .. }] = &messages[..] else {
            panic!("{messages:?}")
        };
        assert_eq!((old[0].1.as_str(), &new[0].1), (REMOVED, &new[0].0.arguments_json));
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(64))]

        #[test]
        fn wherever_the_cut_falls_each_call_has_its_own_id_and_its_own_result(
            turns in prop::collection::vec(prop::collection::vec((1..4_usize, 0..4_usize), 0..4), 1..6),
            room in 0..8_000_usize,
        ) {
            let mut past: Vec<_> = turns.iter().enumerate().map(|(n, steps)| exchange(&n.to_string(), steps)).collect();
            let present = past.pop().unwrap();
            let messages = fitted(&past, &present, room);
            prop_assert!(matches!(messages[0], Message::User(_)));
            let mut ids = HashSet::new();
            for message in &messages {
                let Message::ToolUse { calls, .. } = message else { continue };
                for (call, result) in calls {
                    prop_assert!(!call.id.contains('#') && ids.insert(&call.id));
                    prop_assert!([call.arguments_json.as_str(), NOT_RUN, REMOVED].contains(&result.as_str()));
                }
            }
        }
    }
}
