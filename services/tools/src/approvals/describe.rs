//! A call in words that a person can read: a title, and the whole of its arguments.

use guildhall_proto::tools::Approval;
use guildhall_text::markdown::quoted;
use guildhall_text::{Language, is_hidden, say, truncate};
use serde_json::Value;

use crate::checked::CheckedCall;
use crate::plan::Subject;
use crate::steps::question;

const MAX_NAME_CHARS: usize = 100;
const MAX_NAMES: usize = 3;

/// What a call would do, in English, as it is stored.
pub fn title_of(CheckedCall { entry, args, plan, .. }: &CheckedCall) -> String {
    title(Language::En, &entry.name, args, &plan.subjects.iter().map(Subject::text).collect::<Vec<_>>())
}

/// What a stored call would do.
pub fn action(language: Language, Approval { tool, arguments_json, subjects, .. }: &Approval) -> String {
    // A call that acts on nothing in particular is stored with its arguments as its one subject.
    let subjects: Vec<&str> = subjects.iter().filter(|it| *it != arguments_json).map(String::as_str).collect();
    title(language, tool, &serde_json::from_str(arguments_json).unwrap_or_default(), &subjects)
}

/// Whatever the model wrote is put in a code span, where it stays text.
fn title(language: Language, tool: &str, args: &Value, subjects: &[&str]) -> String {
    let text = |pointer: &str| args.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    let (named, all) = (|pointer: &str| span(text(pointer)), spans(language, subjects));
    let (first, verb) = (span(subjects.first().unwrap_or(&"")), text("/action"));
    match (tool, tool.split_once("__")) {
        ("publish", _) => say!(language, "action-publish", title = named("/title"), target = first),
        ("message", _) if verb == "react" => say!(language, "action-react", emoji = named("/emoji"), recipient = first),
        ("message", _) if subjects.len() > 1 => {
            say!(language, "action-send-file", file = named("/media"), recipient = first)
        }
        ("message", _) => say!(language, "action-send", recipient = first),
        ("exec", _) => say!(language, "action-exec", command = first),
        ("process", _) => say!(language, "action-process", text = first, id = named("/sessionId")),
        ("write", _) => say!(language, "action-write", files = all),
        ("edit" | "apply_patch", _) => say!(language, "action-edit", files = all),
        ("browser", _) if args["submit"] == true => say!(language, "action-submit", site = first),
        ("browser", _) if verb == "type" => say!(language, "action-type", text = named("/text"), site = first),
        ("web_fetch" | "browser", _) if !text("/url").is_empty() => say!(language, "action-fetch", url = named("/url")),
        ("web_search", _) => say!(language, "action-search", query = named("/query")),
        ("memory_write", _) if text("/layer") == "group" => say!(language, "action-group-note"),
        ("memory_write", _) => say!(language, "action-note"),
        ("sessions_spawn", _) => say!(language, "action-spawn", agent = first, task = named("/task")),
        ("gateway", _) if verb == "config.patch" => say!(language, "action-config"),
        ("workflow", _) => say!(language, "action-run-workflow", workflow = named("/name")),
        (question::TOOL, _) => say!(language, "action-go-on", workflow = named("/workflow")),
        ("persona", _) => say!(language, "action-persona"),
        ("cron", _) if verb == "add" => {
            let names = ["/job/name", "/job/payload/message", "/job/payload/text"].map(text);
            let name = span(names.iter().find(|name| !name.is_empty()).unwrap_or(&""));
            say!(language, "action-add-schedule", name = name)
        }
        ("cron", _) if !text("/jobId").is_empty() => {
            say!(language, "action-schedule", verb = verb, id = named("/jobId"))
        }
        (_, Some((server, name))) => say!(language, "action-remote-tool", tool = span(name), server = span(server)),
        _ if subjects.is_empty() => say!(language, "action-tool", tool = span(tool)),
        _ => say!(language, "action-tool-on", tool = span(tool), subjects = all),
    }
}

pub fn spans<S: AsRef<str>>(language: Language, names: &[S]) -> String {
    let shown: Vec<String> = names.iter().take(MAX_NAMES).map(|name| span(name.as_ref())).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => say!(language, "names-and-more", names = shown.join(", "), count = more),
    }
}

/// The start of the first line, as a code span. An ellipsis shows that there is more.
pub fn span(text: &str) -> String {
    let start = match text.trim().split_once('\n') {
        Some((first, _)) => format!("{}…", first.trim_end()),
        None if text.trim().is_empty() => "…".to_owned(),
        None => text.trim().to_owned(),
    };
    format!("`{}`", visible(&truncate(&start, MAX_NAME_CHARS + 1)))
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

/// A change of persona as a diff. Every line has a mark, so none can pose as another. `None` for any other call.
pub fn diff(Approval { tool, arguments_json, .. }: &Approval) -> Option<String> {
    let args: Value = serde_json::from_str(arguments_json).ok().filter(|_| tool == "persona")?;
    let marked = |mark: &str, text: &Value| -> Vec<String> {
        text.as_str().unwrap_or_default().lines().map(|line| format!("{mark}{}", visible(line))).collect()
    };
    let changes = [marked("- ", &args["oldText"]), marked("+ ", &args["newText"])].concat();
    let file = (!changes.is_empty()).then(|| format!("@@ {} @@", visible(args["file"].as_str().unwrap_or("SOUL.md"))));
    Some([marked("+ name: ", &args["name"]), Vec::from_iter(file), changes].concat().join("\n"))
}

/// The question of a workflow's step, which its owner's template made. `None` for any other call.
pub fn question(Approval { tool, arguments_json, .. }: &Approval) -> Option<String> {
    let args: Value = serde_json::from_str(arguments_json).ok().filter(|_| tool == question::TOOL)?;
    Some(quoted(args["question"].as_str()?))
}

/// The same JSON, with whatever could end a code block, hide or reorder text written as an escape.
pub fn visible(json: &str) -> String {
    escaped(json, |character| character == '`' || hides(character))
}

fn hides(character: char) -> bool {
    character.is_control() || is_hidden(character)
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
        assert_eq!(
            title(Language::En, "publish", &args, &["blog"]),
            r"publish `일곱 가지 \u0060교훈\u0060…` to `blog`"
        );
    }

    #[test]
    fn a_stored_call_is_described_in_either_language() {
        let approval = Approval {
            tool: "score".into(),
            arguments_json: "{}".into(),
            subjects: vec!["{}".into()],
            ..Approval::default()
        };
        assert_eq!(Language::ALL.map(|it| action(it, &approval)), ["use the tool `score`", "`score` 도구 사용"]);
        assert_eq!(visible("a\u{3164}"), r"a\u3164");
    }

    #[test]
    fn an_article_reads_as_it_was_written_and_can_not_pose_as_an_argument() {
        let args = json!({"content": "# 제목\ntarget: other\u{202e}", "target": "blog"});
        assert_eq!(full_text(&args), "target: blog\ncontent:\n  # 제목\n  target: other\\u202e\n");
    }
}
