//! Values, as a person reads them.

use std::fmt::{Debug, Display};

use guildhall_proto::Timestamp;
use serde_json::Value;
use url::form_urlencoded;

use super::{Html, element, group, html};
use crate::reader::Reader;

/// One of the console's addresses. Empty fields are left out.
pub fn href(path: &str, fields: &[(&str, &str)]) -> String {
    let given = fields.iter().filter(|(_, value)| !value.is_empty());
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish();
    if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
}

/// In the team's time zone.
pub fn time(time: Option<Timestamp>) -> Html {
    let instant = time.and_then(|time| jiff::Timestamp::from_second(time.seconds).ok());
    let text =
        instant.map(|instant| instant.to_zoned_datetime(Reader::zone()).strftime("%Y-%m-%d %H:%M:%S").to_string());
    element("time", "", text.unwrap_or_default())
}

pub fn dollars(micro_usd: u64) -> String {
    match micro_usd {
        1..100 => "<$0.0001".to_owned(),
        100..100_000 => format!("${:.4}", micro_usd as f64 / 1e6),
        _ => format!("${:.2}", micro_usd as f64 / 1e6),
    }
}

pub fn count(number: impl Display) -> Html {
    element("span", "number", number.to_string())
}

/// `AwaitingApproval` is `awaiting approval`.
pub fn word(value: impl Debug) -> String {
    let mut words = String::new();
    for letter in format!("{value:?}").chars() {
        if letter.is_ascii_uppercase() && !words.is_empty() {
            words.push(' ');
        }
        words.push(letter.to_ascii_lowercase());
    }
    words
}

/// Text that somebody decides on, with its lines kept and nothing in it hidden.
pub fn exact(text: &str) -> Html {
    element("pre", "", visible(text))
}

/// Spells out the characters that reorder text or take no room.
pub(super) fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        match character {
            '\n' | '\t' => shown.push(character),
            '\0'..='\u{1f}'
            | '\u{7f}'..='\u{9f}'
            | '\u{61c}'
            | '\u{200b}'
            | '\u{200e}'..='\u{200f}'
            | '\u{202a}'..='\u{202e}'
            | '\u{2060}'..='\u{2069}'
            | '\u{feff}'
            | '\u{e0000}'..='\u{e007f}' => shown.extend(character.escape_unicode()),
            _ => shown.push(character),
        }
    }
    shown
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
    }

    #[test]
    fn deep_json_is_not_indented() {
        let deep = format!("{}1,2{}", "[".repeat(100), "]".repeat(100));
        let shown = ["[1]", &deep].map(|text| indented(&serde_json::from_str(text).unwrap()));
        assert_eq!(shown, ["[\n  1\n]", &deep]);
    }
}
