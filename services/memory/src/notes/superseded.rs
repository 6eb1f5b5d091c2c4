//! `memory/superseded.md`: which notes no longer hold.
//!
//! A log is only ever added to, so a note in it is superseded or deleted by a line here, which names it by its id. A note
//! that has left MEMORY.md is kept here whole. Every reader applies these lines to a file as it reads it.

use std::collections::HashMap;

use jiff::civil::Date;

use super::entries::{self, entries};
use super::layout::{SUPERSEDED, log_date, unarchived};
use crate::text::digest;
use crate::{Error, View};

const TAG: &str = "[superseded ";

/// What has become of a note.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    /// With the id of the note that has taken its place.
    Superseded {
        by: Option<u32>,
    },
    Deleted,
}

impl Fate {
    /// The line that records it for a note that stays in its file.
    pub fn record(self, path: &str, note: &str, today: Date) -> String {
        format!("- {}#{:08x} {}", unarchived(path), entries::id(note), self.tag(today))
    }

    /// A note that has left its file, as it is kept.
    pub fn history(self, note: &str, today: Date) -> String {
        tagged(&entries::list_item("", note.strip_prefix("* ").unwrap_or(note)), &self.tag(today))
    }

    fn tag(self, today: Date) -> String {
        match self {
            Self::Superseded { by: Some(id) } => format!("{TAG}{today} by #{id:08x}]"),
            Self::Superseded { by: None } => format!("{TAG}{today}]"),
            Self::Deleted => format!("[deleted {today}]"),
        }
    }

    /// That of a text to which [`Records::apply`] has been applied.
    pub fn of(text: &str) -> Option<Self> {
        let (tag, _) = text.split_once(TAG)?.1.split_once(']')?;
        Some(Self::Superseded { by: tag.split_once('#').and_then(|(_, id)| u32::from_str_radix(id, 16).ok()) })
    }
}

/// By file, the tag of each note that no longer holds.
#[derive(Default)]
pub struct Records(HashMap<String, Vec<(u32, String)>>);

impl Records {
    /// It is an error if the file is there and can't be read, since deleted notes would come back.
    pub fn read(view: &View) -> Result<Self, Error> {
        let mut records = Self::default();
        for (path, id, tag) in view.text_or_empty(SUPERSEDED)?.lines().filter_map(parse) {
            records.0.entry(file_key(path)).or_default().push((id, tag.to_owned()));
        }
        Ok(records)
    }

    /// Changes whenever the records of this file do.
    pub fn stamp(&self, path: &str) -> u64 {
        self.of(path).map_or(0, |records| digest(&format!("{records:?}")))
    }

    /// A file's text with its superseded notes tagged, and its deleted ones blank. Every line keeps its number.
    pub fn apply(&self, path: &str, text: String) -> String {
        let records = self.of(path);
        if records.is_none() && path != SUPERSEDED {
            return text;
        }
        let mut lines: Vec<String> = text.split('\n').map(str::to_owned).collect();
        for entry in entries(&text) {
            let id = entries::id(entry.text);
            let tag = records.and_then(|records| records.iter().rfind(|record| record.0 == id)).map(|record| &record.1);
            let is_record = path == SUPERSEDED && parse(entry.text).is_some();
            for line in &mut lines[entry.lines.start as usize - 1..entry.lines.end as usize - 1] {
                match tag {
                    Some(tag) if tag.starts_with(TAG) => *line = tagged(line, tag),
                    None if !is_record => {}
                    _ => line.clear(),
                }
            }
        }
        lines.join("\n")
    }

    fn of(&self, path: &str) -> Option<&Vec<(u32, String)>> {
        if self.0.is_empty() { None } else { self.0.get(&file_key(path)) }
    }
}

/// A log is known by its day, since the archive may give it another name.
fn file_key(path: &str) -> String {
    log_date(path).filter(|_| path.starts_with("memory/")).map_or(path.to_owned(), |date| date.to_string())
}

fn parse(line: &str) -> Option<(&str, u32, &str)> {
    let (name, tag) = line.trim_end().strip_prefix("- ")?.split_at_checked(line.rfind(" [")?.checked_sub(2)?)?;
    let (path, id) = name.rsplit_once('#').filter(|(path, id)| path.starts_with("memory/") && id.len() == 8)?;
    let tag = Some(tag.trim_start()).filter(|tag| tag.starts_with(TAG) || tag.starts_with("[deleted "))?;
    Some((path, u32::from_str_radix(id, 16).ok()?, tag))
}

fn tagged(text: &str, tag: &str) -> String {
    let line = |line: &str| if line.trim().is_empty() { String::new() } else { format!("{line} {tag}") };
    text.split('\n').map(line).collect::<Vec<_>>().join("\n")
}
