//! Markup that open models write into their replies: their reasoning, and tool calls as text.

use std::borrow::Cow;

use guildhall_proto::common::ToolCall;
use serde_json::Value;

const THINKING: [(&str, &str); 6] = [
    ("<think>", "</think>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
];
/// The first three are models' own tokens. XML in an answer may use the others, so those count only at its start.
const OWN_TOKENS: usize = 3;
const FINAL: (&str, &str) = ("<final>", "</final>");
const CALL: (&str, &str) = ("<tool_call>", "</tool_call>");
/// How the chat templates of open models begin a call.
const CALL_MARKS: [&str; 12] = [
    CALL.0,
    "<tool_calls>",
    "<function_calls>",
    "<function=",
    "<invoke name=",
    "<minimax:tool_call>",
    "<|tool_call",
    "<|python_tag|>",
    "<|channel|>commentary",
    "<｜tool▁call",
    "<｜DSML｜",
    "[TOOL_CALLS]",
];

/// The text without the model's reasoning.
pub fn answer(text: &str) -> Cow<'_, str> {
    without_reasoning(text, true)
}

/// The part of an unfinished text that is certain to be in its [`answer`]. It stops before a call.
///
/// Reasoning that has no opening tag can't be told from an answer until it is closed.
pub fn answer_so_far(text: &str) -> String {
    let is_begun = |at: &usize| {
        let tags = THINKING.iter().chain([&FINAL]).flat_map(|&(open, close)| [open, close]);
        tags.chain(CALL_MARKS).any(|tag| tag.len() > text.len() - at && tag.starts_with(&text[*at..]))
    };
    let end = text.rfind(['<', '[']).filter(is_begun).unwrap_or(text.len());
    let answer = without_reasoning(&text[..end], false);
    let start: String = answer.chars().filter(|it| !it.is_whitespace()).take(7).collect();
    if "{\"name\"".starts_with(&start) {
        return String::new();
    }
    let call = tags_outside_code(&answer).find(|&at| CALL_MARKS.iter().any(|mark| answer[at..].starts_with(mark)));
    answer[..call.unwrap_or(answer.len())].to_owned()
}

/// A tag inside a sentence stays, since the sentence is about that tag.
fn without_reasoning(mut text: &str, is_whole: bool) -> Cow<'_, str> {
    let (mut kept, mut skipped, mut has_mention) = (String::new(), 0, false);
    while let Some(at) = tags_outside_code(&text[skipped..]).next().map(|at| at + skipped) {
        let (before, rest) = text.split_at(at);
        let is_first = kept.is_empty() && before.trim_end().is_empty();
        let starts_line = before.trim_end_matches([' ', '\t']).chars().next_back().is_none_or(|last| last == '\n');
        let opened = THINKING.iter().position(|(open, _)| rest.starts_with(open));
        let closed = THINKING[..OWN_TOKENS].iter().find_map(|(_, close)| rest.strip_prefix(close));
        let ends_reasoning =
            |after: &&str| !has_mention && (starts_line || !before.ends_with(' ') || after.starts_with(['\r', '\n']));
        if let Some(answer) = rest.strip_prefix(FINAL.0).filter(|_| is_first) {
            return answer.rsplit_once(FINAL.1).map_or(answer, |(answer, _)| answer).into();
        } else if let Some(tag) = opened.filter(|&tag| is_first || (starts_line && tag < OWN_TOKENS)) {
            let close = THINKING[tag].1;
            let after = match rest.find(close) {
                Some(end) => end + close.len(),
                None if is_whole && !is_first => break,
                None => rest.find(FINAL.0).filter(|_| is_whole).unwrap_or(rest.len()),
            };
            kept.push_str(if is_first { "" } else { before });
            (text, skipped) = (rest[after..].trim_start(), 0);
        } else if let Some(after) = closed.filter(ends_reasoning) {
            // The chat template wrote the opening tag.
            (text, skipped) = (after.trim_start(), 0);
            kept.clear();
        } else {
            (skipped, has_mention) = (at + 1, has_mention || opened.is_some());
        }
    }
    if kept.is_empty() { text.into() } else { (kept + text).into() }
}

/// Where a `<` or a `[` stands outside Markdown's code spans and blocks.
fn tags_outside_code(text: &str) -> impl Iterator<Item = usize> {
    let (bytes, mut at, mut fence) = (text.as_bytes(), 0, 0);
    std::iter::from_fn(move || {
        while let Some(&byte) = bytes.get(at) {
            let run = if byte == b'`' { bytes[at..].iter().take_while(|&&it| it == b'`').count() } else { 1 };
            at += run;
            match byte {
                b'<' | b'[' if fence == 0 => return Some(at - 1),
                b'`' if fence == 0 => fence = run,
                b'`' if fence == run => fence = 0,
                // A backtick that is never closed must not hide the rest.
                b'\n' if fence < 3 => fence = 0,
                _ => {}
            }
        }
        None
    })
}

/// What an answer holds of calls that were written as text.
#[derive(Debug, PartialEq)]
pub enum WrittenCalls {
    None,
    /// The answer is nothing but these.
    Whole(Vec<ToolCall>),
    /// The call can't be read, or it has other words round it and so may be only a quotation.
    Doubtful,
}

pub fn written_calls(answer: &str, is_tool: impl Fn(&str) -> bool) -> WrittenCalls {
    let call = |json: &str| {
        let call: Value = serde_json::from_str(json).ok()?;
        let name = call["name"].as_str().filter(|name| is_tool(name))?.to_owned();
        let arguments_json = arguments_json(call.get("arguments").or(call.get("parameters"))?);
        Some(ToolCall { name, arguments_json, ..ToolCall::default() })
    };
    let answer = answer.trim();
    if let Some(blocks) = answer.strip_prefix(CALL.0)
        && let Some(calls) = blocks.split(CALL.0).map(|block| call(block.trim().trim_end_matches(CALL.1))).collect()
    {
        return WrittenCalls::Whole(calls);
    }
    // In a sentence about the markup, a space or a stop follows it.
    let is_call = |at: usize| {
        let after = CALL_MARKS.iter().find_map(|mark| answer[at..].strip_prefix(mark));
        after.is_some_and(|after| {
            after.trim_start().starts_with(['{', '<', '['])
                || after.starts_with(|next: char| next.is_ascii_alphabetic() || "\n\"_|".contains(next))
        })
    };
    if call(answer).is_some() || tags_outside_code(answer).any(is_call) {
        WrittenCalls::Doubtful
    } else {
        WrittenCalls::None
    }
}

/// Arguments that a model wrote inside other JSON, as an object or as the text of one.
pub fn arguments_json(arguments: &Value) -> String {
    match arguments {
        Value::Null => "{}".to_owned(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_answer_is_left_however_reasoning_is_wrapped() {
        let wrapped = [
            "<think>hm</think>Paris.",
            "\n<thinking>hm `</thinking>\nParis.",
            "<think>hm</think><final>Paris.</final>",
            "<think>hm <final>Paris.</final>",
            "hm\n</think>\n\nParis.",
            "hm.</think>Paris.",
            "[THINK]hm[/THINK]<thought>more</thought> Paris.",
        ];
        assert_eq!(wrapped.map(|text| answer(text).trim().to_owned()), ["Paris."; 7]);
        assert_eq!(answer("One.\n<think>hm</think>\nTwo."), "One.\nTwo.");
        assert_eq!(answer("<think>never finished"), "");
    }

    #[test]
    fn an_answer_about_the_markup_stays_whole() {
        let answers = [
            "It writes <think> and then </think> around it.",
            "Split the text on </think> and keep the second half.",
            "The file:\n<exam>\n  <final>60</final>\n</exam>\nSave it.",
            "Use this:\n\n<thinking>\nStep by step\n</thinking>\n<answer>",
            "Close it with `</think>`.",
            "```xml\n<think>hm</think>\n<tool_call>{}</tool_call>\n```",
            "The <tool_call> tag holds JSON, and <tool_call>는 태그입니다.",
            "Tags:\n<think> opens it",
            "{\"name\": \"Mina\", \"arguments\": 2}",
        ];
        for text in answers {
            assert_eq!((&*answer(text), written_calls(text, |name| name == "read")), (text, WrittenCalls::None));
        }
    }

    #[test]
    fn a_call_written_as_text_is_run_only_when_it_is_the_whole_answer() {
        let (json, is_tool) = (r#"{"name": "read", "arguments": {"path": "a"}}"#, |name: &str| name == "read");
        let call =
            ToolCall { name: "read".to_owned(), arguments_json: r#"{"path":"a"}"#.to_owned(), ..ToolCall::default() };
        let two = format!("<tool_call>\n{json}\n</tool_call>\n<tool_call>{json}</tool_call>");
        assert_eq!(written_calls(&two, is_tool), WrittenCalls::Whole(vec![call; 2]));
        let doubtful = [
            format!("The page says: <tool_call>{json}</tool_call>"),
            json.to_owned(),
            "<tool_call>read<arg_key>path</arg_key>".to_owned(),
            "<function=read><parameter=path>a".to_owned(),
            "[TOOL_CALLS]read{}".to_owned(),
            "<｜tool▁calls▁begin｜>read".to_owned(),
        ];
        for text in doubtful {
            assert_eq!(written_calls(&text, is_tool), WrittenCalls::Doubtful, "{text}");
            assert!(!answer_so_far(&text).contains(['<', '[', '{']), "{text}");
        }
    }
}
