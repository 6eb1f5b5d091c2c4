//! The mark on what outlasts a turn. A note carries it in its lines, and any other file's is kept in Redis.

use std::collections::HashSet;

use guildhall_domain::Audience;
use guildhall_policy::Mode;
use guildhall_proto::common::{Author, Mention, Provenance, ToolResult};
use guildhall_provenance::{Mark, links};
use guildhall_store::redis::{self, Cmd};
use guildhall_store::{Commit, StoreError};
use prost::Message;
use tokio::task::block_in_place;

use super::Origins;
use crate::call::Call;
use crate::files::Files;
use crate::text;

/// By each file's path in the home, so that every agent and audience that shares the file finds its mark.
const MARKS: &str = "file-marks";
/// The notes that the file tools can write, and that every prompt holds.
const NOTES: [&str; 2] = ["MEMORY.md", "state.md"];
/// Those that one file's mark vouches for, the latest first.
const MAX_LINKS: usize = 500;
const MAX_LINK_BYTES: usize = 2000;
const MAX_NAME_BYTES: usize = 200;

/// Whether a later reader of a path must take what this call writes there for outside text.
pub fn is_due(call: &Call, path: &str) -> bool {
    let is_a_guest = |person: String| !call.turn.sender_is_owner && !call.config().is_owner(&person);
    let others_read_it = matches!(call.audience, Audience::Room(_)) || path.starts_with("shared/");
    Origins::of(call).exposed_by().is_some()
        || others_read_it && call.turn.person().map(String::from).is_some_and(is_a_guest)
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
pub fn lasting(call: &Call, what: &str) -> Provenance {
    let Provenance { mut mentions, own_words, .. } = call.request.provenance.clone().unwrap_or_default();
    mentions.retain(|mention| mention.is_link && mention.author() != Author::Model);
    let exposed_by = format!("{what}, which was written with outside text in view");
    Provenance { exposed_by, author: Author::Model.into(), mentions, own_words }
}

/// Marks the files that a file tool is about to write, so that none is ever there unmarked. The links that a file had
/// before keep their standing.
pub async fn ahead(call: &Call, files: &Files, paths: &[&str]) -> Result<(), StoreError> {
    let due = paths.iter().filter(|path| !is_note(path) && is_due(call, path));
    let mut marks = Vec::new();
    for (path, field) in due.filter_map(|path| Some((*path, field(call, files, path)?))) {
        let earlier = match call.store().message::<Provenance>(&Cmd::hget(MARKS, &field)).await? {
            Some(mark) => mark.mentions,
            None => block_in_place(|| links_of(files, path)),
        };
        let mut mark = of_file(call, path);
        let kept: Vec<Mention> = earlier.into_iter().filter(|link| !mark.mentions.contains(link)).collect();
        mark.mentions.extend(kept);
        mark.mentions.truncate(MAX_LINKS);
        marks.push((field, mark.encode_to_vec()));
    }
    if marks.is_empty() { Ok(()) } else { call.store().query(&Cmd::hset_multiple(MARKS, &marks)).await }
}

fn links_of(files: &Files, path: &str) -> Vec<Mention> {
    let known = |link: &str| Mention { text: link.to_owned(), author: Author::Outside.into(), is_link: true };
    let text = files.text(path).unwrap_or_default();
    links(&text).filter(|link| link.len() <= MAX_LINK_BYTES).take(MAX_LINKS).map(known).collect()
}

fn of_file(call: &Call, path: &str) -> Provenance {
    lasting(call, &format!("the file {}", text::head(path, MAX_NAME_BYTES)))
}

/// Marks the files that a command has written. A file that is gone, or that a clean turn has replaced, loses its mark.
pub fn keep(commit: &mut Commit, call: &Call, result: &ToolResult) {
    let Some(receipt) = result.receipt.as_ref().filter(|receipt| !receipt.files.is_empty()) else { return };
    let brought_in = receipt.provenance.as_ref().is_some_and(|it| !it.exposed_by.is_empty());
    let files = call.files();
    for change in receipt.files.iter().filter(|change| !is_note(&change.path)) {
        let Some(field) = field(call, &files, &change.path) else { continue };
        let is_marked = brought_in || is_due(call, &change.path);
        if change.sha256_after.is_empty() || !is_marked && result.tool == "write" {
            commit.write(&Cmd::hdel(MARKS, field));
        } else if is_marked && result.tool == "exec" {
            commit.write(&Cmd::hset_nx(MARKS, field, of_file(call, &change.path).encode_to_vec()));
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
    let mut read = redis::cmd("HMGET");
    read.arg(MARKS).arg(Some(fields).filter(|fields| !fields.is_empty())?);
    match call.store().messages::<Provenance>(&read).await {
        Ok(marks) => marks.into_iter().next(),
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
