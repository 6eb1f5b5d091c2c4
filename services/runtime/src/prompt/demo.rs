//! The prompt and tools of the demo model.
//!
//! Offered several tools, it calls one for "Hello" and saves facts that it has made up. Offered the one that a message
//! calls for, it fills that in and uses the result well. So code chooses the tool by the message's words.

use guildhall_config::Agent;
use serde_json::json;

use super::Toolset;
use super::system::SystemPrompt;
use super::tools::Tool;

/// A tool's name and description, and the name and description of the one argument that the demo is shown.
type DemoTool = [&'static str; 4];

const SAVE: DemoTool = ["memory_write", "Remember a fact.", "text", "The fact, as a whole sentence"];
const SEARCH: DemoTool = ["memory_search", "Look up what the user told you earlier.", "query", "The user's question"];
const READ: DemoTool = ["read", "Read a file.", "path", "The file's name"];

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
    Toolset::new(tool).required()
}

fn called_for(said: &str) -> Option<DemoTool> {
    let said = said.to_lowercase();
    let words: Vec<&str> =
        said.split_whitespace().map(|word| word.trim_matches(|it: char| it.is_ascii_punctuation())).collect();
    let is_question = said.contains('?') || words.first().is_some_and(|word| QUESTION_WORDS.contains(word));
    if FILE_ENDINGS.iter().any(|ending| said.contains(ending)) {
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
