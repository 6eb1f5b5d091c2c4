//! The single notes in a file, and what code writes around their words.
//!
//! `- 2027-01-04 10:32 Lives in Busan. (memory/2027-01-04.md:3) [from outside] [superseded 2027-02-01 by #3fa9c1d2]`
//! shows every part that a note can have.

use std::fmt;
use std::ops::Range;
use std::sync::LazyLock;

use guildhall_provenance::Mark;
use guildhall_text::{one_line, truncate};
use jiff::civil::Date;
use regex::Regex;

use super::layout::log_date;
use crate::text::{digest, pattern};

const SHOWN_CHARS: usize = 300;

static START: LazyLock<Option<Regex>> = LazyLock::new(|| {
    pattern("(?m)^[-*] (?:(?<date>[0-9]{4}-[0-9]{2}-[0-9]{2}):? )?(?:(?<hour>[0-9]{2}):(?<minute>[0-9]{2}) )?")
});
static SOURCES: LazyLock<Option<Regex>> = LazyLock::new(|| pattern(r" \((memory/[^()\n]+:[0-9]+)\)"));
static TAGS: LazyLock<Option<Regex>> = LazyLock::new(|| pattern(r" ?\[(?:from outside|superseded )[^\[\]\n]*\]"));

/// A list item with its indented lines, or any other line but a heading.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry<'a> {
    /// From 1.
    pub lines: Range<u32>,
    pub text: &'a str,
}

/// The line of a log that a line of MEMORY.md was made from.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Source {
    pub path: String,
    pub line: u32,
}

/// A note, and where it is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Note {
    pub source: Source,
    pub text: String,
    /// Unlike [`id`], it tells the copies in one file apart.
    pub id: u32,
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.path, self.line)
    }
}

pub fn is_item(line: &str) -> bool {
    line.starts_with("- ") || line.starts_with("* ")
}

pub fn entries(file: &str) -> Vec<Entry<'_>> {
    let (mut found, mut offset, mut start) = (Vec::<Entry>::new(), 0, 0);
    for (line, number) in file.split_inclusive('\n').zip(1..) {
        let end = offset + line.trim_end().len();
        match found.last_mut() {
            _ if line.trim().is_empty() || line.starts_with('#') => {}
            Some(last) if line.starts_with([' ', '\t']) && is_item(last.text) => {
                *last = Entry { lines: last.lines.start..number + 1, text: &file[start..end] };
            }
            _ => {
                start = offset;
                found.push(Entry { lines: number..number + 1, text: &file[start..end] });
            }
        }
        offset += line.len();
    }
    found
}

/// Later lines are indented, so that a note can't pose as another entry.
pub fn list_item(prefix: &str, text: &str) -> String {
    format!("- {prefix}{}", text.strip_prefix("- ").unwrap_or(text).replace('\n', "\n  "))
}

/// A line of MEMORY.md that names where it came from.
pub fn sourced_item(text: &str, sources: &[Source]) -> String {
    let sources: Vec<String> = sources.iter().map(Source::to_string).collect();
    format!("- {} ({})", one_line(&words(text)), sources.join(", "))
}

/// A text without its bullets, times, sources and tags.
pub fn words(text: &str) -> String {
    let without = |text: String, part: &Option<Regex>| match part {
        Some(part) => part.replace_all(&text, "").into_owned(),
        None => text,
    };
    [&*TAGS, &*SOURCES, &*START].into_iter().fold(text.to_owned(), without)
}

/// What stands for a note in a correction. Tags are left out, since a person may lift a mark.
pub fn id(text: &str) -> u32 {
    digest(&one_line(&TAGS.as_ref().map_or(text.into(), |tags| tags.replace_all(text, "")))) as u32
}

/// The day that a note names as its own: the one that it begins with, or that of its latest source.
pub fn date(text: &str) -> Option<Date> {
    let written = || START.as_ref()?.captures(text)?.name("date")?.as_str().parse().ok();
    written().or_else(|| sources(text).iter().filter_map(|source| log_date(&source.path)).max())
}

pub fn minute_of_day(text: &str) -> Option<u16> {
    let start = START.as_ref()?.captures(text)?;
    let number = |name| start.name(name)?.as_str().parse::<u16>().ok();
    Some(number("hour")? * 60 + number("minute")?)
}

pub fn sources(text: &str) -> Vec<Source> {
    let listed = SOURCES.as_ref().and_then(|sources| sources.captures_iter(text).last()?.get(1));
    let source = |written: &str| {
        let (path, line) = written.rsplit_once(':')?;
        Some(Source { path: path.to_owned(), line: line.parse().ok()? })
    };
    listed.map_or(Vec::new(), |listed| listed.as_str().split(", ").filter_map(source).collect())
}

/// The mark of a note, as it is written after a line that is made from it.
pub fn mark(text: &str) -> &'static str {
    Mark::of(text).map_or("", Mark::as_str)
}

/// A note on one short line, with its mark.
pub fn shown(text: &str) -> String {
    format!("{}{}", truncate(&one_line(&words(text)), SHOWN_CHARS), mark(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_notes_parts_are_read_back() {
        let file = "# Home\n- 2026-05-01 Lives in Seoul\n\n  near the river [from outside]\nplain\n\
                    * Drinks tea (memory/2026-01-02.md:4, memory/2026-03-04.md:1)\n- 09:05 Ran";
        let [home, plain, tea, run] = &entries(file)[..] else { panic!("{:?}", entries(file)) };
        assert_eq!([&home.lines, &plain.lines, &tea.lines], [&(2..5), &(5..6), &(6..7)]);
        assert_eq!(shown(home.text), "Lives in Seoul near the river [from outside]");
        assert_eq!([home, tea].map(|it| date(it.text).unwrap().to_string()), ["2026-05-01", "2026-03-04"]);
        assert_eq!(sourced_item(tea.text, &sources(tea.text)), tea.text.replacen('*', "-", 1));
        assert_eq!((minute_of_day(run.text), minute_of_day(tea.text)), (Some(545), None));
        assert_eq!(id(home.text), id(&home.text.replace(" [from outside]", "")));
    }
}
