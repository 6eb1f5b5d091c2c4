//! Changes to MEMORY.md and to the list of superseded notes. Each is recorded, so that it can be shown and taken back.

use std::path::Path;

use guildhall_policy::Refusal;
use guildhall_proto::common::FileChange;
use guildhall_proto::memory::{self, ChangeCause};
use guildhall_workspace::{FileError, WriteLock, decode_text, read_bytes, sha256};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::layout::{LONG_TERM, SUPERSEDED};
use crate::text::{MAX_FILE_BYTES, normalize};
use crate::{Error, View};

/// A change a line. Search skips a file whose name begins with a dot.
const RECORD: &str = "memory/.changes.jsonl";
const MAX_KEPT: usize = 100;

/// One note that leaves a file, or comes into it, or takes another's place.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edit {
    pub file: String,
    pub removed: String,
    pub added: String,
    /// Where it was made, from 0. A note that only comes in goes there, or at the end.
    line: Option<usize>,
}

impl Edit {
    pub fn new(file: &str, removed: &str, added: String) -> Self {
        Self { file: file.to_owned(), removed: removed.to_owned(), added, line: None }
    }

    fn reversed(&self) -> Self {
        Self { removed: self.added.clone(), added: self.removed.clone(), ..self.clone() }
    }

    /// Every other line keeps its bytes. `None` if the note to remove is not there.
    fn apply(&mut self, text: &str) -> Option<String> {
        let (mark, text) = text.strip_prefix('\u{feff}').map_or(("", text), |rest| ("\u{feff}", rest));
        let ending = ["\r\n", "\r"].into_iter().find(|ending| text.contains(ending)).unwrap_or("\n");
        let mut lines: Vec<String> =
            text.split_inclusive(if ending == "\r" { '\r' } else { '\n' }).map(str::to_owned).collect();
        if let Some(last) = lines.last_mut().filter(|last| !last.ends_with(['\n', '\r'])) {
            last.push_str(ending);
        }
        let removed: Vec<&str> = self.removed.lines().map(str::trim_end).collect();
        let is_it = |lines: &[String]| lines.iter().zip(&removed).all(|(line, it)| normalize(line).trim_end() == *it);
        let at = match removed.len() {
            0 => self.line.unwrap_or(usize::MAX).min(lines.len()),
            count => lines.windows(count).position(is_it)?,
        };
        lines.splice(at..at + removed.len(), self.added.lines().map(|line| [line, ending].concat()));
        self.line = Some(at);
        Some([mark, &lines.concat()].concat())
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Change {
    number: u32,
    time: Timestamp,
    is_consolidation: bool,
    diff: String,
    edits: Vec<Edit>,
    /// Takes back the note that came with a correction, which was saved apart from the edits.
    on_undo: Option<Edit>,
    is_undone: bool,
}

impl From<Change> for memory::Change {
    fn from(Change { number, time, is_consolidation, diff, is_undone, .. }: Change) -> Self {
        let cause = if is_consolidation { ChangeCause::Consolidation } else { ChangeCause::Correction };
        Self { number, create_time: Some(guildhall_proto::stamp(time)), cause: cause.into(), diff, is_undone }
    }
}

/// An audience's notes, which nobody else writes while this is held.
pub struct Locked<'a> {
    pub view: &'a View,
    _lock: WriteLock,
}

impl<'a> Locked<'a> {
    /// It also locks the file at `path`.
    pub fn new(view: &'a View, path: &str) -> Result<Self, Error> {
        let files = [LONG_TERM, path].map(|name| view.access.own_dir().join(name));
        Ok(Self { view, _lock: WriteLock::on(&view.home, files).map_err(Error::at(LONG_TERM))? })
    }

    /// It is an error if these edits could not be made.
    pub fn check(&self, mut edits: Vec<Edit>) -> Result<(), Error> {
        self.edited(&mut edits).map(drop)
    }

    /// Makes the edits, all or none.
    pub fn change(
        &self,
        cause: ChangeCause,
        mut edits: Vec<Edit>,
        on_undo: Option<Edit>,
        diff: String,
    ) -> Result<(Change, Vec<FileChange>), Error> {
        let (files, mut all) = (self.edited(&mut edits)?, list(self.view)?);
        let (number, is_consolidation) =
            (all.last().map_or(1, |it| it.number + 1), cause == ChangeCause::Consolidation);
        let change =
            Change { number, time: Timestamp::now(), is_consolidation, diff, edits, on_undo, is_undone: false };
        all.push(change.clone());
        // The record comes first, so that a crash loses no note's text.
        self.save(&all)?;
        let written = self.write(files).inspect_err(|_| drop(self.save(&all[..all.len() - 1])))?;
        Ok((change, written))
    }

    /// A `number` of zero means the latest change that stands. To undo one again does nothing.
    pub fn undo(&self, number: u32) -> Result<Change, Error> {
        let mut all = list(self.view)?;
        let is_meant = |change: &&mut Change| if number == 0 { !change.is_undone } else { change.number == number };
        let missing = || Error::NotFound("there is no such change; `guildhall memory changes` lists them".to_owned());
        let change = all.iter_mut().rfind(is_meant).ok_or_else(missing)?;
        if !std::mem::replace(&mut change.is_undone, true) {
            let mut edits: Vec<Edit> =
                change.edits.iter().rev().map(Edit::reversed).chain(change.on_undo.clone()).collect();
            self.write(self.edited(&mut edits)?)?;
        }
        let change = change.clone();
        self.save(&all).map(|()| change)
    }

    /// It makes no folder for the audience, so nothing comes back of a person who has just been forgotten.
    pub fn replace(&self, path: &str, text: &str) -> Result<(), Error> {
        self.view
            .own_folder()
            .and_then(|folder| folder.replace(Path::new(path), text.as_bytes()))
            .map_err(Error::at(path))
    }

    /// Each file that the edits touch, with its text before and after.
    fn edited(&self, edits: &mut [Edit]) -> Result<Vec<(&'static str, String, String)>, Error> {
        let mut files = Vec::new();
        for path in [SUPERSEDED, LONG_TERM]
            .into_iter()
            .filter(|path| edits.iter().any(|it| it.file == *path))
            .collect::<Vec<_>>()
        {
            require_open(self.view, path)?;
            let before = match self
                .view
                .own_folder()
                .and_then(|folder| read_bytes(folder.file(Path::new(path))?, MAX_FILE_BYTES))
            {
                Err(FileError::Missing) => String::new(),
                bytes => bytes.and_then(|bytes| decode_text(&bytes).map(str::to_owned)).map_err(Error::at(path))?,
            };
            let mut theirs = edits.iter_mut().filter(|edit| edit.file == path);
            let after =
                theirs.try_fold(before.clone(), |text, edit| edit.apply(&text)).ok_or(Error::ChangedSince(path))?;
            if after.len() as u64 > MAX_FILE_BYTES {
                return Err(Error::at(path)(FileError::TooLarge { limit: MAX_FILE_BYTES }));
            }
            files.push((path, before, after));
        }
        Ok(files)
    }

    fn write(&self, files: Vec<(&str, String, String)>) -> Result<Vec<FileChange>, Error> {
        let write = |(path, before, after): (&str, String, String)| {
            self.replace(path, &after)?;
            let sha256_before = if before.is_empty() { before } else { sha256(before) };
            Ok(FileChange { path: path.to_owned(), sha256_before, sha256_after: sha256(after) })
        };
        files.into_iter().map(write).collect()
    }

    fn save(&self, all: &[Change]) -> Result<(), Error> {
        let lines = all.iter().rev().take(MAX_KEPT).filter_map(|change| serde_json::to_string(change).ok());
        let mut room = MAX_FILE_BYTES as usize;
        let fits = |line: &String| room.checked_sub(line.len() + 1).map(|left| room = left).is_some();
        let lines: Vec<String> = lines.take_while(fits).collect();
        if lines.is_empty() && !all.is_empty() {
            return Err(Error::Invalid(
                "the change is too large to be recorded; take fewer notes at a time".to_owned(),
            ));
        }
        self.replace(RECORD, &lines.iter().rev().flat_map(|line| [line, "\n"]).collect::<String>())
    }
}

/// The oldest first.
pub fn list(view: &View) -> Result<Vec<Change>, Error> {
    Ok(view.text_or_empty(RECORD)?.lines().filter_map(|line| serde_json::from_str(line).ok()).collect())
}

/// It is an error if the owners keep this file for themselves, or guard the numbers in it.
pub fn require_open(view: &View, path: &str) -> Result<(), Error> {
    let mut guards = view.config().tools.guarded_numbers.iter().chain(&view.agent().tools.guarded_numbers);
    let is_it = |name: &str| view.access.name_of(name).is_some_and(|name| name.as_os_str().eq_ignore_ascii_case(path));
    if view.config().rule_files(view.agent()).into_iter().any(is_it) {
        Err(Refusal::RuleFile(path.to_owned()).into())
    } else if guards.any(|guard| is_it(&guard.file)) {
        Err(Error::Precondition(format!("{path} holds guarded numbers, so change it with the edit tool")))
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_and_its_reverse_keep_a_files_bytes_however_it_was_saved() {
        for ending in ["\n", "\r\n", "\r"] {
            let text = "\u{feff}- one\n- two\n  more\n- \u{1112}\u{1161}\u{11ab}\n".replace('\n', ending);
            for (removed, added) in [("- one", "- uno"), ("- two\n  more", ""), ("", "- three")] {
                let mut edit = Edit::new(LONG_TERM, removed, added.to_owned());
                let edited = edit.apply(&text).unwrap();
                assert_ne!(edited, text);
                assert_eq!(edit.reversed().apply(&edited).unwrap(), text);
            }
            assert!(Edit::new(LONG_TERM, "- 한", String::new()).apply(&text).is_some());
            assert!(Edit::new(LONG_TERM, "- on", String::new()).apply(&text).is_none());
        }
    }
}
