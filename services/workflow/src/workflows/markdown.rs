//! Values as Markdown in which they stay text.

use guildhall_text::one_line;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::Value;
use url::Url;

/// A value on one line. An address becomes a link, and a time is shown in `zone`.
pub fn shown(value: &Value, zone: &TimeZone) -> String {
    match value {
        Value::Null => String::new(),
        Value::Array(values) => values.iter().map(|value| shown(value, zone)).collect::<Vec<_>>().join(", "),
        Value::String(text) => match (Url::parse(text), text.parse::<Timestamp>()) {
            (Ok(url), _) if matches!(url.scheme(), "http" | "https") && !text.contains(char::is_whitespace) => {
                format!("<{url}>")
            }
            (_, Ok(time)) => time.to_zoned_datetime(zone.clone()).strftime("%Y-%m-%d %H:%M %Z").to_string(),
            _ => escaped(text),
        },
        other => escaped(&other.to_string()),
    }
}

pub fn escaped(text: &str) -> String {
    let text = one_line(text);
    // These begin a list or a heading only at the start of a line.
    let marker = text.find(|c: char| !c.is_ascii_digit()).filter(|at| match text[*at..].chars().next() {
        Some('.' | ')') => *at > 0 && text[at + 1..].starts_with(' '),
        Some('#' | '-' | '+' | '=') => *at == 0,
        _ => false,
    });
    let mut escaped = String::new();
    for (at, c) in text.char_indices() {
        if Some(at) == marker || "\\`*_[]<>|~&".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// A text that keeps its lines.
pub fn paragraphs(text: &str) -> String {
    text.trim().lines().map(escaped).collect::<Vec<_>>().join("\n")
}
