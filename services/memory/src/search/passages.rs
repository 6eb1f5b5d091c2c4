//! A file's passages, with all that ranking needs to know of each without reading it.

use std::collections::HashSet;
use std::path::Path;
use std::sync::LazyLock;

use guildhall_provenance::Mark;
use jiff::civil::Date;
use regex::Regex;

use super::chunks::{self, Chunk};
use super::{statements, words};
use crate::conversations;
use crate::conversations::lines::SELF;
use crate::notes::entries::{self, Entry, entries, is_item};
use crate::notes::layout::{ARCHIVE, log_date};
use crate::notes::superseded::Fate;
use crate::text::{digest, pattern};
use crate::time::{self, Lean, day_number};

/// A passage that names more days than these, such as "this year", is not about any of them.
const MAX_MENTIONED_DAYS: i32 = 93;

static SPEAKER: LazyLock<Option<Regex>> =
    LazyLock::new(|| pattern(r"^(?<name>[^:()\n]{1,40}?)(?<role> \([^)\n]*\))?: "));

/// It goes on from the passage before it.
pub const CONTINUES: u16 = 1;
/// It is part of a dialogue.
pub const SPOKEN: u16 = 1 << 1;
pub const BY_AGENT: u16 = 1 << 2;
/// It begins a list item: a note, or what one speaker said.
pub const BEGINS_ITEM: u16 = 1 << 3;
pub const ENDS_WITH_QUESTION: u16 = 1 << 4;
pub const ONLY_ASKS: u16 = 1 << 5;
pub const ANNOUNCES_CHANGE: u16 = 1 << 6;
pub const SUPERSEDED: u16 = 1 << 7;
pub const ARCHIVED: u16 = 1 << 8;
/// It is in a file that every prompt holds, and that people keep up to date.
pub const LASTING: u16 = 1 << 9;
pub const FROM_OUTSIDE: u16 = 1 << 10;

/// Zero stands for what is not known.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Facts {
    /// Of what is embedded, so a passage that moves keeps its vector.
    pub digest: u64,
    pub file: u32,
    /// The id of the note that it is part of.
    pub note: u32,
    /// The id of the note that has superseded it.
    pub successor: u32,
    pub speaker: u32,
    /// The day on which it was written.
    pub day: i32,
    /// The minute of that day, from 1.
    pub minute: u16,
    pub traits: u16,
    /// The first and the last day that it speaks of.
    pub mentions: (i32, i32),
    pub topics: u32,
    /// The key of the relative or the name that a note begins with.
    pub subject: u32,
}

impl Facts {
    pub const COLUMNS: [&str; 6] = ["digest", "place", "people", "time", "mentions", "topics"];

    pub fn has(&self, traits: u16) -> bool {
        self.traits & traits != 0
    }

    pub fn to_columns(self) -> [u64; 6] {
        let pair = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
        [
            self.digest,
            pair(self.file, self.note),
            pair(self.successor, self.speaker),
            pair(self.day as u32, u32::from(self.minute) << 16 | u32::from(self.traits)),
            pair(self.mentions.0 as u32, self.mentions.1 as u32),
            pair(self.subject, self.topics),
        ]
    }

    pub fn from_columns([digest, place, people, time, mentions, topics]: [u64; 6]) -> Self {
        let high = |column: u64| (column >> 32) as u32;
        Self {
            digest,
            file: high(place),
            note: place as u32,
            successor: high(people),
            speaker: people as u32,
            day: high(time) as i32,
            minute: (time >> 16) as u16,
            traits: time as u16,
            mentions: (high(mentions) as i32, mentions as i32),
            topics: topics as u32,
            subject: high(topics),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Passage {
    pub path: String,
    /// As it stands in its file, with its mark.
    pub text: String,
    /// The heading above it or, in a dialogue, the question that it answers.
    pub heading: String,
    pub speaker: String,
    /// Empty if it is not known.
    pub date: String,
    pub first_line: u32,
    pub last_line: u32,
}

impl Passage {
    /// Its own words, without its speaker's name.
    pub fn words(&self) -> String {
        let words = entries::words(&self.text);
        let name = speaker(&words).filter(|(name, ..)| *name == self.speaker);
        name.map_or(words.as_str(), |(.., rest)| rest).to_owned()
    }

    /// What it is found by. The question that it answers is a passage too, and has its own terms.
    pub fn keywords(&self) -> String {
        format!("{}\n{}", if self.speaker.is_empty() { &self.heading } else { &self.speaker }, self.words())
    }

    /// What the models read.
    pub fn with_context(&self) -> String {
        match (self.speaker.as_str(), self.heading.as_str()) {
            ("", "") => self.words(),
            ("", heading) => format!("{heading}\n{}", self.words()),
            (speaker, asked) => format!("{asked} {speaker}: {}", self.words()).trim_start().to_owned(),
        }
    }
}

/// What a name is compared by: its first word.
pub fn name_key(name: &str) -> u32 {
    words::fold(name).split(|c: char| !c.is_alphanumeric()).next().map_or(0, |word| digest(word) as u32)
}

pub fn of_file(path: &str, text: &str) -> Vec<(Passage, Facts)> {
    let (entries, conversation_date) = (entries(text), conversations::date_of(path));
    let is_list = 2 * entries.iter().filter(|entry| is_item(entry.text)).count() >= entries.len();
    let is_dialogue = conversation_date.is_some() || (is_list && is_dialogue(&entries));
    let (date, file) = (conversation_date.or_else(|| log_date(path)), digest(path) as u32);
    let place =
        [(Path::new(path).starts_with(ARCHIVE), ARCHIVED), (!path.contains('/'), LASTING), (is_dialogue, SPOKEN)];
    let (mut last, mut asked) = (None::<(&Entry, Note)>, String::new());
    let passage = |(number, chunk): (usize, Chunk)| {
        // A passage that begins with a heading belongs to the note under it.
        let entry = entries.get(entries.partition_point(|entry| entry.lines.end <= chunk.first_line));
        let entry = entry.filter(|entry| entry.lines.start <= chunk.last_line);
        let note = match (last.take(), entry) {
            (Some((known, note)), Some(entry)) if known.lines == entry.lines => note,
            (_, entry) => Note::of(entry.map_or("", |entry| entry.text), date, is_dialogue),
        };
        let is_start = |entry: &Entry| {
            entry.lines.start > chunk.first_line || (entry.lines.start == chunk.first_line && chunk.starts_line)
        };
        let begins_item = entry.is_some_and(|entry| is_item(entry.text) && is_start(entry));
        let passage = Passage {
            path: path.to_owned(),
            text: [chunk.text, chunk.mark].concat(),
            // With the question before it, the agent's "I don't know" would look like the best of answers.
            heading: if note.speaker.is_empty() || note.is_by_agent {
                chunk.heading.to_owned()
            } else {
                std::mem::take(&mut asked)
            },
            speaker: note.speaker.clone(),
            date: note.date.map(|date| date.to_string()).unwrap_or_default(),
            first_line: chunk.first_line,
            last_line: chunk.last_line,
        };
        let words = passage.words();
        let stands_alone = is_list && !is_dialogue && (begins_item || chunk.text.starts_with('#'));
        let traits = place.into_iter().chain([
            (number > 0 && !stands_alone, CONTINUES),
            (note.is_by_agent, BY_AGENT),
            (begins_item, BEGINS_ITEM),
            (statements::asks(&words), ENDS_WITH_QUESTION),
            (is_dialogue && statements::only_asks(&words), ONLY_ASKS),
            (statements::change(&words).is_some(), ANNOUNCES_CHANGE),
            (note.fate.is_some(), SUPERSEDED),
            (Mark::of(&passage.text).is_some(), FROM_OUTSIDE),
        ]);
        let facts = Facts {
            digest: digest(&passage.with_context()),
            file,
            note: note.id,
            successor: if let Some(Fate::Superseded { by: Some(id) }) = note.fate { id } else { 0 },
            speaker: if note.speaker.is_empty() { 0 } else { name_key(&note.speaker) },
            day: note.date.map_or(0, day_number),
            minute: note.minute.map_or(0, |minute| minute + 1),
            traits: traits.filter(|(holds, _)| *holds).map(|(_, bit)| bit).sum(),
            mentions: mentions(&words, note.date).unwrap_or_default(),
            topics: statements::topics(&words),
            subject: statements::other_person(&words).filter(|_| !is_dialogue).map_or(0, |name| name_key(&name)),
        };
        asked = statements::last_question(&words).filter(|_| is_dialogue).unwrap_or_default().to_owned();
        last = entry.map(|entry| (entry, note));
        (passage, facts)
    };
    chunks::split(text, is_list).into_iter().enumerate().map(passage).collect()
}

/// What all the passages of one note share.
struct Note {
    id: u32,
    date: Option<Date>,
    minute: Option<u16>,
    speaker: String,
    is_by_agent: bool,
    fate: Option<Fate>,
}

impl Note {
    fn of(text: &str, file_date: Option<Date>, is_dialogue: bool) -> Self {
        let words = if is_dialogue { entries::words(text) } else { String::new() };
        let (speaker, role, _) = speaker(&words).unwrap_or_default();
        Self {
            id: entries::id(text),
            date: file_date.or_else(|| entries::date(text)),
            minute: entries::minute_of_day(text),
            speaker: speaker.to_owned(),
            is_by_agent: role == SELF,
            fate: Fate::of(text),
        }
    }
}

/// The name before a colon, what stands in brackets after that name, and the rest.
fn speaker(words: &str) -> Option<(&str, &str, &str)> {
    let found = SPEAKER.as_ref()?.captures(words)?;
    let role = found.name("role").map_or("", |role| role.as_str().trim_start());
    Some((found.name("name")?.as_str(), role, &words[found.get_match().end()..]))
}

/// Whether nearly every item begins with one of a few names, and they take turns.
fn is_dialogue(entries: &[Entry]) -> bool {
    let name = |entry: &Entry| Some(speaker(&entries::words(entry.text))?.0.to_owned());
    let names: Vec<String> = entries.iter().filter_map(name).collect();
    let (distinct, turns) = (names.iter().collect::<HashSet<_>>().len(), names.chunk_by(|a, b| a == b).count());
    5 * names.len() >= 4 * entries.len() && 2 * distinct <= names.len() && turns >= 2 * distinct
}

fn mentions(words: &str, written: Option<Date>) -> Option<(i32, i32)> {
    let period = time::find(words, written.unwrap_or_default(), Lean::Ahead)?.period;
    let (first, last) = period.numbers();
    // With no date of its own, only a phrase that names its year means anything.
    (last - first <= MAX_MENTIONED_DAYS && period.first.year() > 1).then_some((first, last))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_conversations_passages_know_who_spoke_when_and_of_which_day() {
        let text = format!(
            "- 09:00 Jay (discord:1): Flying tomorrow. {}\n- 09:01 Ada (you): Where to?\n",
            "So on. ".repeat(60)
        );
        let passages = of_file("conversations/2027-01-05/agent:ada:main", &text);
        let [(first, flying), (rest, so_on), (_, asks)] = &passages[..] else { panic!("{passages:?}") };
        assert!(first.with_context().starts_with("Jay: Flying") && rest.with_context().starts_with("Jay: So on"));
        assert_eq!((first.date.as_str(), flying.mentions), ("2027-01-05", (flying.day + 1, flying.day + 1)));
        assert_eq!([flying, so_on, asks].map(|it| it.has(BEGINS_ITEM)), [true, false, true]);
        assert!(asks.has(BY_AGENT) && asks.has(CONTINUES) && asks.has(ONLY_ASKS) && !flying.has(BY_AGENT));
        assert_eq!(Facts::from_columns(flying.to_columns()), *flying);
    }

    #[test]
    fn notes_with_labels_are_no_dialogue() {
        let passages = of_file("MEMORY.md", "# Me\n- Name: Jay\n- City: Seoul\n- Tea: green\n- Car: none\n");
        assert_eq!(passages.len(), 4);
        assert!(passages.iter().all(|(passage, facts)| passage.speaker.is_empty() && !facts.has(CONTINUES)));
    }
}
