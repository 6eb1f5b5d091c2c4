//! Marking what was written with outside text in view. A note has the mark in its lines, and other files in Redis.

use std::collections::HashSet;
use std::path::Path;

use guildhall_domain::PersonId;
use guildhall_policy::Mode;
use guildhall_proto::common::{Author, Mention, Provenance, ToolResult};
use guildhall_provenance::{Mark, links};
use guildhall_store::tools::file_marks;
use guildhall_store::{Commit, StoreError};
use guildhall_text::first_bytes;
use tokio::task::block_in_place;

use super::Origins;
use crate::call::Call;
use crate::files::Files;
use crate::text;

/// The notes that the file tools can write, and that every prompt holds.
const NOTES: [&str; 2] = ["MEMORY.md", "state.md"];
/// How many trusted links one file's mark holds. The latest come first.
const MAX_LINKS: usize = 500;
const MAX_LINK_BYTES: usize = 2000;
const MAX_NAME_BYTES: usize = 200;

/// Whether a later reader of a path must take what this call writes there for outside text.
pub fn needs_mark(call: &Call, path: &str) -> bool {
    let is_a_guest = |person: PersonId| !call.turn.sender_is_owner && !call.config().is_owner(&person);
    let others_read_it = || {
        call.audience.is_room()
            || path.starts_with("shared/") && call.files().access.is_in_declared_folder(Path::new(path))
    };
    Origins::of(call).exposed_by().is_some() || call.turn.person().is_some_and(is_a_guest) && others_read_it()
}

pub fn is_note(path: &str) -> bool {
    NOTES.iter().any(|note| note.eq_ignore_ascii_case(path))
}

/// A note's text as it is to be stored: each line that `before` lacks is marked, unless the person dictated it.
pub fn in_note(call: &Call, before: &str, text: &str) -> String {
    let origins = Origins::of(call);
    let is_dictated = origins.exposed_by().is_some() && origins.author(text) == Author::Person && before.is_empty();
    let old: HashSet<&str> = before.lines().collect();
    Mark::lines(text, |line| !is_dictated && !old.contains(line), |link| origins.author(link) == Author::Model)
}

/// What a file or a schedule that this call writes is to keep. `what` is how a later turn will name it.
pub fn new_mark(call: &Call, what: &str) -> Provenance {
    let Provenance { mut mentions, own_words, .. } = call.request.provenance.clone().unwrap_or_default();
    mentions.retain(|mention| mention.is_link && mention.author() != Author::Model);
    let exposed_by = format!("{what}, which was written with outside text in view");
    Provenance { exposed_by, author: Author::Model.into(), mentions, own_words }
}

/// Marks the files that a file tool is about to write, so that none is ever there unmarked. The links that a file had
/// before stay trusted.
pub async fn before_write(call: &Call, files: &Files, paths: &[&str]) -> Result<(), StoreError> {
    let due = paths.iter().filter(|path| !is_note(path) && needs_mark(call, path));
    let mut marks = Vec::new();
    for (path, field) in due.filter_map(|path| Some((*path, field(call, files, path)?))) {
        let earlier = match file_marks::first(call.store(), std::slice::from_ref(&field)).await? {
            Some(mark) => mark.mentions,
            None => block_in_place(|| links_of(files, path)),
        };
        let mut mark = of_file(call, path);
        let kept: Vec<Mention> = earlier.into_iter().filter(|link| !mark.mentions.contains(link)).collect();
        mark.mentions.extend(kept);
        mark.mentions.truncate(MAX_LINKS);
        marks.push((field, mark));
    }
    file_marks::set(call.store(), &marks).await
}

/// Gives the copy that is about to be made of another agent's file the mark that the file has.
pub async fn before_copy(call: &Call, from: &Files, to: &Files, path: &str) -> Result<(), StoreError> {
    let mark = file_marks::first(call.store(), field(call, from, path).as_slice()).await?;
    file_marks::set(call.store(), field(call, to, path).zip(mark).as_slice()).await
}

fn links_of(files: &Files, path: &str) -> Vec<Mention> {
    let known = |link: &str| Mention { text: link.to_owned(), author: Author::Outside.into(), is_link: true };
    let text = files.text(path).unwrap_or_default();
    links(&text).filter(|link| link.len() <= MAX_LINK_BYTES).take(MAX_LINKS).map(known).collect()
}

fn of_file(call: &Call, path: &str) -> Provenance {
    new_mark(call, &format!("the file {}", first_bytes(path, MAX_NAME_BYTES)))
}

/// Marks the files that a command has written. A file that is gone, or that a clean turn has replaced, loses its mark.
pub fn after_call(commit: &mut Commit, call: &Call, result: &ToolResult) {
    let Some(receipt) = result.receipt.as_ref().filter(|receipt| !receipt.files.is_empty()) else { return };
    let brought_in = receipt.provenance.as_ref().is_some_and(|it| !it.exposed_by.is_empty());
    let files = call.files();
    for change in receipt.files.iter().filter(|change| !is_note(&change.path)) {
        let Some(field) = field(call, &files, &change.path) else { continue };
        let is_marked = brought_in || needs_mark(call, &change.path);
        if change.sha256_after.is_empty() || !is_marked && result.tool == "write" {
            file_marks::remove(commit, &field);
        } else if is_marked && result.properties().runs_commands {
            file_marks::set_if_unmarked(commit, &field, &of_file(call, &change.path));
        }
    }
}

/// The mark of the first of these files that has one.
pub async fn of(call: &Call, paths: &[String]) -> Option<Provenance> {
    if paths.is_empty() {
        return None;
    }
    let files = call.files();
    let fields: Vec<String> = paths.iter().filter_map(|path| field(call, &files, path)).collect();
    match file_marks::first(call.store(), &fields).await {
        Ok(mark) => mark,
        Err(_) => {
            let exposed_by = "a file whose mark could not be looked up".to_owned();
            Some(Provenance { exposed_by, author: Author::Model.into(), ..Provenance::default() })
        }
    }
}

/// Folded, since the file system may ignore letter case.
fn field(call: &Call, files: &Files, path: &str) -> Option<String> {
    let whole = files.access.resolve(path, Mode::Read).ok()?.path();
    Some(text::folded(&whole.strip_prefix(call.toolbox.home.root()).unwrap_or(&whole).to_string_lossy()))
}
