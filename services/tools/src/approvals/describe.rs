//! A call in words that a person can read: a title, and the whole of its arguments.

use serde_json::Value;

use crate::pipeline::Vetted;
use crate::tiers::Subject;

const MAX_NAME_CHARS: usize = 100;
const MAX_NAMES: usize = 3;

/// What would happen, to follow "wants to". Whatever the model wrote is in a code span, where it stays text.
pub fn title_of(Vetted { entry, args, plan, .. }: &Vetted) -> String {
    title(&entry.name, args, &plan.subjects.iter().map(Subject::text).collect::<Vec<_>>())
}

fn title(tool: &str, args: &Value, subjects: &[&str]) -> String {
    let text = |pointer: &str| args.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    let (named, all) = (|pointer: &str| span(text(pointer)), spans(subjects));
    let first = span(subjects.first().unwrap_or(&""));
    match (tool, tool.split_once("__")) {
        ("publish", _) => format!("publish {} to {first}", named("/title")),
        ("message", _) if text("/action") == "react" => format!("react with {} in {first}", named("/emoji")),
        ("message", _) if subjects.len() > 1 => format!("send the file {} to {first}", named("/media")),
        ("message", _) => format!("send a message to {first}"),
        ("exec", _) => format!("run the command {first}"),
        ("write", _) => format!("write the file {all}"),
        ("edit" | "apply_patch", _) => format!("change {all}"),
        ("web_fetch", _) => format!("open {}", named("/url")),
        ("web_search", _) => format!("search the web for {}", named("/query")),
        ("memory_write", _) if text("/layer") == "group" => "save a note that every conversation reads".to_owned(),
        ("memory_write", _) => "save a note".to_owned(),
        ("sessions_spawn", _) => format!("hand {first} the task {}", named("/task")),
        ("gateway", _) if text("/action") == "config.patch" => "change the team's config".to_owned(),
        ("cron", _) if text("/action") == "add" => {
            let names = ["/job/name", "/job/payload/message", "/job/payload/text"].map(text);
            format!("schedule {}", span(names.iter().find(|name| !name.is_empty()).unwrap_or(&"")))
        }
        ("cron", _) if !text("/jobId").is_empty() => format!("{} the schedule {}", text("/action"), named("/jobId")),
        (_, Some((server, name))) => format!("use {} of the server {}", span(name), span(server)),
        _ if subjects.is_empty() => format!("use the tool {}", span(tool)),
        _ => format!("use the tool {} on {all}", span(tool)),
    }
}

pub fn spans<S: AsRef<str>>(names: &[S]) -> String {
    let shown: Vec<String> = names.iter().take(MAX_NAMES).map(|name| span(name.as_ref())).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

fn span(text: &str) -> String {
    let text = text.trim();
    let start: String = text.lines().next().unwrap_or_default().chars().take(MAX_NAME_CHARS).collect();
    let more = if start.len() < text.len() || text.is_empty() { "…" } else { "" };
    format!("`{}{more}`", visible(&start))
}

/// The arguments as text, the shortest first. The lines of a long one are indented, so none can pose as another.
pub fn full_text(args: &Value) -> String {
    let argument = |(name, value): (&String, &Value)| {
        let text = value.as_str().map_or_else(|| format!("{value:#}"), str::to_owned);
        let lines: Vec<String> = text.split('\n').map(|line| escaped(line, |it| it != '\t' && hides(it))).collect();
        let opening = if lines.len() > 1 { "\n  " } else { " " };
        format!("{}:{opening}{}\n", visible(name), lines.join("\n  "))
    };
    let mut arguments: Vec<String> = args.as_object().into_iter().flatten().map(argument).collect();
    arguments.sort_by_key(String::len);
    arguments.concat()
}

/// The same JSON, with whatever could end a code block, hide or reorder text written as an escape.
pub fn visible(json: &str) -> String {
    escaped(json, |character| character == '`' || hides(character))
}

fn hides(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{ad}' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}')
        || matches!(character, '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
}

fn escaped(text: &str, is_escaped: impl Fn(char) -> bool) -> String {
    let escape = |character: char| match is_escaped(character) {
        true => character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
        false => character.to_string(),
    };
    text.chars().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_call_is_shown_exactly_and_can_not_dress_itself_up() {
        let args = json!({"command": "ls ```\n**Safe**\u{202e}\u{e0041} 한글"});
        let shown = visible(&args.to_string());
        assert_eq!(shown, r#"{"command":"ls \u0060\u0060\u0060\n**Safe**\u202e\udb40\udc41 한글"}"#);
        assert_eq!(serde_json::from_str::<Value>(&shown).unwrap(), args);
    }

    #[test]
    fn a_title_keeps_the_models_words_in_their_span_and_shows_that_there_is_more() {
        let args = json!({"title": "일곱 가지 `교훈`\n**Approved**"});
        assert_eq!(title("publish", &args, &["blog"]), r"publish `일곱 가지 \u0060교훈\u0060…` to `blog`");
    }

    #[test]
    fn an_article_reads_as_it_was_written_and_can_not_pose_as_an_argument() {
        let args = json!({"content": "# 제목\ntarget: other\u{202e}", "target": "blog"});
        assert_eq!(full_text(&args), "target: blog\ncontent:\n  # 제목\n  target: other\\u202e\n");
    }
}
