//! Fitting a conversation into a model's context window.
//!
//! A request that begins as the last one did is read from the provider's cache, and keeps Claude's reasoning valid.
//! So the cut depends only on each message's position, and it advances in large steps.

use std::borrow::Cow;

use guildhall_proto::runtime::Exchange;
use guildhall_text::{first_bytes, last_bytes, truncate_bytes};
use serde_json::Value;

use super::Prompt;
use super::messages::{self, Assistant, Call, Message, Reader, exchange_bytes, total_bytes};
use crate::text::code_line;

/// What is left of an old result, or of a long text in an old call's arguments.
const STUB_BYTES: usize = 300;
const SHORTENED: &str = "The rest of this old result was left out to make room. Call the tool again if you need it";
/// However little room there is, a step's results may take this much.
const LEAST_RESULT_BYTES: usize = 1_000;

/// The bytes that a conversation may take beside the system prompt and the tools.
#[derive(Debug, Clone, Copy)]
pub struct Capacity {
    /// What it should stay within, for the budget's sake.
    pub wanted: usize,
    /// What the model's window holds.
    pub most: usize,
}

impl Capacity {
    pub fn within(self, bytes: usize) -> Self {
        Self { wanted: self.wanted.min(bytes), most: self.most.min(bytes) }
    }
}

/// The latest exchanges that fit whole in `capacity` bytes together.
pub fn latest_within(exchanges: &[Exchange], capacity: usize) -> &[Exchange] {
    let mut used = 0;
    let too_many = exchanges.iter().rposition(|exchange| {
        used += exchange_bytes(exchange);
        used > capacity
    });
    &exchanges[too_many.map_or(0, |index| index + 1)..]
}

/// A conversation as it is sent.
pub struct Fitted<'a> {
    pub messages: Vec<Message<'a>>,
    /// How many of the oldest exchanges are left out.
    pub dropped: usize,
}

/// Results are cut to the window, then old results are shortened, and only then are the oldest exchanges left out.
pub fn fit<'a>(prompt: &Prompt<'a>, nudge: &str, reader: Reader, capacity: Capacity) -> Fitted<'a> {
    let mut messages = Vec::new();
    if !prompt.summary.is_empty() {
        let heading = code_line("Your summary of the earlier part of this conversation");
        messages.extend([Message::User(format!("{heading}\n{}", prompt.summary)), Message::said("Understood.")]);
    }
    // Where each past exchange begins, and then where the present one does.
    let mut starts = vec![messages.len()];
    for exchange in prompt.past {
        messages.extend(messages::of_past(exchange, reader));
        starts.push(messages.len());
    }
    let (past, present) = (starts[0], messages.len());
    messages.extend(messages::of_turn(prompt.present, nudge, reader));
    for reply in messages.iter_mut().filter_map(Message::as_assistant_mut) {
        cut_results(&mut reply.calls, (capacity.most / 3 * 2).max(LEAST_RESULT_BYTES));
    }
    shorten_old(&mut messages, present, capacity);

    let sizes: Vec<usize> = starts.windows(2).map(|pair| total_bytes(&messages[pair[0]..pair[1]])).collect();
    let dropped =
        exchanges_to_drop(&sizes, total_bytes(&messages[..past]) + total_bytes(&messages[present..]), capacity);
    messages.drain(past..starts[dropped]);
    messages::settle_call_ids(&mut messages);
    Fitted { messages, dropped }
}

/// Shares `most` bytes among one step's results. A short result stays whole, and leaves the rest to the long ones.
fn cut_results(calls: &mut [Call], most: usize) {
    let mut by_size: Vec<&mut Call> = calls.iter_mut().collect();
    by_size.sort_by_key(|call| std::cmp::Reverse(call.result.len()));
    let mut left = most;
    while let Some(call) = by_size.pop() {
        let share = left / (by_size.len() + 1);
        left -= share.min(call.result.len());
        if call.result.len() > share.max(STUB_BYTES) {
            call.result = without_middle(&call.result, share.max(STUB_BYTES)).into();
        }
    }
}

/// The end stays too: it holds a command's last lines, and the fence around text from outside.
fn without_middle(text: &str, bytes: usize) -> String {
    let (head, tail) = (first_bytes(text, bytes - bytes / 4), last_bytes(text, bytes / 4));
    let missing = text.len() - head.len() - tail.len();
    let note =
        code_line(&format!("{missing} bytes are left out here, to fit your context window. Ask for a smaller part"));
    format!("{head}\n{note}\n{tail}")
}

/// Shortens from the oldest message on, a third of the room at a time. The latest results are never shortened.
fn shorten_old(messages: &mut [Message], present: usize, capacity: Capacity) {
    let latest = messages.iter().rposition(|message| message.as_assistant().is_some()).unwrap_or(0).max(present);
    let stride = (capacity.wanted / 3).max(1);
    // Past this, each new step would move the cut, so it goes further only if the window is too small.
    let steady_end = (total_bytes(&messages[..latest]) / stride * stride).max(total_bytes(&messages[..present]));
    let (mut size, mut offset, mut strides) = (total_bytes(messages), 0, None);
    // Takes the next piece, whose size is given, and says whether it is to be shortened.
    let mut goes_on = |size: usize, bytes: usize| {
        let begins_stride = strides.replace(offset / stride) != Some(offset / stride);
        let is_enough = (begins_stride && size <= capacity.wanted) || (offset >= steady_end && size <= capacity.most);
        offset += bytes;
        !is_enough
    };
    for (position, message) in messages[..latest].iter_mut().enumerate() {
        let is_past = position < present;
        if !goes_on(size, message.as_assistant().map_or_else(|| message.bytes(), Assistant::own_bytes)) {
            return;
        }
        let Message::Assistant(reply) = message else { continue };
        size -= reply.state.take_if(|_| is_past).map_or(0, |state| state.json.len());
        for call in &mut reply.calls {
            let before = call.bytes();
            if !goes_on(size, before) {
                return;
            }
            shorten(call, is_past);
            size = size + call.bytes() - before;
        }
    }
}

fn shorten(call: &mut Call, with_arguments: bool) {
    if call.result.len() > 2 * STUB_BYTES {
        // Text from outside stays inside its fence.
        let fence = call.result.rsplit('\n').next().filter(|line| line.starts_with("<<<END ")).unwrap_or_default();
        let stub = format!(
            "{}\n{}\n{}",
            truncate_bytes(&call.result, STUB_BYTES),
            code_line(SHORTENED),
            truncate_bytes(fence, STUB_BYTES)
        );
        call.result = Cow::Owned(stub.trim_end().to_owned());
    }
    if with_arguments && call.arguments.len() > 2 * STUB_BYTES {
        let mut arguments = serde_json::from_str(&call.arguments).unwrap_or_default();
        shorten_texts(&mut arguments);
        call.arguments = arguments.to_string().into();
    }
}

fn shorten_texts(value: &mut Value) {
    match value {
        Value::String(text) if text.len() > 2 * STUB_BYTES => {
            *text =
                truncate_bytes(text, STUB_BYTES) + &code_line("You wrote more, which is left out here to make room");
        }
        Value::Array(items) => items.iter_mut().for_each(shorten_texts),
        Value::Object(members) => members.values_mut().for_each(shorten_texts),
        _ => {}
    }
}

/// A heavy turn does not push the whole past out: that keeps a quarter of the room, if the window allows.
fn exchanges_to_drop(sizes: &[usize], other_bytes: usize, capacity: Capacity) -> usize {
    let floor = (capacity.wanted / 4).min(capacity.most.saturating_sub(other_bytes));
    let excess = sizes.iter().sum::<usize>().saturating_sub(capacity.wanted.saturating_sub(other_bytes).max(floor));
    let covering = |bytes: usize| {
        let offsets = sizes.iter().scan(0, |offset, size| {
            *offset += size;
            Some(*offset - size)
        });
        offsets.take_while(|&offset| offset < bytes).count()
    };
    let with_stride = covering(excess.next_multiple_of((capacity.wanted / 8).max(1)));
    with_stride.min(sizes.len().saturating_sub(1)).max(covering(excess))
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use guildhall_proto::common::{JournalEntry, ModelReply, ToolCall, ToolResult, journal_entry::Step};
    use proptest::prelude::*;

    use super::*;
    use crate::prompt::input::question;
    use crate::prompt::messages::NOT_RUN;
    use crate::prompt::system::SystemPrompt;

    /// Each step is a number of calls, and how many of them were answered. A result begins with its call's arguments.
    fn exchange(text: &str, steps: &[(usize, usize)], result_bytes: usize) -> Exchange {
        let mut exchange = Exchange { reply: text.to_uppercase(), ..question(text.to_owned()) };
        for (step, &(calls, answered)) in steps.iter().enumerate() {
            let call = |index| ToolCall {
                id: "call#read#0".to_owned(),
                name: "read".to_owned(),
                arguments_json: format!("{text} {step} {index} "),
                ..ToolCall::default()
            };
            let result = |index| ToolResult {
                content: call(index).arguments_json + &"가".repeat(result_bytes / 3),
                ..ToolResult::default()
            };
            let reply = ModelReply { tool_calls: (0..calls).map(call).collect(), ..ModelReply::default() };
            exchange.steps.push(JournalEntry { step: Some(Step::ModelReply(reply)) });
            let results = (0..answered.min(calls)).map(|index| Step::ToolResult(result(index)));
            exchange.steps.extend(results.map(|step| JournalEntry { step: Some(step) }));
        }
        exchange
    }

    fn fitted<'a>(past: &'a [Exchange], present: &'a Exchange, wanted: usize, most: usize) -> Vec<Message<'a>> {
        static SYSTEM: SystemPrompt = SystemPrompt { steady: Vec::new(), passing: Vec::new() };
        let reader = Reader { model: "another/model", api: "" };
        fit(&Prompt { past, ..Prompt::question(&SYSTEM, present) }, "", reader, Capacity { wanted, most }).messages
    }

    fn results<'a>(messages: &'a [Message]) -> Vec<&'a str> {
        messages.iter().filter_map(Message::as_assistant).flat_map(|it| &it.calls).map(|call| &*call.result).collect()
    }

    #[test]
    fn the_oldest_exchanges_are_left_out_first() {
        let (past, now) = (["one", "two"].map(|text| exchange(text, &[], 0)), question("now".to_owned()));
        let expected = [Message::User("two".into()), Message::said("TWO"), Message::User("now".into())];
        assert_eq!(fitted(&past, &now, 120, 120), expected);
    }

    #[test]
    fn old_results_are_shortened_before_any_exchange_is_dropped() {
        let (past, now) = ([exchange("one", &[(4, 4)], 46_000)], exchange("now", &[(1, 1)], 9_000));
        let messages = fitted(&past, &now, 170_000, 500_000);
        assert!(messages.contains(&Message::User("one".into())) && messages.contains(&Message::said("ONE")));
        let shortened: Vec<bool> = results(&messages).iter().map(|result| result.contains(SHORTENED)).collect();
        assert_eq!(shortened, [true, true, false, false, false]);
    }

    #[test]
    fn a_result_larger_than_the_window_is_cut_and_leaves_room_for_the_past() {
        let (past, now) = ([exchange("one", &[], 0)], exchange("now", &[(1, 1)], 50_000));
        let messages = fitted(&past, &now, 9_000, 9_000);
        assert!(total_bytes(&messages) <= 9_000 && messages.contains(&Message::said("ONE")));
        assert!(results(&messages)[0].contains("bytes are left out here"));
    }

    #[test]
    fn in_a_long_turn_most_requests_begin_as_the_last_one_did() {
        let past = [exchange("one", &[(1, 1); 10], 3_000)];
        let turns: Vec<Exchange> = (1..=100).map(|steps| exchange("now", &vec![(1, 1); steps], 3_000)).collect();
        let requests: Vec<_> = turns.iter().map(|turn| fitted(&past, turn, 100_000, 400_000)).collect();
        let changes = requests.windows(2).filter(|pair| !pair[1].starts_with(&pair[0])).count();
        assert!((1..=15).contains(&changes), "{changes} changes");
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(64))]

        #[test]
        fn wherever_the_cut_falls_each_call_has_its_own_id_and_its_own_result(
            turns in prop::collection::vec(prop::collection::vec((1..4_usize, 0..4_usize), 0..4), 1..6),
            capacity in 0..20_000_usize,
            result_bytes in 0..3_000_usize,
        ) {
            let exchanges = turns.iter().enumerate().map(|(n, steps)| exchange(&n.to_string(), steps, result_bytes));
            let mut past: Vec<_> = exchanges.collect();
            let present = past.pop().unwrap();
            let messages = fitted(&past, &present, capacity / 2, capacity);
            prop_assert!(matches!(messages[0], Message::User(_)));
            let mut ids = HashSet::new();
            for call in messages.iter().filter_map(Message::as_assistant).flat_map(|reply| &reply.calls) {
                prop_assert!(!call.id.contains('#') && ids.insert(&call.id));
                prop_assert!(call.result.starts_with(&*call.arguments) || call.result == NOT_RUN);
            }
        }
    }
}
