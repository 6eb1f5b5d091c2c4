//! Text that is shown exactly as it is: a call's arguments, a diff, a file.

use guildhall_text::is_hidden;
use serde_json::Value;

use super::{Html, element, group, html};

/// Text that somebody decides on, with its lines kept and nothing in it hidden.
pub fn exact(text: &str) -> Html {
    element("pre", "", visible(text))
}

/// Spells out the characters that a reader can't see.
fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        // A lone carriage return can make a terminal overwrite the start of its line.
        if is_hidden(character) || character == '\r' {
            shown.extend(character.escape_unicode());
        } else {
            shown.push(character);
        }
    }
    shown
}

pub fn diff(text: &str) -> Html {
    let has_names = text.starts_with("--- ");
    let line = |(number, line): (usize, &str)| {
        let class = match line.as_bytes().first() {
            _ if has_names && number < 2 => "hunk",
            Some(b'+') => "added",
            Some(b'-') => "removed",
            Some(b'@') => "hunk",
            _ => "",
        };
        element("span", class, visible(line) + "\n")
    };
    element("pre", "diff", text.lines().enumerate().map(line).collect::<Html>())
}

/// A call's arguments, each under its name.
pub fn json(text: &str) -> Html {
    let Ok(Value::Object(fields)) = serde_json::from_str(text) else { return exact(text) };
    let field = |(name, value): (&String, &Value)| {
        let value = value.as_str().filter(|text| !text.is_empty()).map_or_else(|| indented(value), str::to_owned);
        group("", html![element("dt", "", visible(name)), element("dd", "", exact(&value))])
    };
    element("dl", "arguments", fields.iter().map(field).collect::<Html>())
}

/// JSON on indented lines, unless it is so deep that the spaces would be many times its length.
pub fn indented(value: &Value) -> String {
    const DEEPEST: usize = 16;
    if is_within(value, DEEPEST) { format!("{value:#}") } else { value.to_string() }
}

fn is_within(value: &Value, depth: usize) -> bool {
    let is_shallow = |inner| depth > 0 && is_within(inner, depth - 1);
    match value {
        Value::Array(items) => items.iter().all(is_shallow),
        Value::Object(members) => members.values().all(is_shallow),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_decided_on_hides_no_character() {
        assert_eq!(exact("rm \u{202e}txt.a\r<b>").to_string(), "<pre>rm \\u{202e}txt.a\\u{d}&#60;b&#62;</pre>");
        assert_eq!(visible("a\u{ad}\u{3164}\t가\r\n"), "a\\u{ad}\\u{3164}\t가\n");
    }

    #[test]
    fn deep_json_is_not_indented() {
        let deep = format!("{}1,2{}", "[".repeat(100), "]".repeat(100));
        let shown = ["[1]", &deep].map(|text| indented(&serde_json::from_str(text).unwrap()));
        assert_eq!(shown, ["[\n  1\n]", &deep]);
    }
}
