//! Answering a replay's tool calls from the original's journal.

use guildhall_domain::tool::canonical_tool;
use guildhall_proto::common::{JournalEntry, ToolCall, ToolResult, ToolStatus};
use serde_json::Value;

use crate::steps;

const UNANSWERED: &str = "Not run: this is a replay of an earlier turn, in which no tool runs, and that turn has no \
    result for a call with these arguments. Do not try it again. Go on as well as you can without it.";

/// The original's calls that have a result, in order.
pub struct Recording<'a> {
    calls: Vec<Recorded<'a>>,
    /// For each call of the replay, whether it got a result.
    answered: Vec<bool>,
}

struct Recorded<'a> {
    key: (String, Value),
    result: &'a ToolResult,
    is_used: bool,
}

impl<'a> Recording<'a> {
    pub fn of(journal: &'a [JournalEntry]) -> Self {
        let calls = steps::replies(journal).flat_map(|reply| &reply.tool_calls).zip(steps::results(journal));
        let calls = calls.map(|(call, result)| Recorded { key: key(call), result, is_used: false });
        Self { calls: calls.collect(), answered: Vec::new() }
    }

    /// Equal calls get their results in the original's order. A read may be repeated beyond that, but an effect that
    /// happened once is not said to have happened twice.
    pub fn answer(&mut self, call: &ToolCall) -> ToolResult {
        let (key, call_id) = (key(call), call.id.clone());
        let unused = self.calls.iter().position(|it| it.key == key && !it.is_used);
        let reread = || self.calls.iter().rposition(|it| it.key == key && !it.result.properties().changes);
        let found = unused.or_else(reread).and_then(|position| self.calls.get_mut(position));
        self.answered.push(found.is_some());
        let Some(recorded) = found else {
            let (tool, status, content) = (key.0, ToolStatus::Refused.into(), UNANSWERED.to_owned());
            return ToolResult { call_id, tool, status, content, receipt: None };
        };
        recorded.is_used = true;
        ToolResult { call_id, ..recorded.result.clone() }
    }

    /// For each call of the original and of the replay, whether the other made it too.
    pub fn matches(self) -> [Vec<bool>; 2] {
        [self.calls.iter().map(|call| call.is_used).collect(), self.answered]
    }
}

/// Models differ in how they space and order arguments, and some send a null for each that they leave out.
fn key(call: &ToolCall) -> (String, Value) {
    let mut arguments = serde_json::from_str(&call.arguments_json).unwrap_or(Value::from(&*call.arguments_json));
    if let Value::Object(members) = &mut arguments {
        members.retain(|_, value| !value.is_null());
    }
    (canonical_tool(&call.name), arguments)
}

#[cfg(test)]
mod tests {
    use guildhall_proto::common::ModelReply;
    use guildhall_proto::common::journal_entry::Step;

    use super::*;

    fn call(name: &str, arguments: &str) -> ToolCall {
        ToolCall { name: name.to_owned(), arguments_json: arguments.to_owned(), ..ToolCall::default() }
    }

    fn journal(calls: &[[&str; 3]]) -> Vec<JournalEntry> {
        let steps = calls.iter().flat_map(|&[tool, arguments, content]| {
            let reply = ModelReply { tool_calls: vec![call(tool, arguments)], ..ModelReply::default() };
            let result = ToolResult { tool: tool.to_owned(), content: content.to_owned(), ..ToolResult::default() };
            [Step::ModelReply(reply), Step::ToolResult(result)]
        });
        steps.map(|step| JournalEntry { step: Some(step) }).collect()
    }

    #[test]
    fn a_call_is_matched_by_what_its_arguments_mean() {
        let journal = journal(&[["read", r#"{"path":"한.md","limit":2}"#, "text"]]);
        let answer = |tool, arguments| Recording::of(&journal).answer(&call(tool, arguments)).content;
        assert_eq!(answer("read", r#"{ "limit": 2, "offset": null, "path": "\ud55c.md" }"#), "text");
        for (tool, arguments) in
            [("read", r#"{"path":"한.md"}"#), ("edit", r#"{"path":"한.md","limit":2}"#), ("read", "{")]
        {
            assert_eq!(answer(tool, arguments), UNANSWERED);
        }
    }

    #[test]
    fn equal_calls_are_answered_in_order_and_only_a_read_is_answered_again() {
        let journal =
            journal(&[["read", "{}", "old"], ["write", "{}", "wrote"], ["read", "{}", "new"], ["exec", "{}", ""]]);
        let mut recording = Recording::of(&journal);
        let told = ["read", "write", "read", "read", "write"].map(|tool| recording.answer(&call(tool, "{}")).content);
        assert_eq!(told, ["old", "wrote", "new", "new", UNANSWERED]);
        assert_eq!(recording.matches(), [vec![true, true, true, false], vec![true, true, true, true, false]]);
    }
}
