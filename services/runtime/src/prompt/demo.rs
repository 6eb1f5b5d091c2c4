//! The prompt and tools of the demo model.
//!
//! The demo model is tiny. When it is offered several tools, it calls one even for "Hello", and saves facts that it has
//! made up. A tool result in the usual form confuses it. So code chooses the tool from the message's words, asks for
//! that one call, and then gives the result as a new question.

use guildhall_config::Agent;
use guildhall_proto::runtime::Exchange;
use serde_json::json;

use super::input::question;
use super::system::SystemPrompt;
use super::tools::Tool;
use super::{Prompt, Toolset};
use crate::steps;
use guildhall_text::truncate_bytes;

/// A tool's name and description, and the name and description of the one argument that the demo is shown.
type DemoTool = [&'static str; 4];

const SAVE: DemoTool = ["memory_write", "Remember a fact.", "text", "The fact, as a whole sentence"];
const SEARCH: DemoTool = ["memory_search", "Look up what the user told you earlier.", "query", "The user's question"];
const READ: DemoTool = ["read", "Read a file.", "path", "The file's name"];

const PAST_EXCHANGES: usize = 3;
const RESULT_BYTES: usize = 2_000;
const FILE_ENDINGS: [&str; 4] = [".md", ".txt", ".csv", ".json"];
const QUESTION_WORDS: [&str; 6] = ["what", "what's", "where", "when", "who", "which"];
const OWN_WORDS: [&str; 9] = ["my", "i", "our", "remember", "내", "제", "내가", "제가", "우리"];
const SAVE_WORDS: [&str; 5] = ["remember", "memorize", "기억", "저장", "메모"];

pub fn system(agent: &Agent) -> SystemPrompt {
    SystemPrompt::of(format!("You are {}, a helpful assistant. Answer briefly.", agent.display_name()))
}

/// The tool that the message calls for, if there is one and the agent holds it.
pub fn tools(held: &Toolset, said: &str) -> Toolset {
    let tool = called_for(said).filter(|[name, ..]| held.has(name)).map(|[name, description, argument, meaning]| {
        let properties = json!({ argument: { "type": "string", "description": meaning } });
        Tool::new(name, description, &json!({ "properties": properties, "required": [argument] }).to_string())
    });
    Toolset::new(tool)
}

/// The little of a prompt that the demo is sent. `step` is what [`step`] gave for it.
pub fn narrowed<'a>(prompt: Prompt<'a>, step: Option<&'a Exchange>) -> Prompt<'a> {
    let tools = if prompt.present.steps.is_empty() { prompt.tools } else { Toolset::NONE };
    Prompt { past: past(prompt.past, prompt.tools), present: step.unwrap_or(prompt.present), tools, ..prompt }
}

/// The latest exchanges in which no tool was used, or none if one is used now.
fn past<'a>(exchanges: &'a [Exchange], tools: &Toolset) -> &'a [Exchange] {
    let plain = exchanges.iter().rev().take(PAST_EXCHANGES).take_while(|it| it.steps.is_empty());
    &exchanges[exchanges.len() - if tools.names().next().is_some() { 0 } else { plain.count() }..]
}

/// What the demo is asked in place of a turn that has a tool: first for the call, and then for the answer.
pub fn step(turn: &Exchange, tools: &Toolset) -> Option<Exchange> {
    let (tool, said) = (tools.names().next()?, turn.inputs.first()?.text.as_str());
    let result = steps::results(&turn.steps).next().map(|result| truncate_bytes(&result.content, RESULT_BYTES));
    Some(question(match (tool, result) {
        ("memory_write", None) => format!("Save this sentence with memory_write: \"{}\"", fact(said)),
        ("memory_search", None) => format!("Search with memory_search for: \"{said}\""),
        (_, None) => format!("Call read for the file \"{}\"", file_name(said)?),
        ("memory_write", Some(result)) => {
            format!("I asked: {said}\nThe result: {result}\n\nTell me in a few words whether it is saved.")
        }
        ("memory_search", Some(result)) => {
            // It takes a note's date and time for part of the answer.
            let notes =
                result.lines().filter(|line| !line.is_empty() && !line.contains(" (score ") && !line.starts_with('['));
            format!("What I told you earlier:\n{}\n\n{said}", notes.map(without_time).collect::<Vec<_>>().join("\n"))
        }
        (_, Some(text)) => format!("{said}\n\nIt contains:\n\"\"\"\n{text}\n\"\"\"\n\nDescribe what it contains."),
    }))
}

/// The message without its opening "remember that", or its closing "기억해 줘".
fn fact(said: &str) -> &str {
    let lower = said.to_ascii_lowercase();
    let after = ["remember that ", "remember: "].iter().find_map(|cue| Some(&said[lower.find(cue)? + cue.len()..]));
    let fact = after.or_else(|| Some(said.rsplit_once("기억해")?.0));
    fact.map(str::trim).filter(|fact| fact.contains(' ')).unwrap_or(said)
}

/// A line of a daily log begins with the time, as in `- 09:06 `.
fn without_time(line: &str) -> String {
    let entry = line.strip_prefix("- ").and_then(|entry| entry.split_once(' '));
    entry
        .filter(|(time, _)| time.parse::<jiff::civil::Time>().is_ok() && time.contains(':'))
        .map_or(line.to_owned(), |(_, text)| format!("- {text}"))
}

fn file_name(said: &str) -> Option<&str> {
    let end = |word: &str| FILE_ENDINGS.iter().find_map(|ending| Some(word.find(ending)? + ending.len()));
    said.split_whitespace().find_map(|word| Some(word[..end(word)?].trim_start_matches(['"', '\'', '`', '('])))
}

fn called_for(said: &str) -> Option<DemoTool> {
    let said = said.to_lowercase();
    let words: Vec<&str> =
        said.split_whitespace().map(|word| word.trim_matches(|it: char| it.is_ascii_punctuation())).collect();
    let is_question = said.contains('?') || words.first().is_some_and(|word| QUESTION_WORDS.contains(word));
    if file_name(&said).is_some() {
        Some(READ)
    } else if is_question && !said.contains("remember that") {
        words.iter().any(|word| OWN_WORDS.contains(word)).then_some(SEARCH)
    } else {
        SAVE_WORDS.iter().any(|word| said.contains(word)).then_some(SAVE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_gets_the_one_tool_that_it_calls_for() {
        let cases = [
            ("Hello", None),
            ("What is the capital of France?", None),
            ("Can you remember that my cat is Mochi?", Some(SAVE)),
            ("내 생일은 3월 5일이야. 기억해 줘.", Some(SAVE)),
            ("Do you remember my cat?", Some(SEARCH)),
            ("내 생일이 언제야?", Some(SEARCH)),
            ("SOUL.md를 읽어 줘", Some(READ)),
        ];
        for (said, tool) in cases {
            assert_eq!(called_for(said), tool, "{said}");
        }
    }
}
