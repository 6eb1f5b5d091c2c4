//! Which notes of the daily logs have yet to be folded into MEMORY.md.

use std::collections::{BTreeMap, BTreeSet};

use jiff::civil::Date;
use jiff::{Timestamp, ToSpan};

use crate::notes::changes::Locked;
use crate::notes::entries::Note;
use crate::notes::layout::{ARCHIVE, LOGS, log_date};
use crate::notes::superseded::{Fate, Records};
use crate::{Error, View};

/// By day, the ids of the notes that have been read.
const READ: &str = "memory/.consolidated.json";
/// An older log is left to search. So a workspace with years of logs is not read through a model.
const DAYS: i32 = 30;

type Read = BTreeMap<Date, BTreeSet<u32>>;

/// The oldest first.
pub fn new_notes(view: &View, now: Timestamp) -> Result<Vec<Note>, Error> {
    let names = |folder: &'static str| {
        let names = view.folder(folder).ok().and_then(|it| it.names().ok()).unwrap_or_default();
        names.into_iter().filter(|name| name.ends_with(".md")).map(move |name| format!("{folder}/{name}"))
    };
    let dated = names(ARCHIVE).chain(names(LOGS)).filter_map(|path| Some((log_date(&path)?, path)));
    let logs: BTreeSet<(Date, String)> = dated.filter(|(date, _)| *date >= oldest(view, now)).collect();
    if logs.is_empty() {
        return Ok(Vec::new());
    }
    let (read, records) = (read(view)?, Records::read(view)?);
    let mut notes = Vec::new();
    for (date, path) in logs {
        let is_new =
            |note: &Note| !read.get(&date).is_some_and(|ids| ids.contains(&note.id)) && Fate::of(&note.text).is_none();
        // A log that can't be read is named by `memory status`.
        notes.extend(records.notes(&path, &view.read_text(&path).unwrap_or_default()).into_iter().filter(is_new));
    }
    Ok(notes)
}

pub fn mark_read(locked: &Locked, notes: &[Note], now: Timestamp) -> Result<(), Error> {
    let mut read = read(locked.view)?.split_off(&oldest(locked.view, now));
    for (date, note) in notes.iter().filter_map(|note| Some((log_date(&note.source.path)?, note))) {
        read.entry(date).or_default().insert(note.id);
    }
    locked.replace(READ, &serde_json::to_string(&read).unwrap_or_default())
}

/// If the file is damaged, the logs are read again.
fn read(view: &View) -> Result<Read, Error> {
    Ok(serde_json::from_str(&view.text_or_empty(READ)?).unwrap_or_default())
}

fn oldest(view: &View, now: Timestamp) -> Date {
    view.date_at(now).saturating_sub(DAYS.days())
}
