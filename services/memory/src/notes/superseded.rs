//! `memory/superseded.md`: which notes no longer hold.
//!
//! A log is only ever added to, so a note in it is superseded or deleted by a line here, which names it by its id. A note
//! that has left MEMORY.md is kept here whole. Every reader applies these lines to a file as it reads it.

use std::collections::HashMap;

use jiff::civil::Date;

use super::entries::{self, Entry, Note, Source, entries};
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
    pub fn record(self, note: &Note, today: Date) -> String {
        format!("- {}#{:08x} {}", note.source.path, note.id, self.tag(today))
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
        if self.of(path).is_none() && path != SUPERSEDED {
            return text;
        }
        let mut lines = vec![String::new(); text.split('\n').count()];
        text.split('\n')
            .zip(&mut lines)
            .filter(|(line, _)| line.starts_with('#'))
            .for_each(|(line, kept)| line.clone_into(kept));
        for note in self.notes(path, &text) {
            let places = lines[note.source.line as usize - 1..].iter_mut();
            note.text.split('\n').zip(places).for_each(|(line, kept)| line.clone_into(kept));
        }
        lines.join("\n")
    }

    /// The notes of a file that have not been deleted. Those that are superseded are tagged.
    pub fn notes(&self, path: &str, text: &str) -> Vec<Note> {
        let tags: HashMap<u32, &String> = self.of(path).into_iter().flatten().map(|(id, tag)| (*id, tag)).collect();
        let mut copies = HashMap::<u32, u32>::new();
        let note = |entry: Entry| {
            let id = entries::id(entry.text);
            let id = id.wrapping_add(*copies.entry(id).and_modify(|earlier| *earlier += 1).or_default());
            let text = match tags.get(&id) {
                Some(tag) => tag.starts_with(TAG).then(|| tagged(entry.text, tag))?,
                None => entry.text.to_owned(),
            };
            Some(Note { source: Source { path: unarchived(path), line: entry.lines.start }, text, id })
        };
        entries(text)
            .into_iter()
            .filter(|entry| path != SUPERSEDED || parse(entry.text).is_none())
            .filter_map(note)
            .collect()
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
