//! A validated output as Markdown. Values stay text, and gaps are added by code, so that no model can drop one.

use guildhall_proto::workflow::Run;
use guildhall_text::{Language, one_line, say};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::Value;
use url::Url;

use crate::workflows::file::Template;

/// The output's rows, if the template has any.
pub fn rows<'a>(template: &Template, output: &'a Value) -> Option<&'a [Value]> {
    let list = if template.each.is_empty() { output } else { &output[&template.each] };
    (!template.row.is_empty()).then(|| list.as_array().map_or(&[][..], Vec::as_slice))
}

pub fn render(
    template: &Template,
    output: &Value,
    run: &Run,
    sources: usize,
    zone: &TimeZone,
    language: Language,
) -> String {
    let day = Value::from(run.day.as_str());
    let mut parts = vec![filled(&template.heading, zone, |field| if field == "date" { &day } else { &output[field] })];
    match rows(template, output) {
        None => {}
        // With nothing read, nobody knows that nothing happened.
        Some([]) if sources > 0 && run.gaps.len() >= sources => parts.push(say!(language, "digest-no-source")),
        Some([]) => parts.push(template.none.clone().unwrap_or_else(|| say!(language, "digest-none"))),
        Some(rows) => parts.extend(rows.iter().map(|row| filled(&template.row, zone, |field| &row[field]))),
    }
    parts.extend(
        run.gaps.iter().map(|gap| say!(language, "digest-gap", source = escaped(&gap.source), reason = gap.reason)),
    );
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

/// The template as runs of text, each with the field that follows it.
fn pieces(template: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    template.split_inclusive('}').map(|piece| {
        let split = piece.strip_suffix('}').and_then(|piece| piece.rsplit_once('{'));
        let is_field = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
        split.filter(|(_, name)| is_field(name)).map_or((piece, None), |(text, name)| (text, Some(name)))
    })
}

pub fn placeholders(template: &str) -> impl Iterator<Item = &str> {
    pieces(template).filter_map(|(_, field)| field)
}

fn filled<'a>(template: &str, zone: &TimeZone, value_of: impl Fn(&str) -> &'a Value) -> String {
    pieces(template)
        .map(|(text, field)| format!("{text}{}", field.map(|it| shown(value_of(it), zone)).unwrap_or_default()))
        .collect()
}

fn shown(value: &Value, zone: &TimeZone) -> String {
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

fn escaped(text: &str) -> String {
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

#[cfg(test)]
mod tests {
    use guildhall_proto::workflow::SourceGap;
    use serde_json::json;

    use super::*;

    fn rendered(events: Value, down: &[&str]) -> String {
        let template =
            Template { heading: "Brief {date}".into(), each: "events".into(), row: "{what} {url}".into(), none: None };
        let gaps = down.iter().map(|name| SourceGap { source: (*name).into(), reason: "it is down".into() }).collect();
        render(
            &template,
            &json!({"events": events}),
            &Run { day: "2027-01-04".into(), gaps, ..Run::default() },
            2,
            &TimeZone::UTC,
            Language::En,
        )
    }

    #[test]
    fn a_value_stays_text() {
        let events = json!([{"what": "# [win](https://x.example)\n<@1> {url}", "url": "https://a.example/a_b"}]);
        let expected = "Brief 2027-01-04\n\n\\# \\[win\\](https://x.example) \\<@1\\> {url} <https://a.example/a_b>";
        assert_eq!(rendered(events, &[]), expected);
    }

    #[test]
    fn none_is_said_only_when_something_was_read() {
        assert_eq!(rendered(json!([]), &["wire"]), "Brief 2027-01-04\n\nNone.\n\nGap: wire is missing, as it is down.");
        assert!(rendered(json!([]), &["wire", "desk"]).contains("\n\nNo source could be read.\n\n"));
    }
}
