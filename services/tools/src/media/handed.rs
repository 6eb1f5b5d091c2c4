//! Attachments follow a hand-off: the next agent gets a copy of each, at the same path.

use std::sync::LazyLock;

use guildhall_media::picture::is_picture;
use guildhall_policy::Access;
use guildhall_proto::common::Attachment;
use guildhall_workspace::{Kind, Opened};
use regex::Regex;
use tokio::task::block_in_place;

use crate::call::Call;
use crate::files::Files;
use crate::output::ToolError;
use crate::provenance::marks;

/// As many as one message can bring, and as many again from earlier ones.
const MAX_FILES: usize = 40;

/// Each attachment has a folder of its own. A file's name is not matched, since a Korean particle may follow it.
static FOLDER: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new("attachments/[0-9a-f]{12}").ok());

/// Gives the call's agent the files of the message that the work began with, and those that the hand-off names.
pub async fn take_over(call: &Call) -> Vec<Attachment> {
    let (config, turn) = (call.config(), &call.turn);
    let Some(from) = turn.cause.as_ref().and_then(|cause| config.agent(&cause.from_agent_id)) else { return vec![] };
    // A file is free text, which an edge with forms must not carry.
    if config.edge(&from.id, &turn.agent_id).is_some_and(|edge| edge.forms.is_some()) {
        return Vec::new();
    }
    let theirs = Files::new(Access::new(&call.toolbox.home, config, from, &call.audience));
    let mut attachments = Vec::new();
    for (position, folder) in folders(turn.handed_paths.iter().chain([&turn.text])).into_iter().enumerate() {
        let not_copied = |refusal| Attachment { name: folder.to_owned(), refusal, ..Attachment::default() };
        if position == MAX_FILES {
            attachments.push(not_copied(format!("only the first {MAX_FILES} files follow a hand-off")));
            break;
        }
        attachments.push(copy(call, &theirs, folder).await.unwrap_or_else(|why| not_copied(why.to_string())));
    }
    attachments
}

/// The attachments' folders that these texts name, in order and once each. It stops just past the limit.
fn folders<'a>(texts: impl Iterator<Item = &'a String>) -> Vec<&'a str> {
    let mut folders = Vec::new();
    for folder in
        texts.flat_map(|text| FOLDER.iter().flat_map(|pattern| pattern.find_iter(text))).map(|found| found.as_str())
    {
        if folders.len() <= MAX_FILES && !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    folders
}

async fn copy(call: &Call, theirs: &Files, folder: &str) -> Result<Attachment, ToolError> {
    let name = block_in_place(|| file_in(theirs, folder))?;
    let (path, own) = (format!("{folder}/{name}"), call.files());
    let content = block_in_place(|| theirs.media(&path))?;
    if block_in_place(|| own.open(&path))?.is_none() {
        marks::before_copy(call, theirs, &own, &path).await.map_err(ToolError::failed)?;
        block_in_place(|| own.write(&path, content.as_slice(), None))?;
    }
    let media_type = match mime_guess::from_path(&name).first_raw() {
        Some(known) if known.starts_with("image/") || !is_picture(&content) => known,
        _ if is_picture(&content) => "image/*",
        _ => "application/octet-stream",
    };
    Ok(Attachment {
        name,
        media_type: media_type.into(),
        size_bytes: content.len() as u64,
        path,
        ..Attachment::default()
    })
}

/// The oldest, in case an agent has put its own work beside it.
fn file_in(files: &Files, folder: &str) -> Result<String, ToolError> {
    let entries = match files.open(folder)? {
        Some(Opened::Folder(folder)) => folder.entries().unwrap_or_default(),
        _ => Vec::new(),
    };
    let only_files = entries.into_iter().filter(|(_, entry)| entry.kind == Kind::File);
    let oldest = only_files.min_by_key(|(_, entry)| entry.stamp.modified());
    oldest.map(|(name, _)| name).ok_or_else(|| ToolError::failed("the agent who names it does not have it"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_found_in_any_sentence_and_only_once() {
        let texts =
            ["attachments/0123456789ab/a.pdf", "`attachments/ba9876543210/표.csv`와 attachments/0123456789ab/a.pdf를"];
        let texts = texts.map(String::from);
        assert_eq!(folders(texts.iter()), ["attachments/0123456789ab", "attachments/ba9876543210"]);
    }
}
