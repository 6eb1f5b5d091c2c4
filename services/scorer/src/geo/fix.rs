//! Repairs of mechanical faults: those with one right answer, which change no word.

use std::ops::Range;

use pulldown_cmark::{Event, Tag};

use super::frontmatter::Syntax;
use super::scoring::{Unscorable, admit};
use super::text::{BYTE_ORDER_MARK, lines};
use super::{date, frontmatter, page};

const KNOWN_KEYS: [&str; 6] = ["title", "tags", "date", "updated", "creator", "author"];
const DRAWN_BULLETS: [char; 4] = ['•', '◦', '▪', '●'];

/// An article after repair. Every byte outside the repairs is as it was.
#[derive(Debug, PartialEq, Eq)]
pub struct Fixed {
    pub text: String,
    pub repairs: Vec<Repair>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Repair {
    pub line: usize,
    pub what: &'static str,
}

/// Gives the repaired line, or nothing if the line does not have this fault.
type Rule = (fn(&str) -> Option<String>, &'static str);

const SYNTAX_RULES: [Rule; 2] =
    [(space_after_key, "put a space after the key"), (quote_value, "quoted a value that YAML cannot read bare")];
const FIELD_RULES: [Rule; 2] = [(lower_key, "wrote the key in lower case"), (iso_date, "wrote the date as YYYY-MM-DD")];
const TOML_RULES: [Rule; 2] = [
    (|line| in_toml(line, lower_key), "wrote the key in lower case"),
    (|line| in_toml(line, iso_date), "wrote the date as YYYY-MM-DD"),
];
const BODY_RULES: [Rule; 3] = [
    (space_after_hashes, "put a space after the heading's marks"),
    (list_marker, "made a drawn bullet a list item"),
    (join_link, "joined a link's text to its address"),
];

pub fn fix(text: &str) -> Result<Fixed, Unscorable> {
    admit(text)?;
    let mut fixed = Fixed { text: text.to_owned(), repairs: Vec::new() };
    if !has_sound_frontmatter(text) {
        fixed.repair_frontmatter(Syntax::Yaml, &SYNTAX_RULES);
    }
    fixed.repair_frontmatter(Syntax::Yaml, &FIELD_RULES);
    fixed.repair_frontmatter(Syntax::Toml, &TOML_RULES);
    let body = frontmatter::locate(&fixed.text).body;
    let verbatim = verbatim_ranges(&fixed.text, body);
    let attempt = apply(&fixed.text, &BODY_RULES, |line| {
        let next = verbatim.partition_point(|range| range.end <= line.start);
        line.start >= body && verbatim.get(next).is_none_or(|range| range.start >= line.end)
    });
    fixed.then(attempt);
    fixed.repairs.sort_by_key(|repair| repair.line);
    Ok(fixed)
}

impl Fixed {
    /// Frontmatter is changed only if the result can be read: anything else would be a guess.
    fn repair_frontmatter(&mut self, syntax: Syntax, rules: &[Rule]) {
        let Ok(block) = frontmatter::locate(&self.text).block else { return };
        if block.syntax != syntax || block.range.len() > frontmatter::MAX_FRONTMATTER_KIB * 1024 {
            return;
        }
        let attempt = apply(&self.text, rules, |line| block.range.contains(&line.start));
        if has_sound_frontmatter(&attempt.text) {
            self.then(attempt);
        }
    }

    fn then(&mut self, next: Self) {
        self.text = next.text;
        self.repairs.extend(next.repairs);
    }
}

fn apply(text: &str, rules: &[Rule], is_open: impl Fn(Range<usize>) -> bool) -> Fixed {
    let mut fixed = Fixed { text: String::with_capacity(text.len()), repairs: Vec::new() };
    let mut copied = 0;
    for (number, (start, line)) in (1..).zip(lines(text)) {
        let (end, line) = (start + line.len(), line.trim_start_matches(BYTE_ORDER_MARK));
        if !is_open(start..end) {
            continue;
        }
        let mut repaired = line.to_owned();
        for &(rule, what) in rules {
            if let Some(better) = rule(&repaired).filter(|better| *better != repaired) {
                repaired = better;
                fixed.repairs.push(Repair { line: number, what });
            }
        }
        fixed.text.extend([&text[copied..end - line.len()], &repaired]);
        copied = end;
    }
    fixed.text.push_str(&text[copied..]);
    fixed
}

fn has_sound_frontmatter(text: &str) -> bool {
    frontmatter::locate(text).block.and_then(|block| frontmatter::parse(text, &block)).is_ok()
}

/// Code and HTML, where what looks like a fault may be meant. A line that touches any is left alone.
fn verbatim_ranges(text: &str, body: usize) -> Vec<Range<usize>> {
    let markdown = text[body..].trim_start_matches(BYTE_ORDER_MARK);
    let start = text.len() - markdown.len();
    // The parser does not take a lone carriage return for the end of a line everywhere.
    let markdown = if markdown.contains('\n') { markdown.into() } else { markdown.replace('\r', "\n") };
    let is_verbatim = |event: &Event| {
        matches!(event, Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock) | Event::Code(_) | Event::InlineHtml(_))
    };
    (page::parser(&markdown).into_offset_iter())
        .filter(|(event, _)| is_verbatim(event))
        .map(|(_, range)| start + range.start..start + range.end)
        .collect()
}

/// A top-level key and everything after its colon.
fn field(line: &str) -> Option<(&str, &str)> {
    let is_key = |key: &str| !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || c == '_');
    line.split_once(':').filter(|(key, _)| is_key(key))
}

/// Applies a rule for `key: value` to `key = value`.
fn in_toml(line: &str, rule: fn(&str) -> Option<String>) -> Option<String> {
    let (before, value) = line.split_once('=').filter(|(key, _)| !key.contains(':'))?;
    let key = before.trim_end();
    Some(rule(&format!("{key}:{value}"))?.replacen(':', &format!("{}=", &before[key.len()..]), 1))
}

fn space_after_key(line: &str) -> Option<String> {
    let (key, value) = field(line)?;
    (!value.is_empty() && !value.starts_with([' ', '\t'])).then(|| format!("{key}: {}", value.trim_start()))
}

fn quote_value(line: &str) -> Option<String> {
    let (key, rest) = field(line)?;
    let value = rest.trim();
    let is_bare = !value.starts_with(['"', '\'', '{', '|', '>']) && !value.ends_with(']');
    let is_unreadable = guildhall_bounds::yaml::from_str::<yaml_serde::Value>(line).is_err();
    let is_whole = value != "[" && !value.ends_with(',') && (!value.starts_with('[') || value.contains(']'));
    let quoted = format!("'{}'", value.replace('\'', "''"));
    (is_bare && is_whole && is_unreadable).then(|| format!("{key}:{}", rest.replacen(value, &quoted, 1)))
}

fn lower_key(line: &str) -> Option<String> {
    let (key, value) = field(line)?;
    let known = KNOWN_KEYS.iter().find(|known| known.eq_ignore_ascii_case(key))?;
    Some(format!("{known}:{value}"))
}

/// A date with a time of day or a comment is left as it is, since rewriting would lose them.
fn iso_date(line: &str) -> Option<String> {
    let (key, rest) = field(line).filter(|(key, _)| matches!(*key, "date" | "updated"))?;
    let written = rest.trim().trim_matches(['"', '\'']);
    let numbers = written.split(|c: char| !c.is_ascii_digit()).filter(|run| !run.is_empty());
    if written.contains([':', '#']) || numbers.count() > 3 {
        return None;
    }
    let day = date::parse(written).ok()?;
    Some(format!("{key}:{}", rest.replacen(written, &day.to_string(), 1)))
}

/// One `#` before a word is a hashtag, so only `##` to `######` are taken for headings.
fn space_after_hashes(line: &str) -> Option<String> {
    let title = line.trim_start_matches('#');
    let marks = &line[..line.len() - title.len()];
    let is_faulty = !title.starts_with([' ', '\t']) && !title.trim().is_empty();
    ((2..=6).contains(&marks.len()) && is_faulty).then(|| format!("{marks} {}", title.trim_start()))
}

fn list_marker(line: &str) -> Option<String> {
    let item = line.strip_prefix(DRAWN_BULLETS)?.trim_start();
    (!item.is_empty() && !item.starts_with(DRAWN_BULLETS)).then(|| format!("- {item}"))
}

fn join_link(line: &str) -> Option<String> {
    line.contains('[').then(|| line.replace("] (https://", "](https://").replace("] (http://", "](http://"))
}
