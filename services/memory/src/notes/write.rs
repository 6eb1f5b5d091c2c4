//! Adding to a layer of memory.

use std::io::Write;
use std::path::Path;

use guildhall_proto::memory::{ChangeCause, Layer, WriteNoteResponse};
use jiff::Timestamp;

use super::changes::{Edit, Locked};
use super::correction::{Correction, key};
use super::entries::list_item;
use super::layout::{GROUP_MEMORY, LOGS, LONG_TERM, STATE, SUPERSEDED};
use super::superseded::{Fate, Records};
use crate::text::{MAX_FILE_BYTES, normalize};
use crate::{Error, View};
use guildhall_workspace::{FileError, Folder, WriteLock, decode_text, read_bytes, sha256};

const MAX_NOTE_BYTES: usize = 32 << 10;

/// The hashes of a file before and after.
type Change = (String, String);

pub fn write(view: &View, layer: Layer, text: &str, now: Timestamp) -> Result<WriteNoteResponse, Error> {
    let (path, lines) = note(view, layer, text, now)?.ok_or_else(|| Error::Invalid("the note is empty".to_owned()))?;
    let root = if layer == Layer::Group { view.access.workspace() } else { view.access.own_dir() };
    // The file tools replace these files too, and would write over a note that came between their read and their write.
    let _lock = WriteLock::on(&view.home, [root.join(&path)]).map_err(Error::at(&path))?;
    save(view, layer, path, &lines)
}

/// Takes notes back, and saves the one that replaces them if there is one. It is all done, or none of it.
///
/// `paths` are those of the audience's own notes.
pub fn correct(
    view: &View,
    (layer, text, now): (Layer, &str, Timestamp),
    correction: &Correction,
    paths: impl Iterator<Item = String>,
) -> Result<WriteNoteResponse, Error> {
    if matches!(layer, Layer::Group | Layer::State) {
        return Err(Error::Invalid("only a daily or a long-term note can replace or delete others".to_owned()));
    }
    let new = note(view, layer, text, now)?;
    let locked = Locked::new(view, new.as_ref().map_or(LONG_TERM, |(path, _)| path))?;
    let (records, today) = (Records::read(view)?, view.date_at(Timestamp::now()));
    let is_own = |path: &String| path == LONG_TERM || Path::new(path).starts_with(LOGS);
    let read = |path: &str| records.notes(path, &view.read_text(path).unwrap_or_default());
    let targets = correction.targets(&paths.filter(is_own).flat_map(|path| read(&path)).collect::<Vec<_>>(), text)?;
    locked.check(targets.edits(None, today).0)?;

    let (mut response, mut saved) = (WriteNoteResponse::default(), None);
    if let Some((path, lines)) = new {
        let find =
            || read(&path).into_iter().rfind(|note| Fate::of(&note.text).is_none() && key(&note.text) == key(&lines));
        // A model that is shown what its note may replace sends the note again.
        if find().is_none() {
            response = save(view, layer, path.clone(), &lines)?;
        }
        saved = find();
    }
    let (edits, diff) = targets.edits(saved.as_ref(), today);
    let on_undo = saved.map(|note| match note.source.path.as_str() {
        LONG_TERM => Edit::new(LONG_TERM, &note.text, String::new()),
        _ => Edit::new(SUPERSEDED, "", Fate::Deleted.record(&note, today)),
    });
    let (change, changed_files) = locked.change(ChangeCause::Correction, edits, on_undo, diff)?;
    Ok(WriteNoteResponse { change: Some(change.into()), changed_files, ..response })
}

/// The file that a note goes to, and its lines there. `None` if it is empty.
fn note(view: &View, layer: Layer, text: &str, now: Timestamp) -> Result<Option<(String, String)>, Error> {
    if text.len() > MAX_NOTE_BYTES {
        return Err(Error::Invalid(format!("a note has at most {MAX_NOTE_BYTES} bytes; keep long output in a file")));
    }
    // One NUL would make the whole file binary, and so hide every other note in it.
    let text = normalize(&text.replace('\0', ""));
    let (text, now) = (text.trim(), view.config().timezone().to_datetime(now));
    let item = |start: &str| list_item(&now.strftime(start).to_string(), text);
    let (path, lines) = match layer {
        Layer::Unspecified | Layer::Daily => (format!("{LOGS}/{}.md", now.date()), item("%H:%M ")),
        Layer::LongTerm => (LONG_TERM.to_owned(), item("%F ")),
        Layer::Group => (GROUP_MEMORY.to_owned(), item("%F ")),
        Layer::State => (STATE.to_owned(), text.to_owned()),
    };
    if view.config().rule_files(view.agent()).iter().any(|rule| rule.eq_ignore_ascii_case(&path)) {
        return Err(guildhall_policy::Refusal::RuleFile(path).into());
    }
    Ok((!text.is_empty()).then_some((path, lines + "\n")))
}

fn save(view: &View, layer: Layer, path: String, lines: &str) -> Result<WriteNoteResponse, Error> {
    let folder = if layer == Layer::Group { view.make_workspace() } else { view.make_own_folder() };
    let change = if layer == Layer::State { replace } else { append };
    let (sha256_before, sha256_after) =
        folder.and_then(|folder| change(&folder, Path::new(&path), lines)).map_err(Error::at(&path))?;
    Ok(WriteNoteResponse { path, sha256_before, sha256_after, ..WriteNoteResponse::default() })
}

fn append(folder: &Folder, path: &Path, lines: &str) -> Result<Change, FileError> {
    let mut file = folder.append(path)?;
    let mut content = read_bytes(&file, MAX_FILE_BYTES)?;
    let before = if content.is_empty() { String::new() } else { sha256(&content) };
    let start = decode_text(&content)?.len();
    if start < content.len() {
        content.truncate(start);
        file.set_len(start as u64)?;
    }
    if content.last().is_some_and(|&last| last != b'\n') {
        content.push(b'\n');
    }
    content.extend(lines.as_bytes());
    if content.len() as u64 > MAX_FILE_BYTES {
        return Err(FileError::TooLarge { limit: MAX_FILE_BYTES });
    }
    // A full disk takes as much as fits, so that part is taken off again.
    let written = file.write_all(&content[start..]).and_then(|()| file.sync_data());
    written.inspect_err(|_| drop(file.set_len(start as u64)))?;
    Ok((before, sha256(content)))
}

fn replace(folder: &Folder, path: &Path, text: &str) -> Result<Change, FileError> {
    let before = match folder.file(path) {
        Err(FileError::Missing) => String::new(),
        file => sha256(read_bytes(&file?, MAX_FILE_BYTES)?),
    };
    folder.replace(path, text.as_bytes())?;
    Ok((before, sha256(text)))
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::testing::Team;

    const NOON: Timestamp = Timestamp::constant(12 * 3600, 0);

    #[test]
    fn the_log_is_dated_in_the_teams_time_zone_and_kept_for_its_audience() {
        let team = Team::with_defaults("userTimezone: 'Asia/Seoul'", "");
        let now = "2026-03-01T16:30:00Z".parse().unwrap();
        let written = write(&team.view("person:api:kim"), Layer::Daily, "first\n- 09:00 second", now).unwrap();
        assert_eq!(written.path, "memory/2026-03-02.md");
        assert_eq!(team.read("audiences/person.api.kim/memory/2026-03-02.md"), "- 01:30 first\n  - 09:00 second\n");
    }

    #[test]
    fn notes_add_to_what_a_person_wrote_and_state_is_replaced() {
        let team = Team::new("");
        team.write(LONG_TERM, "no final line feed");
        for layer in [Layer::LongTerm, Layer::State] {
            for text in ["one", "two"] {
                write(&team.view("owner"), layer, text, NOON).unwrap();
            }
        }
        assert_eq!(team.read(LONG_TERM), "no final line feed\n- 1970-01-01 one\n- 1970-01-01 two\n");
        assert_eq!(team.read(STATE), "two\n");
    }

    #[test]
    fn a_file_in_another_encoding_is_left_as_it_is() {
        let team = Team::new("");
        team.write(LONG_TERM, b"\xb1\xd4\xc4\xa2");
        let refusal = write(&team.view("owner"), Layer::LongTerm, "메모", Timestamp::now()).unwrap_err();
        assert!(refusal.to_string().contains("UTF-8"));
        assert_eq!(std::fs::read(team.path(LONG_TERM)).unwrap(), b"\xb1\xd4\xc4\xa2");
    }

    #[test]
    fn a_file_that_was_cut_inside_a_letter_is_read_and_added_to() {
        let team = Team::new("");
        team.write(LONG_TERM, &"- kept\n- 회의".as_bytes()[..14]);
        assert_eq!(team.view("owner").read_text(LONG_TERM).unwrap(), "- kept\n- 회");
        write(&team.view("owner"), Layer::LongTerm, "new", NOON).unwrap();
        assert_eq!(team.read(LONG_TERM), "- kept\n- 회\n- 1970-01-01 new\n");
    }

    #[test]
    fn concurrent_writes_lose_no_line_and_their_hashes_chain() {
        let team = Team::new("");
        let note = |n: usize| write(&team.view("owner"), Layer::LongTerm, &format!("note {n}"), NOON);
        let receipts: Vec<_> = std::thread::scope(|scope| {
            let writers: Vec<_> = (0..32).map(|n| scope.spawn(move || note(n).unwrap())).collect();
            writers.into_iter().map(|writer| writer.join().unwrap()).collect()
        });
        let lines: HashSet<_> = team.read(LONG_TERM).lines().map(str::to_owned).collect();
        assert_eq!(lines, (0..32).map(|n| format!("- 1970-01-01 note {n}")).collect());
        let afters: HashSet<_> = receipts.iter().map(|receipt| &receipt.sha256_after).collect();
        assert_eq!(receipts.iter().filter(|receipt| afters.contains(&receipt.sha256_before)).count(), 31);
    }
}
