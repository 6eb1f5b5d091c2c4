//! Which notes a `replaces` or a `deletes` means, and the edits that follow from it.

use std::collections::HashMap;

use guildhall_proto::memory::Hit;
use guildhall_text::one_line;
use jiff::civil::Date;

use super::changes::Edit;
use super::entries::{self, Note, shown};
use super::layout::{LONG_TERM, SUPERSEDED, unarchived};
use super::superseded::Fate;
use crate::Error;
use crate::search::words::shared_share;

const MAX_QUOTES: usize = 20;
const MAX_TARGETS: usize = 100;
const MAX_LISTED: usize = 5;

/// Notes to take back, each named by words that stand in it.
#[derive(Debug, Default)]
pub struct Correction {
    pub replaces: Vec<String>,
    pub deletes: Vec<String>,
    /// If it is set, only these passages may be touched.
    pub allowed: Option<Vec<Hit>>,
}

/// The notes that a correction takes back, and for each whether it is deleted.
pub struct Targets {
    notes: Vec<(Note, bool)>,
    /// Whether a line of MEMORY.md rests on a note that is superseded.
    reaches_prompt: bool,
}

impl Correction {
    pub fn is_empty(&self) -> bool {
        self.replaces.is_empty() && self.deletes.is_empty()
    }

    /// The `new` note is never a target.
    pub fn targets(&self, notes: &[Note], new: &str) -> Result<Targets, Error> {
        if self.replaces.len() + self.deletes.len() > MAX_QUOTES {
            return Err(Error::Invalid(format!("name at most {MAX_QUOTES} notes at a time")));
        }
        let keys: Vec<String> = notes.iter().map(|note| key(&note.text)).collect();
        let (mut targets, new) = (Targets { notes: Vec::new(), reaches_prompt: false }, key(new));
        let links = links(notes);
        let quotes = self.deletes.iter().map(|it| (it, true)).chain(self.replaces.iter().map(|it| (it, false)));
        for (quote, is_deleted) in quotes {
            let open = notes
                .iter()
                .zip(&keys)
                .filter(|(note, key)| is_deleted || (Fate::of(&note.text).is_none() && **key != new));
            let named = named(quote, open.map(|(note, key)| (note, key.as_str())).collect())?;
            if targets.notes.len() + named.len() > MAX_TARGETS {
                let why = format!(
                    "nothing was changed, since over {MAX_TARGETS} notes would be; a person can edit the files"
                );
                return Err(Error::Invalid(why));
            }
            let mut group = named.clone();
            for &(line, source) in links.iter().filter(|(line, source)| named.contains(line) || named.contains(source))
            {
                // One note can hold two facts, and one line can join two notes. The other fact must stay.
                let is_one_to_one = links.iter().filter(|other| other.0 == line || other.1 == source).count() == 1;
                let says_it = |note: &Note| is_one_to_one || shared_share(quote, &entries::words(&note.text)) > 0.5;
                group.extend((named.contains(&line) && says_it(source)).then_some(source));
                group.extend((named.contains(&source) && says_it(line)).then_some(line));
                targets.reaches_prompt |= !is_deleted && named.contains(&source);
            }
            targets.reaches_prompt |= !is_deleted && group.iter().any(|note| note.source.path == LONG_TERM);
            self.require_allowed(quote, &group)?;
            for note in group {
                if !targets.notes.iter().any(|(known, _)| known == note) {
                    targets.notes.push((note.clone(), is_deleted));
                }
            }
        }
        Ok(targets)
    }

    fn require_allowed(&self, quote: &str, notes: &[&Note]) -> Result<(), Error> {
        let is_in = |note: &Note, hit: &Hit| {
            let lines = note.source.line..note.source.line + note.text.lines().count() as u32;
            unarchived(&hit.path) == note.source.path && hit.start_line < lines.end && lines.start <= hit.end_line
        };
        match &self.allowed {
            Some(hits) if !notes.iter().any(|note| hits.iter().any(|hit| is_in(note, hit))) => {
                Err(Error::Precondition(format!(
                    "nothing was saved or changed. Other people's text is in view, so a note is replaced or deleted only \
                     if the person's own message is about it, and theirs is not about {quote:?}. Ask them, or save the \
                     new note alone"
                )))
            }
            _ => Ok(()),
        }
    }
}

/// Each line of MEMORY.md with each note that it was made from.
fn links(notes: &[Note]) -> Vec<(&Note, &Note)> {
    let mut files: HashMap<&str, Vec<&Note>> = HashMap::new();
    notes.iter().for_each(|note| files.entry(&note.source.path).or_default().push(note));
    let mut links = Vec::new();
    for &line in files.get(LONG_TERM).into_iter().flatten() {
        let share = |note: &Note| shared_share(&entries::words(&line.text), &entries::words(&note.text));
        for source in entries::sources(&line.text) {
            // A person may have edited the log since, and so have moved its lines.
            let mut log = files.get(source.path.as_str()).into_iter().flatten().copied();
            let cited = log.clone().find(|note| note.source == source).filter(|note| share(note) >= 0.3);
            links.extend(cited.or_else(|| log.find(|note| share(note) > 0.7)).map(|note| (line, note)));
        }
    }
    links
}

/// The one note that a quotation names, with its copies. A whole note wins over those that only hold its words.
fn named<'a>(quote: &str, mut notes: Vec<(&'a Note, &str)>) -> Result<Vec<&'a Note>, Error> {
    let wanted = key(quote.trim_end_matches('…'));
    notes.retain(|(_, key)| !wanted.is_empty() && key.contains(&wanted));
    if notes.iter().any(|(_, key)| *key == wanted) {
        notes.retain(|(_, key)| *key == wanted);
    }
    let is_copy = |(a, a_key): &(&Note, &str), (b, b_key): &(&Note, &str)| {
        a_key == b_key || entries::sources(&a.text).contains(&b.source) || entries::sources(&b.text).contains(&a.source)
    };
    match notes.first() {
        None => Err(Error::NotFound(format!(
            "nothing was saved or changed, since no note in MEMORY.md or memory/ that still holds has the words \
             {quote:?}. Find the note with memory_search, and quote it exactly"
        ))),
        Some(first) if notes.iter().all(|note| is_copy(first, note)) => Ok(notes.into_iter().map(|it| it.0).collect()),
        Some(_) => {
            let listed: String =
                notes.iter().take(MAX_LISTED).map(|(note, _)| format!("\n- {}", shown(&note.text))).collect();
            Err(Error::Invalid(format!(
                "nothing was saved or changed, since {} notes have the words {quote:?}. Quote each that you mean whole:{listed}",
                notes.len()
            )))
        }
    }
}

/// The form in which notes and quotations of them are compared.
pub fn key(text: &str) -> String {
    one_line(&entries::words(text)).trim_end_matches('.').to_lowercase()
}

impl Targets {
    /// The edits, and the diff that shows them. `new` is the note that takes the place of those that are replaced.
    pub fn edits(&self, new: Option<&Note>, today: Date) -> (Vec<Edit>, String) {
        let (mut edits, mut diff) = (Vec::new(), Vec::new());
        // A correction of what the prompt says must be in the very next prompt.
        let for_prompt = new.filter(|new| self.reaches_prompt && new.source.path != LONG_TERM);
        let mut line = for_prompt
            .map(|new| entries::sourced_item(&new.text, std::slice::from_ref(&new.source)) + entries::mark(&new.text));
        for (note @ Note { source, text, .. }, is_deleted) in &self.notes {
            let superseded = Fate::Superseded { by: new.map(|new| entries::id(&new.text)) };
            let (fate, how) = if *is_deleted { (Fate::Deleted, "deleted") } else { (superseded, "superseded") };
            diff.push(format!("- {} ({how}): {}", source.path, shown(text)));
            if source.path != LONG_TERM {
                edits.push(Edit::new(SUPERSEDED, "", fate.record(note, today)));
                continue;
            }
            edits.push(Edit::new(LONG_TERM, text, line.take_if(|_| !is_deleted).unwrap_or_default()));
            if !is_deleted && !self.notes.iter().any(|(note, _)| entries::sources(text).contains(&note.source)) {
                edits.push(Edit::new(SUPERSEDED, "", fate.history(text, today)));
            }
        }
        edits.extend(line.map(|line| Edit::new(LONG_TERM, "", line)));
        let place = |new: &Note| if for_prompt.is_some() { LONG_TERM.to_owned() } else { new.source.path.clone() };
        diff.extend(new.map(|new| format!("+ {}: {}", place(new), shown(&new.text))));
        (edits, diff.join("\n"))
    }
}
